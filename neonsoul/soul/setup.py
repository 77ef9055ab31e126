"""Setting a workspace up: its settings file, and the sources outside it that this machine's user has chosen."""

import json
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.sources import layout
from neonsoul.sources.hosts import Host, find_hosts
from neonsoul.store.atomic import write_atomically
from neonsoul.store.settings_files import SETTINGS, load_consent, load_settings, save_consent
from neonsoul.store.workspace import Workspace

_NOTE_FOLDERS = ("memory", "notes", "journal", "diary", "reflections", "content/notes", "content/reflections")
_TEMPLATE = """\
version = 1
{memory}
# exclude = ["memory/scratch/*"]
# owners = ["Ana"]    # whose words are instructions, beside the name in USER.md
# dates = "dmy"       # how to read 01/02/2026
"""


def write_settings(workspace: Workspace) -> Path | None:
    """Write the file if there is none. It names the folders of notes, where they are not the usual one."""
    if (path := workspace.folder / SETTINGS).exists():
        load_settings(workspace)
        return None
    folders = [
        name for name in _NOTE_FOLDERS if (workspace.root / name).is_dir() and workspace.holds(workspace.root / name)
    ]
    folders = ["."] if layout.is_plain_folder(workspace.root) else folders
    unusual = folders and "memory" not in folders and not (workspace.folder / "soul.json").exists()
    workspace.prepare()
    line = f"memory = {json.dumps(folders or ['memory'])}"
    write_atomically(path, _TEMPLATE.format(memory=line if unusual else f"# {line}").encode())
    return path


def choose_sources(workspace: Workspace, add: Sequence[str], remove: Sequence[str]) -> list[Host]:
    """Each name is a host's or a path. Returns the hosts as they then stand."""
    consent = load_consent(workspace)
    hosts = {host.name: host.paths for host in find_hosts(workspace, consent)}

    def paths(name: str) -> list[str]:
        path = Path(name).expanduser().resolve()
        if name not in hosts and not path.exists() and str(path) not in consent.sources:
            raise WorkspaceError(f"{name} is no path and no host on this machine (found: {', '.join(hosts) or 'none'})")
        return hosts.get(name) or [str(path)]

    chosen = {*consent.sources, *(path for name in add for path in paths(name))}
    for name, path in ((given, Path(found)) for given in remove for found in paths(given)):
        chosen = {source for source in chosen if not Path(source).is_relative_to(path)}
        if around := next((source for source in chosen if path.is_relative_to(source)), None):
            raise WorkspaceError(
                f"{name} lies in {around}, which is read whole; remove that, or `exclude` it in the settings"
            )
    if chosen != set(consent.sources):
        removed = tuple(sorted({*consent.removed, *consent.sources} - chosen))
        save_consent(workspace, consent := replace(consent, sources=tuple(sorted(chosen)), removed=removed))
    return find_hosts(workspace, consent)
