"""`neon-soul remember` and `neon-soul consolidate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neonsoul import api
from neonsoul.cli import describe
from neonsoul.cli.progress import shown_progress
from neonsoul.cli.shared import (
    WAITING,
    api_base_option,
    json_option,
    lease_option,
    max_requests_option,
    model_option,
    print_result,
    print_warnings,
    project_option,
    store_option,
)
from neonsoul.core.settings import Limits
from neonsoul.core.text import counted

if TYPE_CHECKING:
    from neonsoul.memory.persona import Consolidation

_SAID = {"stored": "Stored", "queued": "Queued for `neon-soul consolidate`:", "known": "Known already:"}


@click.command()
@click.argument("text", nargs=-1, required=True)
@store_option
@click.option(
    "--kind",
    type=click.Choice(["preference", "fact", "decision", "thread", "person", "done"]),
    help="`done` closes a thread. Default: told from the words.",
)
@click.option(
    "--confidence",
    type=click.FloatRange(0, 1),
    default=1.0,
    metavar="C",
    help="From 0.9 it is stored at once. Default: 1.",
)
@project_option
@click.option(
    "--everywhere/--here", default=None, help="In all projects, or only in this. Default: told from the words."
)
@click.option("--replaces", metavar="ID", help="The item that this reverses or closes.")
@json_option
def remember(text: tuple[str, ...], workspace: Path | None, as_json: bool, **choices: Any) -> None:  # noqa: ANN401
    """Keep a preference, fact, decision or open thread for later conversations."""
    kept = api.remember(" ".join(text), workspace, **choices)
    lines = [f"{_SAID[kept.status]} {kept.kind} {kept.id}, for {kept.project or 'every project'}."]
    if kept.redacted:
        lines.append(f"What looked like a secret was redacted. The memory reads: {kept.text}")
    print_result(as_json, kept, lines)


@click.command()
@store_option
@model_option("as last time, else local")
@api_base_option
@max_requests_option
@lease_option
@json_option
def consolidate(
    workspace: Path | None,
    model: str | None,
    api_base: str | None,
    max_requests: int | None,
    lease: bool,
    as_json: bool,
) -> None:
    """Work waiting conversations and candidates into the persona store's blocks.

    The hooks' background jobs keep to the model that is named here.
    """
    limits = Limits(max_requests=max_requests)
    with shown_progress(False) as progress:
        done = api.consolidate(workspace, model=model, api_base=api_base, limits=limits, lease=lease, progress=progress)
    print_warnings(done.warnings)
    print_result(as_json, done, _describe(done))
    raise SystemExit(WAITING * (done.status == "waiting"))


def _describe(done: "Consolidation") -> Iterator[str]:
    from neonsoul.memory.persona.consolidation import described

    yield from [f"{done.engine} heard {counted(done.conversations, 'conversation')}."] * bool(done.conversations)
    yield from described(done.changes)
    if done.status == "waiting":
        yield from describe.waiting(done.requests)
    elif not done.changes:
        yield "The blocks stay as they were."
    yield from [f"Still queued: {counted(done.queued, 'candidate')}."] * bool(done.queued)
