"""The first stage: reading what changed, and working out which stored evidence still stands and what must be judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from neonsoul.core.decisions import erased_passages
from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage, People, Signal
from neonsoul.core.progress import Progress
from neonsoul.core.state import LOCAL, ON_THIS_MACHINE, VERSION, SourceRecord, State, alias_of
from neonsoul.core.text import digest
from neonsoul.core.vocabulary import FileRole, Provenance, Speaker, Stance
from neonsoul.soul.changes import SourceChanges
from neonsoul.soul.decisions import never_rejudged
from neonsoul.soul.extract import anchor, newness, unjudged
from neonsoul.soul.leftovers import with_secrets_redacted
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources.hand_written import NAMING_FILES, find_people, hand_written_digest
from neonsoul.sources.read import read_source
from neonsoul.sources.source import Source, SourceKind
from neonsoul.store import shared_evidence

_PROFILES = {*NAMING_FILES, *map(alias_of, NAMING_FILES)}


@dataclass(frozen=True)
class MemoryRead:
    state: State  # the stored evidence and that of other bodies, at the places where it now stands
    people: People
    passages: list[Passage]  # all of the files that were read
    new: list[Passage]  # those to be judged
    files: set[str]  # that were read from their start
    warnings: list[str]


def read(snapshot: Snapshot, changes: SourceChanges, progress: Progress) -> MemoryRead:
    config, warnings = snapshot.config, list[str]()
    people = find_people(snapshot.workspace, config.settings)
    if people.agent in snapshot.restrictions.names:
        people = replace(people, agent="")
    owners, before = _owners_now(snapshot, people), _with_other_bodies(snapshot, changes.rejudge, warnings)
    if before.rules != snapshot.scan.rules:
        before = with_secrets_redacted(before, only_archived=True)
    gone = changes.withdrawn | changes.expired
    reader = _Reader(snapshot, {record.file: record for record in before.sources if record.file not in gone}, warnings)

    whole = _needed_whole(before, snapshot.state) if owners == before.owners else {r.file for r in before.sources}
    wanted = whole | {source.name for source in changes.changed}
    sources = [source for source in snapshot.listing.sources if source.name in wanted]
    for done, source in enumerate(sources, 1):
        reader.read(source, resume=source.name in changes.grown - whole)
        progress("Reading memory", done, len(sources))
    dropped = reader.files | changes.withdrawn
    signals = anchor([_outside(signal, dropped, changes.expired) for signal in before.signals], reader.passages)

    restated = _restated(before, signals) if config.may_rejudge else {}
    unread = set(restated.values()) - wanted  # as when the line with the later numbers was deleted
    for source in (source for source in snapshot.listing.sources if source.name in unread):
        reader.read(source, resume=False)
    judged = set() if changes.rejudge or changes.outdated else before.passage_keys - changes.provisional
    if judged and config.may_rejudge:
        judged -= restated.keys() | _refiled(before, reader.passages)
        if owners != before.owners:
            judged -= _of_other_owners(before, people, reader.passages)

    records = tuple(record for _, record in sorted(reader.records.items()))
    state = replace(before, version=VERSION, saved=config.saved, rules=snapshot.scan.rules, owners=owners)
    new = unjudged(reader.passages, judged | never_rejudged(before, snapshot.decisions))
    return MemoryRead(
        replace(state, signals=tuple(signals), sources=records), people, reader.passages, new, reader.files, warnings
    )


def starting_state(snapshot: Snapshot, changes: SourceChanges, memory: MemoryRead) -> tuple[State, list[Signal]]:
    """The state before any new passage is judged, and the signals that must be grouped again.

    When all is judged anew, evidence that can't be read again still stays: it is grouped again if its words are at
    hand, and otherwise keeps its principles, as a forgotten belief's evidence does.
    """
    redone = {passage.key for passage in memory.new}
    settled = [signal for signal in memory.state.signals if signal.key not in redone]
    provisional = set(snapshot.state.provisional)
    provisional = provisional | redone if snapshot.config.standing_in else provisional - redone
    if provisional:
        provisional &= {key for record in memory.state.sources for key in record.passages.split()}
    state = replace(
        memory.state,
        decisions=snapshot.outside_digest,
        written=hand_written_digest(changes.written),
        output_ignored=snapshot.restrictions.output_ignored,
        signals=tuple(settled),
        provisional=tuple(sorted(provisional)),
    )
    if not changes.rejudge:
        return state, []
    fixed = never_rejudged(snapshot.state, snapshot.decisions)
    kept = tuple(signal for signal in settled if not signal.text or signal.key in fixed)
    needed = {link.principle for signal in kept for link in signal.links}
    principles = tuple(principle for principle in state.principles if principle.key in needed)
    state = replace(state, signals=kept, principles=principles, essence=None, portrayed=(), tensions=())
    return state, [replace(s, links=()) for s in settled if s.text and s.key not in fixed and not s.act]


@dataclass
class _Reader:
    snapshot: Snapshot
    records: dict[str, SourceRecord]  # of all files, read now or before
    warnings: list[str]
    passages: list[Passage] = field(default_factory=list)
    files: set[str] = field(default_factory=set)

    def read(self, source: Source, *, resume: bool) -> None:
        name, scan = source.name, self.snapshot.scan
        earlier, cursor = self.records.get(name), scan.cursors.get(name)
        try:
            usable = resume and earlier and cursor and cursor.digest == earlier.digest
            done = read_source(source, self.snapshot.config.settings, cursor if usable else None)
        except UnreadableError as error:
            self.snapshot.listing.unreadable[name] = str(error)
            if error.__cause__ is None and source.kind in (
                SourceKind.NOTE,
                SourceKind.JSONL,
            ):  # the content itself is at fault
                scan.refused[name] = source.digest, str(error)
            return
        erased = erased_passages(self.snapshot.decisions)
        done.collector.passages = [passage for passage in done.collector.passages if passage.key not in erased]
        self.passages += done.collector.passages
        self.records[name] = done.record(source, earlier)
        self.warnings += [f"{name}: {warning}" for warning in done.collector.warnings]
        if not done.resumed:
            self.files.add(name)
        if done.cursor:
            scan.cursors[name] = done.cursor


def _needed_whole(united: State, own: State) -> set[str]:
    """The files with a purged belief's lines, which the engine knows it by, or with signals from another body."""
    files = {place.file for signal in united.signals if signal.purged for place in signal.places}
    if arrived := {signal.key for signal in united.signals} - {signal.key for signal in own.signals}:
        files |= {record.file for record in united.sources if not arrived.isdisjoint(record.passages.split())}
    return files


def _outside(signal: Signal, dropped: set[str], expired: set[str]) -> Signal:
    places = (replace(p, archived=True) if p.file in expired else p for p in signal.places if p.file not in dropped)
    return replace(signal, places=tuple(places))


def _with_other_bodies(snapshot: Snapshot, rejudge: bool, warnings: list[str]) -> State:
    """Our own judgement of a passage stands. A signal that is new here has no place yet, unless one elsewhere."""
    state = snapshot.state
    principles = {principle.key: principle for principle in state.principles}
    signals = {
        s.key: replace(s, places=tuple(p for p in s.places if not shared_evidence.is_elsewhere(p)))
        for s in state.signals
    }
    for shared in shared_evidence.load(snapshot.workspace, warnings).values():
        # What can be read here is judged here on a reset, and by a language model in preference to `local`.
        judge_here = rejudge or (shared.engine == LOCAL and snapshot.config.saved.engine not in ON_THIS_MACHINE)
        taken = set()
        for theirs in shared.signals:
            if ours := signals.get(theirs.key):
                signals[theirs.key] = replace(ours, places=(*ours.places, *theirs.places))
            elif theirs.places or not judge_here:
                signals[theirs.key] = theirs
                taken |= {link.principle for link in theirs.links}
        principles = {
            principle.key: principle for principle in shared.principles if principle.key in taken
        } | principles
    return replace(state, signals=tuple(signals.values()), principles=tuple(principles.values()))


def _owners_now(snapshot: Snapshot, people: People) -> tuple[str, ...] | None:
    """The stored ones stay if this run can't act on a change, or this machine lacks the profile that named them."""
    state, known_here = snapshot.state, {source.name for source in snapshot.listing.sources} | snapshot.stored.read_here
    elsewhere = any(r.private and r.file in _PROFILES and r.file not in known_here for r in state.sources)
    if not snapshot.config.may_rejudge or (elsewhere and state.owners is not None):
        return state.owners
    return tuple(sorted(map(_name_digest, people.owners)))


def _of_other_owners(state: State, people: People, passages: Sequence[Passage]) -> set[str]:
    """Those that name a new owner, and all reported feedback if someone is an owner no longer."""
    before = set(state.owners or ())
    added = [name.split()[0].casefold() for name in people.owners if name.split() and _name_digest(name) not in before]
    reported = set()
    if before - set(map(_name_digest, people.owners)):
        reported = {signal.key for signal in state.signals if signal.provenance is Provenance.EXTERNAL}

    def affected(passage: Passage) -> bool:
        around = f"{passage.text} {passage.setting.headings} {passage.setting.lead} {passage.setting.item}".casefold()
        return passage.key in reported or any(name in around for name in added)

    return {passage.key for passage in passages if passage.speaker is Speaker.AGENT and affected(passage)}


def _restated(before: State, signals: Sequence[Signal]) -> dict[str, str]:
    """The owner's words that now have other numbers, or are said again after a withdrawal. With the newest's file."""
    denied = {link.principle for signal in signals for link in signal.links if link.stance is Stance.DENY}
    placed = (signal for signal in before.signals if signal.force and signal.places)  # another body's may have none yet
    days = {signal.key: max(map(newness, signal.places))[0] for signal in placed}
    found = {}
    for signal in (signal for signal in signals if signal.key in days and not signal.act):
        newest = max(signal.places, key=newness)
        again = newness(newest)[0] > days[signal.key] and any(link.principle in denied for link in signal.links)
        if again or signal.differs_at(newest):
            found[signal.key] = newest.file
    return found


def _refiled(state: State, passages: Sequence[Passage]) -> set[str]:
    """Those that have newly entered a file for the owner's rules, and were no instruction where they stood before."""
    records = {record.file: set(record.passages.split()) for record in state.sources}
    entered = {
        p.key for p in passages if p.setting.role is not FileRole.OTHER and p.key not in records.get(p.place.file, ())
    }
    judged_here = {key for keys in records.values() for key in keys}
    return (entered & judged_here) - {signal.key for signal in state.signals if signal.force}


def _name_digest(name: str) -> str:
    """Short, because the state is committed and a name may be private."""
    return digest(name.casefold(), size=4)
