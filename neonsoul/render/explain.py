"""The gate's verdicts and the discounts, in words that say what to do."""

from datetime import date

from neonsoul.core.soul import Candidate
from neonsoul.core.text import counted
from neonsoul.core.vocabulary import Discount, Provenance, Stance, Verdict
from neonsoul.synthesis.converge import MAX_AXIOMS
from neonsoul.synthesis.gate import MIN_N

DISCOUNTS = {
    Discount.COPY: "repeats an earlier line",
    Discount.RECITAL: "recites SOUL.md",
    Discount.SAME_OCCASION: "its occasion is counted already",
    Discount.DENIAL: "a denial is no support",
    Discount.UNSURE: "an unsure match may not decide the gate alone",
    Discount.STRUCK: "the owner struck it",
}


def what_it_needs(candidate: Candidate) -> str:
    """What would make an axiom of a principle that is none."""
    kinds = {citation.provenance for citation in candidate.counted}
    if candidate.principle.forgotten:
        return "nothing: the owner had it forgotten, and `neon-soul forget --undo` brings it back"
    match candidate.verdict:
        case Verdict.PASSED:
            return f"more evidence than one of the {MAX_AXIOMS} axioms has"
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


def _dispute(candidate: Candidate) -> str:
    denials = [c for c in candidate.citations if c.discount is Discount.DENIAL and c.provenance is Provenance.EXTERNAL]
    denial = max(denials, key=lambda citation: citation.place.day or date.min).place
    backed = [c for c in candidate.counted if c.place.day and c.stance is Stance.ASSERT]
    first = min(backed, key=lambda citation: citation.provenance is not Provenance.EXTERNAL, default=None)
    since = f"backed on {first.place.day}, " if first else ""
    return f"{since}rejected {f'on {denial.day} ' if denial.day else ''}at {denial.file}:{denial.line}"
