"""The judgements that synthesis asks of an engine. An engine only proposes: nothing here is trusted unchecked."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from neonsoul.core.evidence import Passage, Principle, Signal, SummaryLine, Value, Wording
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
    force: int = 0  # from 1 to 100 if it is the owner's lasting word


class Member(Value, frozen=True):
    signal: str  # its key
    stance: Stance
    sure: bool
    instructs: bool = False  # it is the owner giving or withdrawing this very principle


class Group(Value, frozen=True):
    """Signals that bear on one principle: the known one that `principle` names by key, or a new one."""

    text: str
    dimension: Dimension
    members: tuple[Member, ...]
    principle: str = ""
    source: str = ""  # the member that best supports the text
    quoted: bool = False  # the text is that member's own words
    unsure: bool = False  # the members may not show one value
    widens: bool = False  # it lets the agent do more unasked
    covered_by: str | None = None  # the hand-written file that says it, "" for none, or None if that was not judged

    @property
    def owners_source(self) -> bool:
        """Whether its text comes from the owner giving it."""
        return any(m.signal == self.source and m.instructs and m.stance is Stance.ASSERT for m in self.members)


class Grouping(Value, frozen=True):
    groups: tuple[Group, ...]
    released: tuple[str, ...] = ()  # settled signals that were grouped afresh, and keep only their instructions


class Wordings(Value, frozen=True):
    wordings: dict[str, Wording]  # by principle key, for the axioms that have no wording yet
    essence: SummaryLine | None
    tensions: tuple[SummaryLine, ...]


@dataclass
class Usage:
    """What an engine spent in this run."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    screened_out: int = 0
    declined: list[str] = field(default_factory=list)  # a warning for each thing that the model would not answer about
    started: float = field(default_factory=time.monotonic)


class Engine(Protocol):
    def judge(self, passages: Sequence[Passage]) -> dict[str, list[Judgement]]:
        """What each passage that is a signal shows, by key. All others are noise. May raise `JudgingStoppedError`."""

    def group(self, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle]) -> Grouping:
        """Place fresh signals under known or new principles. A signal may be left out."""

    def covering(self, instructions: Sequence[Principle]) -> dict[str, str]:
        """For each instruction that a hand-written file says already, by its key, that file."""

    def word(self, axioms: Sequence[Candidate]) -> Wordings:
        """Word the new axioms, sum all of them up, and find the pairs that pull against each other."""

    def match_forgotten(
        self, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
    ) -> dict[str, str]:
        """For each axiom that is a forgotten belief in other words, that belief. Both are named by key."""
