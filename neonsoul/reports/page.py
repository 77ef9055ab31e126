"""The soul and its evidence as one HTML page that loads nothing."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from neonsoul.core.decisions import hidden_passages
from neonsoul.core.decoding import cleaned, decode
from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Place
from neonsoul.core.redact import redact
from neonsoul.core.settings import Options
from neonsoul.core.soul import Candidate
from neonsoul.core.state import State
from neonsoul.core.text import clip, one_line
from neonsoul.core.vocabulary import Dimension, Provenance, Section, Stance, Verdict
from neonsoul.reports import charts
from neonsoul.reports.comparison import Comparison
from neonsoul.soul.converge import converge
from neonsoul.soul.explain import DISCOUNTS, what_it_needs
from neonsoul.soul.gate import MIN_N
from neonsoul.soul.render import templates
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.soul.views import audit_of
from neonsoul.soul.wording import wording_of
from neonsoul.sources.read import passages_of
from neonsoul.sources.source import read_bytes
from neonsoul.store.workspace import Workspace

_TITLES = dict(zip(Section, ("Core truths", "Voice", "Boundaries", "Vibe"), strict=True))
_BLOCKED_CHARTED = 15
_EMERGING_SHOWN = 30
_UNCOUNTED_SHOWN = 12
_AROUND = 160  # characters of a neighbouring line, and of the cited line beyond the quote

Row = tuple[int, str, str, str]  # a line's number, and its text before, within and after the highlight


def render_page(workspace: Workspace, state: State, since: Comparison | None, extra: str = "") -> str:
    """`extra` is the section on traits, as HTML."""
    soul = converge(state)
    charted = (*soul.statements, *soul.blocked[:_BLOCKED_CHARTED])
    style, script = (
        files("neonsoul.soul").joinpath(f"templates/page.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    return (
        templates()
        .get_template("page.html.j2")
        .render(
            name=workspace.root.name,
            soul=soul,
            m=audit_of(state, soul).metrics,
            since=since,
            sections={
                title: [axiom for axiom in soul.axioms if wording_of(axiom.principle).section is section]
                for section, title in _TITLES.items()
            },
            emerging=soul.emerging[:_EMERGING_SHOWN],
            charted=charted,
            graph=charts.graph(charted),
            timeline=charts.timeline(charted),
            coverage={
                dimension: [
                    sum(c.principle.dimension is dimension for c in kind)
                    for kind in (soul.statements, soul.blocked, soul.emerging)
                ]
                for dimension in Dimension
            },
            excerpt=_Excerpts(workspace, state),
            uncounted_shown=_UNCOUNTED_SHOWN,
            discounts=DISCOUNTS,
            **{f.__name__: f for f in (wording_of, what_it_needs, gate_checks, charts.mark_of, charts.weighty)},
            extra=extra,
            style=style,
            script=script,
            policy=f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; img-src data:",
        )
    )


def gate_checks(candidate: Candidate) -> dict[str, bool]:
    if candidate.instruction:
        return {}
    kinds = {citation.provenance for citation in candidate.counted}
    tested = Provenance.EXTERNAL in kinds or any(c.stance is Stance.QUESTION for c in candidate.counted)
    return {
        f"{MIN_N} occasions": candidate.n >= MIN_N,
        "adopted by the owner" if candidate.adopted else "two kinds of source": len(kinds) > 1 or candidate.adopted,
        "feedback or a doubt": tested,
        "not contested": candidate.verdict is not Verdict.CONTESTED,
    }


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
