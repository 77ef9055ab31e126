"""`neon-soul ci`."""

import os
from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli.shared import print_lines, workspace_option
from neonsoul.cli.verify import annotate, describe


@click.group()
def ci() -> None:
    """The steps of the jobs that `init --ci` sets up."""


@ci.command()
@workspace_option
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the report to this file too.")
def verify(workspace: Path | None, report: Path | None) -> None:
    """Verify a pull request, and keep its one report comment current."""
    from neonsoul.hosts.ci import check

    with api.opened(workspace) as opened:
        checked = check(opened)
        if report:
            report.unlink(missing_ok=True)  # the checkout may have a link of that name
            report.write_text(checked.report, encoding="utf-8")
    if checked.verified:
        # Behind a mark, no text from the pull request can pass for a command to the runner.
        print_lines(f"| {line}".replace("##[", "## [") for line in describe(checked.verified))
        print_lines(annotate(checked.verified, opened) if os.environ.get("GITHUB_ACTIONS") else ())
    print_lines([checked.delivery])
    raise SystemExit(bool(checked.verified and not checked.verified.ok))


@ci.command()
@workspace_option
def propose(workspace: Path | None) -> None:
    """After `synthesize`: push the soul to its branch, and open or update one pull request."""
    from neonsoul.hosts import ci

    with api.opened(workspace) as opened:
        print_lines([ci.propose(opened)])
