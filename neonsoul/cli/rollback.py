"""`neon-soul rollback`."""

from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli.shared import json_option, print_result, workspace_option


@click.command()
@workspace_option
@click.option("-l", "--list", "only_list", is_flag=True, help="List the backups, newest first.")
@click.option("--backup", metavar="B", help="The backup's id, or its start. Default: the newest.")
@click.option("-f", "--force", is_flag=True, expose_value=False, hidden=True)  # the TypeScript original required it
@json_option
def rollback(workspace: Path | None, only_list: bool, backup: str | None, as_json: bool) -> None:
    """Restore SOUL.md and the state from a backup. Your own text in SOUL.md stays."""
    result: object
    if only_list:
        found = api.list_backups(workspace)
        result, lines = {"backups": found}, [f"{b.id}  before {b.made_before}" for b in found] or ["No backups."]
    else:
        result = done = api.rollback(workspace, backup=backup)
        lines = [f"Restored {done.restored}. To undo: neon-soul rollback --backup {done.undo}"]
    print_result(as_json, result, lines)
