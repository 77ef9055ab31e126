"""The commands that check a soul: `status`, `audit`, `trace`, `verify` and `report`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from neonsoul import api
from neonsoul.cli import describe, shared
from neonsoul.cli.shared import print_lines, print_result
from neonsoul.core.text import counted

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
@shared.workspace_option
@shared.verbose_option
@shared.json_option
def status(workspace: Path | None, verbose: bool, as_json: bool) -> None:
    """Show what the last run left, and what has changed since."""
    result = api.status(workspace)
    print_result(as_json, result, _status_lines(result, verbose))


def _status_lines(status: api.Status, verbose: bool) -> Iterator[str]:
    yield f"Workspace {status.workspace}"
    if status.synthesized:
        yield f"Last run {status.last_run}, with {status.engine}, as {status.format}; {status.backups} backups"
        yield from describe.metrics(status.metrics)
        yield f"{status.output} {_CONDITIONS[status.soul]}."
        if status.also:
            yield f"The soul is also kept in {', '.join(status.also)}."
    else:
        yield "No soul has been synthesized here yet."
    if status.waiting_requests:
        yield f"{status.waiting_requests} requests in .neon-soul/requests wait for replies."
    if status.up_to_date:
        yield "Up to date."
    elif not (status.changed_files or status.removed_files):
        yield "The decisions, the settings or the output have changed; run `neon-soul synthesize`."
    else:
        changes = f"{len(status.changed_files)} files are new or changed and {len(status.removed_files)} are gone"
        yield f"{changes}; run `neon-soul synthesize`."
    if verbose:
        yield from (f"  changed  {name}" for name in status.changed_files)
        yield from (f"  gone     {name}" for name in status.removed_files)


@click.command()
@click.argument("query", metavar="[ID]", required=False)
@shared.workspace_option
@click.option("--list", "only_list", is_flag=True, help="Show only what the soul says.")
@click.option("--stats", "only_stats", is_flag=True, help="Show only the figures.")
@shared.json_option
def audit(query: str | None, workspace: Path | None, only_list: bool, only_stats: bool, as_json: bool) -> None:
    """List the instructions, the axioms and what is held back, or show the evidence for one ID."""
    if query is not None:
        _print_trace(api.trace(query, workspace), as_json)
    else:
        result = api.audit(workspace)
        print_result(as_json, result, _audit_lines(result, only_list, only_stats))


def _audit_lines(audit: api.Audit, only_list: bool, only_stats: bool) -> Iterator[str]:
    if only_list or not only_stats:
        if audit.instructions:
            yield from ("Standing instructions", *(f"  {i.id}  N={i.n:<2} {i.text}" for i in audit.instructions), "")
        yield "Axioms" if audit.axioms else "No principle has passed the gate."
        yield from (f"  {axiom.id}  N={axiom.n:<2} {axiom.tier:<6}  {axiom.text}" for axiom in audit.axioms)
    if only_stats:
        yield from describe.metrics(audit.metrics)
        yield f"  Blocked     {describe.counts(audit.metrics.blocked_by_reason)}"
        yield f"  Axioms      {describe.counts(audit.metrics.dimensions)}"
    elif not only_list:
        yield from describe.tensions(audit.tensions)
        yield from describe.held("Waiting for the owner", audit.waiting)
        yield from describe.held("Over the cap", audit.capped)
        yield from describe.held("Written down already", audit.covered)
        yield from describe.held("Withdrawn", audit.withdrawn)
        yield from describe.held("Blocked by the gate", audit.blocked)
        yield from describe.held("Emerging", audit.emerging[:_EMERGING_SHOWN])
        if len(audit.emerging) > _EMERGING_SHOWN:
            yield f"  and {len(audit.emerging) - _EMERGING_SHOWN} more, in .neon-soul/PROVENANCE.md"


@click.command()
@click.argument("query", metavar="ID")
@shared.workspace_option
@shared.json_option
def trace(query: str, workspace: Path | None, as_json: bool) -> None:
    """Follow a statement to its source lines and through its history, or a line to where it ended.

    ID is an instruction's, axiom's, principle's or signal's id, a part of a notation, or FILE:LINE.
    """
    _print_trace(api.trace(query, workspace), as_json)


def _print_trace(trace: api.Trace, as_json: bool) -> None:
    chains = (describe.chain(item) for items in (trace.instructions, trace.axioms, trace.held) for item in items)
    rest = describe.dropped(trace.dropped), describe.tensions(trace.tensions), describe.history(trace.history)
    print_result(as_json, trace, (line for part in (*chains, *rest) for line in part))


@click.command()
@shared.workspace_option
@click.option("--fix", is_flag=True, help="Re-anchor lines that only moved.")
@click.option("--staged", is_flag=True, help="Verify what is staged in git, as a pre-commit hook must.")
@click.option("--annotations", is_flag=True, help="Print each problem as a GitHub Actions annotation too.")
@shared.json_option
def verify(workspace: Path | None, fix: bool, staged: bool, annotations: bool, as_json: bool) -> None:
    """Prove, with no model, that SOUL.md still follows from the memory."""
    if fix and staged:
        raise click.UsageError("--fix changes the working files, so it can't go with --staged")
    verified = api.staged.verify_staged(workspace) if staged else api.verify(workspace, fix=fix)
    if annotations:
        from neonsoul.hosts import ci

        print_lines(ci.annotations(workspace, verified), err=as_json)
    print_result(as_json, verified, describe.verification(verified))
    moved = sum(problem.kind == "moved" for problem in verified.problems)
    may_ask = not (as_json or staged) and sys.stdin.isatty() and sys.stdout.isatty()
    if moved and may_ask and click.confirm(f"Re-anchor {counted(moved, 'moved line')} now?"):
        verified = api.verify(workspace, fix=True)
        print_lines(describe.verification(verified))
    raise SystemExit(0 if verified.ok else 1)


@click.command()
@shared.workspace_option
@click.option("--base", metavar="REV", help="Show what changed since this git revision. Default: the whole soul.")
@click.option("--since", metavar="DATE", help="Show the drift from this day or month on, by the evidence's dates.")
@click.option(
    "--format",
    type=click.Choice(["markdown", "html", "mermaid", "graphml"]),
    default="markdown",
    show_default=True,
    help="A comment, a page or the graph.",
)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write here, not to stdout.")
@click.option("--repo-url", metavar="URL", help="The repository's page, for permalinks. Default: from CI, or origin.")
@click.option("--forge", type=click.Choice(["github", "gitlab"]), help="Whose permalinks. Default: by the address.")
@click.option("--user", metavar="ID", help="Whose traits the page plots. Default: the first user's.")
@click.option("--private", is_flag=True, help="Quote private sources too, in a page that only you can read.")
@shared.json_option
def report(workspace: Path | None, output: Path | None, as_json: bool, **choices: Any) -> None:
    """Write a report for a reviewer: a pull-request comment, an offline page, or the graph."""
    if as_json and choices["format"] != "markdown":
        raise click.UsageError(f"--json is a format of its own, so it can't go with --format {choices['format']}")
    if choices["private"] and output is None:
        raise click.UsageError("--private writes a file that only you can read; add --format html -o FILE")
    if as_json:
        choices["format"] = "json"
    if output is None:
        click.echo(api.report(workspace, **choices).encode(), nl=False)
    else:
        api.soul.save_report(workspace, output, **choices)
        caution = ". It quotes private sources, so keep it to yourself." if choices["private"] else ""
        click.echo(f"Wrote {output}{caution}", err=True)
