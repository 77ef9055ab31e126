"""The engine of a run, which is loaded only when there is something to judge."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from neonsoul.core.errors import EngineError
from neonsoul.core.evidence import Passage, People, Place, Principle, Signal
from neonsoul.core.progress import Progress, silent
from neonsoul.core.soul import Candidate
from neonsoul.core.state import AGENT, LOCAL
from neonsoul.core.vocabulary import Speaker
from neonsoul.engines.llm.asker import Asker
from neonsoul.engines.llm.budget import Budget
from neonsoul.engines.llm.engine import LanguageModelEngine
from neonsoul.engines.llm.files import FileTransport
from neonsoul.engines.llm.judging import extraction_request
from neonsoul.engines.llm.observing import LanguageModelObserver
from neonsoul.engines.llm.provider import FALLBACK, ProviderTransport
from neonsoul.engines.llm.requests import Transport
from neonsoul.engines.observer import Observer
from neonsoul.engines.protocol import Engine, Grouping, Judgement, Portrait, Usage
from neonsoul.run.survey import Survey
from neonsoul.sources.written import written_passages
from neonsoul.store.cache import Caches, Layer

SCREEN_ABOVE = 1000  # passages; below this the screen would save a few requests and might cost a signal


class ChosenEngine:
    def __init__(self, survey: Survey, people: People, caches: Caches, progress: Progress, usage: Usage) -> None:
        self._survey = survey
        self._people = people
        self._caches = caches
        self._progress = progress
        self._usage = usage

    def judge(self, passages: Sequence[Passage]) -> dict[str, list[Judgement]]:
        if not passages:
            return {}
        kept = worth_asking(self._survey, self._people, passages)
        self._usage.screened_out += len(passages) - len(kept)
        return self._engine.judge(kept)

    def group(self, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle]) -> Grouping:
        return self._engine.group(fresh, settled, principles)

    def covering(self, instructions: Sequence[Principle]) -> dict[str, str]:
        return self._engine.covering(instructions)

    def portray(self, axioms: Sequence[Candidate]) -> Portrait:
        return self._engine.portray(axioms)

    def twins(
        self, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
    ) -> dict[str, str]:
        return self._engine.twins(axioms, forgotten, signals)

    @cached_property
    def _engine(self) -> Engine:
        survey, choices, limits = self._survey, self._survey.choices, self._survey.options.limits
        people, written = self._people, written_passages(survey.written)
        if choices.judge == LOCAL:
            from neonsoul.engines.local.engine import LocalEngine

            return LocalEngine(people, written, self._caches, self._progress, self._usage)
        transport = _transport(survey, self._usage)
        asker = Asker(choices.judge, transport, self._caches, silent if choices.judge == AGENT else self._progress)
        return LanguageModelEngine(asker, people, written, limits.batch_size)


def chosen_observer(survey: Survey, cache: Layer, requests: Path, progress: Progress, usage: Usage) -> Observer:
    """The same engine, for the ledger and the graph."""
    judge = survey.choices.judge
    if judge == LOCAL:
        from neonsoul.engines.local.observing import LocalObserver

        return LocalObserver(progress)
    transport = _transport(survey, usage, requests)
    asker = Asker(judge, transport, Caches(cache, cache, cache), silent if judge == AGENT else progress)
    return LanguageModelObserver(asker, survey.options.limits.batch_size)


def _transport(survey: Survey, usage: Usage, requests: Path | None = None) -> Transport:
    choices, limits = survey.choices, survey.options.limits
    if not choices.permitted:
        raise EngineError(
            f"this soul was judged by {choices.judge}, which nobody has named on this machine; "
            f"pass `--model {choices.judge}` to send it the new passages, or {FALLBACK}"
        )
    if choices.judge == AGENT:
        return FileTransport(requests or survey.workspace.requests, Budget(limits, usage))
    return ProviderTransport(choices.judge, choices.api_base, limits, Budget(limits, usage))


def probe(survey: Survey) -> str:
    """Try the engine on a sentence of our own, so that no memory is sent. Raises if it does not answer."""
    if survey.choices.judge == AGENT:
        return "is answered by the calling agent, so there is nothing to try"
    started, sample = time.monotonic(), "From now on I check a figure before I quote it."
    if survey.choices.judge == LOCAL:
        from neonsoul.engines.local.hub import present
        from neonsoul.engines.local.parts import READER, VALUES

        folders = {part: present(part.base) for part in (READER, VALUES)}
        if missing := [part.base for part, folder in folders.items() if not folder]:
            return f"will download {' and '.join(missing)} when it first runs"
        from neonsoul.engines.local.encoder import load_encoder

        for part, folder in folders.items():
            next(load_encoder(part, folder).encode([sample]))
    else:
        request = extraction_request([Passage.at(Place("note.md", 1, 1, "", sample), Speaker.AGENT)], People())
        _transport(survey, Usage()).ask([request], lambda *_: None)
    return f"answered in {time.monotonic() - started:.1f} s"


def worth_asking(survey: Survey, people: People, passages: Sequence[Passage]) -> Sequence[Passage]:
    """Spare a language model the obvious noise of a large memory."""
    if survey.choices.judge == LOCAL or not survey.options.screen or len(passages) <= SCREEN_ABOVE:
        return passages
    from neonsoul.engines.local.screen import for_language_model

    return for_language_model(passages, people)
