"""Signals to clusters of members, each with its stance, and how sure each cluster is."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from neonsoul.core.evidence import SURE_FORCE, People, Principle, Signal
from neonsoul.core.vocabulary import Provenance, Stance
from neonsoul.engines.local.clusters import ALONE
from neonsoul.engines.local.membership import Membership, membership
from neonsoul.engines.local.senses import Floats, Senses
from neonsoul.engines.local.stance import asked_instead, stance_of
from neonsoul.engines.protocol import Member

Fixed = list[tuple[Principle, list[Signal]]]

# Certainties, tuned on `training/workspaces/tune`.
_CITED_AT = 0.26  # of a member
_SURE_AT = 0.37  # the members' mean
_FEEDBACK_SURE_AT = 0.32  # the sum over its external members, since one stray line of that kind opens the gate
_TWINS_AT = 0.1  # the mean cosine between two clusters from which they may be one value
_MAY_DENY = 0.3  # the reader's probability, for a line without the words of a denial
_FEWEST = 3  # members
_SURELY_REPORTED = 0.6  # the reader's own probability that a line is external


@dataclass
class Cluster:
    members: dict[Signal, Member] = field(default_factory=dict)
    certainty: dict[Signal, float] = field(default_factory=dict)  # of those that support it
    doubted: bool = False  # a denial may be meant for it
    sure: bool = False

    @property
    def sure_members(self) -> tuple[Member, ...]:
        return tuple(member for member in self.members.values() if member.sure)


class _Row(NamedTuple):
    text: str
    seed: int = ALONE
    denial: bool = False
    given: bool = False  # surely the owner's instruction


def gather(senses: Senses, loose: list[Signal], fixed: Fixed, people: People) -> dict[int, Cluster]:
    """The loose signals by cluster: first those of the fixed principles, in order, then new ones.

    Near copies share the row of the first of them, so that repeating a line does not make it a group.
    """
    odds = dict(zip(loose, senses.odds([signal.text for signal in loose]), strict=True))
    denials = {signal for signal in loose if stance_of(signal, odds[signal].stance) is Stance.DENY}
    rows, row_of = _seed_rows(fixed)
    for signal in sorted(loose, key=lambda signal: bool(signal.copy_of)):
        if row_of.setdefault(signal.copy_of or signal.key, len(rows)) == len(rows):
            rows.append(_Row(signal.text, denial=signal in denials, given=signal.force >= SURE_FORCE))
    asking = {}  # a denial of one value may assert another, which gets a row of its own
    for signal in filter(denials.__contains__, loose):
        if asked := asked_instead(signal.text):
            asking[signal] = len(rows)
            rows.append(_Row(asked))
    texts, seeds, denying, given = zip(*rows, strict=True)
    found = membership(senses, texts, np.array(seeds), np.array(denying), np.array(given), people)
    numbers = found.cluster.tolist()

    placed = {signal: row_of[signal.copy_of or signal.key] for signal in loose}
    disputed = {numbers[placed[s]] for s in denials if s not in asking or numbers[asking[s]] != numbers[placed[s]]}
    disputed |= {number for number, (principle, held) in enumerate(fixed) if _is_denied(principle, held)}
    clusters: dict[int, Cluster] = defaultdict(Cluster)
    stances = [(s, row, stance_of(s, odds[s].stance, disputed=numbers[row] in disputed)) for s, row in placed.items()]
    for signal, row, stance in (*stances, *((signal, row, Stance.ASSERT) for signal, row in asking.items())):
        certainty, cluster = float(found.certainty[row]), clusters[numbers[row]]
        guessed = signal.provenance is Provenance.EXTERNAL and not _surely_external(signal, odds[signal].provenance)
        # A denial is always sure, since to drop a true one would promote what a person has rejected.
        sure = stance is Stance.DENY or (certainty >= _CITED_AT and not guessed)
        cluster.members[signal] = Member(signal.key, stance, sure, stance is Stance.DENY and signal.force >= SURE_FORCE)
        if sure and stance is not Stance.DENY:
            cluster.certainty[signal] = certainty
    clusters.pop(ALONE, None)
    for signal in (signal for signal in placed if signal.provenance is Provenance.EXTERNAL):
        meant = found.meant.get(
            placed[signal], {numbers[placed[signal]]} if odds[signal].stance[2] > _MAY_DENY else set()
        )
        for number in meant & clusters.keys() - {numbers[asking[signal]] if signal in asking else ALONE}:
            clusters[number].doubted = True
    _settle({number: cluster for number, cluster in clusters.items() if number >= len(fixed)}, found, len(fixed))
    return clusters


def _surely_external(signal: Signal, odds: Floats) -> bool:
    return bool(signal.force or signal.typed or odds[list(Provenance).index(Provenance.EXTERNAL)] >= _SURELY_REPORTED)


def _settle(clusters: dict[int, Cluster], found: Membership, fixed: int) -> None:
    """Mark the clusters that may be promoted. Of two that may be one value, only the stronger is."""

    def centre(number: int) -> Floats:
        rows = (found.cluster == number) & ((found.certainty >= _CITED_AT) | (number < fixed))
        mean: Floats = found.vectors[rows].sum(0) / max(rows.sum(), 1)
        return mean

    centres = [centre(number) for number in range(fixed)]
    for number, cluster in sorted(clusters.items(), key=lambda item: -sum(item[1].certainty.values())):
        certainty = cluster.certainty
        feedback = sum(value for signal, value in certainty.items() if signal.provenance is Provenance.EXTERNAL)
        firm = (
            len(certainty) >= _FEWEST
            and np.mean(list(certainty.values())) >= _SURE_AT
            and feedback >= _FEEDBACK_SURE_AT
        )
        if firm and not cluster.doubted and all(centre(number) @ other < _TWINS_AT for other in centres):
            cluster.sure = True
            centres.append(centre(number))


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
