"""Progress on stderr: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from neonsoul.core.progress import Progress

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 5.0


class _Lines:
    def __init__(self, verbose: bool) -> None:
        self._pause = 0.0 if verbose else _SECONDS_BETWEEN_LINES
        self._last = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if done == 0 or time.monotonic() - self._last >= self._pause:
            self._last = time.monotonic()
            click.echo(f"{stage}: {done:,} of {total:,}", err=True)


class _Bars:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._display: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._display is None:
            from rich.console import Console
            from rich.progress import Progress as Display

            self._display = self._stack.enter_context(Display(console=Console(stderr=True), transient=True))
        if stage not in self._tasks:
            self._tasks[stage] = self._display.add_task(stage)
        self._display.update(self._tasks[stage], completed=done, total=total)


@contextmanager
def shown_progress(verbose: bool) -> Iterator[Progress]:
    with ExitStack() as stack:
        yield _Bars(stack) if sys.stderr.isatty() and not verbose else _Lines(verbose)
