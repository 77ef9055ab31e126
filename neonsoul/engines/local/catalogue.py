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
    opposed: tuple[int, ...]  # places in the catalogue


class Catalogue:
    def __init__(self) -> None:
        self.values = msgspec.json.Decoder(Known).decode_lines(CATALOGUE.read_bytes())
        saved = {name: array.astype(np.float32) for name, array in load_file(CENTRES).items()}
        self.centres: Floats = saved["centres"]
        self._weight, self._bias = saved["dimension_weight"], saved["dimension_bias"]

    def nearest(self, vector: Floats) -> tuple[int, float]:
        """The place of the known value most like a vector of length one, and the cosine between them."""
        cosines = self.centres @ vector
        return int(cosines.argmax()), float(cosines.max())

    def dimension(self, vector: Floats) -> Dimension:
        return list(Dimension)[int((self._weight @ vector + self._bias).argmax())]


@cache
def catalogue() -> Catalogue:
    return Catalogue()
