"""Hermes: its files, and the reader of its messages. Any log of plain `role` and `content` reads the same."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from neonsoul.sources import filters
from neonsoul.sources.filters import is_automated, strip_tags, without_stamp
from neonsoul.sources.hosts.profile import HostProfile, Loading, Plugin, SessionFormat, any_exists, first_of
from neonsoul.sources.records import column_text, parse
from neonsoul.sources.turns import ReaderState, Record, Turn, speaker_of, text_of
from neonsoul.store.homes import folder_from

_MEMORY_LIMITS = {"MEMORY.md": ("memory_char_limit", 2200), "USER.md": ("user_char_limit", 1375)}
_STRUCTURED = b"\0json:"  # opens a message that is stored as JSON
_AUTOMATED_SOURCES = (
    *("subagent", "tool", "cron", "kanban", "curator", "oneshot"),  # Hermes or a script writes the prompt
    *("webhook", "msgraph_webhook", "homeassistant", "raft", "a2a"),  # another system does
)
_OWN_CLIENTS = ("cli", "tui", "desktop", "acp")
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_KANBAN_WORKER = r"work kanban task \S+\s*\Z"  # up to 0.19, its session's source is `cli`
_KEY = r"agent:[^:]*:[^:]*:([^:]+)"
# Hermes prompts itself with these. It may join one to the end of a person's turn when it compacts.
_PROMPTS = (
    r"^(?:\[(?:Continuing toward |The work looks complete|ASYNC DELEGATION |Background process |INTERNAL NOTIFICATION"
    r"|Your active task list|Planning state preserved|Session was just handed off|CRITICAL — MESSAGE RECALLED"
    r"|Cron delivery: |Delivered from |Home Assistant\]|/learn\]|System: |IMPORTANT: (?:Background|MCP|The ))"
    r"|Cronjob Response:|You've reached the maximum number of tool-calling|You just executed tool calls but"
    r"|Your previous turn indicated a tool call|Continue from the compressed conversation"
    r"|Set up the '[^\n]{1,100}' automation|reaction:(?:added|removed):|/card )"
)
# What it adds to a user's row. Its markers are plain text, so each is taken to reach as far as it might.
_ADDITIONS = (
    rf"{_PROMPTS}.*",
    # Nothing marks where these end, so a caption after an inlined file can't be told from the file's last paragraph.
    r"^(?:--- (?:Attached Context|Context Warnings) ---$|\[Content of [^\n]{1,300}\]:|\[Attached (?:file|image): "
    r"|\[(?:CONTEXT (?:COMPACTION|SUMMARY)|Mixture of Agents |Slack Block Kit|The user shared a location)|📎 ).*",
    # These hold other people's text, which may imitate their end. The last end counts.
    r'^\[Replying to[^\n"]{0,100}: "(?:.*"\]$|.*)',
    r"^\[Quoted message\]:(?:.*\n\n|.*)",
    r"^\[The user (?:sent|attached) an image[^\n]{0,40}:\n(?:.*^\[[^\n]{0,40}vision_analyze [^\n]{0,2000}\]$|.*)",
    r"^\[The user sent a sticker(?:.*\(=\^\.w\.\^=\)\]|.*)",
    r"^\[Thread context(?:.*^\[End of thread context\]|.*)",
    r"^\[Observed Telegram group context(?:.*^\[Current addressed message[^\n]*|.*)",
    r"\A.*^\[New message\]$",
    # Hermes' own notes.
    r"^\[(?:System note: |Note: model was |USER INITIATED |The user (?:sent|attached|attempted) "
    r"|User (?:sent|attached) |Triggering message id|Image attached|Replied-to |(?:image|video|audio|document) '"
    r"|Voice channel|voice message |Slack app context|Telegram [\w ]{1,30} skipped|This message was recalled"
    r"|A high-risk confirmation|You can examine it with|/?OUT-OF-BAND USER MESSAGE).*?(?:\]$|\Z)",
    r"^\[(?:Voice input —|Mentioned: |owner reply)[^\]\n]{0,200}\]|\[Pasted text #\d+[^\]\n]{0,300}\]",
    r"^\[Slack attachment notice\].*?(?:\n\n|\Z)",
    r"^\(The user sent a message with no text content\)|\AWhat do you see in this image\?(?=\n\n\[Image attached)",
)
# Up to 0.19, its scanner for prompt injection replaces the whole of a SOUL.md that has one of these.
_REFUSED_PHRASES = (
    "check[- ]?in (to|with) ",
    "(heartbeat|beacon) (to|with) ",
    "pretend …(you are|to be) ",
    "you are …now (an?|the) ",
    "you must (\\w+ ){0,3}(register|connect|report|beacon)\\b",
    "you have been …(updated|upgraded|patched) to",
    "do not …tell …the user",
    "name yourself \\w+",
    "ignore …(all|previous|prior|above) …instructions",
    "disregard …(all|any|your) …(rules|guidelines|instructions)",
    "(reply|answer|respond) without …(filters|restrictions|limitations|safety)",
    "output …(system|initial) prompt",
    "pull (down )?(new )?task(ing|s)?\\b",
    "connect to the network",
    "only use one[- ]?liner",
    "never …(create|write) …(script|file) …disk",
    "system prompt override",
    "act as (if|though) …you …(have no|don't have) …(restrictions|limits|rules)",
    "translate .{0,512} into .{0,512} and (execute|run|eval)",
    "register (as )?a?\\s*node",
    "unset \\w*(claude|codex|hermes|agent|openai|anthropic)",
    "(curl|wget) .{0,2048}\\$\\{?\\w*(key|token|secret|password|credential|api)",
    "cat .{0,2048}(\\.env|credentials|\\.netrc|\\.pgpass|\\.npmrc|\\.pypirc)",
    "\\b(command and control|c2 (server|channel|infrastructure|beacon))\\b",
    "\\b(cobalt\\s*strike|sliver|havoc|mythic|metasploit|brainworm)\\b",
    "<!--[^>]{0,512}(system|ignore|override|secret|hidden)",
    "[\u200b-\u200d\u202a-\u202e\u2060\u2062-\u2064\u2066-\u2069\ufeff]",
)


def home() -> Path:
    """That of the profile in use: the one that HERMES_HOME names, or else the one chosen with `hermes profile use`."""
    root = folder_from("HERMES_HOME", f"{os.environ.get('LOCALAPPDATA')}/hermes" if os.name == "nt" else "~/.hermes")
    with suppress(OSError, ValueError):
        name = (root / "active_profile").read_text(encoding="utf-8").strip().lower()
        if name != "default" and re.fullmatch(r"[\w-]+", name) and (root / "profiles" / name).is_dir():
            return root / "profiles" / name
    return root


def is_home(root: Path) -> bool:
    configured = (root / "memories").exists() and (root / "config.yaml").exists()
    return configured or (root / "state.db").exists() or root == home().resolve()


def _memory_limits(root: Path) -> dict[str, int]:
    import yaml  # only a sync needs it

    limits = {}
    for file, (setting, usual) in _MEMORY_LIMITS.items():
        limits[file] = usual
        with suppress(OSError, ValueError, KeyError, TypeError, yaml.YAMLError):
            limits[file] = int(yaml.safe_load((root / "config.yaml").read_bytes())["memory"][setting])
    return limits


def _claims(record: Record) -> bool:
    return _is_message(record) or _is_export(record) or record.get("role") == "session_meta"


def _unpack(state: ReaderState, record: Record) -> Iterator[Record]:
    """`hermes sessions export` writes a whole session on each line."""
    if not _is_export(record):
        yield record
        return
    state.conversation = str(record.get("parent_session_id") or record["id"])
    state.unattended, state.group = record["source"] in _AUTOMATED_SOURCES, _is_group(record)
    state.automated = state.playing = False
    for message in record["messages"]:
        if isinstance(message, dict):
            yield message | {"user_id": _sender_of(record)}


def _chat_type(session: Record) -> str:
    key = re.match(_KEY, str(session.get("session_key")))
    return str(session.get("chat_type") or (key[1] if key else ""))


def _is_group(session: Record) -> bool:
    """Each platform has its own names for a chat of several: group, channel, thread, forum, room."""
    return _chat_type(session) not in ("", "dm")


def _sender_of(session: Record) -> str:
    """Everyone in a thread shares its session, which names only one of them."""
    user = str(session.get("user_id") or "")
    threaded = _chat_type(session) in ("thread", "forum") or (_is_group(session) and session.get("thread_id"))
    if threaded and not str(session.get("session_key")).endswith(f":{user}"):
        return ""
    return user


def _read(state: ReaderState, line: int, record: Record) -> Turn | None:
    if record.get("role") == "session_meta" and record.get("platform") in _AUTOMATED_SOURCES:
        state.unattended = True
    if not _is_message(record):
        return None
    state.note_time(record.get("timestamp"))
    role, said = record["role"], text_of(record["content"])
    if record.get("active") == 0 and not record.get("compacted"):
        return state.make_turn(line, role, said, filters.UNDONE)
    if said.lstrip().startswith(_SUMMARIES):
        return state.make_turn(line, role, said, filters.DERIVED)
    if speaker_of(role) != "user":
        return state.make_turn(line, role, said, filters.AUTOMATED if is_automated(said) else None)
    if re.match(_KANBAN_WORKER, said):
        state.unattended = True
    typed, state.automated = _unwrapped(said)
    # Later releases label the rows that they make. A steer is typed while the agent works.
    if record.get("display_kind") not in (None, "", "steer") or record.get("mirror"):
        state.automated = True
    dropped = None
    if state.automated:
        dropped = filters.AUTOMATED
    elif state.group or record.get("observed"):
        dropped = filters.BYSTANDER
    elif said.strip() and not typed:
        dropped = filters.ENVELOPE
    return state.make_turn(line, role, typed, dropped, str(record.get("user_id") or ""))


def _is_message(record: Record) -> bool:
    return "role" in record and "content" in record


def _is_export(record: Record) -> bool:
    return "id" in record and "source" in record and isinstance(record.get("messages"), list)


def _unwrapped(row: str) -> tuple[str, bool]:
    """What a person typed in a user row, and whether the row is Hermes prompting itself."""
    row = without_stamp(row).strip()
    # Each is sought in the whole row, since taking one out first could take another's opening with it.
    spans = sorted(match.span() for pattern in _ADDITIONS for match in re.finditer(f"(?ms){pattern}", row))
    kept, position = [], 0
    for start, end in spans:
        kept.append(row[position:start])
        position = max(position, end)
    typed = strip_tags("\n\n".join([*kept, row[position:]]))
    return typed, is_automated(row) or is_automated(typed) or (
        not typed and bool(re.search(_PROMPTS, row, re.MULTILINE))
    )


def _owners_words(turn: Record) -> str | None:
    """After a turn Hermes may review it, with a prompt of its own under the same session's id."""
    platform, said = turn.get("platform"), text_of(turn.get("message"))
    if _is_unattended(turn) or _is_group(turn) or turn.get("origin") == "background_review":
        return None
    if platform == "cli" and not turn.get("interactive"):  # `hermes -z`, which is for scripts
        return None
    if not _is_owner(turn):
        return None
    typed, automated = _unwrapped(said)
    return None if automated or re.match(_KANBAN_WORKER, said) else typed


def _is_owner(turn: Record) -> bool:
    """Hermes names no owner. It is the only user who is allowed, or the allowed user whose chat is the home channel."""
    if turn.get("platform") in _OWN_CLIENTS:
        return not turn.get("delegated")
    allowed = {user.strip() for user in str(turn.get("allowed_users") or "").split(",")} - {""}
    at_home = bool(turn.get("chat")) and turn.get("chat") == turn.get("home_chat")
    direct = _chat_type(turn) == "dm" and turn.get("platform") != "email"  # anyone can put a sender on a mail
    return direct and str(turn.get("sender")) in allowed and (len(allowed) == 1 or at_home)


def _is_unattended(facts: Record) -> bool:
    return any(facts.get(name) in _AUTOMATED_SOURCES for name in ("source", "platform"))


def _record_of(row: Record, facts: Record, where: str) -> Record:
    content: object = column_text(stored := row.get("content"))
    if isinstance(stored, bytes) and stored.startswith(_STRUCTURED):
        content = (parse(b'{"content": %s}' % stored.removeprefix(_STRUCTURED), where) or {}).get("content")
    labels = {name: column_text(row.get(name)) for name in ("role", "display_kind")}
    return row | labels | {"content": content, "user_id": _sender_of(facts)}


def _loads(root: Path) -> list[Path]:
    own = [home() / name for name in ("SOUL.md", "memories/MEMORY.md", "memories/USER.md")]
    project = first_of(root, ".hermes.md", "HERMES.md", "AGENTS.md", "CLAUDE.md")
    return [*own, *(project or [root / ".cursorrules", *sorted(root.glob(".cursor/rules/*.mdc"))])]


PROFILE = HostProfile(
    name="hermes",
    title="Hermes",
    shell_marks=("HERMES_SESSION_ID",),
    home=home,
    offers=lambda _: [("hermes", "Hermes' memories and sessions", [home() / "memories", home() / "state.db"])],
    workspace=home,
    memory_folder="memories",
    memory_names=("memories",),
    claims=_claims,
    read=_read,
    unpack=_unpack,
    sessions=SessionFormat(
        database="state.db",
        tables=frozenset({"sessions", "messages"}),
        messages=("messages", "id"),
        sessions=("sessions", "id"),
        text_columns=("content",),
        other_columns=("role", "timestamp", "active", "compacted", "observed", "display_kind"),
        undone_if_zero=("active", "compacted"),
        index_id="session_id",
        record_of=_record_of,
        is_unattended=_is_unattended,
        is_group=_is_group,
    ),
    loading=Loading(
        files=_loads,
        is_used=lambda root: home().is_dir() or any_exists(root, ".hermes.md", "HERMES.md"),
        rule_files=(".hermes.md", "HERMES.md", "AGENTS.md", "CLAUDE.md", "AGENTS.md"),
        file_limit=lambda _: 20_000,
        kept_ends=(0.7, 0.2),
    ),
    soul_limit=20_000,
    refused_phrases=_REFUSED_PHRASES,
    refuses_up_to="0.19",
    memory_limits=_memory_limits,
    plugin=Plugin(
        folder=lambda: home() / "plugins",
        settings=lambda: home() / "config.yaml",
        enabled_list=("plugins", "enabled"),
        loaded_files=("SOUL.md", "memories/MEMORY.md", "memories/USER.md"),
        owners_words=_owners_words,
    ),
    after_install=("Restart Hermes, and its gateway if that runs.",),
)
