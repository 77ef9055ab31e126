"""Where a workspace is, and where our files are in it."""

import os
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.errors import WorkspaceError

FOLDER = ".neon-soul"
STATE = "soul.json"
SOURCES = "sources.json"
PRIVATE = "private.json"
PROVENANCE_FILE = "PROVENANCE.md"
DECISIONS = f"{FOLDER}/decisions"
BODIES = f"{FOLDER}/bodies"  # the evidence of the agent's other bodies
STATE_FILES = (STATE, SOURCES, PRIVATE, PROVENANCE_FILE)

_GITIGNORE = """\
# Only the state and PROVENANCE.md belong in git.
/backups/
/cache/
/commit-*/
/lock*
/private.json
/requests/
"""


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, given: str | os.PathLike[str]) -> "Workspace":
        """The workspace in this folder. `sources.hosts.find_workspace` also knows the default one."""
        if not (root := Path(given).expanduser()).is_dir():
            raise WorkspaceError(f"{root} is not a folder; pass --workspace with the agent's workspace")
        workspace = cls(root.resolve())
        workspace._refuse_links()
        return workspace

    @property
    def folder(self) -> Path:
        return self.root / FOLDER

    @property
    def requests(self) -> Path:
        return self.folder / "requests"

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @property
    def scan(self) -> Path:
        return self.cache / "scan.json"

    @property
    def memory(self) -> Path:
        return self.folder / "memory"

    def holds(self, path: Path) -> bool:
        """Whether the path, with every link followed, lies inside the workspace."""
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def may_hold_soul(self, path: Path) -> bool:
        """For a path whose links are followed, and which a state from elsewhere may have named."""
        if not path.is_relative_to(self.root):
            return False
        return not {".git", FOLDER} & {part.lower() for part in path.relative_to(self.root).parts}

    def name(self, path: Path) -> str:
        """The path as it is stored: relative to the workspace, with forward slashes."""
        return Path(os.path.relpath(path, self.root)).as_posix()

    def path(self, name: str) -> Path:
        return Path(os.path.normpath(self.root / name))

    def prepare(self) -> None:
        """Make our folder, and keep its working files out of git."""
        self.folder.mkdir(exist_ok=True)
        ignore = self.folder / ".gitignore"
        present = ignore.read_text(encoding="utf-8", errors="replace").splitlines() if ignore.exists() else []
        if missing := [line for line in _GITIGNORE.splitlines() if line not in present]:
            ignore.write_text("\n".join([*present, *missing]) + "\n", encoding="utf-8", newline="\n")

    def prepare_memory(self) -> Path:
        """What is in it comes from conversations, so git is told to leave all of it."""
        self.prepare()
        if not (ignore := self.memory / ".gitignore").exists():
            self.memory.mkdir(0o700, exist_ok=True)
            ignore.write_bytes(b"*\n")
        return self.memory

    def _refuse_links(self) -> None:
        """Our folder may come from a pull request, and a link in it would steer our reads and writes."""
        for path in (self.folder, *self.folder.glob("*"), *self.folder.glob("*/*")):
            if path.is_symlink():
                raise WorkspaceError(f"{self.name(path)} is a symbolic link; put the file or folder itself there")
