"""MEMORY.md and USER.md as entries joined by `§`. One that does not fit a host's limit stays in the repository."""

import re
from collections.abc import Mapping
from pathlib import Path

from neonsoul.sources.hosts import HOSTS
from neonsoul.sync.merging import key_of

_SEPARATOR = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)
_HERMES_RESERVE = 0.25  # of its limit: older entries leave it room to write


def limit_of(layout: str, root: Path, path: str) -> int:
    """How many characters of this file the workspace's host loads."""
    return HOSTS[layout].memory_limits(root)[Path(path).name]


def separated(text: str) -> list[str]:
    return [entry.strip() for entry in _SEPARATOR.split(text) if key_of(entry)]


def with_separated(text: str, wanted: Mapping[str, str], limit: int | None) -> str:
    """Hermes, which has the limit, wants no final newline."""
    kept = [entry for entry in separated(text) if key_of(entry) in wanted]
    room = 2**62 if limit is None else limit + 3 - sum(len(entry) + 3 for entry in kept)
    entries = [*kept, *_fitting(wanted, kept, room, _HERMES_RESERVE * (limit or 0))]
    ending = "\n" if limit is None and entries else ""
    return text if entries == separated(text) else "\n§\n".join(entries) + ending


def _fitting(wanted: Mapping[str, str], present: list[str], room: int, reserve: float) -> list[str]:
    """The newest have the first claim. Only what is newer than all that the file has may use the reserve."""
    have, new, older = set(map(key_of, present)), [], False
    for key, entry in reversed(list(wanted.items())):
        size = len(entry) + 3
        if key not in have and size <= (room - reserve if older else room):
            new.append(entry)
            room -= size
        older |= key in have or not have
    return new[::-1]
