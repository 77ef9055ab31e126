"""The judgements that synthesis asks of an engine. An engine only proposes: nothing here is trusted unchecked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from neonsoul.core.evidence import Passage, Principle, Signal, Statement, Value, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.vocabulary import Dimension, Provenance, Stance, Subject


class Judgement(Value, frozen=True):
    """What one passage shows. `quote` is the words that show it, and must stand in the passage."""

    quote: str
    subject: Subject
    dimension: Dimension
    provenance: Provenance
    lesson: str = ""
    recital: bool = False


class Member(Value, frozen=True):
    signal: str  # its key
    stance: Stance
    sure: bool


class Group(Value, frozen=True):
    """Signals that bear on one principle: the known one that `principle` names by key, or a new one."""

    text: str
    dimension: Dimension
    members: tuple[Member, ...]
    principle: str = ""
    public: bool = False  # no word of the text was taken from a private source, even if one says the same


class Grouping(Value, frozen=True):
    groups: tuple[Group, ...]
    released: tuple[str, ...] = ()  # settled signals that give up their links and were grouped afresh


class Phrasing(Value, frozen=True):
    text: str
    wording: Wording


class Portrait(Value, frozen=True):
    phrasings: dict[str, Phrasing]  # by principle key, for the axioms that have no wording yet
    essence: Statement | None
    tensions: tuple[Statement, ...]


@dataclass
class Usage:
    """What an engine spent in this run, and what it wants the user to know."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    screened_out: int = 0
    poorly_handled: int = 0  # passages in a language that the engine was not trained on


class Engine(Protocol):
    def judge(self, passages: Sequence[Passage]) -> dict[str, Judgement]:
        """The passages that are signals, by key. All others are noise."""

    def group(self, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle]) -> Grouping:
        """Place fresh signals under known or new principles. A signal may be left out."""

    def portray(self, axioms: Sequence[Candidate]) -> Portrait:
        """Word the new axioms, sum all of them up, and find the pairs that pull against each other."""

    def twins(
        self, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
    ) -> dict[str, str]:
        """For each axiom that is a forgotten belief in other words, that belief. Both are named by key."""
