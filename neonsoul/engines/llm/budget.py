"""The user's bounds on a language model's requests."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from neonsoul.core.errors import LimitError
from neonsoul.core.settings import Limits
from neonsoul.engines.protocol import Usage

RESUME = "the next run goes on from here"


class Budget:
    def __init__(self, limits: Limits, usage: Usage) -> None:
        self.usage = usage
        self._limits = limits
        self._kept_requests, self._kept_seconds = 0, 0.0
        self._lock = threading.Lock()

    @property
    def remaining(self) -> int | None:
        return None if self._limits.max_requests is None else self._limits.max_requests - self.usage.requests

    @property
    def _seconds_left(self) -> float | None:
        allowed = self._limits.time_budget
        return None if allowed is None else allowed - (time.monotonic() - self.usage.started)

    def check(self, wait: float = 0.0) -> None:
        """Raise unless one more request may start, `wait` seconds from now."""
        if self.remaining is not None and self.remaining <= self._kept_requests:
            raise LimitError(f"more requests are needed than --max-requests {self._limits.max_requests}; {RESUME}")
        if (left := self._seconds_left) is not None and left - wait < self._kept_seconds:
            raise LimitError(f"the --time-budget of {(self._limits.time_budget or 0) / 60:g} minutes ran out; {RESUME}")

    @contextmanager
    def keeping_back(self) -> Iterator[None]:
        """Meanwhile a third of what is left can't be spent, so that what has been judged can still be grouped."""
        left = self.remaining or 1
        self._kept_requests = min(max(left // 3, 2), left - 1)
        self._kept_seconds = max(self._seconds_left or 0, 0) / 3
        try:
            yield
        finally:
            self._kept_requests, self._kept_seconds = 0, 0.0

    def spend(self) -> None:
        with self._lock:
            self.check()
            self.usage.requests += 1

    def record(self, prompt_tokens: int, completion_tokens: int) -> None:
        with self._lock:
            self.usage.prompt_tokens += prompt_tokens
            self.usage.completion_tokens += completion_tokens
