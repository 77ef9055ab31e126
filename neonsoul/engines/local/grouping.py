"""Signals to groups. All of an agent's signals are clustered, and only what a fresh signal touches is changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neonsoul.core.evidence import People, Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.catalogue import catalogue
from neonsoul.engines.local.clusters import ALONE
from neonsoul.engines.local.membership import membership
from neonsoul.engines.local.phrasing import Phrasebook
from neonsoul.engines.local.senses import Senses
from neonsoul.engines.local.stance import stance_of
from neonsoul.engines.protocol import Group, Grouping, Member


@dataclass(frozen=True)
class _Match:
    signal: Signal
    sure: bool


def group(
    senses: Senses, fresh: Sequence[Signal], settled: Sequence[Signal], known: Sequence[Principle], people: People
) -> Grouping:
    held: dict[str, list[Signal]] = defaultdict(list)
    for signal in settled:
        for link in signal.links:
            held[link.principle].append(signal)
    # An axiom keeps its evidence, and so does whatever a language model grouped or this machine can't read.
    fixed = [p for p in known if p.wording or any(s.lesson or not s.text for s in held[p.key])]
    staying = {signal.key for principle in fixed for signal in held[principle.key]}
    loose = [*fresh, *(s for s in settled if s.text and not s.lesson and s.key not in staying)]
    clusters = _clusters(
        senses, sorted(loose, key=lambda signal: signal.key), [(p, held[p.key]) for p in fixed], people
    )

    new = {signal.key for signal in fresh}
    touched = {n: matches for n, matches in clusters.items() if any(match.signal.key in new for match in matches)}
    released = {match.signal.key for matches in touched.values() for match in matches}
    heirs = {n: _inherited(matches, held) for n, matches in touched.items()}
    released |= {signal.key for keys in heirs.values() for key in keys for signal in held[key]}
    taken = {key for p in known for key in (p.key, Principle.key_of(p.text))}
    groups = []
    for number, matches in sorted(touched.items(), key=lambda item: (-len(item[1]), item[0])):
        if number < len(fixed):
            principle = fixed[number]
            groups.append(Group(principle.text, principle.dimension, _members(senses, matches), principle.key))
            continue
        members = _members(senses, matches)
        signals = [m.signal for m, member in zip(matches, members, strict=True) if member.stance is Stance.ASSERT]
        if not signals:
            continue
        book = Phrasebook(senses, signals)
        free = taken - {key for p in known if p.key in heirs[number] for key in (p.key, Principle.key_of(p.text))}
        if text := next((t for t in book.axioms() if Principle.key_of(t) not in free), None):
            taken.add(Principle.key_of(text))
            groups.append(Group(text, catalogue().dimension(book.centre), members))
    return Grouping(tuple(groups), tuple(sorted(released - new)))


def _clusters(
    senses: Senses, loose: list[Signal], fixed: list[tuple[Principle, list[Signal]]], people: People
) -> dict[int, list[_Match]]:
    """The loose signals by cluster: first those of the fixed principles, in order, then new ones.

    Near copies go where the first of them goes, so that repeating a line does not make it a group.
    """
    rows: list[tuple[str, int]] = []
    row_of: dict[str, int] = {}
    for seed, (principle, signals) in enumerate(fixed):
        for family, signal in {s.copy_of or s.key: s for s in signals if s.text}.items():
            row_of[family] = len(rows)
            rows.append((signal.text, seed))
        if not rows or rows[-1][1] != seed:
            rows.append((principle.text, seed))
    for signal in sorted(loose, key=lambda signal: bool(signal.copy_of)):
        if row_of.setdefault(signal.copy_of or signal.key, len(rows)) == len(rows):
            rows.append((signal.text, ALONE))
    texts, seeds = [text for text, _ in rows], np.array([seed for _, seed in rows])
    cluster, sure = membership(senses, texts, seeds, people)
    clusters: dict[int, list[_Match]] = defaultdict(list)
    for signal in loose:
        if cluster[row := row_of[signal.copy_of or signal.key]] != ALONE:
            clusters[int(cluster[row])].append(_Match(signal, bool(sure[row])))
    return clusters


def _inherited(matches: list[_Match], held: dict[str, list[Signal]]) -> list[str]:
    """The principles that lose most of their signals to this cluster, and so live on as it."""
    shared = Counter(link.principle for match in matches for link in match.signal.links)
    return [key for key, count in shared.items() if 2 * count > len(held[key])]


def _members(senses: Senses, matches: list[_Match]) -> tuple[Member, ...]:
    """A denial is always sure: to drop a true one would promote what a person has rejected."""
    odds = senses.odds([match.signal.text for match in matches])
    stances = [stance_of(match.signal, found.stance) for match, found in zip(matches, odds, strict=True)]
    return tuple(
        Member(match.signal.key, stance, match.sure or stance is Stance.DENY)
        for match, stance in zip(matches, stances, strict=True)
    )
