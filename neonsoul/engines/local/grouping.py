"""Puts signals into groups: the owner's words into instructions, and all that shows a value into principles.

All of an agent's signals are clustered, but only the clusters that hold a fresh signal change anything.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.evidence import SURE_FORCE, People, Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.lexicon import is_known_language
from neonsoul.engines.local.rows import unit
from neonsoul.engines.local.rules.merging import Merger
from neonsoul.engines.local.rules.reader import WIDENS_AT, RuleReader
from neonsoul.engines.local.values.clusters import Cluster, cluster_signals
from neonsoul.engines.local.values.provenance import has_speaker
from neonsoul.engines.local.values.reader import ValueReader, dimension_of
from neonsoul.engines.protocol import Group, Grouping, Member

ByPrinciple = dict[str, list[Signal]]
_INSTRUCTIONS_CLUSTERED = 30
_LESSONS_TRIED = 5
_LESSON_STRENGTH = 0.5  # a weaker sentence is only a part of its passage's story
_REPRESENTS_AT = 0.25  # a lesson's cosine with the centre of the cluster's other members


def group(
    values: ValueReader,
    rules: RuleReader,
    fresh: Sequence[Signal],
    settled: Sequence[Signal],
    known: Sequence[Principle],
    people: People,
) -> Grouping:
    given, backed = _by_principle(settled)
    standing = [principle for principle in known if given[principle.key] or principle.wording or principle.decided]
    wordings = {p.key: given[p.key] + backed[p.key] if p.forgotten else given[p.key] for p in standing}
    groups = Merger(rules).merge([signal for signal in fresh if signal.force], standing, wordings)
    new = set(_value_signals(fresh))
    if not new:
        return Grouping(tuple(groups))

    fixed = [(p, backed[p.key] + given[p.key]) for p in known if _is_fixed(p, backed[p.key], given[p.key])]
    staying = {signal.key for _, signals in fixed for signal in signals}
    movable = _value_signals([signal for signal in settled if signal.key not in staying])
    clusters = cluster_signals(values, sorted([*new, *movable], key=lambda signal: signal.key), fixed, people)
    taken, released = {Principle.key_of(one.text) for one in groups} | _keys_of(known), set[Signal]()
    for number, cluster in sorted(clusters.items(), key=lambda item: (-len(item[1].members), item[0])):
        if new.isdisjoint(cluster.members):
            continue
        inherited = _inherited(cluster, backed)
        representative = _representative(values, cluster) if cluster.sure else None
        if number < len(fixed):
            _add_to_fixed(groups, cluster, fixed[number][0], given)
        elif not (representative and _add_to_instruction(groups, cluster, representative)):
            of_others = taken - _keys_of([principle for principle in known if principle.key in inherited])
            if not (created := _new_group(values, rules, cluster, representative, of_others)):
                continue
            groups.append(created)
            taken.add(Principle.key_of(created.text))
        released |= {*cluster.members, *(signal for key in inherited for signal in backed[key])}
    return Grouping(tuple(groups), tuple(sorted(signal.key for signal in released - new)))


def _representative(values: ValueReader, cluster: Cluster) -> Signal | None:
    """The member whose lesson says what the others show. It prefers a public one, the owner's, then the nearest."""
    support = [signal for signal in cluster.certainty if cluster.members[signal].stance is Stance.ASSERT]
    worded = (signal for signal in support if signal.lesson and not signal.recital)
    tried = sorted(worded, key=lambda signal: (not signal.force, -cluster.certainty[signal]))[:_LESSONS_TRIED]
    lessons = [signal.lesson for signal in tried]
    vectors = dict(zip(support, values.vectors([signal.text for signal in support]), strict=True))
    strengths = values.strengths(lessons, People())
    fits = {
        signal: float(unit(sum(vectors.values()) - vectors[signal]) @ vector)
        for signal, vector, strength in zip(tried, values.vectors(lessons), strengths, strict=True)
        if strength >= _LESSON_STRENGTH or signal.force >= SURE_FORCE
    }
    fitting = (signal for signal, fit in fits.items() if fit >= _REPRESENTS_AT)
    return min(fitting, key=lambda signal: (signal.private, signal.force < SURE_FORCE, -fits[signal]), default=None)


def _new_group(
    values: ValueReader, rules: RuleReader, cluster: Cluster, representative: Signal | None, taken: set[str]
) -> Group | None:
    """The cluster as a principle of its own. Without a representative it is unsure, and has its best member's words.

    Words whose key is taken are not used, since they would merge it into another principle.
    """
    support = [signal for signal, member in cluster.members.items() if member.stance is Stance.ASSERT]
    usable = [s for s in support if not (s.force or s.recital) and Principle.key_of(s.own_words) not in taken]
    if not usable:
        return None
    sure = representative in usable
    source = min(usable, key=lambda s: (s != representative, not s.lesson, s.private, -cluster.certainty.get(s, 0)))
    dimension = dimension_of(unit(values.vectors([signal.text for signal in support]).mean(0)))
    members = cluster.sure_members if sure else tuple(cluster.members.values())
    widens = sure and rules.read_signals([source])[source.key].widens >= WIDENS_AT
    return Group(source.own_words, dimension, members, source=source.key, quoted=True, unsure=not sure, widens=widens)


def _add_to_instruction(groups: list[Group], cluster: Cluster, representative: Signal) -> bool:
    """If the owner gave this value as an instruction, add the evidence to that, so that the value stands only once."""
    if (index := _instruction_index(groups, representative)) is not None:
        groups[index] = _with_evidence(groups[index], cluster.sure_members)
        return True
    given = (link.principle for link in representative.links if link.instructs and link.stance is Stance.ASSERT)
    if key := next(given, ""):
        groups.append(Group("", representative.dimension, cluster.sure_members, key))
    return bool(key)


def _add_to_fixed(groups: list[Group], cluster: Cluster, principle: Principle, given: ByPrinciple) -> None:
    """Add the evidence to a known principle. The most central new instruction in the cluster may join it too."""
    instructions = (signal for signal in cluster.certainty if signal.force >= SURE_FORCE)
    ranked = sorted(instructions, key=lambda signal: (signal.private, -cluster.certainty[signal]))
    indices = (_instruction_index(groups, signal) for signal in ranked)
    index = next((index for index in indices if index is not None and not groups[index].principle), None)
    if index is not None and (principle.forgotten or not (given[principle.key] or principle.unsure)):
        groups[index] = replace(_with_evidence(groups[index], cluster.sure_members), principle=principle.key)
    else:
        groups.append(Group("", principle.dimension, cluster.sure_members, principle.key))


def _instruction_index(groups: list[Group], signal: Signal) -> int | None:
    """The index of the group in which the signal gives an instruction."""
    giving = {Member(signal.key, Stance.ASSERT, sure, instructs=True) for sure in (True, False)}
    return next((index for index, group in enumerate(groups) if giving & set(group.members)), None)


def _with_evidence(group: Group, members: tuple[Member, ...]) -> Group:
    """An instruction that a cluster bears out is sure."""
    backed = {member.signal for member in members}
    given = (replace(member, sure=True) if member.signal in backed else member for member in group.members)
    return replace(group, members=(*given, *members))


def _by_principle(settled: Sequence[Signal]) -> tuple[ByPrinciple, ByPrinciple]:
    """The signals that give each principle as an instruction, and those that otherwise bear on it."""
    given: ByPrinciple = defaultdict(list)
    backed: ByPrinciple = defaultdict(list)
    for signal in settled:
        for link in signal.links:
            if not link.instructs:
                backed[link.principle].append(signal)
            elif link.stance is Stance.ASSERT and not signal.act:
                given[link.principle].append(signal)
    return given, backed


def _value_signals(signals: Sequence[Signal]) -> list[Signal]:
    """The signals to cluster. An instruction with no speaker may be the agent's own, and must not open the gate."""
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


def _inherited(cluster: Cluster, backed: ByPrinciple) -> list[str]:
    """The principles that lose most of their signals to this cluster, and so live on as it."""
    shared = Counter(link.principle for signal in cluster.members for link in signal.links if not link.instructs)
    return [key for key, count in shared.items() if 2 * count > len(backed[key])]
