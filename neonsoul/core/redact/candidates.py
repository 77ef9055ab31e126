"""Proposing, generously, the pieces of a text that may be secrets, each with what stands around it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from neonsoul.core.redact.looks import (
    UUID,
    Look,
    Span,
    is_made_up,
    look_of,
    meets_password_rules,
    stands_in,
    trimmed,
)
from neonsoul.core.redact.words import LABELS, UNSPACED, WORDED, Word, cues_in, listed, words_in
from neonsoul.core.text import REDACTED

_LONGEST, _LONGEST_LEAD, _LONGEST_LIST = 200, 300, 20  # characters of a value, characters of a line, and lines
_CHUNK = re.compile(rf"[^\s`{UNSPACED}，。；、（）：？！／「」『』【】«»“”„→—¿¡]{{3,}}")
_ATOM = re.compile(r"""[^:=,;&|"'<>()/]{3,}""")
_OPENING_MARKS = re.compile(r"""(?:\*\*|["'(\[{])*""")
_GROUPS = re.compile(
    r"(?<![A-Za-z\d.:/-])(?:\d{1,6}(?:[ ,]{1,2}\d{1,6}){1,7}|\d{1,2}(?:-\d{1,2})+"
    rf"|(?<=[{UNSPACED}] )[a-z]{{2,12}}(?: [a-z]{{1,12}}){{2,8}}"
    r"|[A-Z\d]{4,5}(?: [A-Z\d]{4,5}){1,11}|[a-z\d]{4}(?: [a-z\d]{4}){3,7})(?![A-Za-z\d:/-])"
)
_QUOTED = re.compile(
    r""""([^"]{2,99})"|`([^`]{2,99})`|(?<!\w)'([^']{2,99})'|[«“„「『] ?([^»“”」』]{1,99}?) ?[»“”」』]"""
)
_CLAUSE = re.compile(r"""[\s*]*+(?P<text>[^\W_](?:[^,.;:!?()|"«»「」`*，。；、：！？（）—→\[]|[,.!](?=\w)){1,60}+)""")
_CLOSING = re.compile(
    r"(?:です|だよ|だ|でした|にした|に変更.*|입니다|이다|이에요|예요|이야|야|임|으?로(?: .*)?|了|喔|啦)?\s*$"
)
_FURTHER_PART = re.compile(r" (?:to|for|and|und|für|para|pour|для) ")
_OPENS_A_CLAUSE = {"link", "filler", "to", ":", "=", "—", "-", "→", "->", "?", "|", *WORDED}
_EMPTY = re.compile(r"[\s>]*+(?:(?:```|~~~)[\w-]*|[\s|:+-]*+)\s*+")
_RULER = re.compile(r"[\s|:]*+-[\s|:-]*+")
_ITEM = re.compile(r"[\s>]*+(?:[-*+•・]|\d{1,2}[.)])\s+")
_ANNOUNCING = (":", "：", "?", "？")
_CLEAR = {*WORDED, "code", "key"}
_REACH = 90  # characters from a cue to its value
_SIGN = re.compile(r"""[*"'` ]{0,3}[:：=]|是|は|은| is """)
_MAY_HOLD_A_VALUE = re.compile(
    r"\d(?:\d|[A-Za-z!#$%&@*]|-\d)|[a-z]\d|[a-z][!#$%&@][A-Za-z]|/ \w|／|[a-z][A-Z]{2}|[nt][:/]\w"
)
_MAY_HOLD_A_LOGIN = re.compile(r"/ (?<=\w / )\S{0,20}\d|／|[!#$%&@](?:(?<=\w.)\w|(?<=\d.))")
_USER = re.compile(r"(?:(?<![\w/-])[a-z][a-z\d_.@+-]+[`*]{0,2}(?: / | ?／ ?)|(?:admin|root)[:/])[`*]{0,2}$")
_SURELY_A_USER = re.compile(r"(?:admin|root|guest|@[\w.-]+|(?:[:：]|are)[ *`]*[a-z][\w.]+)\W+$")
_DAY_OR_SIZE = re.compile(r"(?:19|20)\d\d-[01]\d(?:-[0-3]\d)?[*_]?|\d+x\d+")
_CODE = re.compile(
    r"[#*]?(?:\d[ *#-]?){3,}+|\d*[^\W\d]\d{2,}+[^\W\d]?|\d{3,}[A-Z]|[A-Z]{2,6}-\d{3,5}|\d\d(?:\.\d\d){2,}"
)


@dataclass
class Line:
    text: str
    offset: int
    cues: list[Word]
    kinds: set[str]  # of the cues
    lead: "Line | None"  # the line above whose cue may speak for this one
    distance: int  # from the lead, in lines that are not empty
    header: "Line | None"  # the first row of its table
    separator: str  # of its cells, if it can be the first row of a table

    @cached_property
    def words(self) -> list[Word]:
        return words_in(self.text, self.cues)


class Candidate(NamedTuple):
    line: Line
    start: int
    end: int
    source: str  # how it was cut out
    heading: str  # of its column

    @property
    def text(self) -> str:
        return self.line.text[self.start : self.end]

    @property
    def span(self) -> Span:
        """In the whole text."""
        return self.line.offset + self.start, self.line.offset + self.end


def candidates_in(text: str) -> Iterator[Candidate]:
    """In the order of the text. They overlap."""
    for line in _lines(text):
        above = line.header or line.lead
        kinds = line.kinds | above.kinds if above else line.kinds
        if kinds.isdisjoint(_CLEAR) and not (_MAY_HOLD_A_VALUE if kinds else _MAY_HOLD_A_LOGIN).search(line.text):
            continue
        pieces = dict(_clauses(line)) if not kinds.isdisjoint(WORDED) else {}
        pieces.update(_tokens(line.text, plain=not kinds.isdisjoint(_CLEAR)))
        pieces.update(_wholes(line.text) if kinds else ())
        for (start, end), source in sorted(pieces.items()):
            candidate = Candidate(line, start, end, source, _heading(line, start))
            if 2 <= end - start <= _LONGEST and _may_be_secret(candidate) and not stands_in(candidate.text):
                yield candidate


def _lines(text: str) -> Iterator[Line]:
    offset, previous, lead, distance = 0, None, None, 0
    for content, below in pairwise([*text.split("\n"), ""]):
        if not _EMPTY.fullmatch(content):
            distance += 1
            if lead and not _speaks_for(lead, content, distance):
                lead = None
            cues, header = cues_in(content), _header(content, previous)
            kinds = {_kind(content, cue) for cue in cues}
            line = Line(content, offset, cues, kinds, lead, distance, header, _separator(content, cues))
            if "|" not in content or not _RULER.fullmatch(below):
                yield line
            previous = line
            if line.cues and (not lead or not _is_item(content) or not line.kinds.isdisjoint(LABELS)):
                lead, distance = (line if len(content) <= _LONGEST_LEAD else None), 0
        elif not content.strip():
            previous = None
        offset += len(content) + 1


def _speaks_for(lead: Line, line: str, distance: int) -> bool:
    """A lead reaches the next line, or a list below it, but not its own siblings in a list."""
    own, other = _ITEM.match(lead.text), _ITEM.match(line)
    is_sibling = own and other and other.end() <= own.end() and not lead.text.rstrip(" *").endswith(_ANNOUNCING)
    if is_sibling or line.startswith("#"):
        return False
    if lead.kinds.isdisjoint(_CLEAR):
        return distance == 1 and len(line) <= _REACH
    return distance == 1 or (distance <= _LONGEST_LIST and _is_item(line))


def _is_item(line: str) -> bool:
    return len(line) <= 70 and bool(_ITEM.match(line) or len(line.split()) <= 3)


def _separator(line: str, cues: list[Word]) -> str:
    if len(line) > _LONGEST_LEAD:
        return ""
    if "|" in line:
        return "|"
    if not cues or re.search(r"[:=.]|\w \w+ \w+ ", line):
        return ""
    return next((mark for mark in "\t;," if mark in line), "")


def _header(row: str, previous: Line | None) -> Line | None:
    if not previous or len(row) > 4 * _LONGEST_LEAD:
        return None
    header = previous.header or previous
    is_a_row = header.separator and row.count(header.separator) == header.text.count(header.separator)
    return header if is_a_row else None


def _heading(line: Line, start: int) -> str:
    if not line.header:
        return ""
    separator = line.header.separator
    return line.header.text.split(separator)[line.text.count(separator, 0, start)].strip()


def _tokens(line: str, *, plain: bool) -> Iterator[tuple[Span, str]]:
    """Each run without a space, what follows a sign inside it, and its parts. `plain` admits ordinary words."""
    for chunk in _CHUNK.finditer(line):
        start, end = chunk.span()
        if not plain and not _MAY_HOLD_A_VALUE.search(line, max(0, start - 3), end):
            continue
        if "://" in line[max(0, start - 40) : start].rpartition(" ")[2] and chunk[0][0] in ":@/":
            continue  # the rest of an address with Chinese placeholders
        if not chunk[0].isalnum() and end - start <= 2 * _LONGEST:
            whole = line[slice(*_cut(line, start, end))]
            is_reference = REDACTED not in whole and (look_of(whole) is Look.HARMLESS or "://" in whole)
            for atom in _ATOM.finditer(line, start, end):
                sign = line[atom.start() - 1 : atom.start()]
                if not is_reference or sign == "=":
                    yield _cut(line, *atom.span()), "part"
                    if sign in (":", "=", "/") and not is_reference:
                        yield _cut(line, atom.start(), end), "tail"
        yield _cut(line, start, end), "token"


def _cut(line: str, start: int, end: int) -> Span:
    opening = _OPENING_MARKS.match(line, start, end)
    start = opening.end() if opening else start
    return start, start + len(trimmed(line[start:end]))


def _wholes(line: str) -> Iterator[tuple[Span, str]]:
    yield from ((match.span(), "groups") for match in _GROUPS.finditer(line))
    yield from ((match.span(match.lastindex or 0), "quoted") for match in _QUOTED.finditer(line))


def _clauses(line: Line) -> Iterator[tuple[Span, str]]:
    """From a word such as "is", or the start of the line, up to the next punctuation."""
    starts = [word.end for word in line.words if not _OPENS_A_CLAUSE.isdisjoint(word.tags)]
    item = _ITEM.match(line.text)
    for start in (item.end() if item else 0, *starts):
        is_inside_a_token = re.fullmatch(r"[A-Za-z\d-][A-Za-z\d]", line.text[max(0, start - 1) : start + 1])
        if not is_inside_a_token and (clause := _CLAUSE.match(line.text, start)):
            text = _CLOSING.sub("", clause["text"], count=1)
            for end in (len(text), len(_FURTHER_PART.split(text)[0])):
                if not _holds_a_label(line, clause.start("text"), end):
                    yield (clause.start("text"), clause.start("text") + end), "clause"


def _holds_a_label(line: Line, start: int, length: int) -> bool:
    first, last = (bisect_left(line.cues, at, key=attrgetter("start")) for at in (start, start + length))
    return any(cue.tags[0] == "password" for cue in line.cues[first:last])


def _may_be_secret(candidate: Candidate) -> bool:
    """The plainer it looks, the clearer the cue that it needs."""
    text, kinds = candidate.text, _kinds_near(candidate)
    before = candidate.line.text[max(0, candidate.start - 40) : candidate.start]
    follows_user = bool(_USER.search(before)) and candidate.source != "clause"
    if text.lower() in listed("common"):
        return follows_user and text.lower() in ("secret", "password")
    if _DAY_OR_SIZE.fullmatch(text):
        return False
    if not kinds.isdisjoint(WORDED):
        return look_of(text) is not Look.HARMLESS or bool(_CODE.fullmatch(text))
    if _CODE.fullmatch(text):
        is_a_year = re.fullmatch(r"20[0-3]\d", text) and kinds.isdisjoint(LABELS)
        return follows_user or not (is_a_year or kinds <= {"vague_key", "login", "field"})
    if not kinds.isdisjoint(_CLEAR):
        is_set = before.rstrip(" *\"'`").endswith((":", "：", "="))
        return look_of(text) is not Look.HARMLESS and (is_set or not text.isalpha() or len(text) >= 16)
    if follows_user and " " not in text:
        return is_made_up(text) or (look_of(text) > Look.HARMLESS and bool(_SURELY_A_USER.search(before)))
    if UUID.search(text):
        return "vague_key" in kinds
    if not kinds:
        return meets_password_rules(text)
    return is_made_up(text) or (look_of(text) is Look.RANDOM and not kinds.isdisjoint(LABELS))


def _kinds_near(candidate: Candidate) -> set[str]:
    line, start = candidate.line, candidate.start
    first = bisect_left(line.cues, start - _REACH, key=attrgetter("end"))
    last = bisect_left(line.cues, candidate.end + _REACH // 2, key=attrgetter("start"))
    kinds = {_kind(line.text, cue) for cue in line.cues[first:last]}
    if candidate.heading:
        return kinds | {_kind(f"{candidate.heading}:", cue) for cue in cues_in(candidate.heading)} - {"lock", "enter"}
    return kinds | line.lead.kinds if line.lead and start < _REACH else kinds


def _kind(line: str, cue: Word) -> str:
    """Words such as "pass" and "token" are everywhere. They are clear only as the name of a setting."""
    kind = cue.tags[0]
    is_set = bool(_SIGN.match(line, cue.end))
    if kind == "vague_answer" or cue.text in ("pass", "パス"):
        return kind if is_set else "vague_code"
    if cue.text in ("安全问题", "安全問題") and not re.search("[?？答“「]", line[cue.end : cue.end + _REACH]):
        return "login"  # a security problem, not a security question
    return "key" if kind == "vague_key" and is_set else kind
