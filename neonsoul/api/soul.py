"""The public functions on the soul. Each imports its own heavy parts, which the others can then do without."""

import os
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, Literal

from neonsoul.api.opening import PathLike, in_workspace, open_workspace
from neonsoul.core.progress import Progress, silent
from neonsoul.core.settings import Limits, Options
from neonsoul.core.vocabulary import Format
from neonsoul.memory.persona import PersonaStore
from neonsoul.soul import config
from neonsoul.soul.changes import can_skip, find_changes, has_conflicts
from neonsoul.soul.result import BackupInfo, Forgotten, Result, Rollback, Status, Trace, Verification, result_of
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.soul.views import Audit
from neonsoul.store.commit import settle
from neonsoul.store.workspace import Workspace
from neonsoul.sync import events


def synthesize(
    workspace: PathLike | None = None,
    *,
    model: str | None = None,
    api_base: str | None = None,
    format: Literal["prose", "notation"] | None = None,  # noqa: A002 (the flag's name)
    include_soul: bool | None = None,
    memory_paths: Sequence[PathLike] = (),
    output_path: PathLike | None = None,
    also: Sequence[PathLike] = (),
    drop_also: Sequence[PathLike] = (),
    no_also: bool = False,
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
    ask_above: int | None = None,
    progress: Progress = silent,
) -> Result:
    """Bring SOUL.md up to date with the memory. An argument left at None keeps what the last run recorded.

    `also` adds further files that carry the soul, `drop_also` takes it out of some, and `no_also` out of all.
    With `model="agent"` the result's status may be `waiting`: answer its `requests` and call again.
    If judging takes more than `ask_above` requests, nothing is sent, and the error has the `estimate`.
    """
    options = Options(
        model=model,
        api_base=api_base,
        format=Format(format) if format else None,
        include_soul=include_soul,
        memory_paths=tuple(map(Path, memory_paths)),
        output_path=None if output_path is None else Path(output_path),
        also=_names(also),
        drop_also=_names(drop_also),
        no_also=no_also,
        cache_dir=None if cache_dir is None else Path(cache_dir).expanduser(),
        reset=reset,
        force=force,
        dry_run=dry_run,
        replace=replace,
        discard_edits=discard_edits,
        quote_private=quote_private,
        screen=screen,
        limits=limits or Limits(),
        ask_above=ask_above,
    )
    with open_workspace(workspace) as opened:
        if dry_run:
            from neonsoul.soul import pipeline

            return pipeline.dry_run(opened, options, progress)
        mended = _mend_conflicts(opened)
        warnings, result = events.on_event(opened), None
        try:
            result = _synthesize(opened, options, lease, progress)
        finally:
            if result is None or result.status in ("written", "waiting"):
                warnings = events.on_event(opened)
        if result.status != "napping":
            result.warnings.extend([*mended, *warnings])
        return result


def _names(paths: Sequence[PathLike]) -> tuple[str, ...]:
    listed: Sequence[PathLike] = [paths] if isinstance(paths, str | os.PathLike) else paths
    return tuple(os.fspath(path) for path in listed)


def _mend_conflicts(workspace: Workspace) -> list[str]:
    settle(workspace)
    if not has_conflicts(workspace):
        return []
    from neonsoul.soul import conflicts

    conflicts.mend(workspace)
    return [conflicts.MENDED]


def _synthesize(workspace: Workspace, options: Options, lease: bool, progress: Progress) -> Result:
    settle(workspace)
    snapshot = take_snapshot(workspace, options)
    snapshot.config.record_consent()
    if can_skip(snapshot, changes := find_changes(snapshot)):
        return result_of(snapshot, changes, "unchanged")
    from neonsoul.soul import pipeline  # an unchanged run loads neither the readers nor an engine

    _erase_forgotten(workspace, progress)
    with events.lease(workspace, wanted=lease) as why_napping:
        if why_napping:
            return result_of(snapshot, changes, "napping", warnings=[why_napping])
        result = pipeline.synthesize(workspace, options, progress)
    if result.status == "written" or result.soul_changed:
        sweep_if_needed(workspace, progress)
    return result


has_engine = in_workspace(config.has_engine)


def status(workspace: PathLike | None = None) -> Status:
    """What the last run left, and what has changed since."""
    from neonsoul.soul import inspect

    with open_workspace(workspace) as opened:
        return inspect.status(opened)


def audit(workspace: PathLike | None = None) -> Audit:
    """Every instruction, axiom and held principle, with its evidence."""
    from neonsoul.soul import inspect

    with open_workspace(workspace) as opened:
        return inspect.audit(opened)


def trace(query: str, workspace: PathLike | None = None) -> Trace:
    """The chain behind an id or its start, a part of a notation, or a `FILE:LINE`."""
    from neonsoul.soul import inspect

    with open_workspace(workspace) as opened:
        return inspect.trace(opened, query)


def list_backups(workspace: PathLike | None = None) -> list[BackupInfo]:
    """Newest first."""
    from neonsoul.soul import rollback as undo

    with open_workspace(workspace) as opened:
        return undo.list_backups(opened)


def rollback(workspace: PathLike | None = None, *, backup: str | None = None) -> Rollback:
    """Restore the named backup, or the newest."""
    from neonsoul.soul import rollback as undo

    with open_workspace(workspace) as opened:
        return undo.rollback(opened, backup)


def verify(workspace: PathLike | None = None, *, fix: bool = False) -> Verification:
    """Check, with no model, that SOUL.md follows from the memory. With `fix`, first re-anchor lines that moved."""
    from neonsoul.soul import verify as checks

    with open_workspace(workspace) as opened:
        return checks.verify(opened, fix=fix)


def report(
    workspace: PathLike | None = None,
    *,
    base: str | None = None,
    since: date | str | None = None,
    format: Literal["markdown", "html", "json", "mermaid", "graphml"] = "markdown",  # noqa: A002 (the flag's name)
    repo_url: str | None = None,
    forge: Literal["github", "gitlab"] | None = None,
    user: str | None = None,
    private: bool = False,
) -> str:
    """The soul, how it differs from that of the git revision `base`, or how it has drifted `since` a day.

    It quotes nothing private, unless it is a page that the owner makes for themselves with `private`.
    """
    from neonsoul.api.checking import last_check
    from neonsoul.reports import Request, render_report

    request = Request(format, base, since, repo_url, forge, user, private)
    with open_workspace(workspace) as opened:
        return render_report(opened, request, last_check(opened.root) if format == "html" else None)


@in_workspace
def save_report(workspace: Workspace, /, output: Path, **choices: Any) -> None:
    from neonsoul.reports import saving

    saving.save(workspace, output, report(workspace.root, **choices), private=choices.get("private", False))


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

    with open_workspace(workspace) as opened:
        further_cache = None if cache_dir is None else Path(cache_dir).expanduser()
        done = forgetting.forget(opened, query, purge, words, further_cache, partial(sweep_if_needed, opened, silent))
        events.on_event(opened)
        return done


def _erase_forgotten(workspace: Workspace, progress: Progress) -> None:
    """A ledger may have been told to forget by a run that was cut short, or by an earlier release."""
    if any(workspace.root.glob("soul_ledger*.provenance")):
        from neonsoul.memory.forget import erase_forgotten_things

        erase_forgotten_things(workspace, progress)


def sweep_if_needed(workspace: Workspace, progress: Progress, purged: Sequence[str] = ()) -> None:
    """Take what has left the memory out of recall, the ledger, the graph and persona items, if there are any."""
    views = (workspace.memory, workspace.cache / "recall", *workspace.root.glob("soul_ledger*"))
    if any(path.exists() for path in views) or PersonaStore(workspace.root).exists:
        from neonsoul.memory.forget import sweep

        sweep(workspace, progress, purged)
