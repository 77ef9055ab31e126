"""The generated part of SOUL.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.evidence import Statement
from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.text import is_cjk, word_count
from neonsoul.core.vocabulary import Format, Provenance, Section, Stance
from neonsoul.render.markdown import fragment, href, templates
from neonsoul.store.workspace import FOLDER, REPORT
from neonsoul.synthesis.wording import wording_of

MAX_CHARACTERS = 7_800  # leaves room under 8,000 for the markers
MAX_WORDS = 480  # and under 500 for the headings
_TENSIONS_SHOWN = 3


@dataclass(frozen=True)
class _Line:
    text: str
    links: list[str]
    detail: str = ""
    notation: str = ""
    section: Section | None = None


def render_soul(soul: Soul, form: Format, root: Path, output: Path) -> str:
    """Nothing for an empty soul. Details, then tensions, then the weakest statements give way to the size limits."""
    if not soul.axioms:
        return ""

    def link(file: str) -> str:
        return href((root / file).as_posix(), output.as_posix())

    source = {axiom.principle.key: _source(axiom) for axiom in soul.axioms}
    links = {key: f"[↗]({link(file)}{lines})" for key, (file, lines) in source.items()}

    def line(statement: Statement) -> _Line:
        return _Line(statement.text, [links[key] for key in statement.principles[:4]])

    essence = line(soul.essence) if soul.essence else None
    for detailed, tensions, shown in _ever_shorter(len(soul.axioms), min(len(soul.tensions), _TENSIONS_SHOWN)):
        axioms = [_axiom(axiom, links, rank < detailed) for rank, axiom in enumerate(soul.axioms[:shown])]
        pulls = [line(tension) for tension in soul.tensions[:tensions]]
        text = (
            templates()
            .get_template(f"{form}.md.j2")
            .render(
                essence=essence,
                axioms=axioms,
                tensions=pulls,
                left_out=len(soul.axioms) - shown,
                report=link(f"{FOLDER}/{REPORT}"),
            )
        )
        length = sum(word_count(f"{x.text} {x.detail}") + len(x.links) for x in (*axioms, *pulls, essence) if x)
        if len(text) <= MAX_CHARACTERS and (
            length <= MAX_WORDS or form is Format.NOTATION or not (detailed or tensions)
        ):
            break
    return text


def _ever_shorter(axioms: int, tensions: int) -> Iterator[tuple[int, int, int]]:
    yield from ((detailed, tensions, axioms) for detailed in range(axioms, 0, -1))
    yield from ((0, kept, axioms) for kept in range(tensions, 0, -1))
    yield from ((0, 0, shown) for shown in range(axioms, 0, -1))


def _axiom(axiom: Candidate, links: dict[str, str], detailed: bool) -> _Line:
    principle, wording = axiom.principle, wording_of(axiom.principle)
    adopted = ("（由主人采纳）" if is_cjk(principle.text) else "(Adopted by my owner.)") * axiom.adopted
    detail, notation = (f"{said} {adopted}".strip() for said in (wording.detail * detailed, wording.notation))
    return _Line(principle.text, [links[principle.key]], detail, notation, wording.section)


def _source(axiom: Candidate) -> tuple[str, str]:
    """The line that best backs an axiom: one that a reader can open, the one that its words come from, a sure
    assertion, a person's, the earliest.
    """
    worded_from = wording_of(axiom.principle).source
    place = min(
        axiom.counted,
        key=lambda c: (
            c.place.private or c.place.archived,
            c.signal.key != worded_from,
            c.stance is not Stance.ASSERT,
            not c.sure,
            c.provenance is not Provenance.EXTERNAL,
        ),
    ).place
    return place.file, fragment(place.line, place.end_line)
