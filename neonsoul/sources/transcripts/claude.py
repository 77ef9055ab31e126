"""Claude Code's transcripts."""

from neonsoul.sources import filters
from neonsoul.sources.transcripts.envelopes import is_automated, strip_tags
from neonsoul.sources.transcripts.talk import Record, Talk, field, speaker_of, text_of
from neonsoul.sources.transcripts.turn import Turn

_PROGRAMS = ("sdk-", "mcp", "claude-code-github-action")  # `claude -p` is sdk-cli


def claims(record: Record) -> bool:
    chained = speaker_of(record.get("type")) or record.get("type") in ("attachment", "system")
    return bool(chained) and ("uuid" in record or isinstance(record.get("message"), dict))


def turn(talk: Talk, line: int, record: Record) -> Turn | None:
    talk.at(record.get("timestamp"))
    # A resumed or forked session replays its parent's records under a new id. The first record names them all.
    first = field(record, "forkedFrom", "messageUuid") or record.get("uuid")
    talk.conversation = talk.conversation or str(first or "")
    role, content = record.get("type"), field(record, "message", "content")
    if role == "attachment" and field(record, "attachment", "type") == "queued_command":
        role, content = "user", field(record, "attachment", "prompt")
    if not speaker_of(role):
        return None
    said = text_of(content)
    dropped = _why_dropped(record, content)
    if dropped in (None, filters.AUTOMATED) and _from_machine(record):
        talk.automated, dropped = True, filters.AUTOMATED
    if dropped:
        return talk.turn(line, role, said, dropped)
    if speaker_of(role) == "user":
        typed = strip_tags(said)
        talk.automated = is_automated(typed) or (
            not typed and said.lstrip().startswith(("<task-notification", "<tick"))
        )
        return talk.turn(line, role, typed, filters.ENVELOPE if said.strip() and not typed else None)
    return talk.turn(line, role, said)


def _from_machine(record: Record) -> bool:
    """Each record says so for itself, since a person may resume a session that a script began."""
    origin = field(record, "origin", "kind") or field(record, "attachment", "origin", "kind")
    return (
        str(record.get("entrypoint")).startswith(_PROGRAMS)
        or origin not in (None, "human")
        or field(record, "attachment", "commandMode") not in (None, "prompt")
        or bool(field(record, "attachment", "isMeta"))
    )


def _why_dropped(record: Record, content: object) -> str | None:
    if "toolUseResult" in record or (
        isinstance(content, list) and any(field(b, "type") == "tool_result" for b in content)
    ):
        return filters.TOOL_OUTPUT
    if record.get("forkedFrom"):
        return filters.REPLAY
    if record.get("isCompactSummary") or field(record, "message", "model") == "<synthetic>":
        return filters.DERIVED
    return filters.AUTOMATED if record.get("isMeta") or record.get("isSidechain") or record.get("teamName") else None
