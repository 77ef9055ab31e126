"""The pre-commit check: that the next commit holds a sound soul, and nothing that may not be committed."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from neonsoul.api.opening import in_workspace
from neonsoul.core.decisions import hidden_passages
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.state import VERSION, Reach
from neonsoul.memory.ledger import files as ledgers
from neonsoul.soul.result import Problem, Verification
from neonsoul.soul.snapshot import restrictions_on, take_snapshot
from neonsoul.soul.verify import verify_change
from neonsoul.store import shared_evidence, state_files
from neonsoul.store.git import Git
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import FOLDER, STATE, Workspace

_WORKING_FILES = [f"{FOLDER}/{name}" for name in ("private.json", "backups", "cache", "memory", "requests", "commit-*")]
_AGAIN = "run `neon-soul synthesize`, and stage what it writes"


@in_workspace
def verify_staged(workspace: Workspace) -> Verification:
    """Verify what the next commit would hold. One that holds no soul at all passes."""
    git = Git.needed(workspace.root, "leave out --staged")
    prefix = git.text("rev-parse", "--show-prefix")
    with tempfile.TemporaryDirectory() as scratch:
        git.run("checkout-index", "--all", "--ignore-skip-worktree-bits", f"--prefix={scratch}/")
        copy = Workspace(Path(scratch, prefix))
        copy.root.mkdir(parents=True, exist_ok=True)
        verified = verify_change(copy, git, git.commit_of("HEAD"))
        leaks = list(_private_files(workspace, copy, git))
        with suppress(WorkspaceError):  # a state that can't be read is a problem already
            leaks += _ignored_outputs(workspace, copy)
            leaks += (_leak(f"{FOLDER}/{STATE}", f"{what}; {_AGAIN}") for what in _breaches(workspace, copy))
    return replace(verified, ok=verified.ok and not leaks, problems=[*leaks, *verified.problems])


def _private_files(workspace: Workspace, copy: Workspace, git: Git) -> Iterator[Problem]:
    for name in git.names("ls-files", "-z", *_WORKING_FILES):
        yield _leak(name, "it holds private words; run `git rm --cached` on it")
    for name in _bodies_with_private_words(workspace, copy):
        yield _leak(
            name, "it restates a note that is private here; have git ignore it, and run `git rm --cached` on it"
        )
    for name in ledgers.with_private_words(copy.root, workspace):
        yield _leak(name, f"it holds private or removed words; {_AGAIN}, or run `git rm --cached` on it")


def _ignored_outputs(workspace: Workspace, copy: Workspace) -> Iterator[Problem]:
    for file in state_files.load(workspace.folder).state.also:
        if file.reach is Reach.IGNORED and SoulFile.read(copy.path(file.file)).generated:
            yield _leak(file.file, f"it was written while git ignored it, and may hold private words; {_AGAIN}")


def _bodies_with_private_words(workspace: Workspace, copy: Workspace) -> list[str]:
    """Another body sends its words for each shared note, and can't know that git ignores that note here."""
    try:
        private = {
            signal.key for signal in state_files.load(workspace.folder).state.signals if signal.private and signal.text
        }
    except WorkspaceError:
        return []
    bodies = shared_evidence.load(copy, [])
    return [name for name, shared in bodies.items() if any(s.lesson and s.key in private for s in shared.signals)]


def _breaches(workspace: Workspace, copy: Workspace) -> Iterator[str]:
    """The staged state is held against git's rules and the settings as they are in the working tree."""
    if not (stored := state_files.load(copy.folder)).exists:
        return
    state, now = stored.state, take_snapshot(workspace)
    restrictions = restrictions_on(state, now.config, now.listing)
    for name in restrictions.broken_by(state):
        yield f"it cites {name}, which is now {'excluded' if name in restrictions.excluded else 'private'}"
    hidden = state_files.public(replace(state, version=VERSION))
    if (hidden.files, hidden.signals, hidden.principles) != (state.files, state.signals, state.principles):
        yield "it holds the name or the words of a private source"
    if set(restrictions.folders) & set(state.saved.memory) - set(state.private_folders) or restrictions.names_in(state):
        yield "it holds a name that only a private source gives"
    forgotten = hidden_passages(now.decisions)
    if any(signal.key in forgotten and signal.text for signal in state.signals):
        yield "it holds words that were purged"
    if state.output_ignored and any(state.files.values()) and copy.path(state.saved.output).exists():
        yield f"{state.saved.output} was written while git ignored it, and may hold private words"


def _leak(file: str, message: str) -> Problem:
    return Problem(kind="leak", file=file, line=1, message=message)
