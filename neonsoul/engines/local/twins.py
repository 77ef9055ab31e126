"""Whether a new axiom is a forgotten belief, by how close their evidence lies within this agent's signals."""

from collections.abc import Sequence

from neonsoul.core.evidence import Signal
from neonsoul.core.soul import Candidate
from neonsoul.core.vocabulary import Stance, Subject
from neonsoul.engines.local.likeness import fitted
from neonsoul.engines.local.senses import Floats, Senses, unit

_SAME_AT = 0.35  # the cosine between two centres; tuned on `training/workspaces/tune`


def twins(
    senses: Senses, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
) -> dict[str, str]:
    sentences = [candidate.principle.text for candidate in (*axioms, *forgotten)]
    texts = sorted({*sentences, *(s.text for s in signals if s.text and s.subject is Subject.AGENT)})
    vectors = dict(zip(texts, fitted(senses.vectors(texts), texts, words_share=0.05), strict=True))

    def centre(candidate: Candidate) -> Floats:
        said = {c.signal.text for c in candidate.counted if c.stance is Stance.ASSERT and c.signal.text in vectors}
        return unit(sum((vectors[text] for text in sorted(said)), vectors[candidate.principle.text]))

    centres = {candidate.principle.key: centre(candidate) for candidate in forgotten}
    found = {}
    for axiom in axioms:
        cosine, key = max((float(centre(axiom) @ other), key) for key, other in centres.items())
        if cosine >= _SAME_AT:
            found[axiom.principle.key] = key
    return found
