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
# For each file of the workspace, what it stood for in the repository: by path, a text that merges, or a blob's id.
Shown = dict[str, dict[str, str]]


class Body(Struct, kw_only=True):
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
    head: str = ""  # our newest commit
    seen: str = ""  # the remote's newest, when last heard from
    shown: Shown = {}
    drafts: Shown = {}  # what these will show once their drafts have been moved into place
    soul_stale: bool = False


def load_body(workspace: Workspace) -> Body:
    if not (data := read_if_present(path := body_path(workspace))):
        raise WorkspaceError(f"{workspace.root} is not connected; run `neon-soul sync init REMOTE --body NAME`")
    return versioned.decode(path, data, Body, "delete it, and run `neon-soul sync init` again with --take-over")


def save_body(workspace: Workspace, body: Body) -> None:
    write_atomically(body_path(workspace), versioned.encode(asdict(body)))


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
