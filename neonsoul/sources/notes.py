"""The reader of Markdown notes."""

import re
from dataclasses import dataclass
from datetime import date

import yaml

from neonsoul.core.text import digest, one_line, visible
from neonsoul.core.vocabulary import Provenance, Speaker
from neonsoul.sources import filters
from neonsoul.sources.blocks import Block, blocks
from neonsoul.sources.dates import find_day
from neonsoul.sources.reading import Reading
from neonsoul.sources.redact import redact
from neonsoul.sources.sentences import BREAK, Piece, split
from neonsoul.sources.turns import is_automated

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(?=[\w\"'-]+ ?:|#.*\n[\w-]+:)(.{0,20000}?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_DERIVED_HEADING = re.compile(r"(?:light|rem|deep) sleep$|promoted from short-term memory", re.IGNORECASE)
_TURN = re.compile(r"\**(user|human|assistant)\**:\** ", re.IGNORECASE)
_MIN_HEADING_WORDS = 6
_DATE_OPENS_ENTRY = 6  # characters of markup that may stand before it


@dataclass(frozen=True)
class _Heading:
    level: int
    text: str
    day: date | None


def read_note(text: str, reading: Reading, occasion: str | None = None) -> None:
    """Read a note. With `occasion`, all of it is that one occasion."""
    fields, text = _front_matter(redact(visible(text).replace("\xa0", " ")), reading)
    if "provenance" in fields and reading.declared is None:
        try:
            reading.declared = Provenance(fields["provenance"].lower())
        except ValueError:
            reading.warnings.append(
                "the provenance in its front matter is not self, curated or external, and is ignored"
            )
    day = find_day(reading.file.rsplit("../")[-1]) or find_day(fields.get("date") or fields.get("created") or "")
    above: list[_Heading] = []
    for block in blocks(text):
        if block.heading:
            title = one_line(block.lines[0][1].replace(BREAK, " "))
            above = [heading for heading in above if heading.level < block.heading]
            above.append(_Heading(block.heading, title, find_day(title)))
        if block.dropped:
            reading.dropped[block.dropped] += 1
        elif any(_DERIVED_HEADING.match(heading.text) for heading in above):
            reading.dropped[filters.DERIVED] += 1
        elif not block.heading or _says_something(above[-1].text):
            _add(block, above, day, occasion, reading)


def _says_something(heading: str) -> bool:
    return len(heading.split()) >= _MIN_HEADING_WORDS or "：" in heading


def _add(block: Block, above: list[_Heading], file_day: date | None, occasion: str | None, reading: Reading) -> None:
    titles = [heading.text for heading in above]
    context = " > ".join(titles[:-1] if block.heading else titles) + (" > (quoted)" if block.quoted else "")
    day = file_day or find_day(block.lines[0][1][:40], within=_DATE_OPENS_ENTRY)
    day = day or next((heading.day for heading in reversed(above) if heading.day), None)
    # A section is named by a digest, because a private file's headings must not be committed.
    occasion = occasion or (day.isoformat() if day else f"section {digest(reading.file, *titles, size=8)}")
    speaker, automated = Speaker.AGENT, False
    for piece in split(block.lines):
        if turn := _TURN.match(piece.text):
            speaker = Speaker.AGENT if turn[1].lower() == "assistant" else Speaker.USER
            piece = Piece(piece.text[turn.end() :], piece.line, piece.end_line)
            automated = is_automated(piece.text)
        if automated:
            reading.dropped[filters.AUTOMATED] += 1
        else:
            reading.add(piece, speaker, occasion, day, context)


def _front_matter(text: str, reading: Reading) -> tuple[dict[str, str], str]:
    """The front matter's plain fields, and the text with blank lines in its place."""
    if not (match := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        loaded = yaml.load(match[1], yaml.BaseLoader)  # builds only strings, lists and dictionaries
    except (yaml.YAMLError, RecursionError):
        reading.warnings.append("its front matter is not valid YAML, so only its simple `key: value` lines are used")
        loaded = dict(re.findall(r"^(\w+): *[\"']?([^\"'\n]*)", match[1], re.MULTILINE))
    pairs = loaded.items() if isinstance(loaded, dict) else []
    fields = {key.lower(): value.strip() for key, value in pairs if isinstance(value, str)}
    return fields, "\n" * match[0].count("\n") + text[match.end() :]
