"""Signals to groups. All of an agent's signals are clustered, and only what a fresh signal touches is changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from neonsoul.core.evidence import People, Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.catalogue import catalogue
from neonsoul.engines.local.gathering import Cluster, gather
from neonsoul.engines.local.phrasing import Phrasebook
from neonsoul.engines.local.senses import Senses
from neonsoul.engines.protocol import Group, Grouping


def group(
    senses: Senses, fresh: Sequence[Signal], settled: Sequence[Signal], known: Sequence[Principle], people: People
) -> Grouping:
    held: dict[str, list[Signal]] = defaultdict(list)
    for signal in settled:
        for link in signal.links:
            held[link.principle].append(signal)
    fixed = [p for p in known if p.wording or p.decided or any(map(_pins, held[p.key]))]
    staying = {signal.key for principle in fixed for signal in held[principle.key]}
    loose = [*fresh, *(s for s in settled if s.text and not s.lesson and s.key not in staying)]
    clusters = gather(senses, sorted(loose, key=lambda s: s.key), [(p, held[p.key]) for p in fixed], people)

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
    """An axiom keeps its evidence. So does what was denied, struck, grouped by a language model or is wordless."""
    return (
        bool(signal.lesson)
        or not signal.text
        or any(link.stance is Stance.DENY or link.struck for link in signal.links)
    )


def _inherited(cluster: Cluster, held: dict[str, list[Signal]]) -> list[str]:
    """The principles that lose most of their signals to this cluster, and so live on as it."""
    shared = Counter(link.principle for signal in cluster for link in signal.links)
    return [key for key, count in shared.items() if 2 * count > len(held[key])]


def _named(senses: Senses, cluster: Cluster, taken: set[str]) -> Group | None:
    """The cluster under a text of its own. A text whose key is taken would merge it into another principle."""
    if not (support := [signal for signal, member in cluster.items() if member.stance is Stance.ASSERT]):
        return None
    book = Phrasebook(senses, support)
    text = next((text for text in book.axioms() if Principle.key_of(text) not in taken), None)
    return Group(text, catalogue().dimension(book.centre), tuple(cluster.values()), public=True) if text else None
