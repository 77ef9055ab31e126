"""The provenance graph, and its exports as GraphML and Mermaid."""

import re
from typing import TYPE_CHECKING, TypeAlias

import networkx as nx

from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.text import clip, one_line

if TYPE_CHECKING:
    Graph: TypeAlias = nx.DiGraph[str]
_LINES_SHOWN = 8  # of a principle. Mermaid refuses more than 500 edges or 50,000 characters
_BLOCKED_SHOWN = 15


def provenance_graph(soul: Soul) -> "Graph":
    graph: Graph = nx.DiGraph()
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
        )
        for citation in candidate.citations:
            line = f"{citation.place.file}:{citation.place.line}"
            graph.add_node(line, kind="line")
            graph.add_node(
                citation.signal.id, kind="signal", text=citation.signal.text, provenance=str(citation.provenance)
            )
            graph.add_edge(line, citation.signal.id, counted=citation.counted)
            graph.add_edge(citation.signal.id, principle.id, stance=str(citation.stance))
    for statement in soul.statements:
        graph.add_node(statement.id, kind=statement.standing, text=statement.principle.text)
        graph.add_edge(statement.principle.id, statement.id)
    return graph


def graphml(soul: Soul) -> str:
    """Every line, signal, principle, instruction and axiom."""
    text = "\n".join(nx.generate_graphml(provenance_graph(soul), named_key_ids=True))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def mermaid(soul: Soul) -> str:
    """The statements and the strongest blocked principles, each with its earliest counted lines."""
    rows = ["flowchart LR"]
    lines: dict[str, str] = {}
    for number, candidate in enumerate((*soul.statements, *soul.blocked[:_BLOCKED_SHOWN])):
        style = candidate.standing if candidate.in_soul else "blocked"
        rows.append(f'  p{number}("{_label(_caption(candidate))}"):::{style}')
        for citation in candidate.counted[:_LINES_SHOWN]:
            if (name := f"{citation.place.file}:{citation.place.line}") not in lines:
                lines[name] = f"l{len(lines)}"
                rows.append(f'  {lines[name]}["{_label(name[-40:])}"]')
            rows.append(f"  {lines[name]} -->|{citation.provenance}| p{number}")
    styles = {"instruction": "stroke-width:2px", "axiom": "stroke-width:3px", "blocked": "stroke-dasharray:5 5"}
    return "\n".join([*rows, *(f"  classDef {name} {style}" for name, style in styles.items()), ""])


def _caption(candidate: Candidate) -> str:
    standing = candidate.id if candidate.in_soul else f"{candidate.id}, {candidate.standing}"
    return f"{clip(candidate.principle.text, 100)} ({standing}, N={candidate.n})"


def _label(text: str) -> str:
    """Mermaid reads HTML, Markdown, icons and comments in a label, but none of them from an entity code."""
    return re.sub(r"[!-'*+;<>@\[-`{-~]|:(?!\d)", lambda sign: f"#{ord(sign[0])};", one_line(text))
