"""The second stage: passages to signals. Only passages that were never judged reach the engine."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from msgspec.structs import replace

from neonsoul.core.evidence import Passage, Place, Signal
from neonsoul.core.likeness import NearCopies, Recitals
from neonsoul.core.text import clip, numbers_digest, one_line, words
from neonsoul.core.vocabulary import FileRole, Provenance, Speaker, Subject
from neonsoul.engines.protocol import Engine, Judgement

_SHORTEST_QUOTE = 4  # bytes
_LONGEST_LESSON = 600  # characters, for all the rules of one passage


def unjudged(passages: Iterable[Passage], judged: set[str]) -> list[Passage]:
    """Each passage that has no stored judgement, in the order of writing.

    One that stands in several places is judged where that tells most: in the owner's files, else at its newest.
    """
    chosen: dict[str, Passage] = {}
    for passage in sorted((p for p in passages if p.key not in judged), key=lambda passage: passage.place.order):
        earlier = chosen.setdefault(passage.key, passage)
        if numbers_digest(passage.text) != numbers_digest(earlier.text):
            chosen[passage.key] = max(earlier, passage, key=lambda one: newness(one.place))
        elif earlier.setting.role is FileRole.OTHER and passage.setting.role is not FileRole.OTHER:
            chosen[passage.key] = passage
    return sorted(chosen.values(), key=lambda passage: passage.place.order)


def newness(place: Place) -> tuple[date, str, int]:
    """Here, as in the gate, what has no date is the oldest."""
    return place.day or date.min, place.file, place.line


def extract(new: Sequence[Passage], read: Iterable[Passage], stored: Iterable[Signal], engine: Engine) -> list[Signal]:
    """The signals among the new passages, each with every place among those that were read."""
    return anchor(_to_signals(new, engine.judge(new) if new else {}, stored), read)


def _to_signals(
    passages: Sequence[Passage], judgements: dict[str, list[Judgement]], stored: Iterable[Signal]
) -> list[Signal]:
    """A judgement counts only if its quote stands in the passage. A signal judged anew keeps its stored places."""
    places = {signal.key: signal.places for signal in stored}
    checked = ((p, [one for one in judgements.get(p.key, ()) if _stands_in(one.quote, p.text)]) for p in passages)
    return [
        _signal(passage, judged, places.get(passage.key, (passage.place,))) for passage, judged in checked if judged
    ]


def _signal(passage: Passage, judged: list[Judgement], places: tuple[Place, ...]) -> Signal:
    """One signal holds all that a passage shows of the agent, and may then back several principles."""
    judged = [one for one in judged if one.subject is Subject.AGENT] or judged[:1]
    main, typed = max(judged, key=lambda one: one.force), passage.speaker is Speaker.USER
    # In its own turn the agent can only say what it takes the owner to want.
    force = 0 if passage.setting.reply or main.subject is not Subject.AGENT else main.force
    lessons = dict.fromkeys(one_line(one.lesson) for one in judged)
    return Signal(
        passage.key,
        main.subject,
        main.dimension,
        Provenance.EXTERNAL if typed or force else main.provenance,
        places,
        lesson=clip(" ".join(lessons), _LONGEST_LESSON),
        recital=main.recital and not typed,
        force=force,
        firsthand=force > 0 and (typed or passage.setting.role is FileRole.PROFILE),
        numbers=numbers_digest(passage.text) if force else "",
    )


def anchor(signals: Iterable[Signal], passages: Iterable[Passage]) -> list[Signal]:
    """Add the places where each signal now stands. A signal that stands nowhere is withdrawn."""
    read: dict[str, list[Place]] = defaultdict(list)
    for passage in passages:
        read[passage.key].append(passage.place)
    anchored = []
    for signal in signals:
        places = {(place.file, place.line): place for place in (*reversed(read[signal.key]), *signal.places)}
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
    worded from must not turn into a recital of it on a reset or an edit. Nor is a person's own turn ever one, nor the
    owner's word in their profile or in a day's notes.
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
        spoken = signal.act or signal.typed
        given = signal.firsthand or (signal.force and signal.places[0].day)
        exempt = signal.key in stored or edited or spoken or given
        feedback = signal.provenance is Provenance.EXTERNAL
        recital = signal.recital or (
            not exempt and recitals.recites(signal.text, signal.places[0].file, feedback=feedback)
        )
        is_soul = any(place.file == soul_file for place in signal.places)
        marked.append(replace(signal, copy_of=family or "", recital=recital and not is_soul))
    return marked


def _stands_in(quote: str, text: str) -> bool:
    letters = "".join(words(quote))
    return len(letters.encode()) >= _SHORTEST_QUOTE and letters in "".join(words(text))
