"""Backups and private.json lose what was removed from the memory, and keep what a state merely lacks."""

from tests.conftest import BRIEF

RULE = "Never mention Zanzibar at work."


def learn_from_a_transcript_that_expires(space):
    space.transcript("chat", ("user", f"rule: {RULE}"))
    space.synthesize()
    (space.root / "sessions/chat.jsonl").unlink()
    space.synthesize()


def test_a_run_on_another_branch_keeps_the_private_words_of_this_one(souled):
    souled.write(".gitignore", "sessions/\n")
    souled.commit()
    souled.git("branch", "old")
    learn_from_a_transcript_that_expires(souled)
    souled.commit()
    souled.git("checkout", "old")
    souled.edit("memory/2026-03-02.md", "kinder", "nicer")
    souled.synthesize()
    souled.git("commit", "-am", "Reword")
    souled.git("checkout", "main")
    assert souled.held()[RULE]["evidence"][0]["file"] == "sessions/chat.jsonl"
    souled.git("checkout", "old")
    souled.write(".neon-soul/settings.toml", 'exclude = ["chat.jsonl"]')
    souled.synthesize("--force")
    assert not (souled.root / ".neon-soul/private.json").exists()


def test_an_edit_leaves_other_evidence_in_the_backups(souled):
    learn_from_a_transcript_that_expires(souled)
    undo = souled.json("rollback", "--backup", souled.json("rollback --list")["backups"][1]["id"])["undo"]
    souled.edit("memory/2026-03-02.md", "kinder", "nicer")
    assert souled.synthesize()["instructions"] == []
    souled.run("rollback", "--backup", undo)
    assert RULE in souled.instructions()
    assert b"kinder" not in souled.results()["soul.json"]


def test_a_run_on_the_wrong_folder_can_be_rolled_back(souled):
    souled.write("other/x.md", "- The printer is out of toner.\n")
    assert souled.synthesize("--memory-path", souled.root / "other")["axioms"] == []
    souled.run("rollback")
    assert BRIEF in souled.soul.read_text()


def test_the_backup_of_a_hand_edit_keeps_the_edit_and_loses_a_deleted_line(souled):
    souled.note(9, f"rule: {RULE}")
    souled.synthesize()
    souled.edit("SOUL.md", BRIEF, "I keep replies very brief.")
    (souled.root / "memory/2026-03-09.md").unlink()
    souled.synthesize("--discard-edits")
    kept = b"".join(souled.files().values())
    assert (b"very brief" in kept, b"Zanzibar" in kept) == (True, False)
