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
from neonsoul.soul.outputs import Contents, body_of, carrying
from neonsoul.soul.publish import state_files_of
from neonsoul.sources.hand_written import HAND_WRITTEN_FILES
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
        stored = _merged(workspace) if conflicted else state_files.load(workspace.folder)
        config = load_config(workspace, choices=stored.state)
        saved = replace(stored.state.saved, output=config.saved.output)
        stored = replace(stored, state=replace(stored.state, saved=saved, decisions=PENDING))
        state, _, files = state_files_of(stored, workspace.root, config.output, partial(in_every_clone, workspace))
        usual = (path for name in HAND_WRITTEN_FILES if (path := workspace.root / name).resolve() == path)
        paths = {config.output, *config.further.recorded, *filter(Path.is_file, usual)}
        contents = _without_conflicts(workspace, state, paths, {config.output, *config.further.wanted})
        soul = contents.pop(config.output, read_if_present(config.output))
        commit(workspace, config.output, soul, files, contents)


def _without_conflicts(workspace: Workspace, state: State, paths: set[Path], outputs: set[Path]) -> Contents:
    contents, records = {}, {file.file: file for file in state.also}
    for path in sorted(paths):
        file, name = SoulFile.read(path), workspace.name(path)
        if file.conflicted:
            file, theirs = file.sides()
            if file.own_text.split() != theirs.own_text.split() or file.stray_marker:
                raise WorkspaceError(
                    f"the hand-written text of {name} has a merge conflict too; settle that, keep either generated "
                    "part, and run `neon-soul synthesize --discard-edits`"
                )
            body = body_of(state, workspace, path)
            contents[path] = (
                carrying(path, file, body, records.get(name)) if body or file.generated else file.to_bytes()
            )
        elif path in outputs and not file.generated and not file.stray_marker:  # the other side had none here
            contents[path] = carrying(path, file, body_of(state, workspace, path), records.get(name))
    return contents


def _merged(workspace: Workspace) -> Stored:
    git = Git.needed(workspace.root, f"put one side of the conflicts in {FOLDER} back, or run `neon-soul rollback`")
    sides = _sides(git)
    ours = _stored_at(workspace, git, sides.ours)
    if not sides.theirs:
        return ours
    with suppress(WorkspaceError):  # a side that can't be read has nothing to give
        base = _stored_at(workspace, git, sides.base).state if sides.base else State()
        return replace(ours, state=_with_theirs(ours.state, _stored_at(workspace, git, sides.theirs).state, base))
    return ours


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

    if not (stored := state_files.load_from(read, workspace.folder)).exists:
        raise WorkspaceError(f"{FOLDER} holds merge conflict markers, and git has no soul; run `neon-soul rollback`")
    return stored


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
