"""The offer, in `init` and `install`, to put the soul into the file that a host loads."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from neonsoul.api.opening import open_workspace
from neonsoul.core.errors import WorkspaceError
from neonsoul.soul.config import load_config
from neonsoul.soul.loading import suggested_files
from neonsoul.soul.publish import add_further_files
from neonsoul.sources.hosts import HOSTS
from neonsoul.store.workspace import FOLDER, Workspace

Confirm = Callable[[str], bool]


class Offered(NamedTuple):
    written: list[str]
    to_do: list[str]


def offer_files(workspace: Workspace, confirm: Confirm | None, host: str | None = None) -> Offered:
    """Ask about each file, or name the command if nobody can be asked."""
    hosts: dict[str, list[str]] = {}
    for title, name in suggested_files(load_config(workspace), host).items():
        hosts.setdefault(name, []).append(title)
    titles = {name: " and ".join(names) for name, names in hosts.items()}
    if confirm is None:
        elsewhere = [] if Path.cwd().resolve() == workspace.root else ["--workspace", str(workspace.root)]
        commands = {name: shlex.join(["neon-soul", "synthesize", *elsewhere, "--also", name]) for name in titles}
        return Offered([], [f"To have {titles[name]} load the soul, run `{commands[name]}`." for name in titles])
    asked = "{} won't load SOUL.md. Keep the soul in {} too? Your own text there stays"
    wanted = [str(workspace.root / name) for name in titles if confirm(asked.format(titles[name], name))]
    return Offered(list(map(str, add_further_files(workspace, wanted))) if wanted else [], [])


def offer_on_install(host: str, confirm: Confirm | None) -> Offered:
    """The hooks bring the persona store's soul. This is for the soul of the project in the current folder."""
    profile = HOSTS[host]
    if profile.workspace or not profile.loading:
        return Offered([], [])
    if not Path(FOLDER).is_dir():
        command = f"neon-soul synthesize --also {profile.loading.rule_files[-1]}"
        return Offered([], [f"To have {profile.title} load a project's own soul, run `{command}` in that project."])
    try:
        with open_workspace(".") as workspace:
            return offer_files(workspace, confirm, profile.title)
    except WorkspaceError as error:  # the host is installed all the same
        return Offered([], [f"The soul in this folder needs attention: {error}."])
