"""MEMORY.md and USER.md as hosts keep them. An entry that does not fit a host's limit stays in the repository."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from neonsoul.sync import spec
from neonsoul.sync.merging import key_of

_Span = tuple[int, int, str]  # the first line, the line after the last, and the entry
OPENCLAW_LIMITS = {spec.MEMORY: 20_000, spec.USER: 4000}
_HERMES_LIMITS = {spec.MEMORY: ("memory_char_limit", 2200), spec.USER: ("user_char_limit", 1375)}
_SEPARATOR = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)
_BULLET = re.compile(r"[-*+] ")
_IN_LIST = re.compile(r"[-*+ ] ")
_HEADING = re.compile(r"(#{1,6}) (.*)")
_BLANK_TO_FILL = r"[-*+] \*\*[^*]+(?::\*\*|\*\*:)\s*(?:[_*]\(.*\)[_*]\s*)?$"
_FRAME = re.compile(rf"#{{1,6}} |-{{3,}}\s*$|<!--.*-->\s*$|{_BLANK_TO_FILL}")
_HERMES_RESERVE = 0.25  # of its limit: older entries leave it room to write


def hermes_limit(home: Path, path: str) -> int:
    name, usual = _HERMES_LIMITS[path]
    with suppress(OSError, ValueError, KeyError, TypeError, yaml.YAMLError):
        return int(yaml.safe_load((home / "config.yaml").read_bytes())["memory"][name])
    return usual


def separated(text: str) -> list[str]:
    return [entry.strip() for entry in _SEPARATOR.split(text) if key_of(entry)]


def with_separated(text: str, wanted: Mapping[str, str], limit: int | None) -> str:
    """Hermes, which has the limit, wants no final newline."""
    kept = [entry for entry in separated(text) if key_of(entry) in wanted]
    room = limit - len("\n§\n".join(kept)) + 3 * (not kept) if limit is not None else 2**62
    entries = [*kept, *_fitting(wanted, kept, room, lambda entry: len(entry) + 3, _HERMES_RESERVE * (limit or 0))]
    return text if entries == separated(text) else "\n§\n".join(entries) + "\n" * (limit is None and bool(entries))


def listed(text: str) -> list[str]:
    """An entry begins with its headings, as "Push to main" means something else under "Never"."""
    return [entry for _, _, entry in _entries(text.split("\n"))]


def with_listed(text: str, wanted: Mapping[str, str], limit: int) -> str:
    """Only the lines of deleted entries go, and new ones are inserted, so the file keeps its headings and its order."""
    lines = text.split("\n")
    for first, end, entry in reversed(_entries(lines)):
        if key_of(entry) not in wanted:
            del lines[first:end]
    text = "\n".join(lines)
    for entry in _fitting(wanted, listed(text), limit - len(text) - 2, lambda entry: len(_item(entry))):
        expected = {*map(key_of, listed(text)), key_of(entry)}
        # One that would be read back as something else stays in the repository.
        text = next((new for new in _placings(text, entry) if set(map(key_of, listed(new))) == expected), text)
    return text


def _fitting(
    wanted: Mapping[str, str], present: list[str], room: int, size: Callable[[str], int], reserve: float = 0
) -> list[str]:
    """The newest have the first claim. Only what is newer than all that the file has may use the reserve."""
    have, new, older = set(map(key_of, present)), [], False
    for key, entry in reversed(list(wanted.items())):
        if key not in have and size(entry) <= room - reserve * older:
            new.append(entry)
            room -= size(entry)
        older |= key in have or not have
    return new[::-1]


def _placings(text: str, entry: str) -> Iterator[str]:
    """The text with the entry under the headings that it begins with, or else above all headings."""
    lines = text.rstrip("\n").split("\n") if text.strip() else []
    sections = _sections(lines, list(_spans(lines)))
    for end, prefix in sorted(sections, key=lambda section: -len(section[1])):
        if entry.startswith(prefix):
            above, below = "\n".join(lines[:end]).rstrip("\n"), "\n".join(lines[end:])
            above += "\n" * (bool(above) + bool(above and not _IN_LIST.match(above.rpartition("\n")[2])))
            yield above + _item(entry.removeprefix(prefix)) + f"\n{below}\n" * bool(below)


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
    return "- " + re.sub(r"\n(?=[^\n])", "\n  ", entry) + "\n"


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
