"""Which sources are private: those outside the workspace, in a database, or ignored by git."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePosixPath

from neonsoul.core.settings import compiled
from neonsoul.core.state import alias_of
from neonsoul.sources.layout import DATABASES
from neonsoul.store.git import Git, GitError
from neonsoul.store.workspace import Workspace


def private_among(workspace: Workspace, names: Iterable[str]) -> set[str]:
    """Also for files that are gone. A link is as private as its target."""
    named = (name for name in names if alias_of(name) != name)
    targets = {name: workspace.name(Path(os.path.realpath(workspace.path(name)))) for name in named}
    private = {name for name, target in targets.items() if target.startswith("..") or _is_session(target)}
    inside = [target for name, target in targets.items() if name not in private and target != "."]
    present = {target for target in inside if workspace.path(target).exists()}
    ignored = ignored_by_git(workspace, sorted(present))
    ignored |= ignored_by_git(workspace, [target for target in inside if target not in present], even_if_tracked=True)
    return private | {name for name, target in targets.items() if target in ignored}


def ignored_by_git(
    workspace: Workspace, names: list[str], *, if_unknown: bool = True, even_if_tracked: bool = False
) -> set[str]:
    """When git can't say, no source may be taken for public, and no output for ignored."""
    if not names:
        return set()
    if not (git := Git.around(workspace.root)):
        return _ignored_after_git_init(workspace, names)
    try:
        return git.ignored(names, even_if_tracked=even_if_tracked)
    except GitError:
        return set(names) if if_unknown else set()


def _ignored_after_git_init(workspace: Workspace, names: list[str]) -> set[str]:
    """A .gitignore counts before there is a repository, since what is written now may be in its first commit."""

    @cache
    def patterns_in(folder: str) -> tuple[str, ...]:
        path = workspace.root / folder / ".gitignore"
        data = path.read_bytes() if path.is_file() else b""
        lines = data.decode("utf-8-sig", "replace").splitlines()
        return tuple(line for line in lines if line.strip("! ") and not line.endswith("\\"))

    @cache
    def rules_over(folder: str) -> list[tuple[int, tuple[str, ...]]]:
        """The nearest file first, with the length of its folder's name."""
        folders = [str(path) for path in (PurePosixPath(folder), *PurePosixPath(folder).parents)]
        return [(0 if name == "." else len(name) + 1, patterns_in(name)) for name in folders if patterns_in(name)]

    @cache
    def ignored(name: str) -> bool:
        folder = name.rstrip("/").rpartition("/")[0]
        if folder and ignored(f"{folder}/"):
            return True
        verdicts = (compiled(patterns).check_file(name[start:]).include for start, patterns in rules_over(folder))
        return next((verdict for verdict in verdicts if verdict is not None), False)

    return {name for name in names if ignored(name)}


def _is_session(name: str) -> bool:
    return name.rpartition("#")[0].lower().endswith(DATABASES)
