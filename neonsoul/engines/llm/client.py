"""Requests to a language model, and a client that caches replies and splits what the model declines."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import jinja2
import msgspec

from neonsoul.core.errors import EngineError
from neonsoul.core.progress import Progress
from neonsoul.core.text import digest
from neonsoul.engines.llm.budget import Budget
from neonsoul.engines.llm.replies import schema_of
from neonsoul.store.cache import Caches, Layer

T = TypeVar("T")
FALLBACK = "`--model local` judges only the new passages, with no key"
_SMALLEST = 8


@dataclass(frozen=True)
class Request:
    kind: str
    prompt: str  # the whole of it, with the reply's schema
    shape: type[msgspec.Struct]

    @classmethod
    def build(cls, kind: str, shape: type[msgspec.Struct], **values: object) -> "Request":
        prompt = _prompts().get_template(f"{kind}.md.j2").render(schema=schema_of(shape), **values)
        return cls(kind, prompt, shape)

    @property
    def id(self) -> str:
        return f"{self.kind}-{digest(self.prompt, size=10)}"


@dataclass(frozen=True)
class Batch(Generic[T]):
    """What one request asks about. `size` bounds what it shows beside that, such as the known principles."""

    items: Sequence[T]
    size: int = 0
    part: tuple[int, ...] = ()  # where it stands among all that is asked

    def smaller(self) -> "list[Batch[T]]":
        """What to ask in its place, or nothing if it is as small as can be."""
        if half := len(self.items) // 2:
            size = max(self.size // 2, min(self.size, _SMALLEST))
            return [Batch(self.items[:half], size, (*self.part, 0)), Batch(self.items[half:], size, (*self.part, 1))]
        return [Batch(self.items, _SMALLEST, self.part)] if self.size > _SMALLEST else []


class Transport(Protocol):
    def ask(self, requests: Sequence[Request], accept: Callable[[Request, Any], None]) -> dict[Request, str]:
        """Call `accept`, in this thread, with each checked reply as it comes.

        Returns the requests that the model refused or that were too large for it, each with the cause. Raises if any
        other has no reply.
        """


def prompt_version(kind: str) -> str:
    """Changes whenever the prompt's text does."""
    environment = _prompts()
    assert environment.loader is not None
    return digest(*(environment.loader.get_source(environment, f"{name}.md.j2")[0] for name in (kind, "reply")))


@cache
def _prompts() -> jinja2.Environment:
    package = Path(__file__).parents[2]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([package / "prompts", package.parent / "prompts"]),  # a wheel, or a checkout
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    # Memory enters a prompt only as JSON on one line, so it can't pass for our instructions or for another record.
    environment.filters["json"] = lambda value: json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return environment


@dataclass
class CachedClient:
    model: str
    transport: Transport
    budget: Budget
    caches: Caches
    progress: Progress

    def ask(
        self,
        batches: Sequence[Batch[T]],
        build: Callable[[Batch[T]], Request],
        accept: Callable[[Batch[T], Any], None],
        name: Callable[[T], str],
    ) -> None:
        """Ask without the cache. A declined batch is split until the item at fault stands alone, and is then named."""
        while batches:
            asked = [(batch, build(batch)) for batch in batches]

            def take(request: Request, reply: object, asked: list[tuple[Batch[T], Request]] = asked) -> None:
                for batch in (batch for batch, own in asked if own == request):
                    accept(batch, reply)

            requests = list(dict.fromkeys(request for _, request in asked))
            declined = self.transport.ask(requests, take)
            if len(declined) == len(requests):
                self._try_without_memory(build(Batch(())))
            batches = []
            for batch, request in (pair for pair in asked if pair[1] in declined):
                batches += batch.smaller()
                if not batch.smaller():
                    warning = f"{self.model} gave no answer about {name(batch.items[0])} ({declined[request]})"
                    self.budget.usage.declined.append(f"{warning}, so the run went on without it")

    def replies(
        self, stage: str, batches: Sequence[Batch[T]], build: Callable[[Batch[T]], Request], name: Callable[[T], str]
    ) -> list[tuple[Batch[T], Any]]:
        """Each batch, or its parts, with the reply, in order. Each reply is cached as it arrives."""
        batches = [Batch(batch.items, batch.size, (number,)) for number, batch in enumerate(batches)]
        answered: list[tuple[Batch[T], Any]] = []
        missing = []
        for batch, request in zip(batches, map(build, batches), strict=True):
            if (reply := self._layer(request).get(self._key(request), request.shape)) is None:
                missing.append(batch)
            else:
                answered.append((batch, reply))

        def accept(batch: Batch[T], reply: object) -> None:
            request = build(batch)
            self._layer(request).put({self._key(request): reply})
            answered.append((batch, reply))
            self.progress(stage, min(len(answered), len(batches)), len(batches))

        if missing:
            self.progress(stage, len(answered), len(batches))
            self.ask(missing, build, accept, name)
        return sorted(answered, key=lambda pair: pair[0].part)

    def _try_without_memory(self, empty: Request) -> None:
        """If the model declines a request with nothing in it, no passage is at fault, and splitting won't help."""
        if declined := self.transport.ask([empty], lambda *_: None):
            raise EngineError(
                f"{self.model} can't do this job ({declined[empty]}); try again, name another model, or {FALLBACK}"
            )

    def _layer(self, request: Request) -> Layer:
        return self.caches.tension if request.kind == "compose" else self.caches.compression

    def _key(self, request: Request) -> str:
        return digest(self.model, request.prompt, size=32)
