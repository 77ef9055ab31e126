"""Value vectors fitted to one agent's signals, so that a cosine says how alike two of them are within this memory."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from neonsoul.core.text import is_cjk, words
from neonsoul.engines.local.catalogue import catalogue
from neonsoul.engines.local.masking import masked
from neonsoul.engines.local.senses import Floats, unit

Ints = NDArray[np.intp]
BLOCK = 3000  # signals that are compared pair by pair
_PRIOR = 20  # a few signals say little about what all of an agent's signals share
_KNOWN_SHARE = 0.2
_TEMPERATURE = 0.1
_FLATTEN = 0.8
_WORD_SLOTS = 1024
_NEIGHBOURS = 4
_PULL = 0.5


def fitted(vectors: Floats, texts: Sequence[str], words_share: float) -> Floats:
    """Three views side by side: the vector, the known values that it lies near, and the text's rare words."""
    views = (
        (_flattened(_centred(vectors)), 1 - _KNOWN_SHARE - words_share),
        (_centred(unit(np.exp(catalogue().cosines(vectors) / _TEMPERATURE))), _KNOWN_SHARE),
        (_rare_words(texts), words_share),
    )
    return unit(np.hstack([view * share**0.5 for view, share in views]))


def smoothed(vectors: Floats) -> Floats:
    """Each vector drawn towards those of its nearest neighbours that also have it among theirs."""
    moved = vectors.copy()
    for rows in blocks(vectors):
        cosines = (vectors[rows] @ vectors[rows].T).clip(0)
        np.fill_diagonal(cosines, 0)
        near = cosines >= np.sort(cosines, axis=1)[:, -min(_NEIGHBOURS, len(rows)), None]
        moved[rows] += _PULL * (cosines * (near & near.T)) @ vectors[rows]
    return unit(moved)


def blocks(vectors: Floats, rows: Ints | None = None) -> Iterator[Ints]:
    """The rows, halved along their direction of most spread until each part is at most a BLOCK."""
    rows = np.arange(len(vectors)) if rows is None else rows
    if len(rows) <= BLOCK:
        yield rows
        return
    centred = vectors[rows] - vectors[rows].mean(0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
    for half in np.array_split(rows[order], 2):
        yield from blocks(vectors, half)


def _centred(vectors: Floats) -> Floats:
    """Without what all signals share, which is the agent's trade."""
    return unit(vectors - vectors.sum(0) / (len(vectors) + _PRIOR))


def _flattened(vectors: Floats) -> Floats:
    """With the main directions weakened, so that neighbouring values come apart."""
    left, spread, _ = np.linalg.svd(vectors, full_matrices=False)
    return unit(left * spread**_FLATTEN)


def _rare_words(texts: Sequence[str]) -> Floats:
    """TF-IDF, hashed into a fixed width."""
    each = [terms(text) for text in texts]
    counts = Counter(term for found in each for term in found)
    rows = np.zeros((len(texts), _WORD_SLOTS), np.float32)
    for row, found in zip(rows, each, strict=True):
        for term in found:
            slot, sign = divmod(zlib.crc32(term.encode()) % (2 * _WORD_SLOTS), 2)
            row[slot] += (2 * sign - 1) * np.log((len(texts) + 1) / counts[term])
    return unit(rows)


def terms(text: str) -> list[str]:
    found = words(masked(text))
    return sorted({a + b for a, b in pairwise(found)} if is_cjk(text) else {w[:5] for w in found if len(w) > 2})
