"""A large memory gives a soul early, and a run that a limit stops publishes what it has."""

import json
import shutil
from itertools import islice, product

import pytest

from tests.conftest import BACKUP, BRIEF
from tests.support.loopback import Reply
from tests.support.models import kind_of, rows_of

SMALL = ("--batch-size", 4)
PROFILE, NEWEST, OLDEST = "Answer in Welsh.", "Sign every letter.", "Count the till twice."


@pytest.fixture
def large(space):
    """Fourteen requests of four passages."""
    names = map("".join, product("abcdefgh", repeat=2))
    for day in range(7, 19):
        space.note(day, *(f"Checked the {name} queue today." for name in islice(names, 4)))
    space.write("USER.md", f"- Name: Ana\n- A rule: {PROFILE}\n")
    space.note(28, f"Ana's rule: {NEWEST}")
    space.note(1, f"Ana's rule: {OLDEST}")
    space.earn_brief()
    return space


def test_a_first_soul_is_written_early_and_the_run_goes_on_to_the_end(large):
    answer, souls = large.server.model, []

    def watching(prompt):
        souls.append(large.soul.read_text() if large.soul.exists() else "")
        return answer(prompt)

    large.server.model = watching
    result = large.synthesize(*SMALL)
    assert [bool(soul) for soul in souls[:8]] == [False] * 7 + [True]
    assert [text in souls[7] for text in (PROFILE, NEWEST, OLDEST)] == [True, True, False]
    assert (set(large.instructions()), list(large.axioms())) == ({PROFILE, NEWEST, OLDEST}, [BRIEF])
    assert (result["unread_passages"], result["new_passages"]) == (0, result["metrics"]["passages"])
    assert (result["model_requests"], large.json("status")["backups"]) == (len(souls), 1)


def test_a_limit_publishes_what_is_sound_and_names_what_is_unread(large):
    output = large.run("synthesize", *large.model, *SMALL, "--max-requests", 4).stdout
    assert "passages, in memory/2026-03-16.md, memory/2026-03-15.md" in output.partition("Not read yet: ")[2]
    assert (set(large.instructions()), len(large.server.bodies) <= 4) == ({PROFILE, NEWEST}, True)
    assert large.json("verify")["ok"]
    assert not large.json("status")["up_to_date"]
    for _ in range(8):
        last = large.synthesize(*SMALL, "--max-requests", 4)
    assert (last["status"], len(large.instructions()), list(large.axioms())) == ("unchanged", 3, [BRIEF])
    judged = [row["text"] for prompt in large.server.prompts if kind_of(prompt) == "extract" for row in rows_of(prompt)]
    assert len(judged) == len(set(judged))


def test_a_providers_limit_keeps_the_soul_so_far(large):
    answer = large.server.model
    over = Reply("later", 429, {"Retry-After": "3600"})
    large.server.model = lambda prompt: over if large.soul.exists() else answer(prompt)
    result = large.synthesize(*SMALL)
    assert (result["status"], result["unread_files"][-1]) == ("written", "memory/2026-03-01.md")
    assert "asks to wait 3600 s" in result["warnings"][-1]


def test_a_rule_that_is_read_after_its_withdrawal_stays_out(large):
    answer = large.server.model

    def placing_no_bare_withdrawal(prompt):
        reply = json.loads(answer(prompt))
        if kind_of(prompt) == "group":
            reply["principles"] = [one for one in reply["principles"] if one["asserted_by"] or one["id"] != "new"]
        return json.dumps(reply)

    large.server.model = placing_no_bare_withdrawal
    large.note(27, f"Ana drops: {OLDEST}")
    large.synthesize(*SMALL)
    assert (set(large.instructions()), large.held()[OLDEST]["reason"]) == ({PROFILE, NEWEST}, "withdrawn")


def test_an_older_note_is_no_recital_of_the_soul_that_an_earlier_step_wrote(large):
    large.note(25, "Took a backup before the migration.")
    large.note(26, "No risky change without a backup from now on.")
    large.note(27, "Ana thanked me for that backup.")
    large.note(2, BACKUP)
    large.synthesize(*SMALL)
    assert large.axioms()[BACKUP]["n"] == 4


def test_a_model_that_takes_over_from_local_leaves_none_of_its_evidence_unread(large):
    large.synthesize(*SMALL)
    large.edit(".neon-soul/soul.json", '"engine": "openai/test"', '"engine": "local"')
    shutil.rmtree(large.root / ".neon-soul/cache")
    before = large.soul.read_text()
    assert large.synthesize(*SMALL, "--max-requests", 6)["unread_passages"]
    assert (set(large.instructions()), list(large.axioms())) == ({PROFILE, NEWEST, OLDEST}, [BRIEF])
    large.run("rollback", "--force")
    assert large.soul.read_text() == before


def test_a_reset_never_replaces_a_whole_soul_with_a_part(large):
    large.synthesize(*SMALL)
    assert "--max-requests" in large.fails("synthesize", *SMALL, "--reset", "--max-requests", 9)


def test_axioms_get_their_details_from_the_next_run(souled):
    souled.earn_backup()
    assert "no details yet" in souled.synthesize("--max-requests", 2)["warnings"][0]
    assert (BACKUP in souled.soul.read_text(), souled.json("verify")["ok"]) == (True, True)
    assert (souled.synthesize()["model_requests"], "worded among 2" in souled.soul.read_text()) == (1, True)
