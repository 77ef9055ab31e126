"""The persona store's folder: its lock, its event log, and the little state that is not in the blocks."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.clock import now, stamp
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import append_line, read_if_present, write_atomically
from neonsoul.store.lock import file_lock

EVENTS = "events/memory-events.jsonl"


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    time: str
    type: str
    id: str = ""
    text: str = ""
    project: str = ""
    source: str = ""
    quote: str = ""  # the user's words, since hosts delete their transcripts
    confidence: float | None = None
    reason: str = ""


class Bookkeeping(Struct):
    dropped: dict[str, int] = {}  # when each item was deleted, replaced or closed. What was said before stays out
    covered: list[str] = []  # digests of the ledger's entries for which the blocks speak
    engine: str = ""  # the last one that `consolidate` was given
    spent: dict[str, int] = {}  # the background jobs' requests, by day
    forgotten: int = 0  # how many of the ledger's forgotten things have been taken out of the blocks


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def at(cls, given: str | os.PathLike[str] | None = None) -> "Store":
        return cls((homes.persona_home() if given is None else Path(given).expanduser()).resolve())

    @property
    def personality(self) -> Path:
        return self.root / "personality.md"

    @property
    def exists(self) -> bool:
        return self.personality.exists() or (self.root / EVENTS).exists()

    @property
    def is_own_folder(self) -> bool:
        """As against some other workspace, to which `remember` has added blocks."""
        return self.personality.exists() or (
            self.exists and (self.root / "jobs").exists() and not (self.root / "memory").exists()
        )

    def folder(self, name: str) -> Path:
        """One of the working folders. They hold words from conversations, so git is told to leave them."""
        if not (ignore := self.root / name / ".gitignore").exists():
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            ignore.parent.mkdir(mode=0o700, exist_ok=True)
            ignore.write_text("*\n")
        return ignore.parent

    def locked(self, seconds: float = 30) -> AbstractContextManager[None]:
        """Held only while the blocks or the bookkeeping are rewritten, never while a model works."""
        return file_lock(self.folder("index") / "lock", seconds, f"another run is writing to {self.root}; try again")

    def log(self, kind: str, **fields: str | float) -> None:
        event = msgspec.convert({"version": 1, "time": stamp(now()), "type": kind, **fields}, Event)
        append_line(self.folder("events") / Path(EVENTS).name, msgspec.json.encode(event))

    def events(self) -> Iterator[Event]:
        for line in (read_if_present(self.root / EVENTS) or b"").splitlines():
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                yield msgspec.json.decode(line, type=Event)

    def bookkeeping(self) -> Bookkeeping:
        data = read_if_present(path := self.root / "index" / "bookkeeping.json")
        return versioned.decode(path, data, Bookkeeping, "delete it") if data else Bookkeeping()

    @contextmanager
    def changing(self) -> Iterator[Bookkeeping]:
        with self.locked():
            yield (kept := self.bookkeeping())
            write_atomically(self.root / "index" / "bookkeeping.json", versioned.encode(asdict(kept)))
