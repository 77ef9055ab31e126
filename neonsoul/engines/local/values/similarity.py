"""How alike an agent's signals are, and which of them belong together. It would rather leave one out than misplace it.

The numbers are tuned on `training/workspaces/tune`.
"""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from neonsoul.core.evidence import Signal
from neonsoul.core.soul import Candidate
from neonsoul.core.text import is_cjk, words
from neonsoul.core.vocabulary import Stance, Subject
from neonsoul.engines.local.lexicon import is_english, masked
from neonsoul.engines.local.rows import Floats, Ints, load_arrays, unit
from neonsoul.engines.local.values.reader import CATALOGUE, ValueReader

Scores = NDArray[np.float64]
ALONE = -1  # the cluster number of a text that is in none
STRONG = 3.0  # a signal's strength; a weaker one must fit better

_BLOCK = 3000  # signals that are compared pair by pair
_PRIOR = 20  # a few signals say little about what all of an agent's signals share
_CATALOGUE_SHARE, _TEMPERATURE = 0.2, 0.1
_WORDS_SHARE, _FOREIGN_WORDS_SHARE = 0.05, 0.22  # the multilingual encoder is weaker, so shared words count for more
_FLATTEN = 0.8
_WORD_SLOTS = 1024
_NEIGHBOURS, _PULL = 4, 0.5
_JOINS_AT, _STAYS_AT = 0.55, 0.43  # mean cosines with a cluster's other members, between smoothed vectors
_CHECKS = 3
_USUAL_RIVAL = 0.2  # a cosine. Among few vectors, having no rival proves nothing
_USUAL_COUNT = 120  # signals; among more, some come close by chance
_CHANCE_OF_COUNT, _CHANCE_OF_FOREIGN, _CHANCE_OF_NOISE, _CHANCE_WHEN_SMOOTHED = 0.08, 0.035, 0.15, 1.5
_WORTH_OF_LEAD, _WORTH_OF_STRENGTH, _COST_OF_WEAKNESS = 0.6, 0.012, 0.04
_USUAL_STRENGTH, _TOP_STRENGTH = 5, 7
_LISTED_AT = 0.15  # a certainty
_SAME_BELIEF_AT = 0.35  # the cosine between two centres


def fitted_vectors(reader: ValueReader, texts: Sequence[str], words_share: float = _WORDS_SHARE) -> Floats:
    """Vectors whose cosines say how alike two texts are within this memory.

    Each joins three views: the value vector, the catalogue's values that it lies near, and the text's rare words.
    """
    vectors = reader.vectors(texts)
    left, spread, _ = np.linalg.svd(_centred(vectors), full_matrices=False)
    flattened = unit(left * spread**_FLATTEN)  # weaker main directions let neighbouring values come apart
    views = (
        (flattened, 1 - _CATALOGUE_SHARE - words_share),
        (_centred(unit(np.exp(vectors @ load_arrays(CATALOGUE)["centres"].T / _TEMPERATURE))), _CATALOGUE_SHARE),
        (_rare_words(texts), words_share),
    )
    return unit(np.hstack([view * share**0.5 for view, share in views]))


def cluster_texts(
    reader: ValueReader, texts: Sequence[str], seeds: Ints, strength: Scores, noise: float
) -> tuple[Ints, Scores, Floats]:
    """Each text's cluster, certainty and fitted vector. A text that is rightly placed has a certainty of about 0.3.

    `seeds` holds each text's fixed cluster, counted from 0, or ALONE. New clusters take the later numbers.
    """
    fixed = seeds != ALONE
    foreign = sum(not is_english(text) for text in texts) / len(texts)
    crowding = max(math.log(len(texts) / _USUAL_COUNT), 0)
    chance = _CHANCE_OF_COUNT * crowding + _CHANCE_OF_FOREIGN * foreign + _CHANCE_OF_NOISE * noise  # a cosine
    vectors = fitted_vectors(reader, texts, _WORDS_SHARE + _FOREIGN_WORDS_SHARE * foreign)
    cluster = _place(_smoothed(vectors), seeds, _CHANCE_WHEN_SMOOTHED * chance)
    fit = _fits(vectors, cluster) - chance - _COST_OF_WEAKNESS * (STRONG - strength).clip(0)
    surplus = strength.clip(max=_TOP_STRENGTH) - _USUAL_STRENGTH
    certainty = fit + _WORTH_OF_LEAD * _leads(vectors, cluster) + _WORTH_OF_STRENGTH * surplus
    kept = np.where(fixed | (certainty >= _LISTED_AT), cluster, ALONE)
    return np.where(fixed | (cluster_sizes(kept) > 1), kept, ALONE), certainty, vectors


def cluster_sizes(cluster: Ints) -> Ints:
    """The size of each row's cluster."""
    return np.bincount(cluster - ALONE)[cluster - ALONE]


def match_forgotten(
    reader: ValueReader, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
) -> dict[str, str]:
    """For each axiom whose evidence lies close to that of a forgotten belief, that belief. Both are named by key."""
    sentences = [candidate.principle.text for candidate in (*axioms, *forgotten)]
    texts = sorted({*sentences, *(s.text for s in signals if s.text and s.subject is Subject.AGENT)})
    vectors = dict(zip(texts, fitted_vectors(reader, texts), strict=True))

    def centre(candidate: Candidate) -> Floats:
        said = {c.signal.text for c in candidate.counted if c.stance is Stance.ASSERT and c.signal.text in vectors}
        return unit(sum((vectors[text] for text in sorted(said)), vectors[candidate.principle.text]))

    centres = {candidate.principle.key: centre(candidate) for candidate in forgotten}
    nearest = {a.principle.key: max((float(centre(a) @ other), key) for key, other in centres.items()) for a in axioms}
    return {axiom: belief for axiom, (cosine, belief) in nearest.items() if cosine >= _SAME_BELIEF_AT}


def _centred(vectors: Floats) -> Floats:
    """The vectors without what they all share, which is the agent's line of work."""
    return unit(vectors - vectors.sum(0) / (len(vectors) + _PRIOR))


def _rare_words(texts: Sequence[str]) -> Floats:
    """TF-IDF, hashed into a fixed width."""
    each = [_word_features(text) for text in texts]
    counts = Counter(feature for features in each for feature in features)
    rows = np.zeros((len(texts), _WORD_SLOTS), np.float32)
    for row, features in zip(rows, each, strict=True):
        for feature in features:
            slot, sign = divmod(zlib.crc32(feature.encode()) % (2 * _WORD_SLOTS), 2)
            row[slot] += (2 * sign - 1) * np.log((len(texts) + 1) / counts[feature])
    return unit(rows)


def _word_features(text: str) -> list[str]:
    """Pairs of Chinese characters, or the first letters of words. The thresholds are tuned on these, not on stems."""
    tokens = words(masked(text))
    return sorted({a + b for a, b in pairwise(tokens)} if is_cjk(text) else {w[:5] for w in tokens if len(w) > 2})


def _smoothed(vectors: Floats) -> Floats:
    """Each vector drawn towards those of its nearest neighbours that also have it among theirs."""
    moved = vectors.copy()
    for rows in _blocks(vectors):
        cosines = (vectors[rows] @ vectors[rows].T).clip(0)
        np.fill_diagonal(cosines, 0)
        near = cosines >= np.sort(cosines, axis=1)[:, -min(_NEIGHBOURS, len(rows)), None]
        moved[rows] += _PULL * (cosines * (near & near.T)) @ vectors[rows]
    return unit(moved)


def _blocks(vectors: Floats, rows: Ints | None = None) -> Iterator[Ints]:
    """The rows, halved along their direction of most spread until each block is small enough."""
    rows = np.arange(len(vectors)) if rows is None else rows
    if len(rows) <= _BLOCK:
        yield rows
        return
    centred = vectors[rows] - vectors[rows].mean(0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
    for half in np.array_split(rows[order], 2):
        yield from _blocks(vectors, half)


def _place(vectors: Floats, seeds: Ints, margin: float) -> Ints:
    """Cluster by average linkage, then check each vector against every cluster. `margin` raises the thresholds."""
    linked = np.arange(len(vectors))
    for block in _blocks(vectors):
        distances = (1 - vectors[block] @ vectors[block].T)[np.triu_indices(len(block), 1)].clip(0)
        linked[block] = block[fcluster(linkage(distances, "average"), 1 - (_JOINS_AT + margin), "distance") - 1]
    cluster = _with_seeds(linked, seeds)
    for _ in range(_CHECKS):
        cluster = np.where(seeds != ALONE, seeds, _best(vectors, cluster, _STAYS_AT + margin))
    # One that would still move lies between two clusters.
    return np.where((seeds != ALONE) | (_best(vectors, cluster, -1) == cluster), cluster, ALONE)


def _with_seeds(linked: Ints, seeds: Ints) -> Ints:
    """A cluster that holds seeds becomes that of its commonest seed, and one of a single vector is none."""
    pairs = Counter(zip(linked[seeds != ALONE].tolist(), seeds[seeds != ALONE].tolist(), strict=True))
    numbers = dict(pair for pair, _ in reversed(pairs.most_common()))
    new = [label for label, size in Counter(linked.tolist()).items() if size > 1 and label not in numbers]
    numbers |= {label: number for number, label in enumerate(new, int(seeds.max()) + 1)}
    return np.where(seeds != ALONE, seeds, [numbers.get(label, ALONE) for label in linked.tolist()])


def _best(vectors: Floats, cluster: Ints, lowest: float) -> Ints:
    """The cluster that each vector fits best, its own taken without itself."""
    sums, sizes = _sums(vectors, cluster)
    best = []
    for rows in np.array_split(np.arange(len(vectors)), len(vectors) // _BLOCK + 1):
        own = cluster[rows, None] == np.arange(len(sums))
        means = np.where(sizes > own, (vectors[rows] @ sums.T - own) / (sizes - own).clip(1), -np.inf)
        best.append(np.where(means.max(1) >= lowest, means.argmax(1), ALONE))
    return np.concatenate(best)


def _fits(vectors: Floats, cluster: Ints) -> Floats:
    """Each vector's mean cosine with the other members of its cluster, and 0 if there is none."""
    sums, sizes = _sums(vectors, cluster)
    return np.where(cluster == ALONE, 0, ((vectors * sums[cluster]).sum(1) - 1) / (sizes[cluster] - 1).clip(1))


def _leads(vectors: Floats, cluster: Ints) -> Floats:
    """By how much each vector's nearest neighbour in its cluster is nearer than its nearest outside."""
    leads = []
    for rows in np.array_split(np.arange(len(vectors)), len(vectors) // _BLOCK + 1):
        cosines, inside = vectors[rows] @ vectors.T, cluster[rows, None] == cluster
        cosines[np.arange(len(rows)), rows] = -1
        leads.append(np.where(inside, cosines, -1).max(1) - np.where(inside, -1, cosines).max(1).clip(_USUAL_RIVAL))
    return np.concatenate(leads)


def _sums(vectors: Floats, cluster: Ints) -> tuple[Floats, Ints]:
    inside = cluster != ALONE
    sums = np.zeros((max(int(cluster.max()) + 1, 1), vectors.shape[1]), np.float32)
    np.add.at(sums, cluster[inside], vectors[inside])
    return sums, np.bincount(cluster[inside], minlength=len(sums))
