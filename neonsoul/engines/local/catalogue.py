"""The values of the training corpus, as landmarks for grouping and for a signal's dimension."""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from neonsoul.core.vocabulary import Dimension
from neonsoul.engines.local.parts import CENTRES
from neonsoul.engines.local.senses import Floats


class Catalogue:
    def __init__(self) -> None:
        saved = {name: array.astype(np.float32) for name, array in load_file(CENTRES).items()}
        self._centres = saved["centres"]
        self._weight, self._bias = saved["dimension_weight"], saved["dimension_bias"]

    def cosines(self, vectors: Floats) -> Floats:
        """With the centre of each known value."""
        return vectors @ self._centres.T

    def dimension(self, vector: Floats) -> Dimension:
        return list(Dimension)[int((self._weight @ vector + self._bias).argmax())]


@cache
def catalogue() -> Catalogue:
    return Catalogue()
