"""Only what changed is judged, and what did not change keeps its bytes."""

import subprocess
import sys

from tests.conftest import BACKUP, BRIEF
from tests.support.models import kind_of, rows_of


def test_an_unchanged_run_writes_nothing_and_imports_nothing_heavy(souled):
    before = souled.files()
    command = [sys.executable, "-X", "importtime", "-m", "neonsoul", "synthesize", "--workspace", souled.root]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "neonsoul" in imported
    assert not imported & {"torch", "litellm", "numpy", "jinja2", "networkx", "tiktoken"}
    assert done.stdout.startswith("Nothing has changed")
    assert souled.files() == before


def test_force_gives_the_same_bytes_with_no_request(souled):
    before = souled.results()
    assert souled.synthesize("--force")["model_requests"] == 0
    assert souled.results() == before


def test_a_noise_line_is_all_that_is_judged_and_changes_no_word(souled):
    soul, axioms = souled.soul.read_bytes(), souled.audit()["axioms"]
    souled.note(3, "The printer is out of toner.")
    assert souled.synthesize()["model_requests"] == 1
    assert [row["text"] for row in rows_of(souled.server.prompts[0])] == ["The printer is out of toner."]
    assert (souled.soul.read_bytes(), souled.audit()["axioms"]) == (soul, axioms)


def test_a_line_that_brings_in_an_axiom_costs_two_requests_and_leaves_the_old_wording(souled):
    souled.note(4, "Took a backup before the migration.")
    souled.note(5, "No risky change without a backup from now on.")
    souled.synthesize()
    souled.server.bodies.clear()
    souled.note(6, "Ana thanked me for that backup.")
    souled.synthesize()
    assert sorted(map(kind_of, souled.server.prompts)) == ["extract", "group"]
    assert f"**{BACKUP}** [↗]" in souled.soul.read_text()
    souled.note(7, "The printer is out of toner.")
    assert souled.synthesize()["model_requests"] == 2
    assert f"**{BACKUP}** It was worded among 2 axioms." in souled.soul.read_text()
    assert f"**{BRIEF}** It was worded among 1 axioms." in souled.soul.read_text()


def test_moved_lines_are_re_anchored_without_a_request(souled):
    (before,) = souled.audit()["axioms"]
    old = souled.root / "memory/2026-03-03.md"
    souled.write("memory/archive/2026-03-03.md", "# Log\n\n" + old.read_text())
    old.unlink()
    assert souled.synthesize()["model_requests"] == 0
    assert souled.audit()["axioms"][0]["id"] == before["id"]
    assert "(memory/archive/2026-03-03.md#L3)" in souled.soul.read_text()


def test_a_deleted_line_withdraws_its_evidence_and_its_return_restores_the_axiom(souled):
    before, note = souled.axioms()[BRIEF], souled.root / "memory/2026-03-03.md"
    text = note.read_text()
    note.write_text("")
    assert souled.synthesize()["metrics"]["axioms"] == 0
    assert b"Please be brief" not in b"".join(souled.results().values())
    note.write_text(text)
    souled.synthesize()
    assert [souled.axioms()[BRIEF][name] for name in ("id", "evidence")] == [before["id"], before["evidence"]]


def test_an_expired_transcript_keeps_its_evidence_even_through_reset(souled):
    souled.transcript("chat", ("user", "Keep it brief, will you?"))
    souled.synthesize()
    (souled.root / "sessions/chat.jsonl").unlink()
    for flags in ([], ["--reset"]):
        souled.synthesize(*flags)
        (axiom,) = souled.audit()["axioms"]
        assert (axiom["n"], axiom["evidence"][-1]["archived"]) == (4, True)
    assert souled.synthesize()["status"] == "unchanged"


def test_an_unreadable_file_keeps_its_evidence_and_is_named(souled):
    note = souled.root / "memory/2026-03-03.md"
    note.unlink()
    note.symlink_to("gone.md")
    souled.note(9, "The printer is out of toner.")
    result = souled.synthesize()
    assert result["metrics"]["axioms"] == 1
    assert "memory/2026-03-03.md was not read" in result["warnings"][0]


def test_reset_asks_everything_again_and_keeps_ids_and_backups(souled):
    (before,) = souled.audit()["axioms"]
    answer = souled.server.model
    souled.server.model = lambda prompt: answer(prompt).replace(f'"text": "{BRIEF}', '"text": "I say little.')
    assert souled.synthesize("--reset")["model_requests"] == 3
    (after,) = souled.audit()["axioms"]
    assert (after["id"], after["text"]) == (before["id"], "I say little.")
    assert len(souled.json("rollback", "--list")["backups"]) == 2


def test_a_fresh_clone_synthesizes_to_no_diff_with_no_request(souled):
    clone = souled.clone()
    assert clone.json("synthesize")["status"] == "unchanged"
    assert clone.json("synthesize", "--force")["model_requests"] == 0
    assert clone.git("status", "--porcelain") == ""
    clone.note(9, "Ana wants even this brief.")
    assert clone.synthesize()["model_requests"] == 2


def test_the_three_cache_layers_answer_when_the_state_is_lost(space, tmp_path):
    space.earn_brief()
    space.earn_backup()
    space.synthesize("--cache-dir", tmp_path / "layers")
    before = space.results()
    assert sorted(path.name for path in (tmp_path / "layers").iterdir()) == ["compression", "generalization", "tension"]
    (space.root / ".neon-soul/soul.json").unlink()
    assert space.synthesize("--cache-dir", tmp_path / "layers")["model_requests"] == 0
    assert space.results() == before


def test_a_dry_run_estimates_and_touches_nothing(space, tmp_path):
    space.earn_brief()
    before = set(tmp_path.rglob("*"))
    estimate = space.json("synthesize", "--dry-run", "--model", "gpt-4o-mini", "--api-base", space.server.url)[
        "estimate"
    ]
    assert set(tmp_path.rglob("*")) == before
    assert estimate["requests"] == 3
    assert 0 < estimate["cost_usd"] < 0.1
    space.synthesize()
    files = space.files()
    assert space.synthesize("--dry-run", "--reset")["new_passages"] == 4
    assert space.files() == files


def test_many_batches_still_give_one_principle_a_value(space):
    for day in range(1, 25):
        name = "habit" + "abcdef"[day % 6]
        space.note(day, f"{'Ana' if day > 18 else 'Today'} {'x' * day} {name} {'y' * day} {'z' * day}.")
    space.synthesize("--batch-size", 4)
    assert [axiom["n"] for axiom in space.audit()["axioms"]] == [4] * 6
    assert "merge" in map(kind_of, space.server.prompts)
