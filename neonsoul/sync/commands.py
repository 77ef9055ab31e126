"""What the `sync` commands do."""

import copy
import re
import shutil
import uuid
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.clock import now
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import one_line
from neonsoul.memory import sync_news
from neonsoul.soul.config import write_settings
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.commit import recovered
from neonsoul.store.workspace import Workspace
from neonsoul.sync import spec
from neonsoul.sync.body import Body, body_path, load_body, locked_body, save_body, sync_lock
from neonsoul.sync.cycle import Cycle, Synced, opened_cycle
from neonsoul.sync.entries import entries_with
from neonsoul.sync.local_files import LocalFiles
from neonsoul.sync.merging import merge_text
from neonsoul.sync.outgoing import Change, FileMerger, new_secrets
from neonsoul.sync.places import Layout, layout_of
from neonsoul.sync.repository import Commit, OfflineError, RefusedError, Repository, checked_address, public_key

_FIELD_FORMS = {
    "name": (spec.BODY_NAME, "up to 40 lower-case letters, digits and hyphens; displayName may be anything"),
    "color": (re.compile(r"#[0-9A-Fa-f]{6}"), "written like #3366AA"),
    "language": (re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8})*"), "a tag such as en or zh-Hans"),
}


class Standing(Struct, frozen=True, kw_only=True):
    body: str
    remote: str
    layout: str
    public_key: str
    agent: dict[str, object]
    bodies: list[str]
    unpushed: bool  # as of the last sync
    lease: dict[str, object] | None
    timeline: list[sync_news.SyncArrival]
    feelings: dict[str, float]
    notices: list[str]


def make_key(workspace: Workspace, address: str, name: str) -> str:
    """Check what `connect` will be given, and return the public half of the body's deploy key."""
    checked_address(address)
    if not spec.BODY_NAME.fullmatch(name):
        raise WorkspaceError("a body's name is up to 40 lower-case letters, digits and hyphens")
    with sync_lock(workspace):
        return public_key(workspace, name)


def connect(
    workspace: Workspace,
    address: str,
    name: str,
    layout: Layout | None,
    web_url: str,
    *,
    include_private: bool,
    take_over: bool,
    adopt: bool = False,
) -> Synced:
    """The wrong repository leaves everything as it was. One that only lacks our key is kept, to try again."""
    with sync_lock(workspace):
        before = load_body(workspace) if body_path(workspace).exists() else None
        identity = read_if_present(mark := body_path(workspace).with_name("uuid"))
        mark.write_bytes(identity := identity or str(uuid.uuid4()).encode())
        address, layout = checked_address(address), layout or (before.layout if before else layout_of(workspace))
        body = Body(name=name, uuid=identity.decode(), remote=address, layout=layout)
        if before and before.agent:
            if (before.name, before.layout) != (name, layout):
                raise WorkspaceError(
                    f"this is the {before.layout} body {before.name}; to change that, first run `neon-soul sync leave`"
                )
            body = copy.deepcopy(before)
            body.remote, body.seen, body.checked = address, before.seen if before.remote == address else "", 0
        body.web_url, body.include_private, body.taking_over = web_url, include_private, take_over
        body.adopting = adopt
        if layout == "plain":
            write_settings(
                workspace
            )  # once it has a `memories` folder, its own notes would no longer be commits unasked
        save_body(workspace, body)
        try:
            return Cycle(workspace, body).run()
        except WorkspaceError as error:
            if before and before.agent:
                body = load_body(workspace)
                body.remote, body.web_url, body.seen = before.remote, before.web_url, body.seen or before.seen
                save_body(workspace, body)
            elif not (isinstance(error, RefusedError) or body.agent):
                body_path(workspace).unlink(missing_ok=True)
            raise


def sync(workspace: Workspace) -> Synced:
    with opened_cycle(workspace) as cycle:
        return cycle.run()


def standing(workspace: Workspace) -> Standing:
    with locked_body(workspace) as body:
        repository = Repository(workspace, body.remote)
        names = (re.fullmatch(r"bodies/(.+)\.json", path) for path in repository.tree(body.head))
        return Standing(
            body=body.name,
            remote=body.remote,
            layout=body.layout,
            public_key=public_key(workspace, body.name),
            agent=repository.record(body.head, spec.AGENT),
            bodies=[match[1] for match in names if match],
            unpushed=body.unpushed,
            lease=repository.record(body.head, spec.LEASE) or None,
            timeline=sync_news.timeline(workspace.root),
            feelings=sync_news.feelings(workspace.root, now()),
            notices=[notice.text for notice in sync_news.notices(workspace.root)],
        )


def log(workspace: Workspace, name: str | None, limit: int, *, diffs: bool) -> list[Commit]:
    with locked_body(workspace) as body:
        repository = Repository(workspace, body.remote)
        commits = [_find_commit(repository, body.head, name)] if name else repository.log(body.head)[:limit]
        return [_with_diff(repository, commit) for commit in commits] if diffs else commits


def revert(workspace: Workspace, name: str) -> Synced:
    def reversal(head: str) -> Change:
        commit, body, moment = _find_commit(cycle.repository, head, name), cycle.body.name, datetime.now().astimezone()
        texts = _reverted(cycle.repository, head, commit)
        files = one_line(", ".join(texts))
        told = f"Someone reverted a memory change: {commit.commit[:8]} from {commit.body}, in {files}."
        page = f"journal/{body}/{moment:%Y-%m-%d}-sync.md"
        text = cycle.repository.text(head, page) or f"# {moment:%Y-%m-%d} · {body}\n"
        texts[page] = f"{text}\n## {moment:%H:%M} Soul sync\n\n{told}\n"
        return Change(f"Revert {commit.commit[:8]}", texts)

    with opened_cycle(workspace) as cycle:
        return cycle.run(extra=reversal)


def change_identity(workspace: Workspace, field: str, value: str) -> Synced:
    if field in _FIELD_FORMS and not _FIELD_FORMS[field][0].fullmatch(value):
        raise WorkspaceError(f"the {field} is {_FIELD_FORMS[field][1]}")

    def changed(data: bytes | None) -> bytes:
        spec.check_identity(agent := spec.parse_json(data) | {field: one_line(value)}, "the identity")
        agent.pop("seed", None)
        return spec.dump_json(agent)

    def change(head: str) -> Change:
        return Change(f"Change the {field}", {spec.AGENT: changed(cycle.repository.read(head, spec.AGENT)).decode()})

    with opened_cycle(workspace) as cycle:
        try:
            return cycle.run(extra=change)
        except OfflineError:
            if spec.AGENT not in cycle.body.baseline:
                raise
            with recovered(workspace):
                write_atomically(path := workspace.root / spec.AGENT, changed(read_if_present(path)))
            return cycle.run()


def allow(workspace: Workspace, files: list[Path]) -> Synced:
    """Share the files with the secrets that they hold now. A path starts at the workspace, or else here."""
    with opened_cycle(workspace) as cycle:
        body, local = cycle.body, LocalFiles(workspace, cycle.body)
        for given in files:
            file = given.as_posix() if given.as_posix() in local.texts else workspace.name(given.resolve())
            if file not in local.texts or file in local.private:
                why = local.skipped.get(file) or local.skipped.get(given.as_posix(), "sync shares no such file")
                raise WorkspaceError(f"{given} can't be allowed: {why}")
            body.allowed[file] = sorted(
                new_secrets(local, FileMerger(cycle.repository, "", body.name, joining=False), file)
            )
        save_body(workspace, body)
        return cycle.run()


def leave(workspace: Workspace) -> Body:
    """The workspace keeps every file, and its bookmark."""
    with locked_body(workspace) as body:
        body_path(workspace).unlink()
        shutil.rmtree(body_path(workspace).with_name("clone.git"), ignore_errors=True)
        for name in ("key", "key.pub"):
            body_path(workspace).with_name(name).unlink(missing_ok=True)
    return body


def _with_diff(repository: Repository, commit: Commit) -> Commit:
    diff = repository.git.run(
        "show", "--format=", "--no-renames", "--no-ext-diff", "-U1", commit.commit, "--", *commit.files[:200]
    )
    return replace(commit, diff=re.sub(r"(?m)^(?:diff --git|index) .*\n", "", diff.decode(errors="replace")))


def _find_commit(repository: Repository, head: str, name: str) -> Commit:
    commit = repository.git.commit_of(name) if re.fullmatch(r"[0-9a-f]{7,40}", name) else None
    commits = repository.log(commit, "--no-walk") if commit and repository.contains(head, commit) else []
    if not commits:
        raise WorkspaceError(
            f"{name} is no commit that changes memory; give 7 digits or more from `neon-soul sync log`"
        )
    return commits[0]


def _reverted(repository: Repository, head: str, commit: Commit) -> dict[str, str | None]:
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
    undone = merge_text(path, after, before, now, ours_newer=True)
    if path != spec.AGENT and (undone.ours_lost or undone.theirs_lost):
        raise WorkspaceError(
            f"the same lines of {path} have changed since; revert the later commit first, or edit the file"
        )
    return undone.text if undone.text or spec.merges_by_parts(path) or path in repository.tree(parent) else None
