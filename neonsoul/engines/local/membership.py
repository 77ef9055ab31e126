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
from neonsoul.engines.local.senses import Floats, Senses

Mask = NDArray[np.bool_]

# Mean cosines with a cluster's other members: between smoothed vectors, then between the vectors as they are.
_JOINS_AT = 0.40
_STAYS_AT = 0.28
_CITED_AT = 0.15
_SURE_AT = 0.22
_DENIES_AT = 0.12
_STRONG = 3.0  # a signal's strength; a weaker one must fit better
_COST_OF_WEAKNESS = 0.04
_USUAL_COUNT = 120  # signals; among more, some come close by chance


def membership(senses: Senses, texts: Sequence[str], seeds: Ints, denials: Mask, people: People) -> tuple[Ints, Mask]:
    """Each text's cluster or ALONE, and whether that is sure. `seeds` holds the clusters that are fixed."""
    strength = np.array(strengths(texts, senses.odds(texts), people))
    cluster, sure = seeds.copy(), seeds != ALONE
    noise = _noisiness(strength)
    rows = np.flatnonzero(((strength >= 6 * noise) & ~denials) | sure)
    if len(rows) > 1:
        chosen = [texts[row] for row in rows.tolist()]
        cluster[rows], sure[rows] = _support(senses, chosen, seeds[rows], strength[rows], max(noise, 0))
    if denials.any():
        vectors = fitted(senses.vectors(texts), texts, words_share=0.4)
        grown = np.where((seeds != ALONE) | (_sizes(cluster) > 2), cluster, ALONE)
        for row in np.flatnonzero(denials).tolist():
            cluster[row] = _denied(vectors @ vectors[row], grown, _DENIES_AT + 0.4 * max(noise, 0))
    return cluster, sure


def _denied(cosines: Floats, cluster: Ints, lowest: float) -> int:
    """The cluster that a denial rejects. It often praises the opposite value too, so it is placed with more weight on
    its words, and on the one member that it may be answering.
    """
    members = {number: cosines[cluster == number] for number in sorted(set(cluster.tolist()) - {ALONE})}
    scores = {number: (found.mean() + found.max()) / 2 for number, found in members.items()}
    return max((number for number in scores if scores[number] >= lowest), key=scores.__getitem__, default=ALONE)


def _support(
    senses: Senses, texts: list[str], seeds: Ints, strength: NDArray[np.float64], noise: float
) -> tuple[Ints, Mask]:
    fixed = seeds != ALONE
    foreign = sum(not is_english(text) for text in texts) / len(texts)
    chance = 0.08 * max(math.log(len(texts) / _USUAL_COUNT), 0) + 0.035 * foreign + 0.15 * noise
    # The multilingual encoder is the weaker, so its signals lean more on shared words.
    vectors = fitted(senses.vectors(texts), texts, words_share=0.05 + 0.22 * foreign)
    found = place(smoothed(vectors), seeds, _JOINS_AT + 1.5 * chance, _STAYS_AT + 1.5 * chance)
    fit = fits(vectors, found) - chance - _COST_OF_WEAKNESS * (_STRONG - strength).clip(0)
    kept = np.where(fixed | (fit >= _CITED_AT), found, ALONE)
    return np.where(fixed | (_sizes(kept) > 1), kept, ALONE), fixed | (fit >= _SURE_AT)


def _sizes(cluster: Ints) -> Ints:
    """The size of each row's cluster."""
    return np.bincount(cluster - ALONE)[cluster - ALONE]


def _noisiness(strength: NDArray[np.float64]) -> float:
    """Above 0 when unusually many signals are weak: the memory is then mostly noise, and so are its weak signals."""
    return float((strength < _STRONG).sum()) / (len(strength) + 10) - 0.3
