"""Codex's rollouts. Each message is stored twice: as an event, which is what was typed, and as the model's input."""

import re

from neonsoul.sources import filters
from neonsoul.sources.transcripts.envelopes import strip_tags
from neonsoul.sources.transcripts.talk import Record, Talk, field, speaker_of, text_of
from neonsoul.sources.transcripts.turn import Turn

_LEGACY = {"user_message": "user", "agent_message": "assistant"}
_PAGINATED = {"UserMessage": "user", "AgentMessage": "assistant"}
_REQUEST = "## My request for Codex:"  # an editor puts its open files above this
_UNATTENDED = re.compile(r"^(?:exec|mcp)$|subagent|internal|automation|memory_consolidation", re.IGNORECASE)


def claims(record: Record) -> bool:
    return record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record


def turn(talk: Talk, line: int, record: Record) -> Turn | None:
    """Until `talk.events` is set, this gives the model's input. The caller drops that once an event comes."""
    kind, payload = record.get("type"), record.get("payload")
    talk.at(record.get("timestamp"))
    if kind == "session_meta":  # a fork may replay its ancestors' headers, and the last names the first thread
        talk.unattended |= any(_UNATTENDED.search(str(field(payload, name))) for name in ("source", "thread_source"))
        talk.conversation = str(field(payload, "forked_from_id") or field(payload, "id") or talk.conversation)
    elif kind == "compacted":
        return talk.turn(line, "assistant", "", filters.DERIVED)
    elif kind == "event_msg" and (message := _event(payload)):
        talk.events = True
        return _said(talk, line, *message)
    elif kind == "response_item" and str(field(payload, "type")).endswith("_output"):
        return talk.turn(line, "tool", "")
    elif kind == "response_item" and field(payload, "type") == "message" and not talk.events:
        return _said(talk, line, field(payload, "role"), text_of(field(payload, "content")))
    return None


def _event(payload: object) -> tuple[str, str] | None:
    if role := _LEGACY.get(str(field(payload, "type"))):
        return role, text_of(field(payload, "message"))
    if field(payload, "type") == "item_completed" and (role := _PAGINATED.get(str(field(payload, "item", "type")))):
        return role, text_of(field(payload, "item", "content"))
    return None


def _said(talk: Talk, line: int, role: object, text: str) -> Turn:
    if speaker_of(role) != "user":
        return talk.turn(line, role, text)
    typed = "" if text.lstrip().startswith("# AGENTS.md instructions") else strip_tags(text.rpartition(_REQUEST)[2])
    return talk.turn(line, role, typed, None if typed else filters.ENVELOPE)
