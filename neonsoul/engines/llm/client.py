"""Requests to a language model, the user's bounds on them, and a client with a cache in front."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import jinja2
import msgspec

from neonsoul.core.errors import EngineError
from neonsoul.core.progress import Progress
from neonsoul.core.settings import Limits
from neonsoul.core.text import digest
from neonsoul.engines.llm.replies import schema_of
from neonsoul.engines.protocol import Usage
from neonsoul.store.cache import Caches, Layer

_RESUME = "nothing was changed, and the next run resumes from the cache"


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


class TooLargeError(EngineError):
    """A request or its reply did not fit the model. Smaller batches may."""


class Transport(Protocol):
    def ask(self, requests: Sequence[Request], accept: Callable[[Request, Any], None]) -> None:
        """Call `accept`, in this thread, with each checked reply as it comes. Raise if any request has none."""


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


class Budget:
    def __init__(self, limits: Limits, usage: Usage) -> None:
        self._limits = limits
        self._usage = usage
        self._started = time.monotonic()
        self._lock = threading.Lock()

    @property
    def remaining(self) -> int | None:
        return None if self._limits.max_requests is None else self._limits.max_requests - self._usage.requests

    def check(self, wait: float = 0.0) -> None:
        """Raise unless one more request may start, `wait` seconds from now."""
        if self.remaining is not None and self.remaining <= 0:
            raise EngineError(f"more requests are needed than --max-requests {self._limits.max_requests}; {_RESUME}")
        allowed = self._limits.time_budget
        if allowed is not None and time.monotonic() + wait - self._started > allowed:
            raise EngineError(f"the --time-budget of {allowed / 60:g} minutes ran out; {_RESUME}")

    def spend(self) -> None:
        with self._lock:
            self.check()
            self._usage.requests += 1

    def record(self, prompt_tokens: int, completion_tokens: int) -> None:
        with self._lock:
            self._usage.prompt_tokens += prompt_tokens
            self._usage.completion_tokens += completion_tokens


class CachedClient:
    def __init__(self, model: str, transport: Transport, caches: Caches, progress: Progress) -> None:
        self.model = model
        self.transport = transport
        self.caches = caches
        self.progress = progress

    def replies(self, stage: str, requests: Sequence[Request]) -> list[Any]:
        """One reply for each request, in order. Each is cached as it arrives."""
        cached = {request.id: self._layer(request).get(self._key(request), request.shape) for request in requests}
        known: dict[str, object] = {key: reply for key, reply in cached.items() if reply is not None}
        missing = list({request.id: request for request in requests if request.id not in known}.values())

        def accept(request: Request, reply: object) -> None:
            self._layer(request).put({self._key(request): reply})
            known[request.id] = reply
            self.progress(stage, len(known), len(requests))

        if missing:
            self.progress(stage, len(known), len(requests))
            self.transport.ask(missing, accept)
        return [known[request.id] for request in requests]

    def _layer(self, request: Request) -> Layer:
        return self.caches.tension if request.kind == "compose" else self.caches.compression

    def _key(self, request: Request) -> str:
        return digest(self.model, request.prompt, size=32)
