"""Codex: its files, the reader of its rollouts, and its command line.

It stores each message twice: as an event, which is what was typed, and as the model's input.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from neonsoul.sources import filters
from neonsoul.sources.filters import strip_tags
from neonsoul.sources.hosts.profile import HostProfile, Loading, any_exists, first_of, from_git_root, take_option
from neonsoul.sources.turns import ReaderState, Record, Turn, field, speaker_of, text_of
from neonsoul.store.homes import folder_from

_FOLDERS = ("sessions", "archived_sessions")
_SYSTEM_SETTINGS = Path("/etc/codex/config.toml")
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
    elif kind == "event_msg" and field(payload, "type") == "task_started":  # a script may resume a person's thread
        state.automated = bool(re.search(_UNATTENDED, str(field(payload, "turn_attribution", "turn_trigger"))))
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


def _launch_args(text: str, folder: Path, args: Sequence[str]) -> list[str]:
    """`-c` replaces a setting, so the user's value is passed too. With `--add-dir`, a read-only Codex won't start."""
    layers = _settings(args)
    instructions, args = _take_setting("developer_instructions", layers, args)
    roots, args = _take_setting("sandbox_workspace_write.writable_roots", layers, args)
    text = f"{instructions}\n\n{text}" if instructions else text
    roots = [*(roots if isinstance(roots, list) else []), str(folder)]
    flags = ["-c", f"sandbox_workspace_write.writable_roots={_as_toml(roots)}"]
    return [*flags, "-c", f"developer_instructions={_as_toml(text)}", *args]


def _settings(args: Sequence[str]) -> list[tuple[Path, Record]]:
    """Each file of settings that it will load, the weakest first. A project's count only once the user trusts it."""
    from neonsoul.store.git import checkouts_of

    profiles = [home() / f"{name}.config.toml" for name in take_option(args, "-p", "--profile")[0]]
    layers = [(path, _read_settings(path)) for path in (_SYSTEM_SETTINGS, home() / "config.toml", *profiles[-1:])]
    here = Path(*take_option(args, "-C", "--cd")[0][-1:]).resolve()
    top, main = checkouts_of(here)
    own = [settings for _, settings in reversed(layers)]
    for folder in (*reversed(here.parents), here):
        levels = (field(one, "projects", str(place), "trust_level") for place in (folder, top, main) for one in own)
        is_project = folder.is_relative_to(top) and folder / ".codex" != home().resolve()
        if is_project and next(filter(None, levels), None) == "trusted":
            layers.append((path := folder / ".codex" / "config.toml", _read_settings(path)))
    return layers


def _read_settings(path: Path) -> Record:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):  # Codex reports a broken file itself
        return {}


def _take_setting(key: str, layers: list[tuple[Path, Record]], args: Sequence[str]) -> tuple[object, list[str]]:
    """The value that holds, and the arguments without those that set it. A list is one of paths."""
    import tomllib

    given, others = take_option(args, "-c", "--config", key=key)
    if given:
        try:
            return tomllib.loads(f"value = {given[-1]}")["value"], others
        except ValueError:
            return given[-1].strip("\"'"), others
    for path, settings in reversed(layers):
        if isinstance(value := field(settings, *key.split(".")), list):  # each is relative to its file
            return [str(path.parent.absolute() / Path(str(one)).expanduser()) for one in value], others
        if value is not None:
            return value, others
    return None, others


def _as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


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
    launch_args=_launch_args,
    after_install=("Start Codex and trust the three hooks under /hooks. Until then it skips them.",),
)
