"""Which project a folder belongs to. Every hook asks, so git's files are read and git is not run."""

import re
import unicodedata
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import digest
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import write_atomically

_ORIGIN = re.compile(r'\[remote "origin"\][^\[]*?\burl *= *(\S+)')
_AROUND_ADDRESS = re.compile(r"^\w+://|^[^/@]*@|(?:\.git)?/?$")
_KEY = re.compile(r"[a-z0-9-]+-[0-9a-f]{6}")
_SUBMODULE = re.compile(r'^\s*path *= *"?(.*?)/?"?\s*$', re.MULTILINE)


@dataclass(frozen=True)
class Project:
    root: Path
    # New items go under the first. Then come its earlier keys, its bare names, and the keys of its superproject.
    keys: tuple[str, ...]
    branch: str = ""


class _Keys(Struct):
    keys: list[str] = []


def project_of(folder: Path, *, record: bool = False) -> Project:
    """A repository with its subfolders and worktrees is one project, on every machine if it has an origin.

    With `record`, this machine notes its key, so that it keeps its items when it is moved or gets another origin.
    """
    root = checkout = _checkout_around(folder.expanduser().resolve())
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
    identity = _identity(root)
    earlier = _recorded(identity)
    if record and identity != str(root) and _key(names[0]) not in earlier:
        with suppress(OSError):
            _record(identity, [*earlier, _key(names[0])])
    bare = (plain_name(Path(name).name) for name in names if Path(name).name)
    return Project(root, tuple(dict.fromkeys((*map(_key, names), *earlier, *bare, *_keys_above(checkout)))), branch)


def plain_name(name: str) -> str:
    """`My_App`, `my app` and `my-app` are one name. It is never empty, since that stands for every project."""
    if _KEY.fullmatch(name):  # a long name may have been cut at a dash
        return name
    return re.sub(r"[\W_]+", "-", unicodedata.normalize("NFKC", name).casefold()).strip("-") or "unnamed"


def link(project: Project, key: str, *, undo: bool) -> None:
    identity = _identity(project.root)
    others = [earlier for earlier in _recorded(identity) if earlier != key]
    _record(identity, others if undo else [*others, key])


def if_moved(project: Project, in_use: Set[str]) -> list[str]:
    """What to do about each key in use that has the project's name, and is not the project's."""
    name = project.keys[0].rpartition("-")[0]
    namesakes = (key for key in in_use - {*project.keys} if re.fullmatch(rf"{name}-[0-9a-f]{{6}}", key))
    remedy = "if that is this project before it moved, run `neon-soul persona link {}`"
    return [f"there are items of another {name}; {remedy.format(key)}" for key in sorted(namesakes)]


def _checkout_around(folder: Path) -> Path:
    above = (parent for parent in (folder, *folder.parents) if parent == folder or parent != Path.home())
    return next((parent for parent in above if (parent / ".git").exists()), folder)


def _keys_above(checkout: Path) -> tuple[str, ...]:
    """A submodule is also a part of its superproject. A repository that only lies inside another is not."""
    with suppress(OSError, ValueError):
        if (above := _checkout_around(checkout.parent)) not in (checkout, Path.home()):
            paths = _SUBMODULE.findall((above / ".gitmodules").read_text(encoding="utf-8"))
            if checkout.relative_to(above).as_posix() in paths:
                return project_of(above).keys
    return ()


def _identity(root: Path) -> str:
    """Git writes `description` once. A move on one disk keeps its inode and its time, and no copy or clone has both."""
    with suppress(OSError):
        status = (root / ".git" / "description").stat()
        return f"{status.st_ino} {status.st_mtime_ns}"
    return str(root)


def _recorded(identity: str) -> list[str]:
    with suppress(OSError, WorkspaceError):
        return versioned.decode("", _record_path(identity).read_bytes(), _Keys, "").keys
    return []


def _record(identity: str, keys: Iterable[str]) -> None:
    homes.state_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(_record_path(identity), versioned.encode({"keys": list(keys)}), private=True)


def _record_path(identity: str) -> Path:
    return homes.state_home() / "projects" / f"{digest(identity)}.json"


def _key(name: str) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", Path(name).name.lower()).strip("-")[:30]
    return f"{readable or 'project'}-{digest(name, size=6)}"
