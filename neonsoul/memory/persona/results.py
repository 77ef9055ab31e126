"""What a consolidation reports. The public API names these, so nothing heavy is imported here."""

from typing import Literal

from msgspec import Struct


class Change(Struct, frozen=True):
    what: str  # added, opened, closed, replaced, merged, conflict, forgotten, edited or deleted
    id: str
    text: str
    project: str
    earlier: str = ""


class Consolidation(Struct, frozen=True, kw_only=True):
    status: Literal["written", "unchanged", "waiting", "napping"]
    engine: str
    conversations: int
    changes: list[Change]
    queued: int
    model_requests: int
    requests: list[str]
    warnings: list[str]
