"""Signals to groups: the owner's words to instructions, and all that shows a value to clusters.

All of an agent's signals are clustered, and only what a fresh signal touches is changed.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.evidence import SURE_FORCE, People, Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.gathering import Cluster, gather
from neonsoul.engines.local.languages import is_known_language
from neonsoul.engines.local.naming import named, spokesman
from neonsoul.engines.local.rules.merging import Merger
from neonsoul.engines.local.rules.reader import RuleReader
from neonsoul.engines.local.senses import Senses
from neonsoul.engines.local.whose import has_speaker
from neonsoul.engines.protocol import Group, Grouping, Member

Held = dict[str, list[Signal]]  # by principle key
_INSTRUCTIONS_CLUSTERED = 30


def group(
    senses: Senses,
    reader: RuleReader,
    fresh: Sequence[Signal],
    settled: Sequence[Signal],
    known: Sequence[Principle],
    people: People,
) -> Grouping:
    given, backed = _held(settled)
    rules = [principle for principle in known if given[principle.key] or principle.wording or principle.decided]
    wordings = {p.key: given[p.key] + backed[p.key] if p.forgotten else given[p.key] for p in rules}
    instructions = Merger(reader).merge([signal for signal in fresh if signal.force], rules, wordings)
    new = set(_showing_values(fresh))
    if not new:
        return Grouping(tuple(instructions))

    fixed = [(p, backed[p.key] + given[p.key]) for p in known if _is_fixed(p, backed[p.key], given[p.key])]
    staying = {signal.key for _, signals in fixed for signal in signals}
    movable = _showing_values([signal for signal in settled if signal.key not in staying])
    loose = sorted([*new, *movable], key=lambda signal: signal.key)
    joining = _Joining(instructions, given)
    taken, released = {Principle.key_of(one.text) for one in instructions} | _keys_of(known), set[Signal]()
    clusters = gather(senses, loose, fixed, people)
    for number, cluster in sorted(clusters.items(), key=lambda item: (-len(item[1].members), item[0])):
        if new.isdisjoint(cluster.members):
            continue
        inherited = _inherited(cluster, backed)
        speaker = spokesman(senses, cluster) if cluster.sure else None
        if number < len(fixed):
            joining.add_to_fixed(cluster, fixed[number][0])
        elif not (speaker and joining.add_to_instruction(cluster, speaker)):
            free = taken - _keys_of([principle for principle in known if principle.key in inherited])
            if not (found := named(senses, reader, cluster, speaker, free)):
                continue
            joining.groups.append(found)
            taken.add(Principle.key_of(found.text))
        released |= {*cluster.members, *(signal for key in inherited for signal in backed[key])}
    return Grouping(tuple(joining.groups), tuple(sorted(signal.key for signal in released - new)))


class _Joining:
    """A value stands once. If the owner gave it, its evidence joins their instruction, which keeps its words."""

    def __init__(self, instructions: list[Group], given: Held) -> None:
        self.groups = instructions
        self._given = given

    def add_to_instruction(self, cluster: Cluster, speaker: Signal) -> bool:
        if (index := self._group_of(speaker)) is not None:
            self.groups[index] = _with(self.groups[index], cluster.sure_members)
            return True
        given = (link.principle for link in speaker.links if link.instructs and link.stance is Stance.ASSERT)
        if key := next(given, ""):
            self.groups.append(Group("", speaker.dimension, cluster.sure_members, key))
        return bool(key)

    def add_to_fixed(self, cluster: Cluster, principle: Principle) -> None:
        members = cluster.sure_members
        indices = (self._group_of(lead) for lead in _owners(cluster))
        index = next((index for index in indices if index is not None and not self.groups[index].principle), None)
        if index is not None and (principle.forgotten or not (self._given[principle.key] or principle.unsure)):
            self.groups[index] = replace(_with(self.groups[index], members), principle=principle.key)
        else:
            self.groups.append(Group("", principle.dimension, members, principle.key))

    def _group_of(self, signal: Signal) -> int | None:
        """The index of the instruction that this run found it to give."""
        giving = [Member(signal.key, Stance.ASSERT, sure, instructs=True) for sure in (True, False)]
        return next((index for index, group in enumerate(self.groups) if set(giving) & set(group.members)), None)


def _owners(cluster: Cluster) -> list[Signal]:
    """Its sure instructions, the most central first."""
    return sorted(
        (s for s in cluster.certainty if s.force >= SURE_FORCE), key=lambda s: (s.private, -cluster.certainty[s])
    )


def _with(group: Group, members: tuple[Member, ...]) -> Group:
    """An instruction that a cluster bears out is sure."""
    backed = {member.signal for member in members}
    given = (replace(member, sure=True) if member.signal in backed else member for member in group.members)
    return replace(group, members=(*given, *members))


def _held(settled: Sequence[Signal]) -> tuple[Held, Held]:
    """The signals that give each principle as an instruction, and those that otherwise bear on it."""
    given: Held = defaultdict(list)
    backed: Held = defaultdict(list)
    for signal in settled:
        for link in signal.links:
            if not link.instructs:
                backed[link.principle].append(signal)
            elif link.stance is Stance.ASSERT and not signal.act:
                given[link.principle].append(signal)
    return given, backed


def _showing_values(signals: Sequence[Signal]) -> list[Signal]:
    """An instruction that is the owner's only by where it stands may be the agent's own, and must not open the gate."""
    readable = [signal for signal in signals if signal.text and not signal.act and is_known_language(signal.text)]
    spoken = [signal for signal in readable if signal.force and (signal.typed or has_speaker(signal.text))]
    strongest = sorted(spoken, key=lambda signal: -signal.force)[:_INSTRUCTIONS_CLUSTERED]
    return [*(signal for signal in readable if not signal.force), *strongest]


def _is_fixed(principle: Principle, backed: list[Signal], given: list[Signal]) -> bool:
    """An axiom keeps its evidence. So does what was decided, denied, struck, grouped by a model or is wordless."""
    if given and not backed:
        return False
    if principle.wording or principle.forgotten or (backed and (principle.decided or not principle.quoted)):
        return True
    links = (link for signal in backed for link in signal.links if link.principle == principle.key)
    return any(link.stance is Stance.DENY or link.struck for link in links) or not all(s.text for s in backed)


def _keys_of(principles: Sequence[Principle]) -> set[str]:
    return {key for principle in principles for key in (principle.key, Principle.key_of(principle.text))}


def _inherited(cluster: Cluster, backed: Held) -> list[str]:
    """The principles that lose most of their signals to this cluster, and so live on as it."""
    shared = Counter(link.principle for signal in cluster.members for link in signal.links if not link.instructs)
    return [key for key, count in shared.items() if 2 * count > len(backed[key])]
