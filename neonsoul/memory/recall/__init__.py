"""Searching notes, transcripts and memories. What `recall` returns is public: only add to these fields."""

from msgspec import Struct


class Recalled(Struct, frozen=True, kw_only=True):
    """A passage, or a memory of the graph at the line that it came from."""

    text: str  # with what follows it, if it introduces something
    file: str
    line: int
    end_line: int
    kind: str  # note, transcript or memory
    speaker: str
    date: str | None
    score: float
    memory: str | None  # its id
    context: str = ""  # the headings above it and the line that introduces it, joined by " > "


class Recall(Struct, frozen=True, kw_only=True):
    results: list[Recalled]
    tokens: int  # of their texts and citations, estimated from above
    passages: int  # that were searched
    warnings: list[str]
