"""Keeping a ledger within its bounds without losing anything: five drives, and fifty interactions."""

from collections import Counter

from neonsoul.core.clock import milliseconds_of
from neonsoul.core.terms import terms
from neonsoul.core.text import counted
from neonsoul.memory.citation import Citation
from neonsoul.memory.ledger.files import Book
from neonsoul.memory.ledger.shape import Derived

MOST_DRIVES, MOST_INTERACTIONS = 5, 50
FOLDED = "folded history"
_OUR_WORDS = {"dislikes", "responds", "well", "says", "aim", "user"}


def trim(book: Book) -> None:
    _consolidate_drives(book)
    history = book.ledger["interaction_history"]
    if all(milliseconds_of(interaction["timestamp"]) for interaction in history):
        history.sort(key=lambda interaction: milliseconds_of(interaction["timestamp"]))
    if len(history) > MOST_INTERACTIONS:
        _fold(book, len(history) - MOST_INTERACTIONS)


def _consolidate_drives(book: Book) -> None:
    """Someone else's stay first, then the best supported and the newest. The rest become growth notes."""
    drives = book.ledger["core_drives"]

    def strength(text: str) -> tuple[bool, int, int]:
        ours = book.provenance.of("core_drives", text)
        return (False, len(ours.evidence), ours.time) if ours else (True, 0, 0)

    for text in sorted(drives, key=strength, reverse=True)[MOST_DRIVES:]:
        drives.remove(text)
        book.ledger["growth_notes"].append(note := f"a lesser or earlier drive: {text}")
        if ours := book.provenance.of("core_drives", text):
            book.provenance.entries.append(Derived("growth_notes", note, ours.evidence))


def _fold(book: Book, count: int) -> None:
    """What our own interactions showed is in the traits already. What another's changed becomes a growth note."""
    ledger, provenance = book.ledger, book.provenance
    old, ledger["interaction_history"] = ledger["interaction_history"][:count], ledger["interaction_history"][count:]
    evidence = []
    for interaction in (one for one in old if one not in provenance.folded):
        provenance.folded.append(interaction)
        if ours := provenance.of("interaction_history", interaction["summary"]):
            evidence += ours.evidence[:1]
        elif interaction.get("delta"):
            ledger["growth_notes"].append(f"{interaction['timestamp'][:10]}: {interaction['delta']}")
    sum_up_folded(book, evidence)


def sum_up_folded(book: Book, evidence: list[Citation]) -> None:
    """One growth note stands for all that was folded, and is rewritten as that changes."""
    notes, provenance = book.ledger["growth_notes"], book.provenance
    for earlier in (entry for entry in provenance.entries if entry.conversation == FOLDED and entry.text in notes):
        notes.remove(earlier.text)
        evidence = [*earlier.evidence, *evidence]
    provenance.entries = [entry for entry in provenance.entries if entry.conversation != FOLDED]
    if folded := provenance.folded:
        subjects = Counter(
            t for one in folded for t in dict.fromkeys(terms(one["summary"])) if t not in _OUR_WORDS and not t.isdigit()
        )
        days = sorted(interaction["timestamp"][:10] for interaction in folded)
        about = ", ".join(term for term, _ in subjects.most_common(8))
        notes.append(
            note := f"{counted(len(folded), 'earlier interaction')}, {days[0]} to {days[-1]}, turned on: {about}"
        )
        provenance.entries.append(Derived("growth_notes", note, evidence[-20:], conversation=FOLDED))
