"""The soul repository's format, as other programs' bodies also have it: its fixed files, names and records."""

import json
import re
import uuid
from datetime import UTC, datetime
from typing import Any

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import digest, one_line

Json = dict[str, Any]
AGENT, SOUL, LEASE = "agent.json", "SOUL.md", "locks/consolidation.json"
MEMORY, USER = "memories/MEMORY.md", "memories/USER.md"
PERSONALITY, PROJECTS, PROVENANCE = "persona/personality.md", "persona/projects/", "provenance/"  # ours
MARKDOWN = {MEMORY: "markdown/MEMORY.md", USER: "markdown/USER.md"}  # ours: the same entries, with their structure
FORMAT, VERSION = ".soul-spec.json", 14
BODY_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,39}")
FIXED = {
    FORMAT: b'{\n  "spec": "soul-repo",\n  "version": %d\n}\n' % VERSION,
    ".gitattributes": b"* text=auto eol=lf\n*.md text diff=markdown\n*.json text\n",
    ".gitignore": b"*.tmp\n*.swp\n.DS_Store\n*.incoming*.md\n",
    "README.md": b"# A soul repository\n\nOne agent's personality and memory, kept by its bodies. Keep it private.\n",
}
KNOWN_TOPS = {
    *FIXED,
    AGENT,
    SOUL,
    "memories",
    "journal",
    "notes",
    "bodies",
    "skills",
    "locks",
    "README",
    "LICENSE",
    ".gitkeep",
}
_UNPORTABLE = re.compile(r'[<>:"\\|?*\x00-\x1f]|[. ]$|^\.')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_LONGEST_SEGMENT, _DEEPEST = 60, 4


def is_housekeeping(path: str) -> bool:
    return path in FIXED or path.startswith(("locks/", "bodies/")) or path.endswith(("/evidence.json", ".gitkeep"))


def is_decisions(path: str) -> bool:
    return path.startswith(PROVENANCE) and path.split("/")[2:3] == ["decisions"]


def is_blank_soul(text: str) -> bool:
    return bool(re.fullmatch(r"\s*(?:# [^\n]*)?\s*", text))


def is_portable(path: str) -> bool:
    return not any(not part or _UNPORTABLE.search(part) or _DEVICE.match(part) for part in path.split("/"))


def portable(name: str) -> str:
    """A note's path, as one that the format allows and Windows can check out."""
    parts = (name if name.endswith(".md") else f"{name}.md").split("/")
    if len(parts) > _DEEPEST:
        parts = [*parts[: _DEEPEST - 1], "-".join(parts[_DEEPEST - 1 :])]
    parts = [("_" if _DEVICE.match(part) else "") + _UNPORTABLE.sub("-", part) for part in parts]
    return "/".join(map(_shortened, parts))


def _shortened(part: str) -> str:
    if len(part) <= _LONGEST_SEGMENT:
        return part
    return f"{part[:48]}-{digest(part, size=8)}{'.md' if part.endswith('.md') else ''}"


def dumped(value: Json) -> bytes:
    return f"{json.dumps(value, indent=2, ensure_ascii=False)}\n".encode(errors="backslashreplace")


def loaded(data: bytes | None) -> Json:
    """Empty if it is no JSON object."""
    try:
        return value if isinstance(value := json.loads(data or b"{}"), dict) else {}
    except (ValueError, RecursionError):
        return {}


def moment() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_identity(display_name: str) -> Json:
    name = re.sub(r"[^a-z0-9]+", "-", display_name.lower()).strip("-")[:40] or "agent"
    described = {"pronouns": "", "description": "", "color": "#3366AA", "language": "en"}
    return {"id": str(uuid.uuid4()), "name": name, "displayName": display_name, **described, "createdAt": moment()}


def check_identity(agent: Json, where: str) -> None:
    if not all(isinstance(agent.get(field), str) and agent[field] for field in ("id", "name", "displayName")):
        raise WorkspaceError(f"{where} is not valid: it needs an id, a name and a displayName; put that right")


def author(agent: Json, body: str) -> str:
    display, name = (
        re.sub("[<>]", "", one_line(str(agent.get(field) or "agent"))) for field in ("displayName", "name")
    )
    return f"{display} ({body}) <{name}@{body}.local>"


def body_in(author_name: str) -> str:
    return found[1] if (found := re.search(r"[(（]([a-z0-9-]+)[)）]$", author_name)) else one_line(author_name)[:40]
