"""A comparison put into words, as sections of entries. The comment and the page only lay these out, so they agree."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from neonsoul.core.text import counted
from neonsoul.core.vocabulary import Discount
from neonsoul.reports.comparison import Comparison
from neonsoul.reports.lines import Stale
from neonsoul.soul.drift import Drift, Month
from neonsoul.soul.history import Relabel
from neonsoul.soul.result import Change
from neonsoul.soul.views import DISCOUNTS, Evidence, SaidBy

_KINDS = ("added", "removed", "reworded", "strengthened", "weakened", "newly-blocked")
_SPEAKERS: dict[SaidBy, tuple[str, str]] = {
    "owner-typed": ("the owner, in a conversation", "The owner typed it."),
    "owner-profile": ("the owner's profile", "It stands in the file about the owner, such as USER.md."),
    "owner-reported": ("the owner, according to a note", "A note quotes or reports the owner, or lists their rules."),
    "owner-unsure": ("perhaps the owner", "The engine is unsure that the note gives the owner's lasting word."),
    "owner-decided": ("the owner, in a review", "The owner decided it with the review command."),
    "user": ("a user, in a conversation", "The owner or another user typed it, and it is no standing instruction."),
    "feedback": ("a person, or a finding", "Feedback from the owner or someone else, or a cited fact (“external”)."),
    "advice": ("advice that the agent adopted", "It comes from a guide or the like (“curated”)."),
    "agent": ("the agent itself", "The agent's own thought, which alone is never enough (“self”)."),
}
_TERMS = {
    "instruction": "Something that the owner told the agent for good. Once is enough.",
    "axiom": "A value that passed the gate: 3 occasions, 2 kinds of source, and feedback or a doubt among them.",
    "occasion": "One day's notes, one conversation, or one section of a file without a date.",
}
KEY = _TERMS | dict(_SPEAKERS.values())
_STALE = {"moved": "stale: the line has moved", "changed": "stale: the line was edited or deleted"}
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


@dataclass(frozen=True)
class Line:
    """A line of a file, and what is known of it."""

    file: str
    line: int
    end_line: int
    quote: str = ""
    unquoted: str = ""  # why there is no quote
    who: str = ""
    day: str = ""
    facts: list[str] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)
    mark: str = ""  # its provenance, or `deny`
    lost: bool = False
    linkable: bool = True


@dataclass(frozen=True)
class Entry:
    text: str
    id: str = ""
    label: str = ""
    facts: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    command: str | None = None
    purpose: str = ""  # of the command
    lines: list[Line] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    title: str
    intro: str
    entries: list[Entry]
    alert: bool = False
    month: bool = False


@dataclass(frozen=True)
class Outline:
    headline: str  # Markdown, with nobody's words in it
    notes: list[str]
    sections: list[Section]

    @property
    def key(self) -> dict[str, str]:
        """For the words that it uses."""
        speakers = {line.who for section in self.sections for entry in section.entries for line in entry.lines}
        used = {term: meaning for term, meaning in KEY.items() if term in speakers}
        return _TERMS | used if used else {}


def outline_of(r: Comparison, *, changes: bool = True) -> Outline:
    """Without `changes`, it is for a page that lists the whole soul by itself."""
    outliner = Outliner(r.stale)
    steps = [Entry(step.why, command=step.command) for step in r.next_steps]
    why = f"{r.why_empty[0].upper()}{r.why_empty[1:]}. What you can do:" if r.why_empty else ""
    decisions = [Entry(d.text, d.id, d.act, lines=[Line(d.file, d.line, d.line)]) for d in r.decisions]
    sections = [
        Section("The soul is empty", why, steps, alert=True),
        Section("The soul is out of date", "", [_stale(r.stale)] if r.stale else [], alert=True),
        Section(
            "Labels that changed on unchanged lines",
            "No recount can tell whether a label is true. Check that the new one fits the line.",
            list(map(_relabelled, r.relabelled)),
            alert=True,
        ),
        Section(
            "The owner's decisions", "These count as the owner's own word. Check that the owner made them.", decisions
        ),
    ]
    if changes:
        for kind in _KINDS:
            entries = [outliner.change(c, explained=bool(r.base)) for c in r.changes if c.kind == kind]
            sections.append(Section(kind.replace("-", " ").capitalize(), "", entries))
        sections.append(
            Section("New tensions", "", [Entry(t.description, " ↔ ".join(t.axioms)) for t in r.new_tensions])
        )
        sections.append(Section("New opening line", "", [Entry(r.essence)] if r.essence else []))
    sections = [section for section in sections if section.entries]
    return Outline(_headline(r), r.notes, [*sections, *(outliner.drift(r.drift) if r.drift else ())])


def _headline(r: Comparison) -> str:
    counts = f"{r.instructions_before} → {r.instructions} instructions, {r.axioms_before} → {r.axioms} axioms"
    if r.drift:
        how = "This is worked out from the dates of the evidence, with today's wording and labels."
        undated = " Lines without a date count from the start." if r.drift.undated else ""
        return f"Since {r.drift.since}: {counts}. {how}{undated}"
    if not r.base or r.soul_tokens_before is None:
        return f"The whole soul: {_size(r)}, {r.soul_tokens} tokens."
    tokens = f"{r.soul_tokens_before} → {r.soul_tokens} tokens ({r.soul_tokens - r.soul_tokens_before:+})"
    same = all(change.kind == "newly-blocked" for change in r.changes)
    return f"Since `{r.base[:8]}`: {counts}, {tokens}.{' No statement changed.' if same else ''}"


def _size(soul: Comparison | Month) -> str:
    return f"{counted(soul.instructions, 'instruction')}, {counted(soul.axioms, 'axiom')}"


def _stale(stale: list[Stale]) -> Entry:
    lines = [Line(one.file, one.line, one.line, alerts=[_STALE[one.how]], linkable=False) for one in stale]
    text = f"Since the last run, {counted(len(stale), 'cited line')} moved, changed or went."
    return Entry(text, command="neon-soul synthesize", purpose="To catch up:", lines=lines)


def _relabelled(item: Relabel) -> Entry:
    unquoted = "" if item.quote else "(private)" if item.private else "(purged)"
    line = Line(item.file, item.line, item.end_line, item.quote, unquoted, linkable=not item.private)
    return Entry(f"{item.before} → {item.after}", " ".join(item.axioms), lines=[line])


class Outliner:
    """Words for whatever cites evidence, with the stale lines marked."""

    def __init__(self, stale: list[Stale]) -> None:
        self._stale = {(one.signal, one.file, one.line): _STALE[one.how] for one in stale}

    def line(self, e: Evidence, *, lost: bool = False) -> Line:
        stale = None if lost else self._stale.get((e.signal, e.file, e.line))
        discount = e.not_counted_because if e.not_counted_because != Discount.DENIAL else None
        facts = {
            "questions it": e.stance == "question",
            "private": e.private and e.quote,
            "archived": e.archived and not e.private,
            f"not counted: {DISCOUNTS[Discount(discount)]}" if discount else "": discount,
        }
        return Line(
            e.file,
            e.line,
            e.end_line,
            e.quote,
            "" if e.quote else "(purged)" if e.purged else "(private)",
            _SPEAKERS[e.said_by][0] if e.said_by else "",
            e.date or "no date",
            [fact for fact, holds in facts.items() if holds],
            [alert for alert in ("against it" if e.stance == "deny" else None, stale) if alert],
            "deny" if e.stance == "deny" else e.provenance,
            lost,
            linkable=not (e.private or e.archived or stale),
        )

    def change(self, c: Change, *, explained: bool = True, label: str = "") -> Entry:
        in_soul = c.standing in ("axiom", "instruction")
        grew = explained and c.n != c.n_before and c.n_before
        facts = [
            c.standing if in_soul else "",
            "adopted by the owner" if c.adopted else "",
            f"{c.n_before} → {counted(c.n, 'occasion')}" if grew else counted(c.n, "occasion"),
        ]
        details = [f"Was: {c.was}" if c.was else "", c.why if explained or not in_soul else ""]
        if c.month_unsure:
            details.append("It needs lines that have no date, so it may have entered later.")
        return Entry(
            c.text,
            c.id,
            label,
            list(filter(None, facts)),
            list(filter(None, details)),
            c.command,
            "The owner can put it in:",
            [*map(self.line, c.gained), *(self.line(one, lost=True) for one in c.lost)],
        )

    def drift(self, drift: Drift) -> Iterator[Section]:
        for month in drift.months:
            day = date.fromisoformat(f"{month.month}-01")
            entries = [self.change(change, label=_label(change).capitalize()) for change in month.changes]
            counts = ", ".join(f"{count} {label}" for label, count in Counter(map(_label, month.changes)).items())
            title = f"{_MONTHS[day.month - 1]} {day.year}"
            yield Section(title, f"{counts}. After it: {_size(month)}.", entries, month=True)
        if not drift.months and drift.newest:
            yield Section("No drift", f"No dated line changed the soul. The newest is from {drift.newest}.", [])
        elif not drift.months:
            how = "A line gets one from its conversation, its file's name, its front matter or a heading above it."
            yield Section("No drift can be told", f"No cited line has a date. {how}", [])
        if drift.undated:
            entries = [Entry(one.text, one.id, lines=list(map(self.line, one.evidence))) for one in drift.undated]
            why = "Lines without a date are enough for these, so nobody can tell when they entered."
            yield Section("No date", f"{why} They are counted as there from the start.", entries)


def _label(change: Change) -> str:
    return "held back" if change.kind == "held" else change.kind
