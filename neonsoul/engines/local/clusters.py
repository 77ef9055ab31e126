"""Vectors to clusters: average linkage, then each vector checked again against every cluster."""

from collections import Counter

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from neonsoul.engines.local.likeness import BLOCK, Ints, blocks
from neonsoul.engines.local.senses import Floats

ALONE = -1
_CHECKS = 3
_USUAL_RIVAL = 0.2  # a cosine. Among few vectors, having no rival proves nothing


def place(vectors: Floats, seeds: Ints, joins_at: float, stays_at: float) -> Ints:
    """Each vector's cluster. `seeds` holds its fixed one, from 0, or ALONE. New clusters take the later numbers."""
    cluster = _with_seeds(_linked(vectors, joins_at), seeds)
    for _ in range(_CHECKS):
        cluster = np.where(seeds != ALONE, seeds, _best(vectors, cluster, stays_at))
    # One that would still move lies between two clusters.
    return np.where((seeds != ALONE) | (_best(vectors, cluster, -1) == cluster), cluster, ALONE)


def fits(vectors: Floats, cluster: Ints) -> Floats:
    """Each vector's mean cosine with the other members of its cluster, and 0 if there is none."""
    sums, sizes = _sums(vectors, cluster)
    found: Floats = ((vectors * sums[cluster]).sum(1) - 1) / (sizes[cluster] - 1).clip(1) * (cluster != ALONE)
    return found


def leads(vectors: Floats, cluster: Ints) -> Floats:
    """By how much each vector's nearest neighbour in its cluster is nearer than its nearest outside."""
    found = []
    for rows in np.array_split(np.arange(len(vectors)), len(vectors) // BLOCK + 1):
        cosines, inside = vectors[rows] @ vectors.T, cluster[rows, None] == cluster
        cosines[np.arange(len(rows)), rows] = -1
        found.append(np.where(inside, cosines, -1).max(1) - np.where(inside, -1, cosines).max(1).clip(_USUAL_RIVAL))
    return np.concatenate(found)


def _linked(vectors: Floats, joins_at: float) -> Ints:
    cluster = np.arange(len(vectors))
    for block in blocks(vectors):
        distances = (1 - vectors[block] @ vectors[block].T)[np.triu_indices(len(block), 1)].clip(0)
        cluster[block] = block[fcluster(linkage(distances, "average"), 1 - joins_at, "distance") - 1]
    return cluster


def _with_seeds(linked: Ints, seeds: Ints) -> Ints:
    """A cluster that holds seeds becomes that of its commonest seed, and one of a single vector is none."""
    pairs = Counter(zip(linked[seeds != ALONE].tolist(), seeds[seeds != ALONE].tolist(), strict=True))
    names = dict(pair for pair, _ in reversed(pairs.most_common()))
    new = [found for found, size in Counter(linked.tolist()).items() if size > 1 and found not in names]
    names |= {found: number for number, found in enumerate(new, int(seeds.max()) + 1)}
    return np.where(seeds != ALONE, seeds, [names.get(found, ALONE) for found in linked.tolist()])


def _best(vectors: Floats, cluster: Ints, lowest: float) -> Ints:
    """The cluster that each vector fits best, its own taken without itself."""
    sums, sizes = _sums(vectors, cluster)
    found = []
    for rows in np.array_split(np.arange(len(vectors)), len(vectors) // BLOCK + 1):
        own = cluster[rows, None] == np.arange(len(sums))
        means = np.where(sizes > own, (vectors[rows] @ sums.T - own) / (sizes - own).clip(1), -np.inf)
        found.append(np.where(means.max(1) >= lowest, means.argmax(1), ALONE))
    return np.concatenate(found)


def _sums(vectors: Floats, cluster: Ints) -> tuple[Floats, Ints]:
    inside = cluster != ALONE
    sums = np.zeros((max(int(cluster.max()) + 1, 1), vectors.shape[1]), np.float32)
    np.add.at(sums, cluster[inside], vectors[inside])
    return sums, np.bincount(cluster[inside], minlength=len(sums))
