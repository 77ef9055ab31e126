"""Vectors to clusters. A vector that fits no cluster clearly is left out."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from neonsoul.engines.local.likeness import BLOCK, Ints, blocks
from neonsoul.engines.local.senses import Floats

ALONE = -1


@dataclass(frozen=True)
class Placing:
    """For each vector: its cluster, its mean cosine with the other members, and its lead over the next cluster."""

    cluster: Ints
    fit: Floats
    lead: Floats


def place(vectors: Floats, seeds: Ints, joins_at: float, stays_at: float) -> Placing:
    """`seeds` holds each vector's fixed cluster, numbered from 0, or ALONE. New clusters take the later numbers."""
    cluster = _with_seeds(_linked(vectors, joins_at), seeds)
    for _ in range(3):
        best = _best(vectors, cluster)
        cluster = np.where(seeds != ALONE, seeds, np.where(best.fit >= stays_at, best.cluster, ALONE))
    best = _best(vectors, cluster)
    return Placing(np.where((seeds != ALONE) | (best.cluster == cluster), cluster, ALONE), best.fit, best.lead)


def _linked(vectors: Floats, joins_at: float) -> Ints:
    """Average linkage, down to a mean cosine of `joins_at`."""
    cluster = np.arange(len(vectors))
    for block in blocks(vectors):
        if len(block) > 1:
            distances = (1 - vectors[block] @ vectors[block].T)[np.triu_indices(len(block), 1)].clip(0)
            cluster[block] = block[fcluster(linkage(distances, "average"), 1 - joins_at, "distance") - 1]
    return cluster


def _with_seeds(linked: Ints, seeds: Ints) -> Ints:
    """A cluster that holds seeds becomes that of its commonest seed, and one of a single vector is none."""
    pairs = Counter(zip(linked[seeds != ALONE].tolist(), seeds[seeds != ALONE].tolist(), strict=True))
    names = dict(pair for pair, _ in reversed(pairs.most_common()))
    first_new = int(seeds.max()) + 1
    new = (found for found, size in Counter(linked.tolist()).items() if size > 1 and found not in names)
    names |= {found: number for number, found in enumerate(new, first_new)}
    return np.where(seeds != ALONE, seeds, [names.get(found, ALONE) for found in linked.tolist()])


def _best(vectors: Floats, cluster: Ints) -> Placing:
    """Each vector against every cluster, its own without itself."""
    inside = cluster != ALONE
    sums = np.zeros((max(int(cluster.max()) + 1, 2), vectors.shape[1]), np.float32)
    np.add.at(sums, cluster[inside], vectors[inside])
    sizes = np.bincount(cluster[inside], minlength=len(sums))
    found = []
    for rows in np.array_split(np.arange(len(vectors)), len(vectors) // BLOCK + 1):
        own = cluster[rows, None] == np.arange(len(sums))
        others = sizes - own
        fits = np.where(others > 0, (vectors[rows] @ sums.T - own) / others.clip(1), -1)
        second, first = np.partition(fits, -2, axis=1)[:, -2:].T
        found.append((fits.argmax(1), first, first - second.clip(0)))
    return Placing(*map(np.concatenate, zip(*found, strict=True)))


def fits(vectors: Floats, cluster: Ints) -> Floats:
    """Each vector's mean cosine with the other members of its cluster."""
    sums = np.zeros((int(cluster.max()) + 2, vectors.shape[1]), np.float32)  # the last is ALONE's
    np.add.at(sums, cluster, vectors)
    sizes = np.bincount(cluster % len(sums))
    found: Floats = ((vectors * sums[cluster]).sum(1) - 1) / (sizes[cluster % len(sums)] - 1).clip(1)
    return found
