"""OpenClaw: its files, the reader of its events, and the note that its hook saves of a session."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from neonsoul.core.text import blank_lines
from neonsoul.sources import filters
from neonsoul.sources.filters import is_automated, split_pasted, without_stamp
from neonsoul.sources.hosts.profile import HostProfile, Loading, Offer, Plugin, SessionFormat, any_exists
from neonsoul.sources.records import DamagedError, inflated, parse
from neonsoul.sources.source import RECORD_BYTES
from neonsoul.sources.turns import ReaderState, Record, Turn, field, speaker_of, text_of

_DATABASE = "openclaw-agent.sqlite"
# Digests of the passages of its USER.md template, in its releases from 2026.1.29 to 2026.9.6.
TEMPLATE_PASSAGES = (
    *("067e681d6b", "2804ec9890", "2c7113e690", "457db99f1e", "540752cec2", "71b8b02e78"),
    *("71bab543ae", "8da5276616", "9b20593c7f", "c4cee4ba5f", "d5d2bbfd5c"),
)
TEMPLATE_EXAMPLE = "7bf252b1d9"  # it stands in a fence there, and is the owner's own if it stands outside one
# The note that its hook saves of a session.
_SAVED_HEADER = r"\s*# Session: .*\n(?:.*\n){0,4}?- \*\*Session ID\*\*: (\S+)"
_SAVED_KEY = r"\*\*Session Key\*\*: (\S+)"
_SAVED_USER_TURN = r"(?ms)^user: (.*?)(?=^(?:user|assistant): |\Z)"
# What it wraps around a person's words.
_ENVELOPES = (
    r"(?ms)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|^(?:Context: ⟦openclaw:ctx⟧|Untrusted context \(metadata).*"
    r"|(?:^Context:\s*)?<active_memory_plugin>.*?(?:</active_memory_plugin>|\Z)"
    r"|<system-reminder>.*?(?:</system-reminder>|\Z)"
    r"|^[^\n]{0,100}(?:⟦openclaw:ctx⟧|\(untrusted(?: metadata|, for context)\):)[ \t]*\n"
    r"(?:\s*```.*?(?:```|\Z)|.*?(?:\n\n|\Z))"
)
_GROUP_CHAT = r'\A[^`]{0,200}```json[^`]{0,2000}?"is_group_chat": *true'
_SENDER = r'\A[^\n]{0,140}(?:⟦openclaw:ctx⟧|metadata\):)\s*```json[^`]{0,2000}?"sender_id": *"([^"\n]{1,100})"'
_AUTOMATED_KEY = r"(?:^|:)(?:cron|hook|subagent):"
_GROUP_KEY = r":(?:group|channel):"
# The main session, a direct chat, or a thread of the web or terminal client. An incognito one is to leave no trace.
_PRIVATE_KEY = r"global|agent:[^:]+:(?:main|global|(?:[^:]+:){0,2}(?:direct|dm):.+|(?:dashboard:|explicit:|tui-)[^:]+)"
_OWN_CLIENTS = (None, "", "webchat", "tui", "cli")


def home() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    usual = "~/.openclaw" if profile.lower() in ("", "default") else f"~/.openclaw-{profile}"
    return _expanded(_variable("OPENCLAW_STATE_DIR") or usual)


def workspace() -> Path:
    return _expanded(_configured_workspace() or _variable("OPENCLAW_WORKSPACE_DIR") or str(home() / "workspace"))


def _settings() -> Path:
    return _expanded(_variable("OPENCLAW_CONFIG_PATH") or str(home() / "openclaw.json"))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _expanded(path: str) -> Path:
    """OPENCLAW_HOME stands in for the user's home."""
    if Path(path).parts[:1] == ("~",) and _variable("OPENCLAW_HOME") not in ("", "undefined", "null"):
        path = _variable("OPENCLAW_HOME") + path[1:]
    return Path(path).expanduser()


def _configured_workspace() -> str:
    """That of the main agent, or else of the first."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        text = _settings().read_text(encoding="utf-8-sig")
        if "workspace" in text:
            import json5

            agents = json5.loads(text)["agents"]
            entries = agents.get("entries") or {entry["id"]: entry for entry in agents.get("list", ())}
            agent = entries.get("main", next(iter(entries.values()), None))
            path = field(agent, "workspace") or field(agents, "defaults", "workspace") or ""
            return os.path.expandvars(str(path).strip())
    return ""


def _offers(_: Path) -> Iterator[Offer]:
    for agent in sorted(home().glob("agents/*")):
        name = "openclaw" if agent.name == "main" else f"openclaw:{agent.name}"
        paths = [agent / "agent" / _DATABASE, agent / "sessions", agent / "cold"]
        yield name, f"the sessions of OpenClaw's agent {agent.name}", paths


def _claims(record: Record) -> bool:
    if record.get("kind") == "header":
        return "sessionId" in record and "generation" in record
    kind = record.get("type")
    return kind == "session" or (kind == "message" and "message" in record) or bool(field(record, "row", "event_json"))


def _unpack(state: ReaderState, record: Record) -> Iterator[Record]:
    """Cold storage keeps a session's rows, each in a record of its own, after a header."""
    if record.get("kind") == "header":
        yield {"type": "session", "id": record.get("sessionId")}
    elif not isinstance(data := field(record, "row", "event_json"), str):
        yield record
    elif event := _record_of(record["row"] | {"event_json": data.encode(errors="replace")}, {}, state.session):
        yield event


def _database_of(transcript: Path) -> Path | None:
    return transcript.parent.parent.parent / "agent" / _DATABASE if transcript.parent.name == "cold" else None


def _read(state: ReaderState, line: int, record: Record) -> Turn | None:
    kind, message = record.get("type"), record.get("message")
    state.note_time(record.get("timestamp"), field(message, "timestamp"))
    if kind == "session":
        state.session = state.conversation = str(record.get("id") or state.session)
    elif kind == "reset":  # the session keeps its id, but this is another conversation
        state.conversation = f"{state.session} {record.get('id') or line}"
    elif kind in ("compaction", "branch_summary", "custom_message"):
        return state.make_turn(line, "assistant", "", filters.DERIVED)
    if kind != "message" or not isinstance(message, dict):
        return None
    role, said = message.get("role"), text_of(message.get("content"))
    if speaker_of(role) != "user":
        mirrored = filters.DERIVED if message.get("model") == "delivery-mirror" else None
        return state.make_turn(line, role, said, filters.AUTOMATED if is_automated(said) else mirrored)
    owner = field(message, "__openclaw", "senderIsOwner")
    sender = field(message, "__openclaw", "senderId") or ((named := re.match(_SENDER, said)) and named[1]) or ""
    state.group = state.group or bool(re.match(_GROUP_CHAT, said))
    said = strip_envelopes(said)
    from_machine = field(message, "provenance", "kind") in ("inter_session", "internal_system")
    state.automated = from_machine or is_automated(said)
    if state.automated or message.get("runtimeContextCarrier"):
        return state.make_turn(line, role, said, filters.AUTOMATED)
    bystander = owner is False or (state.group and owner is not True)
    dropped = filters.BYSTANDER if bystander else None
    return state.make_turn(line, role, said, dropped, "" if owner is True else str(sender))


def strip_envelopes(text: str) -> str:
    return without_stamp(re.sub(_ENVELOPES, "\n\n", without_stamp(text))).strip()


def _record_of(row: Record, _: Record, where: str) -> Record | None:
    data = row.get("event_json")
    if not data and isinstance(packed := row.get("event_zstd"), bytes):
        with suppress(DamagedError):  # it counts as a broken record
            data = b"".join(inflated(io.BytesIO(packed), RECORD_BYTES))
    event = parse(data, where) if isinstance(data, bytes) else None
    return event and {"timestamp": row.get("created_at"), **event}


def _is_unattended(facts: Record) -> bool:
    spawned = facts.get("spawned_by") or facts.get("spawnedBy")
    return bool(spawned or re.search(_AUTOMATED_KEY, f"{facts.get('session_key')}:"))


def _is_group(facts: Record) -> bool:
    return bool(re.search(_GROUP_KEY, f"{facts.get('session_key')}:{facts.get('chat_type') or facts.get('chatType')}:"))


def _plugin_entry(settings: Record) -> Record:
    """Releases before 2026.4.24 refuse settings that have the permission which later ones ask for."""
    release = tuple(map(int, re.findall(r"\d+", str(field(settings, "meta", "lastTouchedVersion")))))
    if release and release < (2026, 4, 24):
        return {"enabled": True}
    return {"enabled": True, "hooks": {"allowConversationAccess": True}}


def _owners_words(turn: Record) -> str | None:
    key, said = str(turn.get("session_key")).partition(":thread:")[0], text_of(turn.get("message"))
    if turn.get("trigger") != "user" or turn.get("provenance") not in (None, "external_user"):
        return None
    if not re.fullmatch(_PRIVATE_KEY, key) or ":incognito-" in key or _is_unattended(turn) or _is_group(turn):
        return None
    if re.match(_GROUP_CHAT, said) or not _is_owner(turn, key):
        return None
    typed = strip_envelopes(said)
    return None if is_automated(typed) else typed


def _is_owner(turn: Record, key: str) -> bool:
    """Everyone's direct messages share the main session, and groups may be sent there too."""
    channel, sender = turn.get("channel"), str(turn.get("sender") or "")
    if channel in _OWN_CLIENTS:
        return not (turn.get("many_operators") or os.environ.get("OPENCLAW_SHELL"))  # or its own agent typed it
    if turn.get("groups_in_main") and key.endswith(("main", "global")) and turn.get("chat") != sender:
        return False
    owners = {str(owner).strip().lower() for owner in turn.get("owners") or ()}
    return bool(sender and owners & {sender.lower(), f"{channel}:{sender}".lower()})


def saved_session(note: str) -> str | None:
    """The id of the session, if the note is one that OpenClaw's hook saved."""
    return header[1] if (header := re.match(_SAVED_HEADER, note)) else None


def owners_turns_only(note: str, dropped: Counter[str]) -> str:
    """A saved session without envelopes, pasted text and other people's turns. Every line stays in its place."""
    key = named[1] if (named := re.search(_SAVED_KEY, note[:1000])) else ""
    if re.search(_AUTOMATED_KEY, key):
        dropped[filters.AUTOMATED] += 1
        return ""

    def kept(turn: re.Match[str]) -> str:
        if re.search(_GROUP_KEY, key) or re.match(_GROUP_CHAT, turn[1]):
            dropped[filters.BYSTANDER] += 1
            return blank_lines(turn[0])
        text = re.sub(_ENVELOPES, lambda envelope: blank_lines(envelope[0]), turn[1])
        said, pasted = split_pasted(text)
        if pasted:
            text = said + blank_lines(pasted) if text.startswith(said) else f"{blank_lines(pasted)}{said}\n"
        return re.sub(r"(?=\S)", "user: ", text, count=1)

    return re.sub(_SAVED_USER_TURN, kept, note)


def _is_its_workspace(root: Path) -> bool:
    return root == workspace().resolve() or any_exists(
        root, "IDENTITY.md", "HEARTBEAT.md", ".openclaw/workspace-state.json"
    )


PROFILE = HostProfile(
    name="openclaw",
    title="OpenClaw",
    shell_marks=("OPENCLAW_SHELL",),
    home=home,
    offers=_offers,
    workspace=workspace,
    memory_names=("sessions",),
    derived_names=("dreaming", "dreams.md"),
    derived_blocks=(
        r"<!--\s*openclaw:dreaming:\w+:start\s*-->.*?(?:<!--\s*openclaw:dreaming:\w+:end\s*-->|\Z)",
        r"<!--\s*openclaw-memory-promotion:[^>]*>\s*[^\n]*",
    ),
    claims=_claims,
    read=_read,
    unpack=_unpack,
    sessions=SessionFormat(
        database=_DATABASE,
        tables=frozenset({"transcript_events"}),
        messages=("transcript_events", "seq"),
        sessions=("session_windows", "session_id"),
        text_columns=("event_json", "event_zstd"),
        other_columns=("created_at",),
        index_id="sessionId",
        record_of=_record_of,
        is_unattended=_is_unattended,
        is_group=_is_group,
        database_of=_database_of,
    ),
    loading=Loading(
        files=lambda root: [root / name for name in ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")],
        is_used=_is_its_workspace,
        file_limit=lambda path: 4000 if path.name == "USER.md" else 20_000,
        total_limit=60_000,
        kept_ends=(0.7, 0.2),
    ),
    soul_limit=20_000,
    memory_limits=lambda _: {"MEMORY.md": 20_000, "USER.md": 4000},
    standing_orders=lambda: workspace() / "AGENTS.md",
    plugin=Plugin(
        folder=lambda: home() / "extensions",
        settings=_settings,
        entries=("plugins", "entries"),
        entry=_plugin_entry,
        allow_list=("plugins", "allow"),
        loaded_files=("SOUL.md", "AGENTS.md", "USER.md", "MEMORY.md"),
        owners_words=_owners_words,
    ),
    after_install=(
        "Restart OpenClaw's gateway. In a chat app, only a sender in its `commands.ownerAllowFrom` is the owner.",
        "To let the soul learn from conversations as well as notes: neon-soul init --add openclaw",
    ),
)
