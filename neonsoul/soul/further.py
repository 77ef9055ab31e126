"""Which further files carry the soul, and who can see each of them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.settings import Consent, Options
from neonsoul.core.state import FurtherFile, Reach, State
from neonsoul.sources.discover import ignored_by_git, private_among
from neonsoul.store.git import Git, GitError
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import FOLDER, PROVENANCE_FILE, Workspace

_ENDINGS = (".md", ".mdc", ".cursorrules")
_IMPORTING = ("CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")


class Further(NamedTuple):
    """The paths have their links followed, so two names of one file are one."""

    wanted: tuple[Path, ...]
    recorded: tuple[Path, ...]  # those that carried the soul after the last run, its output among them
    refused: tuple[str, ...]  # recorded, but not to be written


def choose_further(workspace: Workspace, options: Options, state: State, output: Path, consent: Consent) -> Further:
    """The recorded files, less those that are dropped, and those that are named."""
    trusted, refused = [], []
    for file in state.also:
        path = _real(workspace.path(file.file))
        named_here = file.reach is Reach.ELSEWHERE and str(path) in consent.paths
        if _is_for_rules(path) and (workspace.may_hold_soul(path) or named_here):
            trusted.append(path)
        else:
            refused.append(file.file)
    former, earlier = _real(workspace.path(state.saved.output)), []
    if workspace.may_hold_soul(former):
        earlier = [former] if former.is_file() else []
    elif str(former) in consent.paths and _is_for_rules(former) and SoulFile.read(former).generated:
        trusted.append(former)  # an output outside holds for one run, and must not go stale after it

    dropped = [_real(_located(workspace, name)) for name in options.drop_also]
    if unknown := [path for path in dropped if path not in trusted]:
        known = ", ".join(map(workspace.name, trusted)) or "none"
        raise WorkspaceError(f"{unknown[0]} is no further file of this soul (it has: {known}); nothing was dropped")
    kept = [] if options.no_also else [path for path in trusted if path not in dropped]
    wanted = {*kept, *(_named(workspace, name) for name in options.also)} - {output}
    return Further(tuple(sorted(wanted)), tuple(sorted({*trusted, *earlier} - {output})), tuple(refused))


def _real(path: Path) -> Path:
    if "\0" in str(path):
        raise WorkspaceError("a file that is named to carry the soul has a null character in its name; correct it")
    return Path(os.path.realpath(path))


def _is_for_rules(path: Path) -> bool:
    can_be_made = not os.path.lexists(path) and not any(parent.is_file() for parent in path.parents)
    return path.name.lower().endswith(_ENDINGS) and (path.is_file() or can_be_made)


def _located(workspace: Workspace, name: str) -> Path:
    """A plain name is one in the workspace, even when the command is run somewhere else."""
    from_here = Path(name).expanduser().absolute()
    explicit = name.replace(os.sep, "/").startswith(("./", "../", "~")) or Path(name).is_absolute()
    return from_here if explicit or workspace.holds(from_here.parent) else workspace.root / name


def _named(workspace: Workspace, name: str) -> Path:
    path = _real(given := _located(workspace, name))
    if not _is_for_rules(path):
        raise WorkspaceError(f"{path} is no Markdown file; pass --also a file such as AGENTS.md, or a rule in .mdc")
    if workspace.holds(path) and not workspace.may_hold_soul(path):
        raise WorkspaceError(f"{path} lies in .git or {FOLDER}; pass --also a file outside them")
    if not workspace.holds(path) and Path(os.path.normpath(given)).is_relative_to(workspace.root):
        raise WorkspaceError(f"{name} leads to {path}; to write the soul there, pass that path with --also")
    return path


def describe(workspace: Workspace, paths: Sequence[Path], output: Path, output_ignored: bool) -> Iterator[FurtherFile]:
    """Each file as it stands at this moment, without what only writing it can say."""
    here = [path for path in paths if workspace.holds(path) and not _in_another_repository(workspace, path)]
    ignored = ignored_by_git(workspace, list(map(workspace.name, here)), if_unknown=False)
    reach = dict.fromkeys(paths, Reach.ELSEWHERE)
    reach |= {path: Reach.IGNORED if workspace.name(path) in ignored else Reach.SHARED for path in here}
    carrying = dict(reach)
    if workspace.holds(output):
        carrying[output] = Reach.IGNORED if output_ignored else Reach.SHARED
    for path in paths:
        # A shared file can't lean on one that a teammate lacks, nor an ignored one on one with no private words.
        enough = (one for one in _imports(path) if one in carrying and reach[path] in (Reach.ELSEWHERE, carrying[one]))
        if through := next(enough, None):
            del carrying[path]
        yield FurtherFile(workspace.name(path), reach[path], workspace.name(through) if through else "")


def _in_another_repository(workspace: Workspace, path: Path) -> bool:
    """What ours ignores, that one may commit."""
    return any((workspace.root / folder / ".git").exists() for folder in path.relative_to(workspace.root).parents[:-1])


def _imports(path: Path) -> list[Path]:
    """What its host loads with the file. Under the name AGENTS.md it is also read by hosts that import nothing."""
    if path.name not in _IMPORTING or _real(path.with_name("AGENTS.md")) == path:
        return []
    from neonsoul.sources.loaded import imports_of  # most unchanged runs do without it

    return [_real(imported) for imported in imports_of(path)]


def in_every_clone(workspace: Workspace, names: Iterable[str]) -> set[str]:
    """Those that git tracks, and that lead to a tracked file. Before there is a repository, all that it would take."""
    about_to_be_written = f"{FOLDER}/{PROVENANCE_FILE}"
    present = [name for name in names if name == about_to_be_written or os.path.isfile(workspace.path(name))]  # noqa: PTH113
    present = [name for name in present if workspace.holds(workspace.path(name))]
    if not present or not (git := Git.around(workspace.root)):
        return set(present) - private_among(workspace, present)
    targets = {name: workspace.name(_real(workspace.path(name))) for name in present}
    try:
        tracked = git.names("ls-files", "-z", "--", *(f":(literal){name}" for name in {*present, *targets.values()}))
    except GitError:
        return set()
    return {name for name in present if name in tracked and targets[name] in tracked}
