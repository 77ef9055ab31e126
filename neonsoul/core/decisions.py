"""What the owner has decided about a soul."""

from collections.abc import Iterable

from neonsoul.core.evidence import Place, Value
from neonsoul.core.text import digest
from neonsoul.core.vocabulary import Act, Dimension

OWNERS_RULINGS = (Act.CONFIRM, Act.ADOPT, Act.ADD, Act.REJECT)
FORGETTING = (Act.FORGET, Act.PURGE)
GIVING_LEAVE = (Act.CONFIRM, Act.ADOPT, Act.ALLOW)  # to commit a sentence from a private source


class Subjects(Value, frozen=True):
    """What a decision is about, and when it was made. All of it is content, so it means the same on any machine."""

    at: str  # UTC, ISO 8601
    dimension: Dimension
    principle: str = ""
    signals: tuple[str, ...] = ()  # the principle's own support, by which it is found again in a rebuilt state
    target: str = ""  # the signal struck, the question answered, or the decision undone
    was: str = ""  # the sentence that this decision replaced, or that an undo puts back
    numbers: tuple[str, ...] = ()  # the key and the `numbers` of the owner's line that is put in, if that has any


class Decision(Value, frozen=True):
    act: Act
    text: str  # the principle's sentence, or the answer
    about: Subjects
    note: str = ""  # for a person who reads the file
    place: Place | None = None  # once it is written down

    @property
    def id(self) -> str:
        """It leaves the text out, so that a purge can take words from a line that an undo names."""
        return digest(self.about.at, self.about.principle, self.about.target, size=10)


def standing(decisions: Iterable[Decision]) -> tuple[Decision, ...]:
    """Those that were not undone, with each undo that puts a sentence back, oldest first."""
    unique = {decision.id: decision for decision in decisions}
    undone = {decision.about.target for decision in unique.values() if decision.act is Act.UNDO}
    kept = (
        decision
        for key, decision in unique.items()
        if key not in undone and (decision.act is not Act.UNDO or decision.about.was)
    )
    return tuple(sorted(kept, key=lambda decision: (decision.about.at, decision.id)))


def erased_passages(decisions: Iterable[Decision]) -> frozenset[str]:
    """The keys of the passages that are read as if they were not there."""
    return frozenset(key for decision in decisions if decision.act is Act.ERASE for key in decision.about.signals)


def hidden_passages(decisions: Iterable[Decision]) -> frozenset[str]:
    """The keys of those that were erased or purged, which nothing may recall."""
    return frozenset(key for d in decisions if d.act in (Act.ERASE, Act.PURGE) for key in d.about.signals)


def fingerprint(decisions: Iterable[Decision]) -> str:
    parts = [f"{d.id} {d.act} {d.text} {d.place and (d.place.file, d.place.line)}" for d in decisions]
    return digest(*parts) if parts else ""
