"""Counting one principle's evidence, and the gate that stops an agent from talking itself into a belief."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date

from msgspec.structs import replace

from neonsoul.core.decisions import OWNERS_RULINGS
from neonsoul.core.evidence import Link, Principle, Signal
from neonsoul.core.soul import Candidate, Citation
from neonsoul.core.vocabulary import Act, Discount, Provenance, Stance, Verdict

MIN_N = 3
GATE_VERSION = "1"  # raise it when a rule changes, so that the next run writes every soul again
GATE_IN_WORDS = "An axiom needs N ≥ 3, two kinds of source, and an external or\na questioning signal."


def weigh(principle: Principle, linked: Iterable[tuple[Signal, Link]]) -> Candidate:
    citations = _discount_repeats(
        sorted(
            (
                Citation(
                    signal, place, link.stance, link.sure, Discount.STRUCK if link.struck else None, link.instructs
                )
                for signal, link in linked
                for place in signal.places
            ),
            key=lambda citation: (citation.place.order, citation.signal.key),
        )
    )
    citations = _discount_lone_doubts(citations)
    verdict = verdict_on([citation for citation in citations if citation.counted])
    citations = _discount_same_occasions(citations, principle.source)
    n = len({citation.place.occasion for citation in citations if citation.counted})
    return Candidate(principle, tuple(citations), n, verdict)


def verdict_on(evidence: Sequence[Citation]) -> Verdict:
    """The gate itself, over evidence that holds no copy or recital."""
    support = [citation for citation in evidence if citation.stance is not Stance.DENY]
    kinds = {citation.provenance for citation in support}
    if len({citation.place.occasion for citation in support}) < MIN_N:
        return Verdict.EMERGING
    if contested(evidence):
        return Verdict.CONTESTED
    if kinds == {Provenance.SELF}:
        return Verdict.SELF_ONLY
    if len(kinds) == 1 and not any(citation.signal.act is Act.ADOPT for citation in support):
        return Verdict.SINGLE_SOURCE
    if Provenance.EXTERNAL not in kinds and all(citation.stance is Stance.ASSERT for citation in support):
        return Verdict.NO_QUESTIONING
    return Verdict.PASSED


def gate_checks(candidate: Candidate) -> dict[str, bool]:
    """Each rule of `verdict_on`, with whether it is met, for showing to a person."""
    if candidate.instruction:
        return {}
    kinds = {citation.provenance for citation in candidate.counted}
    tested = Provenance.EXTERNAL in kinds or any(c.stance is Stance.QUESTION for c in candidate.counted)
    return {
        f"{MIN_N} occasions": candidate.n >= MIN_N,
        "adopted by the owner" if candidate.adopted else "two kinds of source": len(kinds) > 1 or candidate.adopted,
        "feedback or a doubt": tested,
        "not contested": not disputed(candidate),
    }


def disputed(candidate: Candidate) -> bool:
    """Whether it is contested, even if it has too few occasions for that to be the verdict."""
    weighed = (None, Discount.DENIAL, Discount.SAME_OCCASION)
    return contested([citation for citation in candidate.citations if citation.discount in weighed])


def contested(evidence: Sequence[Citation]) -> bool:
    """Whether the latest external evidence is a denial. Within one day, order is known only inside a file,
    and the owner's verdict comes last.
    """
    external = [citation for citation in evidence if citation.provenance is Provenance.EXTERNAL]
    latest = max((citation.place.day or date.min for citation in external), default=None)
    for citation in external:
        if citation.signal.act in OWNERS_RULINGS and citation.place.day == latest:
            return citation.stance is Stance.DENY
    last_in_file: dict[str, Citation] = {}
    for citation in sorted(external, key=lambda citation: (citation.place.line, citation.stance is Stance.DENY)):
        if (citation.place.day or date.min) == latest:
            last_in_file[citation.place.file] = citation
    return any(citation.stance is Stance.DENY for citation in last_in_file.values())


def _discount_repeats(citations: list[Citation]) -> list[Citation]:
    seen = set()
    marked = []
    for citation in citations:
        # "I no longer want X" nearly copies "I want X", and is no repeat of it.
        family = citation.signal.copy_of or citation.signal.key, citation.stance is Stance.DENY
        if not citation.counted:
            marked.append(citation)
        elif citation.signal.recital and citation.stance is not Stance.DENY:  # a person may quote what they reject
            marked.append(replace(citation, discount=Discount.RECITAL))
        else:
            marked.append(replace(citation, discount=Discount.COPY) if family in seen else citation)
            seen.add(family)
    return marked


def _discount_lone_doubts(citations: list[Citation]) -> list[Citation]:
    """An unsure match counts only while the verdict would be the same without it."""
    citations = list(citations)
    while True:
        evidence = [citation for citation in citations if citation.counted]
        verdict = verdict_on(evidence)
        doubts = _that_could_matter(evidence)
        decisive = next((d for d in doubts if verdict_on([c for c in evidence if c is not d]) is not verdict), None)
        if decisive is None:
            return citations
        citations[citations.index(decisive)] = replace(decisive, discount=Discount.UNSURE)


def _that_could_matter(evidence: list[Citation]) -> list[Citation]:
    """The unsure citations, less those that can't be decisive. Trying each of thousands would be quadratic."""
    kinds = Counter((citation.provenance, citation.stance) for citation in evidence)
    occasions = Counter(c.place.occasion for c in evidence if c.stance is not Stance.DENY)
    latest = max((c.place.day or date.min for c in evidence if c.provenance is Provenance.EXTERNAL), default=None)
    disputed = kinds[Provenance.EXTERNAL, Stance.DENY] > 0
    return [
        c
        for c in evidence
        if not c.sure
        and (
            kinds[c.provenance, c.stance] == 1
            or (len(occasions) <= MIN_N and occasions[c.place.occasion] == 1)
            or (disputed and c.provenance is Provenance.EXTERNAL and (c.place.day or date.min) == latest)
        )
    ]


def _discount_same_occasions(citations: list[Citation], source: str) -> list[Citation]:
    """Denials are no support, and an occasion's further lines count only if they add a provenance or a stance."""
    chosen: dict[tuple[str, Provenance, Stance], Citation] = {}
    counted = (citation for citation in citations if citation.counted)
    for citation in sorted(counted, key=lambda c: (not c.sure, c.signal.key != source, c.signal.act is Act.ANSWER)):
        chosen.setdefault((citation.place.occasion, citation.provenance, citation.stance), citation)
    marked = []
    for citation in citations:
        if citation.counted and citation.stance is Stance.DENY:
            marked.append(replace(citation, discount=Discount.DENIAL))
        elif citation.counted and chosen[citation.place.occasion, citation.provenance, citation.stance] is not citation:
            marked.append(replace(citation, discount=Discount.SAME_OCCASION))
        else:
            marked.append(citation)
    return marked
