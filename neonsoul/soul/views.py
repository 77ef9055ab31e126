"""The soul as the Python API returns it and `--json` prints it. These fields are public: only add to them."""

from collections import Counter

from msgspec import Struct

from neonsoul.core.soul import Candidate, Citation, Soul
from neonsoul.core.state import State
from neonsoul.core.vocabulary import Dimension, Provenance
from neonsoul.soul.explain import what_it_needs
from neonsoul.soul.wording import wording_of


class Evidence(Struct, frozen=True, kw_only=True):
    """One cited passage. `quote` is empty if it is private and this machine has never read it."""

    file: str
    line: int
    end_line: int
    quote: str
    provenance: str
    stance: str
    counted: bool
    not_counted_because: str | None
    signal: str
    occasion: str
    date: str | None
    private: bool
    archived: bool
    purged: bool = False
    by_owner: bool = False  # it is the owner giving or withdrawing the statement


class Axiom(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    notation: str
    dimension: str
    tier: str
    n: int
    principle: str
    evidence: list[Evidence]
    adopted: bool = False  # it rests on the owner's word alone


class Instruction(Struct, frozen=True, kw_only=True):
    """What the owner has told the agent for good. `n` counts the occasions."""

    id: str
    text: str
    dimension: str
    n: int
    principle: str
    evidence: list[Evidence]


class Held(Struct, frozen=True, kw_only=True):
    """A principle that is not in the soul. `reason` is a `Verdict`, a `Hold` or `forgotten`."""

    id: str
    text: str
    dimension: str
    n: int
    reason: str
    needs: str
    evidence: list[Evidence]


class Tension(Struct, frozen=True, kw_only=True):
    axioms: list[str]
    description: str


class Metrics(Struct, frozen=True, kw_only=True):
    files: int
    passages: int
    dropped: dict[str, int]
    signals: int
    principles: int
    axioms: int
    blocked: int
    emerging: int
    capped: int
    signals_per_axiom: float | None
    memory_tokens: int
    soul_tokens: int
    provenance: dict[str, int]
    blocked_by_reason: dict[str, int]
    tiers: dict[str, int]
    dimensions: dict[str, int]
    dimension_coverage: float
    instructions: int = 0
    waiting: int = 0


class Audit(Struct, frozen=True, kw_only=True):
    axioms: list[Axiom]
    blocked: list[Held]
    emerging: list[Held]
    capped: list[Held]
    tensions: list[Tension]
    metrics: Metrics
    instructions: list[Instruction] = []
    waiting: list[Held] = []  # for the owner's review
    covered: list[Held] = []  # a hand-written file says them
    withdrawn: list[Held] = []


def audit_of(state: State, soul: Soul) -> Audit:
    return Audit(
        axioms=list(map(axiom_of, soul.axioms)),
        blocked=list(map(held_of, soul.blocked)),
        emerging=list(map(held_of, soul.emerging)),
        capped=list(map(held_of, soul.capped)),
        tensions=[Tension(axioms=[f"ax_{key}" for key in t.principles], description=t.text) for t in soul.tensions],
        metrics=_metrics(state, soul),
        instructions=list(map(instruction_of, soul.instructions)),
        waiting=list(map(held_of, soul.waiting)),
        covered=list(map(held_of, soul.covered)),
        withdrawn=list(map(held_of, soul.withdrawn)),
    )


def evidence_of(citation: Citation) -> Evidence:
    place = citation.place
    return Evidence(
        file=place.file,
        line=place.line,
        end_line=place.end_line,
        quote=place.quote,
        provenance=citation.provenance.value,
        stance=citation.stance.value,
        counted=citation.counted,
        not_counted_because=citation.discount.value if citation.discount else None,
        signal=citation.signal.id,
        occasion=place.occasion,
        date=place.day.isoformat() if place.day else None,
        private=place.private,
        archived=place.archived or not (place.quote or citation.signal.purged),
        purged=citation.signal.purged,
        by_owner=citation.by_owner,
    )


def axiom_of(candidate: Candidate) -> Axiom:
    principle = candidate.principle
    return Axiom(
        id=principle.axiom_id,
        text=principle.text,
        notation=wording_of(principle).notation,
        dimension=principle.dimension.value,
        tier=candidate.tier,
        n=candidate.n,
        principle=principle.id,
        adopted=candidate.adopted,
        evidence=list(map(evidence_of, candidate.citations)),
    )


def instruction_of(candidate: Candidate) -> Instruction:
    principle = candidate.principle
    return Instruction(
        id=candidate.id,
        text=principle.text,
        dimension=principle.dimension.value,
        n=candidate.n,
        principle=principle.id,
        evidence=list(map(evidence_of, candidate.citations)),
    )


def held_of(candidate: Candidate) -> Held:
    return Held(
        id=candidate.principle.id,
        text=candidate.principle.text,
        dimension=candidate.principle.dimension.value,
        n=candidate.n,
        reason=candidate.standing,
        needs=what_it_needs(candidate),
        evidence=list(map(evidence_of, candidate.citations)),
    )


def _metrics(state: State, soul: Soul) -> Metrics:
    dropped: Counter[str] = Counter()
    for source in state.sources:
        dropped.update(source.dropped)
    kinds = Counter(signal.places[0].declared or signal.provenance for signal in state.signals)
    dimensions = Counter(axiom.principle.dimension for axiom in soul.axioms)
    tiers = Counter(axiom.tier for axiom in soul.axioms)
    return Metrics(
        files=len(state.sources),
        passages=sum(source.passages.count(" ") + 1 for source in state.sources if source.passages),
        dropped=dict(sorted(dropped.items())),
        signals=len(state.signals),
        principles=len(soul.candidates),
        axioms=len(soul.axioms),
        blocked=len(soul.blocked),
        emerging=len(soul.emerging),
        capped=len(soul.capped),
        signals_per_axiom=round(len(state.signals) / len(soul.axioms), 1) if soul.axioms else None,
        memory_tokens=sum(source.tokens for source in state.sources),
        soul_tokens=state.soul_tokens,
        provenance={kind.value: kinds[kind] for kind in Provenance},
        blocked_by_reason=dict(sorted(Counter(candidate.verdict.value for candidate in soul.blocked).items())),
        tiers={tier: tiers[tier] for tier in ("core", "domain")},
        dimensions={dimension.value: dimensions[dimension] for dimension in Dimension},
        dimension_coverage=round(len(dimensions) / len(Dimension), 2),
        instructions=len(soul.instructions),
        waiting=len(soul.waiting),
    )
