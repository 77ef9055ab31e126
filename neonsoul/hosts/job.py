"""The detached job that hooks start: `python -m neonsoul.hosts.job STORE`. One works at a time, and then it ends."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from neonsoul.core.clock import now, stamp
from neonsoul.core.errors import BusyError, EngineError
from neonsoul.core.progress import silent
from neonsoul.core.settings import Limits, Options
from neonsoul.memory.persona import HookRecord, Job, PersonaStore, due_jobs, leave_record
from neonsoul.store import hook_log
from neonsoul.store.lock import file_lock
from neonsoul.store.settings_files import load_settings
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
        except BusyError:
            return
        if all(tried.issuperset(job.files) for job in due_jobs(store)):
            return


def _consolidate(store: PersonaStore, job: Job) -> None:
    """Within the day's requests. Where the language model fails or they run out, `local` does the work."""
    from neonsoul.engines.protocol import Usage  # most jobs find the lock taken, or nothing due
    from neonsoul.memory.ingest import consolidate

    workspace, today, usage = Workspace.find(store.root), stamp(now())[:10], Usage()
    left = max(load_settings(workspace).daily_requests - store.bookkeeping().spent.get(today, 0), 0)
    limits = Limits(max_requests=left, time_budget=_SECONDS / 4, timeout=60)
    options = Options(model=os.environ.get("NEON_SOUL_MODEL") or None, limits=limits)
    try:
        consolidate(store, [job], options, lambda: lease(workspace), silent, usage, unattended=True)
    except EngineError as error:
        hook_log.record("job", f"{error}. Trying `local`")
        left_over = [job] if job.files[0].exists() else []
        consolidate(store, left_over, Options(model="local"), lambda: lease(workspace), silent, Usage())
    finally:
        with store.changing() as kept:
            kept.spent = {today: kept.spent.get(today, 0) + usage.requests}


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
    except OSError as error:
        hook_log.record("job", error)
    with _contained("sync"):
        for warning in on_event(Workspace.find(store.root)):
            hook_log.record("sync", warning)


if __name__ == "__main__":
    main()
