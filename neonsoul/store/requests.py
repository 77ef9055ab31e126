"""The folder in which one job of an `agent` run leaves its requests, and what it must remember between rounds."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import asdict

from neonsoul.core.evidence import Value
from neonsoul.store import versioned
from neonsoul.store.atomic import write_atomically
from neonsoul.store.workspace import Workspace

Job = Literal["soul", "check", "ledger", "graph", "persona"]
_PIN = "transcripts.pin"
_ABANDONED_AFTER = 24 * 3600


class Pin(Value, frozen=True):
    """What the first round read. The calling agent's transcript grows as it answers, so later rounds read no more."""

    sizes: dict[str, int] = {}  # noqa: RUF012 (msgspec copies it) of the transcripts
    sentences: tuple[str, ...] = ()  # their keys


@dataclass(frozen=True)
class RequestFolder:
    path: Path

    @classmethod
    def of(cls, workspace: Workspace, job: Job) -> "RequestFolder":
        return cls(workspace.requests if job == "soul" else workspace.requests / job)

    def pinned(self) -> Pin | None:
        path = self.path / _PIN
        if not path.is_file() or time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
            return None
        return versioned.decode(path, path.read_bytes(), Pin, "delete it")

    def pin(self, pin: Pin) -> None:
        write_atomically(self.path / _PIN, versioned.encode(asdict(pin)), private=True)

    def clear(self) -> None:
        """A folder inside belongs to another job, which may still wait for its replies."""
        for path in self.path.glob("*"):
            if path.is_file():
                path.unlink()
        with suppress(OSError):
            self.path.rmdir()
