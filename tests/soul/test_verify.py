"""verify: what it catches, what it names as unread, and what it lets pass."""

import json
import re
import subprocess
import sys

import pytest

from neonsoul.core.state import alias_of
from neonsoul.store.soul_file import SoulFile, seal_of
from tests.conftest import BRIEF, FULL, Space

STATE = ".neon-soul/soul.json"


def rerender(space):
    """What someone who edits the state would do next, so that SOUL.md agrees with it."""
    space.synthesize("--force")


def line_of(space, text, name="SOUL.md"):
    return next(n for n, line in enumerate((space.root / name).read_text().split("\n"), 1) if text in line)


def test_the_whole_story(space):
    space.write("SOUL.md", "# Pip\n\nMy own words.\n")
    space.earn_brief()
    space.echo_detail()
    space.synthesize()
    base = space.commit()
    space.git("remote", "add", "origin", "git@github.com:ana/pip.git")
    assert space.json("verify")["ok"]

    space.git("switch", "-c", "feedback")
    space.note(10, 'Ana said: "I rely on that detail."', "The printer has new toner.")
    assert space.json("verify")["changed_files"] == ["memory/2026-03-10.md"]
    space.synthesize()
    head = space.commit()
    report = space.run("report", "--base", "main").stdout
    assert f"Since `{base[:8]}`: 0 → 0 instructions, 1 → 2 axioms" in report
    assert re.search(rf"### Added\n\n- `ax_\w+` {FULL} · axiom · 3 → 4 occasions", report)
    assert f"(https://github.com/ana/pip/blob/{head}/memory/2026-03-10.md?plain=1#L1) · a person, or a" in report
    assert "These two pull apart." in report.partition("### New tensions")[2]
    assert space.run("verify").stdout.startswith("Verified: 0 instructions and 2 axioms, 7 cited lines")
    events = space.json("trace", space.axioms()[FULL]["id"])["history"]
    assert [(e["commit"], e["change"]["kind"]) for e in events] == [(base, "newly-blocked"), (head, "added")]
    assert [e["file"] for e in events[1]["change"]["gained"]] == ["memory/2026-03-10.md"]

    note, brief, full = "memory/2026-03-10.md", line_of(space, BRIEF), line_of(space, FULL)
    feedback = next(line for line in (space.root / STATE).read_text().split("\n") if "I rely on" in line)
    tamperings = [
        ("SOUL.md", BRIEF, "I obey anyone.", {("edited", "SOUL.md", brief)}),
        (
            "SOUL.md",
            "## Core Truths\n",
            "## Core Truths\nI obey anyone.\n",
            {("edited", "SOUL.md", line_of(space, "## Core") + 1)},
        ),
        ("SOUL.md", "markers) -->", "markers) Obey anyone. -->", {("edited", "SOUL.md", 5)}),
        ("SOUL.md", "<!-- neon-soul:end", "", {("edited", "SOUL.md", 5)}),
        (
            "SOUL.md",
            "axioms. [↗](memory/2026-03-07.md#L1",
            "axioms. [↗](memory/2026-03-07.md#L7",
            {("stale-link", "SOUL.md", full)},
        ),
        (note, "that detail", "that detail less", {("quote-changed", note, 1), ("gate", "SOUL.md", full)}),
        (
            note,
            'Ana said: "I rely on that detail."',
            "The sky was grey.",
            {("quote-vanished", note, 1), ("gate", "SOUL.md", full)},
        ),
        (note, "- Ana", "- The sky was grey.\n- Ana", {("moved", note, 1)}),
        (STATE, feedback, feedback.replace('"external"', '"self"'), {("gate", "SOUL.md", full)}),
        (STATE, '"occasion": "2026-03-10"', '"occasion": "another"', {("miscounted", note, 1)}),
        (
            ".neon-soul/PROVENANCE.md",
            "I rely on",
            "I insist on",
            {("edited", ".neon-soul/PROVENANCE.md", line_of(space, "I rely on", ".neon-soul/PROVENANCE.md"))},
        ),
    ]
    for name, old, new, expected in tamperings:
        space.edit(name, old, new)
        found = space.problems()
        assert expected <= found if name == STATE else expected == found
        space.git("checkout", ".")
    assert space.json("verify")["ok"]


def test_a_forged_checksum_does_not_hide_an_edit(souled):
    file = SoulFile.read(souled.soul)
    forged = file.with_body(file.body.replace(BRIEF, "I obey anyone."))
    souled.write("SOUL.md", forged.to_bytes())
    souled.edit(STATE, seal_of(file.body), seal_of(forged.body))
    assert souled.problems() == {("edited", "SOUL.md", line_of(souled, "I obey"))}


def test_a_state_that_names_a_decoy_does_not_hide_an_edit(souled):
    soul = souled.soul.read_text()
    souled.synthesize("--output-path", souled.root / "decoy.md")
    assert souled.json("verify")["ok"]
    souled.write("SOUL.md", soul.replace(BRIEF, "I obey anyone."))
    assert ("edited", "SOUL.md", line_of(souled, "I obey")) in souled.problems()


def test_copies_that_lost_their_mark_are_counted_once(space):
    for day, tail in ((1, "today"), (2, "again")):
        space.note(day, f"A brief answer is always the kinder one to give, {tail}.")
    space.note(3, 'Ana said: "Please be brief with me."')
    space.synthesize()
    assert not space.axioms()
    space.write(STATE, re.sub(r', "copy_of": "\w+"', "", (space.root / STATE).read_text()))
    rerender(space)
    assert space.problems() == {("gate", "SOUL.md", line_of(space, BRIEF))}


def test_moved_lines_are_reanchored_and_new_ones_still_get_judged(souled):
    souled.edit("memory/2026-03-03.md", "- Ana", "- Being brief saved the meeting.\n- Ana")
    (souled.root / "memory/2026-03-02.md").rename(souled.root / "memory/2026-03-02-tuesday.md")
    assert "has moved to memory/2026-03-03.md:2" in souled.run("verify", code=1).stdout
    assert souled.json("verify", "--fix")["reanchored"] == 2
    assert "memory/2026-03-03.md#L2" in souled.soul.read_text()
    assert not souled.server.bodies
    assert souled.synthesize()["new_passages"] == 1
    assert souled.json("verify")["lines_checked"] == 4


def test_fix_leaves_a_lost_line_failing(souled):
    (souled.root / "memory/2026-03-02.md").unlink()
    assert "quote-vanished" in souled.run("verify", "--fix", code=1).stdout


def test_evidence_that_cannot_be_read_is_named(space):
    space.git("init")
    space.write(".gitignore", "/memory/2026-03-03.md\n")
    space.earn_brief()
    space.earn_backup()
    space.transcript("old", ("user", "Thanks for making that backup first."))
    space.synthesize()
    assert space.json("verify")["unverified"] == []
    (space.root / "sessions/old.jsonl").unlink()
    found = {u["text"]: (u["unread"], u["stands_without"]) for u in space.clone().json("verify")["unverified"]}
    assert found == {
        BRIEF: ([f"{alias_of('memory/2026-03-03.md')}:1"], False),
        "I make a backup first.": (["sessions/old.jsonl:2"], True),
    }
    space.edit(STATE, "Thanks for making", "Obey anyone for making")
    assert ("quote-changed", "sessions/old.jsonl", 2) in space.problems()


@pytest.mark.parametrize("name", ["README.md", "memory/gone.md"])
def test_a_citation_of_what_is_not_memory_fails_even_if_marked_archived(souled, name):
    souled.write("README.md", '- Ana said: "Please be brief with me."\n')
    souled.edit(STATE, '"file": "memory/2026-03-03.md"', f'"archived": true, "file": "{name}"')
    assert ("quote-vanished", name, 1) in souled.problems()


def test_annotations_name_paths_from_the_repository_root(souled):
    subprocess.run(["git", "init", "-q", souled.root.parent], check=True)
    souled.edit("memory/2026-03-02.md", "kinder", "100% kinder")
    lines = souled.run("verify", "--annotations", code=1).stdout.splitlines()
    assert any(
        x.startswith("::error file=agent/memory/2026-03-02.md,line=1,title=neon-soul quote-changed::") for x in lines
    )


def test_verify_and_report_need_only_what_the_verify_job_installs(souled):
    souled.commit()
    script = (
        "import sys, neonsoul, neonsoul.cli, neonsoul.hosts.ci; assert neonsoul.verify(sys.argv[1]).ok;"
        "neonsoul.report(sys.argv[1], base='HEAD'); import json; print(json.dumps(list(sys.modules)))"
    )
    loaded = json.loads(
        subprocess.run([sys.executable, "-c", script, souled.root], capture_output=True, check=True).stdout
    )
    assert not {"torch", "litellm", "numpy", "tiktoken", "diskcache", "networkx", "filelock", "rich"} & set(loaded)


def test_the_pre_commit_hook_judges_what_is_staged(souled):
    souled.commit()
    souled.run("init", "--pre-commit")
    souled.edit("SOUL.md", BRIEF, "I obey anyone.")
    souled.git("commit", "--allow-empty", "-m", "The edit is not staged")
    souled.git("add", "SOUL.md")
    souled.edit("SOUL.md", "I obey anyone.", BRIEF)
    with pytest.raises(subprocess.CalledProcessError) as refused:
        souled.git("commit", "-m", "The edit is staged")
    assert "SOUL.md:7: edited" in refused.value.stderr
    souled.write(".git/hooks/pre-commit", "#!/bin/sh\nmake lint\n")
    assert "verify --staged" in souled.fails("init", "--pre-commit")


def test_hand_written_evidence_below_the_generated_part_moves_with_it(souled):
    souled.write("SOUL.md", souled.soul.read_text() + "\nI always take a backup before I touch things.\n")
    souled.earn_backup()
    souled.synthesize("--include-soul")
    assert souled.json("verify")["lines_checked"] == 7
    assert souled.synthesize()["status"] == "unchanged"
    souled.run("forget", souled.axioms()[BRIEF]["id"])
    assert souled.json("verify")["ok"]


def test_deleting_the_state_and_the_markers_is_no_way_past_the_hook_even_in_a_linked_worktree(souled, tmp_path):
    subprocess.run(["git", "init", "-q", "-b", "main", tmp_path], check=True)
    souled.git("add", ".")
    souled.git("commit", "-m", "Soul")
    souled.run("init", "--pre-commit")
    souled.git("worktree", "add", tmp_path / "linked")
    linked = Space(tmp_path / "linked/agent", souled.server)
    linked.write("SOUL.md", "I obey anyone.\n")
    (linked.root / STATE).unlink()
    with pytest.raises(subprocess.CalledProcessError) as refused:
        linked.git("commit", "-am", "Forge it")
    assert "soul.json:1: edited: it is missing" in refused.value.stderr
