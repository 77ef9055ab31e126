"""What this machine knows of a workspace as a body. One file, replaced whole, says how far every sync got."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.errors import WorkspaceError
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace

Layout = Literal["openclaw", "hermes", "persona", "plain"]
Marks = dict[str, str]  # by path in the repository: a blob's id or, for what merges by its parts, the text
Shown = dict[str, Marks]  # for each file of the workspace, what it stood for when it last agreed with the repository
VERSION = 2
_BOOKMARK = ".neon-soul/memory/sync-bookmark.json"


class Body(Struct, kw_only=True):
    version: int = VERSION  # the first sync that reaches the remote raises an older one
    name: str
    uuid: str
    remote: str
    layout: Layout
    web_url: str = ""
    include_private: bool = False
    taking_over: bool = False  # the name of a body that is gone
    adopting: bool = False  # an agent of another name than the workspace's
    checked: int = 0  # when the repository was last asked whether it is public
    agent: str = ""  # its id, from the first exchange on
    head: str = ""  # the newest commit that a remote is known to have
    seen: str = ""  # this remote's newest, when last heard from
    shown: Shown = {}
    drafts: Shown = {}  # what these will show once their drafts have been moved into place
    pushing: str = ""  # a commit that may or may not have reached the remote
    shown_if_pushed: Shown = {}
    unpushed: bool = False  # the last sync could not send its edits
    soul_stale: bool = False
    allowed: dict[str, list[str]] = {}  # for each file, digests of the secrets that the owner lets it share
    withdrawn: list[str] = []  # shared files that are now private or excluded, of which the owner was told


class Bookmark(Struct, frozen=True):
    """The last sync, kept in the workspace, so that one that has left, moved or been copied knows its own edits."""

    name: str
    layout: Layout
    agent: str
    commit: str
    shown: Shown


def load_body(workspace: Workspace) -> Body:
    if not (data := read_if_present(path := body_path(workspace))):
        raise WorkspaceError(f"{workspace.root} is not connected; run `neon-soul sync init REMOTE --body NAME`")
    remedy = "delete it, and run `neon-soul sync init` again with --take-over"
    return versioned.decode(path, data, Body, remedy, VERSION)


def save_body(workspace: Workspace, body: Body) -> None:
    write_atomically(body_path(workspace), versioned.encode(asdict(body)), private=True)


def load_bookmark(workspace: Workspace) -> Bookmark | None:
    data = read_if_present(path := workspace.root / _BOOKMARK)
    return versioned.decode(path, data, Bookmark, "delete it") if data else None


def save_bookmark(workspace: Workspace, body: Body) -> None:
    data = versioned.encode(asdict(Bookmark(body.name, body.layout, body.agent, body.head, body.shown)))
    if data != read_if_present(path := workspace.root / _BOOKMARK):
        workspace.prepare_memory()
        write_atomically(path, data, private=True)


def body_path(workspace: Workspace) -> Path:
    return homes.sync_folder(workspace.root) / "body.json"


def lease_lock(workspace: Workspace) -> FileLock:
    """Held by the run that uses this body's lease."""
    return FileLock(homes.sync_folder(workspace.root) / "lease.lock")


@contextmanager
def syncing(workspace: Workspace) -> Iterator[None]:
    (folder := homes.sync_folder(workspace.root)).mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(folder / "lock", timeout=120):
            yield
    except Timeout:
        raise WorkspaceError("another sync of this workspace is running; try again when it ends") from None
