"""Reading what changed, and working out which stored evidence still stands."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from neonsoul.core.decisions import erased_passages
from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage, People, Principle, Signal
from neonsoul.core.progress import Progress
from neonsoul.core.state import SourceRecord
from neonsoul.run import rejudging
from neonsoul.run.leftovers import with_secrets_redacted
from neonsoul.run.survey import Survey
from neonsoul.run.union import with_other_bodies
from neonsoul.sources.people import find_people
from neonsoul.sources.read import read_source
from neonsoul.sources.source import Kind, Source
from neonsoul.synthesis.extract import anchor, unjudged
from neonsoul.synthesis.rulings import frozen_signals


@dataclass
class Intake:
    people: People
    owners: tuple[str, ...] | None  # as the state will record them
    passages: list[Passage] = field(default_factory=list)  # of what was read
    records: dict[str, SourceRecord] = field(default_factory=dict)  # of all files, read now or before
    read: set[str] = field(default_factory=set)  # from their start
    warnings: list[str] = field(default_factory=list)
    new: list[Passage] = field(default_factory=list)  # to be judged
    settled: list[Signal] = field(default_factory=list)  # stored signals, at the places where they now stand
    principles: tuple[Principle, ...] = ()  # the stored ones, and those of other bodies' signals


def take_in(survey: Survey, progress: Progress) -> Intake:
    people = find_people(survey.workspace, survey.settings)
    if people.agent in survey.restrictions.names:
        people = replace(people, agent="")
    intake = Intake(people, rejudging.owners_now(survey, people))
    state = with_other_bodies(survey, intake.warnings)
    if state.rules != survey.rules:
        state = with_secrets_redacted(state)
    intake.principles = state.principles
    gone = survey.withdrawn | survey.expired
    intake.records = {record.file: record for record in state.sources if record.file not in gone}
    # A purged belief's lines are read again, so that the engine can tell what it is to keep out.
    whole = {place.file for signal in state.signals if signal.purged for place in signal.places}
    if arrived := {signal.key for signal in state.signals} - {signal.key for signal in survey.state.signals}:
        whole |= {record.file for record in state.sources if not arrived.isdisjoint(record.passages.split())}
    if intake.owners != state.owners:
        whole |= {record.file for record in state.sources}
    wanted = whole | {source.name for source in survey.changed}
    sources = [source for source in survey.listing.sources if source.name in wanted]
    for done, source in enumerate(sources, 1):
        _read(survey, source, intake, resume=source.name in survey.grown and source.name not in whole)
        progress("Reading memory", done, len(sources))

    dropped = intake.read | survey.withdrawn
    intake.settled = anchor([_outside(signal, dropped, survey.expired) for signal in state.signals], intake.passages)
    restated = rejudging.restated(state, intake.settled) if survey.may_rejudge else {}
    unread = set(restated.values()) - wanted  # as when the line with the later numbers was deleted
    for source in (source for source in survey.listing.sources if source.name in unread):
        _read(survey, source, intake, resume=False)
    judged = {key for record in state.sources for key in record.passages.split()} | {s.key for s in state.signals}
    if survey.rejudge or survey.outdated:
        judged.clear()
    elif survey.redo_provisional:
        judged -= set(state.provisional)
    if judged and survey.may_rejudge:
        judged -= restated.keys() | rejudging.refiled(state, intake.passages)
        if intake.owners != state.owners:
            judged -= rejudging.of_other_owners(state, people, intake.passages)
    intake.new = unjudged(intake.passages, judged | frozen_signals(state, survey.decisions))
    return intake


def _read(survey: Survey, source: Source, intake: Intake, *, resume: bool) -> None:
    name, scan = source.name, survey.scan
    earlier, cursor = intake.records.get(name), scan.cursors.get(name)
    try:
        usable = resume and earlier and cursor and cursor.digest == earlier.digest
        read = read_source(source, survey.settings, cursor if usable else None)
    except UnreadableError as error:
        survey.listing.unreadable[name] = str(error)
        if error.__cause__ is None and source.kind in (Kind.NOTE, Kind.JSONL):  # the content itself is at fault
            scan.refused[name] = source.digest, str(error)
        return
    erased = erased_passages(survey.decisions)
    read.reading.passages = [passage for passage in read.reading.passages if passage.key not in erased]
    intake.passages += read.reading.passages
    intake.records[name] = read.record(source, earlier)
    intake.read |= set() if read.resumed else {name}
    intake.warnings += [f"{name}: {warning}" for warning in read.reading.warnings]
    if read.cursor:
        scan.cursors[name] = read.cursor


def _outside(signal: Signal, dropped: set[str], expired: set[str]) -> Signal:
    places = (replace(p, archived=True) if p.file in expired else p for p in signal.places if p.file not in dropped)
    return replace(signal, places=tuple(places))
