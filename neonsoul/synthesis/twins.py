"""Keeping a forgotten belief out when it comes back in new words."""

from msgspec.structs import replace

from neonsoul.core.evidence import Signal
from neonsoul.core.state import State
from neonsoul.engines.protocol import Engine
from neonsoul.synthesis.converge import converge


def fold_twins(state: State, engine: Engine) -> State:
    """Show each joining axiom to the engine beside the forgotten beliefs. A twin hands its evidence over."""
    seen = set(state.portrayed)
    while any(principle.forgotten for principle in state.principles):
        soul = converge(state)
        joining = [axiom for axiom in soul.axioms if axiom.principle.key not in seen and not axiom.principle.decided]
        if not joining:
            break
        seen |= {axiom.principle.key for axiom in joining}
        twins = engine.twins(joining, soul.forgotten, state.signals)
        state = replace(
            state,
            signals=tuple(_moved(signal, twins) for signal in state.signals),
            principles=tuple(principle for principle in state.principles if principle.key not in twins),
        )
    return state


def _moved(signal: Signal, twins: dict[str, str]) -> Signal:
    links = {(key := twins.get(link.principle, link.principle)): replace(link, principle=key) for link in signal.links}
    return replace(signal, links=tuple(link for _, link in sorted(links.items())))
