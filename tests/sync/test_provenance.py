"""Evidence and the owner's decisions travel between bodies."""

import json

import pytest

from neonsoul.store import homes
from tests.conftest import BACKUP, BRIEF
from tests.support.bodies import settle, text


@pytest.fixture
def bodies(remote):
    desk = remote.body("desk", {"SOUL.md": "My own words.\n"})
    return desk, remote.body("herm", layout="hermes"), remote.body("nas")


def state_files(body):
    return homes.sync_folder(body.root) / "body.json", body.root / ".neon-soul/memory/sync-bookmark.json"


@pytest.mark.slow
def test_each_body_renders_the_soul_from_the_same_evidence_with_its_own_links(remote, bodies):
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("away", ["offline", "left"])
@pytest.mark.parametrize("older_format", [False, True])
def test_a_purge_made_while_away_leaves_no_words_in_the_sync_state(remote, away, older_format):
    desk, nas = remote.body("desk"), remote.body("nas")
    desk.earn_brief()
    desk.synthesize()
    belief = desk.axioms()[BRIEF]["id"]
    desk.run("review", "--confirm", belief)
    settle(desk, nas)
    (decisions,) = desk.root.glob(".neon-soul/decisions/*.md")
    assert BRIEF in decisions.read_text()
    if older_format:
        for path in state_files(desk):
            state = json.loads(path.read_text())
            state["version"] -= 1
            marks = state["shown"][decisions.relative_to(desk.root).as_posix()]
            marks |= dict.fromkeys(marks, decisions.read_text())
            path.write_text(json.dumps(state))
    if away == "offline":
        remote.go_offline()
    else:
        desk.run("sync leave")
    desk.run("forget", belief, "--purge")
    assert [path.name for path in state_files(desk) if path.exists() and BRIEF in path.read_text()] == []
    if away == "offline":
        remote.come_back()
    else:
        remote.join(desk)
    settle(desk, nas)
    for body in (desk, nas):
        (kept,) = body.root.glob(".neon-soul/decisions/**/*.md")
        assert (BRIEF in kept.read_text(), "- Purged" in kept.read_text()) == (False, True)


def test_only_the_owner_can_read_the_sync_state(remote):
    desk = remote.body("desk")
    assert [path.stat().st_mode & 0o777 for path in state_files(desk)] == [0o600, 0o600]
    for path in state_files(desk):
        path.chmod(0o644)
    desk.run("sync")
    assert [path.stat().st_mode & 0o777 for path in state_files(desk)] == [0o600, 0o600]
