"""One writer at a time. The operating system frees the lock when its holder dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from neonsoul.core.errors import WorkspaceError
from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import Workspace

WAIT_SECONDS = 10.0


@contextmanager
def locked(workspace: Workspace) -> Iterator[None]:
    from filelock import FileLock, Timeout  # it imports asyncio, which an unchanged run can do without

    workspace.prepare()
    holder = workspace.folder / "lock.pid"
    lock = FileLock(workspace.folder / "lock")
    try:
        lock.acquire(timeout=WAIT_SECONDS)
    except Timeout:
        process = (read_if_present(holder) or b"?").decode(errors="replace")
        raise WorkspaceError(
            f"another neon-soul run (process {process}) holds the lock on this workspace; try again when it ends"
        ) from None
    try:
        holder.write_text(str(os.getpid()))
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
