"""The blocks of a persona-memory store. Only what the user wrote there is evidence; the rest is derived."""

import re
from collections.abc import Iterator
from pathlib import Path

from neonsoul.core.text import words
from neonsoul.core.vocabulary import Speaker
from neonsoul.sources import filters
from neonsoul.sources.notes import read_note
from neonsoul.sources.reading import Reading
from neonsoul.sources.transcripts.records import Lines

_MARKED = re.compile(r"<!--\s*(?:neon-soul|id|source|from)\b")
_NEXT_ITEM = re.compile(r"\n(?![ \t]+\S)")  # an indented line belongs to the item above


def read_block(text: str, path: Path, reading: Reading) -> None:
    """An item is the machine's if a comment says where it came from, or if the store's event log holds its words."""
    logged, lines = set(_logged(path)), []
    for item in _NEXT_ITEM.split(text):
        derived = _MARKED.search(item) or ((said := words(item)) and " ".join(said) in logged)
        if derived:
            reading.dropped[filters.DERIVED] += 1
        lines.append("\n" * item.count("\n") if derived else item)
    read_note("\n".join(lines), reading, writer=Speaker.USER)


def _logged(block: Path) -> Iterator[str]:
    store = next(parent.parent for parent in block.parents if parent.name == "blocks")
    log = store / "events" / "memory-events.jsonl"
    if log.is_file() and log.resolve().is_relative_to(store.resolve()):
        for _, event in Lines(log, log.stat().st_size):
            values = [
                inner for value in event.values() for inner in (value.values() if isinstance(value, dict) else [value])
            ]
            yield from (" ".join(words(value)) for value in values if isinstance(value, str))
