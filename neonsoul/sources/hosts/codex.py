"""Codex: its files, and the reader of its rollouts.

It stores each message twice: as an event, which is what was typed, and as the model's input.
"""

import json
import re
from pathlib import Path

from neonsoul.sources import filters
from neonsoul.sources.filters import strip_tags
from neonsoul.sources.hosts.profile import HostProfile, Loading, any_exists, first_of, from_git_root
from neonsoul.sources.turns import ReaderState, Record, Turn, field, speaker_of, text_of
from neonsoul.store.homes import folder_from

_FOLDERS = ("sessions", "archived_sessions")
_LEGACY = {"user_message": "user", "agent_message": "assistant"}
_PAGINATED = {"UserMessage": "user", "AgentMessage": "assistant"}
_REQUEST = "## My request for Codex:"  # an editor puts its open files above this
_UNATTENDED = r"(?i)^(?:exec|mcp)$|subagent|internal|automation|memory_consolidation"


def home() -> Path:
    return folder_from("CODEX_HOME", "~/.codex")


def _loads(root: Path) -> list[Path]:
    folders = (home(), *from_git_root(root))
    return [path for folder in folders for path in first_of(folder, "AGENTS.override.md", "AGENTS.md")]


def _claims(record: Record) -> bool:
    return record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record


def _read(state: ReaderState, line: int, record: Record) -> Turn | None:
    """Until `state.events` is set, this gives the model's input. The caller drops that once an event comes."""
    kind, payload = record.get("type"), record.get("payload")
    state.note_time(record.get("timestamp"))
    if kind == "session_meta":  # a fork may replay its ancestors' headers, and the last names the first thread
        state.unattended |= any(
            re.search(_UNATTENDED, str(field(payload, name))) for name in ("source", "thread_source")
        )
        state.conversation = str(field(payload, "forked_from_id") or field(payload, "id") or state.conversation)
    elif kind == "compacted":
        return state.make_turn(line, "assistant", "", filters.DERIVED)
    elif kind == "event_msg" and (message := _event(payload)):
        state.events = True
        return _said(state, line, *message)
    elif kind == "response_item" and str(field(payload, "type")).endswith("_output"):
        return state.make_turn(line, "tool", "")
    elif kind == "response_item" and field(payload, "type") == "message" and not state.events:
        return _said(state, line, field(payload, "role"), text_of(field(payload, "content")))
    return None


def _event(payload: object) -> tuple[str, str] | None:
    if role := _LEGACY.get(str(field(payload, "type"))):
        return role, text_of(field(payload, "message"))
    if field(payload, "type") == "item_completed" and (role := _PAGINATED.get(str(field(payload, "item", "type")))):
        return role, text_of(field(payload, "item", "content"))
    return None


def _said(state: ReaderState, line: int, role: object, text: str) -> Turn:
    if speaker_of(role) != "user":
        return state.make_turn(line, role, text)
    typed = "" if text.lstrip().startswith("# AGENTS.md instructions") else strip_tags(text.rpartition(_REQUEST)[2])
    return state.make_turn(line, role, typed, None if typed else filters.ENVELOPE)


PROFILE = HostProfile(
    name="codex",
    title="Codex",
    shell_marks=("CODEX_THREAD_ID", "CODEX_SANDBOX"),
    home=home,
    offers=lambda _: [("codex", "Codex's sessions", [home() / name for name in _FOLDERS])],
    memory_names=_FOLDERS,
    claims=_claims,
    read=_read,
    has_events=True,
    loading=Loading(
        files=_loads,
        is_used=lambda root: home().is_dir() or any_exists(root, "AGENTS.override.md", ".codex"),
        rule_files=("AGENTS.override.md", "AGENTS.md"),
        total_limit=32 * 1024,
        counts_bytes=True,
    ),
    skills_home=lambda: Path.home() / ".agents",
    hooks_file="hooks.json",
    prompt_flags=lambda text: ["-c", f"developer_instructions={json.dumps(text, ensure_ascii=False)}"],
    after_install=("Start Codex and trust the three hooks under /hooks. Until then it skips them.",),
)
