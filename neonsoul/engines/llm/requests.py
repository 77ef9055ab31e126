"""A request to a language model, and the two ways of getting it answered."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import jinja2
import msgspec

from neonsoul.core.errors import EngineError
from neonsoul.core.text import digest
from neonsoul.engines.llm.replies import schema_of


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
