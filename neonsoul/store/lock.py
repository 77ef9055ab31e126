"""One writer at a time. The operating system frees a lock when its holder dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neonsoul.core.errors import BusyError
from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import Workspace

WAIT_SECONDS = 10.0


@contextmanager
def file_lock(path: Path, seconds: float, busy: str) -> Iterator[None]:
    """Wait so long for the lock, and then raise `BusyError` with the message `busy`."""
    from filelock import FileLock, Timeout  # it imports asyncio, which an unchanged run can do without

    lock = FileLock(path)
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        raise BusyError(busy) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked(workspace: Workspace) -> Iterator[None]:
    """The lock on SOUL.md, the state and the decisions."""
    workspace.prepare()
    holder = workspace.folder / "lock.pid"
    process = (read_if_present(holder) or b"?").decode(errors="replace")
    busy = f"another neon-soul run (process {process}) holds the lock on this workspace; try again when it ends"
    with file_lock(workspace.folder / "lock", WAIT_SECONDS, busy):
        try:
            holder.write_text(str(os.getpid()))
            yield
        finally:
            holder.unlink(missing_ok=True)
