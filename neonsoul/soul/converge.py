"""The fourth stage: principles to the soul: the gate, the owner's word, the ranking and the caps."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from neonsoul.core.evidence import Link, Signal
from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.state import State
from neonsoul.core.vocabulary import Dimension, Hold, Verdict
from neonsoul.soul import instructions
from neonsoul.soul.gate import weigh

MAX_AXIOMS = 25
MAX_INSTRUCTIONS = 20
_PLACES_A_DIMENSION = 2  # kept for each dimension's strongest, before evidence alone decides
_WAITING = (Hold.PRIVATE, Hold.PERMISSION, Hold.UNSURE)
_BLOCKS = tuple(verdict for verdict in Verdict if verdict not in (Verdict.PASSED, Verdict.EMERGING))


def converge(state: State) -> Soul:
    linked = links_by_principle(state)
    weighed = sorted((weigh(principle, linked[principle.key]) for principle in state.principles), key=_rank)
    gated = [_gated(candidate, state) for candidate in weighed]
    kept = _under_cap([candidate for candidate in gated if candidate.standing == "axiom"])
    placed = [c if c.principle.key in kept else _other_than_axiom(c, state) for c in gated]
    given = sorted((candidate for candidate in placed if candidate.instruction), key=instructions.rank)
    over = {c.principle.key for c in [c for c in given if c.in_soul][MAX_INSTRUCTIONS:]}
    placed = [
        *(replace(c, hold=Hold.CAPPED) if c.principle.key in over else c for c in given),
        *(candidate for candidate in placed if not candidate.instruction),
    ]

    def those(*standings: str) -> tuple[Candidate, ...]:
        return tuple(candidate for candidate in placed if candidate.standing in standings)

    essence = state.essence
    return Soul(
        instructions=those("instruction"),
        axioms=those("axiom"),
        waiting=tuple(candidate for hold in _WAITING for candidate in those(hold)),
        capped=those(Hold.CAPPED),
        covered=those(Hold.COVERED),
        withdrawn=those(Hold.WITHDRAWN),
        blocked=those(*_BLOCKS),
        emerging=those(Verdict.EMERGING),
        forgotten=those("forgotten"),
        tensions=tuple(tension for tension in state.tensions if kept.issuperset(tension.principles)),
        essence=essence if essence and essence.text and kept.issuperset(essence.principles) else None,
    )


def links_by_principle(state: State) -> dict[str, list[tuple[Signal, Link]]]:
    linked: dict[str, list[tuple[Signal, Link]]] = defaultdict(list)
    for signal in state.signals:
        for link in signal.links:
            linked[link.principle].append((signal, link))
    return linked


def _gated(candidate: Candidate, state: State) -> Candidate:
    if candidate.verdict is not Verdict.PASSED:
        return candidate
    return replace(candidate, hold=_waits_for(candidate, instructions.as_instruction(candidate), state))


def _other_than_axiom(candidate: Candidate, state: State) -> Candidate:
    """An instruction if the owner gave it, and otherwise what the gate or the cap made of it."""
    given = None if candidate.principle.forgotten else instructions.as_instruction(candidate)
    if given is None or (given.hold is Hold.WITHDRAWN and candidate.verdict is Verdict.CONTESTED):
        return replace(candidate, hold=Hold.CAPPED) if candidate.standing == "axiom" else candidate
    if given.hold is Hold.WITHDRAWN:
        return given
    if given.principle.covered_by and not given.vouched:
        return replace(given, hold=Hold.COVERED)
    return replace(given, hold=given.hold or _waits_for(given, given, state))


def _waits_for(candidate: Candidate, given: Candidate | None, state: State) -> Hold | None:
    """`given` is the candidate as an instruction."""
    principle, vouched = candidate.principle, given is not None and given.vouched
    if principle.unsure and not vouched:
        return Hold.UNSURE
    if principle.widens and not vouched and instructions.rests_on_one_report(given):
        return Hold.PERMISSION
    return Hold.PRIVATE if principle.private and not state.output_ignored else None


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
