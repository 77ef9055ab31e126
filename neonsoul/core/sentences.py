"""Cutting text between sentences: into single ones, or into pieces of a few that keep their exact lines."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from neonsoul.core.text import CJK

MAX_WIDTH = 420  # in Latin characters; a Chinese or Japanese one counts three
MAX_LINES = 4
BREAK = "\ue000"  # stands where text was cut out of a line, so that no quote spans the gap
_WRAPPED_AT = 50
_LONGEST_SENTENCE = 4000  # characters. Past this it is a dump, and is cut at a space

_CLOSERS = "\"'”’)\\]*_」』）"
_ENDS_SENTENCE = re.compile(rf"[.!?。！？｡．][{_CLOSERS}]*$")
_SENTENCE_GAP = re.compile(rf"[.!?][{_CLOSERS}]*\s+(?=[^\sa-z])|(?:[。！？｡]|(?<=[{CJK}])[．!?])[{_CLOSERS}]*\s*")
_TYPED_GAP = re.compile(r"(?<!\.)[.!?] +(?=[a-z])")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|al|etc|Dr|Mr|Mrs|Ms|St|No|ch|p|pp|[A-Z]))\.\s+$")
_GOES_ON = re.compile(
    r"(?:[,:，：、(]| (?:the|an?|to|of|for|with|without|by|from|and|or|before|unless|if|that|ask|tell))$"
)
_LABEL = re.compile(r"\*\*[^*]{1,40}(?::\*\*|\*\*:)|(?:[A-Z][\w-]{0,20}|user|assistant): ")
_CJK = re.compile(f"[{CJK}，。、：；！？]")


class Piece(NamedTuple):
    text: str
    line: int
    end_line: int


def split(lines: Sequence[tuple[int, str]]) -> Iterator[Piece]:
    """Join hard-wrapped lines, keep separate lines apart, and cut long text between sentences."""
    run: list[tuple[int, str]] = []
    for number, line in lines:
        for index, part in enumerate(line.split(BREAK)):
            text = " ".join(part.split())
            if run and (index or not text or not _continues(run[-1][1], text)):
                yield from _cut(run)
                run = []
            if text:
                run.append((number, text))
    yield from _cut(run)


def sentences_in(text: str) -> list[str]:
    """Each sentence apart. As in what people type, one may start in lower case."""
    stops = sorted({0, *_stops(text), *_ends(_TYPED_GAP, text)})
    return [sentence for start, end in pairwise(stops) if (sentence := text[start:end].strip())]


def _ends(gap: re.Pattern[str], text: str) -> Iterator[int]:
    ends = (match.end() for match in gap.finditer(text))
    return (end for end in ends if not _ABBREVIATION.search(text[max(end - 8, 0) : end]))


def _width(text: str) -> int:
    return len(text) if text.isascii() else len(text) + 2 * len(_CJK.findall(text))


def _continues(previous: str, line: str) -> bool:
    if _LABEL.match(line):
        return False
    if _ENDS_SENTENCE.search(previous[-8:]):
        return bool(_ABBREVIATION.search(f"{previous[-8:]} "))
    return line[0].islower() or _width(previous) >= _WRAPPED_AT or bool(_GOES_ON.search(previous[-12:]))


def _cut(run: list[tuple[int, str]]) -> Iterator[Piece]:
    parts, starts, length = [], [], 0
    for index, (_, line) in enumerate(run):
        glue = " " if index and not (_CJK.match(run[index - 1][1][-1]) and _CJK.match(line)) else ""
        starts.append(length + len(glue))
        parts.append(glue + line)
        length += len(parts[-1])
    text = "".join(parts)

    def piece(start: int, end: int) -> Piece:
        words = text[start:end].rstrip()
        first, last = (run[bisect_right(starts, offset) - 1][0] for offset in (start, start + max(len(words) - 1, 0)))
        return Piece(words, first, last)

    start = end = 0
    for stop in _stops(text):
        longer = piece(start, stop)
        if end > start and (_width(longer.text) > MAX_WIDTH or longer.end_line - longer.line >= MAX_LINES):
            yield piece(start, end)
            start = end
        end = stop
    if end > start:
        yield piece(start, end)


def _stops(text: str) -> Iterator[int]:
    """Where a passage may end: after each sentence, and inside one that is far too long."""
    start = 0
    for end in (*_ends(_SENTENCE_GAP, text), len(text)):
        while end - start > _LONGEST_SENTENCE:
            start = text.rfind(" ", start + 1, start + MAX_WIDTH) + 1 or start + MAX_WIDTH
            yield start
        if end > start:
            yield (start := end)
