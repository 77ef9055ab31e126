"""What a user's sentences show, judged on this machine."""

from collections.abc import Sequence

from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, word_count
from neonsoul.engines.local import manner, remarks
from neonsoul.engines.local.relating import relate
from neonsoul.engines.local.senses import Floats
from neonsoul.engines.observer import Claim, Kind, Observed, Relation, Remark, Sentence

_KEPT = 0.6  # the probability, summed over the kinds that are easily taken for each other
_MARKED_FEELING = 0.45
_FAMILIES = (manner.OF_THE_USER, (Kind.DECISION, Kind.FACT, Kind.PERSON), (Kind.THREAD,), (Kind.DONE,))
_LONGEST = 300
_BATCH = 4096


class LocalObserver:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def observe(self, talks: Sequence[tuple[Sequence[Sentence], Sequence[str]]]) -> list[Observed]:
        said = [sentence for sentences, _ in talks for sentence in sentences if word_count(sentence.text) > 2]
        found: dict[str, Remark | None] = {}
        for start in range(0, len(said), _BATCH):
            batch = said[start : start + _BATCH]
            odds, valences = remarks.read([sentence.text for sentence in batch], self._progress)
            found |= {s.key: _remark(s, *judged) for s, *judged in zip(batch, odds, valences.tolist(), strict=True)}
        return [Observed(tuple(r for s in sentences if (r := found.get(s.key)))) for sentences, _ in talks]

    def relate(self, lists: Sequence[tuple[Sequence[Claim], int]]) -> list[list[Relation]]:
        return [relate(claims, first, self._progress) for claims, first in lists]


def _remark(sentence: Sentence, odds: Floats, valence: float) -> Remark | None:
    text, of = sentence.text, dict(zip(remarks.KINDS, odds.tolist(), strict=True))
    family = max(_FAMILIES, key=lambda kinds: sum(of[kind] for kind in kinds))
    kind, confidence = max(family, key=of.__getitem__), 1 - of[Kind.NONE]
    if confidence < _KEPT:
        if abs(valence) < _MARKED_FEELING:
            return None
        kind = Kind.NONE
    return Remark(
        sentence.key,
        kind,
        clip(manner.statement_of(text, kind), _LONGEST),
        round(valence, 2),
        manner.feeling_of(text, valence),
        manner.topic_of(text),
        manner.detail_of(text, kind),
        manner.tone_of(text, kind),
        confidence=round(confidence, 2),
        everywhere=manner.holds_everywhere(text, kind),
    )
