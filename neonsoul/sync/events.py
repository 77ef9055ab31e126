"""What the rest of neon-soul asks of sync: a sync after an event, and the lease that lets one body rewrite memory.

The other modules are imported late, so a workspace that is no body pays one `stat` for this.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from neonsoul.core.errors import WorkspaceError
from neonsoul.store import homes
from neonsoul.store.workspace import Workspace

RENEWAL_SECONDS = 300.0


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
    from neonsoul.sync.body import lease_lock
    from neonsoul.sync.cycle import opened_cycle, renew_lease

    def keep_renewing() -> None:
        while not done.wait(RENEWAL_SECONDS):
            with suppress(WorkspaceError, OSError):  # the lease outlasts five renewals that fail
                renew_lease(workspace)

    with ExitStack() as stack:
        try:
            stack.enter_context(lease_lock(workspace, 10))
            with opened_cycle(workspace) as cycle:
                cycle.run(lease=True)
            refusal = cycle.lease_refusal
        except WorkspaceError as error:
            refusal = str(error)
        if refusal:
            yield f"this body only naps, without the consolidation lease: {refusal}. --no-lease goes on anyway"
            return
        done, renewer = threading.Event(), threading.Thread(target=keep_renewing, daemon=True)
        renewer.start()
        try:
            yield None
        finally:
            done.set()
            renewer.join()
