"""The rules for files that merge by their parts. Any other file is taken whole from one side."""

import re
from collections.abc import Iterable

from neonsoul.core.text import one_line
from neonsoul.sync import spec

_DECISION = re.compile(r'<!-- \{"at":"[^"]*".*?"principle":"\w*"|<!-- \{"at":"[^"]*"')


def has_entries(path: str) -> bool:
    return path.startswith(("memories/", spec.PROJECTS)) and path.endswith(".md")


def merges(path: str) -> bool:
    return has_entries(path) or path == spec.AGENT or spec.is_decisions(path)


def key_of(entry: str) -> str:
    """An entry is the same however a host wraps it."""
    return one_line(_without_separator(entry))


def entries_of(data: bytes | None) -> dict[str, str]:
    """By key. Other programs split at every `§`, even inside a line."""
    parts = (data or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n").split("§")
    return {key: part.strip() for part in parts if (key := key_of(part))}


def joined(entries: Iterable[str]) -> bytes:
    text = "\n§\n".join(_without_separator(entry).strip() for entry in entries)
    return f"{text}\n".encode(errors="replace") if text else b""


def merged(path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes:
    if path == spec.AGENT:
        return _fields(*map(spec.loaded, (base, ours, theirs)))
    if spec.is_decisions(path):
        return _decisions(*(_lines(data) for data in (base, ours, theirs)))
    was, here, there = map(entries_of, (base, ours, theirs))
    return joined(
        entry for key, entry in (there | here | there).items() if key not in was or (key in here and key in there)
    )


def _fields(base: spec.Json, ours: spec.Json, theirs: spec.Json) -> bytes:
    """A field that this side changed wins, but never the id."""
    changed = {name: value for name, value in ours.items() if name not in base or base[name] != value}
    kept = {name: value for name, value in theirs.items() if name in ours or name not in base}
    return spec.dumped(kept | changed | ({"id": theirs["id"]} if "id" in theirs else {}))


def _decisions(base: dict[str, str], ours: dict[str, str], theirs: dict[str, str]) -> bytes:
    """No decision is ever dropped. A line changes only when a purge takes words out of it."""
    return "".join(
        (theirs | {key: line for key, line in ours.items() if key not in theirs or base.get(key) != line}).values()
    ).encode()


def _lines(data: bytes | None) -> dict[str, str]:
    lines = (
        (data or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n").removesuffix("\n").split("\n")
        if data
        else []
    )
    return {found[0] if (found := _DECISION.search(line)) else line: f"{line}\n" for line in lines}


def _without_separator(entry: str) -> str:
    return entry.replace("§", "Sec.")
