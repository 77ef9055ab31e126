"""Two branches that have each regenerated the soul, and are then merged."""

import subprocess

import pytest

from tests.conftest import BACKUP, BRIEF

PAPER, TAX = "Order paper on Mondays.", "Quote prices with tax."


def diverge(space, theirs=(), ours=(), meanwhile=lambda: None):
    """On `main`, with the branch `other` yet to be merged."""
    space.commit()
    space.git("checkout", "-b", "other")
    space.note(10, f"Ana's rule: {PAPER}")
    space.earn_backup()
    space.synthesize(*theirs)
    meanwhile()
    space.commit()
    space.git("checkout", "main")
    space.note(11, f"Ana's rule: {TAX}")
    space.synthesize(*ours)
    space.commit()


def conflict(space, *command):
    with pytest.raises(subprocess.CalledProcessError):
        space.git(*command)
    assert "UU .neon-soul/soul.json" in space.git("status", "--porcelain")


def assert_whole(space, *names, statements=(BRIEF, BACKUP, PAPER, TAX)):
    assert {*space.axioms(), *space.instructions()} == set(statements)
    for name in names:
        assert [(space.root / name).read_text().count(said) for said in statements] == [1] * len(statements)
    space.git("add", "-A")
    assert space.json("verify", "--staged")["ok"]
    assert [path for path, data in space.files().items() if b"<<<<<<<" in data and ".git" not in path.parts] == []


@pytest.mark.parametrize(
    "command", [["merge", "other"], ["-c", "merge.conflictStyle=diff3", "merge", "other"], ["rebase", "other"]]
)
def test_the_next_run_mends_the_merge(souled, command):
    souled.write("AGENTS.md", "Mine.\n")
    souled.synthesize("--also", "AGENTS.md")
    diverge(souled)
    conflict(souled, *command)
    assert "run `neon-soul synthesize`, which mends" in souled.fails("verify")
    assert "`git add`" in souled.run("synthesize").stderr
    assert_whole(souled, "SOUL.md", "AGENTS.md")
    assert (souled.root / "AGENTS.md").read_text().startswith("Mine.\n\n<!--")


def test_markers_that_were_committed_are_mended_too(souled):
    diverge(souled)
    conflict(souled, "merge", "other")
    souled.commit()
    souled.commit()
    souled.synthesize("--reset")
    assert_whole(souled, "SOUL.md")


def test_a_conflict_that_is_left_only_in_the_soul_is_mended(souled):
    diverge(souled)
    conflict(souled, "merge", "other")
    souled.git("checkout", "--theirs", ".neon-soul")
    souled.synthesize()
    assert_whole(souled, "SOUL.md")


def test_both_sides_keep_their_further_files_and_decisions(souled):
    souled.synthesize("--also", "GEMINI.md")
    souled.write("CLAUDE.md", "Mine.\n")

    def forget():
        souled.run("forget", souled.axioms()[BRIEF]["id"])

    diverge(souled, ["--also", "CLAUDE.md", "--drop-also", "GEMINI.md"], ["--also", "AGENTS.md"], forget)
    conflict(souled, "merge", "other")
    souled.synthesize()
    assert_whole(souled, "SOUL.md", "AGENTS.md", "CLAUDE.md", statements=(BACKUP, PAPER, TAX))
    assert not (souled.root / "GEMINI.md").exists()


def test_evidence_that_cannot_be_read_again_comes_along(souled):
    def expire():
        souled.transcript("talk", ("user", "My rule: Show a draft of each email."))
        souled.synthesize()
        (souled.root / "sessions/talk.jsonl").unlink()
        souled.synthesize()

    diverge(souled, meanwhile=expire)
    conflict(souled, "merge", "other")
    souled.synthesize()
    assert_whole(souled, "SOUL.md", statements=(BRIEF, BACKUP, PAPER, TAX, "Show a draft of each email."))


def test_a_conflict_in_hand_written_text_is_left_to_its_authors(souled):
    souled.write("SOUL.md", "Mine.\n\n" + souled.soul.read_text())
    diverge(souled, meanwhile=lambda: souled.edit("SOUL.md", "Mine.", "Theirs."))
    souled.edit("SOUL.md", "Mine.", "Ours.")
    souled.commit()
    conflict(souled, "merge", "other")
    assert "hand-written text of SOUL.md" in souled.fails("synthesize")
    souled.git("checkout", "--theirs", "SOUL.md")
    souled.synthesize()
    assert_whole(souled, "SOUL.md")
    assert souled.soul.read_text().startswith("Theirs.\n")
