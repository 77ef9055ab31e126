"""The gate's verdicts and the discounts, in words that say what to do."""

from datetime import date

from neonsoul.core.soul import Candidate
from neonsoul.core.text import counted
from neonsoul.core.vocabulary import Discount, Hold, Provenance, Stance, Verdict
from neonsoul.soul.converge import MAX_AXIOMS, MAX_INSTRUCTIONS
from neonsoul.soul.gate import MIN_N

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
        case _:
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
