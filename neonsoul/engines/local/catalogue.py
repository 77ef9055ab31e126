"""The values of the training corpus. They lend words, notation and a dimension; groups form with or without them."""

from functools import cache

import msgspec
import numpy as np
from safetensors.numpy import load_file

from neonsoul.core.evidence import Value
from neonsoul.core.vocabulary import Dimension
from neonsoul.engines.local.parts import CATALOGUE, CENTRES
from neonsoul.engines.local.senses import Floats


class Known(Value, frozen=True):
    english: str
    chinese: str
    notation: str


class Catalogue:
    def __init__(self) -> None:
        self.values = msgspec.json.Decoder(Known).decode_lines(CATALOGUE.read_bytes())
        saved = {name: array.astype(np.float32) for name, array in load_file(CENTRES).items()}
        self._centres, self._sentences = saved["centres"], saved["sentences"]
        self._weight, self._bias = saved["dimension_weight"], saved["dimension_bias"]

    def cosines(self, vectors: Floats) -> Floats:
        """With the centre of each known value."""
        return vectors @ self._centres.T

    def fit(self, place: int, vector: Floats) -> float:
        """How well a known value's sentence says what the vector shows."""
        return float(self._sentences[place] @ vector)

    def dimension(self, vector: Floats) -> Dimension:
        return list(Dimension)[int((self._weight @ vector + self._bias).argmax())]


@cache
def catalogue() -> Catalogue:
    return Catalogue()
