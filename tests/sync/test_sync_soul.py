"""Soul sync: the lease, and provenance that travels."""

import json
import time

import pytest

from neonsoul.sync import leasing
from tests.conftest import BACKUP, BRIEF
from tests.support.bodies import settle, text


@pytest.fixture
def bodies(remote):
    desk = remote.body("desk", {"SOUL.md": "My own words.\n"})
    return desk, remote.body("herm", layout="hermes"), remote.body("nas")


def lease(remote, minutes):
    remote.push(
        {"locks/consolidation.json": json.dumps({"body": "phone", "until": int(1000 * (time.time() + 60 * minutes))})}
    )


def test_each_body_renders_the_soul_with_its_own_links_and_a_note_is_one_occasion(remote, bodies):
    desk, herm, nas = bodies
    desk.earn_brief()
    nas.note(1, "A brief answer got read at once.")
    desk.synthesize()
    remote.server.bodies.clear()
    settle(herm, nas, desk)
    assert remote.server.bodies == []
    assert remote.read("SOUL.md") == "My own words.\n"
    for body, folder in ((desk, "memory/2026"), (herm, "journal/desk/"), (nas, "memory/bodies/desk/")):
        for _ in range(2):
            assert body.json("verify")["lines_checked"] >= 3
            assert body.axioms()[BRIEF]["n"] == 3
            assert text(body, "SOUL.md").startswith("My own words.\n\n<!-- neon-soul:start")
            assert f"]({folder}" in text(body, "SOUL.md")
            body.synthesize()
    settle(*bodies)
    assert [body.synthesize()["status"] for body in bodies * 2][3:] == ["unchanged"] * 3


def test_an_instruction_travels_with_its_note_and_a_private_one_only_with_leave(remote, bodies):
    desk, herm, _ = bodies
    desk.git("init")
    desk.write(".gitignore", "sessions/\n")
    desk.note(1, "Ana's rule: Water the ferns first.")
    desk.transcript("main", ("user", "my rule: Feed the walrus last."))
    desk.synthesize()
    settle(herm, desk)
    assert list(herm.instructions()) == ["Water the ferns first."]
    assert "walrus" not in remote.history()
    desk.run("review", "--allow-private")
    settle(herm, desk)
    assert "- Feed the walrus last. [↗]" in text(herm, "SOUL.md")
    assert herm.json("verify")["ok"]


def test_evidence_from_a_transcript_counts_everywhere_and_its_words_stay_at_home(remote, bodies):
    desk, _, nas = bodies
    desk.transcript("main", ("user", "Ana here, keep the walrus brief."))
    desk.synthesize()
    nas.note(1, "A brief answer got read at once.")
    nas.note(2, "Cut the summary down, since brief is kinder.")
    nas.synthesize()
    assert [(e["file"], e["quote"]) for e in nas.axioms()[BRIEF]["evidence"] if e["private"]] == [
        ("@desk:sessions/main.jsonl", "")
    ]
    assert nas.json("verify")["unverified"][0]["unread"] == ["@desk:sessions/main.jsonl:2"]
    assert "walrus" not in remote.history()
    desk.write(".neon-soul/settings.toml", 'exclude = ["sessions/*"]')
    desk.synthesize()
    nas.run("sync")
    assert (desk.axioms(), nas.axioms()) == ({}, {})


def test_verify_still_passes_after_lines_move_or_go_on_another_body(bodies):
    desk, herm, _ = bodies
    desk.earn_brief()
    desk.earn_backup()
    desk.synthesize()
    herm.run("sync")
    desk.edit("memory/2026-03-03.md", "- Ana", "\n\n- Ana")
    (desk.root / "memory/2026-03-06.md").unlink()
    settle(desk, herm)
    herm.run("verify")
    assert [e["line"] for e in herm.axioms()[BRIEF]["evidence"]] == [2, 1, 3]
    assert BACKUP not in herm.axioms()


@pytest.mark.parametrize("flags", [(), ("--purge",)])
def test_a_belief_forgotten_on_one_body_stays_forgotten_on_all(bodies, flags):
    desk, herm, nas = bodies
    desk.earn_brief()
    desk.earn_backup()
    desk.synthesize()
    settle(*bodies)
    desk.run("review", "--confirm", desk.axioms()[BRIEF]["id"])
    herm.run("sync")
    herm.run("forget", herm.axioms()[BRIEF]["id"], *flags)
    for body in bodies:
        body.run("sync")
        assert list(body.axioms()) == [BACKUP]
        body.run("verify")
    for day, line in enumerate(("Kept it brief today.", "Ana likes how brief I am.", "Once more a brief note."), 11):
        nas.note(day, line)
    for body in (nas, desk, herm):
        body.synthesize("--reset")
        assert BRIEF not in text(body, "SOUL.md")
        body.run("verify")


def test_without_the_lease_a_body_only_naps(remote, bodies, persona):
    desk = bodies[0]
    desk.earn_brief()
    persona.run("sync init", remote.path, "--body", "coder")
    persona.remember("We tag releases by date.", "--confidence", 0.8)
    lease(remote, 29)
    napped = desk.synthesize()
    assert (napped["status"], remote.server.bodies) == ("napping", [])
    assert "phone holds the lease" in napped["warnings"][0]
    assert (persona.json("consolidate")["status"], persona.items()) == ("napping", {})
    lease(remote, -1)
    assert persona.consolidate() == [("added", "We tag releases by date.")]
    assert "tag releases" in remote.history()
    assert "locks/consolidation.json" not in remote.files()


def test_the_lease_is_held_while_the_engine_works_and_cannot_be_had_offline(remote, bodies):
    desk, model, held = bodies[0], remote.server.model, []
    desk.earn_brief()
    remote.server.model = lambda prompt: (
        held.append(json.loads(remote.read("locks/consolidation.json"))) or model(prompt)
    )
    desk.synthesize()
    assert {one["body"] for one in held} == {"desk"}
    assert 29 * 60 < held[0]["until"] / 1000 - time.time() <= 30 * 60
    assert "locks/consolidation.json" not in remote.files()
    remote.server.model = model
    remote.go_offline()
    desk.earn_backup()
    assert desk.synthesize()["status"] == "napping"
    assert desk.synthesize("--no-lease")["status"] == "written"


def test_the_lease_is_renewed_during_a_long_run(remote, bodies, monkeypatch):
    desk, model, ends = bodies[0], remote.server.model, set()
    monkeypatch.setattr(leasing, "RENEWAL_SECONDS", 0.2)

    def slow(prompt):
        deadline = time.time() + 30
        while len(ends) < 3 and time.time() < deadline:
            ends.add(json.loads(remote.read("locks/consolidation.json"))["until"])
            time.sleep(0.05)
        return model(prompt)

    desk.earn_brief()
    remote.server.model = slow
    assert desk.synthesize()["status"] == "written"
    assert len(ends) >= 3
    assert "locks/consolidation.json" not in remote.files()
