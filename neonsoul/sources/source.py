"""One thing to read: a file, or one session in a database."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from neonsoul.core.errors import UnreadableError
from neonsoul.sources import limits


class Kind(StrEnum):
    NOTE = "note"
    BLOCK = "persona block"  # a note in the user's own words
    JSONL = "transcript"
    DATABASE = "database"
    PLUGIN = "plugin"


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # relative to the workspace; a session's ends in `#ID`
    path: Path
    kind: Kind
    digest: str
    size: int  # how far it is read: bytes, or a session's last row
    private: bool
    session: str = ""
    text: str | None = None  # what is read in place of the file

    @property
    def transcript(self) -> bool:
        return self.kind not in (Kind.NOTE, Kind.BLOCK)


def read_bytes(path: Path) -> bytes:
    """A note's bytes."""
    try:
        if not path.is_file():
            raise UnreadableError("not a regular file")
        limits.refuse_past(path.stat().st_size, limits.NOTE_BYTES, "its size")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from None
