"""The judgement that `check` asks of an engine: how written rules bear on what the memory says, and on each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from neonsoul.core.evidence import Value


class WrittenRule(Value, frozen=True):
    """A list item, a paragraph or a heading of a file that a host loads."""

    file: str
    line: int
    end_line: int
    text: str
    headings: str = ""  # those above it, joined by " > "
    lead: str = ""  # the line that introduces its list, or its table's header
    level: int = 0  # if it is itself a heading
    generated: bool = False  # it stands in our own part of the file
    scope: frozenset[str] = (
        frozenset()
    )  # the stems of its headings and its lead that may narrow it, as "Makefiles" does


class Belief(Value, frozen=True):
    """One thing that the memory says."""

    text: str
    by_owner: bool
    wordings: tuple[str, ...] = ()  # how its lines put it


@dataclass
class Findings:
    """Pairs of indices: of a rule and a belief, and in the last two, of two rules."""

    says: set[tuple[int, int]] = field(default_factory=set)  # an agent that has the rule needs no telling
    supported: set[tuple[int, int]] = field(default_factory=set)
    opposed: dict[tuple[int, int], bool] = field(default_factory=dict)  # and whether nothing of the rule survives that
    repeated: set[tuple[int, int]] = field(default_factory=set)  # the first says all that the second does
    conflicting: set[tuple[int, int]] = field(default_factory=set)


class Checker(Protocol):
    def compare(self, rules: Sequence[WrittenRule], beliefs: Sequence[Belief]) -> Findings:
        """The rules come in the order of their files, and the beliefs with the strongest first."""
