"""What the commands share: common options, printing, and progress on stderr."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from neonsoul.core.progress import Progress
from neonsoul.core.text import visible

if TYPE_CHECKING:
    import rich.progress

WAITING = 75  # the exit code
PATH, COUNT = click.Path(path_type=Path), click.IntRange(min=1)
_SECONDS_BETWEEN_LINES = 5.0
Command = TypeVar("Command", bound=Callable[..., object])

workspace_option = click.option(
    "--workspace",
    type=PATH,
    metavar="DIR",
    help="The agent's workspace. Default: here if it holds memory, else OpenClaw's, Hermes' or ~/.ai-memory.",
)
user_option = click.option("--user", metavar="ID", help="Where an agent serves several users: which.")
store_option = click.option("--workspace", type=PATH, metavar="DIR", help="The persona store. Default: ~/.ai-memory.")
project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    default=".",
    help="The project at hand. Default: this folder's.",
)
lease_option = click.option(
    "--no-lease", "lease", flag_value=False, default=True, help="With sync: go on without the lease, as when offline."
)
api_base_option = click.option("--api-base", metavar="URL", help="The server of a litellm model.")
max_requests_option = click.option(
    "--max-requests", type=click.IntRange(min=0), metavar="N", help="Stop before making more requests."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Say more.")


def model_option(default: str) -> Callable[[Command], Command]:
    text = f"local, cli:claude, cli:codex, cli:openclaw, cli:hermes, agent or a litellm name. Default: {default}."
    return click.option("--model", envvar="NEON_SOUL_MODEL", metavar="M", help=text)


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    """Print text that may hold a state's or a file's words, which must not steer the terminal."""
    for line in lines:
        click.echo(visible(line), err=err)


def print_result(as_json: bool, value: object, lines: Iterable[str], warnings: Iterable[str] = ()) -> None:
    print_warnings(warnings)
    if as_json:
        print_json(value)
    else:
        print_lines(lines)


def print_warnings(warnings: Iterable[str]) -> None:
    print_lines((f"Warning: {warning}" for warning in warnings), err=True)


class FirstByDefault(click.Group):
    """A group that, named alone, runs the command that was added to it first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        if bare and not ctx.resilient_parsing:
            args = [next(iter(self.commands)), *args]
        return super().parse_args(ctx, args)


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
def shown_progress(verbose: bool = False) -> Iterator[Progress]:
    """A bar on a terminal, and an occasional line in a log."""
    with ExitStack() as stack:
        yield _Bars(stack) if sys.stderr.isatty() and not verbose else _Lines(verbose)
