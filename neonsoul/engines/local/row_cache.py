"""Rows of numbers from a trained part, worked out once and then cached."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from hashlib import sha256
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from neonsoul.core.progress import Progress
from neonsoul.core.text import digest
from neonsoul.engines.local.parts import Part
from neonsoul.store.cache import Layer

T = TypeVar("T")
Floats = NDArray[np.float32]


class RowCache:
    def __init__(self, layer: Layer, progress: Progress) -> None:
        self._layer = layer
        self.progress = progress

    def rows(
        self, part: Part, stage: str, inputs: Sequence[T], compute: Callable[[list[T]], Iterable[Mapping[T, Floats]]]
    ) -> list[Floats]:
        """One for each input. They pass through half precision whether cached or not, so a cache changes no result."""
        keys = {one: digest(_version(part), one if isinstance(one, str) else repr(one), size=24) for one in inputs}
        rows = {one: row for one, key in keys.items() if (row := self._layer.get(key, bytes))}
        missing = [one for one in keys if one not in rows]
        for batch in compute(missing) if missing else ():
            rows |= {one: row.astype("<f2").tobytes() for one, row in batch.items()}
            self._layer.put({keys[one]: rows[one] for one in batch}, wordless=True)
            if len(missing) > len(batch):
                self.progress(stage, len(rows), len(keys))
        return [np.frombuffer(rows[one], "<f2").astype(np.float32) for one in inputs]


@cache
def _version(part: Part) -> str:
    return part.base + sha256(part.weights.read_bytes()).hexdigest()
