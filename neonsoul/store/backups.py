"""Copies of SOUL.md and the state from before each change. The TypeScript original's backups share the folder."""

import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import asdict

from neonsoul.core.evidence import Value
from neonsoul.core.state import SOUL_NAME
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_durably
from neonsoul.store.workspace import STATE_FILES, Workspace

KEPT = 20
ORIGINAL = "the TypeScript original"
_MANIFEST = "backup.json"
_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z")


class Backup(Value, frozen=True):
    """The files as they were before `reason`. The id is the UTC time, in the original's spelling."""

    id: str
    reason: str
    output: str = SOUL_NAME
    own_text_after: str | None = None  # set when the change replaced hand-written text: what stood there next


def create(workspace: Workspace, soul_path: Path, reason: str, own_text_after: str | None = None) -> Backup:
    """Copy the present files. The caller holds the lock."""
    home = workspace.folder / "backups"
    backup = Backup(_fresh_id(home), reason, workspace.name(soul_path), own_text_after)
    draft = home / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for name, path in {SOUL_NAME: soul_path, **{name: workspace.folder / name for name in STATE_FILES}}.items():
        if (data := read_if_present(path)) is not None:
            write_durably(draft / name, data, private=True)
    write_durably(draft / _MANIFEST, versioned.encode(asdict(backup)))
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
            backup = versioned.decode(folder / _MANIFEST, data, Backup, "delete that backup's folder")
            found.append(Backup(folder.name, backup.reason, backup.output, backup.own_text_after))
        elif (folder / SOUL_NAME).is_file():
            found.append(Backup(folder.name, ORIGINAL))
    return found


def folder_of(workspace: Workspace, backup: Backup) -> Path:
    return workspace.folder / "backups" / backup.id


def contents(workspace: Workspace, backup: Backup) -> tuple[bytes | None, dict[str, bytes]]:
    """A backup's SOUL.md, if there was one, and its state files."""
    folder = folder_of(workspace, backup)
    paths = [folder / name for name in (SOUL_NAME, *STATE_FILES)]
    files = {path.name: path.read_bytes() for path in paths if path.is_file() and not path.is_symlink()}
    return files.pop(SOUL_NAME, None), files


def is_current(workspace: Workspace, backup: Backup) -> bool:
    soul, files = contents(workspace, backup)
    present = {name: read_if_present(workspace.folder / name) for name in STATE_FILES}
    return soul == read_if_present(workspace.path(backup.output)) and all(files.get(n) == present[n] for n in present)


def _fresh_id(home: Path) -> str:
    now = datetime.now(UTC)
    while (home / (name := f"{now:%Y-%m-%dT%H-%M-%S}-{now.microsecond // 1000:03}Z")).exists():
        now += timedelta(milliseconds=1)
    return name
