"""A language model judges a large memory in steps, and each step publishes a soul. This says what a step takes."""

from collections.abc import Sequence, Set
from datetime import date

from msgspec.structs import replace

from neonsoul.core.evidence import Passage, Signal
from neonsoul.core.state import UNREAD, State
from neonsoul.core.vocabulary import FileRole
from neonsoul.engines.session import in_requests
from neonsoul.soul.changes import SourceChanges
from neonsoul.soul.decisions import never_rejudged
from neonsoul.soul.read import MemoryRead
from neonsoul.soul.snapshot import Snapshot

_FIRST_STEP, _LATER_STEP = 6, 40  # requests to judge passages. Grouping and wording add a few


def may_wait(snapshot: Snapshot, changes: SourceChanges, passages: Sequence[Passage]) -> set[str]:
    """The keys of the passages that a step may leave unread. A soul never loses evidence that way."""
    state = snapshot.state
    if not snapshot.config.engine.is_language_model or (snapshot.config.options.reset and state.signals):
        return set()
    needed = {signal.key for signal in state.signals} if changes.rejudge else state.passage_keys
    return {passage.key for passage in passages} - needed


def left_for_later(snapshot: Snapshot, changes: SourceChanges, passages: Sequence[Passage]) -> set[str]:
    """The keys of those that this step does not take. A step takes a small remainder too."""
    if not (waiting := may_wait(snapshot, changes, passages)):
        return set()
    size = _FIRST_STEP if changes.rejudge or not snapshot.stored.exists else _LATER_STEP
    batches = in_requests(snapshot.config.options, by_priority(passages))
    if len(batches) <= size * 3 // 2:
        return set()
    return waiting & {passage.key for batch in batches[size:] for passage in batch}


def by_priority(passages: Sequence[Passage]) -> list[Passage]:
    """Profile, feedback and long-term files, and then the newest notes."""
    roles = list(FileRole)

    def priority(passage: Passage) -> tuple[int, int, str, int]:
        place = passage.place
        return roles.index(passage.setting.role), -(place.day or date.min).toordinal(), place.file, place.line

    return sorted(passages, key=priority)


def without(memory: MemoryRead, unread: Set[str]) -> MemoryRead:
    """As if the files ended before these passages. Their records say that they must be read again."""
    if not unread:
        return memory
    state = replace(
        memory.state,
        sources=tuple(record.without(unread, UNREAD) for record in memory.state.sources),
        signals=tuple(signal for signal in memory.state.signals if signal.key not in unread),
    )
    new = [passage for passage in memory.new if passage.key not in unread]
    return MemoryRead(state, memory.people, memory.passages, new, memory.files, memory.warnings)


def with_later_words(snapshot: Snapshot, state: State, new: Sequence[Signal]) -> tuple[State, list[Signal]]:
    """Steps go back in time, so a rule may come after its withdrawal. The owner's later words are grouped with it.

    Returns the state without those signals, and the signals without their links.
    """
    days = [signal.places[0].day or date.min for signal in new if signal.force]
    if not days or all(record.digest != UNREAD for record in snapshot.state.sources):
        return state, []
    fixed, earliest = never_rejudged(snapshot.state, snapshot.decisions), min(days)
    later = {
        signal.key: replace(signal, links=())
        for signal in state.signals
        if signal.force and signal.text and not signal.act and signal.key not in fixed
        if any(place.day and place.day > earliest for place in signal.places)
    }
    return replace(state, signals=tuple(s for s in state.signals if s.key not in later)), list(later.values())
