"""What a reader of conversations hands over."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct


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
