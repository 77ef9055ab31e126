"""The user's bounds on requests and time, shared by all the threads of a run."""

import threading
import time

from neonsoul.core.errors import EngineError
from neonsoul.core.settings import Limits
from neonsoul.engines.protocol import Usage

_RESUME = "nothing was changed, and the next run resumes from the cache"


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
