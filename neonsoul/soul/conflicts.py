"""Mending what git leaves when two branches have each regenerated the soul.

A merge of the state's lines could cite what neither branch judged. So our side's state is taken whole, and the run
that follows reads the other side's notes as new. Only what it could not read again is carried over.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.state import PENDING, Reach, State
from neonsoul.soul.config import load_config
from neonsoul.soul.further import in_every_clone
from neonsoul.soul.outputs import body_of, carrying
from neonsoul.soul.publish import state_files_of
from neonsoul.store import state_files
from neonsoul.store.atomic import read_if_present
from neonsoul.store.commit import commit, recovered
from neonsoul.store.git import Git
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.state_files import Stored
from neonsoul.store.workspace import FOLDER, PRIVATE, Workspace

MENDED = "the merge conflicts in the generated files were mended; `git add` those files, and go on with the merge"
_UNDER_WAY = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")
_FURTHEST = 50  # commits that may have been made with the markers in them


class _Sides(NamedTuple):
    ours: str
    theirs: str | None
    base: str | None


def mend(workspace: Workspace) -> None:
    """It makes no backup, since git has both sides, and a purge could not clear a file with conflicts in it."""
    with recovered(workspace):
        conflicted = state_files.has_conflicts(partial(_on_disk, workspace))
        stored, sides = _merged(workspace) if conflicted else (state_files.load(workspace.folder), [])
        config, *earlier = (load_config(workspace, choices=state) for state in (stored.state, *sides))
        saved = replace(stored.state.saved, output=config.saved.output)
        stored = replace(stored, state=replace(stored.state, saved=saved, decisions=PENDING))
        state, _, files = state_files_of(stored, workspace.root, config.output, partial(in_every_clone, workspace))
        if not stored.exists:
            files = {name: data for name, data in files.items() if name == PRIVATE}
        paths = {path for one in (config, *earlier) for path in (one.output, *one.further.recorded)}
        contents = {path: _mended(workspace, state, path) for path in sorted(paths)}
        commit(workspace, config.output, contents.pop(config.output), files, contents)


def _mended(workspace: Workspace, state: State, path: Path) -> bytes | None:
    """An edit by hand that is in no conflict stays, for the run to stop on."""
    file, name = SoulFile.read(path), workspace.name(path)
    record, body = next((one for one in state.also if one.file == name), None), body_of(state, workspace, path)
    if not file.conflicted:
        return file.to_bytes() if file.edited or file.stray_marker else carrying(path, file, body, record)
    ours, theirs = file.sides()
    if ours.own_text.split() != theirs.own_text.split() or ours.stray_marker:
        raise WorkspaceError(
            f"the hand-written text of {name} has a merge conflict too; settle that, keep either generated part, "
            "and run `neon-soul synthesize --discard-edits`"
        )
    return carrying(path, ours, body, record) if body or ours.generated else ours.to_bytes()


def _merged(workspace: Workspace) -> tuple[Stored, list[State]]:
    """The state to go on from, and those of the two sides."""
    git = Git.needed(
        workspace.root, f"put one side of the merge conflicts in {FOLDER} back, or run `neon-soul rollback`"
    )
    sides = _sides(git)
    if not (ours := _stored_at(workspace, git, sides.ours)).exists:
        raise WorkspaceError(f"{FOLDER} holds merge conflict markers, and git has no soul; run `neon-soul rollback`")
    if sides.theirs:
        with suppress(WorkspaceError):  # a side that can't be read has nothing to give
            theirs = _stored_at(workspace, git, sides.theirs)
            base = _stored_at(workspace, git, sides.base).state if sides.base else State()
            if theirs.exists:
                return replace(ours, state=_with_theirs(ours.state, theirs.state, base)), [ours.state, theirs.state]
    return ours, []


def _sides(git: Git) -> _Sides:
    """Of the merge that is under way, or of one that was committed with its markers."""
    theirs = next(filter(None, map(git.commit_of, _UNDER_WAY)), None)
    for line in git.text("rev-list", "--first-parent", "--parents", f"-{_FURTHEST}", "HEAD", "--").splitlines():
        ours, *parents = line.split()
        if not state_files.has_conflicts(partial(_committed, git, ours)):
            return _Sides(ours, theirs, theirs and git.text("merge-base", ours, theirs, ok=(0, 1)))
        theirs = parents[1] if len(parents) > 1 else None
    raise WorkspaceError(f"no recent commit has {FOLDER} without merge conflict markers; run `neon-soul rollback`")


def _on_disk(workspace: Workspace, name: str) -> bytes | None:
    return read_if_present(workspace.folder / name)


def _committed(git: Git, revision: str, name: str) -> bytes | None:
    return git.read(revision, f"{FOLDER}/{name}")


def _stored_at(workspace: Workspace, git: Git, revision: str) -> Stored:
    def read(name: str) -> bytes | None:
        return _on_disk(workspace, name) if name == PRIVATE else _committed(git, revision, name)

    return state_files.load_from(read, workspace.folder)


def _with_theirs(ours: State, theirs: State, base: State) -> State:
    """With the choices that they changed, and their new evidence from private sources and expired transcripts."""
    known = ours.passage_keys | base.passage_keys
    signals = [s for s in theirs.signals if s.key not in known and any(p.private or p.archived for p in s.places)]
    needed = {link.principle for signal in signals for link in signal.links} - {p.key for p in ours.principles}
    listed = {record.file for record in (*ours.sources, *base.sources)}
    records = [replace(r, digest="") for r in theirs.sources if r.private and r.file not in listed]
    choices = {
        name: getattr(theirs.saved, name)
        for name in ("include_soul", "format", "memory", "output")
        if getattr(ours.saved, name) == getattr(base.saved, name)
    }
    before, now = ({file.file for file in side.also if file.reach is Reach.SHARED} for side in (base, theirs))
    also = {file.file: file for file in theirs.also if file.file in now - before}
    also |= {file.file: file for file in ours.also if file.file not in before - now}
    saved = replace(ours.saved, **choices)
    return replace(
        ours,
        saved=saved,
        private_folders=(theirs if saved.memory == theirs.saved.memory else ours).private_folders,
        signals=(*ours.signals, *signals),
        principles=(*ours.principles, *(principle for principle in theirs.principles if principle.key in needed)),
        sources=tuple(sorted((*ours.sources, *records), key=lambda record: record.file)),
        also=tuple(also[name] for name in sorted(also)),
    )
