"""What this machine keeps in order to know forgotten things again. It holds none of their words."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.trace import Trace
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace


class Forgotten(Struct):
    things: dict[str, list[Trace]] = {}  # what the user had forgotten, by the key of its decisions
    applied: list[str] = []  # the keys of the ledgers' traces that the memory has been searched for
    beliefs: dict[str, list[Trace]] = {}  # the purged ones, by their keys


def load(workspace: Workspace) -> Forgotten:
    path = _path(workspace)
    return versioned.decode(path, data, Forgotten, "delete it") if (data := read_if_present(path)) else Forgotten()


def save(workspace: Workspace, forgotten: Forgotten) -> None:
    """The caller holds the lock."""
    if forgotten != load(workspace):
        workspace.prepare_memory()
        write_atomically(_path(workspace), versioned.encode(asdict(forgotten)), private=True)


def _path(workspace: Workspace) -> Path:
    return workspace.memory / "forgotten.json"
