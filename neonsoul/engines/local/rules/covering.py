"""Which instructions a hand-written line says already. In doubt none does: a repeat costs less than a lost rule."""

from collections.abc import Sequence

from neonsoul.core.evidence import Passage, Principle
from neonsoul.core.markup import plain
from neonsoul.core.terms import stems
from neonsoul.core.text import words
from neonsoul.engines.local.rules.labels import Relation
from neonsoul.engines.local.rules.reader import RuleReader

_COMPARED = 2  # lines for each instruction
_SHARED = 0.4  # of an instruction's words, which a line must have to be compared at all
_NEAR = 0.65  # the cosine between the two
_SAME_AT = 0.6


def covering(reader: RuleReader, instructions: Sequence[Principle], written: Sequence[Passage]) -> dict[str, str]:
    lines = [(stems(passage.text), passage) for passage in written]
    pairs = []
    for principle in instructions:
        wanted = stems(principle.text)
        nearest = sorted(lines, key=lambda line: (-len(line[0] & wanted), len(line[0])))[:_COMPARED]
        pairs += [(principle, line) for has, line in nearest if wanted and len(has & wanted) >= _SHARED * len(wanted)]
    texts = [(principle.text, plain(line.text)) for principle, line in pairs]
    vectors = reader.vectors([text for pair in texts for text in pair])
    return {
        principle.key: line.place.file
        for number, ((principle, line), odds) in enumerate(zip(pairs, reader.relations(texts), strict=True))
        if words(principle.text) == words(line.text)
        or (vectors[2 * number] @ vectors[2 * number + 1] >= _NEAR and odds[Relation.SAME] >= _SAME_AT)
    }
