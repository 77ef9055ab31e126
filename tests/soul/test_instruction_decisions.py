"""The owner's decisions on instructions, private instructions, and what `trace` says of a line."""

import json

import pytest

import neonsoul
from tests.conftest import BRIEF, FULL, by_keyword
from tests.soul.test_instructions import DRAFT, SUITE, committed, statements
from tests.support.models import Label, LabellingModel, kind_of


def test_the_owner_gets_a_candidate_an_answer_or_a_sentence_in_with_one_step(space):
    space.note(1, "Every detail went into the report.")
    space.synthesize()
    space.server.bodies.clear()
    name = space.held()[FULL]["id"]
    space.run("review", "--confirm", name, "--add", "Sign off as Wren", "--answer", "voice-1", "Be terse.")
    space.run("review", "--answer", "boundaries-1", "Send email.")
    links = statements(space)
    assert links.pop(FULL) == "memory/2026-03-01.md#L1"
    assert set(links) == {"Sign off as Wren.", "Be terse.", "Never without asking: Send email."}
    assert all(link.startswith(".neon-soul/decisions/") for link in links.values())
    assert (space.server.bodies, space.json("verify")["ok"]) == ([], True)
    soul = space.soul.read_text()
    (space.root / ".neon-soul/soul.json").unlink()
    space.synthesize()
    assert space.soul.read_text() == soul
    space.run("review", "--undo", name, "--undo", "voice-1", "--undo", space.instructions()["Sign off as Wren."]["id"])
    assert list(statements(space)) == ["Never without asking: Send email."]


@pytest.mark.parametrize("command", [["review", "--reject"], ["forget"], ["forget", "--purge"]])
@pytest.mark.slow
def test_the_owner_can_take_an_instruction_out_for_good(instructed, command):
    instructed.run(*command, instructed.instructions()[SUITE]["id"])
    instructed.synthesize("--reset")
    assert (instructed.instructions(), instructed.json("verify")["ok"]) == ({}, True)
    assert (SUITE in committed(instructed)) == ("--purge" not in command)


def test_verify_notices_an_edited_instruction_and_a_vanished_line(instructed):
    instructed.edit("SOUL.md", "whole suite", "quick suite")
    assert {kind for kind, _, _ in instructed.problems()} == {"edited"}
    instructed.edit("SOUL.md", "quick suite", "whole suite")
    instructed.edit("memory/2026-03-01.md", f"Ana's rule: {SUITE}", "Nothing else happened today.")
    assert instructed.problems() == {("gate", "SOUL.md", 5), ("quote-vanished", "memory/2026-03-01.md", 2)}


@pytest.fixture
def private(space):
    space.git("init")
    space.write(".gitignore", "sessions/\n")
    space.transcript("chat", ("user", f"my rule: {SUITE}"), ("user", f"one more rule: {DRAFT}"))
    return space


def test_a_private_instruction_waits_for_leave_which_one_step_gives_for_all(private):
    assert "--allow-private` lets in the 2" in private.run("synthesize", *private.model).stdout
    assert {text: held["reason"] for text, held in private.held().items()} == {SUITE: "private", DRAFT: "private"}
    reports = [neonsoul.report(private.root, format=form) for form in ("markdown", "html", "mermaid", "graphml")]
    assert "suite" not in "".join([committed(private), *reports])
    clone = private.clone()
    assert (clone.json("verify")["ok"], clone.json("synthesize")["status"]) == (True, "unchanged")
    assert len(private.json("review", "--allow-private")["outcomes"]) == 2
    assert set(statements(private)) == {SUITE, DRAFT}
    private.synthesize("--reset")
    assert (set(statements(private)), private.json("verify")["ok"]) == ({SUITE, DRAFT}, True)


@pytest.mark.parametrize("command", [["review", "--reject"], ["forget"], ["forget", "--purge"]])
@pytest.mark.slow
def test_turning_a_private_instruction_down_commits_none_of_it(private, command):
    private.synthesize()
    private.run(*command, private.held()[SUITE]["id"])
    private.synthesize("--force")
    assert "suite" not in committed(private)
    assert [held["text"] for held in private.audit()["waiting"]] == [DRAFT]
    assert private.json("verify")["ok"]


def test_an_output_that_git_ignores_needs_no_leave(private):
    private.write(".gitignore", "sessions/\nSOUL.md\n")
    private.synthesize()
    assert set(statements(private)) == {SUITE, DRAFT}
    assert private.json("verify")["ok"]
    private.git("add", "-A")
    assert "suite" not in private.git("diff", "--cached")
    assert private.clone().json("verify")["ok"]
    private.write(".gitignore", "sessions/\n")
    private.synthesize()
    assert "suite" not in committed(private)


@pytest.mark.parametrize("fate", ["deleted", "ignored"])
def test_wording_falls_with_its_source(space, fate):
    worded = "I keep replies as brief as a zanzibar telegram."
    model = LabellingModel(by_keyword)
    space.server.model = lambda prompt: model(prompt).replace(f'"text": "{BRIEF}', f'"text": "{worded}')
    space.git("init")
    space.earn_brief()
    space.note(4, "Ana likes it brief, like a zanzibar telegram.", "Ana's rule: Feed the zanzibar parrot.")
    space.synthesize()
    assert set(statements(space)) == {worded, "Feed the zanzibar parrot."}
    if fate == "deleted":
        (space.root / "memory/2026-03-04.md").unlink()
    else:
        space.write(".gitignore", "2026-03-04.md\n")
    space.server.model = model
    space.synthesize()
    assert list(statements(space)) == [BRIEF]
    assert "zanzibar" not in committed(space)


def test_a_change_of_owners_has_the_affected_passages_judged_again(space):
    space.note(1, f"Bo's wish: {SUITE}", "Disk usage is at forty percent.")
    model = LabellingModel(lambda text: Label(SUITE, "external", instruction=3) if "Bo's" in text else None)
    space.server.model = lambda prompt: (
        model(prompt) if "Bo" in prompt.split("\n\n")[1] or kind_of(prompt) != "extract" else '{"signals": []}'
    )
    space.synthesize()
    for owners, wanted in ((["Bo"], [SUITE]), ([], [])):
        space.write(".neon-soul/settings.toml", f"owners = {json.dumps(owners)}\n")
        assert space.synthesize()["new_passages"] == 1
        assert list(space.instructions()) == wanted


@pytest.mark.parametrize(
    ("query", "step", "why"),
    [
        ("memory/2026-03-01.md:1", "extract", "found neither an instruction"),
        ("memory/other.md:1", "read", "a heading"),
        ("memory/other.md:2", "read", "too short"),
        ("memory/other.md:4", "read", "code or data"),
        ("memory/other.md:6", "extract", "about the user"),
        ("memory/new.md:1", "extract", "not been judged yet"),
        ("memory/dreaming/x.md:1", "discover", "derived by the host"),
    ],
)
def test_trace_says_which_step_dropped_a_line(instructed, query, step, why):
    instructed.write("memory/other.md", "# Day\n- Done\n```sh\nls -l\n```\n- Hiking in every detail suits her.\n")
    instructed.write("memory/dreaming/x.md", "A dream about brief replies.\n")
    instructed.synthesize()
    instructed.write("memory/new.md", "A line that is quite new.\n")
    (dropped,) = instructed.json("trace", query)["dropped"]
    assert (dropped["step"], why in dropped["why"]) == (step, True)
    assert why in instructed.run("trace", query).stdout
    assert "has no line 99" in instructed.fails("trace", "memory/other.md:99")
