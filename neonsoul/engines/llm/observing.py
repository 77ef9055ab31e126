"""Asking a language model what a user's sentences show, and which of them repeat or reverse others."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, groupby
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.text import clip, digest, one_line
from neonsoul.engines.llm.batches import in_batches, shortlist
from neonsoul.engines.llm.client import Batch, CachedClient, Request, prompt_version
from neonsoul.engines.observer import (
    OWNER,
    Claim,
    Observed,
    Relation,
    RelationKind,
    Remark,
    RemarkKind,
    Scope,
    Sentence,
)

_STAGE = "Reading conversations"
_LONGEST = 240
_SHOWN_BEFORE = 6  # sentences
_Part = tuple[Sequence[Sentence], Sequence[str]]  # of one conversation, small enough for a request


class FoundRemark(Struct):
    sentence: int
    kind: RemarkKind
    statement: str
    valence: float
    feeling: str
    topic: str
    detail_level: Literal["none", "low", "medium", "high"]
    tone: str
    reflection: str
    confidence: float
    scope: Scope
    permits: bool = False


class FoundSummary(Struct):
    conversation: int
    summary: str


class Observations(Struct):
    remarks: list[FoundRemark]
    summaries: list[FoundSummary]


class FoundRelation(Struct):
    later: int
    earlier: int
    relation: RelationKind


class Relations(Struct):
    relations: list[FoundRelation]


class LanguageModelObserver:
    def __init__(self, client: CachedClient, size: int) -> None:
        self._client, self._size = client, size

    def observe(self, talks: Sequence[_Part]) -> list[Observed]:
        """Answers are cached by conversation, so the ledger and the graph ask once between them."""
        cut = [[(part, traits) for part in _parts(said, self._size)] for said, traits in talks]
        cache, version = self._client.caches.generalization, prompt_version("observe")

        def key(part: _Part) -> str:
            return digest(self._client.model, version, *(sentence.key for sentence in part[0]), size=32)

        known = {key(part): kept for parts in cut for part in parts if (kept := cache.get(key(part), Observed))}
        missing = [part for parts in cut for part in parts if key(part) not in known]
        batches = in_batches(missing, self._size, lambda part: "".join(f"{s.text}{s.after:<80}" for s in part[0]))
        for batch, reply in self._client.replies(
            _STAGE, list(map(Batch, batches)), lambda batch: _request(batch.items), lambda _: "a conversation"
        ):
            answers = dict(zip(map(key, batch.items), _observed(batch.items, reply), strict=True))
            cache.put(answers)
            known |= answers
        found = [[known[key(part)] for part in parts if key(part) in known] for parts in cut]
        return [
            Observed(tuple(r for one in each for r in one.remarks), next((o.summary for o in each if o.summary), ""))
            for each in found
        ]

    def relate(self, lists: Sequence[tuple[Sequence[Claim], int]]) -> list[list[Relation]]:
        """An item of a batch is a new claim: the number of its list, and its own."""

        def shown(batch: Batch[tuple[int, int]]) -> dict[int, Claim]:
            if not batch.items:
                return {}
            (number, start), stop = batch.items[0], batch.items[-1][1] + 1
            claims = lists[number][0]
            texts = [f"{claim.kind}: {claim.text}" for claim in claims]
            earlier = shortlist(texts[:start], texts[start:stop], 2 * batch.size)
            return {index: claims[index] for index in (*earlier, *range(start, stop))}

        def build(batch: Batch[tuple[int, int]]) -> Request:
            rows = [
                {"entry": index + 1, "kind": claim.kind, "text": claim.text, "new": index >= batch.items[0][1]}
                for index, claim in shown(batch).items()
            ]
            return Request.build("relate", Relations, rows=rows)

        batches = [
            Batch([(number, index) for index in range(start, min(start + self._size, len(claims)))], self._size)
            for number, (claims, first) in enumerate(lists)
            if len(claims) > 1
            for start in range(first, len(claims), self._size)
        ]
        relations = [list[Relation]() for _ in lists]
        for batch, reply in self._client.replies("Comparing entries", batches, build, lambda _: "an entry's repeats"):
            (number, start), indices = batch.items[0], shown(batch).keys()
            found = (Relation(r.later - 1, r.earlier - 1, r.relation) for r in reply.relations)
            relations[number] += [
                r for r in found if {r.later, r.earlier} <= indices and r.later >= start and r.earlier < r.later
            ]
        return relations


def _parts(said: Sequence[Sentence], size: int) -> list[list[Sentence]]:
    """A conversation is cut only between turns, and each part is shown the turns just before it."""
    turns = [list(turn) for _, turn in groupby(said, lambda sentence: sentence.turn)]
    parts: list[list[Sentence]] = []
    for some in in_batches(turns, size // 2, lambda turn: "".join(s.text + s.after for s in turn)):
        before = parts[-1][-_SHOWN_BEFORE:] if parts and not some[0][0].place else []
        parts.append([*(replace(sentence, seen=True) for sentence in before), *chain(*some)])
    return [part for part in parts if not all(sentence.seen for sentence in part)]


def _request(batch: Sequence[_Part]) -> Request:
    rows: list[dict[str, object]] = []
    count, place = 0, ""
    for number, (sentences, traits) in enumerate(batch, 1):
        rows.append({"conversation": number, "agent_traits": list(traits)})
        for _, same_turn in groupby(sentences, lambda sentence: sentence.turn):
            turn = list(same_turn)
            if turn[0].place != place or not place:
                place = turn[0].place
                rows.append({"note": place} if place else {"agent_said": turn[0].after})
            for sentence in turn:
                count += 1
                rows.append({"earlier": sentence.text} if sentence.seen else {"sentence": count, "text": sentence.text})
    return Request.build("observe", Observations, rows=rows)


def _observed(batch: Sequence[_Part], reply: Observations) -> list[Observed]:
    numbered = dict(enumerate(((n, s) for n, (sentences, _) in enumerate(batch, 1) for s in sentences), 1))
    remarks: dict[int, list[Remark]] = defaultdict(list)
    distinct = {(found.sentence, found.statement): found for found in reply.remarks}  # a run-on sentence gives several
    for (number, _), found in sorted(distinct.items(), key=lambda pair: pair[0][0]):
        if number in numbered and not numbered[number][1].seen and _plain(found.statement):
            conversation, sentence = numbered[number]
            remarks[conversation].append(_remark(sentence, found))
    summaries = {found.conversation: _plain(found.summary, 2 * _LONGEST) for found in reply.summaries}
    return [Observed(tuple(remarks[number]), summaries.get(number, "")) for number in range(1, len(batch) + 1)]


def _remark(sentence: Sentence, found: FoundRemark) -> Remark:
    return Remark(
        sentence.key,
        found.kind,
        _plain(found.statement).replace(OWNER, "the user"),
        valence=max(-1.0, min(found.valence, 1.0)),
        feeling=_plain(found.feeling, 40).lower(),
        topic=_plain(found.topic, 40).lower(),
        detail="" if found.detail_level == "none" else found.detail_level,
        tone=_plain(found.tone, 40).lower(),
        reflection=_plain(found.reflection).replace(OWNER, "the user"),
        confidence=max(0.0, min(found.confidence, 1.0)),
        scope=found.scope,
        permits=found.permits,
    )


def _plain(text: str, limit: int = _LONGEST) -> str:
    return clip(one_line(text), limit)
