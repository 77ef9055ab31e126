"""Holding the stored evidence against the memory as it is now."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage, Place, Signal
from neonsoul.core.likeness import NearCopies
from neonsoul.core.soul import Candidate
from neonsoul.core.state import INSTRUCTIONS_SINCE, State
from neonsoul.core.text import clip
from neonsoul.core.vocabulary import FileRole, Provenance, Speaker
from neonsoul.soul.result import Problem, ProblemKind
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources.discover import ignored_by_git
from neonsoul.sources.layout import is_note
from neonsoul.sources.read import passages_of

_AGAIN = "run `neon-soul synthesize`"
_RESTORE = "restore .neon-soul/soul.json from git, or run `neon-soul synthesize --reset`"


@dataclass
class Recount:
    state: State  # with each cited place as it is now, and without those that are lost
    problems: list[Problem] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)  # files that could not be read here
    moves: dict[tuple[str, Place], Place] = field(default_factory=dict)  # by signal key and old place
    checked: int = 0


class _Memory:
    """Passages by file and key. A file is read when it is first needed."""

    def __init__(self, snapshot: Snapshot, changed: list[str]) -> None:
        self._settings = snapshot.config.settings
        self._sources = {source.name: source for source in snapshot.listing.sources}
        self._changed = changed
        self._read: dict[str, dict[str, list[Passage]] | None] = {}

    def of(self, file: str) -> dict[str, list[Passage]] | None:
        if file not in self._read:
            self._read[file] = self._passages(file)
        return self._read[file]

    def anywhere(self, key: str, first: str) -> Iterator[Passage]:
        for file in dict.fromkeys([first, *self._changed]):
            yield from (self.of(file) or {}).get(key, ())

    def _passages(self, file: str) -> dict[str, list[Passage]] | None:
        by_key = defaultdict(list)
        try:
            for passage in passages_of(self._sources[file], self._settings):
                by_key[passage.key].append(passage)
        except (KeyError, UnreadableError):
            return None
        return dict(by_key)


def recount(snapshot: Snapshot, changed: list[str]) -> Recount:
    """A line that has moved is looked for in the `changed` files."""
    state, memory = snapshot.state, _Memory(snapshot, changed)
    result = Recount(state)
    cited = [signal for signal in state.signals if signal.links and not signal.act]
    result.unread = _out_of_reach(snapshot, memory, [place for signal in cited for place in signal.places])
    now = {signal.key: replace(signal, places=_places(signal, memory, result)) for signal in cited}
    signals = (now.get(signal.key, signal) for signal in state.signals)
    result.state = replace(state, signals=tuple(signal for signal in signals if signal.places))
    return result


def _out_of_reach(snapshot: Snapshot, memory: _Memory, places: list[Place]) -> set[str]:
    """The cited files that this machine may fairly lack. A note that should be here and is not has vanished."""
    workspace, lacking = snapshot.workspace, {p.file: p for p in places if memory.of(p.file) is None}
    outside = {name for name in lacking if not workspace.path(name).is_relative_to(workspace.root)}
    absent = [name for name in lacking if name not in outside and not workspace.path(name).exists()]
    elsewhere = ignored_by_git(workspace, absent) | {name for name in absent if lacking[name].private}
    expired = {name for name in absent if not is_note(name)}
    deleted = {name for name in absent if snapshot.listing.is_missing(name) and not lacking[name].private}
    unreadable = set(filter(snapshot.listing.holds_back, lacking)) - deleted
    return outside | expired | unreadable | (elsewhere - snapshot.stored.read_here)


def _places(signal: Signal, memory: _Memory, result: Recount) -> tuple[Place, ...]:
    kept, misplaced = [], []
    for place in signal.places:
        here = (p for p in (memory.of(place.file) or {}).get(signal.key, ()) if p.place.line == place.line)
        if place.file in result.unread:
            if place.quote and signal.key not in (Passage.at(place, speaker).key for speaker in Speaker):
                result.problems.append(_problem("quote-changed", place, "its stored quote was altered", _RESTORE))
            kept.append(place)
            continue
        result.checked += 1
        if passage := next(
            (p for p in here if _same_words(place, p.place) and p.place.end_line == place.end_line), None
        ):
            # Before instructions, `type: feedback` declared a file external.
            if result.state.version < INSTRUCTIONS_SINCE and passage.setting.role is FileRole.FEEDBACK:
                passage = replace(passage, place=replace(passage.place, declared=place.declared))
            result.problems += _relabelled(signal, place, passage)
            kept.append(_as_read(place, passage.place))
        else:
            misplaced.append(place)
    for place in misplaced:
        taken = {(p.file, p.line) for p in kept}
        twins = (p.place for p in memory.anywhere(signal.key, place.file))
        if moved := next((p for p in twins if _same_words(place, p) and (p.file, p.line) not in taken), None):
            kept.append(_as_read(place, moved))
            result.moves[signal.key, place] = kept[-1]
            what = f"has moved to {moved.file}:{moved.line}, so links to it are stale"
            result.problems.append(_problem("moved", place, f"{_named(place)} {what}", "run `neon-soul verify --fix`"))
        else:
            result.problems.append(_lost(place, memory))
    return tuple(kept)


def _same_words(stored: Place, read: Place) -> bool:
    return stored.quote in ("", read.quote)


def _as_read(stored: Place, read: Place) -> Place:
    private = stored.private if stored.file == read.file else stored.private or read.private
    return replace(read, quote=stored.quote, private=private)


def _relabelled(signal: Signal, place: Place, passage: Passage) -> list[Problem]:
    """The labels that are the reader's, not a model's, can be checked."""
    read = passage.place
    labels: dict[str, tuple[object, object]] = {
        "occasion": (place.occasion, read.occasion),
        "date": (place.day, read.day),
    }
    labels["declared provenance"] = place.declared, read.declared
    if passage.speaker is Speaker.USER:
        labels["provenance"] = signal.provenance, Provenance.EXTERNAL
    if signal.force and len(signal.places) == 1:
        firsthand = passage.speaker is Speaker.USER or passage.setting.role is FileRole.PROFILE
        stored = "the owner" if signal.firsthand else "the agent's report"
        if passage.setting.reply or (signal.firsthand and not firsthand):
            labels["speaker"] = stored, "the agent"
    wrong = [f"{name} is {now or 'none'}, not {was or 'none'}" for name, (was, now) in labels.items() if was != now]
    remedy = f"{_AGAIN} if the file or the settings changed, else {_RESTORE}"
    return [_problem("miscounted", place, f"its {'; its '.join(wrong)} as stored", remedy)] if wrong else []


def _lost(place: Place, memory: _Memory) -> Problem:
    if (passages := memory.of(place.file)) is None:
        return _problem("quote-vanished", place, "the cited file is gone, or is not memory", _AGAIN)
    old = NearCopies()
    old.add("old", place.quote)
    for now in (passage.place for found in passages.values() for passage in found):
        if place.quote and old.family_of(now.quote):
            return _problem("quote-changed", now, f"{_named(place)} now reads otherwise", _AGAIN)
    return _problem("quote-vanished", place, f"{_named(place)} is no longer in the file", _AGAIN)


def _named(place: Place) -> str:
    return f"the quote “{clip(place.quote, 80)}”" if place.quote and not place.private else "the cited passage"


def _problem(kind: ProblemKind, place: Place, what: str, remedy: str) -> Problem:
    return Problem(kind=kind, file=place.file, line=place.line, message=f"{what}; {remedy}")


def with_copies_marked(state: State, axioms: tuple[Candidate, ...]) -> State:
    """The state with the near copies among each axiom's counted evidence marked, in case a mark was taken off."""
    sizes = Counter(signal.copy_of or signal.key for signal in state.signals)
    marks: dict[str, str] = {}
    for axiom in axioms:
        # One that has a family already was rightly put there, however near it is to another.
        alone = [c.signal for c in axiom.counted if not c.signal.act and sizes[c.signal.copy_of or c.signal.key] == 1]
        copies = NearCopies()
        for signal in alone:
            marks[signal.key] = copies.family_of(signal.text) or signal.copy_of
            copies.add(marks[signal.key] or signal.key, signal.text)
    return replace(state, signals=tuple(replace(s, copy_of=marks.get(s.key, s.copy_of)) for s in state.signals))
