"""Soul sync when two bodies edit one file."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neonsoul.sync import merging
from tests.support.bodies import git, settle, text

SOUL = "# Wren\n\nI am curious.\n\n## Boundaries\n\n- I ask first.\n\n## Voice\n\nI am plain.\nI am kind.\n"
MEMORY = """# Memory

Kept by Wren, see § 4.

## People

- Ana
  - keeps bees
  - likes tea
    - green
* Bo

## Week

| Day | Task |
|---|---|
| Mon | Paper |
| Tue | Toner |

<!-- tidy this monthly -->
1. First
2. Second
"""


def test_edits_to_different_lines_of_the_soul_blend(remote):
    desk, nas = remote.body("desk", {"SOUL.md": SOUL}), remote.body("nas")
    desk.edit("SOUL.md", "first.\n", "first.\n- I never send money.\n")
    desk.edit("SOUL.md", "plain", "very plain")
    nas.edit("SOUL.md", "kind", "very kind")
    settle(desk, nas)
    both = SOUL.replace("first.\n", "first.\n- I never send money.\n").replace("plain", "very plain")
    assert text(desk, "SOUL.md") == text(nas, "SOUL.md") == both.replace("kind", "very kind")
    assert desk.json("sync")["warnings"] == nas.json("sync")["warnings"] == []


def test_lines_that_both_added_are_both_kept_also_in_unrelated_files(remote):
    desk = remote.body("desk", {"memory/todo.md": "# Todo\n\n- Buy paper.\n"})
    nas = remote.body("nas", {"memory/todo.md": "# Todo\n\n- Feed the cat.\n"})
    desk.run("sync")
    for body in (desk, nas):
        assert text(body, "memory/todo.md") == "# Todo\n\n- Buy paper.\n- Feed the cat.\n"
        body.write("memory/todo.md", f"{text(body, 'memory/todo.md')}- From {body.root.name}.\n")
    settle(desk, nas)
    assert text(desk, "memory/todo.md") == text(nas, "memory/todo.md")
    assert text(desk, "memory/todo.md").endswith("cat.\n- From desk.\n- From nas.\n")


@pytest.mark.parametrize("loser_pushes_first", [True, False])
def test_the_newer_edit_of_a_line_wins_and_only_the_loser_is_told(remote, loser_pushes_first):
    desk, nas, third = remote.body("desk", {"SOUL.md": SOUL}), remote.body("nas"), remote.body("third")
    desk.write("SOUL.md", own := SOUL.replace("plain", "terse (*very*)").replace("curious", "nosy"))
    nas.edit("SOUL.md", "plain", "florid")
    os.utime(desk.root / "SOUL.md", (1, 1))
    for body in (desk, third, nas) if loser_pushes_first else (nas, third, desk):
        body.run("sync")
    (warning,) = desk.json("sync")["warnings"]
    assert ("SOUL.incoming.md" in warning, text(desk, "SOUL.incoming.md")) == (True, own)
    assert warning in desk.run("sync status").stdout
    assert nas.json("sync")["warnings"] == third.json("sync")["warnings"] == []
    assert {text(body, "SOUL.md") for body in (desk, nas, third)} == {own.replace("terse (*very*)", "florid")}
    assert not any("incoming" in file for file in remote.files())
    (desk.root / "SOUL.incoming.md").unlink()
    assert desk.json("sync")["warnings"] == []


@pytest.mark.slow
def test_a_body_that_loses_in_a_background_sync_hears_of_it_at_the_next_prompt(remote, persona):
    desk = remote.body("desk", {"memory/notes/a.md": "Old.\n"})
    persona.run("sync init", remote.path, "--body", "coder")
    persona.write("notes/a.md", "Ours.\n")
    persona.run("sync")
    desk.write("memory/notes/a.md", "Theirs.\n")
    desk.run("sync")
    persona.hook("session-start")
    persona.settle()
    assert "notes/a.incoming.md" in persona.hook("prompt", prompt="Hello")
    assert text(persona, "notes/a.incoming.md") == "Ours.\n"


def test_a_body_is_told_when_another_program_drops_its_edit(remote):
    desk = remote.body("desk", {"SOUL.md": SOUL})
    remote.push({"notes/a.md": "A note.\n"})
    desk.edit("SOUL.md", "plain", "terse")
    desk.run("sync")
    (phone := remote.folder / "phone").joinpath("SOUL.md").write_text(SOUL.replace("plain", "florid"))
    git(phone, "commit", "-am", "Edit")
    git(phone, "pull", "--no-rebase", "--no-edit", "-s", "ours")
    git(phone, "push")
    assert "SOUL.incoming.md" in desk.run("sync").stderr
    assert ("florid" in text(desk, "SOUL.md"), "terse" in text(desk, "SOUL.incoming.md")) == (True, True)


@pytest.mark.parametrize("deleter_first", [True, False])
def test_an_edit_outlives_the_deletion_of_its_file_and_the_deleter_is_told(remote, deleter_first):
    desk, nas = remote.body("desk", {"memory/notes/a.md": "Old.\n"}), remote.body("nas")
    (desk.root / "memory/notes/a.md").unlink()
    nas.write("memory/notes/a.md", "Still wanted.\n")
    if deleter_first:
        desk.run("sync")
    nas.run("sync")
    assert "memory/notes/a.md was deleted here and edited on another body" in desk.run("sync").stderr
    assert text(desk, "memory/notes/a.md") == "Still wanted.\n"


@pytest.mark.slow
def test_memory_keeps_its_structure_under_edits_from_both_and_on_a_new_body(remote):
    desk, nas = remote.body("desk", {"MEMORY.md": MEMORY, "USER.md": MEMORY}), remote.body("nas")
    assert text(nas, "MEMORY.md") == text(nas, "USER.md") == MEMORY
    expected = MEMORY
    for body, old, new in (
        (desk, "  - keeps bees\n", ""),
        (nas, "  - likes tea\n", "  - swims\n  - likes tea\n"),
        (desk, "## People", "## Friends"),
        (desk, "Paper", "Post"),
        (nas, "| Tue | Toner |\n", "| Tue | Ink |\n| Wed | Bins |\n"),
    ):
        body.edit("MEMORY.md", old, new)
        expected = expected.replace(old, new)
    settle(desk, nas)
    assert {text(body, "MEMORY.md") for body in (desk, nas, remote.body("new"))} == {expected}
    assert sorted(remote.read("memories/MEMORY.md").removesuffix("\n").split("\n§\n")) == [
        "Friends: Ana\n- swims\n- likes tea\n  - green",
        "Friends: Bo",
        "Kept by Wren, see Sec. 4.",
        "Week: 1. First\n2. Second",
        "Week: | Day | Task |\n|---|---|\n| Mon | Post |\n| Tue | Ink |\n| Wed | Bins |",
    ]
    assert not [*remote.folder.rglob("*.incoming*")]


@pytest.mark.slow
def test_an_entry_that_hermes_or_another_program_edits_stays_in_its_place(remote):
    desk, herm = remote.body("desk", {"MEMORY.md": MEMORY}), remote.body("herm", layout="hermes")
    remote.push({"memories/MEMORY.md": remote.read("memories/MEMORY.md").replace("Toner", "Ink")})
    desk.edit("MEMORY.md", "  - keeps bees\n", "")
    herm.edit("memories/MEMORY.md", "green", "black")
    settle(desk, herm)
    expected = MEMORY.replace("  - keeps bees\n", "").replace("green", "black").replace("Toner", "Ink")
    assert text(desk, "MEMORY.md") == expected
    assert text(herm, "memories/MEMORY.md").count("People: Ana") == 1


def test_two_unrelated_memories_meet_section_by_section(remote):
    remote.body("desk", {"MEMORY.md": "# Memory\n\n## Never\n- Push.\n\n## People\n- Ana\n  - bees\n"})
    nas = remote.body("nas", {"MEMORY.md": "# Memory\n\n## People\n- Ana\n  - tea\n- Bo\n\n## Always\n- Test.\n"})
    assert text(nas, "MEMORY.md") == (
        "# Memory\n\n## Never\n- Push.\n\n## People\n- Ana\n  - bees\n  - tea\n- Bo\n\n## Always\n- Test.\n"
    )
    assert remote.read("memories/MEMORY.md").count("Ana") == 1


@pytest.mark.parametrize(
    ("base", "one", "other", "both"),
    [
        ("## Do|- a", "## Do|- a||## Never|- b", "## Do|- a|- c", "## Do|- a|- c||## Never|- b"),
        ("- a", "- a|- b", "- a|  - c", "- a|  - c|- b"),
        ("## Do|- a|## Never|- b", "## Do|- a", "## Do|- a|## Never|- b|- c", "## Do|- a|## Never|- c"),
        ("- a|  - b", "- a|- c", "- a|  - b|  - d", "- a|  - d|- c"),
        ("- a|  - b", "- a|- c", "- a|  - b 2", "- a|  - b 2|- c"),
        ("- a|- b|  - c", "- a", "- a|- b|  - c|  - d", "- a|- b|  - d"),
        ("=======|a\0|b", "=======|a\0 1|b", "=======|a\0|b 2", "=======|a\0 1|b 2"),
    ],
)
def test_a_new_line_stays_under_its_own_heading_and_parent(base, one, other, both):
    base, one, other, both = (f"{given}|".replace("|", "\n") for given in (base, one, other, both))
    for newer in (True, False):
        assert merging.merge_lines(base, one, other, ours_newer=newer).text == both


TEXTS = st.lists(st.sampled_from(["", "a", "b", "- c", "  - d", "## e", "```", "=======", "<<<<<<< o"]), max_size=6)


@pytest.mark.slow
@given(TEXTS, TEXTS, TEXTS, st.booleans())
def test_any_new_line_is_in_the_merge_or_reported_lost(base, ours, theirs, newer):
    merged = merging.merge_lines(
        *("".join(f"{line}\n" for line in one) for one in (base, ours, theirs)), ours_newer=newer
    )
    result = set(merging.split_lines(merged.text))
    assert set(ours) - {"", *base} <= result | set(merged.ours_lost)
    assert set(theirs) - {"", *base} <= result | set(merged.theirs_lost)
    assert result <= {"", *ours, *theirs}
