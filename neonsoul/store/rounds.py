"""What one round of an `agent` run leaves for the next.

The calling agent's transcript grows as it answers, so a run that kept reading it would never end. The first round
notes how long each transcript is, and the later ones read no further.
"""

import time
from contextlib import suppress

from msgspec.structs import asdict

from neonsoul.core.evidence import Value
from neonsoul.core.state import AGENT
from neonsoul.store import versioned
from neonsoul.store.atomic import write_atomically
from neonsoul.store.workspace import Workspace

_FILE = "transcripts.pin"
_ABANDONED_AFTER = 24 * 3600


class _Pin(Value, frozen=True):
    sizes: dict[str, int]


def pinned_sizes(workspace: Workspace, engine: str) -> dict[str, int] | None:
    path = workspace.requests / _FILE
    if engine != AGENT or not path.is_file() or time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
        return None
    return versioned.decode(path, path.read_bytes(), _Pin, "delete it").sizes


def pin(workspace: Workspace, sizes: dict[str, int]) -> None:
    write_atomically(workspace.requests / _FILE, versioned.encode(asdict(_Pin(sizes))), private=True)


def finish(workspace: Workspace) -> None:
    """The folders inside belong to other jobs, which may still wait for their replies."""
    for path in workspace.requests.glob("*"):
        if path.is_file():
            path.unlink()
    with suppress(OSError):
        workspace.requests.rmdir()
