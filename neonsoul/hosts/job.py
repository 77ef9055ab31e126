"""The detached job that hooks start: `python -m neonsoul.hosts.job STORE [WORKSPACE]`. One works at a time."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from neonsoul.core.clock import now
from neonsoul.core.errors import BusyError, EngineError, WorkspaceError
from neonsoul.core.progress import silent
from neonsoul.core.settings import Limits, Options
from neonsoul.hosts import refresh
from neonsoul.memory.persona import HookRecord, Job, PersonaStore, due_jobs, leave_record
from neonsoul.store import hook_log
from neonsoul.store.lock import file_lock
from neonsoul.store.workspace import Workspace
from neonsoul.sync.events import lease, on_event

_SECONDS = 600  # for one conversation, a first download of the models included


def work(store: PersonaStore) -> None:
    """Work through what is due. A job that finds the lock taken just ends, so the holder looks again afterwards."""
    tried = set[object]()
    while True:
        try:
            with file_lock(store.folder("jobs") / "lock", 0, "another job is at work"):
                for job in (job for job in due_jobs(store) if not tried.issuperset(job.files)):
                    job.files.append(leave_record(store, job.conversation, "try", HookRecord(now())))
                    tried.update(job.files)
                    with _contained("job"):
                        _consolidate(store, job)
                for root in refresh.take_due(store):
                    with _contained("refresh"):
                        refresh.refresh(store, root, _SECONDS / 2)
        except BusyError:
            return
        if all(tried.issuperset(job.files) for job in due_jobs(store)) and not refresh.due_notes(store):
            return


def _consolidate(store: PersonaStore, job: Job) -> None:
    """Within the day's requests. Where the language model fails or they run out, `local` does the work."""
    from neonsoul.engines.protocol import Usage  # most jobs find the lock taken, or nothing due
    from neonsoul.memory.ingest import consolidate

    workspace, usage = Workspace.find(store.root), Usage()
    limits = Limits(max_requests=refresh.requests_left(store), time_budget=_SECONDS / 4, timeout=60)
    options = Options(model=os.environ.get("NEON_SOUL_MODEL") or None, limits=limits)
    try:
        consolidate(store, [job], options, lambda: lease(workspace), silent, usage, unattended=True)
    except EngineError as error:
        hook_log.record("job", f"{error}. Trying `local`")
        left_over = [job] if job.files[0].exists() else []
        consolidate(store, left_over, Options(model="local"), lambda: lease(workspace), silent, Usage())
    finally:
        refresh.spend(store, usage.requests)


@contextmanager
def _contained(where: str) -> Iterator[None]:
    def stop() -> None:
        hook_log.record(where, f"it was stopped after {_SECONDS} s, and will be tried again")
        os._exit(1)

    (timer := threading.Timer(_SECONDS, stop)).start()
    try:
        yield
    except Exception as error:  # noqa: BLE001
        hook_log.record(where, error)
    finally:
        timer.cancel()


def main() -> None:
    store = PersonaStore.at(sys.argv[1])
    try:
        work(store)
    except (OSError, WorkspaceError) as error:
        hook_log.record("job", error)
    for root in dict.fromkeys(sys.argv[1:]):
        with _contained("sync"):
            for warning in on_event(Workspace.find(root)):
                hook_log.record("sync", warning)


if __name__ == "__main__":
    main()
