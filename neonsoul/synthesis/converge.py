"""Principles to axioms: the gate, the ranking and the cap. No model takes part."""

from collections import Counter, defaultdict

from neonsoul.core.evidence import Link, Signal
from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.state import State
from neonsoul.core.vocabulary import Dimension, Verdict
from neonsoul.synthesis.gate import weigh

MAX_AXIOMS = 25
_PLACES_A_DIMENSION = 2  # kept for each dimension's strongest, before evidence alone decides


def converge(state: State) -> Soul:
    linked: dict[str, list[tuple[Signal, Link]]] = defaultdict(list)
    for signal in state.signals:
        for link in signal.links:
            linked[link.principle].append((signal, link))
    ranked = sorted((weigh(principle, linked[principle.key]) for principle in state.principles), key=_rank)
    forgotten = tuple(candidate for candidate in ranked if candidate.principle.forgotten)
    ranked = [candidate for candidate in ranked if not candidate.principle.forgotten]
    passed = [candidate for candidate in ranked if candidate.verdict is Verdict.PASSED]
    kept = _under_cap(passed)
    return Soul(
        axioms=tuple(candidate for candidate in passed if candidate.principle.key in kept),
        capped=tuple(candidate for candidate in passed if candidate.principle.key not in kept),
        blocked=tuple(c for c in ranked if c.verdict not in (Verdict.PASSED, Verdict.EMERGING)),
        emerging=tuple(candidate for candidate in ranked if candidate.verdict is Verdict.EMERGING),
        tensions=tuple(tension for tension in state.tensions if kept.issuperset(tension.principles)),
        essence=state.essence
        if state.essence and state.essence.text and kept.issuperset(state.essence.principles)
        else None,
        forgotten=forgotten,
    )


def _rank(candidate: Candidate) -> tuple[int, int, str]:
    return -candidate.n, -len({citation.provenance for citation in candidate.counted}), candidate.principle.key


def _under_cap(passed: list[Candidate]) -> set[str]:
    places: Counter[Dimension] = Counter()
    first: list[str] = []
    rest: list[str] = []
    for principle in (candidate.principle for candidate in passed):
        places[principle.dimension] += 1
        (first if places[principle.dimension] <= _PLACES_A_DIMENSION else rest).append(principle.key)
    return set((first + rest)[:MAX_AXIOMS])
