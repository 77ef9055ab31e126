"""The reader of Markdown and plain-text notes, and of the blocks of a persona-memory store."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from msgspec import structs

from neonsoul.core.dates import ambiguous_day, find_day
from neonsoul.core.decoding import cleaned
from neonsoul.core.evidence import Setting
from neonsoul.core.redact import redact
from neonsoul.core.sentences import BREAK, Piece, split
from neonsoul.core.text import blank_lines, clip, digest, one_line, skeleton, words
from neonsoul.core.vocabulary import FileRole, Provenance, Speaker
from neonsoul.sources import filters, layout
from neonsoul.sources.hosts import claude, openclaw
from neonsoul.sources.markdown import LABEL_FIELDS, Block, blocks, lines_of_field, split_front_matter
from neonsoul.sources.passages import Collector, occasion_of
from neonsoul.sources.records import Lines
from neonsoul.sources.source import NOTE_LINE, refuse_past

_DERIVED_HEADING = re.compile(r"(?:light|rem|deep) sleep$|promoted from short-term memory", re.IGNORECASE)
_SPEAKER_LABEL = re.compile(r"\**(user|human|assistant)\**:\** ", re.IGNORECASE)
_SOURCE_COMMENT = re.compile(r"<!--\s*(?:neon-soul|id|source|from)\b")
_NEXT_ITEM = re.compile(r"\n(?![ \t]+\S)")  # an indented line belongs to the item above
_ENTRY_MARK = re.compile(r"^ *§ *$", re.MULTILINE)
_FIELDS_SHOWN = ("type", "name", "description")
_MIN_HEADING_WORDS = 6
_LONGEST_HEADING, _HEADINGS_SHOWN, _LONGEST_FIELD, _LONGEST_ITEM = 100, 3, 300, 3000
_LONGEST_CODE = 500
_DATE_OPENS_ENTRY = 6  # characters of markup that may stand before it


@dataclass(frozen=True)
class _Heading:
    level: int
    text: str
    day: date | None


@dataclass
class _Note:
    collector: Collector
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
        day = find_day(text, within=within, order=self.collector.dates)
        if not day and not self.collector.dates and (unclear := ambiguous_day(text, within)):
            warning = f'{unclear} could be two days, so it dates nothing; set dates = "dmy" or "mdy" in the settings'
            if not any("two days" in earlier for earlier in self.collector.warnings):
                self.collector.warnings.append(warning)
        return day


def read_note(text: str, collector: Collector, occasion: str | None = None, writer: Speaker = Speaker.AGENT) -> None:
    """Read a note. With `occasion`, all of it is that one occasion."""
    if len(text) > NOTE_LINE:
        refuse_past(max(map(len, text.split("\n"))), NOTE_LINE, "its longest line")
    whole = redact(cleaned(text))
    fields, text = split_front_matter(whole, collector.warnings)
    _declare(fields, collector)
    collector.labels = clip(one_line(", ".join(filter(None, map(fields.get, LABEL_FIELDS)))), _LONGEST_ITEM)
    if saved := openclaw.saved_session(text):
        text = openclaw.owners_turns_only(text, collector.dropped)
        occasion = occasion or occasion_of(saved)
    shown = (f"{name}: {clip(one_line(fields[name]), _LONGEST_FIELD)}" for name in _FIELDS_SHOWN if fields.get(name))
    role = layout.role_of(collector.file, fields.get("type", ""))
    note = _Note(collector, None, occasion, writer, bool(saved), role, "; ".join(shown))
    note.day = note.day_in(collector.file.rsplit("../")[-1])
    note.day = note.day or note.day_in(fields.get("date") or fields.get("created") or fields.get("modified") or "")
    if description := clip(one_line(fields.get("description", "")), _LONGEST_ITEM):
        setting = Setting(front_matter=note.front_matter, role=role, summary=True)
        piece = Piece(description, *lines_of_field("description", whole))
        collector.add(piece, writer, _occasion(note, note.day), note.day, setting)
    if claude.may_be_index(collector.file):
        text, indexed = re.subn(claude.INDEX_LINE, "", text)
        collector.dropped.update([filters.DERIVED] * indexed)
    entries, offset = _ENTRY_MARK.split(text) if "§" in text else [text], 0
    for entry in entries:
        note.entry = skeleton(entry[:200])[:8] if len(entries) > 1 else []
        for block in blocks(entry):
            _read_markdown_block(
                replace(block, lines=[(n + offset, x) for n, x in block.lines]) if offset else block, note
            )
        offset += entry.count("\n")


def read_persona_block(text: str, path: Path, collector: Collector) -> None:
    """Only what the user wrote is evidence: an item with no source comment, whose words are not in the event log."""
    logged, lines = set(_logged(path)), []
    for item in _NEXT_ITEM.split(text):
        derived = _SOURCE_COMMENT.search(item) or ((said := words(item)) and " ".join(said) in logged)
        if derived:
            collector.dropped[filters.DERIVED] += 1
        lines.append(blank_lines(item) if derived else item)
    read_note("\n".join(lines), collector, writer=Speaker.USER)


def _logged(block: Path) -> Iterator[str]:
    store = next(parent.parent for parent in block.parents if parent.name == "blocks")
    log = store / "events" / "memory-events.jsonl"
    if log.is_file() and log.resolve().is_relative_to(store.resolve()):
        for _, event in Lines(log, log.stat().st_size):
            for value in (event or {}).values():
                inner = value.values() if isinstance(value, dict) else [value]
                yield from (" ".join(words(text)) for text in inner if isinstance(text, str))


def _declare(fields: dict[str, str], collector: Collector) -> None:
    if collector.declared is None and (declared := fields.get("provenance")):
        try:
            collector.declared = Provenance(declared.lower())
        except ValueError:
            collector.warnings.append(
                "the provenance in its front matter is not self, curated or external, and is ignored"
            )


def _read_markdown_block(block: Block, note: _Note) -> None:
    if block.heading:
        title = one_line(block.lines[0][1].replace(BREAK, " "))
        note.above = [heading for heading in note.above if heading.level < block.heading]
        note.above.append(_Heading(block.heading, title, None if note.day else note.day_in(title)))
    first, last = (block.lines[0][0], block.lines[-1][0]) if block.lines else (1, 0)
    if block.dropped:
        note.collector.drop(block.dropped, first, last)
        if block.dropped == filters.CODE and block.lead and not note.dropped:
            _leave(block, note)
    elif any(_DERIVED_HEADING.match(heading.text) for heading in note.above):
        note.collector.drop(filters.DERIVED, first, last)
    elif not block.heading or _says_something(note.above[-1].text):
        _add(block, note)
    else:
        _leave(block, note)


def _leave(block: Block, note: _Note) -> None:
    """A short heading, or code that a line introduces."""
    text = "\n".join(line for _, line in block.lines).replace(BREAK, " ").strip("\n")
    if not any(_DERIVED_HEADING.match(heading.text) for heading in note.above):
        piece = Piece(clip(text, _LONGEST_CODE), block.lines[0][0], block.lines[0][0] + text.count("\n"))
        day = note.day or next((heading.day for heading in reversed(note.above) if heading.day), None)
        note.collector.leave(piece, note.writer, _occasion(note, day), day, _setting(block, [], note))


def _says_something(heading: str) -> bool:
    return len(heading.split()) >= _MIN_HEADING_WORDS or "：" in heading


def _occasion(note: _Note, day: date | None) -> str:
    """A section is named by a digest, because a private file's headings must not be committed."""
    if note.occasion or day:
        return note.occasion or str(day)
    titles = [heading.text for heading in note.above]
    return f"section {digest(note.collector.file, *titles, *note.entry, size=8)}"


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
        if label := _SPEAKER_LABEL.match(piece.text):
            piece = Piece(piece.text[label.end() :], piece.line, piece.end_line)
            _start_turn(note, Speaker.AGENT if label[1].lower() == "assistant" else Speaker.USER, piece.text)
        if note.dropped:
            note.collector.drop(note.dropped, piece.line, piece.end_line)
        elif label and not openclaw.strip_envelopes(f"{piece.text}\n"):
            note.collector.drop(filters.ENVELOPE, piece.line, piece.end_line)
        else:
            reply = borrowed or (note.speaker is Speaker.AGENT and (note.conversation or label is not None))
            said = structs.replace(setting, reply=True) if reply else setting
            note.collector.add(piece, Speaker.AGENT if borrowed else note.speaker, occasion, day, said)


def _start_turn(note: _Note, speaker: Speaker, text: str) -> None:
    note.speaker = speaker
    if speaker is Speaker.USER:
        note.playing = filters.is_play(text)
    if filters.is_automated(text):
        note.dropped = filters.AUTOMATED
    else:
        note.dropped = filters.PLAY if note.playing else None
