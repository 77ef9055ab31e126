"""What the encoders make of a text, worked out once and then cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from neonsoul.core.progress import Progress
from neonsoul.core.text import digest
from neonsoul.engines.local.languages import is_english
from neonsoul.engines.local.masking import masked
from neonsoul.engines.local.parts import HEADS, MULTILINGUAL, READER, READER_SHARE, VALUES, Part
from neonsoul.store.cache import Layer

Floats = NDArray[np.float32]
_LABELS = sum(HEADS.values())


@dataclass(frozen=True)
class Odds:
    """Probabilities, in the order of `KINDS`, `Provenance` and `Stance`."""

    kind: Floats
    provenance: Floats
    stance: Floats
    statement: float  # that the text could stand in a SOUL.md as it is


class Senses:
    def __init__(self, layer: Layer, progress: Progress) -> None:
        self._layer = layer
        self._progress = progress

    def odds(self, texts: Sequence[str]) -> list[Odds]:
        ends = np.cumsum(list(HEADS.values()))
        heads = (np.split(row[:_LABELS], ends[:-1]) for row in self._read(texts))
        return [Odds(kind, provenance, stance, float(statement[1])) for kind, provenance, stance, statement in heads]

    def vectors(self, texts: Sequence[str]) -> Floats:
        """A row of length one for each text. Texts that show one value lie close, whatever their language."""
        english = [text for text in texts if is_english(text)]
        deep = dict(zip(english, self._rows(VALUES, english, "Finding the values"), strict=True))
        return np.array(
            [
                np.concatenate([deep[text][_LABELS:] * (1 - READER_SHARE) ** 0.5, row[_LABELS:] * READER_SHARE**0.5])
                if text in deep
                else row[_LABELS:]
                for text, row in zip(texts, self._read(texts), strict=True)
            ],
            dtype=np.float32,
        )

    def _read(self, texts: Sequence[str]) -> list[Floats]:
        parts = [READER if is_english(text) else MULTILINGUAL for text in texts]
        rows = {
            part: iter(
                self._rows(part, [t for t, p in zip(texts, parts, strict=True) if p is part], "Judging passages")
            )
            for part in (READER, MULTILINGUAL)
        }
        return [next(rows[part]) for part in parts]

    def _rows(self, part: Part, texts: Sequence[str], stage: str) -> list[Floats]:
        """Rows pass through half precision whether cached or not, so that a cache never changes a result."""
        shown = [masked(text) for text in texts]
        keys = {text: digest(_version(part), text, size=24) for text in shown}
        rows = {text: row for text, key in keys.items() if (row := self._layer.get(key, bytes))}
        if missing := [text for text in keys if text not in rows]:
            from neonsoul.engines.local.encoder import load_encoder
            from neonsoul.engines.local.hub import model_folder

            encoder = load_encoder(part, model_folder(part.base, self._progress))
            for batch, found in encoder.encode(missing):
                rows |= {text: row.astype("<f2").tobytes() for text, row in zip(batch, found, strict=True)}
                self._layer.put({keys[text]: rows[text] for text in batch})
                if len(missing) > len(batch):
                    self._progress(stage, len(rows), len(keys))
        return [np.frombuffer(rows[text], "<f2").astype(np.float32) for text in shown]


def unit(vectors: Floats) -> Floats:
    """Each vector at length one. A vector of zeros stays as it is."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


@cache
def _version(part: Part) -> str:
    return part.base + sha256(part.weights.read_bytes()).hexdigest()
