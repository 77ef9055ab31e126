"""Which signals belong together, and how surely. It would rather leave one out than cite it wrongly.

The numbers are tuned on `training/workspaces/tune`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neonsoul.core.evidence import People
from neonsoul.engines.local.clusters import ALONE, fits, leads, place
from neonsoul.engines.local.judging import strengths
from neonsoul.engines.local.languages import is_english
from neonsoul.engines.local.likeness import Ints, fitted, smoothed
from neonsoul.engines.local.senses import Floats, Senses

Mask = NDArray[np.bool_]

# Mean cosines with a cluster's other members: between smoothed vectors, then between the vectors as they are.
_JOINS_AT = 0.55
_STAYS_AT = 0.43
_LISTED_AT = 0.15
_DENIES_AT, _MAY_DENY_AT = 0.22, 0.12
_AS_NEAR = 0.05  # a denial may be meant for any cluster that is this little further than the nearest
_WORTH_OF_LEAD, _WORTH_OF_STRENGTH = 0.6, 0.012
_STRONG = 3.0  # a signal's strength; a weaker one must fit better
_COST_OF_WEAKNESS = 0.04
_USUAL_COUNT = 120  # signals; among more, some come close by chance


class Membership(NamedTuple):
    cluster: Ints  # each text's, or ALONE
    certainty: NDArray[np.float64]  # about 0.3 and above for a text that is rightly there
    vectors: Floats  # of the texts that support a cluster; zero for the others
    meant: dict[int, set[int]]  # for each denial's row, the clusters that it may be meant for


def membership(
    senses: Senses, texts: Sequence[str], seeds: Ints, denials: Mask, given: Mask, people: People
) -> Membership:
    """`seeds` holds the clusters that are fixed. What the owner has `given` is a signal however it reads."""
    strength = np.array(strengths(texts, senses.odds(texts), people))
    strength[given] = strength[given].clip(_STRONG)
    cluster, certainty, vectors = seeds.copy(), np.zeros(len(texts)), np.zeros((len(texts), 1), np.float32)
    noise = _noisiness(strength)
    rows = np.flatnonzero(((strength >= 6 * noise) & ~denials) | (seeds != ALONE))
    if len(rows) > 1:
        chosen = [texts[row] for row in rows.tolist()]
        cluster[rows], certainty[rows], found = _support(senses, chosen, seeds[rows], strength[rows], max(noise, 0))
        vectors = np.zeros((len(texts), found.shape[1]), np.float32)
        vectors[rows] = found
    meant = {}
    if denials.any():
        # A denial often praises the opposite value too, so it is placed with more weight on its words.
        worded = fitted(senses.vectors(texts), texts, words_share=0.4)
        grown = np.where((seeds != ALONE) | (_sizes(cluster) > 2), cluster, ALONE)
        for row in np.flatnonzero(denials).tolist():
            near = _nearness(worded @ worded[row], grown)
            best = max(near.values(), default=0)
            meant[row] = {number for number, score in near.items() if score >= max(_MAY_DENY_AT, best - _AS_NEAR)}
            if best >= _DENIES_AT + 0.4 * max(noise, 0):
                cluster[row] = max(near, key=near.__getitem__)
    return Membership(cluster, certainty, vectors, meant)


def _nearness(cosines: Floats, cluster: Ints) -> dict[int, float]:
    """Of a denial to each cluster, with half the weight on the one member that it may be answering."""
    members = {number: cosines[cluster == number] for number in sorted(set(cluster.tolist()) - {ALONE})}
    return {number: float(found.mean() + found.max()) / 2 for number, found in members.items()}


def _support(
    senses: Senses, texts: list[str], seeds: Ints, strength: NDArray[np.float64], noise: float
) -> tuple[Ints, NDArray[np.float64], Floats]:
    fixed = seeds != ALONE
    foreign = sum(not is_english(text) for text in texts) / len(texts)
    chance = 0.08 * max(math.log(len(texts) / _USUAL_COUNT), 0) + 0.035 * foreign + 0.15 * noise
    # The multilingual encoder is the weaker, so its signals lean more on shared words.
    vectors = fitted(senses.vectors(texts), texts, words_share=0.05 + 0.22 * foreign)
    found = place(smoothed(vectors), seeds, _JOINS_AT + 1.5 * chance, _STAYS_AT + 1.5 * chance)
    fit = fits(vectors, found) - chance - _COST_OF_WEAKNESS * (_STRONG - strength).clip(0)
    certainty = fit + _WORTH_OF_LEAD * leads(vectors, found) + _WORTH_OF_STRENGTH * (strength.clip(max=7) - 5)
    kept = np.where(fixed | (certainty >= _LISTED_AT), found, ALONE)
    return np.where(fixed | (_sizes(kept) > 1), kept, ALONE), certainty, vectors


def _sizes(cluster: Ints) -> Ints:
    """The size of each row's cluster."""
    return np.bincount(cluster - ALONE)[cluster - ALONE]


def _noisiness(strength: NDArray[np.float64]) -> float:
    """Above 0 when unusually many signals are weak: the memory is then mostly noise, and so are its weak signals."""
    return float((strength < _STRONG).sum()) / (len(strength) + 10) - 0.3
