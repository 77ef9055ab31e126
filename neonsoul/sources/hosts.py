"""The hosts on this machine, and where each keeps what we could read. Only names are looked at here."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from neonsoul.core.settings import Consent
from neonsoul.store import homes
from neonsoul.store.workspace import Workspace


class Host(Struct, frozen=True, kw_only=True):
    name: str  # as `init --add` takes it
    what: str
    paths: list[str]
    chosen: bool


def find_hosts(workspace: Workspace, consent: Consent) -> list[Host]:
    """Those with memory outside the workspace."""
    hosts = []
    for name, what, places in _places(workspace):
        outside = [path for path in places if not workspace.holds(path)]
        if any(path.exists() for path in outside):  # the host may make the others later
            paths = [str(path.resolve()) for path in outside]
            hosts.append(Host(name=name, what=what, paths=paths, chosen=set(paths) <= set(consent.sources)))
    return hosts


def _places(workspace: Workspace) -> Iterator[tuple[str, str, list[Path]]]:
    for agent in sorted(homes.openclaw_home().glob("agents/*")):
        name = "openclaw" if agent.name == "main" else f"openclaw:{agent.name}"
        places = [agent / "agent" / "openclaw-agent.sqlite", agent / "sessions", agent / "cold"]
        yield name, f"the sessions of OpenClaw's agent {agent.name}", places
    projects = homes.claude_home() / "projects"
    here = "".join(c if c.isascii() and c.isalnum() else "-" for c in str(workspace.root))
    yield "claude:here", "Claude Code's transcripts and auto memory of this folder", [projects / here]
    yield "claude", "Claude Code's transcripts and auto memory of every project", [projects]
    yield "codex", "Codex's sessions", [homes.codex_home() / name for name in ("sessions", "archived_sessions")]
    yield "hermes", "Hermes' memories and sessions", [homes.hermes_home() / name for name in ("memories", "state.db")]
    yield "persona", "the persona-memory blocks that you wrote", [homes.persona_home() / "blocks"]
