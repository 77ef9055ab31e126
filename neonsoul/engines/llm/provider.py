"""A language model through litellm, and what each of its faults calls for."""

import gc
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from functools import cache
from types import ModuleType
from typing import Any

from neonsoul.core.errors import EngineError, LimitError
from neonsoul.core.text import count_tokens
from neonsoul.engines.choice import EngineChoice
from neonsoul.engines.llm.budget import RESUME
from neonsoul.engines.llm.client import FALLBACK, Request
from neonsoul.engines.llm.replies import schema_of
from neonsoul.engines.llm.transport import Completion, DeclinedError, TryAgainError, brief

_LONGEST_WAIT = 120.0
_OLLAMA_CONTEXT = 32_768
_SMALLEST_CONTEXT = 500  # a lower count of tokens is a server's placeholder, or leaves out a cached start
_PASSING = ("RateLimitError", "Timeout", "APIConnectionError", "InternalServerError", "ServiceUnavailableError")
_DELAY = re.compile(r"(?:retry_?delay\W+|(?:retry|try again) (?:in|after) )((?:[\d.]+ ?[a-z]+ ?)+)")
_SECONDS = {"ms": 0.001, "h": 3600, "m": 60, "s": 1}
# Providers agree on no status for these, and litellm knows only some of their wordings.
DECLINED = re.compile(
    r"too large|(?<!took )(?<!taking )too long|context[ _](?:length|window|size)|maximum context"
    r"|content[ _](?:filter|policy|management)|usage polic|flagged|moderation|inappropriate|prohibited"
)
_BUSY = (408, 429, 503, 504, 529)  # whatever is said with these, no passage is at fault
_OUT_OF_CREDIT = re.compile(r"insufficient[_ ](?:quota|credits|balance)|credit balance")


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A large import makes no garbage. Searching it for some costs over a second, then and at exit."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


@cache
def load_litellm() -> ModuleType:
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # otherwise a workspace's .env could redirect requests
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    with _without_collecting():
        import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    module: ModuleType = litellm
    return module


def price(model: str, prompt_tokens: int, completion_tokens: int) -> float | None:
    """The cost in US dollars by litellm's bundled list, or None for a model that is not on it."""
    prices, names = load_litellm().model_cost, [model, model.partition("/")[2]]
    if model.startswith("openrouter/"):  # it passes on the maker's price, and writes 4.5 where a maker may write 4-5
        bare = model.rpartition("/")[2]
        names += [bare, bare.replace(".", "-"), f"gemini/{bare}"]
    entry = next((prices[name] for name in names if "input_cost_per_token" in prices.get(name, ())), None)
    if entry is None:
        return None
    cost = prompt_tokens * entry["input_cost_per_token"] + completion_tokens * entry.get("output_cost_per_token", 0)
    return round(float(cost), 4)


class Provider:
    def __init__(self, choice: EngineChoice, timeout: float) -> None:
        self._model = choice.name
        self._api_base = choice.api_base
        self._timeout = timeout
        self._send_schema = True
        self._cut_at: set[int] = set()

    def prepare(self) -> None:
        load_litellm()

    def abandon(self) -> None:
        """A request's connection ends with this process."""

    def complete(self, prompt: str, request: Request) -> Completion:
        with_schema = self._send_schema
        try:
            response = self._send(prompt, request, with_schema)
        except Exception as error:  # noqa: BLE001 (litellm raises its own, openai's and built-in errors)
            raise self._fault(error, with_schema) from None
        usage, fault = getattr(response, "usage", None), ""
        read, written = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
        if not response.choices or response.choices[0].finish_reason == "content_filter":
            return Completion("", read, written, "its content filter blocked the request")
        if read in self._cut_at or _was_cut(prompt, read):
            self._cut_at.add(read)
            fault = f"it read only {read:,} tokens of the request"
        return Completion(response.choices[0].message.content or "", read, written, fault)

    def _send(self, prompt: str, request: Request, with_schema: bool) -> Any:  # noqa: ANN401
        extra: dict[str, Any] = {"num_ctx": _OLLAMA_CONTEXT} if self._model.startswith("ollama") else {}
        if with_schema:
            schema = {"name": request.kind, "schema": schema_of(request.shape), "strict": True}
            extra["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._api_base and self._model.startswith("openai/") and not load_litellm().get_secret("OPENAI_API_KEY"):
            extra["api_key"] = "none"  # the client insists on a key that a local server doesn't want
        return load_litellm().completion(
            model=self._model,
            messages=[{"role": "user", "content": prompt}],
            api_base=self._api_base,
            timeout=self._timeout,
            max_retries=0,
            drop_params=True,
            **extra,
        )

    def _fault(self, error: Exception, with_schema: bool) -> Exception:
        litellm, status, said = load_litellm(), getattr(error, "status_code", 0), str(error).lower()
        declined = (litellm.ContextWindowExceededError, litellm.ContentPolicyViolationError)
        # OpenAI's 429 has these words for a request that alone exceeds the tokens of a minute.
        by_words = "request too large" in said if status in _BUSY else DECLINED.search(said)
        if isinstance(error, declined) or status == 413 or by_words:
            return DeclinedError(brief(error))
        if with_schema and status in (400, 422) and re.search("response_format|json_schema|strict", said):
            self._send_schema = False  # the prompt holds the schema too
            return TryAgainError(brief(error), 0)
        if status == 402 or _OUT_OF_CREDIT.search(said):
            return LimitError(f"{self._model} is out of credit ({brief(error)}); add some, and {RESUME}")
        if status in (401, 403) or (status != 429 and ("api key" in said or "api_key" in said)):
            return EngineError(f"{self._model} can't be used ({brief(error)}); set its key, or {FALLBACK}")
        if not (isinstance(error, tuple(getattr(litellm, name) for name in _PASSING)) or status >= 500):
            return EngineError(
                f"{self._model} refused the request ({brief(error)}); check --model and --api-base, or {FALLBACK}"
            )
        wait = _delay_in_headers(error)
        if wait is None:
            wait = _delay_in(said)
        if wait is not None and wait > _LONGEST_WAIT:
            return LimitError(f"{self._model} asks to wait {wait:.0f} s; after that, {RESUME}")
        return TryAgainError(brief(error), wait, rate_limited=status == 429)


def _was_cut(prompt: str, read: int) -> bool:
    """Some servers drop what exceeds their context and still answer, so that only their count of tokens tells.

    Tokenizers differ, so a count is suspect if it is far too low, or is about the round size that contexts have.
    """
    if read < _SMALLEST_CONTEXT:
        return False
    ours = count_tokens(prompt)
    is_round = read > 2000 and abs(read - round(read / 1024) * 1024) <= 4
    return read < 0.85 * min(ours, len(prompt) / 4) or (is_round and read < 1.3 * ours)


def _delay_in_headers(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = str((headers or {}).get("retry-after", ""))
    try:
        return max(0.0, float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None


def _delay_in(said: str) -> float | None:
    """As in `"retryDelay": "23s"`, `try again in 1m12.5s` or `retry after 20 seconds`."""
    match = _DELAY.search(said)
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[hms])", match[1].replace("millis", "ms")) if match else []
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) if parts else None
