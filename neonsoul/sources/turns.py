"""The turns that a reader of conversations hands over, and what the built-in readers share to make them."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from neonsoul.core.dates import find_day
from neonsoul.sources import filters

Record = dict[str, Any]
_ROLES = {"user": "user", "human": "user", "assistant": "agent", "agent": "agent", "ai": "agent", "model": "agent"}


class Turn(Struct, frozen=True, kw_only=True):
    """One message. Redaction, splitting and filtering come after the reader."""

    line: int  # 1-based, or any number that stays with the message
    speaker: Literal["user", "agent"]
    text: str
    conversation: str = ""  # turns that share it are one occasion. Default: the file
    time: datetime | None = None
    sender: str = ""  # the user's id, where the host has several users
    dropped: str | None = None  # why it is no evidence, such as "tool output"


class Reader(Protocol):
    """What an entry point in the group `neonsoul.readers` names."""

    patterns: tuple[str, ...]  # the file names that it reads, such as "*.chat"

    def turns(self, path: Path) -> Iterable[Turn]: ...


class ReaderState(Struct):
    """What a reader remembers between records. It is stored, without anyone's words, to resume a growing transcript."""

    host: str = ""
    session: str = ""
    conversation: str = ""
    when: str = ""  # the last time seen, in ISO 8601
    sender: str = ""
    automated: bool = False  # the agent is answering a machine
    unattended: bool = False  # no person takes part in the whole session
    group: bool = False  # a user turn may be anyone's
    events: bool = False  # the transcript's stream of events has begun
    playing: bool = False  # the last prompt was marked as make-believe

    def note_time(self, *stamps: object) -> None:
        for stamp in stamps:
            if moment := _moment(stamp):
                self.when = moment.isoformat()

    def make_turn(self, line: int, role: object, text: str, dropped: str | None = None, sender: str = "") -> Turn:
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
            self.playing = filters.is_play(text)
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
