"""What each host puts before the model at the start of a session in a workspace. Hosts go by their titles here."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError
from neonsoul.core.text import blank_lines
from neonsoul.sources.hosts import HOSTS, codex
from neonsoul.sources.hosts.others import OTHER_HOSTS
from neonsoul.sources.hosts.profile import Loading, from_git_root
from neonsoul.sources.source import read_bytes
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace

LOADINGS = {host.title: host.loading for host in HOSTS.values() if host.loading} | OTHER_HOSTS
_CODE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`")
_COMMENT = re.compile(r"(?ms)^[ \t]*<!--.*?(?:-->|\Z)")
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#\0]){1,300})")


@dataclass(frozen=True)
class LoadedFile:
    path: Path  # with every link followed
    text: str  # what the model gets. Each line keeps its number, and those that the host leaves out are empty
    cut: range  # the lines that are lost to the host's limits


def loaded_texts(workspace: Workspace) -> dict[str, list[LoadedFile]]:
    """For each host that is on this machine or has files in the workspace, in the order of loading."""
    root = workspace.root
    found = {host: load(loading, root) for host, loading in LOADINGS.items() if loading.is_used(root)}
    agents = (root / "AGENTS.md").resolve()
    if agents.is_file() and not any(file.path == agents for files in found.values() for file in files):
        found[codex.PROFILE.title] = load(LOADINGS[codex.PROFILE.title], root)  # the file is best known as its own
    return {host: files for host, files in found.items() if files}


def load(loading: Loading, root: Path) -> list[LoadedFile]:
    """What one host would load in this folder, whether or not it is used."""
    top, seen = repository_of(root), set[Path]()
    files, room = [], loading.total_limit
    for first in loading.files(root):
        # A repository may come from a pull request, so its links and imports are followed only inside it.
        within = top if top and first.is_relative_to(top) else None
        for path, text in _with_imports(first, loading, loading.import_depth, within, seen):
            limits = [limit] if (limit := loading.file_limit(path)) else []
            if loading.total_limit:
                limits.append(len(text.encode()[:room].decode(errors="ignore")) if loading.counts_bytes else room)
            files.append(file := _fitted(path, text, min(limits, default=len(text)), loading.kept_ends))
            room = max(room - len(file.text.encode() if loading.counts_bytes else file.text), 0)
    return files


def repository_of(root: Path) -> Path | None:
    """Its top, or the folder itself if it is in none. One that holds the user's home is no project."""
    return next((top for top in (from_git_root(root)[0], root) if not Path.home().is_relative_to(top)), None)


def _with_imports(
    named: Path, loading: Loading, depth: int, within: Path | None, seen: set[Path]
) -> Iterator[tuple[Path, str]]:
    path = Path(os.path.realpath(named))
    if path in seen or (within and (not path.is_relative_to(within) or ".git" in path.relative_to(within).parts)):
        return
    try:
        data = read_bytes(path)
        text = decode(data) if data else ""
    except UnreadableError:
        return
    seen.add(path)
    if loading.drops_comments:
        text = _COMMENT.sub(lambda comment: blank_lines(comment[0]), text)
    yield path, text
    for imported in _imports_in(text, path) if depth else ():
        yield from _with_imports(imported, loading, depth - 1, within, seen)


def imports_of(path: Path) -> list[Path]:
    """The files that this one names with `@`, whether or not they exist."""
    try:
        return _imports_in(_COMMENT.sub("", decode(read_bytes(path))), path)
    except UnreadableError:
        return []


def _imports_in(text: str, path: Path) -> list[Path]:
    names = (name.replace("\\ ", " ") for name in _IMPORT.findall(_CODE.sub(" ", text)))
    return [path.parent / os.path.expanduser(name) for name in names]  # noqa: PTH111 (it never raises)


def generated_lines(path: Path) -> range:
    """The numbers of the lines between our markers."""
    file = SoulFile.read(path)
    first = file.before.count("\n") + 2
    return range(first, first + file.body.count("\n"))


def _fitted(path: Path, text: str, limit: int, kept_ends: tuple[float, float]) -> LoadedFile:
    if len(text) <= limit:
        return LoadedFile(path, text, range(0))
    start, end = int(limit * kept_ends[0]), len(text) - int(limit * kept_ends[1])
    lines = range(text.count("\n", 0, start) + 1, text.count("\n", 0, end - 1) + 2)
    return LoadedFile(path, text[:start] + blank_lines(text[start:end]) + text[end:], lines)
