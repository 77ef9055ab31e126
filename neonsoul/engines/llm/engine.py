"""The engine that puts each judgement about the soul to a language model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from neonsoul.core.errors import JudgingStoppedError, LimitError
from neonsoul.core.evidence import SURE_FORCE, Passage, People, Principle, Signal, SummaryLine, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.text import count_tokens, digest
from neonsoul.core.vocabulary import Speaker, Stance
from neonsoul.engines.llm import grouping
from neonsoul.engines.llm.batches import file_of, in_batches, rule_texts, rules_shown
from neonsoul.engines.llm.client import Batch, CachedClient, Request, prompt_version
from neonsoul.engines.llm.grouping import signals_a_request
from neonsoul.engines.llm.replies import Composition, Covers, Extraction, FoundSummary
from neonsoul.engines.protocol import Grouping, Judgement, Usage, Wordings

_STAGE = "Judging passages"
_FORCE_OF_WEIGHT = (0, SURE_FORCE - 15, SURE_FORCE + 10, 90)
_DOUBTS_SHOWN = 2
# The extraction prompts are counted. The rest is a guess from the recorded run on the demo workspace.
_SIGNAL_SHARE = 0.25  # between the demo workspace (0.43) and a real development log (0.07)
_TOKENS_TO_REPORT_A_SIGNAL = 65
_TOKENS_TO_SHOW_A_SIGNAL = 25
_TOKENS_TO_PLACE_A_SIGNAL = 15
_WORDING_PROMPT, _WORDING_REPLY = 2200, 750


class LanguageModelEngine:
    def __init__(self, client: CachedClient, people: People, written: Sequence[Passage], batch_size: int) -> None:
        self._client = client
        self._people = people
        self._written = written
        self._size = batch_size

    def judge(self, passages: Sequence[Passage]) -> dict[str, list[Judgement]]:
        return _judge(self._client, passages, self._people, self._size)

    def group(self, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle]) -> Grouping:
        return grouping.group(self._client, fresh, settled, principles, self._written, self._size)

    def covering(self, instructions: Sequence[Principle]) -> dict[str, str]:
        return _covering(self._client, instructions, self._written, self._size)

    def word(self, axioms: Sequence[Candidate]) -> Wordings:
        return _word(self._client, axioms, self._people)

    def match_forgotten(
        self, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
    ) -> dict[str, str]:
        return grouping.match_forgotten(self._client, axioms, forgotten, self._size)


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


def _judge(client: CachedClient, passages: Sequence[Passage], people: People, size: int) -> dict[str, list[Judgement]]:
    """Answers are cached passage by passage, so they hold however the next run cuts its batches."""
    cache, common = client.caches.generalization, (client.model, prompt_version("extract"), *people.owners)
    keys = {p.key: digest(*common, p.speaker, p.text, repr(p.setting), size=32) for p in passages}
    known = {key: found for key in keys if (found := cache.get(keys[key], list[Judgement])) is not None}
    # Batches are cut before the cached passages leave them, so that a waiting request keeps its id.
    batches = [rest for batch in passage_batches(passages, size) if (rest := [p for p in batch if p.key not in known])]

    def build(batch: Batch[Passage]) -> Request:
        return extraction_request(batch.items, people)

    def accept(batch: Batch[Passage], reply: Extraction) -> None:
        found = defaultdict(list)
        for s in reply.signals:
            force = _FORCE_OF_WEIGHT[min(max(s.instruction, 0), 3)]
            found[s.passage].append(
                Judgement(s.quote, s.subject, s.dimension, s.provenance, s.lesson, s.recital, force)
            )
        answers = {passage.key: found[number] for number, passage in enumerate(batch.items, 1)}
        cache.put({keys[key]: answer for key, answer in answers.items()})
        known.update(answers)
        client.progress(_STAGE, len(known), len(passages))

    if batches:
        client.progress(_STAGE, len(known), len(passages))
    try:
        with client.budget.keeping_back():
            client.ask(list(map(Batch, batches)), build, accept, lambda passage: passage.place.name)
    except LimitError as error:
        raise JudgingStoppedError(str(error), set(known)) from None
    return {key: found for key, found in known.items() if found}


def _covering(
    client: CachedClient, instructions: Sequence[Principle], written: Sequence[Passage], size: int
) -> dict[str, str]:
    def shown(batch: Batch[Principle]) -> list[Passage]:
        return rules_shown(written, [principle.text for principle in batch.items], batch.size)

    def build(batch: Batch[Principle]) -> Request:
        texts = [principle.text for principle in batch.items]
        return Request.build("cover", Covers, instructions=texts, written=rule_texts(shown(batch)))

    batches = [Batch(instructions[start : start + size], size) for start in range(0, len(instructions), size)]
    replies = client.replies("Comparing with the hand-written files", batches, build, lambda principle: principle.id)
    return {
        batch.items[found.instruction - 1].key: file_of(found.rule, shown(batch))
        for batch, reply in replies
        for found in reply.covered
        if 1 <= found.instruction <= len(batch.items)
    }


def _word(client: CachedClient, axioms: Sequence[Candidate], people: People) -> Wordings:
    """The axioms are one item, since the essence and the tensions are about all of them."""
    keys = {number: axiom.principle.key for number, axiom in enumerate(axioms, 1)}
    rows = [_row(number, axiom) for number, axiom in enumerate(axioms, 1)]

    def build(batch: Batch[list[dict[str, object]]]) -> Request:
        return Request.build("compose", Composition, axioms=rows if batch.items else [], people=people)

    def statement(found: FoundSummary) -> SummaryLine:
        return SummaryLine(tuple(keys.get(number, "") for number in found.axioms), found.text)

    replies = client.replies("Wording axioms", [Batch([rows])], build, lambda _: "the axioms' details")
    if not replies:
        return Wordings({}, None, ())
    reply = replies[0][1]
    wordings = {keys[w.axiom]: Wording(w.notation, w.section, w.detail) for w in reply.wordings if w.axiom in keys}
    return Wordings(wordings, statement(reply.essence), tuple(map(statement, reply.tensions)))


def _row(number: int, axiom: Candidate) -> dict[str, object]:
    """A detail comes from the linked line alone. Private lines are held back, because the reply is committed."""
    row: dict[str, object] = {"axiom": number, "text": axiom.principle.text}
    if axiom.principle.wording:
        row["worded"] = True
    elif not axiom.source.place.private:
        row["line"] = axiom.source.place.quote
    doubts = [c for c in axiom.counted if c.sure and c.stance is Stance.QUESTION and not c.place.private]
    if doubts:
        row["doubts"] = [c.signal.lesson or c.place.quote for c in doubts[:_DOUBTS_SHOWN]]
    return row


def estimate(passages: Sequence[Passage], people: People, size: int) -> Usage:
    if not passages:
        return Usage()
    prompts = [extraction_request(batch, people).prompt for batch in passage_batches(passages, size)]
    signals = max(1, round(len(passages) * _SIGNAL_SHARE))
    groupings = -(-signals // signals_a_request(size))
    return Usage(
        requests=len(prompts) + groupings + (groupings > 2) + 1,
        prompt_tokens=sum(map(count_tokens, prompts)) + signals * _TOKENS_TO_SHOW_A_SIGNAL + _WORDING_PROMPT,
        completion_tokens=signals * (_TOKENS_TO_REPORT_A_SIGNAL + _TOKENS_TO_PLACE_A_SIGNAL) + _WORDING_REPLY,
    )
