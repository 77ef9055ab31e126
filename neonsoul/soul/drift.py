"""How the soul came about, month by month: the rules, applied again to the evidence that each month had.

A line without a date counts from the start, as it does when the gate asks which word is the latest. The structs are
public as JSON.
"""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Place, Signal
from neonsoul.core.soul import Candidate, Citation, Soul
from neonsoul.core.state import State
from neonsoul.core.text import clip
from neonsoul.core.vocabulary import Hold, Verdict
from neonsoul.soul.converge import converge
from neonsoul.soul.gate import verdict_on
from neonsoul.soul.history import change_of
from neonsoul.soul.result import Change, ChangeKind
from neonsoul.soul.views import Evidence, evidence_of

KINDS: tuple[ChangeKind, ...] = ("entered", "grew", "contested", "withdrawn", "left", "held")


class Month(Struct, frozen=True, kw_only=True):
    month: str  # YYYY-MM
    instructions: int  # at its end
    axioms: int
    changes: list[Change]


class Undated(Struct, frozen=True, kw_only=True):
    """A statement that lines without a date are enough for, so nobody can tell when it entered."""

    id: str
    text: str
    evidence: list[Evidence]


class Drift(Struct, frozen=True, kw_only=True):
    since: date | None  # the first day that it covers; None for all time
    instructions_before: int
    axioms_before: int
    months: list[Month]  # those in which something changed, earliest first
    undated: list[Undated]
    newest: date | None  # the day of the latest evidence


def first_day(since: date | str) -> date:
    """A day, or the first day of a month."""
    text = since.date().isoformat() if isinstance(since, datetime) else str(since)
    day = None
    if match := re.fullmatch(r"(\d{4})-(\d\d?)(?:-(\d\d?))?", text):
        with suppress(ValueError):
            day = date(int(match[1]), int(match[2]), int(match[3] or 1))
    if day is None:
        raise WorkspaceError(
            f"{clip(text, 40)!r} is no date; give --since a day or a month, as in 2026-03-15 or 2026-03"
        )
    if day > datetime.now().astimezone().date():
        raise WorkspaceError(f"{day} is in the future; give --since a day that has come")
    return day


def drift_of(state: State, since: date | None) -> Drift:
    replay, start = _Replay(state), since or date.min
    before = first = replay.before(start.toordinal())
    months = []
    for year, month in sorted({(day.year, day.month) for day in replay.days if day >= start}):
        after = replay.before(date(year, month, monthrange(year, month)[1]).toordinal() + 1)
        changes = _changes(before, after, max(start, date(year, month, 1)))
        if ordered := sorted(changes, key=lambda change: KINDS.index(change.kind)):
            counts = {"instructions": len(after.instructions), "axioms": len(after.axioms)}
            months.append(Month(month=f"{year:04}-{month:02}", changes=ordered, **counts))
        before = after
    from_the_start = replay.before(0)
    timeless = {c.principle.key for c in (*from_the_start.statements, *from_the_start.capped)}
    return Drift(
        since=since,
        instructions_before=len(first.instructions),
        axioms_before=len(first.axioms),
        months=months,
        undated=[
            Undated(id=c.id, text=c.principle.text, evidence=[evidence_of(x) for x in c.citations if _is_undated(x)])
            for c in before.statements
            if c.principle.key in timeless or not _has_a_date(c)
        ],
        newest=max(replay.days, default=None),
    )


class _Replay:
    def __init__(self, state: State) -> None:
        self._state = state
        self._signals = [signal for signal in state.signals if signal.links]
        dated = sorted((p.day, s.copy_of or s.key) for s in self._signals for p in s.places if p.day)
        self._first_said = {family: day for day, family in reversed(dated)}
        self.days = {day for day, _ in dated}

    def before(self, ordinal: int) -> Soul:
        """The soul that follows from the lines of all earlier days."""
        signals = (
            replace(signal, places=tuple(p for p in signal.places if self._ordinal(signal, p) < ordinal))
            for signal in self._signals
        )
        return converge(replace(self._state, signals=tuple(signal for signal in signals if signal.places)))

    def _ordinal(self, signal: Signal, place: Place) -> int:
        """An undated copy, as in MEMORY.md, is taken to come from the first line that has a date."""
        day = place.day or self._first_said.get(signal.copy_of or signal.key)
        return day.toordinal() if day else -1


def _changes(before: Soul, after: Soul, start: date) -> Iterator[Change]:
    earlier = {candidate.principle.key: candidate for candidate in before.candidates}
    was_held, is_held = (
        {c.principle.key for c in (*soul.blocked, *soul.waiting, *soul.capped)} for soul in (before, after)
    )
    for new in after.candidates:
        key = new.principle.key
        old, weighty = earlier[key], [c for c in new.citations if c.weighs]
        recent = [c for c in weighty if c.place.day and c.place.day >= start]
        kind = _kind(old, new, recent) or ("held" if key in is_held - was_held else None)
        if kind and _has_a_date(new):  # or it only moved across the cap, and nobody knows that it was there to move
            lines = recent if old.in_soul else [*recent, *(c for c in weighty if c not in recent)]
            yield replace(
                change_of(kind, old if old.citations else None, new),
                gained=list(map(evidence_of, lines)),
                lost=[],
                command=None,  # it may stand otherwise today
                month_unsure=kind == "entered" and _needs_undated_lines(new),
            )


def _is_undated(citation: Citation) -> bool:
    return citation.counted and not citation.place.day


def _has_a_date(candidate: Candidate) -> bool:
    return any(citation.place.day for citation in candidate.citations if citation.weighs)


def _needs_undated_lines(statement: Candidate) -> bool:
    dated = [citation for citation in statement.counted if citation.place.day]
    return not dated if statement.instruction else verdict_on(dated) is not Verdict.PASSED


def _kind(old: Candidate, new: Candidate, recent: list[Citation]) -> ChangeKind | None:
    out = (Hold.WITHDRAWN, Verdict.CONTESTED)
    if new.standing in out and old.standing not in out:
        taken_back = old.instruction and any(c.by_owner and not c.counted for c in recent)
        return "withdrawn" if new.hold or taken_back else "contested"
    if old.in_soul != new.in_soul:
        return "entered" if new.in_soul else "left"
    if not new.in_soul:
        return None
    if not all(citation.counted for citation in recent):
        return "contested"
    return "grew" if recent and (new.n > old.n or new.standing != old.standing) else None
