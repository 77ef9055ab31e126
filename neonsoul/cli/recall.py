"""`neon-soul recall`."""

from collections.abc import Iterator
from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli.progress import shown_progress
from neonsoul.cli.shared import json_option, print_result, print_warnings, project_option, user_option, workspace_option
from neonsoul.core.text import counted, one_line
from neonsoul.memory.recall import Recall


@click.command(context_settings={"ignore_unknown_options": True})  # a query may start with a dash
@click.argument("query", nargs=-1, required=True)
@workspace_option
@click.option(
    "--limit", type=click.IntRange(min=1), default=10, show_default=True, metavar="N", help="Results at most."
)
@click.option(
    "--budget", type=click.IntRange(min=1), default=2000, show_default=True, metavar="N", help="Tokens at most."
)
@user_option
@project_option
@click.option("--all-projects", is_flag=True, help="Search the persona items of every project.")
@click.option("--reindex", is_flag=True, help="Build the index anew first.")
@json_option
def recall(
    query: tuple[str, ...],
    workspace: Path | None,
    limit: int,
    budget: int,
    user: str | None,
    project: Path | None,
    all_projects: bool,
    reindex: bool,
    as_json: bool,
) -> None:
    """Search notes, transcripts and memories, and cite what is found."""
    with shown_progress(False) as progress:
        found = api.recall(
            " ".join(query),
            workspace,
            limit=limit,
            budget=budget,
            user=user,
            project=project,
            all_projects=all_projects,
            reindex=reindex,
            progress=progress,
        )
    print_warnings(found.warnings)
    print_result(as_json, found, _describe(found))


def _describe(found: Recall) -> Iterator[str]:
    for result in found.results:
        labels = (result.date, result.memory, result.speaker * (result.kind == "transcript"))
        yield "  ".join(filter(None, (f"{result.file}:{result.line}", *labels)))
        yield f"    {one_line(result.text)}"
    if not found.passages:
        yield "No memory was found; `neon-soul doctor` shows what is read."
    elif not found.results:
        yield f"Nothing that fits the budget matches, in {counted(found.passages, 'passage')}."
