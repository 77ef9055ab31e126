"""What a user's sentences show, judged on this machine."""

import re
from collections.abc import Sequence

from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, word_count
from neonsoul.engines.local import manner, remarks
from neonsoul.engines.local.relating import CHANGE, relate
from neonsoul.engines.local.senses import Floats
from neonsoul.engines.observer import Claim, Kind, Observed, Relation, Remark, Sentence

_NOTHING, _NOTHING_IF_SETTLED = 0.65, 0.15  # the weight of "nothing lasting", and where the words say otherwise
_KEPT, _KEPT_IF_CHANGE = 0.6, 0.3  # a weak remark may still turn out to reverse or close something
_SETTLED = re.compile(
    r"\b(?:(?:we|i)(?:'ve| have)? (?:decided|chose|agreed|settled)|decision:|from now on|going forward|change of plan"
    r"|(?:scrap|scratch) that\b.*\binstead)|决定",
    re.IGNORECASE,
)
_RULE = re.compile(
    r"(?:in this \w+,? )?(?:please )?(?:always|never) (?!mind|been|seen|heard|had|\w+ed\b)\w+ .*[^?]$", re.I
)
_DOUBT = 0.2  # that it is about the project rather than the person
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
    family = max(_FAMILIES, key=lambda kinds: sum(of[kind] for kind in kinds))  # they are easily taken for each other
    kind, something, asks = max(family, key=of.__getitem__), 1 - of[Kind.NONE], text.endswith(("?", "？"))
    weight = _NOTHING_IF_SETTLED if (_SETTLED.search(text) or _RULE.match(text)) and not asks else _NOTHING
    confidence = something / (something + weight * of[Kind.NONE])
    if _RULE.match(text) and kind not in (Kind.THREAD, Kind.DONE):
        confidence = max(confidence, _KEPT)
    if confidence < (_KEPT_IF_CHANGE if (kind is Kind.DONE or CHANGE.search(text)) and not asks else _KEPT):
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
        everywhere=manner.holds_everywhere(
            text, kind, doubtful=of[Kind.DECISION] + of[Kind.THREAD] > _DOUBT * something
        ),
    )
