"""The rules of evidence, through the real command."""

import pytest

from tests.conftest import BACKUP, BRIEF, FULL

OWN = ["A brief answer got read at once.", "Cut the summary down, since brief is kinder.", "Three lines: brief wins."]
ANAS = ["Ana asked for brief notes.", "Brief is best, Ana told the team.", "Per Ana all mail should stay brief."]


def spread(space, lines):
    for day, line in enumerate(lines, 1):
        space.note(day, line)
    space.synthesize()
    return space.audit()


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (OWN, "self-only"),
        (ANAS, "single-source"),
        ([*OWN, "The handbook wants brief letters."], "no-questioning"),
        ([*OWN, "I wonder whether brief was wrong there."], "self-only"),
        ([*OWN, ANAS[0], "Ana told me to stop being so brief."], "contested"),
        ([*OWN, "Maybe Ana likes it brief."], "self-only"),
    ],
)
def test_a_blocked_principle_stays_out_of_the_soul_and_says_why(space, lines, reason):
    audit = spread(space, lines)
    assert audit["axioms"] == []
    assert [(b["text"], b["reason"]) for b in audit["blocked"]] == [(BRIEF, reason)]
    assert not space.soul.exists()
    assert f"{reason}: needs " in space.run("synthesize").stdout


@pytest.mark.parametrize(
    "lines",
    [
        [*OWN[:2], ANAS[0]],
        [*OWN[:1], "The handbook wants brief letters.", "I wonder whether brief was wrong there."],
        [*OWN, "Ana told me to stop being so brief.", ANAS[0]],
        [*OWN, ANAS[0], "Ana did wonder at my brief reply to her mother."],
        [*OWN, ANAS[0], "I should stop being brief, I think."],
    ],
)
def test_the_gate_opens(space, lines):
    assert [axiom["text"] for axiom in spread(space, lines)["axioms"]] == [BRIEF]


def test_a_contested_belief_shows_both_dates_and_its_denial_is_no_support(space):
    (blocked,) = spread(space, [*OWN, ANAS[0], "Ana told me to stop being so brief."])["blocked"]
    assert "backed on 2026-03-04, rejected on 2026-03-05" in blocked["needs"]
    assert (blocked["n"], blocked["evidence"][-1]["counted"]) == (4, False)


def test_an_undated_denial_is_older_than_any_dated_feedback(space):
    space.write("MEMORY.md", "- Ana told me to stop being so brief.\n")
    assert len(spread(space, [*OWN, ANAS[0]])["axioms"]) == 1


def test_one_day_is_one_occasion(space):
    space.note(1, *OWN, *ANAS)
    space.write("memory/2026-03-01-evening.md", "Once more: brief beats long.\n")
    space.synthesize()
    (emerging,) = space.audit()["emerging"]
    assert (emerging["n"], len(emerging["evidence"])) == (1, 7)


def test_each_section_of_an_undated_file_is_an_occasion(space):
    space.write("MEMORY.md", f"# Style\n{OWN[0]}\n{OWN[2]}\n# Mail\n{OWN[1]}\n# People\n{ANAS[0]}\n")
    space.synthesize()
    assert space.audit()["axioms"][0]["n"] == 3


def test_a_footer_with_a_changing_time_counts_once_at_its_earliest_place(space):
    audit = spread(space, [f"07:{minute:02} digest sent. Brief first!" for minute in range(30)])
    (emerging,) = audit["emerging"]
    assert emerging["n"] == 1
    assert [e["file"] for e in emerging["evidence"] if e["counted"]] == ["memory/2026-03-01.md"]
    assert len(emerging["evidence"]) == 30


@pytest.mark.parametrize(
    "copies",
    [
        ["A brief note is always worth more than a long one.", "Reminder: a brief note is worth more than a long one!"],
        ["回复要简短，老大没有时间看长篇大论。", "再记一遍：回复要简短，老大没时间看长篇大论。"],
    ],
)
def test_near_copies_count_once(space, copies):
    (emerging,) = spread(space, [*copies, "开会时发言也尽量简短一些。"])["emerging"]
    assert [e["not_counted_because"] for e in emerging["evidence"]] == [None, "copy", None]


def test_a_line_with_a_few_words_swapped_is_a_copy(space):
    lines = [
        "Kept the stock report brief on purpose so that reading takes a minute.",
        "Kept the sales report brief on purpose so that a read takes a minute.",
    ]
    (emerging,) = spread(space, lines)["emerging"]
    assert [e["not_counted_because"] for e in emerging["evidence"]] == [None, "copy"]


def test_reciting_the_soul_counts_nothing(space):
    space.write("SOUL.md", "I prize a brief word above a long speech.\n")
    audit = spread(
        space, [ANAS[0], OWN[0], "Today again: I prize a brief word above a long speech.", "As SOUL.md says, be brief."]
    )
    (emerging,) = audit["emerging"]
    assert [e["not_counted_because"] for e in emerging["evidence"]] == [None, None, "recital", "recital"]


def test_a_recital_taken_for_feedback_counts_nothing_but_the_owner_may_quote_the_soul(space):
    said = "I prize a brief word above a long speech"
    space.write("SOUL.md", f"{said}.\n")
    (blocked,) = spread(space, [*OWN[:3], f'Told Ana what I live by: "{said}."'])["blocked"]
    assert blocked["reason"] == "self-only"
    space.transcript("chat", ("user", f"You wrote '{said}', and I want you to go on living by exactly that."))
    space.synthesize()
    assert len(space.audit()["axioms"]) == 1
    space.note(25, f'Ana read "{said}" and told me to stop it.')
    space.synthesize()
    assert [held["reason"] for held in space.audit()["blocked"]] == ["contested"]


def test_a_line_that_the_soul_was_worded_from_never_becomes_a_recital(space):
    spread(space, [BRIEF, OWN[0], ANAS[0]])
    space.note(9, f"{BRIEF} Yes.")
    space.synthesize("--reset")
    assert [e["counted"] for e in space.audit()["axioms"][0]["evidence"]] == [True, True, True, False]


def test_an_edit_does_not_make_a_line_a_recital(space):
    spread(space, [f"{BRIEF} People read them sooner that way.", OWN[0], ANAS[0]])
    note = space.root / "memory/2026-03-01.md"
    note.write_text(note.read_text().replace("sooner", "faster"))
    space.soul.write_text(f"{BRIEF} People read them sooner that way.\n{space.soul.read_text()}")
    space.synthesize()
    assert [e["counted"] for e in space.audit()["axioms"][0]["evidence"]] == [True, True, True]


def test_include_soul_reads_the_hand_written_part_as_one_curated_occasion(space):
    space.write("SOUL.md", "# Me\nShort and brief suits me.\n# Mail\nLetters stay brief as well.\n")
    spread(space, [OWN[0], ANAS[0]])
    space.synthesize("--include-soul")
    (axiom,) = space.audit()["axioms"]
    cited = [(e["line"], e["provenance"]) for e in axiom["evidence"] if e["file"] == "SOUL.md"]
    assert (axiom["n"], cited) == (3, [(2, "curated"), (4, "curated")])
    assert space.json("synthesize")["status"] == "unchanged"
    assert space.synthesize("--no-include-soul")["metrics"]["axioms"] == 0


def test_front_matter_and_settings_override_provenance_but_a_folder_name_does_not(space):
    space.write("memory/research-bot/a.md", OWN[0])
    space.write("memory/b.md", f"---\nprovenance: external\n---\n{OWN[1]}")
    space.write("memory/guides/c.md", OWN[2])
    space.write(".neon-soul/settings.toml", '[provenance]\n"memory/guides/*" = "curated"\n')
    space.synthesize()
    assert [e["provenance"] for e in space.audit()["axioms"][0]["evidence"]] == ["external", "curated", "self"]


def test_a_user_turn_is_external_and_a_fact_about_the_user_is_no_value(space):
    space.transcript("chat", ("user", "Keep it brief, will you?"), ("user", "I love a brief hiking trip."))
    (axiom,) = spread(space, OWN)["axioms"]
    assert [(e["line"], e["provenance"]) for e in axiom["evidence"][3:]] == [(2, "external")]


def test_the_cap_keeps_the_strongest_and_spreads_over_dimensions(space):
    space.earn_brief()
    for first, second in zip("abcdefghijklmnopqrstuvwxyzabcd", "a" * 26 + "bbbb", strict=True):
        name = f"habit{first}{second}"
        for day, who in enumerate(["I", "We", "Ana", "They", "Others"][: 5 if second == "b" else 4], 10):
            space.note(day, f"{who} {name}{who}x{name}.".replace(f"{name}{who}", f"{name} {who}{first} {who}"))
    space.synthesize()
    audit = space.audit()
    assert (len(audit["axioms"]), len(audit["capped"])) == (25, 6)
    assert [axiom["tier"] for axiom in audit["axioms"]] == ["core"] * 4 + ["domain"] * 21
    assert audit["axioms"][-1]["text"] == BRIEF
    assert all(held["text"] not in space.soul.read_text() for held in audit["capped"])


def test_a_tension_is_reported_while_both_its_axioms_stand(souled):
    souled.earn_backup()
    souled.note(7, "Gave every detail of the outage.")
    souled.note(8, "Leaving out a detail cost us a day.")
    souled.note(9, "Ana wants each detail in reports.")
    souled.synthesize()
    audit = souled.audit()
    text = {axiom["id"]: axiom["text"] for axiom in audit["axioms"]}
    assert set(text.values()) == {BRIEF, FULL, BACKUP}
    assert [{text[key] for key in tension["axioms"]} for tension in audit["tensions"]] == [{BRIEF, FULL}]
    assert "## Tensions worth knowing" in souled.soul.read_text()
    (souled.root / "memory/2026-03-09.md").unlink()
    souled.synthesize()
    assert souled.audit()["tensions"] == []
