"""Marking the instructions that a hand-written file says already, so that the soul does not repeat them."""

from msgspec.structs import replace

from neonsoul.core.evidence import PRIVATE_TEXT, Principle
from neonsoul.core.state import State
from neonsoul.core.vocabulary import Hold
from neonsoul.engines.protocol import Engine
from neonsoul.synthesis.converge import converge


def mark_covered(state: State, engine: Engine) -> State:
    """An instruction is compared once with each version of the hand-written text."""
    given = (c.principle for c in converge(state).candidates if c.instruction and c.hold is not Hold.WITHDRAWN)
    stale = {p.key: p for p in given if p.compared != state.written and p.text != PRIVATE_TEXT}
    covering = engine.covering(list(stale.values())) if stale and state.written else {}

    def marked(principle: Principle) -> Principle:
        return replace(principle, covered_by=covering.get(principle.key, ""), compared=state.written)

    return replace(state, principles=tuple(marked(p) if p.key in stale else p for p in state.principles))
