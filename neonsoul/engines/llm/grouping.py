"""Asking a language model which signals belong together, in at most three rounds however many there are.

One batch seeds the principles. The other batches are placed against those at once, and may each found new ones.
A last round joins the new principles that different batches found.
"""

from collections import Counter
from collections.abc import Sequence
from functools import reduce

from msgspec.structs import replace

from neonsoul.core.errors import EngineError
from neonsoul.core.evidence import PRIVATE_TEXT, Passage, Principle, Signal
from neonsoul.core.soul import Candidate
from neonsoul.core.text import LONGEST_SENTENCE, clip, one_line, stems
from neonsoul.core.vocabulary import Provenance
from neonsoul.engines.llm.batches import file_of, rule_texts, rules_shown, shortlist
from neonsoul.engines.llm.client import Batch, CachedClient, Request
from neonsoul.engines.llm.replies import FoundGroup, Groups, Merges
from neonsoul.engines.protocol import Group, Grouping, Member

_STAGE = "Grouping signals"
_MOST_LINKS = 2  # a signal may deny one principle and assert another
_MOST_RULES = 6  # and the owner may give several in one breath


def signals_a_request(size: int) -> int:
    return size * 3 // 2


def group(
    client: CachedClient,
    fresh: Sequence[Signal],
    settled: Sequence[Signal],
    principles: Sequence[Principle],
    written: Sequence[Passage],
    size: int,
) -> Grouping:
    support = Counter(link.principle for signal in settled for link in signal.links)
    ranked = sorted(principles, key=lambda p: (not p.forgotten, -support[p.key], p.key))
    groups = [Group(p.text, p.dimension, (), p.key) for p in ranked if p.text != PRIVATE_TEXT]
    batches = _batches(fresh, size)
    if len(batches) > 1 and len(groups) < size // 4:
        _place(client, batches[:1], groups, written)
        batches = batches[1:]
    first_new = len(groups)
    _place(client, batches, groups, written)
    if len(batches) > 1:
        groups = groups[:first_new] + _join(client, groups[first_new:], size)
    return Grouping(tuple(group for group in groups if group.members))


def _batches(fresh: Sequence[Signal], size: int) -> list[Batch[Signal]]:
    """Each is a sample of the whole period. The owner's words stay together, so that a withdrawal meets its rule."""
    count, position = -(-len(fresh) // signals_a_request(size)), {signal.key: n for n, signal in enumerate(fresh)}
    dealt = sorted(fresh, key=lambda signal: (not signal.force, position[signal.key] % count))
    each = -(-len(fresh) // count)
    return [
        Batch(sorted(dealt[start : start + each], key=lambda signal: position[signal.key]), size)
        for start in range(0, len(dealt), each)
    ]


def match_forgotten(
    client: CachedClient, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], size: int
) -> dict[str, str]:
    def listed(batch: Batch[Candidate]) -> list[Principle]:
        return [candidate.principle for candidate in (*batch.items, *axioms)] if batch.items else []

    batches = [Batch(forgotten[start : start + size]) for start in range(0, len(forgotten), size)]
    replies = client.replies(
        "Checking forgotten beliefs",
        batches,
        lambda batch: _merge_request([principle.text for principle in listed(batch)]),
        lambda belief: f"the forgotten {belief.principle.id}",
    )
    if not replies:  # unchecked, any of them could come back
        raise EngineError(f"{client.model} won't compare the new axioms with forgotten ones; name another model")
    same_as: dict[str, str] = {}
    for batch, reply in replies:
        principles = dict(enumerate(listed(batch), 1))
        for numbers in reply.same:
            same = [principles[number] for number in numbers if number in principles]
            if first := next((principle for principle in same if principle.forgotten), None):
                same_as |= {principle.key: first.key for principle in same if not principle.forgotten}
    return same_as


def _merge_request(texts: Sequence[str]) -> Request:
    return Request.build(
        "merge", Merges, principles=[{"principle": n, "text": text} for n, text in enumerate(texts, 1)]
    )


def grouping_request(batch: Sequence[Signal], known: Sequence[Group], written: Sequence[Passage]) -> Request:
    """A signal is shown by its lesson, since the model has read its line once already."""
    sections = list(dict.fromkeys(_section(signal) for signal in batch if signal.force))
    signals = [
        [number, _whose(signal, sections), signal.lesson or signal.text] for number, signal in enumerate(batch, 1)
    ]
    principles = [{"id": f"P{number}", "text": group.text} for number, group in enumerate(known, 1)]
    return Request.build("group", Groups, signals=signals, principles=principles, written=rule_texts(written))


def _whose(signal: Signal, sections: list[tuple[str, str]]) -> str:
    labels = [f"owner §{sections.index(_section(signal)) + 1}" if signal.force else signal.provenance]
    days = [place.day for place in signal.places if place.day]
    if days and signal.provenance is Provenance.EXTERNAL:
        labels.append(str(max(days)))
    return " ".join([*labels, "private"] if signal.private else labels)


def _section(signal: Signal) -> tuple[str, str]:
    return signal.places[0].file, signal.places[0].occasion


def _place(
    client: CachedClient, batches: Sequence[Batch[Signal]], groups: list[Group], written: Sequence[Passage]
) -> None:
    """Add each batch's signals to `groups`, appending the new ones."""
    texts = [group.text for group in groups]

    def shown(batch: Batch[Signal]) -> tuple[list[int], list[Passage]]:
        known = shortlist(texts, [signal.lesson or signal.text for signal in batch.items], 2 * batch.size)
        return known, rules_shown(written, [signal.lesson for signal in batch.items if signal.force], batch.size)

    def build(batch: Batch[Signal]) -> Request:
        indices, listed = shown(batch)
        return grouping_request(batch.items, [groups[index] for index in indices], listed)

    for batch, reply in client.replies(_STAGE, batches, build, lambda signal: signal.places[0].name):
        indices, listed = shown(batch)
        index_of = {f"P{number}": index for number, index in enumerate(indices, 1)}
        links: Counter[int] = Counter()
        for proposal in reply.principles:
            proposed = _proposed(proposal, batch.items, listed, links)
            if (index := index_of.get(proposal.id.strip().upper())) is not None:
                groups[index] = _joined(groups[index], proposed)
            elif proposed.members:
                groups.append(proposed)


def _proposed(proposal: FoundGroup, batch: Sequence[Signal], rules: Sequence[Passage], links: Counter[int]) -> Group:
    """`links` counts how often each signal has been listed."""
    signals, stances = dict(enumerate(batch, 1)), proposal.stances()
    links.update(stances.keys())
    members = tuple(
        Member(signal.key, stance, number not in proposal.unsure, instructs=signal.force > 0)
        for number, stance in stances.items()
        if (signal := signals.get(number)) and links[number] <= (_MOST_RULES if signal.force else _MOST_LINKS)
    )
    source = (
        signals[proposal.source].key if proposal.source in signals and proposal.source in proposal.asserted_by else ""
    )
    covered_by = file_of(proposal.covered_by, rules) if rules else None
    others = [signals[number] for number in stances if number in signals and number != proposal.source]
    text = _within_source(proposal.text, signals[proposal.source], others) if source else proposal.text
    text = clip(one_line(text), LONGEST_SENTENCE)
    return Group(text, proposal.dimension, members, source=source, widens=proposal.widens, covered_by=covered_by)


def _within_source(text: str, source: Signal, others: Sequence[Signal]) -> str:
    """An instruction links to one line. If it took terms from its other lines, the source's own lesson stands."""
    theirs = stems(" ".join(signal.lesson for signal in others))
    borrowed = (stems(text) & theirs) - stems(f"{source.lesson} {source.text}")
    return source.lesson if source.force and source.lesson and len(borrowed) > 1 else text


def _joined(group: Group, more: Group) -> Group:
    """A group keeps its sentence, unless the further members bring the owner's terms."""
    members = group.members + more.members
    if more.owners_source and not group.owners_source:
        return replace(more, text=more.text or group.text, members=members, principle=group.principle)
    return replace(group, members=members, source=group.source or more.source)


def _join(client: CachedClient, groups: list[Group], size: int) -> list[Group]:
    # Sorted by dimension, twins mostly share a request even when there are several.
    groups = sorted(groups, key=lambda group: (group.dimension, group.text))
    if len(groups) < 2:
        return groups

    def build(batch: Batch[int]) -> Request:
        return _merge_request([groups[index].text for index in batch.items])

    batches = [Batch(range(len(groups))[start : start + 4 * size]) for start in range(0, len(groups), 4 * size)]
    apart, joined = dict(enumerate(groups)), []
    for batch, reply in client.replies(_STAGE, batches, build, lambda _: "a principle's repeats"):
        for numbers in reply.same:
            indices = (batch.items[number - 1] for number in numbers if 1 <= number <= len(batch.items))
            if twins := [apart.pop(index) for index in indices if index in apart]:
                joined.append(reduce(_joined, twins))
    return [*joined, *apart.values()]
