"""Changing SOUL.md and the state together.

The new state is staged in a folder, and replacing SOUL.md is the moment of commitment. After a crash the next
command looks at SOUL.md: if it is the new one, the staged state is moved in, and otherwise it is thrown away.
The folder's name says how far the commit got.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import asdict

from neonsoul.core.evidence import Value
from neonsoul.core.text import digest
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically, write_durably
from neonsoul.store.lock import locked
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import PRIVATE, STATE_FILES, Workspace

_DRAFT, _STAGED, _DECIDED = "commit-draft", "commit-staged", "commit-decided"
_INTENT = "intent.json"


class _Intent(Value, frozen=True):
    soul: str
    generated: str  # digest of the generated part that SOUL.md is about to hold
    files: tuple[str, ...]
    replaced: str = ""  # digest of the whole SOUL.md that is to go, since its generated part may be the same


def commit(workspace: Workspace, soul_path: Path, soul: bytes | None, files: dict[str, bytes]) -> None:
    """Make SOUL.md and the state files these; what is None or absent is removed. The caller holds the lock."""
    draft = workspace.folder / _DRAFT
    replaced = _whole(soul_path) if soul != read_if_present(soul_path) else ""
    intent = _Intent(workspace.name(soul_path), digest(SoulFile.parse(soul or b"").generated), tuple(files), replaced)
    try:
        draft.mkdir()
        for name, data in {**files, _INTENT: versioned.encode(asdict(intent))}.items():
            write_durably(draft / name, data, private=name == PRIVATE)
        draft.rename(workspace.folder / _STAGED)
        if soul is None:
            soul_path.unlink(missing_ok=True)
        elif soul != read_if_present(soul_path):
            write_atomically(soul_path, soul)
    finally:
        recover(workspace)


def recover(workspace: Workspace) -> None:
    """Finish or undo a commit. The caller holds the lock."""
    draft, staged, decided = (workspace.folder / name for name in (_DRAFT, _STAGED, _DECIDED))
    shutil.rmtree(draft, ignore_errors=True)
    if staged.exists():
        intent = _intent(staged)
        path = workspace.path(intent.soul)
        done = digest(SoulFile.read(path).generated) == intent.generated and _whole(path) != intent.replaced
        staged.rename(decided if done else draft)
    if decided.exists():
        kept = _intent(decided).files
        for name in STATE_FILES:
            if name not in kept:
                (workspace.folder / name).unlink(missing_ok=True)
            elif (decided / name).exists():
                (decided / name).replace(workspace.folder / name)
        decided.rename(draft)
    shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def recovered(workspace: Workspace) -> Iterator[None]:
    """Hold the lock, with no commit half done."""
    with locked(workspace):
        recover(workspace)
        yield


def interrupted(workspace: Workspace) -> bool:
    """Whether a commit is under way or was cut short."""
    return any((workspace.folder / name).exists() for name in (_STAGED, _DECIDED))


def settle(workspace: Workspace) -> None:
    """Before reading without the lock: see that no commit is half done."""
    if interrupted(workspace):
        with recovered(workspace):
            pass


def _whole(path: Path) -> str:
    return digest(repr(read_if_present(path)))


def _intent(folder: Path) -> _Intent:
    path = folder / _INTENT
    return versioned.decode(path, read_if_present(path) or b"", _Intent, f"delete {folder}")
