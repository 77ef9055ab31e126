"""The commands that set a workspace up: `init`, `doctor`, `ci` and `completion`."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from neonsoul import api
from neonsoul.cli import describe, engine, shared
from neonsoul.cli.shared import print_lines, print_result, shown_progress
from neonsoul.core.errors import NeonSoulError
from neonsoul.core.text import counted

if TYPE_CHECKING:
    from neonsoul.hosts.setup import Setup
    from neonsoul.soul.doctor import Diagnosis
    from neonsoul.sources.hosts import MemoryOffer

_NAMES_SHOWN = 3
_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@shared.workspace_option
@click.option("--add", metavar="HOST|PATH", multiple=True, help="Read this too, on this machine.")
@click.option("--remove", metavar="HOST|PATH", multiple=True, help="Stop reading it, which withdraws its evidence.")
@click.option("--ci", "forge", type=click.Choice(["github", "gitlab"]), help="Write the verify and regenerate jobs.")
@click.option("--model", metavar="M", help="With --ci: the engine that regenerates. Default: local.")
@click.option("--source", metavar="REQ", help="With --ci: what pip installs. Default: the commit that is running.")
@click.option("--pre-commit", is_flag=True, help="Install a git hook that verifies each commit.")
@click.option("--force", is_flag=True, help="Replace CI files or a hook that differ.")
@shared.json_option
def init(workspace: Path | None, as_json: bool, **choices: Any) -> None:
    """Find the hosts on this machine and write the settings, or set up CI."""
    from neonsoul.hosts import setup

    if (choices["model"] or choices["source"]) and not choices["forge"]:
        raise click.UsageError("--model and --source go with --ci")
    asks = sys.stdin.isatty() and not as_json
    done = setup.init(workspace, wants=_ask_about if asks else None, confirm=click.confirm if asks else None, **choices)
    set_up_sources = not (choices["forge"] or choices["pre_commit"] or choices["remove"])
    if set_up_sources and engine.at_terminal() and not as_json and not api.soul.has_engine(done.workspace):
        engine.ask_which(Path(done.workspace))
    print_result(as_json, done, _setup_lines(done, choices["add"], choices["remove"]))


def _ask_about(host: "MemoryOffer") -> bool:
    return click.confirm(f"Read {host.what}? Its words stay out of what is committed")


def _setup_lines(done: "Setup", added: Iterable[str], removed: Iterable[str]) -> Iterator[str]:
    yield f"Workspace {done.workspace}"
    yield from (f"Wrote {path}" for path in done.written)
    for host in done.hosts:
        yield f"Reads {host.what}" if host.chosen else f"Found {host.what}; to read it: --add {host.name}"
    yield from (f"Reads {name}" for name in added if all(name != host.name for host in done.hosts))
    yield from (f"No longer reads {name}" for name in removed)
    yield from (f"To do: {step}" for step in done.to_do)


@click.command()
@shared.workspace_option
@shared.model_option("the soul's engine, else local")
@shared.api_base_option
@shared.verbose_option
@shared.json_option
def doctor(workspace: Path | None, model: str | None, api_base: str | None, verbose: bool, as_json: bool) -> None:
    """Show what was found, what was skipped and why, and whether the model answers."""
    try:
        with shown_progress() as progress:
            diagnosis = api.owner.diagnose(workspace, model, api_base, progress)
    except NeonSoulError:  # what broke the hooks may stop this too
        print_lines((f"Hook failure: {line}" for line in api.owner.hook_failures()), err=True)
        raise
    print_result(as_json, diagnosis, _diagnosis_lines(diagnosis, verbose))
    raise SystemExit(0 if diagnosis.ok else 1)


def _diagnosis_lines(diagnosis: "Diagnosis", verbose: bool) -> Iterator[str]:
    yield f"Workspace {diagnosis.workspace}"
    yield f"Owner     {', '.join(diagnosis.owners) or 'not named in USER.md or the settings'}"
    yield f"Engine    {diagnosis.engine} {diagnosis.engine_says}"
    if diagnosis.readers:
        yield f"Readers   {', '.join(diagnosis.readers)}"
    yield "\nFound"
    for one in diagnosis.found:
        sources = counted(one.sources, "session" if one.kind == "database" else one.kind)
        yield f"  {one.place}: {sources}, {counted(one.passages, 'passage')}{', private' if one.private else ''}"
    yield f"  Filtered out: {describe.counts(diagnosis.dropped)}"
    unread = (f"{host.what}: neon-soul init --add {host.name}" for host in diagnosis.hosts if not host.chosen)
    yield from describe.section("On this machine, and not read", unread)
    groups = describe.by_reason(diagnosis.skipped, None if verbose else _NAMES_SHOWN)
    yield from describe.section("Skipped", (f"{why}: {names}" for why, names in groups))
    yield from describe.section(
        f"Failures of hooks and jobs, from {api.owner.hook_log_path()}", diagnosis.hook_failures
    )
    yield ""
    yield from (f"Warning: {warning}" for warning in diagnosis.warnings)
    yield from (f"Problem: {problem}" for problem in diagnosis.problems)
    if not diagnosis.problems:
        yield "No other problems." if diagnosis.hook_failures else "No problems."


@click.group()
def ci() -> None:
    """The steps of the jobs that `init --ci` sets up."""


@ci.command()
@shared.workspace_option
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the report to this file too.")
def verify(workspace: Path | None, report: Path | None) -> None:
    """Verify a pull request, and keep its one report comment current."""
    from neonsoul.hosts.ci import annotations, check

    verified, delivery = check(workspace, report)
    if verified:
        # Behind a mark, no text from the pull request can pass for a command to the runner.
        print_lines(f"| {line}".replace("##[", "## [") for line in describe.verification(verified))
        if os.environ.get("GITHUB_ACTIONS"):
            print_lines(annotations(workspace, verified))
    print_lines([delivery])
    raise SystemExit(1 if verified and not verified.ok else 0)


@ci.command()
@shared.workspace_option
def propose(workspace: Path | None) -> None:
    """After `synthesize`: push the soul to its branch, and open or update one pull request."""
    from neonsoul.hosts.ci import propose

    print_lines([propose(workspace)])


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script with which a shell completes commands and flags."""
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "neon-soul", "_NEON_SOUL_COMPLETE").source())
