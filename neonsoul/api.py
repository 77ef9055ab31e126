"""The public functions. Each does what the command of the same name does, but reads no NEON_SOUL_* variable."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from neonsoul import start
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.progress import Progress, silent
from neonsoul.core.settings import Limits, Options
from neonsoul.core.vocabulary import Format
from neonsoul.render.views import Audit
from neonsoul.review import inspect
from neonsoul.review import rollback as undo
from neonsoul.run.result import Result
from neonsoul.store.workspace import Workspace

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
    with _opened(workspace) as found:
        return start.synthesize(found, options, progress)


def status(workspace: PathLike | None = None) -> inspect.Status:
    """What the last run left, and what has changed since."""
    with _opened(workspace) as found:
        return inspect.status(found)


def audit(workspace: PathLike | None = None) -> Audit:
    """Every axiom and every held principle, with its evidence."""
    with _opened(workspace) as found:
        return inspect.audit(found)


def trace(query: str, workspace: PathLike | None = None) -> inspect.Trace:
    """The chain behind an id or its start, a part of a notation, or a `FILE:LINE`."""
    with _opened(workspace) as found:
        return inspect.trace(found, query)


def list_backups(workspace: PathLike | None = None) -> list[undo.BackupInfo]:
    """Newest first."""
    with _opened(workspace) as found:
        return undo.list_backups(found)


def rollback(workspace: PathLike | None = None, *, backup: str | None = None) -> undo.Rollback:
    """Restore the named backup, or the newest."""
    with _opened(workspace) as found:
        return undo.rollback(found, backup)


@contextmanager
def _opened(workspace: PathLike | None) -> Iterator[Workspace]:
    try:
        yield Workspace.find(workspace)
    except OSError as error:
        where = f" at {error.filename}" if error.filename else ""
        raise WorkspaceError(f"{error.strerror or error}{where}; put that right and run again") from error
