"""Signals to groups. All of an agent's signals are clustered, and only what a fresh signal touches is changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from neonsoul.core.evidence import People, Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.catalogue import catalogue
from neonsoul.engines.local.clusters import ALONE
from neonsoul.engines.local.membership import membership
from neonsoul.engines.local.phrasing import Phrasebook
from neonsoul.engines.local.senses import Senses
from neonsoul.engines.local.stance import asked_instead, stance_of
from neonsoul.engines.protocol import Group, Grouping, Member

_Cluster = dict[Signal, Member]


def group(
    senses: Senses, fresh: Sequence[Signal], settled: Sequence[Signal], known: Sequence[Principle], people: People
) -> Grouping:
    held: dict[str, list[Signal]] = defaultdict(list)
    for signal in settled:
        for link in signal.links:
            held[link.principle].append(signal)
    fixed = [principle for principle in known if principle.wording or any(map(_pins, held[principle.key]))]
    staying = {signal.key for principle in fixed for signal in held[principle.key]}
    loose = [*fresh, *(s for s in settled if s.text and not s.lesson and s.key not in staying)]
    clusters = _clusters(senses, sorted(loose, key=lambda s: s.key), [(p, held[p.key]) for p in fixed], people)

    new, released, groups = set(fresh), set(), []
    names = {principle.key: {principle.key, Principle.key_of(principle.text)} for principle in known}
    taken = {key for keys in names.values() for key in keys}
    for number, cluster in sorted(clusters.items(), key=lambda item: (-len(item[1]), item[0])):
        if new.isdisjoint(cluster):
            continue
        inherited, members = _inherited(cluster, held), tuple(cluster.values())
        if number < len(fixed):
            groups.append(Group(fixed[number].text, fixed[number].dimension, members, fixed[number].key))
        elif found := _named(senses, cluster, taken.difference(*(names[key] for key in inherited))):
            groups.append(found)
            taken.add(Principle.key_of(found.text))
        else:
            continue
        released |= {*cluster, *(signal for key in inherited for signal in held[key])}
    return Grouping(tuple(groups), tuple(sorted(signal.key for signal in released - new)))


def _pins(signal: Signal) -> bool:
    """An axiom keeps its evidence. So does what was denied, grouped by a language model, or can't be read here."""
    return bool(signal.lesson) or not signal.text or any(link.stance is Stance.DENY for link in signal.links)


def _clusters(
    senses: Senses, loose: list[Signal], fixed: list[tuple[Principle, list[Signal]]], people: People
) -> dict[int, _Cluster]:
    """The loose signals by cluster: first those of the fixed principles, in order, then new ones.

    Near copies go where the first of them goes, so that repeating a line does not make it a group.
    """
    rows: list[tuple[str, int, bool]] = []  # the text, its fixed cluster, and whether it is a denial
    row_of: dict[str, int] = {}
    for seed, (principle, signals) in enumerate(fixed):
        for family, signal in {s.copy_of or s.key: s for s in signals if s.text}.items():
            row_of[family] = len(rows)
            rows.append((signal.text, seed, False))
        if not rows or rows[-1][1] != seed:
            rows.append((principle.text, seed, False))
    odds = senses.odds([signal.text for signal in loose])
    stances = {signal: stance_of(signal, found.stance) for signal, found in zip(loose, odds, strict=True)}
    for signal in sorted(loose, key=lambda signal: bool(signal.copy_of)):
        if row_of.setdefault(signal.copy_of or signal.key, len(rows)) == len(rows):
            rows.append((signal.text, ALONE, stances[signal] is Stance.DENY))
    asking = {}  # a denial of one value may assert another, which gets a row of its own
    for signal, stance in stances.items():
        if stance is Stance.DENY and (asked := asked_instead(signal.text)):
            asking[signal] = len(rows)
            rows.append((asked, ALONE, False))
    texts, seeds, denials = zip(*rows, strict=True)
    numbers, sure = membership(senses, texts, np.array(seeds), np.array(denials), people)
    clusters: dict[int, _Cluster] = defaultdict(dict)
    readings = [(signal, row_of[signal.copy_of or signal.key], stance) for signal, stance in stances.items()]
    for signal, row, stance in (*readings, *((signal, row, Stance.ASSERT) for signal, row in asking.items())):
        if numbers[row] != ALONE:
            clusters[int(numbers[row])][signal] = Member(signal.key, stance, bool(sure[row]))
    return clusters


def _inherited(cluster: _Cluster, held: dict[str, list[Signal]]) -> list[str]:
    """The principles that lose most of their signals to this cluster, and so live on as it."""
    shared = Counter(link.principle for signal in cluster for link in signal.links)
    return [key for key, count in shared.items() if 2 * count > len(held[key])]


def _named(senses: Senses, cluster: _Cluster, taken: set[str]) -> Group | None:
    """The cluster under a text of its own. A text whose key is taken would merge it into another principle."""
    if not (support := [signal for signal, member in cluster.items() if member.stance is Stance.ASSERT]):
        return None
    book = Phrasebook(senses, support)
    text = next((text for text in book.axioms() if Principle.key_of(text) not in taken), None)
    return Group(text, catalogue().dimension(book.centre), tuple(cluster.values())) if text else None
