"""What this machine has learned about the memory files, so that it need not read them again. It is only a cache."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from neonsoul.store.atomic import write_atomically

_VERSION = 1
_SETTLED_NS = 2 * 10**9  # a file this fresh could change again within one tick of the file system's clock


class Cursor(Struct, frozen=True):
    """Where the reading of a transcript stopped."""

    digest: str  # of the source as it was then
    size: int
    offset: int  # in bytes, after the last whole record
    line: int  # the lines before the offset, or the last row
    talk: str  # what its reader had gathered, as JSON


class Scan(Struct):
    version: int = _VERSION
    rules: str = ""  # under which the cursors and refusals were made
    digests: dict[str, tuple[str, str]] = {}
    cursors: dict[str, Cursor] = {}
    refused: dict[str, tuple[str, str]] = {}

    def digest_of(self, name: str, status: os.stat_result) -> str | None:
        signature, digest = self.digests.get(name, ("", None))
        return digest if signature == _signature(status) else None

    def note(self, name: str, status: os.stat_result, digest: str) -> None:
        if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NS:
            self.digests[name] = _signature(status), digest


def load(path: Path, rules: str) -> Scan:
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        scan = msgspec.json.decode(path.read_bytes(), type=Scan)
        if scan.version == _VERSION and scan.rules == rules:
            return scan
    return Scan(rules=rules)


def save(path: Path, scan: Scan, names: set[str]) -> None:
    """Keep what is known of the named sources. The caller holds the lock."""
    for known in (scan.digests, scan.cursors, scan.refused):
        for name in known.keys() - names:
            del known[name]
    with suppress(OSError):
        write_atomically(path, msgspec.json.encode(scan), private=True)


def _signature(status: os.stat_result) -> str:
    """Nobody can set an inode or its change time, so an entry that came with a checkout matches nothing."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
