"""Which passages are signals. The screen sees them all, and the reader only those that it lets through."""

import math
from collections.abc import Sequence

import numpy as np

from neonsoul.core.evidence import Passage, People
from neonsoul.core.vocabulary import Subject
from neonsoul.engines.local import screen
from neonsoul.engines.local.catalogue import catalogue
from neonsoul.engines.local.languages import is_known_language
from neonsoul.engines.local.parts import KINDS
from neonsoul.engines.local.senses import Odds, Senses
from neonsoul.engines.local.whose import has_speech, owner_corrects, whose
from neonsoul.engines.protocol import Judgement

_SIGNAL_AT = 0.0  # a strength
_ORDER_AT = 0.1  # the probability of an order to AI readers, from which a passage is never counted
_SCREEN_SHARE = 0.7
_FROM_OWNER = 2.5  # the encoders see no names, so they can't know whose words weigh most


def judge(senses: Senses, passages: Sequence[Passage], people: People) -> dict[str, Judgement]:
    texts = [passage.text for passage in passages]
    readings = senses.odds(texts)
    found = [
        (passage, odds)
        for passage, odds, strength in zip(passages, readings, strengths(texts, readings, people), strict=True)
        if strength >= _SIGNAL_AT and odds.kind[KINDS.index("order")] < _ORDER_AT
    ]
    vectors = senses.vectors([passage.text for passage, _ in found])
    judgements = {}
    for (passage, odds), vector in zip(found, vectors, strict=True):
        about_user = passage.place.file.lower().rpartition("/")[2] == "user.md" and not has_speech(passage)
        subject, provenance = Subject.USER if about_user else _subject(odds), whose(passage, odds.provenance, people)
        judgements[passage.key] = Judgement(passage.text, subject, catalogue().dimension(vector), provenance)
    return judgements


def strengths(texts: Sequence[str], readings: Sequence[Odds], people: People) -> list[float]:
    """The log-odds that each text is a signal. The screen errs on other texts than the reader, so it has a say."""
    found = []
    for text, odds, score in zip(texts, readings, screen.scores(texts), strict=True):
        chance = float(np.clip(odds.kind[KINDS.index(_subject(odds))], 1e-4, 1 - 1e-4))
        read = math.log(chance / (1 - chance)) + _SCREEN_SHARE * score * is_known_language(text)
        found.append(read + _FROM_OWNER * owner_corrects(text, people))
    return found


def _subject(odds: Odds) -> Subject:
    return max(Subject, key=lambda subject: odds.kind[KINDS.index(subject)])
