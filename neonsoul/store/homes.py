"""Where our own files are on this machine. Each host's folders are in its profile."""

import os
from pathlib import Path

from neonsoul.core.text import digest


def folder_from(variable: str, usual: str) -> Path:
    """The folder that an environment variable names, or else the usual one."""
    return Path(os.environ.get(variable) or usual).expanduser()


def persona_home() -> Path:
    return folder_from("AI_MEMORY_DIR", "~/.ai-memory")


def state_home() -> Path:
    """What belongs to this machine, and must never travel with a workspace."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "neon-soul"


def sync_folder(root: Path) -> Path:
    """A workspace's key, address and clone. A workspace may come from a pull request, so it holds none of them."""
    return state_home() / "sync" / digest(str(root))


def is_body(root: Path) -> bool:
    return (sync_folder(root) / "body.json").exists()
