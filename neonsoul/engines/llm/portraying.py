"""Asking a language model to word the axioms and to find the tensions between them."""

from collections.abc import Sequence

from neonsoul.core.evidence import People, Statement, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.llm.asker import Asker
from neonsoul.engines.llm.replies import Composition, FoundStatement, Tensions
from neonsoul.engines.llm.requests import Request
from neonsoul.engines.protocol import Phrasing, Portrait

_QUOTES_SHOWN = 6


def portray(asker: Asker, axioms: Sequence[Candidate], people: People) -> Portrait:
    keys = {number: axiom.principle.key for number, axiom in enumerate(axioms, 1)}
    rows = [_row(number, axiom) for number, axiom in enumerate(axioms, 1)]
    requests = [Request.build("compose", Composition, axioms=rows, people=people)]
    if len(axioms) > 1:
        requests.append(Request.build("tension", Tensions, axioms=rows))
    composition, *rest = asker.replies("Wording axioms", requests)

    def statement(found: FoundStatement) -> Statement:
        return Statement(tuple(keys.get(number, "") for number in found.axioms), found.text)

    phrasings = {
        keys[found.axiom]: Phrasing(found.text, Wording(found.notation, found.section, found.detail))
        for found in composition.wordings
        if found.axiom in keys
    }
    tensions = tuple(statement(found) for reply in rest for found in reply.tensions)
    return Portrait(phrasings, statement(composition.essence), tensions)


def _row(number: int, axiom: Candidate) -> dict[str, object]:
    """Private quotes are held back, because what the model writes from them is committed."""
    shown = [citation for citation in axiom.counted if citation.sure and not citation.place.private]
    quotes = [citation.place.quote for citation in shown if citation.stance is Stance.ASSERT]
    doubts = [citation.place.quote for citation in shown if citation.stance is Stance.QUESTION][:2]
    spread = quotes[:: max(1, len(quotes) // _QUOTES_SHOWN)][:_QUOTES_SHOWN]
    if axiom.principle.wording:
        return {"axiom": number, "text": axiom.principle.text, "worded": True, "evidence": spread[:2], "doubts": doubts}
    return {"axiom": number, "text": axiom.principle.text, "evidence": spread, "doubts": doubts}
