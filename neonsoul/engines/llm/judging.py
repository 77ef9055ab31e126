"""Asking a language model which passages are signals."""

from collections.abc import Sequence

from neonsoul.core.evidence import Passage, People
from neonsoul.core.text import digest
from neonsoul.engines.llm.asker import Asker
from neonsoul.engines.llm.batches import in_batches
from neonsoul.engines.llm.replies import Extraction
from neonsoul.engines.llm.requests import Request, prompt_version
from neonsoul.engines.protocol import Judgement

_STAGE = "Judging passages"


def extraction_request(batch: Sequence[Passage], people: People) -> Request:
    rows: list[dict[str, object]] = []
    last = None
    for number, passage in enumerate(batch, 1):
        if (where := (passage.place.file, passage.setting.headings)) != last:
            rows.append({"file": where[0].rsplit("../")[-1], "under": where[1]})
            last = where
        spoken = {"speaker": "user"} if passage.speaker == "user" else {}
        rows.append({"passage": number, **spoken, "text": passage.text})
    return Request.build("extract", Extraction, rows=rows, people=people)


def passage_batches(passages: Sequence[Passage], size: int) -> list[list[Passage]]:
    return in_batches(passages, size, lambda passage: passage.text)


def judge(asker: Asker, passages: Sequence[Passage], people: People, size: int) -> dict[str, Judgement]:
    """Answers are cached passage by passage, so they hold however the next run cuts its batches."""
    cache, version = asker.caches.generalization, prompt_version("extract")
    keys = {passage.key: digest(asker.model, version, passage.speaker, passage.text, size=32) for passage in passages}
    known = {key: found for key in keys if (found := cache.get(keys[key], list[Judgement])) is not None}
    # Batches are cut before the cached passages leave them, so that a waiting request keeps its id.
    batches = [rest for batch in passage_batches(passages, size) if (rest := [p for p in batch if p.key not in known])]
    asked = {extraction_request(batch, people): batch for batch in batches}

    def accept(request: Request, reply: Extraction) -> None:
        found = {
            s.passage: [Judgement(s.quote, s.subject, s.dimension, s.provenance, s.lesson, s.recital)]
            for s in reversed(reply.signals)
        }
        answers = {passage.key: found.get(number, []) for number, passage in enumerate(asked[request], 1)}
        cache.put({keys[key]: answer for key, answer in answers.items()})
        known.update(answers)
        asker.progress(_STAGE, len(known), len(passages))

    if asked:
        asker.progress(_STAGE, len(known), len(passages))
        asker.transport.ask(list(asked), accept)
    return {key: found[0] for key, found in known.items() if found}
