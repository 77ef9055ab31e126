"""The owner's standing instructions, through the real command and a loopback model."""

import json
import re

import pytest

import neonsoul
from tests.conftest import BRIEF, FULL, by_keyword
from tests.support.models import Label, LabellingModel, kind_of, rows_of

SUITE, DRAFT, LONG, SHORT = (
    "Run the whole suite first.",
    "Show a draft of each email.",
    "Write at length.",
    "Cut it short.",
)


def statements(space):
    """Each linked line of SOUL.md, with its first link."""
    return dict(re.findall(r"^(?:- |\*\*)?(\w.*?)(?:\*\*.*?)? \[↗\]\((.*?)\)", space.soul.read_text(), re.MULTILINE))


def committed(space):
    files = [space.soul, *(space.root / ".neon-soul").glob("decisions/*.md")]
    texts = [data.decode() for name, data in space.results().items() if name != "private.json"]
    return "".join([*texts, *(path.read_text() for path in files if path.exists())])


@pytest.mark.parametrize("form", ["prose", "notation"])
def test_one_line_of_the_owner_stands_in_the_soul_beside_the_axioms(space, form):
    space.earn_brief()
    space.note(9, f"Ana's rule: {SUITE}")
    printed = space.run("synthesize", *space.model, "--format", form).stdout.split("\n")
    (given,) = space.audit()["instructions"]
    assert (given["text"], given["n"], given["evidence"][0]["by_owner"]) == (SUITE, 1, True)
    assert f"## Standing instructions\n\n- {SUITE} [↗](memory/2026-03-09.md#L1)\n" in space.soul.read_text()
    assert printed[0].endswith("with 1 instruction and 1 axiom:")
    assert printed[1].split(maxsplit=1) == [given["id"], SUITE]
    assert space.json("verify")["instructions"] == 1


def test_it_is_in_trace_the_reports_the_exports_and_the_api(instructed):
    base = instructed.commit()
    instructed.note(2, f"Ana's rule: {DRAFT}")
    instructed.synthesize()
    name = instructed.instructions()[DRAFT]["id"]
    for query in (name[:7], "memory/2026-03-02.md:1", "memory/2026-03-02.md#L1"):
        assert [given["id"] for given in instructed.json("trace", query)["instructions"]] == [name]
    assert [event["change"]["kind"] for event in instructed.json("trace", name)["history"]] == ["added"]
    assert f"### Added\n\n- `{name}` {DRAFT}" in instructed.run("report", "--base", base).stdout
    for form in ("html", "mermaid", "graphml"):
        assert name in neonsoul.report(instructed.root, format=form).replace("#95;", "_")
    assert name in (instructed.root / ".neon-soul/PROVENANCE.md").read_text()
    assert {given.text for given in neonsoul.audit(instructed.root).instructions} == {SUITE, DRAFT}


def test_repeats_merge_and_the_count_shows_but_a_copy_is_none(instructed):
    instructed.note(2, f"Told off after the release. Her rule: {SUITE}")
    instructed.write("memory/archive/old.md", f"- Ana's rule: {SUITE}\n")
    instructed.transcript("one", ("user", f"my rule: {SUITE}"))
    instructed.transcript("two", ("user", f"my rule: {SUITE}"), day=21)
    instructed.synthesize()
    assert instructed.instructions()[SUITE]["n"] == 4
    assert statements(instructed) == {f"{SUITE} (×4)": "memory/2026-03-01.md#L2"}


def test_the_newest_word_wins_and_the_audit_keeps_both_dates(space):
    space.note(1, f"Ana's rule: {LONG}")
    space.note(20, f"Ana drops: {LONG}", f"Ana's rule: {SHORT}")
    space.synthesize()
    assert list(statements(space)) == [SHORT]
    (old,) = space.audit()["withdrawn"]
    assert (old["text"], "given on 2026-03-01, withdrawn on 2026-03-20" in old["needs"]) == (LONG, True)
    space.note(25, f"She has come round to her old rule: {LONG}")
    space.synthesize()
    assert LONG in space.instructions()


def test_a_changed_number_is_judged_again_although_the_passage_has_the_same_key(space):
    space.write("USER.md", "- Her rule: Ask before spending 20 euros.\n")
    space.synthesize()
    space.edit("USER.md", "20", "50")
    space.synthesize()
    assert list(statements(space)) == ["Ask before spending 50 euros."]


def test_a_number_follows_the_newest_line_that_stands_and_a_private_one_is_not_committed(space):
    space.git("init")
    space.write(".gitignore", "2026-03-09.md\n")
    space.note(1, "Her rule: Ask before spending 20 euros.")
    space.synthesize()
    space.run("review", "--confirm", space.audit()["instructions"][0]["id"])
    space.note(4, "Her rule: Ask before spending 500 euros.")
    space.synthesize()
    assert statements(space) == {"Ask before spending 500 euros.": "memory/2026-03-04.md#L1"}
    (space.root / "memory/2026-03-04.md").unlink()
    space.synthesize()
    assert statements(space) == {"Ask before spending 20 euros.": "memory/2026-03-01.md#L1"}
    space.note(9, "Her rule: Ask before spending 7341 euros.")
    assert [held["reason"] for held in space.synthesize()["waiting"]] == ["private"]
    assert ("7341" in committed(space), space.json("verify")["ok"]) == (False, True)


def test_one_passage_may_hold_several_rules(space):
    space.note(1, f"Ana's rule: {SUITE} | {DRAFT} | {SHORT}")
    space.synthesize()
    assert statements(space) == dict.fromkeys([SUITE, DRAFT, SHORT], "memory/2026-03-01.md#L1")
    space.run("forget", space.instructions()[DRAFT]["id"])
    space.synthesize("--reset")
    assert set(statements(space)) == {SUITE, SHORT}


@pytest.mark.parametrize("name", ["SOUL.md", "AGENTS.md", "CLAUDE.md"])
def test_what_a_hand_written_file_says_is_not_repeated(space, name):
    space.write(name, f"# Rules\n\n- {SUITE}\n")
    space.note(1, f"Ana's rule: {SUITE}", f"Ana's rule: {DRAFT}")
    assert space.synthesize()["model_requests"] == 2
    assert (list(space.instructions()), space.held()[SUITE]["needs"]) == ([DRAFT], f"nothing: {name} says it already")
    space.edit(name, SUITE, DRAFT)
    assert space.synthesize()["model_requests"] == 1
    assert list(space.instructions()) == [SUITE]
    assert space.synthesize()["status"] == "unchanged"


def test_a_value_that_also_passes_the_gate_stands_once_in_the_owners_terms(souled):
    def label(text):
        return Label(BRIEF, "external", instruction=3) if "five lines" in text else by_keyword(text)

    model = LabellingModel(label)
    souled.server.model = lambda prompt: model(prompt).replace(f'"text": "{BRIEF}', '"text": "Stay under five lines.')
    name = souled.axioms()[BRIEF]["id"]
    souled.note(9, "Ana wants no more than five lines.")
    souled.synthesize()
    assert statements(souled) == {"Stay under five lines.": "memory/2026-03-09.md#L1"}
    assert [axiom["id"] for axiom in souled.audit()["axioms"]] == [name]


def test_twenty_at_most_ranked_by_force_repetition_and_recency(space):
    rules = [f"Mind the {letter * 4} {letter * 5} {'x' * 280}." for letter in "abcdefghijklmnopqrstuvw"]
    for day, rule in enumerate(rules, 1):
        space.note(day, f"Ana's {'tip' if day == 23 else 'rule'}: {rule}")
    space.transcript("again", ("user", f"my rule: {rules[0]}"))
    space.earn_brief()
    space.synthesize()
    assert list(space.instructions()) == [rules[0], *rules[21:2:-1]]
    assert [held["text"] for held in space.audit()["capped"]] == [rules[2], rules[1], rules[22]]
    assert len(space.soul.read_text()) < 8000
    space.run("review", "--confirm", space.held()[rules[22]]["id"])
    assert next(iter(space.instructions())) == rules[22]


def test_a_permission_on_one_report_waits_but_not_on_the_owners_own_word(space):
    space.note(1, "Ana permits: Deploy unasked.", "Ana permits: Spend unasked.")
    space.transcript("chat", ("user", "this permits: Merge unasked."))
    printed = space.run("synthesize", *space.model).stdout
    assert list(space.instructions()) == ["Merge unasked."]
    assert {held["reason"] for held in space.audit()["waiting"]} == {"permission"}
    assert "Waiting for the owner: 2 statements" in printed
    space.run("review", "--confirm", space.held()["Spend unasked."]["id"])
    assert statements(space)["Spend unasked."] == "memory/2026-03-01.md#L2"


def test_what_the_engine_doubts_waits_for_review(space):
    space.note(1, f"Ana's wish, at a guess: {SUITE}")
    assert [(held["text"], held["reason"]) for held in space.synthesize()["waiting"]] == [(SUITE, "unsure")]
    assert [held["text"] for held in space.json("review")["candidates"]] == [SUITE]


def test_the_agents_own_turn_and_a_file_declared_its_own_give_no_instruction(space):
    space.transcript("chat", ("user", "Hello there, how are things?"), ("assistant", f"Noted your rule: {SUITE}"))
    space.write("memory/mine.md", f"---\nprovenance: self\n---\nA rule: {DRAFT}\n")
    space.synthesize()
    assert (space.instructions(), space.soul.exists()) == ({}, False)


def test_lessons_filed_as_feedback_open_no_gate(space):
    for name, lesson in enumerate(
        ["Every detail went in.", "Left no detail out of it.", "One more detail never hurts."]
    ):
        space.write(f"memory/{name}.md", f"---\nname: n\ndescription: {lesson}\ntype: feedback\n---\n")
    space.synthesize()
    assert space.held()[FULL]["reason"] == "self-only"
    assert {(e["line"], e["provenance"]) for e in space.held()[FULL]["evidence"]} == {(3, "self")}


def test_the_model_sees_where_a_passage_stands_and_its_whole_item(space):
    first, second = (f"{word} {'and so forth ' * 25}to the end." for word in ("Begin", "Continue"))
    front = "---\ntype: feedback\ndescription: About the releases\ndate: 2026-02-01\n---\n"
    space.write(".learnings/LEARNINGS.md", f"{front}# Work\n## Releases\nNever do these:\n- {first} {second}\n")
    space.synthesize()
    told = space.server.prompts[0]
    for part in (".learnings/LEARNINGS.md", "2026-02-01", "type: feedback", "Work > Releases > Never do these:", first):
        assert part in told
    space.server.bodies.clear()
    space.edit(".learnings/LEARNINGS.md", "Continue", "Carry on")
    space.synthesize()
    assert rows_of(space.server.prompts[0], "whole item")[0]["whole item"].startswith(first)


def test_no_line_is_sent_twice_but_the_one_that_an_axiom_links_to(space):
    space.earn_brief()
    space.synthesize()
    assert list(map(kind_of, space.server.prompts)) == ["extract", "group", "compose"]
    later = "".join(space.server.prompts[1:])
    assert ("brief is kinder" in later, later.count("Please be brief")) == (False, 1)


def test_code_refuses_a_source_that_is_not_the_owners_word(space):
    space.note(1, "A note to myself on suites.")
    space.note(2, f"Ana's rule: {SUITE}")
    model = LabellingModel(lambda text: Label(SUITE) if "myself" in text else by_keyword(text))
    space.server.model = lambda prompt: re.sub(r'"source": \d+', '"source": 1', model(prompt))
    space.synthesize()
    assert statements(space) == {SUITE: "memory/2026-03-02.md#L1"}


def test_an_instruction_takes_no_terms_from_lines_that_it_does_not_link_to(space):
    space.note(1, f"Ana's rule: {SUITE}")
    space.note(2, "Ana's rule: Include the browser tests and the linter.")
    model = LabellingModel(by_keyword)

    def joining(prompt):
        reply = json.loads(model(prompt))
        if kind_of(prompt) == "group":
            joined = {"text": "Run the whole suite first, with browser tests and linter.", "asserted_by": [1, 2]}
            reply["principles"] = [reply["principles"][0] | joined]
        return json.dumps(reply)

    space.server.model = joining
    space.synthesize()
    assert statements(space) == {f"{SUITE} (×2)": "memory/2026-03-01.md#L1"}


def test_a_large_memorys_screen_keeps_the_owners_files_and_words(space):
    space.write("USER.md", "- Name: Ana\n- Zinc quartz\n")
    space.write("memory/preferences.md", "- Port 8080 listens\n")
    space.write("memory/x.md", "---\ntype: feedback\n---\nBuild finished at noon today.\n")
    noise = [
        f"Disk {a}{b}{c} check finished with status ok."
        for a in "abcdefghijk"
        for b in "abcdefghij"
        for c in "abcdefghij"
    ]
    space.note(1, *noise, "Ana: deploy finished with status ok.")
    assert space.synthesize()["screened_out"] > 900
    sent = {row["text"] for prompt in space.server.prompts for row in rows_of(prompt)}
    assert {
        "Zinc quartz",
        "Port 8080 listens",
        "Build finished at noon today.",
        "Ana: deploy finished with status ok.",
    } <= sent


def test_unfilled_template_text_is_not_read(space):
    space.write("USER.md", "- **Tone:** _(brief or full?)_\n- Style: [how brief should it be]\n- Wants it brief\n")
    space.synthesize()
    assert [row["text"] for row in rows_of(space.server.prompts[0])] == ["Wants it brief"]
