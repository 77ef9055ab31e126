"""Which signals belong together, and how surely. It would rather leave one out than cite it wrongly.

The numbers are tuned on `training/workspaces/tune`.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neonsoul.core.evidence import People
from neonsoul.engines.local.clusters import ALONE, fits, place
from neonsoul.engines.local.judging import strengths
from neonsoul.engines.local.languages import is_english
from neonsoul.engines.local.likeness import Ints, fitted, smoothed
from neonsoul.engines.local.senses import Senses

# Mean cosines with a cluster's other members: between smoothed vectors, then between the vectors as they are.
_JOINS_AT, _STAYS_AT = 0.40, 0.28
_CITED_AT, _SURE_AT = 0.15, 0.22
_STRONG = 3.0  # a signal's strength; a weaker one must fit better
_COST_OF_WEAKNESS = 0.04
_USUAL_COUNT = 120  # signals; among more, some come close by chance


def membership(senses: Senses, texts: Sequence[str], seeds: Ints, people: People) -> tuple[Ints, NDArray[np.bool_]]:
    """Each text's cluster or ALONE, and whether that is sure. `seeds` holds the clusters that are fixed."""
    strength = np.array(strengths(senses, texts, people))
    cluster, sure = seeds.copy(), seeds != ALONE
    noise = _noisiness(strength)
    rows = np.flatnonzero((strength >= 6 * noise) | sure)
    if len(rows) < 2:
        return cluster, sure
    texts, fixed = [texts[row] for row in rows.tolist()], sure[rows]
    foreign = sum(not is_english(text) for text in texts) / len(texts)
    chance = 0.08 * max(math.log(len(rows) / _USUAL_COUNT), 0) + 0.02 * foreign + 0.15 * max(noise, 0)
    # The multilingual encoder is the weaker, so its signals lean more on shared words.
    vectors = fitted(senses.vectors(texts), texts, words_share=0.05 + 0.22 * foreign)
    found = place(smoothed(vectors), seeds[rows], _JOINS_AT + 1.5 * chance, _STAYS_AT + 1.5 * chance)
    fit = fits(vectors, found) - chance - _COST_OF_WEAKNESS * (_STRONG - strength[rows]).clip(0)
    kept = np.where(fixed | (fit >= _CITED_AT), found, ALONE)
    cluster[rows] = np.where(fixed | (np.bincount(kept - ALONE)[kept - ALONE] > 1), kept, ALONE)
    sure[rows] = fixed | (fit >= _SURE_AT)
    return cluster, sure


def _noisiness(strength: NDArray[np.float64]) -> float:
    """Above 0 when unusually many signals are weak: the memory is then mostly noise, and so are its weak signals."""
    return float((strength < _STRONG).sum()) / (len(strength) + 10) - 0.3
