"""The soul repository as a body reaches it: the address, the deploy key and the local clone.

The clone is bare and is changed only by git's plumbing commands, so there is no file that could get a conflict marker.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.text import clip, one_line
from neonsoul.store import homes
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace
from neonsoul.sync import spec

Tree = dict[str, str]  # each file's blob
CHECK_IN = "Check in"  # the subject of a commit that only keeps the repository in order
_SECONDS = 120
_EDITED = "Edited"  # a trailer: when a file was last written, which may be long before it was committed
_RACED = re.compile(r"\[rejected\]|cannot lock ref|failed to (?:update ref|lock)|incorrect old value")
_REFUSED = re.compile(r"denied|read.only|not allowed|Repository not found|\[remote rejected\]", re.IGNORECASE)
_HOST = r"(?:\w[\w.-]*@)?(?P<host>[A-Za-z0-9][\w.-]*|\[[0-9a-fA-F:]+\])"
_PATH = r"(?P<path>[\w~/.][\w~/.@+-]*)"
_ADDRESSES = (re.compile(rf"ssh://{_HOST}(?::\d{{1,5}})?/{_PATH}"), re.compile(rf"(?!\w+://|[A-Za-z]:){_HOST}:{_PATH}"))
_FORGES = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org", "gitee.com")


class Commit(Struct, frozen=True):
    commit: str
    body: str
    time: str
    subject: str
    files: list[str]
    diff: str = ""


class OfflineError(WorkspaceError):
    """The remote can't be reached now."""


class RefusedError(WorkspaceError):
    """The remote does not let this body's key in."""


def checked_address(given: str) -> str:
    if _is_ssh(given):
        return given
    local = "://" not in given.removeprefix("file://") and "::" not in given
    if not local or os.environ.get("SOUL_ALLOW_LOCAL_REMOTE") != "1":
        remedy = "set SOUL_ALLOW_LOCAL_REMOTE=1 for a local path, or " if local else ""
        raise WorkspaceError(f"the remote is no SSH address; {remedy}give one such as git@host:you/agent.soul.git")
    return str(Path(given.removeprefix("file://")).expanduser().resolve())


def _is_ssh(address: str) -> bool:
    return any(pattern.fullmatch(address) for pattern in _ADDRESSES)


def public_key(workspace: Workspace, body: str) -> str:
    """The key is made if there is none."""
    folder, comment = homes.sync_folder(workspace.root), f"neon-soul {body}"
    if not (folder / "key").exists():
        for name in ("new-key", "new-key.pub"):
            (folder / name).unlink(missing_ok=True)
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", comment, "-f", str(folder / "new-key")]
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise WorkspaceError(f"ssh-keygen could not make the deploy key ({error}); install OpenSSH") from None
        (folder / "new-key.pub").replace(folder / "key.pub")
        (folder / "new-key").replace(folder / "key")
    return (folder / "key.pub").read_text(encoding="utf-8").strip()


def _ssh_command(folder: Path) -> str:
    """This body's key and no other. A new host's key is accepted once, and a changed one never."""
    known = " ".join(
        f'"{path}"'.replace("%", "%%") for path in (folder / "known_hosts", Path.home() / ".ssh/known_hosts")
    )
    key = f'"{folder / "key"}"'.replace("%", "%%")
    options = [f"IdentityFile={key}", "IdentitiesOnly=yes", "IdentityAgent=none", "BatchMode=yes", "ConnectTimeout=10"]
    options += ["StrictHostKeyChecking=accept-new", f"UserKnownHostsFile={known}", "ServerAliveInterval=10"]
    return shlex.join(["ssh", "-F", os.devnull, *(part for option in options for part in ("-o", option))])


def web_address(address: str) -> str:
    """Where a known forge would let anyone clone it."""
    match = next(filter(None, (pattern.fullmatch(address) for pattern in _ADDRESSES)), None)
    host = match["host"].lower().removeprefix("ssh.").removeprefix("altssh.") if match else ""
    return f"https://{host}/{match['path'].lstrip('/')}" if match and host in _FORGES else ""


def is_public(web_url: str) -> bool | None:
    """By asking as a stranger's `git clone` would. None if that can't be told."""
    import http.client  # slow to load, and needed once a day
    import urllib.error
    import urllib.request

    if not web_url.startswith(("https://", "http://")):
        return None
    try:
        with urllib.request.urlopen(f"{web_url.rstrip('/')}/info/refs?service=git-upload-pack", timeout=10) as reply:
            return "git-upload-pack" in reply.headers.get("Content-Type", "") or None
    except urllib.error.HTTPError as error:
        return False if error.code in (401, 404) else None
    except (OSError, ValueError, http.client.HTTPException):
        return None


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def text_of(data: bytes | None) -> str:
    try:
        return decode(data or b"")
    except UnreadableError:
        return (data or b"").decode(errors="replace")


class Repository:
    def __init__(self, workspace: Workspace, address: str) -> None:
        """The caller holds the body's lock, so any lock of git's is a dead process's."""
        self._folder = folder = homes.sync_folder(workspace.root)
        self._address, clone = address, folder / "clone.git"
        environment = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_SSH_COMMAND": _ssh_command(folder)}
        environment |= {"GIT_ALLOW_PROTOCOL": "ssh" if _is_ssh(address) else "file", "GIT_LITERAL_PATHSPECS": "1"}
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
            listing = (row.partition("\t") for row in self.git.names("ls-tree", "-rz", commit))
            rows = [(*details.split(), path) for details, _, path in listing]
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

    def record(self, commit: str, path: str) -> spec.Json:
        return spec.parse_json(self.read(commit, path))

    def commit(
        self, parent: str, changes: Mapping[str, bytes | None], body: str, message: str, edited: Mapping[str, int]
    ) -> str:
        """The parent's tree with the changes. `edited` says when each file was last written."""
        author = spec.author(self.record(parent, spec.AGENT) or spec.parse_json(changes.get(spec.AGENT)), body)
        trailers = "".join(f"\n{_EDITED}: {when} {path}" for path, when in edited.items() if path in changes)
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

    def log(self, revisions: str, *flags: str) -> list[Commit]:
        """Newest first, and only those that change personality or memory."""
        if not revisions:
            return []
        form = "--format=%x01%H%x00%an%x00%ct%x00%s"
        output = self.git.run(
            "log", "--no-merges", "--no-renames", "--date-order", "-z", "--name-only", form, *flags, revisions, "--"
        )
        commits = []
        for record in re.split(r"(?:\A|\0)\x01", output.decode(errors="replace"))[1:]:
            commit, author, when, subject, *names = record.split("\0")
            files = [name for listed in names if (name := listed.strip("\n")) and not spec.is_housekeeping(name)]
            twins = {spec.MARKDOWN.get(name) for name in files}
            files = [name for name in files if name not in twins]
            if files and not subject.startswith(f"{CHECK_IN} ("):
                moment = f"{datetime.fromtimestamp(int(when), UTC):%Y-%m-%dT%H:%M:%SZ}"
                commits.append(Commit(commit, spec.body_in(author), moment, subject, files))
        return commits

    def versions(self, commit: str) -> dict[str, set[str]]:
        """Every blob that each path has had, up to the commit."""
        rows = self.git.names(
            "log", "--root", "-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--format=", commit, "--"
        )
        blobs: dict[str, set[str]] = {}
        for row, path in zip(rows[::2], rows[1::2], strict=True):
            if not row.endswith("D"):
                blobs.setdefault(path, set()).add(row.split()[3])
        return blobs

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

    def edited_at(self, commit: str, path: str) -> int:
        """In epoch milliseconds. Another program's commit gives only its own time."""
        when, _, message = self.git.text("log", "-1", "--format=%ct%n%b", commit, "--", path).partition("\n")
        exact = re.search(rf"^{_EDITED}: (\d+) {re.escape(path)}$", message, re.MULTILINE)
        return int(exact[1]) if exact else 1000 * int(when or 0)

    def fetch(self) -> str:
        """The remote's main branch, or nothing if the repository is empty."""
        refspec = "+refs/heads/*:refs/remote/*"
        self._contact_remote("fetch", "-q", "--prune", "--no-tags", "--no-auto-gc", "--", self._address, refspec)
        rows = self.git.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/remote").splitlines()
        if (branches := dict(row.split() for row in rows)) and "main" not in branches:
            raise WorkspaceError(f"{self._address} has no branch main, so it is no soul repository; use an empty one")
        return branches.get("main", "")

    def push(self, commit: str) -> bool:
        """False if another body was quicker."""
        if pushed := self._contact_remote("push", "-q", "--", self._address, f"{commit}:refs/heads/main"):
            self.git.attempt("-c", "gc.autoDetach=false", "gc", "--auto", "--quiet", "--prune=never")
        return pushed

    def _contact_remote(self, *args: str) -> bool:
        if _is_ssh(self._address) and not (self._folder / "key").exists():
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
