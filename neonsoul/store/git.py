"""Running git, and reading what a repository has stored."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import clip, one_line

# A repository's configuration may come from elsewhere, and must not start programs or change what is printed.
_PLAIN = ("core.fsmonitor=false", "log.showSignature=false", "core.quotePath=false", "log.follow=false")


class GitError(WorkspaceError):
    """git is missing, or refused."""


def _inherited() -> dict[str, str]:
    """Git gives a hook GIT_DIR, with which any folder would pass for the top of the repository."""
    return {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}


@dataclass(frozen=True)
class Git:
    folder: Path  # where git runs. File names are relative to it
    environment: tuple[tuple[str, str], ...] = ()

    @classmethod
    def around(cls, folder: Path) -> "Git | None":
        """The repository that holds the folder, found without running git."""
        return cls(folder) if any((parent / ".git").exists() for parent in (folder, *folder.parents)) else None

    @classmethod
    def needed(cls, folder: Path, remedy: str) -> "Git":
        if not (git := cls.around(folder)):
            raise GitError(f"{folder} is in no git repository; {remedy}")
        return git

    def run(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: tuple[int, ...] = (0,)
    ) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode not in ok:
            raise GitError(f"git {args[0]} failed: {clip(one_line(done.stderr.decode(errors='replace')), 300)}")
        return done.stdout

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, seconds: float | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        command = ["git", *(part for setting in _PLAIN for part in ("-c", setting)), *args]
        try:
            return subprocess.run(
                command,
                input=stdin,
                cwd=self.folder,
                env={**_inherited(), **dict(self.environment), **(env or {})},
                timeout=seconds,
                capture_output=True,
                check=False,
            )
        except OSError as error:
            raise GitError(f"git can't be run ({error.strerror}); install it") from None

    def text(self, *args: str, env: Mapping[str, str] | None = None, ok: tuple[int, ...] = (0,)) -> str:
        return self.run(*args, env=env, ok=ok).decode(errors="replace").strip()

    def names(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return [os.fsdecode(name) for name in self.run(*args, stdin=stdin, ok=ok).split(b"\0") if name]

    def commit_of(self, revision: str) -> str | None:
        return self.text("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}", ok=(0, 1)) or None

    def read(self, commit: str, name: str) -> bytes | None:
        """A file as it was in a commit."""
        header, _, rest = self.run("cat-file", "--batch", stdin=os.fsencode(f"{commit}:./{name}\n")).partition(b"\n")
        return rest[:-1] if header.split()[-2:-1] == [b"blob"] else None

    def untrack(self, names: list[str]) -> list[str]:
        """Take these files and folders out of the index, and leave them on disk. Returns the files that were in it."""
        if tracked := self.names("ls-files", "-z", *(f":(literal){name}" for name in names)):
            self.run("update-index", "--no-skip-worktree", "--", *tracked)  # or `git rm` would refuse them
            self.run("rm", "--cached", "--force", "--", *(f":(literal){name}" for name in tracked))
        return tracked

    def ignored(self, names: list[str], *, even_if_tracked: bool = False) -> set[str]:
        listed = b"\0".join(os.fsencode(f"./{name}") for name in names)
        options = ["--no-index"] if even_if_tracked else []
        found = self.names("check-ignore", "-z", "--stdin", *options, stdin=listed, ok=(0, 1))
        return {name.removeprefix("./") for name in found}


def checkouts_of(folder: Path) -> tuple[Path, Path]:
    """The top of the checkout around a folder, and the main one if that is a worktree. Outside git, the folder."""
    top = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
    if (top / ".git").is_file():
        with suppress(GitError):
            own, common = ((top / Git(top).text("rev-parse", at)).resolve() for at in ("--git-dir", "--git-common-dir"))
            if own != common:  # they are the same in a submodule
                return top, common.parent if common.name == ".git" else common
    return top, top
