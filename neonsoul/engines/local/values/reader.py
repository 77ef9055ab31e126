"""What the value models make of a text. Torch is loaded only for a text that is not cached."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from neonsoul.core.evidence import People
from neonsoul.core.vocabulary import Dimension, Subject
from neonsoul.engines.local.lexicon import is_english, masked
from neonsoul.engines.local.rows import Floats, RowCache, load_arrays, log_odds
from neonsoul.engines.local.screen import value_score
from neonsoul.engines.local.values.provenance import owner_corrects
from neonsoul.engines.models import MULTILINGUAL, READER, VALUES, WEIGHTS, TrainedModel, model_folder

CATALOGUE = WEIGHTS / "catalogue.safetensors"  # the centre of each value in the corpus, and the dimension model
KINDS = ("noise", "agent", "user", "project", "order")
LABELS = {"kind": len(KINDS), "provenance": 3, "stance": 3, "statement": 2}  # the classes of each, in a row's order
_LABEL_ENDS = np.cumsum(list(LABELS.values()))
_VECTOR_WIDTH = 384
_READER_SHARE = 0.2  # of the similarity between two English passages
_SCREEN_WEIGHT = 0.7
_OWNER_BONUS = 2.5  # the encoders see no names, so they can't know whose words weigh most


class ValueReading(NamedTuple):
    kind: dict[str, float]  # probabilities, by the names in `KINDS`
    provenance: Floats  # probabilities, in the order of `Provenance`
    stance: Floats  # probabilities, in the order of `Stance`
    rough_vector: Floats  # the value vector, with zeros where the slow encoder would add to it for English

    @property
    def subject(self) -> Subject:
        return max(Subject, key=self.kind.__getitem__)


class ValueReader:
    def __init__(self, cache: RowCache) -> None:
        self._cache = cache

    def read(self, texts: Sequence[str]) -> list[ValueReading]:
        rows = self._rows(READER, [text for text in texts if is_english(text)])
        rows |= self._rows(MULTILINGUAL, [text for text in texts if text not in rows])
        readings = []
        for text in texts:
            kind, provenance, stance, _, vector = np.split(rows[text], _LABEL_ENDS)
            vector = np.pad(vector, (_VECTOR_WIDTH - len(vector), 0))
            readings.append(ValueReading(dict(zip(KINDS, kind.tolist(), strict=True)), provenance, stance, vector))
        return readings

    def strengths(self, texts: Sequence[str], people: People) -> list[float]:
        """The log-odds that each text is a signal. The screen errs on other texts than the encoder, so both count."""
        strengths = []
        for text, reading in zip(texts, self.read(texts), strict=True):
            strength = log_odds(reading.kind[reading.subject], margin=1e-4) + _SCREEN_WEIGHT * value_score(text)
            strengths.append(strength + _OWNER_BONUS if owner_corrects(text, people) else strength)
        return strengths

    def vectors(self, texts: Sequence[str]) -> Floats:
        """A row of length one for each text. Texts that show one value lie close, whatever their language."""
        english = self._rows(VALUES, [text for text in texts if is_english(text)], "Finding the values")
        vectors = np.array([reading.rough_vector for reading in self.read(texts)], np.float32)
        for text, vector in zip(texts, vectors, strict=True):
            if text in english:
                main = english[text][_LABEL_ENDS[-1] :]
                vector *= _READER_SHARE**0.5
                vector[: len(main)] = main * (1 - _READER_SHARE) ** 0.5
        return vectors

    def _rows(self, model: TrainedModel, texts: Sequence[str], stage: str = "Judging passages") -> dict[str, Floats]:
        def run(missing: list[str]) -> Iterator[dict[str, Floats]]:
            folder = model_folder(model.base, self._cache.progress)
            from neonsoul.engines.local.values.network import load_network

            return load_network(model, folder).read(missing)

        return dict(zip(texts, self._cache.rows(model, stage, [masked(text) for text in texts], run), strict=True))


def dimension_of(vector: Floats) -> Dimension:
    model = load_arrays(CATALOGUE)
    return list(Dimension)[int((model["dimension_weight"] @ vector + model["dimension_bias"]).argmax())]
