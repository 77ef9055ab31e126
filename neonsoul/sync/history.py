"""Which body changed what and when, and the changes that undo a commit."""

import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.sync import spec
from neonsoul.sync.merging import merged, merges
from neonsoul.sync.repository import Repository


class Commit(Struct, frozen=True):
    commit: str
    body: str
    time: str
    subject: str
    files: list[str]
    diff: str = ""


def commits(repository: Repository, revisions: str, *flags: str) -> list[Commit]:
    """Newest first, and only those that change personality or memory."""
    form = "--format=%x01%H%x00%an%x00%ct%x00%s"
    output = repository.git.run(
        "log", "--no-merges", "--no-renames", "--date-order", "-z", "--name-only", form, *flags, revisions, "--"
    )
    found = []
    for record in re.split(r"(?:\A|\0)\x01", output.decode(errors="replace"))[1:]:
        commit, author, when, subject, *names = record.split("\0")
        if files := [name for listed in names if (name := listed.strip("\n")) and not spec.is_housekeeping(name)]:
            time = f"{datetime.fromtimestamp(int(when), UTC):%Y-%m-%dT%H:%M:%SZ}"
            found.append(Commit(commit, spec.body_in(author), time, subject, files))
    return found


def with_diff(repository: Repository, commit: Commit) -> Commit:
    diff = repository.git.run(
        "show", "--format=", "--no-renames", "--no-ext-diff", "-U1", commit.commit, "--", *commit.files[:200]
    )
    return replace(commit, diff=re.sub(r"(?m)^(?:diff --git|index) .*\n", "", diff.decode(errors="replace")))


def find(repository: Repository, head: str, name: str) -> Commit:
    commit = repository.git.commit_of(name) if re.fullmatch(r"[0-9a-f]{7,40}", name) else None
    found = commits(repository, commit, "--no-walk") if commit and repository.common(commit, head) == commit else []
    if not found:
        raise WorkspaceError(
            f"{name} is no commit that changes memory; give 7 digits or more from `neon-soul sync log`"
        )
    return found[0]


def reverse(repository: Repository, head: str, commit: Commit) -> dict[str, bytes | None]:
    """Later changes to the same files stay."""
    if not (parent := repository.git.commit_of(f"{commit.commit}^")):
        raise WorkspaceError("the first commit holds the agent's identity, and can't be reverted")
    changes = {}
    for path in (path for path in commit.files if not spec.is_decisions(path)):
        before, after, now = (repository.read(revision, path) for revision in (parent, commit.commit, head))
        if merges(path):
            undone = now if path == spec.AGENT and not before else merged(path, after, before, now)
        else:
            undone = before if now in (after, before) else _by_lines(repository, path, before, after, now)
        if (undone or b"") != (now or b""):
            changes[path] = undone
    if not changes:
        raise WorkspaceError(
            "nothing of that commit is left to revert; for an owner's decision, use `review --undo` or `forget --undo`"
        )
    return changes


def _by_lines(repository: Repository, path: str, before: bytes | None, after: bytes | None, now: bytes | None) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("now", "after", "before")]
        for file, data in zip(files, (now, after, before), strict=True):
            file.write_bytes(data or b"")
        done = repository.git.attempt("merge-file", "-p", *map(str, files))
    if done.returncode:
        raise WorkspaceError(
            f"the same lines of {path} have changed since; revert the later commit first, or edit the file"
        )
    return done.stdout
