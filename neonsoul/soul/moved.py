"""A workspace that was moved. What may be read outside it is recorded by its path, so that must be chosen anew."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Set
from pathlib import Path

from neonsoul.core.settings import Consent
from neonsoul.store import state_files
from neonsoul.store.workspace import Workspace


def places_left_behind(workspace: Workspace, consent: Consent, listed: Set[str] = frozenset()) -> dict[str, str]:
    """The places outside that the soul has read, and on which nothing was decided for this path, with the remedy.

    A place that was chosen anew may have another name from here, so it is known by the names of its `listed` files.
    """
    read = state_files.read_here(workspace.folder)
    decided = tuple(f"{path}{os.sep}" for path in (*consent.paths, *consent.sources, *consent.removed))
    outside = [name.partition("#")[0] for name in read - listed if name.startswith("../")]
    by_top = defaultdict(list)
    for name in outside:
        if not f"{os.path.normpath(f'{workspace.root}/{name}')}{os.sep}".startswith(decided):
            by_top[name.count("../"), name.replace("../", "").partition("/")[0]].append(name)
    new = {posixpath.basename(name.partition("#")[0]) for name in listed - read if by_top and name.startswith("../")}
    places = (_around(names) for names in by_top.values() if new.isdisjoint(map(posixpath.basename, names)))
    return {place: _remedy(workspace.path(place)) for place in places}


def _remedy(path: Path) -> str:
    add = f"`neon-soul init --add {path}`" if path.exists() else "`neon-soul init --add` with its path"
    return f"it was chosen before the workspace moved; run {add}, or `neon-soul init --remove {path}` to do without it"


def _around(names: list[str]) -> str:
    folder = posixpath.commonpath([posixpath.dirname(name) for name in names])
    return names[0] if folder.endswith("..") else folder
