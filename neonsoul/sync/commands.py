"""What the `sync` commands do."""

import copy
import re
import shutil
import uuid
from datetime import datetime

from msgspec import Struct

from neonsoul.core.clock import now
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import one_line
from neonsoul.memory import perception
from neonsoul.run.choosing import write_settings
from neonsoul.store import homes
from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import Workspace
from neonsoul.sync import history, remote, spec
from neonsoul.sync.body import Body, Layout, body_path, load_body, save_body, syncing
from neonsoul.sync.cycle import Cycle, Synced, opened_cycle
from neonsoul.sync.places import layout_of
from neonsoul.sync.repository import RefusedError, Repository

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
    timeline: list[perception.Perceived]
    feelings: dict[str, float]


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
            body.remote, body.seen, body.checked = address, before.seen * (before.remote == address), 0
        body.web_url, body.include_private, body.taking_over = web_url, include_private, take_over
        body.adopting = adopt
        if layout == "plain":
            write_settings(workspace)  # once it has a `memories` folder, its own notes would no longer be found unasked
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
            unpushed=body.head != body.seen,
            lease=spec.loaded(repository.read(body.head, spec.LEASE)) or None,
            timeline=perception.timeline(workspace.root),
            feelings=perception.feelings(workspace.root, now()),
        )


def log(workspace: Workspace, name: str | None, limit: int, *, diffs: bool) -> list[history.Commit]:
    body = load_body(workspace)
    with syncing(workspace):
        repository = Repository(homes.sync_folder(workspace.root), body.remote)
        found = [history.find(repository, body.head, name)] if name else history.commits(repository, body.head)[:limit]
        return [history.with_diff(repository, commit) for commit in found] if diffs else found


def revert(workspace: Workspace, name: str) -> Synced:
    with opened_cycle(workspace) as cycle:
        cycle.run()
        commit, body, moment = (
            history.find(cycle.repository, cycle.body.head, name),
            cycle.body.name,
            datetime.now().astimezone(),
        )
        changes = history.reverse(cycle.repository, cycle.body.head, commit)
        files = one_line(", ".join(changes))
        told = f"Someone reverted a memory change: {commit.commit[:8]} from {commit.body}, in {files}."
        page = f"journal/{body}/{moment:%Y-%m-%d}-sync.md"
        text = cycle.read(page) or f"# {moment:%Y-%m-%d} · {body}\n".encode()
        changes[page] = text + f"\n## {moment:%H:%M} Soul sync\n\n{told}\n".encode(errors="replace")
        cycle.commit(changes, f"Revert {commit.commit[:8]}", dict.fromkeys(changes, now()))
        return cycle.run()


def change_identity(workspace: Workspace, field: str, value: str) -> Synced:
    if field in _FORMS and not _FORMS[field][0].fullmatch(value):
        raise WorkspaceError(f"the {field} is {_FORMS[field][1]}")
    with opened_cycle(workspace) as cycle:
        cycle.run()
        spec.check_identity(agent := spec.loaded(cycle.read(spec.AGENT)) | {field: one_line(value)}, "the identity")
        agent.pop("seed", None)
        cycle.commit({spec.AGENT: spec.dumped(agent)}, f"Change the {field}")
        return cycle.run()


def leave(workspace: Workspace) -> Body:
    """The workspace keeps every file."""
    body = load_body(workspace)
    with syncing(workspace):
        body_path(workspace).unlink()
        shutil.rmtree(body_path(workspace).with_name("clone.git"), ignore_errors=True)
        for name in ("key", "key.pub"):
            body_path(workspace).with_name(name).unlink(missing_ok=True)
    return body
