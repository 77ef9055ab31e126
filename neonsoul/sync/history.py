"""Which body changed what and when, and the changes that undo a commit."""

import re
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.sync import spec
from neonsoul.sync.combining import entries_with
from neonsoul.sync.merging import merged, merges_by_parts
from neonsoul.sync.repository import Repository

CHECK_IN = "Check in"  # the subject of a commit that only keeps the repository in order


class Commit(Struct, frozen=True):
    commit: str
    body: str
    time: str
    subject: str
    files: list[str]
    diff: str = ""


def commits(repository: Repository, revisions: str, *flags: str) -> list[Commit]:
    """Newest first, and only those that change personality or memory."""
    if not revisions:
        return []
    form = "--format=%x01%H%x00%an%x00%ct%x00%s"
    output = repository.git.run(
        "log", "--no-merges", "--no-renames", "--date-order", "-z", "--name-only", form, *flags, revisions, "--"
    )
    found = []
    for record in re.split(r"(?:\A|\0)\x01", output.decode(errors="replace"))[1:]:
        commit, author, when, subject, *names = record.split("\0")
        files = [name for listed in names if (name := listed.strip("\n")) and not spec.is_housekeeping(name)]
        twins = {spec.MARKDOWN.get(name) for name in files}
        files = [name for name in files if name not in twins]
        if files and not subject.startswith(f"{CHECK_IN} ("):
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
    found = commits(repository, commit, "--no-walk") if commit and repository.contains(head, commit) else []
    if not found:
        raise WorkspaceError(
            f"{name} is no commit that changes memory; give 7 digits or more from `neon-soul sync log`"
        )
    return found[0]


def reverse(repository: Repository, head: str, commit: Commit) -> dict[str, str | None]:
    """Later changes to the same files stay. So does a journal, unless the commit changed nothing else."""
    if not (parent := repository.git.commit_of(f"{commit.commit}^")):
        raise WorkspaceError("the first commit holds the agent's identity, and can't be reverted")
    paths = [path for path in commit.files if not spec.is_decisions(path)]
    changes: dict[str, str | None] = {}
    for path in [path for path in paths if not path.startswith("journal/")] or paths:
        twin = spec.MARKDOWN.get(path, "")
        before, after = (repository.read(revision, twin) for revision in (parent, commit.commit))
        if before and after and before != after:
            changes[twin] = text = _undone(repository, twin, parent, commit.commit, head) or ""
            changes[path] = entries_with(repository.text(head, path), repository.text(head, twin), text)
        elif path != spec.AGENT or path in repository.tree(parent):
            changes[path] = _undone(repository, path, parent, commit.commit, head)
    changes = {path: text for path, text in changes.items() if (text or "") != repository.text(head, path)}
    if not changes:
        raise WorkspaceError(
            "nothing of that commit is left to revert; for an owner's decision, use `review --undo` or `forget --undo`"
        )
    return changes


def _undone(repository: Repository, path: str, parent: str, commit: str, head: str) -> str | None:
    before, after, now = (repository.text(revision, path) for revision in (parent, commit, head))
    undone = merged(path, after, before, now, ours_newer=True)
    if path != spec.AGENT and (undone.ours_lost or undone.theirs_lost):
        raise WorkspaceError(
            f"the same lines of {path} have changed since; revert the later commit first, or edit the file"
        )
    return undone.text if undone.text or merges_by_parts(path) or path in repository.tree(parent) else None
