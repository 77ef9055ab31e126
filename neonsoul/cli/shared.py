"""The options that every command takes, and the two ways of printing."""

from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from neonsoul.core.text import visible

workspace_option = click.option(
    "--workspace",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The agent's workspace. Default: here if it holds memory, else OpenClaw's or Hermes'.",
)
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
