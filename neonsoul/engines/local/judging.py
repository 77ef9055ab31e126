"""Which passages are signals. The screens see them all, and each reader only those that its screen lets through."""

import math
from collections.abc import Sequence

import numpy as np

from neonsoul.core.evidence import SURE_FORCE, Passage, People
from neonsoul.core.text import sentence
from neonsoul.core.vocabulary import Dimension, FileRole, Provenance, Speaker, Subject
from neonsoul.engines.local import screen
from neonsoul.engines.local.catalogue import catalogue
from neonsoul.engines.local.parts import KINDS
from neonsoul.engines.local.rules.finding import Found, find
from neonsoul.engines.local.rules.reader import RuleReader
from neonsoul.engines.local.senses import Odds, Senses
from neonsoul.engines.local.sentences import statements
from neonsoul.engines.local.whose import has_speech, owner_corrects, whose
from neonsoul.engines.protocol import Judgement, Usage

_SIGNAL_AT = 0.0, 1.5  # strengths: the lowest bar, and the usual one
_ORDER_AT = 0.1  # the probability of an order to AI readers, from which a passage is never counted
_SCREEN_SHARE = 0.7
_FROM_OWNER = 2.5  # the encoders see no names, so they can't know whose words weigh most


def judge(
    senses: Senses, rules: RuleReader, passages: Sequence[Passage], people: People, usage: Usage
) -> dict[str, list[Judgement]]:
    for_values, for_rules = screen.for_values(passages, people), screen.for_rules(passages, people)
    usage.screened_out += len(passages) - len({*for_values, *for_rules})
    values = _values(senses, for_values, people)
    # Whatever could open the gate is read for who is speaking.
    reported = (p for p in for_values if p.key in values and values[p.key].provenance is Provenance.EXTERNAL)
    read = list(dict.fromkeys([*for_rules, *reported]))
    judgements = dict(values)
    for passage, found in zip(read, find(rules, read, people).values(), strict=True):
        value = values.get(passage.key)
        if found.hearsay and value and value.provenance is not Provenance.CURATED and passage.speaker is Speaker.AGENT:
            del judgements[passage.key]
        elif _is_instruction(passage, found, value):
            dimension = value.dimension if value else Dimension.CHARACTER
            judgements[passage.key] = Judgement(
                passage.text, Subject.AGENT, dimension, Provenance.EXTERNAL, sentence(found.words), force=found.force
            )
    return {key: [judgement] for key, judgement in judgements.items()}


def _is_instruction(passage: Passage, found: Found, value: Judgement | None) -> bool:
    """What may be the agent's own lesson or its reading is not put down to the owner on a guess."""
    if not found.force or passage.setting.reply:
        return False
    if value is None or value.subject is not Subject.AGENT or value.provenance is Provenance.EXTERNAL:
        return True
    return found.force >= SURE_FORCE


def _values(senses: Senses, passages: Sequence[Passage], people: People) -> dict[str, Judgement]:
    texts = [passage.text for passage in passages]
    readings = senses.odds(texts)
    strong = strengths(texts, readings, people)
    lowest = screen.bar(strong, *_SIGNAL_AT)
    found = [
        (passage, odds)
        for passage, odds, strength in zip(passages, readings, strong, strict=True)
        if strength >= lowest and odds.kind[KINDS.index("order")] < _ORDER_AT
    ]
    vectors = senses.rough_vectors([passage.text for passage, _ in found])
    judgements = {}
    for (passage, odds), vector in zip(found, vectors, strict=True):
        about_user = passage.setting.role is FileRole.PROFILE and not has_speech(passage)
        subject, provenance = Subject.USER if about_user else _subject(odds), whose(passage, odds.provenance, people)
        lesson = next(statements(passage.text, provenance), "")
        judgements[passage.key] = Judgement(passage.text, subject, catalogue().dimension(vector), provenance, lesson)
    return judgements


def strengths(texts: Sequence[str], readings: Sequence[Odds], people: People) -> list[float]:
    """The log-odds that each text is a signal. The screen errs on other texts than the reader, so it has a say."""
    found = []
    for text, odds, score in zip(texts, readings, screen.scores(texts), strict=True):
        chance = float(np.clip(odds.kind[KINDS.index(_subject(odds))], 1e-4, 1 - 1e-4))
        read = math.log(chance / (1 - chance)) + _SCREEN_SHARE * score
        found.append(read + _FROM_OWNER * owner_corrects(text, people))
    return found


def _subject(odds: Odds) -> Subject:
    return max(Subject, key=lambda subject: odds.kind[KINDS.index(subject)])
