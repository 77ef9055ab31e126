"""Cutting another system's memory file into rules, each with the day on which it was written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from neonsoul.core import outline
from neonsoul.core.clock import now, stamp
from neonsoul.core.dates import find_day
from neonsoul.core.markup import plain
from neonsoul.core.text import one_line, words
from neonsoul.memory.persona.reading import outlined
from neonsoul.sources.markdown import without_superseded
from neonsoul.sources.passages import is_template
from neonsoul.store.git import Git, GitError

IMPORT = re.compile(r"(?<!\S)@((?:~/|\.{0,2}/)?[\w./-]+\.md)\b")
_COMMENT = re.compile(r"<!--.*?-->")
_MARK_ABOVE = re.compile(r"^(<!-- observed:.*-->) *(\n+)(.+)", re.MULTILINE)  # OpenClaw's, which dates the next line
_SEPARATOR = re.compile(r"^ *§ *$", re.MULTILINE)
_GOES_ON = re.compile(
    r"[*_]*(?:why|how to apply|reason|rationale|because|examples?|exceptions?|details)[*_]*[:：]", re.IGNORECASE
)
_LABEL = re.compile(r"\*\*[^*]+(?:[:：]\*\*|\*\*[:：])")
_LEAD = re.compile(r"\w.*[:：]\s*$")
# A field that nobody has filled in, an entry's filing labels, and a file's own date.
_SAYS_NOTHING = re.compile(
    rf"(?:{_LABEL.pattern})?\s*(?:[_*]\(.*\)[_*])?"
    r"|\*\*(?:type|area|category)[*:： ]+\S+|[\W_]*(?:last )?updated\W*\d[^a-z]*",
    re.IGNORECASE,
)
_REMARK = re.compile(r"[(（][^()（）]{6,60}[)）]|<!--.*?-->")
_NOT_WRITTEN_THEN = re.compile(r"\b(?:due|by|until|till|before|deadline|born|birthday|expires?)\b", re.IGNORECASE)
_BLAMED = re.compile(r"^author-time (\d+)$", re.MULTILINE)


class Rule(NamedTuple):
    text: str  # with its headings, and the line that leads in to its list
    line: int
    day: str  # empty unless it names the day on which it was written
    opening: str  # its own first line


def rules_in(text: str) -> Iterator[Rule]:
    """Each list item or paragraph, with its sub-bullets and its reasons. Between `§` lines, all is one rule."""
    for entry in _entries(text):
        first, *rest = (_COMMENT.sub("", line) for line in entry.lines)
        first = first[bullet.end() :] if (bullet := outline.BULLET.match(first)) else first
        own = one_line(" ".join(line for line in (first, *rest) if not IMPORT.fullmatch(line.strip())))
        over = (*(heading.title for heading in entry.headings[-2:] if heading.level > 1), entry.lead)
        is_void = _SAYS_NOTHING.fullmatch(own) or is_template(own, quoted=False)
        if len(words(IMPORT.sub("", own))) > (0 if any(over) else 1) and not is_void:
            remarks = _REMARK.findall(" ".join(entry.lines))
            titles = (heading.title for heading in reversed(entry.headings))
            day = first_day(plain(first), within=3) or first_day(*remarks, entry.lead, *titles)
            yield Rule(outline.in_context(own, *over), entry.line, day, first)


def first_day(*texts: str, within: int | None = None) -> str:
    """The first day named that can be the day of writing. A deadline is not."""
    found = (find_day(text, within=within) for text in texts if within or not _NOT_WRITTEN_THEN.search(text))
    return next((day.isoformat() for day in found if day and "2015" < day.isoformat() <= stamp(now())[:10]), "")


class LastChanged:
    """When each line of a file was last changed. A clone gives every file a new time, so git is asked too."""

    def __init__(self, path: Path) -> None:
        self._file, self._lines = min(path.stat().st_mtime_ns // 10**6, now()), []
        with suppress(GitError):
            if git := Git.around(path.parent):
                blamed = git.text("blame", "--line-porcelain", "--no-textconv", "--", path.name)
                self._lines = [int(seconds) * 1000 for seconds in _BLAMED.findall(blamed)]

    def day_of(self, line: int) -> str:
        return stamp(min([self._file, *self._lines[line - 1 : line]]))[:10]


def _entries(text: str) -> list[outline.Entry]:
    separators = {number for number, line in enumerate(text.split("\n"), 1) if _SEPARATOR.match(line)}
    text = "\n".join(without_superseded(outlined(_SEPARATOR.sub("", text)).split("\n")))
    lines, entries = _MARK_ABOVE.sub(r"\2\3 \1", text).split("\n"), list[outline.Entry]()
    for entry in _outline_of(lines):
        if not entries or (last := entries[-1]).headings is not entry.headings:
            joined = False
        elif separators:
            joined = separators.isdisjoint(range(last.end_line, entry.line))
        else:
            opening = lines[entry.line - 1]
            is_under = _indent(opening) > _indent(lines[last.line - 1]) or outline.FENCE.match(opening)
            joined = bool(is_under or _GOES_ON.match(entry.lead or opening))
        if joined:
            lead = [entry.lead] if entry.lead and entry.lead != last.lead and entry.lead not in last.lines else []
            entries[-1] = last._replace(lines=[*last.lines, *lead, *entry.lines], end_line=entry.end_line)
        else:
            entries.append(entry)
    return entries


def _outline_of(lines: list[str]) -> Iterator[outline.Entry]:
    """People indent whole lists, and leave no blank line before a bold label or before the lead of the next list."""
    spaced, margin, before = list[tuple[int, str]](), None, ""
    for number, line in enumerate(lines, 1):
        is_bullet = outline.BULLET.match(line.lstrip(" "))
        if line.strip() and (margin is None or _indent(line) < margin or (not is_bullet and not _indent(line))):
            margin = _indent(line) if is_bullet else None
        if _LABEL.match(line) or (outline.BULLET.match(before) and _LEAD.match(line)):
            spaced.append((number, ""))
        spaced.append((number, line[margin:] if line.strip() else ""))
        before = line
    for entry in outline.entries("\n".join(line for _, line in spaced)):
        yield entry._replace(line=spaced[entry.line - 1][0], end_line=spaced[entry.end_line - 1][0])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
