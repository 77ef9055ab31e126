"""What the built-in readers share: their memory between records, and the usual shapes of a message."""

from contextlib import suppress
from datetime import UTC, datetime, time
from typing import Any

from msgspec import Struct

from neonsoul.sources import filters
from neonsoul.sources.dates import find_day
from neonsoul.sources.transcripts.envelopes import is_play
from neonsoul.sources.transcripts.turn import Turn

Record = dict[str, Any]
_ROLES = {"user": "user", "human": "user", "assistant": "agent", "agent": "agent", "ai": "agent", "model": "agent"}


class Talk(Struct):
    """It holds no one's words, and is stored so that a growing transcript can be taken up where it was left."""

    host: str = ""
    session: str = ""
    conversation: str = ""
    when: str = ""  # the last time seen, in ISO 8601
    sender: str = ""
    automated: bool = False  # the agent is answering a machine
    unattended: bool = False  # no person takes part in the whole session
    group: bool = False  # a user turn may be anyone's
    events: bool = False  # Codex's stream of events is there
    playing: bool = False  # the last prompt was marked as make-believe

    def at(self, *stamps: object) -> None:
        for stamp in stamps:
            if moment := _moment(stamp):
                self.when = moment.isoformat()

    def turn(self, line: int, role: object, text: str, dropped: str | None = None, sender: str = "") -> Turn:
        speaker = speaker_of(role)
        if not speaker:
            dropped = filters.TOOL_OUTPUT
        elif self.unattended or (self.automated and not dropped):
            dropped = filters.AUTOMATED
        if speaker == "user":
            self.sender = sender
        return Turn(
            line=line,
            speaker="user" if speaker == "user" else "agent",
            text=text,
            conversation=self.conversation,
            time=datetime.fromisoformat(self.when) if self.when else None,
            sender=self.sender,
            dropped=self.unless_play(speaker, text, dropped),
        )

    def unless_play(self, speaker: str | None, text: str, dropped: str | None) -> str | None:
        """Why a turn is dropped. Only a person starts or ends a play: tool results also come as user turns."""
        if dropped not in (None, filters.BYSTANDER):
            return dropped
        if speaker == "user" and text.strip():
            self.playing = is_play(text)
        return filters.PLAY if self.playing else dropped


def speaker_of(role: object) -> str | None:
    return _ROLES.get(role.strip().lower()) if isinstance(role, str) else None


def field(record: object, *path: str) -> Any:  # noqa: ANN401 (JSON)
    for name in path:
        record = record.get(name) if isinstance(record, dict) else None
    return record


def text_of(content: object) -> str:
    """The text blocks of a message, without thinking, tool calls or images."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    kinds = ("text", "input_text", "output_text")
    texts = (block.get("text") for block in content if str(field(block, "type")).lower() in kinds)
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _moment(stamp: object) -> datetime | None:
    if isinstance(stamp, str):
        with suppress(ValueError):
            moment = datetime.fromisoformat(stamp)
            return moment.replace(tzinfo=moment.tzinfo or UTC) if 1971 < moment.year < 2200 else None
        if day := find_day(stamp[:60]):
            return datetime.combine(day, time(), UTC)
        stamp = int(stamp) if stamp.isdecimal() and len(stamp) < 14 else None
    if isinstance(stamp, int | float) and 1e8 < stamp < 7e12:
        return datetime.fromtimestamp(stamp / 1000 if stamp > 7e9 else stamp, UTC)
    return None
