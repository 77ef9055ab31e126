"""Copies of the outputs and the state from before each change. The TypeScript original's backups share the folder."""

import re
import shutil
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import asdict, replace

from neonsoul.core.evidence import Value
from neonsoul.core.state import SOUL_NAME
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_durably
from neonsoul.store.workspace import STATE_FILES, Workspace

KEPT = 20
ORIGINAL = "the TypeScript original"
_MANIFEST = "backup.json"
_VERSION = 2
_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z")


class Backup(Value, frozen=True):
    """The files as they were before `reason`. The id is the UTC time, in the original's spelling."""

    id: str
    reason: str
    output: str = SOUL_NAME
    own_text_after: str | None = None  # set when the change replaced hand-written text: what stood there next
    further: tuple[str, ...] = ()  # the other files that had the soul or were about to get it, even if absent


def create(
    workspace: Workspace, soul_path: Path, further: Iterable[Path], reason: str, own_text_after: str | None = None
) -> Backup:
    """Copy the present files. The caller holds the lock."""
    home = workspace.folder / "backups"
    backup = Backup(
        _fresh_id(home), reason, workspace.name(soul_path), own_text_after, tuple(map(workspace.name, further))
    )
    draft = home / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    paths = {copy: workspace.path(name) for name, copy in copies_in(backup).items()}
    for name, path in (paths | {name: workspace.folder / name for name in STATE_FILES}).items():
        if (data := read_if_present(path)) is not None:
            write_durably(draft / name, data, private=True)
    write_durably(draft / _MANIFEST, versioned.encode(asdict(backup), _VERSION))
    draft.rename(home / backup.id)
    return backup


def prune(workspace: Workspace) -> None:
    """Drop our oldest backups, but none that may be the only copy of hand-written text."""
    routine = [b for b in listing(workspace) if b.reason != ORIGINAL and b.own_text_after is None]
    for backup in routine[KEPT:]:
        shutil.rmtree(folder_of(workspace, backup))


def listing(workspace: Workspace) -> list[Backup]:
    """Newest first."""
    found = []
    for folder in sorted((workspace.folder / "backups").glob("*"), reverse=True):
        if not _NAME.fullmatch(folder.name):
            continue
        if data := read_if_present(folder / _MANIFEST):
            backup = versioned.decode(folder / _MANIFEST, data, Backup, "delete that backup's folder", _VERSION)
            found.append(replace(backup, id=folder.name))
        elif (folder / SOUL_NAME).is_file():
            found.append(Backup(folder.name, ORIGINAL))
    return found


def folder_of(workspace: Workspace, backup: Backup) -> Path:
    return workspace.folder / "backups" / backup.id


def copies_in(backup: Backup) -> dict[str, str]:
    """What each output is called in the backup's folder."""
    return {name: f"further-{n}.md" for n, name in enumerate(backup.further, 1)} | {backup.output: SOUL_NAME}


def contents(workspace: Workspace, backup: Backup) -> tuple[dict[str, bytes | None], dict[str, bytes]]:
    """A backup's outputs, with None for one that did not exist, and its state files."""
    folder, copies = folder_of(workspace, backup), copies_in(backup)
    paths = [folder / name for name in (*copies.values(), *STATE_FILES)]
    files = {path.name: path.read_bytes() for path in paths if path.is_file() and not path.is_symlink()}
    return {name: files.pop(copy, None) for name, copy in copies.items()}, files


def is_current(workspace: Workspace, backup: Backup) -> bool:
    outputs, files = contents(workspace, backup)
    same_state = all(files.get(name) == read_if_present(workspace.folder / name) for name in STATE_FILES)
    return same_state and all(data == read_if_present(workspace.path(name)) for name, data in outputs.items())


def _fresh_id(home: Path) -> str:
    now = datetime.now(UTC)
    while (home / (name := f"{now:%Y-%m-%dT%H-%M-%S}-{now.microsecond // 1000:03}Z")).exists():
        now += timedelta(milliseconds=1)
    return name
