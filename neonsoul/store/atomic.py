"""Writing one file so that it is always whole."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

OWNER_ONLY = 0o600


def write_durably(path: Path, data: bytes, *, private: bool = False) -> None:
    if private:
        path.touch(OWNER_ONLY)
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """Replace the file in one step. Only its owner can read a private one, and any other keeps its permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_draft(path, data, private=private).replace(path)
    finally:
        draft_of(path).unlink(missing_ok=True)


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.neon-soul-draft")


def write_draft(path: Path, data: bytes, *, private: bool = False) -> Path:
    """Beside the file, so that only a rename is left to do."""
    (draft := draft_of(path)).unlink(missing_ok=True)
    write_durably(draft, data, private=private)
    if path.exists() and not private:
        shutil.copymode(path, draft)
    return draft


def private_database(path: Path) -> Path:
    """SQLite gives its journal the mode of the database, so that is made first."""
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(OWNER_ONLY)
    return path


def close_to_others(path: Path) -> None:
    """Take every right of other users from a file, or from a folder and all in it."""
    for one in (path, *path.rglob("*")):
        with suppress(FileNotFoundError, PermissionError):
            if not one.is_symlink() and (mode := one.stat().st_mode) & 0o077:
                one.chmod(mode & 0o700)


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def append_line(path: Path, line: bytes) -> None:
    """In one write, so that many processes can append at once. A line that was cut short does not spoil the next."""
    path.touch(OWNER_ONLY)
    with path.open("a+b", buffering=0) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" + line + b"\n" if torn else line + b"\n")
