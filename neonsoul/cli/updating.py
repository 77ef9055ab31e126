"""The `update` command that `ledger` and `graph` each have."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from neonsoul import api
from neonsoul.cli import describe
from neonsoul.cli.progress import shown_progress
from neonsoul.cli.shared import (
    WAITING,
    api_base_option,
    json_option,
    max_requests_option,
    model_option,
    print_result,
    print_warnings,
    user_option,
    workspace_option,
)
from neonsoul.core.settings import Limits, Options
from neonsoul.core.text import counted
from neonsoul.core.vocabulary import UNKNOWN_USER

if TYPE_CHECKING:
    from neonsoul.memory.ingest import Update


def update_command(view: Literal["ledger", "graph"]) -> click.Command:
    @click.command(help=f"Bring the {view} up to date with the conversations. Without --user, every user's.")
    @workspace_option
    @user_option
    @model_option("the soul's engine, else local")
    @api_base_option
    @max_requests_option
    @json_option
    def update(
        workspace: Path | None,
        user: str | None,
        model: str | None,
        api_base: str | None,
        max_requests: int | None,
        as_json: bool,
        name: str | None = None,
    ) -> None:
        from neonsoul.memory import ingest

        options = Options(model=model, api_base=api_base, limits=Limits(max_requests=max_requests))
        with api.opened(workspace) as opened, shown_progress(False) as progress:
            done = ingest.update(opened, view, user, name, options, progress)
        print_warnings(done.warnings)
        print_result(as_json, done, _describe(done, view))
        raise SystemExit({"waiting": WAITING, "held": 1}.get(done.status, 0))

    return click.option("--name", metavar="NAME", help="What to call the user.")(update) if view == "ledger" else update


def _describe(done: "Update", view: str) -> Iterator[str]:
    if done.status == "waiting":
        yield from describe.waiting(done.requests)
        return
    if done.sentences:
        yield f"{done.engine} read {counted(done.sentences, 'new sentence')}."
        for user, count in done.users.items():
            new = f"new {'memories' if view == 'graph' else 'remarks'}: {count:,}"
            yield f"  {new.capitalize()}" if user == UNKNOWN_USER else f"  {user}, {new}"
    else:
        yield f"No user has said anything new. The {view} learns from transcripts, which `neon-soul init` finds."
    yield from (f"{'Could not write' if done.status == 'held' else 'Wrote'} {name}" for name in done.files)
