"""The judgements that the ledger, the graph and persona memory ask of an engine, which only proposes."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal, Protocol

from neonsoul.core.evidence import Value

Detail = Literal["", "low", "medium", "high"]
Scope = Literal[
    "everywhere", "unsure", "project"
]  # `unsure` is probably about the person, but may be about the project
RelationKind = Literal["same", "reverses", "conflict"]  # `conflict` may reverse it, but the engine can't tell
OWNER = "OWNER"  # stands for the user's name in a sentence of a note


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
    turn: int = 0  # the sentences of one turn share it
    seen: bool = False  # it was judged before, and is shown only as what frames the later ones
    place: str = ""  # the file and headings, if it is the agent's note and not the user's own word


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
    scope: Scope = "everywhere"
    permits: bool = False  # it lets the agent do more unasked
    leans: bool = False  # its own words can be understood only with the sentence before


class Observed(Value, frozen=True):
    remarks: tuple[Remark, ...]
    summary: str = ""


class Claim(Value, frozen=True):
    kind: RemarkKind
    text: str
    detail: Detail = ""
    quote: str = ""  # the user's own words, where the text restates them


class Relation(Value, frozen=True):
    """How a claim bears on an earlier one. Both are indices into one list."""

    later: int
    earlier: int
    kind: RelationKind  # to close a thread is to reverse it


class Observer(Protocol):
    def observe(self, talks: Sequence[tuple[Sequence[Sentence], Sequence[str]]]) -> list[Observed]:
        """For each conversation, given with the agent's strongest traits, the sentences that matter."""

    def relate(self, lists: Sequence[tuple[Sequence[Claim], int]]) -> list[list[Relation]]:
        """For each list of one user's claims, oldest first, how those from the given index on bear on earlier ones."""
