"""Cutting work into requests of bounded size, and choosing which known principles a request shows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from neonsoul.core.evidence import Passage
from neonsoul.core.markup import plain
from neonsoul.core.text import stems

T = TypeVar("T")
BYTES_AN_ITEM = 140  # a batch of long passages holds fewer of them


def in_batches(items: Sequence[T], size: int, text_of: Callable[[T], str]) -> list[list[T]]:
    batches: list[list[T]] = []
    used = 0
    for item in items:
        length = len(text_of(item).encode())
        if not batches or len(batches[-1]) >= size or used + length > size * BYTES_AN_ITEM:
            batches.append([])
            used = 0
        batches[-1].append(item)
        used += length
    return batches


def shortlist(texts: Sequence[str], queries: Sequence[str], limit: int) -> list[int]:
    """Indices of at most `limit` texts, which come strongest first: the first half, then each query's nearest."""
    if len(texts) <= limit:
        return list(range(len(texts)))
    chosen = dict.fromkeys(range(limit // 2))
    holders: dict[str, list[int]] = defaultdict(list)
    for index in range(limit // 2, len(texts)):
        for stem in stems(texts[index]):
            holders[stem].append(index)
    matches: list[tuple[int, float, int]] = []
    for query in queries:
        scores: dict[int, float] = Counter()  # type: ignore[assignment]
        for stem in sorted(stems(query)):
            if len(found := holders.get(stem, [])) <= limit:
                for index in found:
                    scores[index] += math.log(len(texts) / len(found))
        best = sorted(scores, key=lambda index: (-scores[index], index))[:3]
        matches += [(rank, -scores[index], index) for rank, index in enumerate(best)]
    chosen.update(dict.fromkeys(index for _, _, index in sorted(matches)))
    return sorted(list(chosen)[:limit])


def rules_shown(written: Sequence[Passage], instructions: Sequence[str], size: int) -> list[Passage]:
    """As many of the written rules as a request holds, with those that share most words with the instructions."""
    if not instructions:
        return []
    return [written[index] for index in shortlist([passage.text for passage in written], instructions, 2 * size)]


def rule_texts(shown: Sequence[Passage]) -> list[str]:
    return [plain(f"{passage.setting.lead[-60:]} {passage.text}") for passage in shown]


def file_of(number: int, shown: Sequence[Passage]) -> str:
    return shown[number - 1].place.file if 1 <= number <= len(shown) else ""
