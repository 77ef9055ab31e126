"""Seeded properties of the readers, the gate and the soul file."""

import re
from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from neonsoul.core.evidence import Link, Place, Principle, Signal
from neonsoul.core.vocabulary import Dimension, Provenance, Stance, Subject, Verdict
from neonsoul.soul.gate import weigh
from neonsoul.sources.notes import read_note
from neonsoul.sources.passages import Collector
from neonsoul.store.soul_file import SoulFile

PRINCIPLE = Principle("p", "I do.", Dimension.VOICE)
MARKUP = [
    "\n",
    "\n",
    "\n\n",
    "\n- ",
    "\n  - ",
    "\n> ",
    "\n# ",
    "\n```\n",
    "\n```py\n",
    "\n| ",
    " | ",
    "\n|---|\n",
    "\n---\n",
]
MARKUP += [
    "<!--",
    "-->",
    "\n1. ",
    "\t",
    "\u200b",
    "\x0c",
    "\u2028",
    "\xa0",
    "user: ",
    "password: ",
    "。",
    ". ",
    "\n    ",
]
words = st.text("abcXYZ中文", min_size=2, max_size=9).map(lambda word: f"{word} ")
markdown = st.lists(st.one_of(words, words, words, st.sampled_from(MARKUP)), min_size=20, max_size=200).map("".join)
lines = st.tuples(st.integers(1, 6), st.sampled_from(Provenance), st.sampled_from(Stance), st.booleans())


def letters(text):
    return re.sub(r"\W", "", text)


def linked(evidence, copy_day=None):
    for number, (day, provenance, stance, sure) in enumerate(evidence):
        days = [day, copy_day] if copy_day else [day]
        places = tuple(Place(f"{d}.md", number + 1, number + 1, str(d), "q", date(2026, 3, d)) for d in days)
        yield Signal(str(number), Subject.AGENT, Dimension.VOICE, provenance, places), Link("p", stance, sure)


@given(markdown)
def test_every_quote_stands_on_its_cited_lines(text):
    read_note(text, reading := Collector("memory/a.md"))
    for place in (passage.place for passage in reading.passages):
        cited = letters("".join(text.split("\n")[place.line - 1 : place.end_line]))
        assert all(letters(piece) in cited for piece in place.quote.split("[redacted]"))


@given(st.lists(lines, max_size=9))
def test_what_passes_shows_its_reasons_and_leans_on_no_single_doubt(evidence):
    def suffices(citations):
        kinds = {citation.provenance for citation in citations}
        tested = Provenance.EXTERNAL in kinds or any(citation.stance is Stance.QUESTION for citation in citations)
        return len({citation.place.occasion for citation in citations}) >= 3 and len(kinds) >= 2 and tested

    candidate = weigh(PRINCIPLE, linked(evidence))
    assert all(citation.stance is not Stance.DENY for citation in candidate.counted)
    if candidate.verdict is Verdict.PASSED:
        assert suffices(candidate.counted)
        usable = [c for c in candidate.citations if c.discount in (None, "same-occasion")]
        assert all(suffices([c for c in usable if c is not doubt]) for doubt in usable if not doubt.sure)


@given(st.lists(lines, max_size=9), st.randoms())
def test_neither_order_nor_a_later_copy_changes_the_count(evidence, random):
    plain, shuffled = weigh(PRINCIPLE, linked(evidence)), list(linked(evidence))
    random.shuffle(shuffled)
    assert weigh(PRINCIPLE, shuffled) == plain
    copied = weigh(PRINCIPLE, linked(evidence, copy_day=20))
    assert (copied.n, copied.verdict) == (plain.n, plain.verdict)


@given(st.binary(), st.binary())
def test_any_bytes_around_the_generated_part_survive(before, after):
    assert SoulFile.parse(before).to_bytes() == before
    data = b"# " + before + SoulFile().with_body("old\n").to_bytes() + after
    rewritten = SoulFile.parse(data).with_body("new\n").to_bytes()
    assert rewritten.startswith(b"# " + before)
    assert rewritten.endswith(after)
    assert b"\nold" not in rewritten
