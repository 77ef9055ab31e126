"""The sleep of a persona store: hear the conversations that wait, then reconcile the queue with the blocks."""

from contextlib import AbstractContextManager

from msgspec.structs import replace

from neonsoul.core.errors import RepliesPendingError
from neonsoul.core.progress import Lease, Progress
from neonsoul.core.settings import Options
from neonsoul.core.state import AGENT, LOCAL
from neonsoul.engines.protocol import Usage
from neonsoul.engines.session import open_session
from neonsoul.memory.forget import sweep
from neonsoul.memory.ledger.access import open_book
from neonsoul.memory.persona import jobs, queue, records
from neonsoul.memory.persona.forgetting import forget_items
from neonsoul.memory.persona.hearing import hear
from neonsoul.memory.persona.reconciling import reconcile
from neonsoul.memory.persona.results import Change, Consolidation
from neonsoul.memory.persona.store import Store
from neonsoul.soul.config import load_config
from neonsoul.store.lock import file_lock
from neonsoul.store.settings_files import load_consent
from neonsoul.store.workspace import Workspace


def consolidation_lock(store: Store, seconds: float = 120) -> AbstractContextManager[None]:
    """One consolidation at a time. Hooks and `remember` do not wait for it."""
    return file_lock(
        store.folder("jobs") / "lock", seconds, f"{store.root} is being consolidated; try again when that ends"
    )


def consolidate(
    store: Store,
    waiting: list[jobs.Job],
    options: Options,
    lease: Lease,
    progress: Progress,
    usage: Usage,
    *,
    unattended: bool = False,
) -> Consolidation:
    """The caller holds the jobs' lock. With nobody there to answer requests, `local` stands in for `agent`."""
    workspace = Workspace.find(store.root)
    config = load_config(workspace, _with_engine(store, workspace, options))
    if unattended and config.engine.name == AGENT:
        config = load_config(workspace, replace(options, model=LOCAL))
    config.record_consent()
    changes, requests, napping = records.notice_edits(store), [], None
    try:
        with open_session(workspace, config.engine, options, "persona", progress, usage) as session:
            observer = session.observer()
            for job in waiting:
                hear(store, job, config, observer, progress)
            gone = forget_items(store, open_book(workspace, None).provenance.forgotten, progress)
            changes = [change for change in changes if change.id not in {item.id for item in gone}]
            changes += [Change("forgotten", item.id, "", item.project) for item in gone]
            sweep(workspace, progress)
            if any(candidate.stage in ("new", "persisted") for candidate in queue.queued(store)):
                with lease() as napping:
                    if not napping:
                        reconcile(store, observer, changes)
    except RepliesPendingError as pending:
        requests = pending.requests
    finally:
        records.sum_up(store, changes)
    return Consolidation(
        status="waiting" if requests else "napping" if napping else "written" if changes else "unchanged",
        engine=config.engine.name,
        conversations=len(waiting),
        changes=changes,
        queued=len(queue.queued(store)),
        model_requests=usage.requests,
        requests=requests,
        warnings=[napping] if napping else [],
    )


def consolidate_now(store: Store, options: Options, lease: Lease, progress: Progress) -> Consolidation:
    """For a person or an agent who asks. It takes open and failing conversations too, and records the engine named."""
    with consolidation_lock(store):
        done = consolidate(store, jobs.waiting(store), options, lease, progress, Usage())
        if options.model not in (None, AGENT):
            with store.changing() as kept:
                kept.engine = done.engine
    return done


def _with_engine(store: Store, workspace: Workspace, options: Options) -> Options:
    """A store may have come from elsewhere, so the engine that it records holds only if it was named here."""
    recorded = store.bookkeeping().engine
    known = recorded == LOCAL or recorded in load_consent(workspace).models
    return replace(options, model=recorded) if known and not options.model else options
