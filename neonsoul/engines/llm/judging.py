"""Asking a language model which passages are signals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from neonsoul.core.evidence import SURE_FORCE, Passage, People
from neonsoul.core.text import digest
from neonsoul.core.vocabulary import Speaker
from neonsoul.engines.llm.asker import Asker
from neonsoul.engines.llm.batches import in_batches
from neonsoul.engines.llm.replies import Extraction
from neonsoul.engines.llm.requests import Request, prompt_version
from neonsoul.engines.protocol import Judgement

_STAGE = "Judging passages"
_FORCE_OF_WEIGHT = (0, SURE_FORCE - 15, SURE_FORCE + 10, 90)


def extraction_request(batch: Sequence[Passage], people: People) -> Request:
    return Request.build("extract", Extraction, rows=list(_rows(batch)), people=people)


def _rows(batch: Sequence[Passage]) -> Iterator[object]:
    """The passages, and before each what has changed in where they stand."""
    last: dict[str, str] = {}
    for item, numbered in groupby(enumerate(batch, 1), lambda pair: pair[1].setting.item):
        parts = list(numbered)
        if item and " ".join(passage.text for _, passage in parts) != item:
            yield {"whole item": item}
        for number, passage in parts:
            where = _where(passage)
            if where["file"] != last.get("file"):
                last = dict.fromkeys(where, "")
            if changed := {name: value for name, value in where.items() if value != last[name]}:
                yield changed
            last = where
            speaker = ["user"] if passage.speaker is Speaker.USER else ["agent"] if passage.setting.reply else []
            yield [number, *speaker, passage.text]


def _where(passage: Passage) -> dict[str, str]:
    place, setting = passage.place, passage.setting
    file, day = place.file.rsplit("../")[-1], str(place.day or "")
    under = " > ".join(filter(None, (setting.headings, setting.lead, "(quoted)" if setting.quoted else "")))
    return {"file": file, "date": "" if day in file else day, "front matter": setting.front_matter, "under": under}


def passage_batches(passages: Sequence[Passage], size: int) -> list[list[Passage]]:
    return in_batches(passages, size, lambda passage: passage.text)


def judge(asker: Asker, passages: Sequence[Passage], people: People, size: int) -> dict[str, list[Judgement]]:
    """Answers are cached passage by passage, so they hold however the next run cuts its batches."""
    cache, common = asker.caches.generalization, (asker.model, prompt_version("extract"), *people.owners)
    keys = {p.key: digest(*common, p.speaker, p.text, repr(p.setting), size=32) for p in passages}
    known = {key: found for key in keys if (found := cache.get(keys[key], list[Judgement])) is not None}
    # Batches are cut before the cached passages leave them, so that a waiting request keeps its id.
    batches = [rest for batch in passage_batches(passages, size) if (rest := [p for p in batch if p.key not in known])]
    asked = {extraction_request(batch, people): batch for batch in batches}

    def accept(request: Request, reply: Extraction) -> None:
        found = defaultdict(list)
        for s in reply.signals:
            force = _FORCE_OF_WEIGHT[min(max(s.instruction, 0), 3)]
            found[s.passage].append(
                Judgement(s.quote, s.subject, s.dimension, s.provenance, s.lesson, s.recital, force)
            )
        answers = {passage.key: found[number] for number, passage in enumerate(asked[request], 1)}
        cache.put({keys[key]: answer for key, answer in answers.items()})
        known.update(answers)
        asker.progress(_STAGE, len(known), len(passages))

    if asked:
        asker.progress(_STAGE, len(known), len(passages))
        asker.transport.ask(list(asked), accept)
    return {key: found for key, found in known.items() if found}
