"""Merging a ledger that was read a while ago into the one that is stored now.

What a writer read is known by its marks, a digest of each value and entry. `last_updated` names the version.
"""

import json
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import digest
from neonsoul.memory.ledger import Ledger, Style
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace

_VERSIONS_KEPT = 30
_FIELDS = set(Ledger().to_json())
_SCHEMA = _FIELDS | set(Style().to_json())
_reads: dict[
    tuple[Path, str], dict[str, Set[str]]
] = {}  # by workspace and user: each version that this process gave out


class _Versions(Struct):
    marks: dict[str, str] = {}  # by `last_updated`, joined by spaces


def marks_of(ledger: Ledger) -> frozenset[str]:
    return frozenset(_marks(ledger.to_json(), ""))


def merge(given: dict[str, Any], stored: Ledger, read: Set[str]) -> Ledger:
    """The stored ledger with the writer's changes. Of two changes to one value, the writer's wins."""
    return Ledger.from_json(_merged(given, stored.to_json(), read, "", whole=given.keys() >= _FIELDS))


def note_read(workspace: Workspace, ledger: Ledger) -> None:
    """Only in memory, as a read writes nothing."""
    reads = _reads.setdefault((workspace.root, ledger.user_id), {})
    reads.pop(ledger.last_updated, None)
    reads[ledger.last_updated] = marks_of(ledger)
    for old in list(reads)[:-_VERSIONS_KEPT]:
        del reads[old]


def what_was_read(workspace: Workspace, stored: Ledger, version: str) -> Set[str]:
    """A writer that names no version of ours has read what this process last gave out, or else nothing."""
    reads = _reads.get((workspace.root, stored.user_id), {})
    if version in reads:
        return reads[version]
    if version and (marks := _load(workspace).marks.get(version)):
        return set(marks.split())
    if version and version == stored.last_updated:
        return marks_of(stored)
    return next(reversed(reads.values()), marks_of(Ledger()))


def note_versions(workspace: Workspace, *ledgers: Ledger) -> None:
    """For writers that read in another process. Each version stays as it was first seen. The caller holds the lock."""
    versions = _load(workspace).marks
    for ledger in ledgers:
        versions.setdefault(ledger.last_updated, " ".join(sorted(marks_of(ledger))))
    newest = {version: versions[version] for version in sorted(versions)[-_VERSIONS_KEPT:]}
    with suppress(OSError):
        write_atomically(_path(workspace), versioned.encode({"marks": newest}), private=True)


def _path(workspace: Workspace) -> Path:
    return workspace.memory / "ledger-versions.json"


def _load(workspace: Workspace) -> _Versions:
    with suppress(WorkspaceError):  # without it, a write only removes less
        return versioned.decode(_path(workspace), read_if_present(_path(workspace)) or b"", _Versions, "")
    return _Versions()


def _mark(value: object, place: str) -> str:
    return digest(place, json.dumps(value, sort_keys=True), size=10)


def _marks(value: object, place: str) -> Iterator[str]:
    if isinstance(value, dict):
        yield _mark({}, place)
        for key, part in value.items():
            yield from _marks(part, f"{place}/{key}")
    elif isinstance(value, list):
        yield _mark([], place)
        yield from (_mark(entry, place) for entry in value)
    else:
        yield _mark(value, place)


def _merged(given: object, stored: object, read: Set[str], place: str, *, whole: bool) -> object:
    """Only a `whole` ledger removes a key by leaving it out."""

    def is_new(value: object, where: str) -> bool:
        return not read >= set(_marks(value, where))

    if isinstance(given, dict) and isinstance(stored, dict):
        merged = {}
        for key, value in (stored | given).items():
            if key in given and key in stored:
                merged[key] = _merged(value, stored[key], read, f"{place}/{key}", whole=whole)
            elif is_new(value, f"{place}/{key}") or (key in stored and (key in _SCHEMA or not whole)):
                merged[key] = value
        return merged
    if isinstance(given, list) and isinstance(stored, list):
        kept = [entry for entry in given if entry in stored or _mark(entry, place) not in read]
        first_new = next((number for number, entry in enumerate(kept) if entry not in stored), len(kept))
        others = [entry for entry in stored if entry not in given and _mark(entry, place) not in read]
        return [*kept[:first_new], *others, *kept[first_new:]]
    return given if is_new(given, place) else stored
