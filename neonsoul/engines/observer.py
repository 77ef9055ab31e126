"""The judgements that the ledger, the graph and persona memory ask of an engine, which only proposes."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal, Protocol

from neonsoul.core.evidence import Value

Detail = Literal["", "low", "medium", "high"]


class RemarkKind(StrEnum):
    """What a user's sentence shows."""

    NONE = "none"  # nothing lasting, though perhaps a feeling
    DISLIKE = "dislike"  # a standing wish against something that the agent does
    LIKE = "like"
    TASTE = "taste"  # a lasting preference about anything else
    HABIT = "habit"
    DRIVE = "drive"
    FACT = "fact"
    DECISION = "decision"
    THREAD = "thread"  # left open: a commitment, a blocker, something to come back to
    DONE = "done"  # such a matter is now closed
    PERSON = "person"  # who somebody is to the user


class Sentence(Value, frozen=True):
    key: str
    text: str
    after: str = ""  # what the agent had just said


class Remark(Value, frozen=True):
    sentence: str  # its key
    kind: RemarkKind
    statement: str  # as the ledger would put it
    valence: float
    feeling: str
    topic: str
    detail: Detail = ""  # how much of it the user asks for, if that is what this is about
    tone: str = ""
    reflection: str = ""
    confidence: float = 1.0
    everywhere: bool = True  # otherwise it holds only in the project at hand


class Observed(Value, frozen=True):
    remarks: tuple[Remark, ...]
    summary: str = ""


class Claim(Value, frozen=True):
    kind: RemarkKind
    text: str
    detail: Detail = ""


class Relation(Value, frozen=True):
    """How a claim bears on an earlier one. Both are indices into one list."""

    later: int
    earlier: int
    reverses: bool  # or closes. Otherwise it says the same


class Observer(Protocol):
    def observe(self, talks: Sequence[tuple[Sequence[Sentence], Sequence[str]]]) -> list[Observed]:
        """For each conversation, given with the agent's strongest traits, the sentences that matter."""

    def relate(self, lists: Sequence[tuple[Sequence[Claim], int]]) -> list[list[Relation]]:
        """For each list of one user's claims, oldest first, how those from the given index on bear on earlier ones."""
