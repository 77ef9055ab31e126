"""The state as the generated part of SOUL.md, and as PROVENANCE.md."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from neonsoul.core.evidence import SummaryLine
from neonsoul.core.markup import code, escape, inert
from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.state import State, is_alias
from neonsoul.core.text import is_cjk, word_count
from neonsoul.core.vocabulary import Format, Section
from neonsoul.soul.converge import converge
from neonsoul.soul.gate import GATE_IN_WORDS
from neonsoul.soul.views import DISCOUNTS, Evidence, audit_of
from neonsoul.soul.wording import wording_of
from neonsoul.store.state_files import public
from neonsoul.store.workspace import FOLDER, PROVENANCE_FILE

if TYPE_CHECKING:
    import jinja2

MAX_CHARACTERS = 7_800  # leaves room under 8,000 for the markers
MAX_WORDS = 480  # of the axioms, and under 500 with the headings
_TENSIONS_SHOWN = 3
_REPORT = f"{FOLDER}/{PROVENANCE_FILE}"
# A statement's own brackets are escaped, so these are ours alone.
_OUR_LINK = re.compile(r"(?: \[↗\]|\n\[Provenance[^\]\n]*\])\(([^)#\s]*)[^)\s]*\)(?:\n(?=\n?\Z))?")
_IMPORT_MARK = re.compile(r"(?<![^\W_])@")


@dataclass(frozen=True)
class _Line:
    text: str
    links: list[str]
    detail: str = ""
    notation: str = ""
    section: Section | None = None


class _Extent(NamedTuple):
    """How many of each are shown."""

    details: int
    tensions: int
    axioms: int
    instructions: int


def render_soul(soul: Soul, form: Format, root: Path, output: Path) -> str:
    """Nothing for an empty soul. Details, then tensions, then the weakest statements give way to the size limits."""
    if not soul.statements:
        return ""

    def link(file: str) -> str:
        return href((root / file).as_posix(), output.as_posix())

    places = {statement.principle.key: statement.source.place for statement in soul.statements}
    report = link(_REPORT)
    links = {
        key: f"[↗]({report}#pri_{key})"
        if is_alias(place.file)
        else f"[↗]({link(place.file)}{fragment(place.line, place.end_line)})"
        for key, place in places.items()
    }

    def line(statement: SummaryLine) -> _Line:
        return _Line(statement.text, [links[key] for key in statement.principles[:4]])

    essence = line(soul.essence) if soul.essence else None
    for extent in _ever_shorter(soul):
        axioms = [_axiom(a, links, rank < extent.details) for rank, a in enumerate(soul.axioms[: extent.axioms])]
        pulls = [line(tension) for tension in soul.tensions[: extent.tensions]]
        text = (
            templates()
            .get_template(f"{form}.md.j2")
            .render(
                essence=essence,
                instructions=[_instruction(given, links) for given in soul.instructions[: extent.instructions]],
                axioms=axioms,
                tensions=pulls,
                left_out=_left_out(soul, extent),
                report=report,
            )
        )
        length = sum(word_count(f"{x.text} {x.detail}") + len(x.links) for x in (*axioms, *pulls, essence) if x)
        if len(text) <= MAX_CHARACTERS and (
            length <= MAX_WORDS or form is Format.NOTATION or not (extent.details or extent.tensions)
        ):
            break
    return text


def link_targets(soul: Soul) -> list[str]:
    """The files to which its generated part can link."""
    files = {statement.source.place.file for statement in soul.statements}
    return sorted({_REPORT, *(file for file in files if not is_alias(file))}) if files else []


def with_links_to(files: Iterable[str], body: str, root: Path, output: Path) -> str:
    """The generated part without its other links."""
    kept = {href((root / file).as_posix(), output.as_posix()) for file in files}
    return _OUR_LINK.sub(lambda link: link[0] if link[1] in kept else "", body)


def without_imports(body: str) -> str:
    """Claude Code and Gemini CLI would put the text of a file in the place of `@file`."""
    return _IMPORT_MARK.sub(r"\\@", body)


def _ever_shorter(soul: Soul) -> Iterator[_Extent]:
    axioms, instructions, tensions = len(soul.axioms), len(soul.instructions), min(len(soul.tensions), _TENSIONS_SHOWN)
    yield from (_Extent(details, tensions, axioms, instructions) for details in range(axioms, 0, -1))
    yield from (_Extent(0, kept, axioms, instructions) for kept in range(tensions, 0, -1))
    while axioms or instructions:
        yield _Extent(0, 0, axioms, instructions)
        if axioms >= instructions:
            axioms -= 1
        else:
            instructions -= 1


def _left_out(soul: Soul, extent: _Extent) -> str:
    counts = {"instructions": len(soul.instructions) - extent.instructions, "axioms": len(soul.axioms) - extent.axioms}
    return "".join(f", and {count} more {name}" for name, count in counts.items() if count)


def _instruction(given: Candidate, links: dict[str, str]) -> _Line:
    return _Line(given.principle.text, [links[given.principle.key]], f"(×{given.n})" if given.n > 1 else "")


def _axiom(axiom: Candidate, links: dict[str, str], detailed: bool) -> _Line:
    principle, wording = axiom.principle, wording_of(axiom.principle)
    detail, notation = wording.detail if detailed else "", wording.notation
    if axiom.adopted:
        mark = "（由主人采纳）" if is_cjk(principle.text) else "(Adopted by my owner.)"
        detail, notation = f"{detail} {mark}".strip(), f"{notation} {mark}"
    return _Line(principle.text, [links[principle.key]], detail, notation, wording.section)


def render_provenance(state: State, root: Path) -> str:
    state = public(state)
    soul = converge(state)
    audit = audit_of(state, soul)
    linked_here = {statement.principle.id for statement in soul.statements if is_alias(statement.source.place.file)}
    origin = (root / FOLDER / PROVENANCE_FILE).as_posix()

    def link(evidence: Evidence) -> str:
        if is_alias(evidence.file):
            return ""
        return href((root / evidence.file).as_posix(), origin) + fragment(evidence.line, evidence.end_line)

    texts = {axiom.id: axiom.text for axiom in audit.axioms}
    template = templates().get_template("provenance.md.j2")
    return template.render(
        audit=audit,
        m=audit.metrics,
        link=link,
        linked_here=linked_here,
        gate=GATE_IN_WORDS,
        texts=texts,
        discounts=DISCOUNTS,
    )


def href(file: str, origin: str) -> str:
    """A link from one file to another, both named relative to the workspace or both absolute."""
    return quote(posixpath.relpath(file, posixpath.dirname(origin) or "."))


def fragment(line: int, end_line: int) -> str:
    return f"#L{line}" + (f"-L{end_line}" if end_line > line else "")


@cache
def templates() -> "jinja2.Environment":
    import jinja2  # an unchanged run renders nothing

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("neonsoul.soul"),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"md": escape, "inert": inert, "code": code}
    return environment
