"""The reader of Markdown and plain-text notes."""

import re
from dataclasses import dataclass, field, replace
from datetime import date

from msgspec import structs

from neonsoul.core.evidence import Setting
from neonsoul.core.text import clip, digest, one_line, skeleton
from neonsoul.core.vocabulary import FileRole, Provenance, Speaker
from neonsoul.sources import filters, layout, limits, saved_sessions
from neonsoul.sources.blocks import Block, blocks
from neonsoul.sources.dates import ambiguous_day, find_day
from neonsoul.sources.decode import cleaned
from neonsoul.sources.front_matter import lines_of_field, split_front_matter
from neonsoul.sources.reading import Reading
from neonsoul.sources.redact import redact
from neonsoul.sources.sentences import BREAK, Piece, split
from neonsoul.sources.transcripts.envelopes import is_automated, is_play, strip_envelopes
from neonsoul.sources.transcripts.passages import occasion_of

_DERIVED_HEADING = re.compile(r"(?:light|rem|deep) sleep$|promoted from short-term memory", re.IGNORECASE)
_TURN = re.compile(r"\**(user|human|assistant)\**:\** ", re.IGNORECASE)
_INDEX_LINE = re.compile(r"^[-*] \[[^\]\n]{0,200}\]\([^)/\n]{1,200}\.md\).*$", re.MULTILINE)
_ENTRY_MARK = re.compile(r"^ *§ *$", re.MULTILINE)
_FIELDS_SHOWN = ("type", "name", "description")
_MIN_HEADING_WORDS = 6
_LONGEST_HEADING, _HEADINGS_SHOWN, _LONGEST_FIELD, _LONGEST_ITEM = 100, 3, 300, 3000
_DATE_OPENS_ENTRY = 6  # characters of markup that may stand before it


@dataclass(frozen=True)
class _Heading:
    level: int
    text: str
    day: date | None


@dataclass
class _Note:
    reading: Reading
    day: date | None
    occasion: str | None  # of the whole note
    writer: Speaker
    conversation: bool  # a saved one, where a turn lasts until the next
    role: FileRole
    front_matter: str
    above: list[_Heading] = field(default_factory=list)
    entry: list[str] = field(default_factory=list)  # the first words of the `§` entry that is being read
    speaker: Speaker = Speaker.AGENT
    dropped: str | None = None  # why the turn that is being read is no evidence
    playing: bool = False  # whether the user's last turn set up a play

    def day_in(self, text: str, within: int | None = None) -> date | None:
        day = find_day(text, within=within, order=self.reading.dates)
        if not day and not self.reading.dates and (unclear := ambiguous_day(text, within)):
            warning = f'{unclear} could be two days, so it dates nothing; set dates = "dmy" or "mdy" in the settings'
            self.reading.warnings += [warning] * all("two days" not in earlier for earlier in self.reading.warnings)
        return day


def read_note(text: str, reading: Reading, occasion: str | None = None, writer: Speaker = Speaker.AGENT) -> None:
    """Read a note. With `occasion`, all of it is that one occasion."""
    if len(text) > limits.NOTE_LINE:
        limits.refuse_past(max(map(len, text.split("\n"))), limits.NOTE_LINE, "its longest line")
    whole = redact(cleaned(text))
    fields, text = split_front_matter(whole, reading.warnings)
    _declare(fields, reading)
    if saved := saved_sessions.HEADER.match(text):
        text = saved_sessions.owners_turns_only(text, reading)
    occasion = occasion or (occasion_of(saved[1]) if saved else None)
    shown = (f"{name}: {clip(one_line(fields[name]), _LONGEST_FIELD)}" for name in _FIELDS_SHOWN if fields.get(name))
    role = layout.role_of(reading.file, fields.get("type", ""))
    note = _Note(reading, None, occasion, writer, bool(saved), role, "; ".join(shown))
    note.day = note.day_in(reading.file.rsplit("../")[-1])
    note.day = note.day or note.day_in(fields.get("date") or fields.get("created") or fields.get("modified") or "")
    if description := clip(one_line(fields.get("description", "")), _LONGEST_ITEM):
        setting = Setting(front_matter=note.front_matter, role=role, summary=True)
        piece = Piece(description, *lines_of_field("description", whole))
        reading.add(piece, writer, _occasion(note, note.day), note.day, setting)
    if reading.file.endswith("memory/MEMORY.md"):  # Claude Code's index only sums up the topic files beside it
        text, indexed = _INDEX_LINE.subn("", text)
        reading.dropped.update([filters.DERIVED] * indexed)
    entries, offset = _ENTRY_MARK.split(text) if "§" in text else [text], 0
    for entry in entries:
        note.entry = skeleton(entry[:200])[:8] if len(entries) > 1 else []
        for block in blocks(entry):
            _read_block(replace(block, lines=[(n + offset, x) for n, x in block.lines]) if offset else block, note)
        offset += entry.count("\n")


def _declare(fields: dict[str, str], reading: Reading) -> None:
    if reading.declared is None and (declared := fields.get("provenance")):
        try:
            reading.declared = Provenance(declared.lower())
        except ValueError:
            reading.warnings.append(
                "the provenance in its front matter is not self, curated or external, and is ignored"
            )


def _read_block(block: Block, note: _Note) -> None:
    if block.heading:
        title = one_line(block.lines[0][1].replace(BREAK, " "))
        note.above = [heading for heading in note.above if heading.level < block.heading]
        note.above.append(_Heading(block.heading, title, None if note.day else note.day_in(title)))
    first, last = (block.lines[0][0], block.lines[-1][0]) if block.lines else (1, 0)
    if block.dropped:
        note.reading.drop(block.dropped, first, last)
    elif any(_DERIVED_HEADING.match(heading.text) for heading in note.above):
        note.reading.drop(filters.DERIVED, first, last)
    elif not block.heading or _says_something(note.above[-1].text):
        _add(block, note)


def _says_something(heading: str) -> bool:
    return len(heading.split()) >= _MIN_HEADING_WORDS or "：" in heading


def _occasion(note: _Note, day: date | None) -> str:
    """A section is named by a digest, because a private file's headings must not be committed."""
    if note.occasion or day:
        return note.occasion or str(day)
    titles = [heading.text for heading in note.above]
    return f"section {digest(note.reading.file, *titles, *note.entry, size=8)}"


def _setting(block: Block, pieces: list[Piece], note: _Note) -> Setting:
    above = note.above[:-1] if block.heading else note.above
    headings = " > ".join(clip(heading.text, _LONGEST_HEADING) for heading in above[-_HEADINGS_SHOWN:])
    item = " ".join(piece.text for piece in pieces) if len(pieces) > 1 else ""
    shown = item if len(item) <= _LONGEST_ITEM else ""
    return Setting(headings, block.lead, shown, note.front_matter, note.role, block.quoted, block.heading > 0)


def _add(block: Block, note: _Note) -> None:
    day = note.day or note.day_in(block.lines[0][1][:40], _DATE_OPENS_ENTRY)
    day = day or next((heading.day for heading in reversed(note.above) if heading.day), None)
    if not note.conversation:
        note.speaker, note.dropped = note.writer, None
    borrowed = block.quoted and (note.conversation or note.writer is Speaker.USER)  # a user's quote is not their word
    pieces = list(split(block.lines))
    setting, occasion = _setting(block, pieces, note), _occasion(note, day)
    for piece in pieces:
        if turn := _TURN.match(piece.text):
            piece = Piece(piece.text[turn.end() :], piece.line, piece.end_line)
            _start_turn(note, Speaker.AGENT if turn[1].lower() == "assistant" else Speaker.USER, piece.text)
        if note.dropped:
            note.reading.drop(note.dropped, piece.line, piece.end_line)
        elif turn and not strip_envelopes(f"{piece.text}\n"):
            note.reading.drop(filters.ENVELOPE, piece.line, piece.end_line)
        else:
            reply = borrowed or (note.speaker is Speaker.AGENT and (note.conversation or turn is not None))
            said = structs.replace(setting, reply=True) if reply else setting
            note.reading.add(piece, Speaker.AGENT if borrowed else note.speaker, occasion, day, said)


def _start_turn(note: _Note, speaker: Speaker, text: str) -> None:
    note.speaker = speaker
    if speaker is Speaker.USER:
        note.playing = is_play(text)
    if is_automated(text):
        note.dropped = filters.AUTOMATED
    else:
        note.dropped = filters.PLAY if note.playing else None
