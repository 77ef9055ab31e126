"""Markdown as a list of entries, each with what stands over it. "Push to main" means little without "Never do these".

This is for files that are written back, so an entry keeps its own lines. Every hook uses it, so it loads no Markdown
parser. Notes, which are only read, go through `sources.markdown`.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

BULLET = re.compile(r"(?:[-*+]|\d+\.) +")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")  # its marks, and the language that it names
_CODE, _HIDDEN = "code", "hidden"


class Heading(NamedTuple):
    level: int
    title: str


class Entry(NamedTuple):
    """A list item or a paragraph, with what is indented below it and the code that it introduces."""

    lines: list[str]
    line: int
    end_line: int
    headings: tuple[Heading, ...]
    lead: str  # a paragraph that ends in a colon, and opens this entry's list


def headings(lines: Sequence[str]) -> Iterator[tuple[int, Heading]]:
    """With their indices."""
    special = _special(lines)
    for index, line in enumerate(lines):
        if index not in special and (heading := _heading(line)):
            yield index, heading


def entries(text: str) -> Iterator[Entry]:
    lead, runs = "", list(_runs(text.removeprefix("\ufeff").split("\n")))
    for entry, following in zip(runs, [*runs[1:], None], strict=False):
        listed = following and following.headings is entry.headings and BULLET.match(following.lines[0])
        if not BULLET.match(entry.lines[0]):
            lead = " ".join(entry.lines) if listed and _introduces(entry.lines[-1]) else ""
            if not lead:
                yield entry
        else:
            yield entry._replace(lead=lead) if lead else entry
            if not listed:
                lead = ""


def in_context(text: str, *over: str) -> str:
    return ": ".join([*filter(None, (part.strip("*_:： \t\r") for part in over)), text])


def _runs(lines: list[str]) -> Iterator[Entry]:
    special, run, first, last = _special(lines), list[str](), 0, 0
    above: tuple[Heading, ...] = ()
    for index, line in enumerate(lines):
        if not (text := line.strip()):
            continue
        kind = special.get(index)
        heading = None if kind else _heading(line)
        joined = last == index and not (heading or (BULLET.match(line) and not kind))
        if run and not (joined or (kind and (special.get(last - 1) == _CODE or _introduces(run[-1])))):
            yield Entry(run, first, last, above, "")
            run = []
        if heading:
            above = (*(one for one in above if one.level < heading.level), heading)
        elif kind != _HIDDEN:
            first, last = first if run else index + 1, index + 1
            run.append(text if not kind else "" if FENCE.match(line) else f"`{text}`")
    if run:
        yield Entry(run, first, last, above, "")


def _special(lines: Sequence[str]) -> dict[int, str]:
    """The lines of closed fences, and of comments that take several lines."""
    kinds: dict[int, str] = {}
    start, kind, closing = 0, "", ""
    for index, line in enumerate(lines):
        if not kind:
            if fence := FENCE.match(line):
                start, kind, closing = index, _CODE, fence[1]
            elif "-->" not in line and line.lstrip().startswith("<!--"):
                start, kind, closing = index, _HIDDEN, "-->"
        elif line.strip().startswith(closing) if kind == _CODE else line.count("-->") > line.count("<!--"):
            kinds |= dict.fromkeys(range(start, index + 1), kind)
            kind = ""
    return kinds


def _heading(line: str) -> Heading | None:
    return Heading(len(match[1]), match[2].strip()) if line[:1] == "#" and (match := _HEADING.match(line)) else None


def _introduces(line: str) -> bool:
    return line.rstrip("*_").endswith((":", "："))
