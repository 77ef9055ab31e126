"""What `verify`, `trace` and `forget` report. These fields are public: only add to them."""

from typing import Literal

from msgspec import Struct

ProblemKind = Literal[
    "edited", "stale-link", "moved", "quote-changed", "quote-vanished", "miscounted", "gate", "decision", "leak"
]


class Problem(Struct, frozen=True, kw_only=True):
    kind: ProblemKind
    file: str
    line: int
    message: str


class Unverified(Struct, frozen=True, kw_only=True):
    """A statement with counted evidence that can't be read here."""

    id: str
    text: str
    unread: list[str]  # FILE:LINE
    stands_without: bool  # whether the rest of its evidence keeps it in the soul


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    axioms: int
    lines_checked: int
    problems: list[Problem]
    unverified: list[Unverified]
    reanchored: int
    changed_files: list[str]  # since the last run. New memory is no failure
    instructions: int = 0


class Dropped(Struct, frozen=True, kw_only=True):
    """Where a line left the way to the soul."""

    file: str
    line: int
    step: Literal["discover", "read", "screen", "extract", "distill"]
    why: str
    quote: str = ""


class Forgotten(Struct, frozen=True, kw_only=True):
    """`text` is what stays, to recognise the idea by. The lists say what a purge could not reach."""

    id: str
    text: str
    purged: bool
    source_lines: list[str]
    other_files: list[str]
    commits: list[str]
