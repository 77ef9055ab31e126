"""One job's use of an engine. It owns the transport, the cache, the budget and the job's request files.

This is the only way into `llm/` and `local/`. Each is imported when it is first needed, as both are slow to load.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from neonsoul.core.errors import EngineError
from neonsoul.core.evidence import Passage, People, Place
from neonsoul.core.progress import Progress, silent
from neonsoul.core.settings import Options
from neonsoul.core.state import AGENT, LOCAL, PROGRAM
from neonsoul.core.vocabulary import Speaker
from neonsoul.engines.checker import Checker
from neonsoul.engines.choice import EngineChoice
from neonsoul.engines.llm.agent import FileTransport
from neonsoul.engines.llm.budget import Budget
from neonsoul.engines.llm.checking import LanguageModelChecker
from neonsoul.engines.llm.client import FALLBACK, CachedClient, Request, Transport
from neonsoul.engines.llm.engine import LanguageModelEngine, estimate, extraction_request, passage_batches
from neonsoul.engines.llm.observing import LanguageModelObserver
from neonsoul.engines.llm.programs import program_for
from neonsoul.engines.llm.provider import Provider, price
from neonsoul.engines.llm.transport import Completer, LiveTransport
from neonsoul.engines.observer import Observer
from neonsoul.engines.protocol import Engine, Usage
from neonsoul.store.cache import Caches, open_caches, open_remark_cache
from neonsoul.store.requests import Job, RequestFolder
from neonsoul.store.workspace import Workspace

SCREEN_ABOVE = 1000  # passages; below this the screen would save a few requests and might cost a signal
_SAMPLE = "From now on I check a figure before I quote it."


@dataclass(frozen=True)
class Session:
    choice: EngineChoice
    options: Options
    caches: Caches
    requests: RequestFolder
    progress: Progress
    usage: Usage

    def engine(self, people: People, written: Sequence[Passage]) -> Engine:
        """For the soul. `written` are the rules of the hand-written files."""
        if self.choice.name == LOCAL:
            from neonsoul.engines.local.engine import LocalEngine

            return LocalEngine(people, written, self.caches, self.progress, self.usage)
        return LanguageModelEngine(self._client(), people, written, self.options.limits.batch_size)

    def checker(self, people: People) -> Checker:
        """For the rules of the files that hosts load."""
        if self.choice.name == LOCAL:
            from neonsoul.engines.local.rules.checking import LocalChecker

            return LocalChecker(people, self.caches, self.progress)
        return LanguageModelChecker(self._client(), people, self.options.limits.batch_size)

    def observer(self) -> Observer:
        """For the ledger, the graph and persona memory."""
        if self.choice.name == LOCAL:
            from neonsoul.engines.local.observer import LocalObserver

            return LocalObserver(self.progress)
        return LanguageModelObserver(self._client(), self.options.limits.batch_size)

    def _client(self) -> CachedClient:
        budget, progress = Budget(self.options.limits, self.usage), self.progress
        transport = _transport(self.choice, self.options, self.requests, budget)
        if self.choice.name == AGENT:
            progress = silent
        return CachedClient(self.choice.name, transport, budget, self.caches, progress)


@contextmanager
def open_session(
    workspace: Workspace, choice: EngineChoice, options: Options, job: Job, progress: Progress, usage: Usage
) -> Iterator[Session]:
    """The job's request files go when it ends well. They stay if it fails, or raises `RepliesPendingError`."""
    if job in ("soul", "check"):
        opened = open_caches(options.cache_dir or workspace.cache, rebuild=options.reset)
    else:
        opened = open_remark_cache(workspace.cache)
    requests = RequestFolder.of(workspace, job)
    with opened as caches:
        yield Session(choice, options, caches, requests, progress, usage)
    requests.clear()


@dataclass(frozen=True)
class _Refusal:
    """The transport of a model that nobody has named here. A run that has nothing to ask it still works."""

    model: str

    def ask(self, requests: Sequence[Request], accept: Callable[[Request, Any], None]) -> dict[Request, str]:
        raise EngineError(
            f"this soul was judged by {self.model}, which nobody has named on this machine; "
            f"pass `--model {self.model}` to send it the new passages, or {FALLBACK}"
        )


def _transport(choice: EngineChoice, options: Options, requests: RequestFolder, budget: Budget) -> Transport:
    if not choice.permitted:
        return _Refusal(choice.name)
    if choice.name == AGENT:
        return FileTransport(requests.path, budget)
    limits = options.limits
    completer: Completer = Provider(choice, limits.timeout)
    if choice.name.startswith(PROGRAM):
        completer = program_for(choice.name, limits.timeout)
    return LiveTransport(choice.name, completer, limits.concurrency, budget)


def check_limits(options: Options, usage: Usage) -> None:
    """Raise `LimitError` if no further request may start."""
    Budget(options.limits, usage).check()


def in_requests(options: Options, passages: Sequence[Passage]) -> list[list[Passage]]:
    """As a language model would be given them."""
    return passage_batches(passages, options.limits.batch_size)


def worth_judging(
    choice: EngineChoice, options: Options, passages: Sequence[Passage], people: People
) -> Sequence[Passage]:
    """Spare a language model the obvious noise of a large memory."""
    if not choice.is_language_model or not options.screen or len(passages) <= SCREEN_ABOVE:
        return passages
    from neonsoul.engines.local.screen import for_language_model

    return for_language_model(passages, people)


def why_screened(engine: str, passage: Passage, people: People, judged: int) -> str:
    """Why the engine never read a passage, if a screen took it out. `judged` is the number of all passages."""
    from neonsoul.engines.local import screen

    if engine == LOCAL:
        kept = screen.for_values([passage], people) or screen.for_rules([passage], people)
        return "" if kept else "its words look like noise to the screen"
    if judged > SCREEN_ABOVE and not screen.for_language_model([passage], people):
        return "its words look like noise, so it is kept from the model in a large run (--no-screen stops that)"
    return ""


def estimated_cost(
    choice: EngineChoice, options: Options, passages: Sequence[Passage], people: People
) -> tuple[Usage, float | None]:
    """What judging these would spend with an empty cache, and its price in US dollars if that is known."""
    usage = estimate(passages, people, options.limits.batch_size) if choice.is_language_model else Usage()
    return usage, cost_of(choice.name, usage.prompt_tokens, usage.completion_tokens)


def cost_of(engine: str, prompt_tokens: int, completion_tokens: int) -> float | None:
    """In US dollars. What the user's own agent costs depends on their plan."""
    if engine == AGENT or engine.startswith(PROGRAM):
        return None
    return price(engine, prompt_tokens, completion_tokens) if prompt_tokens else 0.0


def probe(workspace: Workspace, choice: EngineChoice, options: Options) -> str:
    """Try the engine on a sentence of our own, so that no memory is sent. Raises if it does not answer."""
    if choice.name == AGENT:
        return "is answered by the calling agent, so there is nothing to try"
    started = time.monotonic()
    if choice.name == LOCAL:
        from neonsoul.engines.local.engine import probe_models

        if missing := probe_models(_SAMPLE):
            return f"will download {' and '.join(missing)} when it first runs"
    else:
        request = extraction_request([Passage.at(Place("note.md", 1, 1, "", _SAMPLE), Speaker.AGENT)], People())
        transport = _transport(choice, options, RequestFolder.of(workspace, "soul"), Budget(options.limits, Usage()))
        if declined := transport.ask([request], lambda *_: None):
            raise EngineError(f"{choice.name} gave no answer ({declined[request]}); name another model")
    return f"answered in {time.monotonic() - started:.1f} s"
