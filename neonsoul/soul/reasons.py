"""Why a principle is in the soul or out of it, in words for a newcomer, and the command that changes that."""

from neonsoul.core.soul import Candidate
from neonsoul.core.vocabulary import Act, Discount, Hold, Verdict
from neonsoul.soul.gate import MIN_N, disputed
from neonsoul.soul.views import what_it_needs

_HELD = {
    Verdict.EMERGING: f"It has come up on fewer than {MIN_N} occasions.",
    Verdict.SELF_ONLY: "Only the agent has said it.",
    Verdict.SINGLE_SOURCE: "Only one kind of source backs it.",
    Verdict.NO_QUESTIONING: "No person or finding has backed it, and nobody has questioned it.",
    Hold.CAPPED: "The soul is full, and other statements rank higher.",
    Hold.UNSURE: "The engine is unsure of it, so it waits for the owner.",
    Hold.PERMISSION: "It lets the agent do more without asking, so it waits for the owner.",
    Hold.PRIVATE: "Its words come from a private source, so it waits for the owner's leave to commit them.",
}


def reason_for(candidate: Candidate) -> str:
    if candidate.principle.forgotten:
        return "The owner had it forgotten."
    if candidate.in_soul:
        return _why_in(candidate)
    if _rejected(candidate):
        return "The owner rejected it in a review."
    if candidate.hold is Hold.WITHDRAWN:
        return "The owner withdrew it."
    if candidate.hold is Hold.COVERED:
        return f"{candidate.principle.covered_by} says it already."
    if not candidate.hold and disputed(candidate):
        return "The latest feedback is against it."
    return _HELD[candidate.hold or candidate.verdict]


def explanation_of(candidate: Candidate) -> str:
    """The reason, and what evidence would lift it."""
    if candidate.in_soul or candidate.hold or candidate.principle.forgotten or disputed(candidate):
        return reason_for(candidate)
    return f"{reason_for(candidate)} It needs {what_it_needs(candidate)}."


def command_for(candidate: Candidate) -> str | None:
    """What the owner can run to bring it into the soul."""
    name = candidate.principle.id
    if candidate.in_soul or candidate.hold is Hold.COVERED:
        return None
    if candidate.principle.forgotten:
        return f"neon-soul forget --undo {name}"
    return f"neon-soul review --confirm {name}"


def _why_in(candidate: Candidate) -> str:
    if candidate.adopted:
        return "The owner adopted it in a review."
    if not candidate.instruction:
        return "It passes the gate, with the owner's confirmation." if candidate.vouched else "It passes the gate."
    return "The owner put it in, in a review." if candidate.vouched else "The owner gave it as an instruction."


def _rejected(candidate: Candidate) -> bool:
    """Whether the owner's verdict is against it, and no newer feedback has outweighed that."""
    ruled = any(c.signal.act is Act.REJECT and c.discount is Discount.DENIAL for c in candidate.citations)
    return ruled and (candidate.hold is Hold.WITHDRAWN or disputed(candidate))
