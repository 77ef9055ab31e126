"""Which project a folder belongs to, found without running git."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.text import digest

_ORIGIN = re.compile(r'\[remote "origin"\][^\[]*?\burl *= *(\S+)')
_AROUND_ADDRESS = re.compile(r"^\w+://|^[^/@]*@|(?:\.git)?/?$")


@dataclass(frozen=True)
class Project:
    root: Path
    keys: tuple[str, ...]  # new items go under the first; then its key before it had a remote, and its bare name
    branch: str = ""


def project_of(folder: Path) -> Project:
    """A repository with its subfolders and worktrees is one project, on every machine if it has an origin."""
    folder = folder.expanduser().resolve()
    above = (parent for parent in (folder, *folder.parents) if parent == folder or parent != Path.home())
    root = next((parent for parent in above if (parent / ".git").exists()), folder)
    git, branch, origin = root / ".git", "", None
    with suppress(OSError, ValueError):
        if git.is_file():
            git = root / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        branch = (git / "HEAD").read_text(encoding="utf-8").partition("refs/heads/")[2].strip()
        if (git / "commondir").exists():
            git = (git / (git / "commondir").read_text(encoding="utf-8").strip()).resolve()
            root = git.parent if git.name == ".git" else git
        origin = _ORIGIN.search((git / "config").read_text(encoding="utf-8"))
    names = [str(root)]
    if origin and ":" in origin[1]:
        names.insert(0, _AROUND_ADDRESS.sub("", _AROUND_ADDRESS.sub("", origin[1])).replace(":", "/").lower())
    plain = [name] if (name := _readable(names[0])) else []
    return Project(root, (*map(_key, names), *plain), branch)


def _key(name: str) -> str:
    return f"{_readable(name) or 'project'}-{digest(name, size=6)}"


def _readable(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", Path(name).name.lower()).strip("-")[:30]
