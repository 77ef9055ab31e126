"""Hermes' messages, from its database or from a JSONL export. Any log of plain `role` and `content` reads the same."""

import re
from collections.abc import Iterator

from neonsoul.sources import filters
from neonsoul.sources.transcripts.envelopes import is_automated
from neonsoul.sources.transcripts.hermes_envelopes import unwrapped
from neonsoul.sources.transcripts.talk import Record, Talk, speaker_of, text_of
from neonsoul.sources.transcripts.turn import Turn

AUTOMATED_SOURCES = (
    *("subagent", "tool", "cron", "kanban", "curator", "oneshot"),  # Hermes or a script writes the prompt
    *("webhook", "msgraph_webhook", "homeassistant", "raft", "a2a"),  # another system does
)
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_KANBAN_WORKER = re.compile(r"work kanban task \S+\s*\Z")  # up to 0.19, its session's source is `cli`
_KEY = re.compile(r"agent:[^:]*:[^:]*:([^:]+)")


def claims(record: Record) -> bool:
    return _is_message(record) or _is_export(record) or record.get("role") == "session_meta"


def unpacked(talk: Talk, record: Record) -> Iterator[Record]:
    """`hermes sessions export` writes a whole session on each line."""
    if not _is_export(record):
        yield record
        return
    talk.conversation = str(record.get("parent_session_id") or record["id"])
    talk.unattended, talk.group = record["source"] in AUTOMATED_SOURCES, is_group(record)
    talk.automated = talk.playing = False
    for message in record["messages"]:
        if isinstance(message, dict):
            yield message | {"user_id": sender_of(record)}


def chat_type(session: Record) -> str:
    key = _KEY.match(str(session.get("session_key")))
    return str(session.get("chat_type") or (key[1] if key else ""))


def is_group(session: Record) -> bool:
    """Each platform has its own names for a chat of several: group, channel, thread, forum, room."""
    return chat_type(session) not in ("", "dm")


def sender_of(session: Record) -> str:
    """Everyone in a thread shares its session, which names only one of them."""
    user = str(session.get("user_id") or "")
    threaded = chat_type(session) in ("thread", "forum") or (is_group(session) and session.get("thread_id"))
    if threaded and not str(session.get("session_key")).endswith(f":{user}"):
        return ""
    return user


def turn(talk: Talk, line: int, record: Record) -> Turn | None:
    if record.get("role") == "session_meta" and record.get("platform") in AUTOMATED_SOURCES:
        talk.unattended = True
    if not _is_message(record):
        return None
    talk.at(record.get("timestamp"))
    role, said = record["role"], text_of(record["content"])
    if record.get("active") == 0 and not record.get("compacted"):
        return talk.turn(line, role, said, filters.UNDONE)
    if said.lstrip().startswith(_SUMMARIES):
        return talk.turn(line, role, said, filters.DERIVED)
    if speaker_of(role) != "user":
        return talk.turn(line, role, said, filters.AUTOMATED if is_automated(said) else None)
    if _KANBAN_WORKER.match(said):
        talk.unattended = True
    typed, talk.automated = unwrapped(said)
    # Later releases label the rows that they make. A steer is typed while the agent works.
    if record.get("display_kind") not in (None, "", "steer") or record.get("mirror"):
        talk.automated = True
    dropped = None
    if talk.automated:
        dropped = filters.AUTOMATED
    elif talk.group or record.get("observed"):
        dropped = filters.BYSTANDER
    elif said.strip() and not typed:
        dropped = filters.ENVELOPE
    return talk.turn(line, role, typed, dropped, str(record.get("user_id") or ""))


def _is_message(record: Record) -> bool:
    return "role" in record and "content" in record


def _is_export(record: Record) -> bool:
    return "id" in record and "source" in record and isinstance(record.get("messages"), list)
