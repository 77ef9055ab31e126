"""Changing SOUL.md, the further files and the state together.

The new state is staged in a folder, and replacing SOUL.md is the moment of commitment. After a crash the next
command looks at SOUL.md: if it is the new one, the staged state is moved in, and otherwise it is thrown away.
The folder's name says how far the commit got. Each further file is drafted beside itself beforehand, and goes the
way of the state.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import asdict

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Value
from neonsoul.core.text import digest
from neonsoul.store import versioned
from neonsoul.store.atomic import draft_of, read_if_present, write_atomically, write_draft, write_durably
from neonsoul.store.lock import locked
from neonsoul.store.settings_files import load_consent
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import PRIVATE, STATE_FILES, Workspace

_DRAFT, _STAGED, _DECIDED = "commit-draft", "commit-staged", "commit-decided"
_INTENT = "intent.json"
_VERSION = 2


class _Further(Value, frozen=True):
    file: str
    whole: str  # digests of the file as it was
    generated: str
    goes: bool = False


class _Intent(Value, frozen=True):
    soul: str
    generated: str  # digest of the generated part that SOUL.md is about to hold
    files: tuple[str, ...]
    replaced: str = ""  # digest of the whole SOUL.md that is to go, since its generated part may be the same
    further: tuple[_Further, ...] = ()


def commit(
    workspace: Workspace,
    soul_path: Path,
    soul: bytes | None,
    files: dict[str, bytes],
    further: Mapping[Path, bytes | None] | None = None,
) -> None:
    """Make all these files so; what is None, and a state file that is absent, is removed. The caller holds the lock."""
    draft = workspace.folder / _DRAFT
    replaced = _whole(soul_path) if soul != read_if_present(soul_path) else ""
    changed = {path: data for path, data in (further or {}).items() if data != read_if_present(path)}
    before = tuple(
        _Further(workspace.name(path), _whole(path), digest(SoulFile.read(path).generated), data is None)
        for path, data in changed.items()
    )
    generated = digest(SoulFile.parse(soul or b"").generated)
    intent = _Intent(workspace.name(soul_path), generated, tuple(files), replaced, before)
    try:
        draft.mkdir()
        for name, data in {**files, _INTENT: versioned.encode(asdict(intent), _VERSION)}.items():
            write_durably(draft / name, data, private=name == PRIVATE)
        for path, contents in changed.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_draft(path, contents or b"")  # also for one that goes, to learn now if its folder is read-only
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
    _discard(workspace, draft)
    if staged.exists():
        intent = _intent(staged)
        path = workspace.path(intent.soul)
        done = digest(SoulFile.read(path).generated) == intent.generated and _whole(path) != intent.replaced
        staged.rename(decided if done else draft)
    if decided.exists():
        kept = _intent(decided).files
        for path, file in _further(workspace, decided):
            _move_in(path, file)
        for name in STATE_FILES:
            if name not in kept:
                (workspace.folder / name).unlink(missing_ok=True)
            elif (decided / name).exists():
                (decided / name).replace(workspace.folder / name)
        decided.rename(draft)
    _discard(workspace, draft)


def _discard(workspace: Workspace, folder: Path) -> None:
    if folder.exists():
        with suppress(WorkspaceError):  # no file is drafted before the intent is whole
            for path, _ in _further(workspace, folder):
                with suppress(OSError):
                    draft_of(path).unlink()
        shutil.rmtree(folder, ignore_errors=True)


def _further(workspace: Workspace, folder: Path) -> Iterator[tuple[Path, _Further]]:
    """The folder may come from a pull request, like the rest of the state."""
    for file in _intent(folder).further:
        path = Path(os.path.realpath(workspace.path(file.file)))
        if workspace.may_hold_soul(path) or str(path) in load_consent(workspace).paths:
            yield path, file


def _move_in(path: Path, file: _Further) -> None:
    """What a person has written in the file since it was drafted stays."""
    draft, now = draft_of(path), SoulFile.read(path)
    if draft.is_symlink() or not draft.exists():
        return
    if _whole(path) != file.whole:
        if digest(now.generated) == file.generated and not now.stray_marker and path.exists():
            write_atomically(path, now.with_generated(SoulFile.read(draft).generated).to_bytes())
    elif file.goes:
        path.unlink(missing_ok=True)
    else:
        draft.replace(path)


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
    return versioned.decode(path, read_if_present(path) or b"", _Intent, f"delete {folder}", _VERSION)
