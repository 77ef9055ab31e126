"""Finding the sentence that says what some signals share: the agent's own, or a known value's if that is plainly it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from neonsoul.core.evidence import People, Signal
from neonsoul.core.text import is_cjk
from neonsoul.core.vocabulary import Provenance
from neonsoul.engines.local.catalogue import Known, catalogue
from neonsoul.engines.local.judging import strengths
from neonsoul.engines.local.languages import mostly_chinese
from neonsoul.engines.local.likeness import terms
from neonsoul.engines.local.senses import Floats, Senses, unit
from neonsoul.engines.local.sentences import maxims, remarks, vows

_TRIED = 8  # known values, and the signals' own sentences of each kind
SAME_VALUE = 0.71  # the cosine between the signals' centre and a known value's, from which it is their value
_OWN_FITS = 0.38  # a sentence's cosine with the centre of the other signals, from which it speaks for them
_OWN_FITS_WELL = 0.6
_STATEMENT = 0.5  # the reader's probability that a vow could stand in a SOUL.md
_QUOTE_FITS = 0.45
_LESSON = 1.5  # the strength as a signal that a sentence must have on its own, or it is a mere part of the story
# A known value's sentence with one of these words suits only an agent whose signals have it too.
_TRADE = re.compile(
    r"\b(?:vet|pet|couple|tenant|pupil|learner|exam|homework|applicant|runner|workout|guest|elder|player|music|court"
    r"|customer|client|buyer)(?=s?\b)|顾客|客户|学生|学员|患者|病人|兽医|宠物|新人|租客|房客|宾客|观众|粉丝|玩家|考试|店"
)


@dataclass(frozen=True)
class Match:
    value: Known
    text: str  # its sentence, in the language of the signals
    cosine: float


class Phrasebook:
    """What can be said for some signals. Nothing is taken from a private source, because the words are committed."""

    def __init__(self, senses: Senses, signals: Sequence[Signal]) -> None:
        self._senses, self._signals = senses, signals
        self._vectors = senses.vectors([signal.text for signal in signals])
        self.centre = unit(self._vectors.mean(0))
        self._chinese = mostly_chinese([signal.text for signal in signals])

    def axioms(self) -> Iterator[str]:
        """First-person sentences, the best first. A known value that is only near may say what no signal says."""
        own, known = self.vows(), self.known()
        yield from (text for text, fit in own if fit >= _OWN_FITS_WELL)
        yield from (match.text for match in known if match.cosine >= SAME_VALUE)
        yield from (text for text, _ in own)
        for text, _ in self.maxims():
            yield f"我的原则是：{text}" if is_cjk(text) else f"I hold that {text[0].lower()}{text[1:]}"
        for text in (text for text, fit in self._own(remarks) if fit >= _QUOTE_FITS):
            yield f"I go by this: “{text}”"
        yield from (match.text for match in known)

    def known(self) -> list[Match]:
        """The nearest known values. Among them, a sentence gains by using the signals' words."""
        said = " ".join(signal.text for signal in self._signals).lower()
        used = {term for signal in self._signals for term in terms(signal.text)}
        cosines, scored = catalogue().cosines(self.centre), []
        for place in np.argsort(-cosines, kind="stable")[:_TRIED].tolist():
            value = catalogue().values[place]
            match = Match(value, value.chinese if self._chinese else value.english, float(cosines[place]))
            if all(word in said for word in _TRADE.findall(match.text)):
                scored.append((match.cosine + catalogue().fit(place, self.centre) + _shared(match.text, used), match))
        return [match for _, match in sorted(scored, key=lambda pair: -pair[0])]

    def vows(self) -> list[tuple[str, float]]:
        found = self._own(vows)
        odds = self._senses.odds([text for text, _ in found])
        return [pair for pair, chances in zip(found, odds, strict=True) if chances.statement >= _STATEMENT]

    def maxims(self) -> list[tuple[str, float]]:
        return self._own(maxims)

    def _own(self, sentences: Callable[[str, Provenance], Iterator[str]]) -> list[tuple[str, float]]:
        """Sentences of the most central signals that speak for the others too, each with its fit, the best first."""
        sources: dict[str, int] = {}
        for index in np.argsort(-(self._vectors @ self.centre), kind="stable").tolist():
            signal = self._signals[index]
            if not (signal.private or signal.recital) and len(sources) < _TRIED:
                sources = dict.fromkeys(sentences(signal.text, signal.provenance), index) | sources
        texts = list(sources)
        strong = zip(sources.items(), strengths(texts, self._senses.odds(texts), People()), strict=True)
        sources = dict(pair for pair, strength in strong if strength >= _LESSON)
        found = self._senses.vectors(list(sources))
        fits = [(text, self._fit(vector, index)) for (text, index), vector in zip(sources.items(), found, strict=True)]
        return sorted((pair for pair in fits if pair[1] >= _OWN_FITS), key=lambda pair: (-pair[1], pair[0]))

    def _fit(self, vector: Floats, source: int) -> float:
        others = np.delete(self._vectors, source, 0) if len(self._vectors) > 1 else self._vectors
        return float(unit(others.mean(0)) @ vector)


def _shared(text: str, used: set[str]) -> float:
    """A bonus for the share of the sentence's words, rare ones weighing most, that are among the used."""
    weights = {term: math.log(len(catalogue().values) / _sentences_with()[term]) for term in terms(text)}
    return 0.3 * sum(weight for term, weight in weights.items() if term in used) / max(sum(weights.values()), 1)


@cache
def _sentences_with() -> Counter[str]:
    return Counter(term for value in catalogue().values for term in (*terms(value.english), *terms(value.chinese)))
