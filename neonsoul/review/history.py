"""When a principle entered the soul, and on what evidence it changed. The state holds no time, so git is asked, and
failing that the backups.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.decisions import standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.state import State
from neonsoul.review.diff import Event, changes_between
from neonsoul.store import backups, decision_files, state_files
from neonsoul.store.git import Git
from neonsoul.store.workspace import FOLDER, STATE, Workspace
from neonsoul.synthesis.converge import converge
from neonsoul.synthesis.rulings import veiled

_Moment = tuple[str, str | None, State]  # when, in which commit, and the state from then on


def history(workspace: Workspace, state: State, keys: set[str]) -> list[Event]:
    moments, exact = _committed(workspace, keys)
    if not (in_git := bool(moments)):
        moments, exact = _backed_up(workspace)
    written = datetime.fromtimestamp((workspace.folder / STATE).stat().st_mtime, UTC).isoformat(timespec="seconds")
    decisions = standing(decision_files.load(workspace))
    events, before = [], converge(State())
    for number, (when, commit, then) in enumerate([*moments, (written, None, state)]):
        soul = converge(veiled(_as_committed(then) if in_git else then, decisions))
        events += [
            Event(when=when, or_earlier=not (exact or number), commit=commit, change=change)
            for change in changes_between(before, soul)
            if change.id.partition("_")[2] in keys
        ]
        before = soul
    return events


def _as_committed(state: State) -> State:
    """Otherwise a private sentence would seem reworded since the last commit."""
    return replace(state, principles=tuple(map(state_files.public_principle, state.principles)))


def state_at(git: Git, commit: str) -> State:
    """An empty state if the commit has none."""
    return state_files.load_from(partial(_committed_file, git, commit), Path(f"{commit[:8]}:{FOLDER}")).state


def _committed_file(git: Git, commit: str, name: str) -> bytes | None:
    return git.read(commit, f"{FOLDER}/{name}")


def _committed(workspace: Workspace, keys: set[str]) -> tuple[list[_Moment], bool]:
    """The state has one record a line, so a commit that touches a principle has its key in the diff."""
    git = Git.around(workspace.root)
    try:
        if not git or not git.commit_of("HEAD"):
            return [], True
        pattern = "|".join(key for key in sorted(keys) if key.isalnum())
        options = ("--first-parent", "--reverse", "--no-textconv", "-s", "--format=%H %cI", f"-G{pattern}")
        lines = git.text("log", *options, "--", f"{FOLDER}/{STATE}").splitlines()
        return list(_states(git, lines)), git.text("rev-parse", "--is-shallow-repository") != "true"
    except WorkspaceError:
        return [], True


def _states(git: Git, lines: list[str]) -> Iterator[_Moment]:
    for commit, when in map(str.split, lines):
        with suppress(WorkspaceError):  # someone committed a damaged state
            yield datetime.fromisoformat(when).astimezone(UTC).isoformat(), commit, state_at(git, commit)


def _backed_up(workspace: Workspace) -> tuple[list[_Moment], bool]:
    """A backup holds the state that the change before it made."""
    ours = [backup for backup in reversed(backups.listing(workspace)) if backup.reason != backups.ORIGINAL]
    moments: list[_Moment] = []
    for earlier, backup in zip([*ours[:1], *ours], ours, strict=False):
        with suppress(WorkspaceError):
            when = f"{earlier.id[:13]}:{earlier.id[14:16]}:{earlier.id[17:19]}+00:00"
            moments.append((when, None, state_files.load(backups.folder_of(workspace, backup)).state))
    return moments, False
