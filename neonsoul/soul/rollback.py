"""Going back to a backup, all outputs and the state together. A rollback makes a backup too, so it can be undone."""

import dataclasses
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.state import ALIASES_SINCE, PENDING, State
from neonsoul.soul.config import load_config, recorded_output
from neonsoul.soul.decisions import apply_decisions_since
from neonsoul.soul.outputs import Contents, body_of, carrying, left_behind, with_front_matter
from neonsoul.soul.publish import publish, render
from neonsoul.soul.result import BackupInfo, Rollback
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.store import backups, state_files
from neonsoul.store.commit import commit, recovered
from neonsoul.store.settings_files import load_consent
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace


def list_backups(workspace: Workspace) -> list[BackupInfo]:
    return [BackupInfo(id=backup.id, made_before=backup.reason) for backup in backups.listing(workspace)]


def rollback(workspace: Workspace, wanted: str | None) -> Rollback:
    _pick(workspace, wanted)  # fail before the lock makes our folder
    with recovered(workspace):
        backup = _pick(workspace, wanted)
        path = recorded_output(workspace, backup.output, load_consent(workspace))
        outputs, files = backups.contents(workspace, backup)
        saved, state = outputs.pop(backup.output), _state_in(workspace.folder)
        further = _further_files(workspace, state, backup, outputs)
        further.pop(path, None)
        now, then = _present(workspace, state, path), SoulFile.parse(saved or b"")
        whole = backup.reason == backups.ORIGINAL or backup.own_text_after is not None
        restored = _whole_file(now, then, backup.own_text_after) if whole else _generated_part(now, then, backup.output)
        undo = backups.create(workspace, path, further, "rollback", restored.own_text if whole else None)
        data = restored.to_bytes()
        commit(workspace, path, data if data or saved is not None else None, files, further)
        _keep_decisions(workspace)
    return Rollback(restored=backup.id, undo=undo.id, output=str(path))


def _keep_decisions(workspace: Workspace) -> None:
    """An older state must not bring back what the owner has since had forgotten, or has made private."""
    with suppress(WorkspaceError):  # a backup may hold a hand edit or a damaged state; the next run says so
        snapshot = take_snapshot(workspace)
        state = apply_decisions_since(snapshot.state, snapshot.state, snapshot.decisions)
        names_private_files = state.version < ALIASES_SINCE and any(state.files.values())
        if snapshot.stored.exists and (state != snapshot.state or snapshot.exposed or names_private_files):
            publish(snapshot, render(snapshot, replace(state, decisions=PENDING)), backup_reason=None)


def _pick(workspace: Workspace, wanted: str | None) -> backups.Backup:
    known = backups.listing(workspace)
    if not known:
        raise WorkspaceError(f"{workspace.root} has no backups; each run that changes something makes one")
    if wanted is None:  # a change that was cut short has left a backup of what is still here
        return next((backup for backup in known if not backups.is_current(workspace, backup)), known[0])
    found = [backup for backup in known if backup.id.startswith(wanted)]
    if len(found) != 1:
        problem = "several backups start with" if found else "no backup is named"
        raise WorkspaceError(f"{problem} {wanted!r}; `neon-soul rollback --list` shows them")
    return found[0]


def _state_in(folder: Path) -> State:
    try:
        return state_files.load(folder).state
    except WorkspaceError:  # a damaged state is one reason to roll back
        return State()


def _present(workspace: Workspace, state: State, path: Path) -> SoulFile:
    file = SoulFile.read(path)
    return file if file.generated else file.mended(body_of(state, workspace, path))


def _further_files(
    workspace: Workspace, state: State, backup: backups.Backup, saved: dict[str, bytes | None]
) -> Contents:
    """Each gets its generated part of that time. One that has gained the soul since then loses it."""
    consent, records = load_consent(workspace), {file.file: file for file in state.also}
    paths = {}
    for name, data in saved.items():
        with suppress(WorkspaceError):  # one that may not be written here is no reason to keep the others as they are
            paths[recorded_output(workspace, name, consent)] = data
    carrying_now = [path for path, _ in left_behind(workspace, set())]
    with suppress(WorkspaceError):
        config = load_config(workspace)
        carrying_now += [config.output, *config.further.recorded]
    output_then = workspace.path(_state_in(backups.folder_of(workspace, backup)).saved.output)
    contents: Contents = {}
    for path in dict.fromkeys([*paths, *(path for path in carrying_now if path != output_then)]):
        name, now, then = workspace.name(path), _present(workspace, state, path), SoulFile.parse(paths.get(path) or b"")
        if then.generated:
            contents[path] = _generated_part(
                with_front_matter(path, now) if now.to_bytes() else now, then, name
            ).to_bytes()
        elif now.generated and paths.get(path) is not None and now.own_text.strip() == then.own_text.strip():
            contents[path] = paths[path]
        else:
            contents[path] = carrying(path, now, "", records.get(name))
    return contents


def _generated_part(now: SoulFile, then: SoulFile, name: str) -> SoulFile:
    if now.own_text.strip() == then.own_text.strip() or not now.to_bytes():
        return then
    if now.stray_marker:
        raise WorkspaceError(
            f"{name} has lost a marker and its generated part was edited, so that part can't be told from yours; "
            "put the marker back, or delete the generated part and the other marker"
        )
    return now.with_generated(then.generated)


def _whole_file(now: SoulFile, then: SoulFile, own_text_after: str | None) -> SoulFile:
    """The saved file, followed by any lines that were written by hand since it was replaced."""
    if own_text_after is None:
        return then
    known = {*own_text_after.splitlines(), *then.own_text.splitlines()}
    newer = [line for line in now.own_text.splitlines() if line.strip() and line not in known]
    if not newer:
        return then
    return dataclasses.replace(then, after="\n".join([then.after, *newer, ""]))
