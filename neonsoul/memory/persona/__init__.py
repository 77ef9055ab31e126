"""The persona store's folder: its lock, its event log, and the jobs that hooks leave.

Every hook imports this, so it stays light.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.clock import now, stamp
from neonsoul.core.text import digest
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import append_line, read_if_present, write_atomically
from neonsoul.store.lock import file_lock

EVENTS, WHAT_CHANGED = "events/memory-events.jsonl", "what-changed.md"
_IDLE = 30 * 60  # seconds, after which a conversation is taken to have ended without its hook
_MOST_TRIES, _TRIES_COUNT_FOR = 3, 24 * 3600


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
class PersonaStore:
    root: Path

    @classmethod
    def at(cls, given: str | os.PathLike[str] | None = None) -> "PersonaStore":
        return cls((homes.persona_home() if given is None else Path(given).expanduser()).resolve())

    @property
    def personality(self) -> Path:
        return self.root / "personality.md"

    @property
    def exists(self) -> bool:
        return self.personality.exists() or (self.root / EVENTS).exists()

    @property
    def is_own_folder(self) -> bool:
        """False for an ordinary workspace to which `remember` has added blocks."""
        has_only_jobs = (self.root / "jobs").exists() and not (self.root / "memory").exists()
        return self.personality.exists() or (self.exists and has_only_jobs)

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

    def events(self) -> list[Event]:
        return versioned.read_json_lines(self.root / EVENTS, Event)

    def bookkeeping(self) -> Bookkeeping:
        data = read_if_present(path := self.root / "index" / "bookkeeping.json")
        return versioned.decode(path, data, Bookkeeping, "delete it") if data else Bookkeeping()

    @contextmanager
    def changing(self) -> Iterator[Bookkeeping]:
        with self.locked():
            yield (kept := self.bookkeeping())
            write_atomically(self.root / "index" / "bookkeeping.json", versioned.encode(asdict(kept)))


class Change(Struct, frozen=True):
    what: str  # added, opened, closed, expired, replaced, merged, conflict, forgotten, edited or deleted
    id: str
    text: str
    project: str
    earlier: str = ""


class Consolidation(Struct, frozen=True, kw_only=True):
    status: Literal["written", "unchanged", "waiting", "napping"]
    engine: str
    conversations: int
    changes: list[Change]
    queued: int
    model_requests: int
    requests: list[str]
    warnings: list[str]


class HookRecord(Struct, frozen=True):
    time: int
    project: tuple[str, ...] = ()
    transcript: str = ""
    said: tuple[str, ...] = ()  # of a prompt, redacted. A host may write no transcript, or write it late


@dataclass(frozen=True)
class Job:
    """The records of one conversation. Each file is named CONVERSATION.NANOSECONDS.PROCESS.EVENT.json.

    A record goes only when its work is done, so the background job may die at any time.
    """

    conversation: str
    files: list[Path]

    def _ages(self, *events: str) -> list[float]:
        names = (path.name.split(".") for path in self.files)
        return [time.time() - int(parts[1]) / 1e9 for parts in names if parts[3] in events]

    @property
    def over(self) -> bool:
        return bool(self._ages("end")) or min(self._ages("prompt", "end"), default=_IDLE) >= _IDLE

    @property
    def failing(self) -> bool:
        return sum(age < _TRIES_COUNT_FOR for age in self._ages("try")) >= _MOST_TRIES

    def records(self) -> list[HookRecord]:
        return [versioned.decode(path, path.read_bytes(), HookRecord, "delete it") for path in self.files]


def conversation_of(session: str) -> str:
    return digest(session)


def leave_record(
    store: PersonaStore, conversation: str, event: Literal["prompt", "end", "try"], record: HookRecord
) -> Path:
    path = store.folder("jobs") / f"{conversation}.{time.time_ns()}.{os.getpid()}.{event}.json"
    write_atomically(path, versioned.encode(asdict(record)), private=True)
    return path


def waiting_jobs(store: PersonaStore) -> list[Job]:
    """Oldest first."""
    paths = defaultdict(list)
    for path in sorted((store.root / "jobs").glob("*.[0-9]*.*.*.json"), key=lambda path: path.name.split(".")[1]):
        if path.name.split(".")[1].isdigit():
            paths[path.name.partition(".")[0]].append(path)
    return [Job(*pair) for pair in paths.items()]


def due_jobs(store: PersonaStore) -> list[Job]:
    return [job for job in waiting_jobs(store) if job.over and not job.failing]
