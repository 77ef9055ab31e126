"""The soul and its evidence as one HTML page that loads nothing."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from importlib.resources import files

from neonsoul.core.decisions import hidden_passages
from neonsoul.core.decoding import cleaned, decode
from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Place
from neonsoul.core.redact import redact
from neonsoul.core.settings import Options
from neonsoul.core.soul import Candidate, Citation
from neonsoul.core.state import State
from neonsoul.core.text import clip, one_line
from neonsoul.core.vocabulary import Dimension, Section
from neonsoul.memory.graph import open_graph
from neonsoul.memory.graph.traits import evolve
from neonsoul.memory.users import user_meant
from neonsoul.memory.values import load_users
from neonsoul.reports import graph
from neonsoul.reports.comment import report_template
from neonsoul.reports.comparison import compare, public_state
from neonsoul.soul.converge import converge
from neonsoul.soul.gate import gate_checks
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.soul.views import DISCOUNTS, audit_of, what_it_needs
from neonsoul.soul.wording import wording_of
from neonsoul.sources.read import passages_of
from neonsoul.sources.source import read_bytes
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import STATE, Workspace

_TITLES = dict(zip(Section, ("Core truths", "Voice", "Boundaries", "Vibe"), strict=True))
_SMALLEST_RANGE = 0.02  # of the plot of a trait
_EMERGING_SHOWN = 30
_UNCOUNTED_SHOWN = 12
_AROUND = 160  # characters of a neighbouring line, and of the cited line beyond the quote

Row = tuple[int, str, str, str]  # a line's number, and its text before, within and after the highlight


@dataclass(frozen=True)
class Timeline:
    ticks: list[tuple[float, date]]  # percent along the axis
    dots: dict[str, list[tuple[float, Citation]]]  # by principle key
    undated: int


def render_page(workspace: Workspace, base: str | None, user: str | None) -> str:
    traits = _traits_section(workspace, user)
    state = State() if traits and not (workspace.folder / STATE).exists() else public_state(workspace)
    soul = converge(state)
    provenance = graph.provenance_graph(soul)
    groups, folder = (soul.statements, soul.blocked, soul.emerging), files("neonsoul.reports") / "templates"
    style, script = (folder / "page.css").read_text("utf-8"), (folder / "page.js").read_text("utf-8")
    return report_template("page.html.j2").render(
        {function.__name__: function for function in (wording_of, what_it_needs, gate_checks, weighty, graph.mark_of)},
        name=workspace.root.name,
        soul=soul,
        m=audit_of(state, soul).metrics,
        since=None if base is None else compare(workspace, base),
        sections={
            title: [axiom for axiom in soul.axioms if wording_of(axiom.principle).section is section]
            for section, title in _TITLES.items()
        },
        emerging=soul.emerging[:_EMERGING_SHOWN],
        charted=graph.drawn(provenance),
        graph=graph.chart(provenance),
        timeline=_timeline(graph.drawn(provenance)),
        coverage={d: [sum(c.principle.dimension is d for c in group) for group in groups] for d in Dimension},
        excerpt=_Excerpts(workspace, state),
        uncounted_shown=_UNCOUNTED_SHOWN,
        discounts=DISCOUNTS,
        traits=traits,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; img-src data:",
    )


def weighty(candidate: Candidate) -> list[Citation]:
    return list(filter(graph.weighs, candidate.citations))


def _timeline(candidates: Sequence[Candidate]) -> Timeline | None:
    days = [citation.place.day for candidate in candidates for citation in weighty(candidate)]
    if not (known := [day for day in days if day]):
        return None
    first, span = min(known), max(known) - min(known)

    def along(day: date) -> float:
        return round(2 + 96 * ((day - first) / span if span else 0.5), 2)

    return Timeline(
        [(along(day), day) for day in sorted({first, first + span / 2, first + span})],
        {one.principle.key: [(along(c.place.day), c) for c in weighty(one) if c.place.day] for one in candidates},
        len(days) - len(known),
    )


def _traits_section(workspace: Workspace, user: str | None) -> str:
    """The plot of traits over time, if the user has any. It shows only numbers, as memories come from conversations."""
    with open_graph(workspace) as stored:
        name = user_meant(workspace, user or None) or load_users(workspace).default
        if not (memories := stored.cited_memories(name)):
            return ""
        evolved = evolve(memories, stored.baseline(name), load_settings(workspace).evolution)
    times = [memory.creation_date for memory, _ in memories if memory.creation_date] or [0]
    first, span = times[0], max(times[-1] - times[0], 1)
    reach = max([_SMALLEST_RANGE, *(abs(step.value - evolved.start[step.trait]) for step in evolved.steps)])
    paths = dict.fromkeys(evolved.traits, "M0 20")
    for step in evolved.steps:
        y = 20 - 18 * (step.value - evolved.start[step.trait]) / reach
        paths[step.trait] += f"H{2 + 96 * max(step.time - first, 0) / span:.1f}V{y:.1f}"
    days = [f"{datetime.fromtimestamp(time / 1000, UTC):%Y-%m-%d}" for time in (first, times[-1])]
    template = report_template("traits.html.j2")
    return template.render(personality=evolved, paths=paths, days=days, reach=reach, memories=len(memories))


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


class _Excerpts:
    """A cited line among its neighbours. They are shown only for a public note that is as it was when it was read."""

    def __init__(self, workspace: Workspace, state: State) -> None:
        digests = {record.file: record.digest for record in state.sources}
        snapshot = take_snapshot(workspace, Options(quote_private=False))
        usable = (
            s for s in snapshot.listing.sources if not (s.transcript or s.text) and digests.get(s.name) == s.digest
        )
        # What --quote-private lets out is the quotes, not the lines around them.
        self._sources = {source.name: source for source in usable if not source.private}
        self._settings, self._forgotten = snapshot.config.settings, hidden_passages(snapshot.decisions)
        self._hidden: set[tuple[str, int]] = set()
        self._lines = cache(self._read)

    def __call__(self, place: Place) -> list[Row]:
        lines = self._lines(place.file)
        cited = " ".join(filter(None, lines[place.line - 1 : place.end_line]))
        before, quote, after = cited.partition(place.quote)
        if not quote or (place.file, place.line) in self._hidden:
            before = after = ""
        rows = [(place.line, re.sub(rf"^.+(.{{{_AROUND}}})$", r"…\1", before), place.quote, clip(after, _AROUND))]
        around = (n for n in (place.line - 1, place.end_line + 1) if 0 < n <= len(lines) and lines[n - 1])
        rows += [(n, clip(lines[n - 1], _AROUND), "", "") for n in around if (place.file, n) not in self._hidden]
        return sorted(rows)

    def _read(self, file: str) -> list[str]:
        try:
            source = self._sources[file]
            for passage in passages_of(source, self._settings) if self._forgotten else ():
                if passage.key in self._forgotten:
                    self._hidden |= {(file, n) for n in range(passage.place.line, passage.place.end_line + 1)}
            return list(map(one_line, redact(cleaned(decode(read_bytes(source.path)))).split("\n")))
        except (KeyError, UnreadableError):
            return []
