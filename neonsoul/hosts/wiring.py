"""Our hooks in the JSON settings of Claude Code and Codex, which have one shape."""

import copy
import json
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from neonsoul.core.errors import WorkspaceError
from neonsoul.hosts.hooks import EVENTS
from neonsoul.memory.persona import PersonaStore
from neonsoul.sources.hosts import HOSTS
from neonsoul.store.atomic import read_if_present

Json = dict[str, Any]
_OURS = re.compile(rf"neon-?soul'? hook (?:{'|'.join(EVENTS)})\b")


def settings_path(host: str) -> Path:
    return HOSTS[host].home() / HOSTS[host].hooks_file


def program() -> list[str]:
    """This installation, by a path that holds without the user's PATH. `-P` keeps a project's modules out."""
    script = Path(sys.executable).with_name("neon-soul")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "neonsoul"]


def read_settings(path: Path) -> Json:
    try:
        settings: Json = json.loads((read_if_present(path) or b"").strip() or b"{}")
        has_hooks(settings)
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise WorkspaceError(f"{path} is not valid settings ({error}); put that right. Nothing was changed") from None
    return settings


def has_hooks(settings: Json) -> bool:
    groups = [group for name in EVENTS.values() for group in settings.get("hooks", {}).get(name, [])]
    return sum(_calls_us(handler) for group in groups for handler in group.get("hooks", ())) > 0


def with_hooks(settings: Json, store: PersonaStore) -> Json:
    """An entry of ours is changed where it stands, since Codex ties its trust to an entry's place."""
    settings, usual = copy.deepcopy(settings), store.root == (Path.home() / ".ai-memory").resolve()
    for event, name in EVENTS.items():
        command = shlex.join([*program(), "hook", event, *([] if usual else ["--workspace", str(store.root)])])
        groups = settings.setdefault("hooks", {}).setdefault(name, [])
        if ours := [handler for group in groups for handler in group.get("hooks", ()) if _is_ours(handler)]:
            ours[0]["command"] = command
        elif not any(_calls_us(handler) for group in groups for handler in group.get("hooks", ())):
            groups.append(
                {"hooks": [{"type": "command", "command": command, "timeout": 3 if event == "session-end" else 10}]}
            )
    return settings


def without_hooks(settings: Json) -> Json:
    """Whatever only our hooks filled goes with them."""
    settings = copy.deepcopy(settings)
    for name in EVENTS.values():
        groups = settings.get("hooks", {}).get(name, [])
        for group in [group for group in groups if any(map(_is_ours, group.get("hooks", ())))]:
            group["hooks"] = [handler for handler in group["hooks"] if not _is_ours(handler)]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del settings["hooks"][name]
            if not settings["hooks"]:
                del settings["hooks"]
    return settings


def _is_ours(handler: Json) -> bool:
    """A command of the user's that does more than call us is theirs."""
    return _calls_us(handler) and not re.search(r"[;&|<>`$\n]|^\w+=", re.sub(r"'[^']*'", "", str(handler["command"])))


def _calls_us(handler: Json) -> bool:
    return bool(_OURS.search(str(handler.get("command", ""))))
