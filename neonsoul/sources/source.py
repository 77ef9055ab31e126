"""One thing to read (a file, or one session in a database), and how large it may be."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from neonsoul.core.errors import UnreadableError

# Each limit is far above real use, and a file that is past one is refused whole.
MIB = 2**20
NOTE_BYTES = 64 * MIB
NOTE_LINE = MIB  # characters
TRANSCRIPT_BYTES = 2048 * MIB
DECOMPRESSED_BYTES = 512 * MIB
RECORD_BYTES = 64 * MIB  # a line or a row, which may hold images
RECORDS = 5_000_000
JSON_DEPTH = 200
YAML_DEPTH = 50


class SourceKind(StrEnum):
    NOTE = "note"
    BLOCK = "persona block"  # a note in the user's own words
    JSONL = "transcript"
    DATABASE = "database"
    PLUGIN = "plugin"


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # relative to the workspace; a session's ends in `#ID`
    path: Path
    kind: SourceKind
    digest: str
    size: int  # how far it is read: bytes, or a session's last row
    private: bool
    session: str = ""
    text: str | None = None  # what is read in place of the file

    @property
    def transcript(self) -> bool:
        return self.kind not in (SourceKind.NOTE, SourceKind.BLOCK)


def read_bytes(path: Path) -> bytes:
    """A note's bytes."""
    try:
        if not path.is_file():
            raise UnreadableError("not a regular file")
        refuse_past(path.stat().st_size, NOTE_BYTES, "its size")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from None


def refuse_past(size: int, limit: int, what: str) -> None:
    if size > limit:
        bound = f"{limit // MIB:,} MiB" if limit % MIB == 0 else f"{limit:,}"
        raise UnreadableError(f"{what} is past the limit of {bound}; split it, or exclude it in the settings")
