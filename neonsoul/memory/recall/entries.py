"""A source as entries of the index, by the same readers that the soul uses."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time

from neonsoul.core.dates import find_day
from neonsoul.core.evidence import Passage, Place
from neonsoul.core.settings import Settings
from neonsoul.core.text import words
from neonsoul.core.vocabulary import Speaker
from neonsoul.memory.recall.index import Entry, Row, SourceEntries
from neonsoul.sources import filters
from neonsoul.sources.hand_written import find_people
from neonsoul.sources.passages import Collector, occasion_of, own_words
from neonsoul.sources.read import contained, passages_of
from neonsoul.sources.source import Source
from neonsoul.sources.transcripts import read_turns
from neonsoul.sources.turns import Turn
from neonsoul.store.scan import Cursor
from neonsoul.store.workspace import Workspace

_SPEECH = r"(?:[:：,，]|said|says|wrote|told me|说|反馈)[*\s]*[\"“「]([^\"”」]{8,})[\"”」]"


def entries_of(source: Source, cursor: Cursor | None, workspace: Workspace, settings: Settings) -> SourceEntries:
    if not source.transcript:
        names = [re.escape(name.split()[0]) for name in find_people(workspace, settings).owners if name.strip()]
        speech = re.compile(rf"(?:{'|'.join(names)})[^\"“「.]{{0,40}}?{_SPEECH}") if names else None
        return SourceEntries([_of_note(passage, speech) for passage in passages_of(source, settings)])
    with contained():
        talk = read_turns(source, cursor)
        entries = [entry for turn in talk.turns for entry in _of_turn(turn, source.name)]
    return SourceEntries(entries, talk.resumed, talk.cursor)


def passage_of(row: Row) -> Passage:
    day = datetime.fromtimestamp(row.time / 1000, UTC).date() if row.time else None
    return Passage.at(Place(row.file, row.line, row.end_line, row.conversation, row.text, day), Speaker(row.speaker))


def _of_note(passage: Passage, speech: re.Pattern[str] | None) -> Entry:
    """The user speaks in a note through a pasted turn, or in quotation marks after the owner's name."""
    at, text = passage.place, passage.text
    row = Row(at.file, at.line, at.end_line, text, "note", passage.speaker, at.occasion, start_of(at.day))
    if passage.speaker is Speaker.USER:
        row = row._replace(said=text)
    elif speech:
        row = row._replace(said=" ".join(speech.findall(text)))
    return Entry(row, passage.setting.headings)


def _of_turn(turn: Turn, file: str) -> Iterator[Entry]:
    """Unlike the soul, this keeps short turns, and those of other people than the owner if they have an id."""
    if turn.dropped and not (turn.dropped == filters.BYSTANDER and turn.sender):
        return
    when = int(turn.time.timestamp() * 1000) if turn.time else start_of(find_day(file.rsplit("../")[-1]))
    for text in own_words(turn, Collector(file)):
        if len(words(text)) > 1 and filters.why_dropped(text) in (None, filters.TOO_SHORT):
            conversation, said = occasion_of(turn.conversation or file), text if turn.speaker == "user" else ""
            yield Entry(
                Row(file, turn.line, turn.line, text, "transcript", turn.speaker, conversation, when, turn.sender, said)
            )


def start_of(day: date | None) -> int | None:
    return int(datetime.combine(day, time(), UTC).timestamp() * 1000) if day else None
