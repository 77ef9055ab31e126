"""What the `sync` commands do."""

import copy
import re
import shutil
import uuid
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from neonsoul.core.clock import now
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import one_line
from neonsoul.memory import sync_news
from neonsoul.soul.setup import write_settings
from neonsoul.store import homes
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace
from neonsoul.sync import history, remote, spec
from neonsoul.sync.body import Body, Layout, body_path, load_body, save_body, syncing
from neonsoul.sync.cycle import Cycle, Synced, opened_cycle
from neonsoul.sync.mapping import Mapping
from neonsoul.sync.outgoing import Change, unshared_secrets
from neonsoul.sync.places import layout_of
from neonsoul.sync.repository import OfflineError, RefusedError, Repository

_FORMS = {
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
    remote.checked_address(address)
    if not spec.BODY_NAME.fullmatch(name):
        raise WorkspaceError("a body's name is up to 40 lower-case letters, digits and hyphens")
    with syncing(workspace):
        return remote.public_key(homes.sync_folder(workspace.root), f"neon-soul {name}")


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
    with syncing(workspace):
        before = load_body(workspace) if body_path(workspace).exists() else None
        identity = read_if_present(mark := body_path(workspace).with_name("uuid"))
        mark.write_bytes(identity := identity or str(uuid.uuid4()).encode())
        address, layout = remote.checked_address(address), layout or (before.layout if before else layout_of(workspace))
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
            write_settings(workspace)  # once it has a `memories` folder, its own notes would no longer be found unasked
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
    body, folder = load_body(workspace), homes.sync_folder(workspace.root)
    with syncing(workspace):
        repository = Repository(folder, body.remote)
        names = (re.fullmatch(r"bodies/(.+)\.json", path) for path in repository.tree(body.head))
        return Standing(
            body=body.name,
            remote=body.remote,
            layout=body.layout,
            public_key=remote.public_key(folder, f"neon-soul {body.name}"),
            agent=spec.loaded(repository.read(body.head, spec.AGENT)),
            bodies=[found[1] for found in names if found],
            unpushed=body.unpushed or (body.version == 1 and body.head != body.seen),
            lease=spec.loaded(repository.read(body.head, spec.LEASE)) or None,
            timeline=sync_news.timeline(workspace.root),
            feelings=sync_news.feelings(workspace.root, now()),
            notices=[notice.text for notice in sync_news.notices(workspace.root)],
        )


def log(workspace: Workspace, name: str | None, limit: int, *, diffs: bool) -> list[history.Commit]:
    body = load_body(workspace)
    with syncing(workspace):
        repository = Repository(homes.sync_folder(workspace.root), body.remote)
        found = [history.find(repository, body.head, name)] if name else history.commits(repository, body.head)[:limit]
        return [history.with_diff(repository, commit) for commit in found] if diffs else found


def revert(workspace: Workspace, name: str) -> Synced:
    def reversal(head: str) -> Change:
        commit, body, moment = history.find(cycle.repository, head, name), cycle.body.name, datetime.now().astimezone()
        texts = history.reverse(cycle.repository, head, commit)
        files = one_line(", ".join(texts))
        told = f"Someone reverted a memory change: {commit.commit[:8]} from {commit.body}, in {files}."
        page = f"journal/{body}/{moment:%Y-%m-%d}-sync.md"
        text = cycle.repository.text(head, page) or f"# {moment:%Y-%m-%d} · {body}\n"
        texts[page] = f"{text}\n## {moment:%H:%M} Soul sync\n\n{told}\n"
        return Change(f"Revert {commit.commit[:8]}", texts)

    with opened_cycle(workspace) as cycle:
        return cycle.run(extra=reversal)


def change_identity(workspace: Workspace, field: str, value: str) -> Synced:
    if field in _FORMS and not _FORMS[field][0].fullmatch(value):
        raise WorkspaceError(f"the {field} is {_FORMS[field][1]}")

    def changed(data: bytes | None) -> bytes:
        spec.check_identity(agent := spec.loaded(data) | {field: one_line(value)}, "the identity")
        agent.pop("seed", None)
        return spec.dumped(agent)

    def change(head: str) -> Change:
        return Change(f"Change the {field}", {spec.AGENT: changed(cycle.repository.read(head, spec.AGENT)).decode()})

    with opened_cycle(workspace) as cycle:
        try:
            return cycle.run(extra=change)
        except OfflineError:
            if spec.AGENT not in cycle.body.shown:
                raise
            write_atomically(path := workspace.root / spec.AGENT, changed(read_if_present(path)))
            return cycle.run()


def allow(workspace: Workspace, files: list[Path]) -> Synced:
    """Share the files with the secrets that they hold now. A path starts at the workspace, or else here."""
    with opened_cycle(workspace) as cycle:
        body, mapping = cycle.body, Mapping(workspace, cycle.body)
        for given in files:
            file = given.as_posix() if given.as_posix() in mapping.parts else workspace.name(given.resolve())
            if file not in mapping.parts or file in mapping.private:
                why = mapping.skipped.get(file) or mapping.skipped.get(given.as_posix(), "sync shares no such file")
                raise WorkspaceError(f"{given} can't be allowed: {why}")
            body.allowed[file] = sorted(unshared_secrets(cycle.repository, "", body, mapping, file))
        save_body(workspace, body)
        return cycle.run()


def leave(workspace: Workspace) -> Body:
    """The workspace keeps every file, and its bookmark."""
    body = load_body(workspace)
    with syncing(workspace):
        body_path(workspace).unlink()
        shutil.rmtree(body_path(workspace).with_name("clone.git"), ignore_errors=True)
        for name in ("key", "key.pub"):
            body_path(workspace).with_name(name).unlink(missing_ok=True)
    return body
