"""The reader of OpenClaw's JSONL transcripts. A passage's line is the line of its record."""

from datetime import UTC, date, datetime
from typing import Any

import msgspec

from neonsoul.core.text import digest, visible
from neonsoul.core.vocabulary import Speaker
from neonsoul.sources import filters
from neonsoul.sources.blocks import blocks
from neonsoul.sources.dates import find_day
from neonsoul.sources.reading import Reading
from neonsoul.sources.redact import redact
from neonsoul.sources.sentences import Piece, split
from neonsoul.sources.turns import is_automated, split_pasted, strip_envelopes

Record = dict[str, Any]


def read_transcript(text: str, reading: Reading) -> None:
    session, day = reading.file, find_day(reading.file)
    automated = False  # whether the agent is answering a machine
    for number, record in _records(text, reading):
        message = record.get("message")
        day = _day(record.get("timestamp")) or day
        if record.get("type") == "session":
            session = str(record.get("id") or session)
        if record.get("type") != "message" or not isinstance(message, dict):
            continue
        day = _day(message.get("timestamp")) or day
        role, said = message.get("role"), visible(_text(message.get("content")))
        if role == "user":
            said = strip_envelopes(said)
            automated = is_automated(said) or _from_machine(message)
        if reason := _why_dropped(message, said, automated):
            reading.dropped[reason] += 1
            continue
        speaker = Speaker.USER if role == "user" else Speaker.AGENT
        for piece in _pieces(said, speaker, reading):
            reading.add(Piece(piece.text, number, number), speaker, f"conversation {digest(session, size=8)}", day)


def _records(text: str, reading: Reading) -> list[tuple[int, Record]]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    records, broken = [], []
    for number, line in lines:
        try:
            records.append((number, msgspec.json.decode(line, type=Record)))
        except (msgspec.DecodeError, RecursionError):
            broken.append(number)
    if broken:
        reading.dropped[filters.BROKEN] += len(broken)
        if broken != [lines[-1][0]]:  # a last line may just be half written
            reading.warnings.append(f"{len(broken)} lines are not JSON records, the first being line {broken[0]}")
    if records and not any(record.get("type") in ("session", "message") for _, record in records):
        reading.warnings.append("it has no record of an OpenClaw transcript")
    return records


def _why_dropped(message: Record, said: str, automated: bool) -> str | None:
    if message.get("role") not in ("user", "assistant"):
        return filters.TOOL_OUTPUT
    if automated or is_automated(said):
        return filters.AUTOMATED
    if message.get("model") == "delivery-mirror":
        return filters.DERIVED
    if _field(message, "__openclaw", "senderIsOwner") is False:
        return filters.BYSTANDER
    return None


def _pieces(said: str, speaker: Speaker, reading: Reading) -> list[Piece]:
    if speaker is Speaker.USER:
        said, pasted = split_pasted(said)
        if pasted.strip():
            reading.dropped[filters.PASTED] += 1
    pieces: list[Piece] = []
    for block in blocks(redact(said)):
        if block.dropped or block.quoted:
            reading.dropped[block.dropped or filters.PASTED] += 1
        else:
            pieces += split(block.lines)
    return pieces


def _from_machine(message: Record) -> bool:
    kind = _field(message, "provenance", "kind")
    return bool(message.get("runtimeContextCarrier")) or kind in ("inter_session", "internal_system")


def _field(record: Record, outer: str, inner: str) -> object:
    value = record.get(outer)
    return value.get(inner) if isinstance(value, dict) else None


def _text(content: object) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = (block.get("text") for block in content if isinstance(block, dict) and block.get("type") == "text")
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _day(stamp: object) -> date | None:
    if isinstance(stamp, str):
        return find_day(stamp)
    if isinstance(stamp, int | float) and 1e8 < stamp < 1e13:
        return datetime.fromtimestamp(stamp / 1000 if stamp > 1e11 else stamp, UTC).date()
    return None
