"""`neon-soul report`."""

from pathlib import Path
from typing import Any

import click

from neonsoul import api
from neonsoul.cli.shared import json_option, print_json, workspace_option
from neonsoul.core.errors import WorkspaceError

_REPORT_STARTS = (b"## Soul report", b"<!doctype html>", b"flowchart LR", b"<?xml")


@click.command()
@workspace_option
@click.option("--base", metavar="REV", help="Show what changed since this git revision. Default: the whole soul.")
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
@json_option
def report(workspace: Path | None, output: Path | None, as_json: bool, **choices: Any) -> None:  # noqa: ANN401
    """Write a report for a reviewer: a pull-request comment, an offline page, or the graph."""
    with api.opened(workspace) as opened:
        if as_json:
            from neonsoul.reports.comparison import compare

            print_json(compare(opened, choices["base"]))
        elif output is None:
            click.echo(api.report(opened.root, **choices).encode(), nl=False)
        elif output.is_file() and opened.holds(output) and not output.read_bytes().startswith(_REPORT_STARTS):
            raise WorkspaceError(f"{output} is in the workspace and is no report; give --output another file")
        else:
            output.write_bytes(api.report(opened.root, **choices).encode())
            click.echo(f"Wrote {output}", err=True)
