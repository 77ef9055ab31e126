"""MEMORY.md and USER.md as hosts keep them. An entry that does not fit a host's limit stays in the repository."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from neonsoul.sync import spec
from neonsoul.sync.merging import key_of

OPENCLAW_LIMITS = {spec.MEMORY: 20_000, spec.USER: 4000}
_HERMES_LIMITS = {spec.MEMORY: ("memory_char_limit", 2200), spec.USER: ("user_char_limit", 1375)}
_SEPARATOR = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)
_BULLET = re.compile(r"[-*+] ")
_FRAME = re.compile(
    r"#{1,6} |-{3,}\s*$|<!--.*-->\s*$|[-*+] \*\*[^*]+\*\*:?\s*(?:[_*]\(.*\)[_*]\s*)?$"
)  # or a blank to fill in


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
    entries = [*kept, *_fitting(wanted, kept, room, lambda entry: len(entry) + 3)]
    return text if entries == separated(text) else "\n§\n".join(entries) + "\n" * (limit is None and bool(entries))


def listed(text: str) -> list[str]:
    return [entry for _, _, entry in _spans(text.split("\n"))]


def with_listed(text: str, wanted: Mapping[str, str], limit: int) -> str:
    """Only the lines of deleted entries go, and new ones are appended, so the file keeps its headings and its order."""
    lines = text.split("\n")
    for first, end, entry in reversed(list(_spans(lines))):
        if key_of(entry) not in wanted:
            del lines[first:end]
    text = "\n".join(lines)
    if new := _fitting(wanted, listed(text), limit - len(text) - 2, lambda entry: len(_item(entry))):
        text = text.rstrip("\n")
        text += "\n" * (bool(text) + bool(text and not _BULLET.match(text.rpartition("\n")[2]))) + "".join(
            map(_item, new)
        )
    return text


def _fitting(wanted: Mapping[str, str], present: list[str], room: int, size: Callable[[str], int]) -> list[str]:
    """The newest have the first claim."""
    have, new = set(map(key_of, present)), []
    for key, entry in reversed(list(wanted.items())):
        if key not in have and size(entry) <= room:
            new.append(entry)
            room -= size(entry)
    return new[::-1]


def _item(entry: str) -> str:
    return "- " + re.sub(r"\n(?=[^\n])", "\n  ", entry) + "\n"


def _spans(lines: list[str]) -> Iterator[tuple[int, int, str]]:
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
