"""The lines of a soul that a host has loaded by itself, and that a hook need not say again."""

import os
import re
from contextlib import suppress
from pathlib import Path

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.state import SavedOptions
from neonsoul.core.text import words
from neonsoul.store import state_files
from neonsoul.store.workspace import FOLDER

Line = tuple[str, ...]
_ADDED = re.compile(r" \(×\d+\)| \[↗\]\([^)\s]*\)|\]\([^)\s]*\)")


def line_of(text: str) -> Line:
    """Its words, without links and counts."""
    return tuple(words(_ADDED.sub("", text)))


def carried_lines(folder: Path, workspaces: list[Path], host: str = "", transcript: str = "") -> set[Line]:
    """For a session in `folder`. The host is the named one, or the one that keeps the transcript."""
    if not any(map(_has_further_files, workspaces)):
        return set()
    from neonsoul.sources.hosts import HOSTS  # slow to load, for a hook
    from neonsoul.sources.loaded import generated_lines, load

    place = Path(os.path.realpath(transcript)) if transcript else None
    for profile in HOSTS.values():
        if profile.loading and (profile.name == host or (place and place.is_relative_to(profile.home().resolve()))):
            files = [(file.text.split("\n"), generated_lines(file.path)) for file in load(profile.loading, folder)]
            return {line_of(line) for text, at in files for line in text[at.start - 1 : at.stop - 1]} - {()}
    return set()


def _has_further_files(root: Path) -> bool:
    with suppress(WorkspaceError, OSError):
        return (root / FOLDER).is_dir() and bool(state_files.load_choices(root / FOLDER, SavedOptions).also)
    return False
