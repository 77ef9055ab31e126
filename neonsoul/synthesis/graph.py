"""The provenance graph. Edges run the way evidence flows: line, signal, principle, axiom."""

from typing import TYPE_CHECKING, TypeAlias

import networkx as nx

from neonsoul.core.soul import Soul

if TYPE_CHECKING:
    Graph: TypeAlias = nx.DiGraph[str]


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


def principles_from(graph: "Graph", node: str) -> list[str]:
    """The principles that a line or a signal bears on."""
    reached = nx.descendants(graph, node) if node in graph else set()
    return sorted(found for found in reached if graph.nodes[found]["kind"] == "principle")
