"""Where each host keeps its files on this machine."""

import os
from contextlib import suppress
from pathlib import Path

from neonsoul.core.text import digest


def _home(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or usual).expanduser()


def claude_home() -> Path:
    return _home("CLAUDE_CONFIG_DIR", "~/.claude")


def codex_home() -> Path:
    return _home("CODEX_HOME", "~/.codex")


def hermes_home() -> Path:
    return _home("HERMES_HOME", f"{os.environ.get('LOCALAPPDATA')}/hermes" if os.name == "nt" else "~/.hermes")


def persona_home() -> Path:
    return _home("AI_MEMORY_DIR", "~/.ai-memory")


def openclaw_home() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "default")
    return _home("OPENCLAW_STATE_DIR", "~/.openclaw" if profile == "default" else f"~/.openclaw-{profile}")


def openclaw_workspace() -> Path:
    return _home("OPENCLAW_WORKSPACE_DIR", _configured_workspace() or str(openclaw_home() / "workspace"))


def _configured_workspace() -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        text = (openclaw_home() / "openclaw.json").read_text(encoding="utf-8-sig")
        if "workspace" in text:
            import json5

            agents = json5.loads(text)["agents"]
            with suppress(KeyError):
                return str(agents["entries"]["main"]["workspace"])
            return str(agents["defaults"]["workspace"])
    return None


def state_home() -> Path:
    """Ours: what belongs to this machine, and must never travel with a workspace."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "neon-soul"


def sync_folder(root: Path) -> Path:
    """A workspace's key, address and clone. A workspace may come from a pull request, so it holds none of them."""
    return state_home() / "sync" / digest(str(root))


def is_body(root: Path) -> bool:
    return (sync_folder(root) / "body.json").exists()
