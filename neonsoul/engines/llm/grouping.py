"""Asking a language model which signals belong together, in at most three rounds however many there are.

One batch seeds the principles. The other batches are placed against those at once, and may each found new ones.
A last round joins the new principles that different batches found.
"""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.evidence import Principle, Signal
from neonsoul.core.soul import Candidate
from neonsoul.core.text import clip, one_line
from neonsoul.engines.llm.asker import Asker
from neonsoul.engines.llm.batches import shortlist
from neonsoul.engines.llm.replies import Groups, Merges
from neonsoul.engines.llm.requests import Request
from neonsoul.engines.protocol import Group, Grouping, Member

_STAGE = "Grouping signals"
_MOST_LINKS = 2  # a signal may deny one principle and assert another


def signals_a_request(size: int) -> int:
    return size * 3 // 2


def group(
    asker: Asker, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle], size: int
) -> Grouping:
    support = Counter(link.principle for signal in settled for link in signal.links)
    ranked = sorted(principles, key=lambda p: (not p.forgotten, -support[p.key], p.key))
    groups = [Group(p.text, p.dimension, (), p.key) for p in ranked]
    count = -(-len(fresh) // signals_a_request(size))
    batches = [fresh[start::count] for start in range(count)]  # each a sample of the whole period
    if len(batches) > 1 and len(groups) < size // 4:
        _place(asker, batches[:1], groups, size)
        batches = batches[1:]
    first_new = len(groups)
    _place(asker, batches, groups, size)
    if len(batches) > 1:
        groups = groups[:first_new] + _join(asker, groups[first_new:], size)
    return Grouping(tuple(group for group in groups if group.members))


def twins(asker: Asker, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], size: int) -> dict[str, str]:
    lists = [[c.principle for c in (*forgotten[at : at + size], *axioms)] for at in range(0, len(forgotten), size)]
    requests = [_merge_request([principle.text for principle in listed]) for listed in lists]
    found: dict[str, str] = {}
    for listed, reply in zip(lists, asker.replies("Checking forgotten beliefs", requests), strict=True):
        for numbers in reply.same:
            same = [listed[number - 1] for number in numbers if 1 <= number <= len(listed)]
            if first := next((principle for principle in same if principle.forgotten), None):
                found |= {principle.key: first.key for principle in same if not principle.forgotten}
    return found


def _merge_request(texts: Sequence[str]) -> Request:
    return Request.build(
        "merge", Merges, principles=[{"principle": n, "text": text} for n, text in enumerate(texts, 1)]
    )


def grouping_request(batch: Sequence[Signal], known: Sequence[Group]) -> Request:
    signals = [
        {"signal": number, "from": signal.provenance, "text": signal.text, "lesson": signal.lesson}
        | ({"private": True} if signal.private else {})
        for number, signal in enumerate(batch, 1)
    ]
    principles = [{"id": f"P{number}", "text": group.text} for number, group in enumerate(known, 1)]
    return Request.build("group", Groups, signals=signals, principles=principles)


def _place(asker: Asker, batches: Sequence[Sequence[Signal]], groups: list[Group], size: int) -> None:
    """Add each batch's signals to `groups`, appending the new ones."""
    texts = [group.text for group in groups]
    shown = [shortlist(texts, [signal.lesson or signal.text for signal in batch], 2 * size) for batch in batches]
    requests = [
        grouping_request(batch, [groups[i] for i in indices]) for batch, indices in zip(batches, shown, strict=True)
    ]
    for batch, indices, reply in zip(batches, shown, asker.replies(_STAGE, requests), strict=True):
        index_of = {f"P{number}": index for number, index in enumerate(indices, 1)}
        links: Counter[int] = Counter()
        for found in reply.principles:
            stances = found.stances()
            links.update(stances.keys())
            members = tuple(
                Member(batch[number - 1].key, stance, number not in found.unsure)
                for number, stance in stances.items()
                if 1 <= number <= len(batch) and links[number] <= _MOST_LINKS
            )
            if (index := index_of.get(found.id.strip().upper())) is not None:
                groups[index] = replace(groups[index], members=groups[index].members + members)
            elif members:
                groups.append(Group(clip(one_line(found.text), 300), found.dimension, members))


def _join(asker: Asker, groups: list[Group], size: int) -> list[Group]:
    # Sorted by dimension, twins mostly share a request even when there are several.
    groups = sorted(groups, key=lambda group: (group.dimension, group.text))
    chunks = [chunk for start in range(0, len(groups), 4 * size) if (chunk := groups[start : start + 4 * size])]
    if len(groups) < 2:
        return groups
    requests = [_merge_request([group.text for group in chunk]) for chunk in chunks]
    joined = []
    for chunk, reply in zip(chunks, asker.replies(_STAGE, requests), strict=True):
        apart = dict(enumerate(chunk, 1))
        for numbers in reply.same:
            twins = [apart.pop(number) for number in numbers if number in apart]
            if twins:
                joined.append(replace(twins[0], members=tuple(member for twin in twins for member in twin.members)))
        joined += apart.values()
    return joined
