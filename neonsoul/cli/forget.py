"""`neon-soul forget`."""

from collections.abc import Iterator
from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli.shared import json_option, print_result, print_warnings, workspace_option
from neonsoul.core.evidence import PURGED_TEXT
from neonsoul.soul.findings import Forgotten
from neonsoul.sync.events import on_event


@click.command()
@click.argument("query", metavar="[ID]", required=False)
@workspace_option
@click.option("--purge", is_flag=True, help="Also remove its words from all that neon-soul wrote.")
@click.option("--as", "words", metavar="TEXT", help="Keep these words, not its own, to recognise the idea by.")
@click.option("--cache-dir", type=click.Path(path_type=Path), metavar="D", help="A further cache to purge.")
@click.option("--list", "only_list", is_flag=True, help="List what was forgotten.")
@click.option("--undo", is_flag=True, help="Let ID back in.")
@json_option
def forget(
    query: str | None,
    workspace: Path | None,
    purge: bool,
    words: str | None,
    cache_dir: Path | None,
    only_list: bool,
    undo: bool,
    as_json: bool,
) -> None:
    """Take a belief out of the soul, and keep it out."""
    from neonsoul.soul.forget import bring_back, list_forgotten

    if (query is None) != only_list or only_list + undo + bool(purge or words) > 1:
        raise click.UsageError("give an ID to forget, or --undo ID, or --list")
    with api.opened(workspace) as opened:
        if query is None:
            found = list_forgotten(opened)
            lines = [f"{d.id}  {d.text}  ({'purged, ' * (d.act == 'purge')}{d.file}:{d.line})" for d in found]
            print_result(as_json, {"forgotten": found}, lines or ["Nothing has been forgotten."])
        elif undo:
            undone = bring_back(opened, query)
            print_warnings(on_event(opened))
            after = "" if undone.act == "forget" else " The next `neon-soul synthesize` judges its lines anew."
            print_result(as_json, undone, [f"{undone.id} is no longer forgotten.{after}"])
        else:
            done = api.forget(query, opened.root, purge=purge, words=words, cache_dir=cache_dir)
            print_result(as_json, done, _describe(done, purge))


def _describe(done: Forgotten, purge: bool) -> Iterator[str]:
    yield f"Forgot {done.id}. To undo: neon-soul forget --undo {done.id}"
    if done.text != PURGED_TEXT:
        yield f"  Kept, to recognise the idea by: {done.text}"
    if purge:
        yield "Its words were removed from the state, caches, backups, ledger, graph, persona items and recall."
    for title, names in (
        ("These source lines still hold them, as memory is only read:", done.source_lines),
        ("So do these files:", done.other_files),
        ("So does git history, in these commits:", done.commits),
    ):
        yield from [title, *(f"  {name}" for name in names)] if names else []
