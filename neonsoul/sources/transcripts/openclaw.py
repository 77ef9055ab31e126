"""OpenClaw's events, from a JSONL file or from its database."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from neonsoul.core.errors import UnreadableError
from neonsoul.sources import filters
from neonsoul.sources.source import read_bytes
from neonsoul.sources.transcripts import hermes
from neonsoul.sources.transcripts.envelopes import GROUP_CHAT, is_automated, strip_envelopes
from neonsoul.sources.transcripts.talk import Record, Talk, field, speaker_of, text_of
from neonsoul.sources.transcripts.turn import Turn

_SENDER = re.compile(
    r'\A[^\n]{0,140}(?:⟦openclaw:ctx⟧|metadata\):)\s*```json[^`]{0,2000}?"sender_id": *"([^"\n]{1,100})"'
)
AUTOMATED_KEY = re.compile(r"(?:^|:)(?:cron|hook|subagent):")
GROUP_KEY = re.compile(r":(?:group|channel):")


def opening_talk(path: Path, name: str) -> Talk:
    """What kind of session a JSONL file holds is in the index beside it, if there is one."""
    key = ""
    with suppress(OSError, UnreadableError, ValueError, AttributeError, RecursionError):
        if (index := path.with_name("sessions.json")).is_file() and not index.is_symlink():
            key = _keys(index, index.stat().st_mtime_ns).get(path.name.partition(".")[0], "")
    return Talk(session=name, unattended=bool(AUTOMATED_KEY.search(key)), group=bool(GROUP_KEY.search(key)))


@lru_cache(maxsize=8)
def _keys(index: Path, modified: int) -> dict[str, str]:
    keys = {}
    for key, entry in json.loads(read_bytes(index)).items():
        if field(entry, "spawnedBy") or field(entry, "platform") in hermes.AUTOMATED_SOURCES:
            kind = "subagent"
        elif field(entry, "session_id") and hermes.is_group(entry):  # Hermes keeps an index of the same name
            kind = "group"
        else:
            kind = field(entry, "chatType")
        keys[str(field(entry, "sessionId") or field(entry, "session_id"))] = f"{key}:{kind}:"
    return keys


def claims(record: Record) -> bool:
    return record.get("type") == "session" or (record.get("type") == "message" and "message" in record)


def turn(talk: Talk, line: int, record: Record) -> Turn | None:
    kind, message = record.get("type"), record.get("message")
    talk.at(record.get("timestamp"), field(message, "timestamp"))
    if kind == "session":
        talk.session = talk.conversation = str(record.get("id") or talk.session)
    elif kind == "reset":  # the session keeps its id, but this is another conversation
        talk.conversation = f"{talk.session} {record.get('id') or line}"
    elif kind in ("compaction", "branch_summary", "custom_message"):
        return talk.turn(line, "assistant", "", filters.DERIVED)
    if kind != "message" or not isinstance(message, dict):
        return None
    role, said = message.get("role"), text_of(message.get("content"))
    if speaker_of(role) != "user":
        mirrored = filters.DERIVED if message.get("model") == "delivery-mirror" else None
        return talk.turn(line, role, said, filters.AUTOMATED if is_automated(said) else mirrored)
    owner = field(message, "__openclaw", "senderIsOwner")
    sender = field(message, "__openclaw", "senderId") or ((found := _SENDER.match(said)) and found[1]) or ""
    talk.group = talk.group or bool(GROUP_CHAT.match(said))
    said = strip_envelopes(said)
    from_machine = field(message, "provenance", "kind") in ("inter_session", "internal_system")
    talk.automated = from_machine or is_automated(said)
    if talk.automated or message.get("runtimeContextCarrier"):
        return talk.turn(line, role, said, filters.AUTOMATED)
    bystander = owner is False or (talk.group and owner is not True)
    return talk.turn(line, role, said, filters.BYSTANDER if bystander else None, "" if owner is True else str(sender))
