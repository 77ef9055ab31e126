"""Checking the files that hosts load."""

from collections.abc import Sequence
from pathlib import Path

from neonsoul.api.opening import PathLike, in_workspace, open_workspace
from neonsoul.core.progress import Progress, silent
from neonsoul.core.settings import Limits, Options
from neonsoul.soul.check.result import Check
from neonsoul.sources.hand_written import HAND_WRITTEN_FILES
from neonsoul.store.workspace import Workspace


def check(
    workspace: PathLike | None = None,
    *,
    files: Sequence[PathLike] = (),
    model: str | None = None,
    api_base: str | None = None,
    cache_dir: PathLike | None = None,
    screen: bool = True,
    limits: Limits | None = None,
    ask_above: int | None = None,
    progress: Progress = silent,
) -> Check:
    """Compare each rule of these files, or of all that the hosts load, with the memory. Only caches are written.

    With `model="agent"` the result's status may be `waiting`: answer its `requests` and call again.
    """
    from neonsoul.soul.check import run

    options = Options(
        model=model,
        api_base=api_base,
        cache_dir=None if cache_dir is None else Path(cache_dir).expanduser(),
        screen=screen,
        limits=limits or Limits(),
        ask_above=ask_above,
    )
    with open_workspace(root_of(workspace)) as opened:
        return run.check(opened, list(map(Path, files)), options, progress)


def root_of(workspace: PathLike | None) -> Path:
    """A folder with rules is the default workspace too, though all its memory may be in a host's folder."""
    has_rules = Path.cwd() != Path.home() and any(Path(name).is_file() for name in HAND_WRITTEN_FILES)
    with open_workspace("." if workspace is None and has_rules else workspace) as opened:
        return opened.root


@in_workspace
def last_check(workspace: Workspace) -> Check | None:
    """The last check of all loaded files, unless they or the memory have changed since. It asks no engine."""
    from neonsoul.soul.check import run

    return run.last_check(workspace)
