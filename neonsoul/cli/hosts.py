"""`neon-soul install`, `launch`, `hook` and `mcp`."""

import os
import shlex
from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli.shared import json_option, print_result, print_warnings, store_option

_PASSED_ON = {"ignore_unknown_options": True}


@click.command()
@click.argument("host", type=click.Choice(["claude", "codex", "openclaw", "hermes"]))
@store_option
@click.option("--undo", is_flag=True, help="Take them out again. The memory stays.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@json_option
def install(host: str, workspace: Path | None, undo: bool, dry_run: bool, as_json: bool) -> None:
    """Put the hooks and skills into a host, keeping its other settings."""
    from neonsoul.hosts import install as installing

    with api.opened_store(workspace) as store:
        done = installing.install(host, store, undo=undo, dry_run=dry_run)
    verbs = {"write": "Would write", "remove": "Would remove"} if dry_run else {"write": "Wrote", "remove": "Removed"}
    lines = [f"{verbs.get(step.action, 'Kept, as you have changed it:')} {step.path}" for step in done.steps]
    print_result(as_json, done, [*(lines or ["Nothing needs changing."]), *(f"To do: {step}" for step in done.to_do)])


@click.command(context_settings=_PASSED_ON)
@click.argument("host", type=click.Choice(["claude", "codex"]))
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@store_option
@click.option("--dry-run", is_flag=True, help="Print the command, and start nothing.")
def launch(host: str, args: tuple[str, ...], workspace: Path | None, dry_run: bool) -> None:
    """Start Claude Code or Codex with the personality and the store attached. ARGS are passed on."""
    from neonsoul.hosts.install import prepare_launch

    with api.opened_store(workspace) as store:
        ready = prepare_launch(host, store, args, dry_run=dry_run)
        print_warnings(ready.warnings)
        if dry_run:
            click.echo(shlex.join(ready.command))
        else:
            os.execvpe(host, ready.command, {**os.environ, **ready.environment})


@click.command(context_settings=_PASSED_ON, add_help_option=False)
@click.argument("args", metavar="session-start|prompt|session-end [--workspace DIR]", nargs=-1, type=click.UNPROCESSED)
def hook(args: tuple[str, ...]) -> None:
    """What a host calls, with its JSON on stdin. It always exits 0."""
    from neonsoul.hosts import hooks

    hooks.main(args)


@click.command()
@click.option(
    "--workspace", type=click.Path(path_type=Path), metavar="DIR", help="Default: the persona store if there is one."
)
def mcp(workspace: Path | None) -> None:
    """Serve recall, remember, trace, the soul and the ledger as MCP tools, on stdio."""
    from neonsoul.hosts.server import build

    build(workspace).run()
