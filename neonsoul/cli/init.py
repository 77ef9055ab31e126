"""`neon-soul init`."""

from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli.shared import json_option, print_result, workspace_option


@click.command()
@workspace_option
@click.option("--ci", "forge", type=click.Choice(["github", "gitlab"]), help="Write the verify and regenerate jobs.")
@click.option("--model", metavar="M", help="With --ci: the engine that regenerates. Default: local.")
@click.option("--source", metavar="REQ", help="With --ci: what pip installs. Default: the commit that is running.")
@click.option("--pre-commit", is_flag=True, help="Install a git hook that verifies each commit.")
@click.option("--force", is_flag=True, help="Replace files that differ.")
@json_option
def init(
    workspace: Path | None,
    forge: str | None,
    model: str | None,
    source: str | None,
    pre_commit: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Set up CI or a pre-commit hook."""
    from neonsoul.ci import setup

    with api.opened(workspace) as opened:
        files, steps = setup.ci_files(opened, forge, model, source) if forge else ({}, [])
        files |= setup.hook_file(opened) if pre_commit else {}
        setup.write(files, force=force)
    lines = [*(f"Wrote {path}" for path in files), *(f"To do: {step}" for step in steps)]
    print_result(as_json, {"written": list(map(str, files)), "to_do": steps}, lines)
