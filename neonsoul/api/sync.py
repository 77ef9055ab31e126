"""For `neon-soul sync`."""

from collections.abc import Callable
from typing import Any

from neonsoul.api.opening import in_workspace
from neonsoul.store.workspace import Workspace
from neonsoul.sync import commands, events
from neonsoul.sync.cycle import Synced

now = in_workspace(commands.sync)
on_event = in_workspace(events.on_event)
status = in_workspace(commands.standing)
log = in_workspace(commands.log)
revert = in_workspace(commands.revert)
change_identity = in_workspace(commands.change_identity)
allow = in_workspace(commands.allow)
leave = in_workspace(commands.leave)


@in_workspace
def connect(
    workspace: Workspace, /, remote: str, body: str, show_key: Callable[[str], None], **choices: Any
) -> tuple[Synced, str]:
    """The first sync, and the public key. The key is shown first, since the repository may not list it yet."""
    show_key(key := commands.make_key(workspace, remote, body))
    synced = commands.connect(workspace, remote, body, **choices)
    if synced.status == "offline":
        synced.warnings.append("check the address, and run `neon-soul sync` once it can be reached")
    return synced, key
