"""Asking a language model what a user's sentences show, and which of them repeat or reverse others."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from neonsoul.core.text import clip, digest, one_line
from neonsoul.engines.llm.batches import in_batches, shortlist
from neonsoul.engines.llm.client import Batch, CachedClient, Request, prompt_version
from neonsoul.engines.observer import Claim, Observed, Relation, Remark, RemarkKind, Sentence

_STAGE = "Reading conversations"
_LONGEST = 240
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
    scope: Literal["everywhere", "project"]


class FoundSummary(Struct):
    conversation: int
    summary: str


class Observations(Struct):
    remarks: list[FoundRemark]
    summaries: list[FoundSummary]


class FoundRelation(Struct):
    later: int
    earlier: int
    relation: Literal["same", "reverses"]


class Relations(Struct):
    relations: list[FoundRelation]


class LanguageModelObserver:
    def __init__(self, client: CachedClient, size: int) -> None:
        self._client, self._size = client, size

    def observe(self, talks: Sequence[_Part]) -> list[Observed]:
        """Answers are cached by conversation, so the ledger and the graph ask once between them."""
        cut = [
            [(part, traits) for part in in_batches(said, self._size, lambda s: s.text + s.after)]
            for said, traits in talks
        ]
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
            found = (Relation(r.later - 1, r.earlier - 1, r.relation == "reverses") for r in reply.relations)
            relations[number] += [
                r for r in found if {r.later, r.earlier} <= indices and r.later >= start and r.earlier < r.later
            ]
        return relations


def _request(batch: Sequence[_Part]) -> Request:
    rows: list[dict[str, object]] = []
    count = 0
    for number, (sentences, traits) in enumerate(batch, 1):
        rows.append({"conversation": number, "agent_traits": list(traits)})
        for sentence in sentences:
            if sentence.after:
                rows.append({"agent_said": sentence.after})
            rows.append({"sentence": (count := count + 1), "text": sentence.text})
    return Request.build("observe", Observations, rows=rows)


def _observed(batch: Sequence[_Part], reply: Observations) -> list[Observed]:
    numbered = dict(enumerate(((n, s) for n, (sentences, _) in enumerate(batch, 1) for s in sentences), 1))
    remarks: dict[int, list[Remark]] = defaultdict(list)
    for number, found in sorted({found.sentence: found for found in reply.remarks}.items()):
        if number in numbered and (statement := _plain(found.statement)):
            conversation, sentence = numbered[number]
            feeling, topic, tone = (_plain(text, 40).lower() for text in (found.feeling, found.topic, found.tone))
            detail = "" if found.detail_level == "none" else found.detail_level
            valence = max(-1.0, min(found.valence, 1.0))
            rest = _plain(found.reflection), max(0.0, min(found.confidence, 1.0)), found.scope == "everywhere"
            remark = Remark(sentence.key, found.kind, statement, valence, feeling, topic, detail, tone, *rest)
            remarks[conversation].append(remark)
    summaries = {found.conversation: _plain(found.summary, 2 * _LONGEST) for found in reply.summaries}
    return [Observed(tuple(remarks[number]), summaries.get(number, "")) for number in range(1, len(batch) + 1)]


def _plain(text: str, limit: int = _LONGEST) -> str:
    return clip(one_line(text), limit)
