"""Passages to signals. Only passages that were never judged reach the engine; the rest are re-anchored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from neonsoul.core.evidence import Passage, Place, Signal
from neonsoul.core.text import clip, one_line, words
from neonsoul.core.vocabulary import Provenance, Speaker
from neonsoul.engines.protocol import Judgement
from neonsoul.synthesis.copies import NearCopies, Recitals

_SHORTEST_QUOTE = 4  # bytes


def unjudged(passages: Iterable[Passage], judged: set[str]) -> list[Passage]:
    """The earliest of each passage that has no stored judgement, in the order of writing."""
    firsts: dict[str, Passage] = {}
    for passage in sorted(passages, key=lambda passage: passage.place.order):
        if passage.key not in judged:
            firsts.setdefault(passage.key, passage)
    return list(firsts.values())


def to_signals(passages: Sequence[Passage], judgements: dict[str, Judgement], stored: Iterable[Signal]) -> list[Signal]:
    """A judgement becomes a signal only if its quote stands in the passage. One judged anew keeps its stored places."""
    places = {signal.key: signal.places for signal in stored}
    signals = []
    for passage in passages:
        if (found := judgements.get(passage.key)) and _stands_in(found.quote, passage.text):
            provenance = Provenance.EXTERNAL if passage.speaker is Speaker.USER else found.provenance
            signals.append(
                Signal(
                    passage.key,
                    found.subject,
                    found.dimension,
                    provenance,
                    places.get(passage.key, (passage.place,)),
                    lesson=clip(one_line(found.lesson), 200),
                    recital=found.recital and passage.speaker is Speaker.AGENT,
                )
            )
    return signals


def anchor(signals: Iterable[Signal], passages: Iterable[Passage]) -> list[Signal]:
    """Add the places where each signal now stands. A signal that stands nowhere is withdrawn."""
    found: dict[str, list[Place]] = defaultdict(list)
    for passage in passages:
        found[passage.key].append(passage.place)
    anchored = []
    for signal in signals:
        places = {(place.file, place.line): place for place in (*reversed(found[signal.key]), *signal.places)}
        # A host that archives a conversation under another name has not said it twice.
        live = {place.occasion for place in places.values() if not place.archived}
        if kept := [place for place in places.values() if not (place.archived and place.occasion in live)]:
            anchored.append(replace(signal, places=tuple(sorted(kept, key=lambda place: place.order))))
    return anchored


def mark_repeats(
    fresh: Sequence[Signal], settled: Sequence[Signal], recitals: Recitals, soul_file: str, before: Sequence[Signal]
) -> list[Signal]:
    """Mark near copies and recitals.

    This is decided when a signal is first seen, and `before` holds the last run's signals: a line that SOUL.md was
    worded from must not turn into a recital of it on a reset or an edit. Nor is a person's own turn ever one.
    """
    if not fresh:
        return []
    stored = {signal.key: signal.text for signal in before if not signal.recital}
    originals, copies = NearCopies(), NearCopies()
    for key, text in stored.items():
        originals.add(key, text)
    for signal in settled:
        copies.add(signal.copy_of or signal.key, signal.text)
    marked = []
    for signal in fresh:
        family = copies.family_of(signal.text)
        copies.add(family or signal.key, signal.text)
        edited = not family and originals.family_of(signal.text)
        spoken = signal.act or Passage.at(signal.places[0], Speaker.USER).key == signal.key
        exempt = signal.key in stored or edited or spoken
        feedback = signal.provenance is Provenance.EXTERNAL
        recital = signal.recital or (not exempt and recitals.recites(signal.text, feedback=feedback))
        is_soul = any(place.file == soul_file for place in signal.places)
        marked.append(replace(signal, copy_of=family or "", recital=recital and not is_soul))
    return marked


def _stands_in(quote: str, text: str) -> bool:
    letters = "".join(words(quote))
    return len(letters.encode()) >= _SHORTEST_QUOTE and letters in "".join(words(text))
