"""A source as entries of the index, by the same readers that the soul uses."""

import re
from collections.abc import Iterator, Set
from datetime import UTC, date, datetime, time
from pathlib import PurePosixPath

from neonsoul.core.dates import find_day
from neonsoul.core.evidence import Passage, Place
from neonsoul.core.settings import Settings
from neonsoul.core.text import words
from neonsoul.core.vocabulary import Speaker
from neonsoul.memory.recall.index import Entry, Row, SourceEntries
from neonsoul.memory.recall.surroundings import above_each, introduced_by, introduces, shown_of
from neonsoul.sources import filters
from neonsoul.sources.hand_written import find_people
from neonsoul.sources.passages import Collector, occasion_of, own_words
from neonsoul.sources.read import contained, read_source
from neonsoul.sources.source import Source
from neonsoul.sources.transcripts import read_turns
from neonsoul.sources.turns import Turn
from neonsoul.store import fingerprints
from neonsoul.store.fingerprints import Fingerprints, hashed_stems
from neonsoul.store.scan import Cursor
from neonsoul.store.workspace import Workspace

_TAG_LINE = r"(?i)(?:\W*tags?\W*:\W*?)?(?:#[^\W\d][\w/-]*,? ?)+"
_LETTERS = r"[^\W\d_]+"
_NO_NAME = r"(?i)\d{4}[- .]?\d\d[- .]?\d\d|\b(?:\d\d?|memory|memories)\b"
_SPEECH = r"(?:[:：,，]|said|says|wrote|told me|说|反馈)[*\s]*[\"“「]([^\"”」]{8,})[\"”」]"


def entries_of(
    source: Source, cursor: Cursor | None, workspace: Workspace, settings: Settings, hidden: Set[str]
) -> SourceEntries:
    """Without the passages whose keys are `hidden`."""
    if not source.transcript:
        names = [re.escape(name.split()[0]) for name in find_people(workspace, settings).owners if name.strip()]
        speech = re.compile(rf"(?:{'|'.join(names)})[^\"“「.]{{0,40}}?{_SPEECH}") if names else None
        return _of_note(read_source(source, settings).collector, speech, hidden, fingerprints.load(workspace))
    with contained():
        talk = read_turns(source, cursor)
        entries = [entry for turn in talk.turns for entry in _of_turn(turn, source.name, hidden)]
    return SourceEntries(entries, talk.resumed, talk.cursor)


def passage_of(row: Row) -> Passage:
    day = datetime.fromtimestamp(row.time / 1000, UTC).date() if row.time else None
    return Passage.at(Place(row.file, row.line, row.end_line, row.conversation, row.text, day), Speaker(row.speaker))


def _of_note(
    note: Collector, speech: re.Pattern[str] | None, hidden: Set[str], forgotten: Fingerprints
) -> SourceEntries:
    """Unlike the soul, this keeps short lines, and code that a line introduces."""
    tags = [Passage("", Place(note.file, 1, 1, "", one), Speaker.AGENT) for one in note.labels.split(", ") if one]
    tags, leftovers = (_still_wanted(some, hidden, forgotten) for some in (tags, note.leftovers))
    tags += [one for one in leftovers if re.fullmatch(_TAG_LINE, one.text)]
    kept = [*(one for one in note.passages if one.key not in hidden), *(one for one in leftovers if one not in tags)]
    passages = sorted(kept, key=lambda passage: passage.place.line)
    names = " ".join([_name_of(note.file), *(tag.text for tag in tags)])
    entries, unlisted = [], [_row(tag, None) for tag in tags]
    for number, (passage, (headings, lead)) in enumerate(zip(passages, above_each(passages), strict=True)):
        following = introduced_by(passages, number)
        below, count = shown_of([one.text for one in following])
        above = " > ".join(part for part in (*headings.split(" > "), lead) if re.search(_LETTERS, part))
        row = _row(passage, speech)._replace(above=above, below=below)
        stands_alone = lead or below or len(re.findall(_LETTERS, row.text)) > 1
        if passage.key or (stands_alone and not passage.setting.title):
            row = row._replace(last_line=following[count - 1].place.end_line) if count else row
            entries.append(Entry(row, headings, names=names))
        else:
            unlisted.append(row)
    return SourceEntries(entries, unlisted=unlisted)


def _still_wanted(leftovers: list[Passage], hidden: Set[str], forgotten: Fingerprints) -> list[Passage]:
    """A thing may have been forgotten before such lines were searched for it, so its words count too."""
    things = [set(thing.stems) for some in forgotten.things.values() for thing in some if thing.stems]
    return [
        one
        for one in leftovers
        if words(one.text)
        and filters.why_dropped(one.text) in (None, filters.TOO_SHORT)
        and not (hidden and Passage.at(one.place, one.speaker).key in hidden)
        and not any(thing <= hashed_stems(one.text) for thing in things)
    ]


def _name_of(file: str) -> str:
    """The words of its name and its folder's. Dates are matched as dates, and any note may be called memory."""
    name = " ".join(file.removesuffix(PurePosixPath(file).suffix).split("/")[-2:])
    return re.sub(_NO_NAME, " ", name.replace("_", " "))


def _row(passage: Passage, speech: re.Pattern[str] | None) -> Row:
    """The user speaks in a note through a pasted turn, or in quotation marks after the owner's name."""
    at, text = passage.place, passage.text
    row = Row(at.file, at.line, at.end_line, text, "note", passage.speaker, at.occasion, start_of(at.day))
    if not passage.key:  # a leftover, from which nothing is learned
        return row
    if passage.speaker is Speaker.USER:
        return row._replace(said=text)
    return row._replace(said=" ".join(speech.findall(text))) if speech else row


def _of_turn(turn: Turn, file: str, hidden: Set[str]) -> Iterator[Entry]:
    """Unlike the soul, this keeps short turns, and those of other people than the owner if they have an id."""
    if turn.dropped and not (turn.dropped == filters.BYSTANDER and turn.sender):
        return
    when = int(turn.time.timestamp() * 1000) if turn.time else start_of(find_day(file.rsplit("../")[-1]))
    conversation, rows = occasion_of(turn.conversation or file), []
    for text in own_words(turn, Collector(file)):
        if len(words(text)) > 1 and filters.why_dropped(text) in (None, filters.TOO_SHORT):
            said = text if turn.speaker == "user" else ""
            row = Row(
                file, turn.line, turn.line, text, "transcript", turn.speaker, conversation, when, turn.sender, said
            )
            if not hidden or passage_of(row).key not in hidden:
                rows.append(row)
    texts = [row.text for row in rows]
    for number, row in enumerate(rows, 1):
        yield Entry(row._replace(below=shown_of(texts[number:])[0]) if introduces(row.text) else row)


def start_of(day: date | None) -> int | None:
    return int(datetime.combine(day, time(), UTC).timestamp() * 1000) if day else None
