"""Counting the owner's word on a principle. An owner says a thing once, so there is no gate to pass."""

from datetime import date
from math import log2

from msgspec.structs import replace

from neonsoul.core.decisions import OWNERS_RULINGS
from neonsoul.core.evidence import SURE_FORCE
from neonsoul.core.soul import Candidate, Citation
from neonsoul.core.vocabulary import Discount, Hold, Stance
from neonsoul.soul.gate import contested

_WORTH_OF_DOUBLING = 8  # in points of force, for twice the occasions


def as_instruction(weighed: Candidate) -> Candidate | None:
    """The principle with only the owner's word counted, or None if the owner never gave it."""
    if not any(citation.by_owner for citation in weighed.citations):
        return None
    citations = _counted_once([replace(c, discount=_discount(c)) for c in weighed.citations], weighed.principle.source)
    given = [citation for citation in citations if citation.counted]
    if not given:
        return None
    n = sum(citation.signal.act not in OWNERS_RULINGS for citation in given) or 1  # to confirm is not to say again
    candidate = replace(weighed, citations=citations, n=n, instruction=True, hold=None)
    # A repeat that is not counted can still be the newest word.
    said = [citation for citation in citations if _gives(citation) or citation.discount is Discount.DENIAL]
    if contested(said):
        return replace(candidate, hold=Hold.WITHDRAWN)
    sure = any(citation.sure and citation.signal.force >= SURE_FORCE for citation in citations if _gives(citation))
    return candidate if sure else replace(candidate, hold=Hold.UNSURE)


def rests_on_one_report(instruction: Candidate | None) -> bool:
    """Whether the agent's one report of the owner's word is all there is, or not even that."""
    return instruction is None or (instruction.n < 2 and not any(c.signal.firsthand for c in instruction.counted))


def rank(instruction: Candidate) -> tuple[bool, float, int, int, str]:
    """What the owner put in comes first. Then force and repetition decide, then the number of lines, then recency."""
    lines = [citation for citation in instruction.citations if _gives(citation)]
    weight = max(citation.signal.force for citation in lines) + _WORTH_OF_DOUBLING * log2(instruction.n)
    latest = max(citation.place.day or date.min for citation in lines)
    return not instruction.vouched, -weight, -len(lines), -latest.toordinal(), instruction.principle.key


def _gives(citation: Citation) -> bool:
    return citation.discount in (None, Discount.SAME_OCCASION, Discount.COPY)


def _discount(citation: Citation) -> Discount | None:
    if citation.discount is Discount.STRUCK:
        return Discount.STRUCK
    if not citation.by_owner or citation.stance is Stance.QUESTION:
        return Discount.NOT_OWNER
    if citation.stance is Stance.DENY:
        return Discount.DENIAL
    if not citation.place.private and citation.signal.differs_at(citation.place):
        return Discount.OUTDATED
    return Discount.RECITAL if citation.signal.recital else None


def _counted_once(citations: list[Citation], source: str) -> tuple[Citation, ...]:
    """One line an occasion. An owner may type the same words twice, but a note that has them again is a copy.
    So is a near copy with no date of its own, which is how an agent files a day's note for the long term.
    """

    def preferred(index: int) -> tuple[bool, bool, bool]:
        return not citations[index].sure, citations[index].signal.key != source, citations[index].place.private

    occasions, signals, families = set[str](), set[str](), dict[str, bool]()
    for index in sorted((index for index, c in enumerate(citations) if c.counted), key=preferred):
        citation = citations[index]
        signal, place, family = citation.signal, citation.place, citation.signal.copy_of or citation.signal.key
        spoken = signal.firsthand and place.occasion.startswith("conversation")
        if place.occasion in occasions:
            citations[index] = replace(citation, discount=Discount.SAME_OCCASION)
        elif family in families and not spoken and (signal.key in signals or not (place.day and families[family])):
            citations[index] = replace(citation, discount=Discount.COPY)
        else:
            occasions.add(place.occasion)
            signals.add(signal.key)
            families[family] = families.get(family, False) or place.day is not None
    return tuple(citations)
