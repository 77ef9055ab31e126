"""Our plugin for a host whose hooks are code in its own process: its files, and its entry in the host's settings."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from neonsoul.core.errors import WorkspaceError
from neonsoul.hosts.config_text import ConfigText
from neonsoul.sources.hosts.profile import Plugin
from neonsoul.store.atomic import read_if_present

NAME = "neon-soul"


def files(host: str, plugin: Plugin, command: Sequence[str]) -> Iterator[tuple[Path, bytes]]:
    """`command` is what it runs, with the event as a last argument."""
    folder = plugin.folder().absolute() / NAME
    for path in sorted((Path(__file__).with_name("templates") / host).iterdir()):
        yield folder / path.name.removesuffix(".txt"), path.read_bytes()
    yield folder / "command.json", json.dumps(command).encode()


def settings(plugin: Plugin, *, undo: bool) -> bytes:
    """The host's settings with the plugin switched on, or with no word of it."""
    path = plugin.settings()
    is_yaml = path.suffix == ".yaml"
    try:
        config = ConfigText((read_if_present(path) or b"").decode() or ("" if is_yaml else "{}\n"), is_yaml)
        config.parsed()
        if undo:
            for keys in filter(None, (plugin.entries, plugin.enabled_list, plugin.allow_list)):
                config = config.removing((*keys, NAME))
        else:
            if plugin.entries:
                config = config.adding((*plugin.entries, NAME), plugin.entry(config.parsed()))
            if plugin.enabled_list:
                config = config.adding(plugin.enabled_list, [NAME])
            if plugin.allow_list and config.get(plugin.allow_list):
                config = config.adding(plugin.allow_list, [NAME])
    except ValueError as error:
        raise WorkspaceError(f"{path} is not valid settings ({error}); put that right. Nothing was changed") from None
    return config.text.encode()
