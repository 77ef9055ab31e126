"""Reading the marked notes with the product's own reader. `notes/README.md` gives their format."""

import re
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.evidence import Passage, People
from neonsoul.core.settings import Settings
from neonsoul.core.text import words
from neonsoul.sources.hand_written import find_people
from neonsoul.sources.notes import read_note
from neonsoul.sources.passages import Collector
from neonsoul.store.workspace import Workspace

NOTES = Path(__file__).with_name("notes")
_MARK = re.compile(r"( *)@([MmWTLKX])(\d*)(\+?)(\^?)(?:~(\d+))? ")
_SPAN = re.compile(r"\{\{(.*)\}\}")


@dataclass(frozen=True)
class Mark:
    kind: str = ""  # its letter
    rule: str = ""
    widens: bool = False
    needs_lead: bool = False
    replaces: str = ""
    span: str = ""


@dataclass(frozen=True)
class Marked:
    workspace: str
    people: People
    passage: Passage
    mark: Mark


def held_out(name: str) -> bool:
    """One file in eight is trained on by nothing, and shows how training went."""
    return zlib.crc32(name.encode()) % 8 == 0


def marked_passages() -> list[Marked]:
    return [marked for path in sorted(NOTES.glob("*.txt")) for marked in _workspace(path)]


def _workspace(path: Path) -> Iterator[Marked]:
    parts = re.split(r"^=== (.*)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    files = {name.strip(): _unmarked(text) for name, text in zip(parts[1::2], parts[2::2], strict=True)}
    with tempfile.TemporaryDirectory() as scratch:
        for name, (text, _) in files.items():
            if Path(name).name in ("USER.md", "IDENTITY.md"):
                Path(scratch, Path(name).name).write_text(text, encoding="utf-8")
        people = find_people(Workspace(Path(scratch).resolve()), Settings())
    for name, (text, marks) in files.items():
        read_note(text, reading := Collector(name))
        for passage in reading.passages:
            yield Marked(path.stem, people, passage, _mark_of(passage, marks))


def _unmarked(text: str) -> tuple[str, dict[int, Mark]]:
    lines, marks = text.split("\n"), {}
    for index, line in enumerate(lines):
        if found := _MARK.match(line):
            indent, kind, rule, widens, needs_lead, replaces = found.groups("")
            span = _SPAN.search(line)
            marks[index + 1] = Mark(kind, rule, bool(widens), bool(needs_lead), replaces, span[1] if span else "")
            lines[index] = indent + _SPAN.sub(r"\1", line[found.end() :])
    return "\n".join(lines), marks


def _mark_of(passage: Passage, marks: dict[int, Mark]) -> Mark:
    """A long line gives several passages, and only the one with the marked words states the rule."""
    found = [marks[line] for line in range(passage.place.line, passage.place.end_line + 1) if line in marks]
    said = "".join(words(passage.text))
    stated = (mark for mark in found if mark.span and "".join(words(mark.span))[:20] in said)
    return next(stated, None) or next((mark for mark in found if not mark.span), Mark())
