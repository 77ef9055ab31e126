"""The body's clone. It is bare and changed only by plumbing, so there is no file that could get a conflict marker."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.text import clip, one_line
from neonsoul.store.git import Git
from neonsoul.sync import remote, spec

Tree = dict[str, str]  # each file's blob
Changes = Mapping[str, bytes | None]
_SECONDS = 120
_EDITED = "Edited"  # a trailer: when a file was last written, which may be long before it was committed
_RACED = re.compile(r"\[rejected\]|cannot lock ref|failed to (?:update ref|lock)|incorrect old value")
_REFUSED = re.compile(r"denied|read.only|not allowed|Repository not found|\[remote rejected\]", re.IGNORECASE)


class OfflineError(WorkspaceError):
    """The remote can't be reached now."""


class RefusedError(WorkspaceError):
    """The remote does not let this body's key in."""


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def text_of(data: bytes | None) -> str:
    try:
        return decode(data or b"")
    except UnreadableError:
        return (data or b"").decode(errors="replace")


class Repository:
    def __init__(self, folder: Path, address: str) -> None:
        """The caller holds the body's lock, so any lock of git's is a dead process's."""
        self._folder, self._address, clone = folder, address, folder / "clone.git"
        environment = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_SSH_COMMAND": remote.ssh_command(folder)}
        environment |= {"GIT_ALLOW_PROTOCOL": "ssh" if remote.is_ssh(address) else "file", "GIT_LITERAL_PATHSPECS": "1"}
        if not clone.exists():
            shutil.rmtree(draft := folder / "new.git", ignore_errors=True)
            Git(folder, tuple(environment.items())).run("init", "-q", "--bare", "--template=", "-b", "main", draft.name)
            draft.rename(clone)
        for stale in (*clone.glob("*.lock"), *clone.glob("refs/**/*.lock")):
            stale.unlink()
        self.git = Git(folder, (*environment.items(), ("GIT_DIR", str(clone))))
        self._trees: dict[str, Tree] = {"": {}}
        self._blobs: dict[str, bytes] = {}

    def tree(self, commit: str) -> Tree:
        if commit not in self._trees:
            rows = [
                (*row.partition("\t")[0].split(), row.partition("\t")[2])
                for row in self.git.names("ls-tree", "-rz", commit)
            ]
            if link := next((path for mode, _, _, path in rows if mode == "120000"), None):
                raise WorkspaceError(f"the soul repository has a symbolic link, {link}; remove it there")
            self._trees[commit] = {path: blob for _, kind, blob, path in rows if kind == "blob"}
        return self._trees[commit]

    def load(self, blobs: Iterable[str | None]) -> None:
        """Read many in one go."""
        if wanted := [blob for blob in dict.fromkeys(blobs) if blob and blob not in self._blobs]:
            data, start = self.git.run("cat-file", "--batch", stdin="\n".join(wanted).encode()), 0
            for blob in wanted:
                end = data.index(b"\n", start) + 1
                size = int(data[start:end].split()[2])
                self._blobs[blob], start = data[end : end + size], end + size + 1

    def read(self, commit: str, path: str) -> bytes | None:
        return self.blob(blob) if (blob := self.tree(commit).get(path)) else None

    def text(self, commit: str, path: str) -> str:
        return text_of(self.read(commit, path))

    def commit(
        self,
        parent: str,
        changes: Changes,
        author: str,
        message: str,
        edited: Mapping[str, int] | None = None,
    ) -> str:
        """The parent's tree with the changes. `author` is `Name <address>`."""
        trailers = "".join(f"\n{_EDITED}: {when} {path}" for path, when in (edited or {}).items() if path in changes)
        whole = f"{message}\n{trailers}".encode(errors="replace")
        lines = [b"reset refs/heads/main", b"commit refs/heads/main", b"mark :1"]
        lines += [f"committer {author} {int(time.time())} +0000".encode(), b"data %d" % len(whole), whole]
        if parent:
            lines.append(f"from {parent}".encode())
        tree = dict(self.tree(parent))
        for path, data in changes.items():
            name = os.fsencode(json.dumps(path, ensure_ascii=False))
            if data is None:
                lines.append(b"D " + name)
                tree.pop(path, None)
            else:
                lines += [b"M 100644 inline " + name, b"data %d" % len(data), data]
                tree[path] = blob_id(data)
                self._blobs[tree[path]] = data
        stream = b"\n".join([*lines, b"", b"get-mark :1", b"done", b""])
        made = self.git.run("fast-import", "--quiet", "--force", "--done", stdin=stream).decode().strip()
        self._trees[made] = tree
        return made

    def versions(self, commit: str) -> dict[str, set[str]]:
        """Every blob that each path has had, up to the commit."""
        rows = self.git.names(
            "log", "--root", "-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--format=", commit, "--"
        )
        found: dict[str, set[str]] = {}
        for row, path in zip(rows[::2], rows[1::2], strict=True):
            if not row.endswith("D"):
                found.setdefault(path, set()).add(row.split()[3])
        return found

    def lacks(self, blobs: Sequence[str]) -> set[str]:
        said = self.git.run("cat-file", "--batch-check", stdin="\n".join(blobs).encode()).decode() if blobs else ""
        return {row.split()[0] for row in said.splitlines() if row.endswith(" missing")}

    def blob(self, blob: str) -> bytes:
        self.load([blob])
        return self._blobs[blob]

    def keep(self, data: bytes) -> None:
        """Store a text that no commit holds, to be the base of a later merge. It is never pushed."""
        self.git.run("hash-object", "-w", "--stdin", stdin=data)

    def contains(self, head: str, commit: str) -> bool:
        if not (head and commit):
            return False
        return head == commit or not self.git.attempt("merge-base", "--is-ancestor", commit, head).returncode

    def last_to_change(self, commit: str, path: str, line: str) -> str:
        """The body that last wrote or deleted the line."""
        start = re.sub(r"[\\^$.|?*+(){}\[]", r"\\\g<0>", line[:200].partition("\0")[0])
        pattern = f"-G^{start}$" if len(line) <= 200 and "\0" not in line else f"-G^{start}"
        return spec.body_in(self.git.text("log", "-1", "--text", "--format=%an", pattern, commit, "--", path))

    def common(self, ours: str, theirs: str) -> str:
        """The newest commit that both have, if any."""
        return ours if ours == theirs else self.git.text("merge-base", ours, theirs, ok=(0, 1))

    def edited(self, commit: str, path: str) -> int:
        """In epoch milliseconds. Another program's commit gives only its own time."""
        when, _, message = self.git.text("log", "-1", "--format=%ct%n%b", commit, "--", path).partition("\n")
        exact = re.search(rf"^{_EDITED}: (\d+) {re.escape(path)}$", message, re.MULTILINE)
        return int(exact[1]) if exact else 1000 * int(when or 0)

    def fetch(self) -> str:
        """The remote's main branch, or nothing if the repository is empty."""
        self._ask(
            "fetch", "-q", "--prune", "--no-tags", "--no-auto-gc", "--", self._address, "+refs/heads/*:refs/remote/*"
        )
        rows = self.git.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/remote").splitlines()
        if (branches := dict(row.split() for row in rows)) and "main" not in branches:
            raise WorkspaceError(f"{self._address} has no branch main, so it is no soul repository; use an empty one")
        return branches.get("main", "")

    def push(self, commit: str) -> bool:
        """False if another body was quicker."""
        if pushed := self._ask("push", "-q", "--", self._address, f"{commit}:refs/heads/main"):
            self.git.attempt("-c", "gc.autoDetach=false", "gc", "--auto", "--quiet", "--prune=never")
        return pushed

    def _ask(self, *args: str) -> bool:
        if remote.is_ssh(self._address) and not (self._folder / "key").exists():
            raise WorkspaceError("this body's deploy key is missing; run `neon-soul sync init` again for a new one")
        try:
            done = self.git.attempt(*args, seconds=_SECONDS)
        except subprocess.TimeoutExpired:
            raise OfflineError(f"{self._address} did not answer in {_SECONDS} s") from None
        said = done.stderr.decode(errors="replace")
        if not done.returncode or (args[0] == "push" and _RACED.search(said)):
            return not done.returncode
        cause = clip(one_line(re.sub(r"Warning: Permanently.*|(?s:fatal: Could not read.*)", "", said)), 200)
        if "Host key verification failed" in said:
            raise WorkspaceError(
                f"the host's key has changed; if that is right, remove it from {self._folder}/known_hosts and your own"
            )
        if _REFUSED.search(said):
            raise RefusedError(
                f"{self._address} refused this body ({cause}); add the key that `neon-soul sync status` shows as a "
                "deploy key with write access, or run `neon-soul sync leave`"
            )
        raise OfflineError(f"{self._address} can't be reached ({cause})")
