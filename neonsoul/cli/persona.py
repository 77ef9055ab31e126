"""`neon-soul persona`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from neonsoul import api
from neonsoul.cli.shared import json_option, print_result, print_warnings, project_option, store_option
from neonsoul.core.text import counted, one_line
from neonsoul.memory.persona import project_of
from neonsoul.sources.hosts import HOSTS
from neonsoul.store.workspace import Workspace
from neonsoul.sync.events import on_event

if TYPE_CHECKING:
    from neonsoul.memory.persona.blocks import Item


@click.group()
def persona() -> None:
    """Set up and look into the persona store, ~/.ai-memory."""


@persona.command()
@store_option
@click.option("--persona", "name", metavar="NAME|FILE", help="default, bertram, or a personality of your own.")
@json_option
def init(workspace: Path | None, name: str | None, as_json: bool) -> None:
    """Make the store, with a personality."""
    from neonsoul.hosts.skills import prepare_store

    with api.opened_store(workspace) as store:
        written = prepare_store(store, name)
        print_warnings(on_event(Workspace.find(store.root)))
    lines = [f"{'Wrote' if written else 'Kept'} {store.personality}"]
    print_result(as_json, {"store": str(store.root), "personality_written": written}, lines)


@persona.command()
@store_option
@project_option
@json_option
def show(workspace: Path | None, project: Path | None, as_json: bool) -> None:
    """Print what the agent is told when a conversation starts here."""
    from neonsoul.memory.context import start_context

    with api.opened_store(workspace) as store:
        text = start_context(store, project_of(project or Path()))
    print_result(as_json, {"context": text}, text.splitlines() or [f"{store.root} has nothing for this project yet."])


@persona.command("list")
@store_option
@project_option
@click.option("--all-projects", is_flag=True, help="List the items of every project.")
@json_option
def list_items(workspace: Path | None, project: Path | None, all_projects: bool, as_json: bool) -> None:
    """List the items with their ids and sources, and the queue."""
    from neonsoul.memory.persona.blocks import Blocks
    from neonsoul.memory.persona.queue import queued

    keys = project_of(project or Path()).keys
    with api.opened_store(workspace) as store:
        items = [item for item in Blocks(store.root).read if all_projects or item.project in ("", *keys)]
        waiting = [c for c in queued(store) if c.stage != "persisted" and (all_projects or c.project in ("", *keys))]
    lines = [f"Project {keys[0]}: {counted(len(items), 'item')}", *map(_line, items)]
    lines += [f"  queued at {c.confidence:.2f}  {c.kind:<10}  {one_line(c.text)}" for c in waiting]
    print_result(as_json, {"project": keys[0], "items": list(map(_fields, items)), "queued": waiting}, lines)


@persona.command()
@click.argument("level", type=click.Choice(["low", "medium", "high"]), required=False)
@store_option
@click.option(
    "--minutes",
    type=click.FloatRange(0, 525_600, min_open=True),
    default=120,
    show_default=True,
    metavar="N",
    help="For how long.",
)
@click.option("--reason", default="the user asked for it", metavar="TEXT", help="For the event log and the agent.")
@json_option
def assertiveness(level: str | None, workspace: Path | None, minutes: float, reason: str, as_json: bool) -> None:
    """Show the agent's assertiveness, or lower it for a while. The personality's own LEVEL restores it."""
    from neonsoul.memory.persona.assertiveness import current, lower

    with api.opened_store(workspace) as store:
        found = lower(store, level, minutes, one_line(reason)[:200]) if level else current(store)
    print_result(as_json, found, [str(found)])


@persona.command()
@click.argument(
    "system", type=click.Choice(["claude-md", "claude-memory", *(h.name for h in HOSTS.values() if h.workspace)])
)
@click.argument("path", type=click.Path(path_type=Path), required=False)
@store_option
@project_option
@click.option("--dry-run", is_flag=True, help="List what would be brought in, and write nothing.")
@json_option
def migrate(
    system: str, path: Path | None, workspace: Path | None, project: Path | None, dry_run: bool, as_json: bool
) -> None:
    """Bring in CLAUDE.md, Claude Code's auto memory, or the memory of OpenClaw or Hermes."""
    from neonsoul.memory.persona import migration

    with api.opened_store(workspace) as store:
        items = migration.migrate(store, system, path, project_of(project or Path()), dry_run=dry_run)
    lines = [*map(_line, items), f"{'Would bring' if dry_run else 'Brought'} in {counted(len(items), 'item')}."]
    print_result(as_json, {"items": list(map(_fields, items))}, lines)


@persona.command()
@click.argument("folder", type=click.Path(path_type=Path), default=".")
@json_option
def pack(folder: Path, as_json: bool) -> None:
    """Write the two skills into FOLDER as .skill files."""
    from neonsoul.hosts import skills

    with api.explained():
        paths = list(map(str, skills.pack(folder)))
    print_result(as_json, {"written": paths}, (f"Wrote {path}" for path in paths))


def _fields(item: "Item") -> dict[str, object]:
    from neonsoul.memory.persona.blocks import source_of

    fields = {
        name: getattr(item, name) for name in ("id", "kind", "text", "project", "day", "replaces", "block", "line")
    }
    return fields | {"source": source_of(item) if item.block else item.source, "by_hand": item.by_hand}


def _line(item: "Item") -> str:
    return f"  {item.id}  {item.kind:<10}  {one_line(item.text)}  [{_fields(item)['source'] or 'by hand'}]"
