"""What the rest of neon-soul asks of sync. A workspace that is no body pays one `stat` for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from neonsoul.core.errors import WorkspaceError
from neonsoul.store import homes
from neonsoul.store.workspace import Workspace


def on_event(workspace: Workspace) -> list[str]:
    """Pull and push. Work goes on whatever happens, so any failure is only a warning."""
    if not homes.is_body(workspace.root):
        return []
    from neonsoul.sync.commands import sync

    try:
        return sync(workspace).warnings
    except (WorkspaceError, OSError) as error:
        return [f"sync failed: {error}"]


@contextmanager
def lease(workspace: Workspace, *, wanted: bool = True) -> Iterator[str | None]:
    """Gives None while this body holds the consolidation lease, or else why it must nap. The next sync releases it."""
    if not wanted or not homes.is_body(workspace.root):
        yield None
        return
    from filelock import Timeout

    from neonsoul.sync.body import lease_lock
    from neonsoul.sync.cycle import opened_cycle

    lock, refusal = lease_lock(workspace), None
    try:
        try:
            lock.acquire(timeout=10)
            with opened_cycle(workspace) as cycle:
                cycle.run(lease=True)
                refusal = cycle.refusal
        except Timeout:
            refusal = "another run in this body holds the lease"
        except WorkspaceError as error:
            refusal = str(error)
        if refusal:
            yield f"this body only naps, without the consolidation lease: {refusal}. --no-lease goes on anyway"
        else:
            with _renewed(workspace):
                yield None
    finally:
        lock.release()


@contextmanager
def _renewed(workspace: Workspace) -> Iterator[None]:
    from neonsoul.sync import leasing

    def keep_renewing() -> None:
        while not done.wait(leasing.RENEWAL_SECONDS):
            with suppress(WorkspaceError, OSError):  # the lease outlasts five renewals that fail
                leasing.renew(workspace)

    done, thread = threading.Event(), threading.Thread(target=keep_renewing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
