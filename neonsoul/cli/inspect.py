"""`neon-soul status`, `audit` and `trace`."""

from collections.abc import Iterator
from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli import describe
from neonsoul.cli.shared import json_option, print_json, print_lines, print_result, verbose_option, workspace_option
from neonsoul.soul.inspect import Status, Trace
from neonsoul.soul.views import Audit

_EMERGING_SHOWN = 15
_CONDITIONS = {
    "current": "matches the state",
    "none": "has no generated part",
    "missing": "is missing; the next run writes it",
    "edited": "was edited between the markers",
    "marker-lost": "has lost a marker",
    "stale": "comes from another state; the next run rewrites its generated part",
}


@click.command()
@workspace_option
@verbose_option
@json_option
def status(workspace: Path | None, verbose: bool, as_json: bool) -> None:
    """Show what the last run left, and what has changed since."""
    found = api.status(workspace)
    print_result(as_json, found, _status(found, verbose))


@click.command()
@click.argument("query", metavar="[ID]", required=False)
@workspace_option
@click.option("--list", "only_list", is_flag=True, help="Show only what the soul says.")
@click.option("--stats", "only_stats", is_flag=True, help="Show only the figures.")
@json_option
def audit(query: str | None, workspace: Path | None, only_list: bool, only_stats: bool, as_json: bool) -> None:
    """List the instructions, the axioms and what is held back, or show the evidence for one ID."""
    if query is not None:
        _print_trace(api.trace(query, workspace), as_json)
    elif as_json:
        print_json(api.audit(workspace))
    else:
        print_lines(_audit(api.audit(workspace), only_list, only_stats))


@click.command()
@click.argument("query", metavar="ID")
@workspace_option
@json_option
def trace(query: str, workspace: Path | None, as_json: bool) -> None:
    """Follow a statement to its source lines and through its history, or a line to where it ended.

    ID is an instruction's, axiom's, principle's or signal's id, a part of a notation, or FILE:LINE.
    """
    _print_trace(api.trace(query, workspace), as_json)


def _print_trace(found: Trace, as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    for items in (found.instructions, found.axioms, found.held):
        for item in items:
            print_lines(describe.chain(item))
    print_lines(describe.dropped(found.dropped))
    print_lines(describe.tensions(found.tensions))
    print_lines(describe.history(found.history))


def _status(found: Status, verbose: bool) -> Iterator[str]:
    yield f"Workspace {found.workspace}"
    if found.synthesized:
        yield f"Last run {found.last_run}, with {found.engine}, as {found.format}; {found.backups} backups"
        yield from describe.metrics(found.metrics)
        yield f"{found.output} {_CONDITIONS[found.soul]}."
    else:
        yield "No soul has been synthesized here yet."
    if found.waiting_requests:
        yield f"{found.waiting_requests} requests in .neon-soul/requests wait for replies."
    if found.up_to_date:
        yield "Up to date."
    elif not (found.changed_files or found.removed_files):
        yield "The decisions, the settings or the output have changed; run `neon-soul synthesize`."
    else:
        changes = f"{len(found.changed_files)} files are new or changed and {len(found.removed_files)} are gone"
        yield f"{changes}; run `neon-soul synthesize`."
    if verbose:
        yield from (f"  changed  {name}" for name in found.changed_files)
        yield from (f"  gone     {name}" for name in found.removed_files)


def _audit(found: Audit, only_list: bool, only_stats: bool) -> Iterator[str]:
    if only_list or not only_stats:
        if found.instructions:
            yield from ("Standing instructions", *map(describe.instruction_line, found.instructions), "")
        yield "Axioms" if found.axioms else "No principle has passed the gate."
        yield from map(describe.axiom_line, found.axioms)
    if only_stats:
        yield from describe.metrics(found.metrics)
        yield f"  Blocked     {describe.counts(found.metrics.blocked_by_reason)}"
        yield f"  Axioms      {describe.counts(found.metrics.dimensions)}"
    elif not only_list:
        yield from describe.tensions(found.tensions)
        yield from describe.held("Waiting for the owner", found.waiting)
        yield from describe.held("Over the cap", found.capped)
        yield from describe.held("Written down already", found.covered)
        yield from describe.held("Withdrawn", found.withdrawn)
        yield from describe.held("Blocked by the gate", found.blocked)
        yield from describe.held("Emerging", found.emerging[:_EMERGING_SHOWN])
        if len(found.emerging) > _EMERGING_SHOWN:
            yield f"  and {len(found.emerging) - _EMERGING_SHOWN} more, in .neon-soul/PROVENANCE.md"
