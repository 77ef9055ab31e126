"""report --since: the drift, told from the dates of the evidence after one run and without git."""

import json
from datetime import UTC, date, datetime

import pytest

import neonsoul
from tests.conftest import BACKUP, BRIEF, FULL

TAX, PAPER = "Quote prices with tax.", "Order paper on Mondays."


def write(space, notes):
    for day, line in notes.items():
        space.write(f"memory/{day}.md", f"- {line}\n")
    space.synthesize()
    space.server.bodies.clear()


def drift(space, since):
    return space.json("report", "--since", since)["drift"]


def story(space, since):
    """Each change as its month, kind, sentence and the days of its lines."""
    return [
        (month["month"], change["kind"], change["text"], [line["date"] for line in change["gained"]])
        for month in drift(space, since)["months"]
        for change in month["changes"]
    ]


@pytest.fixture
def drifted(space):
    notes = {
        "2025-12-05": "A brief answer got read at once.",
        "2025-12-31": f"Ana's rule: {TAX}",
        "2026-01-01": "Cut the summary down, since brief is kinder.",
        "2026-01-31": 'Ana said: "Please be brief with me."',
        "2026-02-10": f"Over lunch she came back to her rule: {TAX}",
        "2026-04-02": f"Ana drops: {TAX}",
        "2026-04-20": "Ana told me to stop being brief.",
    }
    write(space, notes)
    return space


def test_it_tells_what_entered_grew_was_contested_and_was_withdrawn(drifted):
    assert story(drifted, "2025-01") == [
        ("2025-12", "entered", TAX, ["2025-12-31"]),
        ("2026-01", "entered", BRIEF, ["2026-01-01", "2026-01-31", "2025-12-05"]),
        ("2026-02", "grew", TAX, ["2026-02-10"]),
        ("2026-04", "contested", BRIEF, ["2026-04-20"]),
        ("2026-04", "withdrawn", TAX, ["2026-04-02"]),
    ]
    report = drifted.run("report", "--since", "2026-02").stdout
    assert "Since 2026-02-01: 1 → 0 instructions, 1 → 0 axioms." in report
    assert "### April 2026\n\n1 contested, 1 withdrawn. After it: 0 instructions, 0 axioms." in report
    assert "`memory/2026-04-02.md:1` · the owner, according to a note · 2026-04-02 · **against it** · “Ana" in report
    assert drifted.server.bodies == []


def test_the_day_itself_is_included_and_earlier_ones_are_not(drifted):
    assert [kind for _, kind, *_ in story(drifted, "2026-04-02")] == ["contested", "withdrawn"]
    assert [kind for _, kind, *_ in story(drifted, "2026-04-03")] == ["contested"]
    assert "The newest is from 2026-04-20." in drifted.run("report", "--since", "2026-04-21").stdout


def test_each_month_ends_as_a_run_on_that_day_would_have(drifted):
    months = drift(drifted, "0001-01-01")["months"]
    for month in reversed(months):
        for note in (drifted.root / "memory").iterdir():
            if note.name[:7] > month["month"]:
                note.unlink()
        metrics = drifted.synthesize("--reset")["metrics"]
        assert (metrics["instructions"], metrics["axioms"]) == (month["instructions"], month["axioms"])
    assert len(months) == 4


def test_a_rule_that_came_and_went_within_a_month_or_came_back_is_told(space):
    notes = {"2026-01-05": f"Ana's rule: {TAX}", "2026-01-09": f"Ana drops: {TAX}"}
    write(space, notes | {"2026-02-01": f"She has thought again, and is back to the rule: {TAX}"})
    assert [change[:2] for change in story(space, "2026-01")] == [("2026-01", "withdrawn"), ("2026-02", "entered")]


def test_the_same_words_typed_again_are_growth(space):
    space.says(5, f"My rule: {TAX}")
    space.synthesize()
    space.commit()
    space.says(40, f"My rule: {TAX}")
    space.synthesize()
    assert story(space, "2026-02") == [("2026-02", "grew", TAX, ["2026-02-09"])]
    (change,) = space.json("report", "--base", "HEAD")["changes"]
    assert (change["kind"], change["gained"][0]["said_by"]) == ("strengthened", "owner-typed")


def test_a_statement_without_a_date_is_put_in_no_month_but_its_withdrawal_is(space):
    space.write("USER.md", f"- Ana's rule: {TAX}\n- Her other rule: {PAPER}\n")
    space.synthesize()
    assert "No cited line has a date." in space.run("report", "--since", "2026-01").stdout
    write(space, {"2026-02-03": f"Ana drops: {PAPER}"})
    assert story(space, "2026-01") == [("2026-02", "withdrawn", PAPER, ["2026-02-03"])]
    (undated,) = drift(space, "2026-01")["undated"]
    assert (undated["text"], undated["evidence"][0]["said_by"]) == (TAX, "owner-profile")


def test_an_undated_copy_does_not_hide_when_its_original_entered(space):
    space.write("MEMORY.md", f"- Ana's rule: {TAX}\n")
    write(space, {"2026-02-03": f"Ana's rule: {TAX}"})
    assert story(space, "2026-01") == [("2026-02", "entered", TAX, ["2026-02-03"])]
    assert drift(space, "2026-01")["undated"] == []


def test_an_axiom_that_needs_an_undated_line_may_have_entered_later(space):
    space.write("MEMORY.md", "- Every backup has paid for itself.\n\n- Short and brief suits this house.\n")
    space.earn_brief()
    write(space, {"2026-03-20": "Took a backup before the migration.", "2026-03-21": "Ana thanked me for that backup."})
    (month,) = drift(space, "2026-01")["months"]
    assert {change["text"]: change["month_unsure"] for change in month["changes"]} == {BRIEF: False, BACKUP: True}


def test_an_undated_instruction_is_not_said_to_leave_when_a_newer_one_fills_the_cap(space):
    space.write(
        "USER.md",
        "".join(f"- Ana's tip: Shelve {letter * 5} under {letter * 7}.\n" for letter in "abcdefghijklmnopqrst"),
    )
    write(space, {"2026-02-03": f"Ana's rule: {TAX}"})
    assert len(space.audit()["capped"]) == 1
    assert [change[1:3] for change in story(space, "2026-01")] == [("entered", TAX)]


def test_what_the_gate_holds_back_is_told_and_what_was_forgotten_is_not(space):
    space.earn_brief()
    space.echo_detail()
    space.synthesize()
    space.run("forget", space.axioms()[BRIEF]["id"])
    assert [change[1:3] for change in story(space, "2026-01")] == [("held", FULL)]


@pytest.mark.parametrize("since", ["2026-02", "2026-2-1", date(2026, 2, 1), datetime(2026, 2, 1, 9, tzinfo=UTC)])
def test_the_api_takes_a_day_or_a_month(drifted, since):
    assert json.loads(neonsoul.report(drifted.root, since=since, format="json"))["drift"] == drift(
        drifted, "2026-02-01"
    )


def test_a_bad_date_or_a_second_starting_point_is_refused(souled):
    for bad in ("", "yesterday", "2026-02-30", "2026-13", "01/02/2026", "2026", "0000-01", "9" * 5000):
        assert "is no date; give --since a day or a month" in souled.fails("report", "--since", bad)
    assert "in the future" in souled.fails("report", "--since", "9999-12-31")
    assert "only one of them" in souled.fails("report", "--since", "2026-01", "--base", "HEAD")
