"""The litellm transport: bounded concurrency, time-outs, and retries that honour Retry-After."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from email.utils import parsedate_to_datetime
from functools import cache
from types import ModuleType
from typing import Any

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from neonsoul.core.errors import EngineError
from neonsoul.core.redact import redact
from neonsoul.core.settings import Limits
from neonsoul.core.text import clip, one_line
from neonsoul.engines.choice import EngineChoice
from neonsoul.engines.llm.client import Budget, Request, TooLargeError
from neonsoul.engines.llm.replies import GarbledError, parse, schema_of

ATTEMPTS = 4
LONGEST_WAIT = 120.0
_SAY_AGAIN = "\nYour last reply could not be used ({}). Reply with the JSON alone.\n"
_BACK_OFF = wait_exponential(0.5) + wait_random(0, 0.5)
OLLAMA_CONTEXT = 32_768
_PASSING = ("RateLimitError", "Timeout", "APIConnectionError", "InternalServerError", "ServiceUnavailableError")
FALLBACK = "`--model local` judges only the new passages, with no key"


@cache
def load_litellm() -> ModuleType:
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # otherwise a workspace's .env could redirect requests
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    module: ModuleType = litellm
    return module


def price(model: str, prompt_tokens: int, completion_tokens: int) -> float | None:
    """The cost in US dollars by litellm's bundled list, or None for a model that is not on it."""
    prices = load_litellm().model_cost
    entry = prices.get(model) or prices.get(model.partition("/")[2]) or {}
    if "input_cost_per_token" not in entry:
        return None
    cost = prompt_tokens * entry["input_cost_per_token"] + completion_tokens * entry.get("output_cost_per_token", 0)
    return round(float(cost), 4)


class _TryAgainError(Exception):
    def __init__(self, fault: str, wait: float | None) -> None:
        super().__init__(fault)
        self.wait = wait


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return error.wait if isinstance(error, _TryAgainError) and error.wait is not None else _BACK_OFF(state)


class ProviderTransport:
    def __init__(self, choice: EngineChoice, limits: Limits, budget: Budget) -> None:
        self._model = choice.name
        self._api_base = choice.api_base
        self._limits = limits
        self._budget = budget
        self._send_schema = True

    def ask(self, requests: Sequence[Request], accept: Callable[[Request, Any], None]) -> None:
        load_litellm()
        todo: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        done: queue.SimpleQueue[tuple[Request, object]] = queue.SimpleQueue()
        stop = threading.Event()
        workers = min(self._limits.concurrency, len(requests))
        for item in (*requests, *[None] * workers):
            todo.put(item)

        def work() -> None:
            while (request := todo.get()) is not None:
                try:
                    done.put((request, self._answer(request, stop)))
                except Exception as error:  # noqa: BLE001 (raised again in the calling thread)
                    done.put((request, error))
                    stop.set()

        for _ in range(workers):
            threading.Thread(target=work, daemon=True).start()  # daemons, so that Ctrl-C waits for no reply
        errors = []
        try:
            for request, outcome in (done.get() for _ in requests):
                if isinstance(outcome, Exception):
                    errors.append(outcome)
                elif outcome is not None:
                    accept(request, outcome)
        finally:
            stop.set()
        if errors:
            raise errors[0]

    def _answer(self, request: Request, stop: threading.Event) -> object:
        """The checked reply, or None if another request failed first."""

        def pause(seconds: float) -> None:
            self._budget.check(seconds)
            stop.wait(seconds)

        prompt = request.prompt
        retrying = Retrying(
            pause, stop_after_attempt(ATTEMPTS), _wait, retry_if_exception_type(_TryAgainError), reraise=True
        )
        try:
            for attempt in retrying:
                with attempt:
                    if stop.is_set():
                        return None
                    text, cut_off = self._send(prompt, request)
                    try:
                        return parse(text, request.shape)
                    except GarbledError as error:
                        if cut_off and attempt.retry_state.attempt_number > 1:
                            raise self._too_large("its reply was cut off") from None
                        prompt = request.prompt + _SAY_AGAIN.format(error)
                        raise _TryAgainError(f"its reply was not the JSON asked for: {_brief(error)}", 0) from None
        except _TryAgainError as fault:
            raise EngineError(
                f"{self._model} failed {ATTEMPTS} times ({fault}); nothing was changed, so try again or name another "
                f"model ({FALLBACK})"
            ) from None
        return None

    def _send(self, prompt: str, request: Request) -> tuple[str, bool]:
        """The reply's text, and whether it was cut off."""
        self._budget.spend()
        with_schema = self._send_schema
        try:
            return self._complete(prompt, request, with_schema)
        except Exception as error:  # noqa: BLE001 (litellm raises its own, openai's and built-in errors)
            raise _TryAgainError(_brief(error), self._wait_after(error, with_schema)) from None

    def _complete(self, prompt: str, request: Request, with_schema: bool) -> tuple[str, bool]:
        extra: dict[str, Any] = {"num_ctx": OLLAMA_CONTEXT} if self._model.startswith("ollama") else {}
        if with_schema:
            schema = {"name": request.kind, "schema": schema_of(request.shape)}
            extra["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._api_base and self._model.startswith("openai/") and not load_litellm().get_secret("OPENAI_API_KEY"):
            extra["api_key"] = "none"  # the client insists on a key that a local server doesn't want
        response = load_litellm().completion(
            model=self._model,
            messages=[{"role": "user", "content": prompt}],
            api_base=self._api_base,
            timeout=self._limits.timeout,
            max_retries=0,
            drop_params=True,
            **extra,
        )
        if usage := getattr(response, "usage", None):
            self._budget.record(usage.prompt_tokens or 0, usage.completion_tokens or 0)
        choice = response.choices[0]
        return choice.message.content or "", choice.finish_reason == "length"

    def _wait_after(self, error: Exception, with_schema: bool) -> float | None:
        """Seconds until the next attempt, if the error says. Raises if there should be none."""
        litellm, status, said = load_litellm(), getattr(error, "status_code", 0), str(error).lower()
        if isinstance(error, litellm.ContextWindowExceededError):
            raise self._too_large("the request exceeds its context") from None
        if with_schema and status in (400, 422) and ("response_format" in said or "json_schema" in said):
            self._send_schema = False  # the prompt holds the schema too
            return 0.0
        if status in (401, 403) or "api key" in said or "api_key" in said:
            raise EngineError(f"{self._model} can't be used ({_brief(error)}); set its key, or {FALLBACK}") from None
        if not (isinstance(error, tuple(getattr(litellm, name) for name in _PASSING)) or status >= 500):
            raise EngineError(
                f"{self._model} refused the request ({_brief(error)}); check --model and --api-base, or {FALLBACK}"
            ) from None
        wait = _retry_after(error)
        if wait is not None and wait > LONGEST_WAIT:
            raise EngineError(f"{self._model} asks to wait {wait:.0f} s; run again then, and it resumes") from None
        return wait

    def _too_large(self, cause: str) -> TooLargeError:
        return TooLargeError(f"{self._model} is too small for this job ({cause}); name a larger model, or {FALLBACK}")


def _retry_after(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = str((headers or {}).get("retry-after", ""))
    try:
        return max(0.0, float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None


def _brief(error: Exception) -> str:
    return clip(redact(one_line(str(error).partition("Traceback")[0])), 200)
