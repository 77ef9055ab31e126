"""The rows of numbers that the models give: their types, arithmetic on them, and their cache."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from neonsoul.core.progress import Progress
from neonsoul.core.text import digest
from neonsoul.engines.models import TrainedModel
from neonsoul.store.cache import Layer

T = TypeVar("T")
Floats = NDArray[np.float32]
Ints = NDArray[np.intp]


def unit(vectors: Floats) -> Floats:
    """Each vector at length one. A vector of zeros stays as it is."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def log_odds(chance: float, margin: float) -> float:
    """The log-odds of a probability, which is first kept `margin` away from 0 and 1."""
    chance = min(max(chance, margin), 1 - margin)
    return math.log(chance / (1 - chance))


def batches(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))


@cache
def load_arrays(path: Path) -> dict[str, Floats]:
    """The weights of a linear model, in single precision."""
    return {name: array.astype(np.float32) for name, array in load_file(path).items()}


class RowCache(NamedTuple):
    layer: Layer
    progress: Progress

    def rows(
        self,
        model: TrainedModel,
        stage: str,
        inputs: Sequence[T],
        run: Callable[[list[T]], Iterable[Mapping[T, Floats]]],
    ) -> list[Floats]:
        """A row for each input. `run` gives those that are not cached, in batches.

        Every row passes through half precision, cached or not, so that the cache changes no result.
        """
        keys = {one: digest(_version(model), one if isinstance(one, str) else repr(one), size=24) for one in inputs}
        rows = {one: row for one, key in keys.items() if (row := self.layer.get(key, bytes))}
        missing = [one for one in keys if one not in rows]
        for batch in run(missing) if missing else ():
            rows |= {one: row.astype("<f2").tobytes() for one, row in batch.items()}
            self.layer.put({keys[one]: rows[one] for one in batch}, wordless=True)
            if len(missing) > len(batch):
                self.progress(stage, len(rows), len(keys))
        return [np.frombuffer(rows[one], "<f2").astype(np.float32) for one in inputs]


@cache
def _version(model: TrainedModel) -> str:
    return model.base + sha256(model.weights.read_bytes()).hexdigest()
