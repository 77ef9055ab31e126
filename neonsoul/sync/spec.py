"""The format of the soul repository, which other programs share: its files, its records and the checks on them."""

import json
import re
import uuid
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Any

from neonsoul.core.clock import DAY, MINUTE, now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import clip, digest, one_line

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
OVERRULED = "Overruled"  # ours: a commit's trailer that names a body whose edit lost a conflict, and the path
_FOLDERS = ("memories", "journal", "notes", "bodies", "skills", "locks")
_TOP_NAMES = {*FIXED, *_FOLDERS, AGENT, SOUL, "README", "LICENSE", ".gitkeep"}
_LEASE_TIME = 30 * MINUTE
_UNPORTABLE = re.compile(r'[<>:"\\|?*\x00-\x1f]|[. ]$|^\.')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_LONGEST_SEGMENT, _DEEPEST = 60, 4


def is_housekeeping(path: str) -> bool:
    return path in FIXED or path.startswith(("locks/", "bodies/")) or path.endswith(("/evidence.json", ".gitkeep"))


def is_decisions(path: str) -> bool:
    return path.startswith(PROVENANCE) and path.split("/")[2:3] == ["decisions"]


def has_entries(path: str) -> bool:
    return path.startswith(("memories/", PROJECTS)) and path.endswith(".md")


def merges_by_parts(path: str) -> bool:
    return has_entries(path) or path == AGENT or is_decisions(path)


def is_marked_by_blob(path: str) -> bool:
    return not merges_by_parts(path) and path not in MARKDOWN.values()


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


def case_clashes(present: Iterable[str], new: Iterable[str]) -> dict[str, str]:
    """Each new path that macOS and Windows would mistake for another, with that other file or folder."""
    spellings = {name.casefold(): name for path in present for name in _with_folders(path)}
    clashes = {}
    for path in new:
        names = _with_folders(path)
        if other := next((spellings[n.casefold()] for n in names if spellings.get(n.casefold(), n) != n), None):
            clashes[path] = other
        else:
            spellings |= {name.casefold(): name for name in names}
    return clashes


def _with_folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[: number + 1]) for number in range(len(parts))]


def dump_json(value: Json) -> bytes:
    return f"{json.dumps(value, indent=2, ensure_ascii=False)}\n".encode(errors="backslashreplace")


def parse_json(data: bytes | None) -> Json:
    """Empty if it is no JSON object."""
    try:
        return value if isinstance(value := json.loads(data or b"{}"), dict) else {}
    except (ValueError, RecursionError):
        return {}


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_identity(display_name: str) -> Json:
    name = re.sub(r"[^a-z0-9]+", "-", display_name.lower()).strip("-")[:40] or "agent"
    described = {"pronouns": "", "description": "", "color": "#3366AA", "language": "en"}
    return {"id": str(uuid.uuid4()), "name": name, "displayName": display_name, **described, "createdAt": timestamp()}


def check_identity(agent: Json, where: str) -> None:
    if not all(isinstance(agent.get(field), str) and agent[field] for field in ("id", "name", "displayName")):
        raise WorkspaceError(f"{where} is not valid: it needs an id, a name and a displayName; put that right")


def author(agent: Json, body: str) -> str:
    display, name = (
        re.sub("[<>]", "", one_line(str(agent.get(field) or "agent"))) for field in ("displayName", "name")
    )
    return f"{display} ({body}) <{name}@{body}.local>"


def body_in(author_name: str) -> str:
    return match[1] if (match := re.search(r"[(（]([a-z0-9-]+)[)）]$", author_name)) else one_line(author_name)[:40]


def lease_for(body: str) -> str:
    return json.dumps({"body": body, "until": now() + _LEASE_TIME}, separators=(",", ":")) + "\n"


def lease_refusal(held: Json, body: str) -> str | None:
    until = held.get("until")
    if held.get("body") != body and isinstance(until, int | float) and until > now():
        return f"{clip(str(held.get('body')), 40)} holds the lease until {stamp(int(min(until, now() + 365 * DAY)))}"
    return None


def check_format(remote: str, paths: Collection[str], format_record: Json, agent: Json) -> None:
    version = format_record.get("version", VERSION)
    if not str(version).isdecimal() or int(version) > VERSION:
        raise WorkspaceError(
            f"{remote} is in version {clip(str(version), 20)} of the soul repository format, and this neon-soul knows "
            f"it up to version {VERSION}, so nothing was sent; upgrade neon-soul"
        )
    if AGENT in paths:
        check_identity(agent, f"agent.json in {remote}")
    elif foreign := sorted({path.partition("/")[0] for path in paths} - _TOP_NAMES):
        raise WorkspaceError(
            f"{remote} has {foreign[0]} and no agent.json, so it is no soul repository; use an empty one"
        )


def refuse_another_id(own: str, agent: Json, remote: str) -> None:
    if own and agent and agent["id"] != own:
        raise WorkspaceError(
            f"{remote} is the repository of another agent, {agent['displayName']} ({agent['id']}), and this is "
            f"{own}; give each agent a repository of its own"
        )


def refuse_another_name(called: str, agent: Json, remote: str) -> None:
    """A workspace with no agent.json can only be told from another agent's by the name in its IDENTITY.md."""
    theirs = {str(agent.get(field) or "").casefold() for field in ("displayName", "name")} - {"", "agent"}
    if called and theirs and not any(name in called.casefold() or called.casefold() in name for name in theirs):
        raise WorkspaceError(
            f"{remote} is the repository of {agent.get('displayName')}, but IDENTITY.md calls this agent {called}; "
            "give each agent a repository of its own, or pass --adopt to `sync init` if they are one"
        )
