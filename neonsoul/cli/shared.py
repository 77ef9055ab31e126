"""The options that every command takes, and the two ways of printing."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from neonsoul.core.text import visible

WAITING = 75  # the exit code
Command = TypeVar("Command", bound=Callable[..., object])

workspace_option = click.option(
    "--workspace",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The agent's workspace. Default: here if it holds memory, else OpenClaw's, Hermes' or ~/.ai-memory.",
)
user_option = click.option("--user", metavar="ID", help="Where an agent serves several users: which.")
store_option = click.option(
    "--workspace", type=click.Path(path_type=Path), metavar="DIR", help="The persona store. Default: ~/.ai-memory."
)
project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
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
    text = f"local, agent or a litellm name. Default: {default}."
    return click.option("--model", envvar="NEON_SOUL_MODEL", metavar="M", help=text)


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    """Print text that may hold a state's or a file's words, which must not steer the terminal."""
    for line in lines:
        click.echo(visible(line), err=err)


def print_result(as_json: bool, value: object, lines: Iterable[str]) -> None:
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
        return super().parse_args(
            ctx, [next(iter(self.commands)), *args] if bare and not ctx.resilient_parsing else args
        )
