"""Asking a language model to word the axioms and to find the tensions between them."""

from collections.abc import Sequence

from neonsoul.core.evidence import People, Statement, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.llm.asker import Asker
from neonsoul.engines.llm.replies import Composition, FoundStatement
from neonsoul.engines.llm.requests import Request
from neonsoul.engines.protocol import Portrait

_DOUBTS_SHOWN = 2


def portray(asker: Asker, axioms: Sequence[Candidate], people: People) -> Portrait:
    keys = {number: axiom.principle.key for number, axiom in enumerate(axioms, 1)}
    rows = [_row(number, axiom) for number, axiom in enumerate(axioms, 1)]
    (reply,) = asker.replies("Wording axioms", [Request.build("compose", Composition, axioms=rows, people=people)])

    def statement(found: FoundStatement) -> Statement:
        return Statement(tuple(keys.get(number, "") for number in found.axioms), found.text)

    wordings = {keys[w.axiom]: Wording(w.notation, w.section, w.detail) for w in reply.wordings if w.axiom in keys}
    return Portrait(wordings, statement(reply.essence), tuple(map(statement, reply.tensions)))


def _row(number: int, axiom: Candidate) -> dict[str, object]:
    """A detail comes from the linked line alone. Private lines are held back, because the reply is committed."""
    row: dict[str, object] = {"axiom": number, "text": axiom.principle.text}
    if axiom.principle.wording:
        row["worded"] = True
    elif not axiom.source.place.private:
        row["line"] = axiom.source.place.quote
    doubts = [c for c in axiom.counted if c.sure and c.stance is Stance.QUESTION and not c.place.private]
    if doubts:
        row["doubts"] = [c.signal.lesson or c.place.quote for c in doubts[:_DOUBTS_SHOWN]]
    return row
