"""Reading what changed, and working out which stored evidence still stands."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage, Signal
from neonsoul.core.progress import Progress
from neonsoul.core.state import SourceRecord
from neonsoul.run.survey import Survey
from neonsoul.sources.read import read_source
from neonsoul.synthesis.extract import anchor, unjudged
from neonsoul.synthesis.rulings import frozen_signals


@dataclass
class Intake:
    passages: list[Passage] = field(default_factory=list)  # of the files that were read
    records: dict[str, SourceRecord] = field(default_factory=dict)  # of all files, read now or before
    read: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    new: list[Passage] = field(default_factory=list)  # to be judged
    settled: list[Signal] = field(default_factory=list)  # stored signals, at the places where they now stand


def take_in(survey: Survey, progress: Progress) -> Intake:
    state, intake = survey.state, Intake()
    gone = survey.withdrawn | survey.expired
    intake.records = {record.file: record for record in state.sources if record.file not in gone}
    # A purged belief's lines are read again, so that the engine can tell what it is to keep out.
    wanted = {source.name for source in survey.changed} | {p.file for s in state.signals if s.purged for p in s.places}
    sources = [source for source in survey.listing.sources if source.name in wanted]
    for done, source in enumerate(sources, 1):
        try:
            reading, record = read_source(source, survey.settings)
        except UnreadableError as error:
            survey.listing.unreadable[source.name] = str(error)
            continue
        intake.passages += reading.passages
        intake.records[source.name] = record
        intake.read.add(source.name)
        intake.warnings += [f"{source.name}: {warning}" for warning in reading.warnings]
        progress("Reading memory", done, len(sources))

    judged = {key for record in state.sources for key in record.passages.split()} | {s.key for s in state.signals}
    if survey.rejudge:
        judged.clear()
    elif survey.redo_provisional:
        judged -= set(state.provisional)
    intake.new = unjudged(intake.passages, judged | frozen_signals(state, survey.decisions))
    kept = [_outside(signal, intake.read | survey.withdrawn, survey.expired) for signal in state.signals]
    intake.settled = anchor(kept, intake.passages)
    return intake


def _outside(signal: Signal, dropped: set[str], expired: set[str]) -> Signal:
    places = (replace(p, archived=True) if p.file in expired else p for p in signal.places if p.file not in dropped)
    return replace(signal, places=tuple(places))
