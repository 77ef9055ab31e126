"""OpenClaw's MEMORY.md and USER.md: Markdown that is read as entries, and changed to hold other entries."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping

from neonsoul.sync import lines as line_merge
from neonsoul.sync.merging import key_of, successor

_Span = tuple[int, int, str]  # the first line, the line after the last, and the entry
_BULLET = re.compile(r"[-*+] ")
_IN_LIST = re.compile(r"[-*+ ] ")
_HEADING = re.compile(r"(#{1,6}) (.*)")
_BLANK_TO_FILL = r"[-*+] \*\*[^*]+(?::\*\*|\*\*:)\s*(?:[_*]\(.*\)[_*]\s*)?$"
_FRAME = re.compile(rf"#{{1,6}} |-{{3,}}\s*$|<!--.*-->\s*$|{_BLANK_TO_FILL}")
_ALIKE = 0.6


def listed(text: str) -> list[str]:
    """An entry begins with its headings, as "Push to main" means something else under "Never"."""
    return [entry for _, _, entry in _entries(text.split("\n"))]


def keys(text: str) -> set[str]:
    return set(map(key_of, listed(text)))


def holding(text: str, wanted: Mapping[str, str]) -> str:
    """The text with just these entries. Only the lines of those that come, go or change are touched."""
    present = keys(text)
    new = {key: entry for key, entry in wanted.items() if key not in present}
    for first, end, entry in reversed(_entries(text.split("\n"))):
        if key_of(entry) not in wanted and (key := successor(entry, new) or _most_alike(entry, new)):
            edited = _replaced(text, first, end, new[key])
            if keys(edited) == keys(text) - {key_of(entry)} | {key}:
                text = edited
                del new[key]
    return _with_added(_only(text, wanted), list(new.values()))


def combined(first: str, second: str, wanted: Mapping[str, str]) -> str:
    """Two files with no common ancestor as one, with these entries. The one with more headings sets the order."""
    if _section_count(second) > _section_count(first):
        first, second = second, first
    first = _only(first, wanted)
    second = _only(second, wanted.keys() - keys(first))
    present = keys(first) | keys(second)
    if not {line.strip() for line in second.split("\n")} <= {"", *map(str.strip, first.split("\n"))} or keys(second):
        first = line_merge.union(first, second)
    return _with_added(first, [entry for key, entry in wanted.items() if key not in present])


def gained_its_headings(before: str, after: str) -> bool:
    """Whether a flat list of entries was replaced by a file that has the same entries under headings."""
    lines = after.split("\n")
    bare = {key_of(entry) for _, _, entry in _spans(lines)}
    return _section_count(before) == 1 and bool(keys(before) & keys(after) - bare)


def _only(text: str, wanted: Container[str]) -> str:
    lines = text.split("\n")
    for first, end, entry in reversed(_entries(lines)):
        if key_of(entry) not in wanted:
            alone = (not first or not lines[first - 1]) and end < len(lines) - 1 and not lines[end]
            del lines[first : end + 1 if alone else end]
    return "\n".join(lines)


def _most_alike(entry: str, candidates: Mapping[str, str]) -> str | None:
    best = max(candidates, key=lambda key: line_merge.likeness(entry, candidates[key]), default=None)
    return best if best and line_merge.likeness(entry, candidates[best]) >= _ALIKE else None


def _replaced(text: str, first: int, end: int, entry: str) -> str:
    """The lines that did not change keep their bullets and indentation."""
    lines = text.split("\n")
    spans = list(_spans(lines))
    old = next(bare for start, _, bare in spans if start == first)
    entry = entry.removeprefix(next(prefix for last, prefix in _sections(lines, spans) if first < last))
    written = dict(zip(old.split("\n")[1:], lines[first + 1 : end], strict=False))
    top, *below = entry.split("\n")
    bullet = _BULLET.match(lines[first])
    indent = "  " if bullet else ""
    lines[first:end] = [(bullet[0] if bullet else "") + top, *(written.get(x, x and indent + x) for x in below)]
    return "\n".join(lines)


def _with_added(text: str, entries: list[str]) -> str:
    """One that would be read back as something else is left out."""
    if not entries:
        return text
    expected = keys(text) | set(map(key_of, entries))
    if keys(whole := _placed(text, entries, under_headings=True)) == expected:
        return whole
    if len(entries) > 1:
        return _with_added(_with_added(text, entries[: len(entries) // 2]), entries[len(entries) // 2 :])
    return above if keys(above := _placed(text, entries, under_headings=False)) == expected else text


def _placed(text: str, entries: list[str], *, under_headings: bool) -> str:
    """Each entry at the end of the section whose headings it begins with, or else above all sections."""
    lines = text.rstrip("\n").split("\n") if text.strip() else []
    sections = _sections(lines, list(_spans(lines)))
    items: dict[int, list[str]] = defaultdict(list)
    for entry in entries:
        fitting = [section for section in sections if entry.startswith(section[1])] if under_headings else sections[:1]
        end, prefix = max(fitting, key=lambda section: len(section[1]))
        items[end] += _item(entry.removeprefix(prefix)).split("\n")
    for end, new in sorted(items.items(), reverse=True):
        last = end
        while last and not lines[last - 1].strip():
            last -= 1
        above = [""] if last and not _IN_LIST.match(lines[last - 1]) else []
        lines[last:end] = [*above, *new, *([""] if end < len(lines) else [])]
    return "\n".join(lines) + "\n"


def _section_count(text: str) -> int:
    lines = text.split("\n")
    return len(_sections(lines, list(_spans(lines))))


def _entries(lines: list[str]) -> list[_Span]:
    sections = _sections(lines, spans := list(_spans(lines)))
    return [(first, end, next(p for last, p in sections if first < last) + entry) for first, end, entry in spans]


def _sections(lines: list[str], spans: list[_Span]) -> list[tuple[int, str]]:
    """Where each ends, and what its entries begin with. The file's title is no section."""
    inside = {number for first, end, _ in spans for number in range(first, end)}
    headings = [(n, found) for n, line in enumerate(lines) if n not in inside and (found := _HEADING.match(line))]
    sections, prefix = [], ""
    titles: dict[int, str] = {}
    for number, found in headings[bool(headings) and headings[0][1][1] == "#" :]:
        sections.append((number, prefix))
        level = len(found[1])
        titles = {above: title for above, title in titles.items() if above < level} | {level: found[2].strip(" #:：")}
        prefix = "".join(f"{key_of(title)}: " for title in titles.values() if key_of(title))
    return [*sections, (len(lines), prefix)]


def _item(entry: str) -> str:
    return "- " + re.sub(r"\n(?=[^\n])", "\n  ", entry)


def _spans(lines: list[str]) -> Iterator[_Span]:
    """Each list item or paragraph, with whatever is indented below it or fenced in it."""
    spans: list[list[int]] = []
    fenced, open_span = False, False
    for number, line in enumerate(lines):
        if not line.strip():
            continue
        frame = (
            not fenced and _FRAME.match(line) and not "".join(lines[number + 1 : number + 2]).startswith((" ", "\t"))
        )
        adjoins = open_span and spans[-1][1] == number and not _BULLET.match(line)
        if frame:
            open_span = False
        elif open_span and (fenced or adjoins or line[0] in " \t"):
            spans[-1][1] = number + 1
        else:
            spans.append([number, number + 1])
            open_span = True
        fenced ^= (
            line.startswith("```")
            and "```" not in line[3:]
            and (fenced or any(x.startswith("```") for x in lines[number + 1 :]))
        )
    for first, end in spans:
        entry = "\n".join(lines[first:end])
        if key_of(entry := re.sub(r"\n {1,2}", "\n", entry[2:]) if _BULLET.match(entry) else entry):
            yield first, end, entry.strip()
