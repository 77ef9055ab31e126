"""The transport to a model that answers at once: bounded concurrency and retries, around litellm or a program."""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential, wait_random

from neonsoul.core.errors import EngineError, LimitError
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, one_line
from neonsoul.engines.llm.budget import RESUME, Budget
from neonsoul.engines.llm.client import FALLBACK, Request
from neonsoul.engines.llm.replies import GarbledError, NoAnswerError, parse

_ATTEMPTS, _ATTEMPTS_IF_RATE_LIMITED = 4, 7
_BACK_OFF = wait_exponential(0.5) + wait_random(0, 0.5)
_RATE_BACK_OFF = wait_exponential(2, max=60) + wait_random(0, 1)  # two minutes in all, as rates are by the minute
_SAY_AGAIN = "\nYour last reply could not be used ({}). Reply with the JSON alone.\n"


class Completion(NamedTuple):
    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    fault: str = ""  # why the text is no answer to the whole prompt


class DeclinedError(Exception):
    """The model refused this request, or it was too large. A part of it may get an answer."""


class TryAgainError(Exception):
    def __init__(self, fault: str, wait: float | None = None, *, rate_limited: bool = False) -> None:
        super().__init__(fault)
        self.wait = wait
        self.rate_limited = rate_limited


class Completer(Protocol):
    def prepare(self) -> None:
        """Called before each round of requests, in the calling thread."""

    def complete(self, prompt: str, request: Request) -> Completion:
        """Called from several threads. Raises `TryAgainError`, `DeclinedError`, or `EngineError` to stop the run."""

    def abandon(self) -> None:
        """End whatever is still at work."""


class LiveTransport:
    def __init__(self, model: str, completer: Completer, concurrency: int, budget: Budget) -> None:
        self._model = model
        self._completer = completer
        self._concurrency = concurrency
        self._budget = budget

    def ask(self, requests: Sequence[Request], accept: Callable[[Request, Any], None]) -> dict[Request, str]:
        self._budget.check()
        self._completer.prepare()
        todo: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        done: queue.SimpleQueue[tuple[Request, object]] = queue.SimpleQueue()
        stop = threading.Event()
        workers = min(self._concurrency, len(requests))
        for item in (*requests, *[None] * workers):
            todo.put(item)

        def work() -> None:
            while (request := todo.get()) is not None:
                try:
                    done.put((request, self._answer(request, stop)))
                except DeclinedError as error:
                    done.put((request, error))
                except Exception as error:  # noqa: BLE001 (raised again in the calling thread)
                    done.put((request, error))
                    stop.set()

        for _ in range(workers):
            threading.Thread(target=work, daemon=True).start()  # daemons, so that Ctrl-C waits for no reply
        errors, declined = [], {}
        try:
            for request, outcome in (done.get() for _ in requests):
                if isinstance(outcome, DeclinedError):
                    declined[request] = str(outcome)
                elif isinstance(outcome, Exception):
                    errors.append(outcome)
                elif outcome is not None:
                    accept(request, outcome)
        finally:
            stop.set()
            self._completer.abandon()
        if errors:
            raise errors[0]
        return declined

    def _answer(self, request: Request, stop: threading.Event) -> object:
        """The checked reply, or None if another request failed before this one began."""
        faults: list[GarbledError] = []

        def pause(seconds: float) -> None:
            self._budget.check(seconds)
            stop.wait(seconds)

        def attempt() -> object:
            if stop.is_set():
                return None
            self._budget.spend()
            completion = self._completer.complete(
                request.prompt + (_SAY_AGAIN.format(faults[-1]) if faults else ""), request
            )
            self._budget.record(completion.prompt_tokens, completion.completion_tokens)
            if completion.fault:
                raise DeclinedError(completion.fault)
            try:
                return parse(completion.text, request.shape)
            except GarbledError as error:
                faults.append(error)
                if sum(isinstance(fault, NoAnswerError) for fault in faults) > 1:
                    raise DeclinedError(f"its reply was “{brief(completion.text, 80)}”: {error}") from None
                raise TryAgainError(f"its reply was not the JSON asked for: {brief(error)}", 0) from None

        try:
            return Retrying(pause, _enough, _wait, retry_if_exception_type(TryAgainError), reraise=True)(attempt)
        except TryAgainError as fault:
            if fault.rate_limited:
                raise LimitError(f"{self._model} is over its rate limit ({fault}); {RESUME}") from None
            raise EngineError(
                f"{self._model} failed {_ATTEMPTS} times ({fault}); try again, or name another model ({FALLBACK})"
            ) from None


def _fault_of(state: RetryCallState) -> TryAgainError:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, TryAgainError)
    return fault


def _enough(state: RetryCallState) -> bool:
    return state.attempt_number >= (_ATTEMPTS_IF_RATE_LIMITED if _fault_of(state).rate_limited else _ATTEMPTS)


def _wait(state: RetryCallState) -> float:
    if (fault := _fault_of(state)).wait is not None:
        return fault.wait
    return _RATE_BACK_OFF(state) if fault.rate_limited else _BACK_OFF(state)


def brief(said: object, limit: int = 200) -> str:
    return clip(redact(one_line(str(said).partition("Traceback")[0])), limit)
