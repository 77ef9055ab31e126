"""Where the marks of the page's graph and timeline go."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from neonsoul.core.soul import Candidate, Citation
from neonsoul.core.vocabulary import Discount

_FILES_SHOWN = 40
_FILE_ROW, _PRINCIPLE_ROW = 20, 34  # pixels


@dataclass(frozen=True)
class Graph:
    height: int
    files: dict[str, int]  # the y of each
    principles: dict[str, int]  # by key
    edges: list[tuple[str, str, str]]  # file, principle's key, kind of mark
    files_left_out: int


@dataclass(frozen=True)
class Timeline:
    ticks: list[tuple[float, date]]  # percent along the axis
    dots: dict[str, list[tuple[float, Citation]]]  # by principle key
    undated: int


def mark_of(citation: Citation) -> str:
    return "deny" if citation.discount is Discount.DENIAL else citation.provenance.value


def weighty(candidate: Candidate) -> list[Citation]:
    return [c for c in candidate.citations if c.counted or c.discount is Discount.DENIAL]


def graph(candidates: Sequence[Candidate]) -> Graph:
    edges = sorted({(c.place.file, one.principle.key, mark_of(c)) for one in candidates for c in weighty(one)})
    cited = Counter(file for file, _, _ in edges)
    files = sorted(file for file, _ in cited.most_common(_FILES_SHOWN))
    height = max(len(files) * _FILE_ROW, len(candidates) * _PRINCIPLE_ROW)

    def spread(names: list[str]) -> dict[str, int]:
        return {name: round((row + 0.5) * height / len(names)) for row, name in enumerate(names)}

    return Graph(
        height,
        spread(files),
        spread([candidate.principle.key for candidate in candidates]),
        [edge for edge in edges if edge[0] in files],
        len(cited) - len(files),
    )


def timeline(candidates: Sequence[Candidate]) -> Timeline | None:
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
