"""The soul and its evidence as one HTML page that loads nothing."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from importlib.resources import files

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import PRIVATE_TEXT
from neonsoul.core.soul import Candidate, Citation
from neonsoul.core.text import counted
from neonsoul.core.vocabulary import Dimension, Section
from neonsoul.memory.graph import open_graph
from neonsoul.memory.graph.traits import evolve
from neonsoul.memory.users import user_meant
from neonsoul.memory.values import load_users
from neonsoul.reports import graph
from neonsoul.reports.checked import check_sections
from neonsoul.reports.comment import report_template
from neonsoul.reports.comparison import Comparison, Shown
from neonsoul.reports.lines import Excerpts
from neonsoul.reports.outline import KEY, Line, Outliner, outline_of
from neonsoul.soul.check.result import Check
from neonsoul.soul.drift import drift_of
from neonsoul.soul.gate import gate_checks
from neonsoul.soul.reasons import command_for, explanation_of
from neonsoul.soul.views import audit_of, evidence_of
from neonsoul.soul.wording import wording_of
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import Workspace

_TITLES = dict(zip(Section, ("Core truths", "Voice", "Boundaries", "Vibe"), strict=True))
_SMALLEST_RANGE = 0.02  # of the plot of a trait
_EMERGING_SHOWN = 30
_UNCOUNTED_SHOWN = 12
_HELD_PLOTTED = 15


@dataclass(frozen=True)
class Timeline:
    ticks: list[tuple[float, date]]  # percent along the axis
    rows: list[tuple[Candidate, list[tuple[float, Citation]]]]
    undated: int


def render_page(
    shown: Shown, comparison: Comparison, check: Check | None, traits: str, link: Callable[[Line], str]
) -> str:
    soul, outliner = shown.soul, Outliner(comparison.stale)
    provenance = graph.provenance_graph(soul)
    groups, folder = (soul.statements, soul.blocked, soul.emerging), files("neonsoul.reports") / "templates"
    style, script = (folder / "page.css").read_text("utf-8"), (folder / "page.js").read_text("utf-8")
    left_out, emerging = (*soul.blocked, *soul.withdrawn, *soul.capped, *soul.covered), soul.emerging[:_EMERGING_SHOWN]
    listed = (*soul.statements, *soul.waiting, *left_out, *emerging)
    functions = (wording_of, explanation_of, command_for, gate_checks, weighty, counted, graph.mark_of)
    if check and not shown.private:
        check = check.public()
    return report_template("page.html.j2").render(
        {function.__name__: function for function in functions},
        name=shown.snapshot.workspace.root.name,
        private=shown.private,
        private_text=PRIVATE_TEXT,
        soul=soul,
        m=audit_of(shown.state, soul).metrics,
        compared=bool(comparison.base or comparison.drift),
        r=outline_of(comparison, changes=bool(comparison.base)),
        drift=None if comparison.drift else list(outliner.drift(drift_of(shown.state, None))),
        check=check and list(check_sections(check, outliner)),
        sections={
            title: [axiom for axiom in soul.axioms if wording_of(axiom.principle).section is section]
            for section, title in _TITLES.items()
        },
        left_out=left_out,
        emerging=emerging,
        panels={candidate.principle.key: candidate for candidate in listed},
        charted=graph.drawn(provenance),
        graph=graph.chart(provenance),
        timeline=_timeline(graph.drawn(provenance)) or _timeline(list(filter(_is_dated, listed))[:_HELD_PLOTTED]),
        coverage={d: [sum(c.principle.dimension is d for c in group) for group in groups] for d in Dimension},
        line_of=lambda citation: outliner.line(evidence_of(citation)),
        link=link,
        excerpt=Excerpts(shown.snapshot, shown.state, shown.private),
        uncounted_shown=_UNCOUNTED_SHOWN,
        key=KEY,
        traits=traits,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; img-src data:",
    )


def weighty(candidate: Candidate) -> list[Citation]:
    return [citation for citation in candidate.citations if citation.weighs]


def _is_dated(candidate: Candidate) -> bool:
    return any(citation.place.day for citation in weighty(candidate))


def _timeline(candidates: Sequence[Candidate]) -> Timeline | None:
    days = [citation.place.day for candidate in candidates for citation in weighty(candidate)]
    if not (known := [day for day in days if day]):
        return None
    first, span = min(known), max(known) - min(known)

    def along(day: date) -> float:
        return round(2 + 96 * ((day - first) / span if span else 0.5), 2)

    return Timeline(
        [(along(day), day) for day in sorted({first, first + span / 2, first + span})],
        [
            (one, [(along(c.place.day), c) for c in weighty(one) if c.place.day])
            for one in filter(_is_dated, candidates)
        ],
        len(days) - len(known),
    )


def traits_section(workspace: Workspace, user: str | None) -> str:
    """The plot of traits over time, if the user has any. It shows only numbers, as memories come from conversations."""
    with open_graph(workspace) as stored:
        name = user_meant(workspace, user) or load_users(workspace).default
        if not (memories := stored.cited_memories(name)):
            if user is not None:
                known = ", ".join(stored.users())
                remedy = f"give --user one of {known}" if known else "run `neon-soul graph update`, or leave out --user"
                raise WorkspaceError(f"the memory graph has no memories of {user!r}; {remedy}")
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
