"""Hermes' messages, from its database or from a JSONL export. Any log of plain `role` and `content` reads the same."""

from neonsoul.sources import filters
from neonsoul.sources.transcripts.envelopes import is_automated, strip_tags
from neonsoul.sources.transcripts.talk import Record, Talk, speaker_of, text_of
from neonsoul.sources.transcripts.turn import Turn

_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")


def claims(record: Record) -> bool:
    return "role" in record and "content" in record


def turn(talk: Talk, line: int, record: Record) -> Turn | None:
    if not claims(record):
        return None
    talk.at(record.get("timestamp"))
    role, said = record["role"], text_of(record["content"])
    if record.get("active") == 0 and not record.get("compacted"):
        return talk.turn(line, role, said, filters.UNDONE)
    if said.lstrip().startswith(_SUMMARIES):
        return talk.turn(line, role, said, filters.DERIVED)
    if speaker_of(role) != "user":
        return talk.turn(line, role, said, filters.AUTOMATED if is_automated(said) else None)
    talk.automated = is_automated(said)
    bystander = filters.BYSTANDER if talk.group or record.get("observed") else None
    return talk.turn(line, role, strip_tags(said), bystander, str(record.get("user_id") or ""))
