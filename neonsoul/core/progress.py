"""How long work tells its caller what it is doing."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int) -> None:
        """Called as work advances, always from the calling thread."""


def silent(stage: str, done: int, total: int) -> None:
    """The progress that shows nothing."""


Lease = Callable[[], AbstractContextManager[str | None]]  # entered before slow work. It gives why not to begin, or None
