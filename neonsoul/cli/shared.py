"""The options that every command takes, and the two ways of printing."""

from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from neonsoul.core.text import visible

WAITING = 75  # the exit code

workspace_option = click.option(
    "--workspace",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The agent's workspace. Default: here if it holds memory, else OpenClaw's or Hermes'.",
)
user_option = click.option("--user", metavar="ID", help="Where an agent serves several users: which.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Say more.")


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
