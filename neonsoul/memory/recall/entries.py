"""A source as entries of the index, by the same readers that the soul uses."""

import re
from collections.abc import Iterator, Set
from datetime import UTC, date, datetime, time

from neonsoul.core.dates import find_day
from neonsoul.core.decoding import decode
from neonsoul.core.evidence import Passage, Place
from neonsoul.core.redact import redact
from neonsoul.core.settings import Settings
from neonsoul.core.text import words
from neonsoul.core.vocabulary import Speaker
from neonsoul.memory.persona.blocks import Item, parse
from neonsoul.memory.recall.index import Entry, Row
from neonsoul.sources import filters
from neonsoul.sources.passages import Collector, occasion_of, own_words
from neonsoul.sources.people import find_people
from neonsoul.sources.read import contained, passages_of
from neonsoul.sources.source import Source, SourceKind, read_bytes
from neonsoul.sources.transcripts import read_turns
from neonsoul.sources.turns import Turn
from neonsoul.store.scan import Cursor
from neonsoul.store.workspace import Workspace

_SPEECH = r"(?:[:：,，]|said|says|wrote|told me|说|反馈)[*\s]*[\"“「]([^\"”」]{8,})[\"”」]"


def entries_of(
    source: Source, cursor: Cursor | None, workspace: Workspace, settings: Settings, hidden: Set[str] = frozenset()
) -> tuple[list[Entry], bool, Cursor | None]:
    """Without the `hidden` passages. With whether they follow on from the cursor, and the next cursor."""
    entries, resumed, cursor = _read(source, cursor, workspace, settings)
    return [entry for entry in entries if not hidden or passage_of(entry.row).key not in hidden], resumed, cursor


def passage_of(row: Row) -> Passage:
    day = datetime.fromtimestamp(row.time / 1000, UTC).date() if row.time else None
    return Passage.at(Place(row.file, row.line, row.end_line, row.conversation, row.text, day), Speaker(row.speaker))


def _read(
    source: Source, cursor: Cursor | None, workspace: Workspace, settings: Settings
) -> tuple[list[Entry], bool, Cursor | None]:
    if source.kind is SourceKind.BLOCK:
        name = f"blocks/{source.path.as_posix().rpartition('/blocks/')[2]}"
        with contained():
            return [_of_item(item, source.name) for item in parse(name, decode(read_bytes(source.path)))], False, None
    if not source.transcript:
        names = [re.escape(name.split()[0]) for name in find_people(workspace, settings).owners if name.strip()]
        speech = re.compile(rf"(?:{'|'.join(names)})[^\"“「.]{{0,40}}?{_SPEECH}") if names else None
        return [_of_note(passage, speech) for passage in passages_of(source, settings)], False, None
    with contained():
        found = read_turns(source, cursor)
        return [entry for turn in found.turns for entry in _of_turn(turn, source.name)], found.resumed, found.cursor


def _of_item(item: Item, file: str) -> Entry:
    """The soul counts only what a person wrote in the blocks, but all of it can be recalled."""
    row = Row(file, item.line, item.end_line, item.redacted, "note", "user", item.id, _ms(find_day(item.day)))
    return Entry(row._replace(project=item.project), f"{item.kind} {redact(item.replaces)}", 0.8)


def _of_note(passage: Passage, speech: re.Pattern[str] | None) -> Entry:
    """The user speaks in a note through a pasted turn, or in quotation marks after the owner's name."""
    place = passage.place
    said = passage.text if passage.speaker is Speaker.USER else " ".join(speech.findall(passage.text)) if speech else ""
    row = Row(
        place.file,
        place.line,
        place.end_line,
        passage.text,
        "note",
        passage.speaker,
        place.occasion,
        _ms(place.day),
        said=said,
    )
    return Entry(row, passage.setting.headings)


def _of_turn(turn: Turn, file: str) -> Iterator[Entry]:
    """Unlike the soul, this keeps short turns, and those of other people than the owner if they have an id."""
    if turn.dropped and not (turn.dropped == filters.BYSTANDER and turn.sender):
        return
    when = int(turn.time.timestamp() * 1000) if turn.time else _ms(find_day(file.rsplit("../")[-1]))
    for text in own_words(turn, Collector(file)):
        if len(words(text)) > 1 and filters.why_dropped(text) in (None, filters.TOO_SHORT):
            conversation, said = occasion_of(turn.conversation or file), text if turn.speaker == "user" else ""
            yield Entry(
                Row(file, turn.line, turn.line, text, "transcript", turn.speaker, conversation, when, turn.sender, said)
            )


def _ms(day: date | None) -> int | None:
    return int(datetime.combine(day, time(), UTC).timestamp() * 1000) if day else None
