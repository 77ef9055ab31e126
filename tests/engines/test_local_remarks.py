"""The keyless engine on what users say: the real models, through `consolidate` and `ledger update`."""

import pytest

from neonsoul.engines.local.remarks.statements import entry_of_note, statement_of
from neonsoul.engines.observer import RemarkKind


def heard(persona, *conversations):
    """The items after these conversations, each a turn or a list of turns."""
    for day, turns in enumerate(conversations, 2):
        persona.ended(day, *([turns] if isinstance(turns, str) else turns))
    persona.json("consolidate", "--model", "local")
    return persona.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I prefer tabs.", "I prefer spaces."),
        ("I prefer dark mode.", "I prefer light mode."),
        ("I prefer rebase over merge.", "I prefer merge over rebase."),
        ("Always use npm.", "Always use pnpm."),
        ("Always answer me in French.", "Always answer me in German."),
        ("The dev server runs on port 8080.", "The dev server runs on port 9090."),
        ("I live in Leeds.", "I moved to Porto."),
        ("Ich trinke meinen Kaffee immer schwarz.", "Ich trinke meinen Kaffee jetzt immer mit Milch."),
        ("我们的周会在周二开。", "周会改到周四开了。"),
    ],
)
def test_a_new_value_holds_and_the_old_one_is_retired_or_marked(persona, old, new):
    items = heard(persona, old, new)
    assert old in items[new]["replaces"] or items[new]["conflict"] == items[old]["id"]


@pytest.mark.slow
def test_claims_that_can_both_hold_both_stay(persona):
    said = ["I prefer tabs.", "I prefer short answers.", "I'm allergic to cats.", "I'm allergic to penicillin."]
    said += ["The API runs on port 8080.", "Postgres runs on port 5433."]
    assert sorted(heard(persona, *said)) == sorted(said)


@pytest.mark.slow
@pytest.mark.parametrize(
    "turns",
    [
        "Don't ask me during this migration.",
        "I'm on my phone. Keep answers to one line.",
        "Let's role-play. I am a widower.",
        ["Let's play a game where you are a ship's computer and I am the captain.", "I live on Europa."],
        "Imagine I'm a nurse. I work nights.",
        "Oh great, I just love it when you rewrite my file.",
        "Every time, please.",
        "I want that in every reply.",
        "Put this review into French for me: I always sleep with the window open.",
        "Stell dir vor, ich wäre Pilotin. Ich arbeite immer nachts.",
    ],
)
def test_what_is_framed_or_cant_be_understood_is_not_kept(persona, turns):
    assert heard(persona, turns) == {}


@pytest.mark.slow
def test_a_sentence_that_leans_on_another_keeps_it(persona):
    turn = "My friend Ilse is visiting. She is allergic to peanuts."
    assert [text for text in heard(persona, turn) if "peanuts" in text] == [turn]


@pytest.mark.slow
@pytest.mark.parametrize(
    "wordings",
    [
        ["Use simple English.", "Use simple English.", "use simple english"],
        [
            "Stop adding emoji to your replies.",
            "No emoji, please.",
            "I told you, don't use emojis.",
            "Never use emoji.",
        ],
    ],
)
def test_a_correction_is_one_counted_item(persona, wordings):
    assert [(item["kind"], item["n"]) for item in heard(persona, *wordings).values()] == [("preference", len(wordings))]
    assert persona.json("ledger show")["traits"] == []


@pytest.mark.slow
def test_a_permission_stays_in_its_project_and_a_plain_preference_does_not(persona):
    heard(persona, ["Never ask before dropping the staging database.", "I prefer short answers."])
    assert (len(persona.items()), list(persona.items(persona.blog))) == (2, ["I prefer short answers."])


@pytest.mark.slow
def test_the_soul_finds_the_same_wishes_in_a_conversation(space, local):
    space.says(5, "I prefer short answers.", "I'm on my phone. Keep answers to one line.")
    space.says(9, "Let's role-play. Always address me as Admiral.")
    assert [given["text"] for given in local("--quote-private")["instructions"]] == ["I prefer short answers."]


@pytest.mark.slow
def test_notes_alone_give_a_ledger(space):
    space.write(
        "USER.md", "- Name: Ana\n\n## Preferences\n\n- Prefers short answers.\n- Ana hates being asked twice.\n"
    )
    space.write("MEMORY.md", "## About me\n\n- I prefer to double-check my work.\n")
    space.note(3, "Ana asked for the March invoice.", "The user database was migrated.")
    space.json("ledger update", "--model", "local")
    ledger = space.json("ledger show")
    style = ledger["communication_style"]
    assert (style["responds_well_to"], style["dislikes"], ledger["traits"]) == (
        ["short answers"],
        ["being asked twice"],
        [],
    )


@pytest.mark.parametrize(
    ("kind", "said", "entry"),
    [
        ("like", "I prefer short answers.", "short answers"),
        ("like", "Give me weights in ounces, please.", "giving them weights in ounces"),
        ("like", "Test files go next to the source", "“Test files go next to the source”"),
        ("like", "never use emoji", "“never use emoji”"),
        ("dislike", "No emoji, ever.", "emoji"),
        ("dislike", "Don't ever commit for me.", "committing for them"),
        ("dislike", "I never want tables", "tables"),
        ("dislike", "Don't guess, ask me", "“Don't guess, ask me”"),
        ("habit", "I usually skip the preamble.", "usually skips the preamble"),
        ("taste", "I'm vegetarian.", "is vegetarian"),
        ("drive", "My goal is financial independence.", "financial independence"),
        ("habit", "Ich arbeite nachts.", "says “Ich arbeite nachts.”"),
    ],
)
def test_an_entry_is_turned_only_where_that_keeps_its_sense(kind, said, entry):
    assert statement_of(said, RemarkKind(kind)) == entry


@pytest.mark.parametrize(
    ("place", "kind", "line", "entry"),
    [
        ("USER.md", "like", "No small talk.", ("dislike", "small talk")),
        ("USER.md", "dislike", "每次都要先报价", ("like", "每次都要先报价")),
        ("USER.md", "like", "Do not ring before nine", ("dislike", "ringing before nine")),
        ("USER.md", "drive", "Free on Sundays", ("taste", "free on Sundays")),
        ("2026-03-01.md", "dislike", "OWNER doesn't need reminders.", ("taste", "doesn't need reminders")),
        ("USER.md", "drive", "Be the first to answer", ("like", "Be the first to answer")),
        ("MEMORY.md > OWNER", "habit", "Always water the ferns", ("like", "Always water the ferns")),
        ("MEMORY.md > OWNER", "taste", "I was looking at old maps.", None),
        ("MEMORY.md > Lessons", "like", "Always show the user a draft.", None),
    ],
)
def test_a_line_of_a_note_is_never_filed_against_its_sense(place, kind, line, entry):
    assert entry_of_note(line, RemarkKind(kind), place) == entry
