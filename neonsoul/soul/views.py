"""The soul as the Python API returns it and `--json` prints it. These fields are public: only add to them."""

from collections import Counter
from datetime import date
from typing import Literal

from msgspec import Struct

from neonsoul.core.evidence import SURE_FORCE
from neonsoul.core.soul import Candidate, Citation, Soul
from neonsoul.core.state import State
from neonsoul.core.text import counted
from neonsoul.core.vocabulary import Dimension, Discount, Hold, Provenance, Stance, Verdict
from neonsoul.soul.converge import MAX_AXIOMS, MAX_INSTRUCTIONS
from neonsoul.soul.gate import MIN_N
from neonsoul.soul.wording import wording_of

DISCOUNTS = {
    Discount.COPY: "repeats an earlier line",
    Discount.RECITAL: "recites SOUL.md",
    Discount.SAME_OCCASION: "its occasion is counted already",
    Discount.DENIAL: "a denial is no support",
    Discount.UNSURE: "an unsure match may not decide the gate alone",
    Discount.STRUCK: "the owner struck it",
    Discount.OUTDATED: "a later line gives other numbers",
    Discount.NOT_OWNER: "it is not the owner's instruction",
}
SaidBy = Literal[
    "owner-typed",
    "owner-profile",
    "owner-reported",
    "owner-unsure",
    "owner-decided",
    "user",
    "feedback",
    "advice",
    "agent",
]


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
    said_by: SaidBy | None = None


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
        said_by=_said_by(citation),
    )


def _said_by(citation: Citation) -> SaidBy:
    signal = citation.signal
    if signal.act:
        return "owner-decided"
    if citation.provenance is not Provenance.EXTERNAL:
        return "agent" if citation.provenance is Provenance.SELF else "advice"
    if not (citation.by_owner or signal.force):
        return "user" if signal.typed else "feedback"
    if signal.firsthand and citation.place.occasion.startswith("conversation"):
        return "owner-typed"
    if signal.firsthand and len(signal.places) == 1:
        return "owner-profile"
    return "owner-reported" if signal.force >= SURE_FORCE else "owner-unsure"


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


def what_it_needs(candidate: Candidate) -> str:
    """What would bring a principle into the soul."""
    kinds = {citation.provenance for citation in candidate.counted}
    if candidate.principle.forgotten:
        return "nothing: the owner had it forgotten, and `neon-soul forget --undo` brings it back"
    if candidate.hold:
        return _to_lift(candidate, candidate.hold)
    match candidate.verdict:
        case Verdict.EMERGING:
            occasions = counted(MIN_N - candidate.n, "more occasion")
            return occasions if Provenance.EXTERNAL in kinds else f"{occasions}, and a person's feedback or a finding"
        case Verdict.CONTESTED:
            return f"newer feedback in its favour: {_dispute(candidate)}"
        case Verdict.SINGLE_SOURCE if Provenance.EXTERNAL in kinds:
            return "a second kind of source, such as the agent's own note that it holds this"
        case Verdict.NO_QUESTIONING:
            return "a person's feedback, a finding, or a note that questions it"
        case Verdict.SELF_ONLY | Verdict.SINGLE_SOURCE | Verdict.PASSED:
            return "a person's feedback or a finding that backs it"


def _to_lift(candidate: Candidate, hold: Hold) -> str:
    match hold:
        case Hold.CAPPED if candidate.instruction:
            return f"a higher rank than one of the {MAX_INSTRUCTIONS} instructions has, or the owner's confirmation"
        case Hold.CAPPED:
            return f"more evidence than one of the {MAX_AXIOMS} axioms has"
        case Hold.UNSURE if candidate.instruction:
            return "the owner's confirmation, as the engine is unsure that it is their standing instruction"
        case Hold.UNSURE:
            return "the owner's confirmation, as the engine is unsure that its lines show one value"
        case Hold.PERMISSION:
            return "the owner's confirmation, as it widens what the agent may do unasked"
        case Hold.PRIVATE:
            return "the owner's leave to commit words from a private source: `neon-soul review --allow-private`"
        case Hold.COVERED:
            return f"nothing: {candidate.principle.covered_by} says it already"
        case Hold.WITHDRAWN:
            return f"the owner's word anew: {_dispute(candidate)}"


def _dispute(candidate: Candidate) -> str:
    denials = [c for c in candidate.citations if c.discount is Discount.DENIAL and c.provenance is Provenance.EXTERNAL]
    denial = max(denials, key=lambda citation: citation.place.day or date.min).place
    backed = [c for c in candidate.counted if c.place.day and c.stance is Stance.ASSERT]
    first = min(backed, key=lambda citation: citation.provenance is not Provenance.EXTERNAL, default=None)
    gave, took = ("given", "withdrawn") if candidate.instruction else ("backed", "rejected")
    since = f"{gave} on {first.place.day}, " if first else ""
    return f"{since}{took} {f'on {denial.day} ' if denial.day else ''}at {denial.file}:{denial.line}"
