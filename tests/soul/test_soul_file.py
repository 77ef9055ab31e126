"""SOUL.md: the user's text, the generated part, and going back."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.conftest import BACKUP, BRIEF


@pytest.mark.parametrize(
    "own", [b"# Me\nMine.\n", b"no newline", b"\xef\xbb\xbf# Me\r\n", b"caf\xe9\n", "# Me\n".encode("utf-16")]
)
def test_hand_written_text_survives_byte_for_byte(space, own):
    space.write("SOUL.md", own)
    space.earn_brief()
    space.synthesize()
    assert space.soul.read_bytes().startswith(own)
    assert space.json("status")["soul"] == "current"
    space.run("rollback")
    assert space.soul.read_bytes() == own


def test_an_empty_soul_says_why_and_leaves_the_file(space):
    space.write("SOUL.md", "Mine.")
    space.note(1, "A brief answer got read at once.")
    shown = space.run("synthesize", *space.model).stdout
    assert "three separate occasions" in shown
    assert f"N=1  {BRIEF}" in shown
    assert space.soul.read_text() == "Mine."


def test_when_filters_remove_everything_the_run_counts_each(space):
    space.write("memory/a.md", "- ok\n```sh\nls\n```\n")
    space.transcript("beat", ("user", "[OpenClaw heartbeat poll]"), ("assistant", "All is well over here."))
    space.write("sessions/old.jsonl.deleted.2026-03-01T09-30-00.000Z", "")
    shown = space.run("synthesize").stdout
    assert "the filters left no passage" in shown
    assert "automated turns: 2, code or data: 1, too short: 1" in shown
    assert "a deleted, backup or checkpoint transcript (1)" in shown


def test_an_edit_between_the_markers_stops_the_run_until_the_user_chooses(souled):
    good = souled.soul.read_text()
    souled.soul.write_text(good.replace("brief", "endless"))
    assert "--discard-edits" in souled.fails("synthesize")
    souled.synthesize("--discard-edits")
    assert souled.soul.read_text() == good
    souled.run("rollback")
    assert "endless" in souled.soul.read_text()


@pytest.mark.parametrize("lost", ["start", "end", "(start|end)"])
def test_a_lost_marker_stops_the_run_and_can_be_mended(souled, lost):
    good = f"Above.\n\n{souled.soul.read_text()}Below.\n"
    souled.soul.write_text(re.sub(f"<!-- neon-soul:{lost}.*\n", "", good))
    assert "marker" in souled.fails("synthesize")
    souled.synthesize("--discard-edits")
    assert souled.soul.read_text().split() == good.split()


def test_rollback_restores_any_backup_with_its_state_and_keeps_newer_hand_written_text(souled):
    first = souled.results()
    souled.earn_backup()
    souled.synthesize()
    wanted = souled.json("rollback", "--list")["backups"][0]["id"]
    souled.synthesize("--format", "notation")
    souled.soul.write_text(souled.soul.read_text() + "Newer.\n")
    latest = souled.results()
    souled.run("rollback", "--backup", wanted)
    assert souled.results() == {**first, "SOUL.md": first["SOUL.md"] + b"Newer.\n"}
    souled.run("rollback")
    assert souled.results() == latest
    assert "--list" in souled.fails("rollback", "--backup", "../..")


def test_replace_takes_over_the_file_and_rollback_gives_it_back(space):
    space.write("SOUL.md", "Old words.\n")
    space.earn_brief()
    space.synthesize("--replace")
    assert "Old words" not in space.soul.read_text()
    space.soul.write_text(space.soul.read_text() + "Newer.\n")
    space.run("rollback")
    assert space.soul.read_text().split() == ["Old", "words.", "Newer."]


def test_the_originals_backups_are_restored_and_its_files_left_alone(space):
    space.write(".neon-soul/backups/2026-02-07T10-30-00-000Z/SOUL.md", "From February.\n")
    space.write(".neon-soul/state.json", "theirs")
    space.earn_brief()
    space.synthesize()
    ours = space.results()
    space.run("rollback", "--backup", "2026-02-07T10-30-00-000Z", "--force")
    assert space.results() == {"SOUL.md": b"From February.\n", "state.json": b"theirs"}
    space.run("rollback")
    assert space.results() == ours


@pytest.mark.parametrize(("form", "shown"), [("notation", "- 🎯"), ("notated", "- 🎯"), ("native", "## Core Truths")])
def test_the_format_is_kept_by_later_runs(souled, form, shown):
    assert souled.synthesize("--format", form)["model_requests"] == 0
    souled.run("synthesize", "--force")
    assert shown in souled.soul.read_text()


def test_links_lead_to_the_line_from_wherever_the_soul_is_written(space):
    space.earn_brief()
    (space.root / "memory/2026-03-03.md").rename(space.root / "memory/2026-03-03 (café).md")
    space.synthesize("--output-path", space.root / "out/ME.md")
    text = (space.root / "out/ME.md").read_text()
    assert "(../memory/2026-03-03%20%28caf%C3%A9%29.md#L1)" in text
    assert "(../.neon-soul/PROVENANCE.md)" in text


def test_markup_and_invisible_characters_stay_text(space):
    nasty = "<img src=x> ![a](b) [c](d) `e` <!-- neon-soul:end --> 👩\u200d💻\u200b\ufeff"
    answer = space.server.model
    space.server.model = lambda prompt: answer(prompt).replace("It was worded", nasty)
    space.earn_brief()
    space.note(4, "Stay brief <script>x</script> ![a](b) # here")
    space.synthesize()
    for text in (space.soul.read_text(), (space.root / ".neon-soul/PROVENANCE.md").read_text()):
        assert not re.search(r'<img|<script|href="d"|[\u200b\u200d\ufeff]', MarkdownIt().render(text))
    assert "img src" in space.soul.read_text()
    assert space.json("status")["soul"] == "current"


def test_the_generated_part_stays_under_its_limit_and_a_long_file_draws_a_warning(space):
    answer = space.server.model
    space.server.model = lambda prompt: answer(prompt).replace("It was worded", "Extraordinarily " * 14)
    for letter in "abcdefghijklmnopqrstuvwxy":
        for day, who in enumerate(["I", "We", "Ana"], 1):
            space.write(f"memory/{'deep/' * 30}{letter}/2026-03-0{day}.md", f"{who} {who}{letter} habit{letter} {who}.")
    space.write("SOUL.md", "Mine. " * 1900)
    result = space.synthesize()
    assert result["metrics"]["axioms"] == 25
    assert len(space.soul.read_text()) - 6 * 1900 < 8000
    assert "limit of 20,000" in result["warnings"][0]


def test_a_linked_soul_is_written_through_only_inside_the_workspace(space, tmp_path):
    space.earn_backup()
    space.soul.symlink_to(tmp_path / "outside.md")
    assert "--output-path" in space.fails("synthesize", *space.model)
    space.soul.unlink()
    space.soul.symlink_to("real.md")
    space.synthesize()
    assert space.soul.is_symlink()
    assert BACKUP in (space.root / "real.md").read_text()
