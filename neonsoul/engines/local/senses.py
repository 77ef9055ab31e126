"""What the encoders make of a text, worked out once and then cached."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from neonsoul.engines.local.languages import is_english
from neonsoul.engines.local.masking import masked
from neonsoul.engines.local.parts import HEADS, MULTILINGUAL, READER, READER_SHARE, VALUE_WIDTH, VALUES, Part
from neonsoul.engines.local.row_cache import Floats, RowCache

__all__ = ["Floats", "Odds", "Senses", "unit"]
_LABELS = sum(HEADS.values())


@dataclass(frozen=True)
class Odds:
    """Probabilities, in the order of `KINDS`, `Provenance` and `Stance`."""

    kind: Floats
    provenance: Floats
    stance: Floats
    statement: float  # that the text could stand in a SOUL.md as it is


class Senses:
    def __init__(self, cache: RowCache) -> None:
        self._cache = cache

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

    def rough_vectors(self, texts: Sequence[str]) -> list[Floats]:
        """In the same space, but without the part that the slow encoder gives for English."""
        return [np.pad(row[_LABELS:], (VALUE_WIDTH + _LABELS - len(row), 0)) for row in self._read(texts)]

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
        def encode(missing: list[str]) -> Iterator[dict[str, Floats]]:
            from neonsoul.engines.local.encoder import load_encoder
            from neonsoul.engines.local.hub import model_folder

            return load_encoder(part, model_folder(part.base, self._cache.progress)).encode(missing)

        return self._cache.rows(part, stage, [masked(text) for text in texts], encode)


def unit(vectors: Floats) -> Floats:
    """Each vector at length one. A vector of zeros stays as it is."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled
