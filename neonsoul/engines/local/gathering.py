"""Signals to clusters of members, each with its stance."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from neonsoul.core.evidence import People, Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.clusters import ALONE
from neonsoul.engines.local.membership import membership
from neonsoul.engines.local.senses import Senses
from neonsoul.engines.local.stance import asked_instead, stance_of
from neonsoul.engines.protocol import Member

Cluster = dict[Signal, Member]
Fixed = list[tuple[Principle, list[Signal]]]


class _Row(NamedTuple):
    text: str
    seed: int = ALONE
    denial: bool = False


def gather(senses: Senses, loose: list[Signal], fixed: Fixed, people: People) -> dict[int, Cluster]:
    """The loose signals by cluster: first those of the fixed principles, in order, then new ones.

    Near copies share the row of the first of them, so that repeating a line does not make it a group.
    """
    odds = dict(zip(loose, senses.odds([signal.text for signal in loose]), strict=True))
    denials = {signal for signal in loose if stance_of(signal, odds[signal].stance) is Stance.DENY}
    rows, row_of = _seed_rows(fixed)
    for signal in sorted(loose, key=lambda signal: bool(signal.copy_of)):
        if row_of.setdefault(signal.copy_of or signal.key, len(rows)) == len(rows):
            rows.append(_Row(signal.text, denial=signal in denials))
    asking = {}  # a denial of one value may assert another, which gets a row of its own
    for signal in filter(denials.__contains__, loose):
        if asked := asked_instead(signal.text):
            asking[signal] = len(rows)
            rows.append(_Row(asked))
    texts, seeds, denying = zip(*rows, strict=True)
    numbers, sure = (found.tolist() for found in membership(senses, texts, np.array(seeds), np.array(denying), people))

    placed = {signal: row_of[signal.copy_of or signal.key] for signal in loose}
    disputed = {numbers[placed[s]] for s in denials if s not in asking or numbers[asking[s]] != numbers[placed[s]]}
    disputed |= {number for number, (principle, held) in enumerate(fixed) if _is_denied(principle, held)}
    clusters: dict[int, Cluster] = defaultdict(dict)
    for signal, row in placed.items():
        stance = stance_of(signal, odds[signal].stance, disputed=numbers[row] in disputed)
        # A denial is always sure, since to drop a true one would promote what a person has rejected.
        clusters[numbers[row]][signal] = Member(signal.key, stance, sure[row] or stance is Stance.DENY)
    for signal, row in asking.items():
        clusters[numbers[row]][signal] = Member(signal.key, Stance.ASSERT, sure[row])
    clusters.pop(ALONE, None)
    return clusters


def _seed_rows(fixed: Fixed) -> tuple[list[_Row], dict[str, int]]:
    """The fixed principles' rows, and the row of each family of near copies among them."""
    rows: list[_Row] = []
    row_of: dict[str, int] = {}
    for seed, (principle, signals) in enumerate(fixed):
        usable = (s for s in signals if not any(link.struck and link.principle == principle.key for link in s.links))
        families = {signal.copy_of or signal.key: signal.text for signal in usable if signal.text}
        row_of |= {family: row for row, family in enumerate(families, len(rows))}
        rows += [_Row(text, seed) for text in families.values() or [principle.text]]
    return rows, row_of


def _is_denied(principle: Principle, held: list[Signal]) -> bool:
    return any(link.principle == principle.key and link.stance is Stance.DENY for s in held for link in s.links)
