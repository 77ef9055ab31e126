"""What hooks leave for the background job. A record goes only when its work is done, so a job may die at any time."""

import os
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.text import digest
from neonsoul.memory.persona.store import Store
from neonsoul.store import versioned
from neonsoul.store.atomic import write_atomically

_IDLE = 30 * 60  # seconds, after which a conversation is taken to have ended without its hook
_MOST_TRIES, _TRIES_COUNT_FOR = 3, 24 * 3600


class Record(Struct, frozen=True):
    time: int
    project: tuple[str, ...] = ()
    transcript: str = ""
    said: tuple[str, ...] = ()  # of a prompt, redacted. A host may write no transcript, or write it late


@dataclass(frozen=True)
class Job:
    """The records of one conversation. Each file is named CONVERSATION.NANOSECONDS.PROCESS.EVENT.json."""

    conversation: str
    files: list[Path]

    def _ages(self, event: str = "") -> list[float]:
        parts = (path.name.split(".") for path in self.files)
        return [
            time.time() - int(part[1]) / 1e9 for part in parts if part[3] == event or not (event or part[3] == "try")
        ]

    @property
    def over(self) -> bool:
        return bool(self._ages("end")) or min(self._ages(), default=_IDLE) >= _IDLE

    @property
    def failing(self) -> bool:
        return sum(age < _TRIES_COUNT_FOR for age in self._ages("try")) >= _MOST_TRIES

    def records(self) -> list[Record]:
        return [versioned.decode(path, path.read_bytes(), Record, "delete it") for path in self.files]


def conversation_of(session: str) -> str:
    return digest(session)


def leave(store: Store, conversation: str, event: Literal["prompt", "end", "try"], record: Record) -> Path:
    path = store.folder("jobs") / f"{conversation}.{time.time_ns()}.{os.getpid()}.{event}.json"
    write_atomically(path, versioned.encode(asdict(record)), private=True)
    return path


def waiting(store: Store) -> list[Job]:
    """Oldest first."""
    found = defaultdict(list)
    for path in sorted((store.root / "jobs").glob("*.[0-9]*.*.*.json"), key=lambda path: path.name.split(".")[1]):
        if path.name.split(".")[1].isdigit():
            found[path.name.partition(".")[0]].append(path)
    return [Job(*pair) for pair in found.items()]


def due(store: Store) -> list[Job]:
    return [job for job in waiting(store) if job.over and not job.failing]
