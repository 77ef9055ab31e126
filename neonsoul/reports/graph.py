"""The provenance graph (lines → signals → principles → statements), as GraphML, as Mermaid and as the page's chart."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import TypeAlias

import networkx as nx

from neonsoul.core.soul import Candidate, Citation, Soul
from neonsoul.core.text import clip, one_line
from neonsoul.core.vocabulary import Discount

Graph: TypeAlias = "nx.MultiDiGraph[str]"
_EXPORTED = ("kind", "text", "dimension", "n", "verdict", "standing", "provenance", "counted", "stance")
_LINES_SHOWN = 8  # of a principle. Mermaid refuses more than 500 edges or 50,000 characters
_BLOCKED_SHOWN = 15
_FILES_SHOWN = 40
_FILE_ROW, _PRINCIPLE_ROW = 20, 34  # pixels


@dataclass(frozen=True)
class Chart:
    """Source files on the left, and principles on the right."""

    height: int
    files: dict[str, int]  # the y of each
    principles: dict[str, int]  # the y of each, by key
    edges: list[tuple[str, str, str]]  # file, principle's key, kind of mark
    files_left_out: int


def provenance_graph(soul: Soul) -> Graph:
    """A signal may back several principles, so a line has one edge to it for each citation."""
    graph: Graph = nx.MultiDiGraph()
    blocked = {candidate.id for candidate in soul.blocked[:_BLOCKED_SHOWN]}
    for candidate in soul.candidates:
        principle = candidate.principle
        graph.add_node(
            principle.id,
            kind="principle",
            text=principle.text,
            dimension=str(principle.dimension),
            n=candidate.n,
            verdict=str(candidate.verdict),
            standing=candidate.standing,
            candidate=candidate,
            drawn=candidate.in_soul or candidate.id in blocked,
        )
        for rank, citation in enumerate(candidate.citations):
            line, signal = f"{citation.place.file}:{citation.place.line}", citation.signal
            graph.add_node(line, kind="line")
            graph.add_node(signal.id, kind="signal", text=signal.text, provenance=str(citation.provenance))
            graph.add_edge(line, signal.id, counted=citation.counted, citation=citation, backs=principle.id, rank=rank)
            graph.add_edge(signal.id, principle.id, stance=str(citation.stance))
    for statement in soul.statements:
        graph.add_node(statement.id, kind=statement.standing, text=statement.principle.text)
        graph.add_edge(statement.principle.id, statement.id)
    return graph


def drawn(graph: Graph) -> list[Candidate]:
    """What a picture has room for: the statements, and the strongest blocked principles."""
    return [node["candidate"] for _, node in graph.nodes(data=True) if node.get("drawn")]


def lines_behind(graph: Graph, candidate: Candidate) -> list[tuple[str, Citation]]:
    """Each `FILE:LINE` that leads to the principle, with its citation, earliest first."""
    principle = candidate.principle.id
    edges = sorted(graph.in_edges(list(graph.predecessors(principle)), data=True), key=lambda edge: edge[2]["rank"])
    return [(line, edge["citation"]) for line, _, edge in edges if edge["backs"] == principle]


def mark_of(citation: Citation) -> str:
    return "deny" if citation.discount is Discount.DENIAL else citation.provenance.value


def graphml(graph: Graph) -> str:
    """Every line, signal, principle, instruction and axiom, with one edge between any two."""
    plain: nx.DiGraph[str] = nx.DiGraph()
    for name, node in graph.nodes(data=True):
        plain.add_node(name, **{key: node[key] for key in node if key in _EXPORTED})
    for start, end, edge in graph.edges(data=True):
        plain.add_edge(start, end, **{key: edge[key] for key in edge if key in _EXPORTED})
    text = "\n".join(nx.generate_graphml(plain, named_key_ids=True))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def mermaid(graph: Graph) -> str:
    """The drawn principles, each with its earliest counted lines."""
    rows = ["flowchart LR"]
    ids: dict[str, str] = {}
    for number, candidate in enumerate(drawn(graph)):
        style = candidate.standing if candidate.in_soul else "blocked"
        rows.append(f'  p{number}("{_label(_caption(candidate))}"):::{style}')
        counted = [(line, citation) for line, citation in lines_behind(graph, candidate) if citation.counted]
        for line, citation in counted[:_LINES_SHOWN]:
            if line not in ids:
                ids[line] = f"l{len(ids)}"
                rows.append(f'  {ids[line]}["{_label(line[-40:])}"]')
            rows.append(f"  {ids[line]} -->|{citation.provenance}| p{number}")
    styles = {"instruction": "stroke-width:2px", "axiom": "stroke-width:3px", "blocked": "stroke-dasharray:5 5"}
    return "\n".join([*rows, *(f"  classDef {name} {style}" for name, style in styles.items()), ""])


def chart(graph: Graph) -> Chart:
    """The drawn principles, and the files that are cited most for them."""
    candidates = drawn(graph)
    cited = ((one.principle.key, citation) for one in candidates for _, citation in lines_behind(graph, one))
    edges = sorted({(citation.place.file, key, mark_of(citation)) for key, citation in cited if citation.weighs})
    counts = Counter(file for file, _, _ in edges)
    files = sorted(file for file, _ in counts.most_common(_FILES_SHOWN))
    height = max(len(files) * _FILE_ROW, len(candidates) * _PRINCIPLE_ROW)

    def spread(names: list[str]) -> dict[str, int]:
        return {name: round((row + 0.5) * height / len(names)) for row, name in enumerate(names)}

    keys, shown = [one.principle.key for one in candidates], [edge for edge in edges if edge[0] in files]
    return Chart(height, spread(files), spread(keys), shown, len(counts) - len(files))


def _caption(candidate: Candidate) -> str:
    standing = candidate.id if candidate.in_soul else f"{candidate.id}, {candidate.standing}"
    return f"{clip(candidate.principle.text, 100)} ({standing}, N={candidate.n})"


def _label(text: str) -> str:
    """Mermaid reads HTML, Markdown, icons and comments in a label, but none of them from an entity code."""
    return re.sub(r"[!-'*+;<>@\[-`{-~]|:(?!\d)", lambda sign: f"#{ord(sign[0])};", one_line(text))
