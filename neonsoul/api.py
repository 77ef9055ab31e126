"""The public functions. Each does what the command of the same name does, but reads no NEON_SOUL_* variable."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.progress import Progress, silent
from neonsoul.core.settings import Limits, Options
from neonsoul.core.vocabulary import Format
from neonsoul.memory.persona import PersonaStore, project_of
from neonsoul.memory.recall import Recall
from neonsoul.soul import inspect
from neonsoul.soul import rollback as undo
from neonsoul.soul.changes import can_skip, find_changes
from neonsoul.soul.findings import Forgotten, Verification
from neonsoul.soul.result import Result, result_of
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.soul.views import Audit
from neonsoul.sources.hosts import find_workspace
from neonsoul.store.commit import settle
from neonsoul.store.workspace import Workspace
from neonsoul.sync import events

if TYPE_CHECKING:
    from neonsoul.memory.persona import Consolidation
    from neonsoul.memory.persona.queue import Remembered

PathLike = str | os.PathLike[str]


def synthesize(
    workspace: PathLike | None = None,
    *,
    model: str | None = None,
    api_base: str | None = None,
    format: Literal["prose", "notation"] | None = None,  # noqa: A002 (the flag's name)
    include_soul: bool | None = None,
    memory_paths: Sequence[PathLike] = (),
    output_path: PathLike | None = None,
    cache_dir: PathLike | None = None,
    reset: bool = False,
    force: bool = False,
    dry_run: bool = False,
    replace: bool = False,
    discard_edits: bool = False,
    quote_private: bool = False,
    screen: bool = True,
    lease: bool = True,
    limits: Limits | None = None,
    progress: Progress = silent,
) -> Result:
    """Bring SOUL.md up to date with the memory. An argument left at None keeps what the last run recorded.

    With `model="agent"` the result's status may be `waiting`: answer its `requests` and call again.
    """
    options = Options(
        model=model,
        api_base=api_base,
        format=Format(format) if format else None,
        include_soul=include_soul,
        memory_paths=tuple(map(Path, memory_paths)),
        output_path=None if output_path is None else Path(output_path),
        cache_dir=None if cache_dir is None else Path(cache_dir).expanduser(),
        reset=reset,
        force=force,
        dry_run=dry_run,
        replace=replace,
        discard_edits=discard_edits,
        quote_private=quote_private,
        screen=screen,
        limits=limits or Limits(),
    )
    with opened(workspace) as found:
        if dry_run:
            from neonsoul.soul import pipeline

            return pipeline.dry_run(found, options, progress)
        warnings, result = events.on_event(found), None
        try:
            result = _synthesize(found, options, lease, progress)
        finally:
            if result is None or result.status in ("written", "waiting"):
                warnings = events.on_event(found)
        if result.status != "napping":
            result.warnings.extend(warnings)
        return result


def _synthesize(workspace: Workspace, options: Options, lease: bool, progress: Progress) -> Result:
    settle(workspace)
    snapshot = take_snapshot(workspace, options)
    snapshot.config.record_consent()
    if can_skip(snapshot, changes := find_changes(snapshot)):
        return result_of(snapshot, changes, "unchanged")
    from neonsoul.soul import pipeline  # an unchanged run loads none of its stages

    _erase_forgotten(workspace, progress)
    with events.lease(workspace, wanted=lease) as why_napping:
        if why_napping:
            return result_of(snapshot, changes, "napping", warnings=[why_napping])
        result = pipeline.synthesize(workspace, options, progress)
    if result.status == "written":
        _sweep(workspace, progress)
    return result


def status(workspace: PathLike | None = None) -> inspect.Status:
    """What the last run left, and what has changed since."""
    with opened(workspace) as found:
        return inspect.status(found)


def audit(workspace: PathLike | None = None) -> Audit:
    """Every instruction, axiom and held principle, with its evidence."""
    with opened(workspace) as found:
        return inspect.audit(found)


def trace(query: str, workspace: PathLike | None = None) -> inspect.Trace:
    """The chain behind an id or its start, a part of a notation, or a `FILE:LINE`."""
    with opened(workspace) as found:
        return inspect.trace(found, query)


def list_backups(workspace: PathLike | None = None) -> list[undo.BackupInfo]:
    """Newest first."""
    with opened(workspace) as found:
        return undo.list_backups(found)


def rollback(workspace: PathLike | None = None, *, backup: str | None = None) -> undo.Rollback:
    """Restore the named backup, or the newest."""
    with opened(workspace) as found:
        return undo.rollback(found, backup)


def verify(workspace: PathLike | None = None, *, fix: bool = False) -> Verification:
    """Check, with no model, that SOUL.md follows from the memory. With `fix`, first re-anchor lines that moved."""
    from neonsoul.soul import verify as checks

    with opened(workspace) as found:
        return checks.verify(found, fix=fix)


def report(
    workspace: PathLike | None = None,
    *,
    base: str | None = None,
    format: Literal["markdown", "html", "mermaid", "graphml"] = "markdown",  # noqa: A002 (the flag's name)
    repo_url: str | None = None,
    forge: Literal["github", "gitlab"] | None = None,
    user: str | None = None,
) -> str:
    """The soul, or how it differs from that of the git revision `base`. It quotes nothing private."""
    from neonsoul.reports import report as reports

    with opened(workspace) as found:
        return reports.report(found, format, base, repo_url, forge, user)


def forget(
    query: str,
    workspace: PathLike | None = None,
    *,
    purge: bool = False,
    words: str | None = None,
    cache_dir: PathLike | None = None,
) -> Forgotten:
    """Take a belief out of the soul for good. `words` are kept in place of its sentence, to recognise the idea by."""
    from neonsoul.soul import forget as forgetting

    with opened(workspace) as found:
        further_cache = None if cache_dir is None else Path(cache_dir).expanduser()
        done = forgetting.forget(found, query, purge, words, further_cache, partial(_sweep, found, silent))
        events.on_event(found)
        return done


def recall(
    query: str,
    workspace: PathLike | None = None,
    *,
    limit: int = 10,
    budget: int = 2000,
    user: str | None = None,
    project: PathLike | None = None,
    all_projects: bool = False,
    reindex: bool = False,
    progress: Progress = silent,
) -> Recall:
    """The passages and memories that best match, within `budget` tokens. With `user`, no other user's conversations.

    With no workspace, the persona store is searched beside the usual one.
    """
    from neonsoul.memory import search

    keys, store = None if all_projects else project_of(Path(project or ".")).keys, PersonaStore.at()
    with opened(workspace) as found:
        here = search.recall(found, query, limit, budget, user, keys, reindex, progress)
        if workspace is not None or user or found.root == store.root or not store.exists:
            return here
        there = search.recall(Workspace.find(store.root), query, limit, budget, None, keys, reindex, progress)
        return search.together(here, there, store.root, limit, budget)


def remember(
    text: str,
    workspace: PathLike | None = None,
    *,
    kind: Literal["preference", "fact", "decision", "thread", "person", "done"] | None = None,
    confidence: float = 1.0,
    project: PathLike | None = None,
    everywhere: bool | None = None,
    replaces: str | None = None,
) -> "Remembered":
    """Queue a memory in the persona store; a sure one is stored at once. Its words decide what is left at None."""
    from neonsoul.memory.persona import queue

    with opened_store(workspace) as store:
        return queue.remember(store, text, kind, confidence, project_of(Path(project or ".")), everywhere, replaces)


def consolidate(
    workspace: PathLike | None = None,
    *,
    model: str | None = None,
    api_base: str | None = None,
    limits: Limits | None = None,
    lease: bool = True,
    progress: Progress = silent,
) -> "Consolidation":
    """Hear the conversations that wait in the persona store, and work its queue into the blocks."""
    from neonsoul.memory.ingest import consolidate_now

    options = Options(model=model, api_base=api_base, limits=limits or Limits())
    with opened_store(workspace) as store:
        store.folder("jobs")
        found = Workspace.find(store.root)
        done = consolidate_now(store, options, lambda: events.lease(found, wanted=lease), progress)
        done.warnings.extend(warning for warning in events.on_event(found) if done.status != "napping")
        return done


def read_soul_ledger(
    workspace: PathLike | None = None, *, user: str | None = None, name: str | None = None
) -> dict[str, Any]:
    """The user's ledger, or a skeleton that is not written yet. A corrupt file is set aside, and that is logged."""
    from neonsoul.memory.ledger.files import open_ledger

    with opened(workspace) as found:
        return open_ledger(found, user, name).ledger.to_json()


def write_soul_ledger(ledger: Mapping[str, Any], workspace: PathLike | None = None, *, user: str | None = None) -> bool:
    """Check, trim and write a ledger. False if it could not be written in 15 s, and is held in memory."""
    from neonsoul.memory.ledger.removing import write_ledger

    with opened(workspace) as found:
        return write_ledger(found, ledger, user)


def ledger_brief(workspace: PathLike | None = None, *, user: str | None = None) -> str:
    """A few lines that tune an agent's tone to the user. Empty while nothing is known."""
    from neonsoul.memory.ledger import brief
    from neonsoul.memory.ledger.files import open_ledger

    with opened(workspace) as found:
        return brief(open_ledger(found, user).ledger)


def withdraw_sources(workspace: Workspace) -> None:
    """After `init --remove`: take what came from there out of all that we wrote."""
    from neonsoul.soul.catch_up import catch_up

    _sweep(workspace, silent)
    catch_up(workspace)


def _erase_forgotten(workspace: Workspace, progress: Progress) -> None:
    """A ledger may have been told to forget by a run that was cut short, or by an earlier release."""
    if any(workspace.root.glob("soul_ledger*.provenance")):
        from neonsoul.memory.forget import erase_forgotten_things

        erase_forgotten_things(workspace, progress)


def _sweep(workspace: Workspace, progress: Progress, purged: Sequence[str] = ()) -> None:
    """Most workspaces have only a soul, and need not load the rest."""
    views = (workspace.memory, workspace.cache / "recall", *workspace.root.glob("soul_ledger*"))
    if any(path.exists() for path in views) or PersonaStore(workspace.root).exists:
        from neonsoul.memory.forget import sweep

        sweep(workspace, progress, purged)


@contextmanager
def opened(workspace: PathLike | None) -> Iterator[Workspace]:
    """The workspace, with the system's errors turned into ours."""
    with explained():
        yield find_workspace(workspace)


@contextmanager
def opened_store(folder: PathLike | None) -> Iterator[PersonaStore]:
    with explained():
        yield PersonaStore.at(folder)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" at {error.filename}" if error.filename else ""
        raise WorkspaceError(f"{error.strerror or error}{where}; put that right and run again") from error
