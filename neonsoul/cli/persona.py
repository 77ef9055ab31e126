"""The commands for coding agents: the hosts, the persona store, `remember` and `consolidate`."""

import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from neonsoul import api
from neonsoul.api.opening import open_store
from neonsoul.cli import describe, engine, shared
from neonsoul.cli.shared import print_result, print_warnings, shown_progress
from neonsoul.core.settings import Limits
from neonsoul.core.text import counted, one_line
from neonsoul.sources.hosts import HOSTS

_SYSTEMS = ["claude-md", "claude-memory", *(host.name for host in HOSTS.values() if host.workspace)]
_UP_TO_A_YEAR = click.FloatRange(0, 525_600, min_open=True)  # minutes
_ASK_REFRESH = (
    "Refresh the soul after each conversation? New memory is then sent, unasked, to the model that you named for it, "
    "within a daily budget"
)
_SAID = {"stored": "Stored", "queued": "Queued for `neon-soul consolidate`:", "known": "Known already:"}


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS)))
@shared.store_option
@click.option(
    "--refresh/--no-refresh",
    default=None,
    help="Whether the soul is refreshed after a conversation, for every host here. Default: as last time, else ask.",
)
@click.option("--undo", is_flag=True, help="Take them out again. The memory stays.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@shared.json_option
def install(host: str, workspace: Path | None, refresh: bool | None, undo: bool, dry_run: bool, as_json: bool) -> None:
    """Put the hooks and skills into a host, keeping its other settings."""
    from neonsoul.hosts import install as installing
    from neonsoul.hosts.refresh import leave

    with open_store(workspace) as store:
        may_ask = sys.stdin.isatty() and sys.stdout.isatty() and not (undo or dry_run or as_json)
        if may_ask and refresh is None and leave() is None:
            refresh = click.confirm(_ASK_REFRESH)
        done = installing.install(host, store, undo=undo, dry_run=dry_run, allow_refresh=refresh)
    verbs = {"write": "Would write", "remove": "Would remove"} if dry_run else {"write": "Wrote", "remove": "Removed"}
    if not undo:
        from neonsoul.hosts.loaded_soul import offer_on_install

        offered = offer_on_install(host, click.confirm if engine.at_terminal() and not (dry_run or as_json) else None)
        done.steps.extend(installing.Step("write", path) for path in offered.written)
        done.to_do.extend(offered.to_do)
    lines = [f"{verbs.get(step.action, 'Kept, as you have changed it:')} {step.path}" for step in done.steps]
    if refresh is not None:
        will = "would" if dry_run else "will"
        lines.append(f"The soul {will} {'be' if done.refresh else 'not be'} refreshed after a conversation.")
    print_result(as_json, done, [*(lines or ["Nothing needs changing."]), *(f"To do: {step}" for step in done.to_do)])


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("host", type=click.Choice([host.name for host in HOSTS.values() if host.hooks_file]))
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@shared.store_option
@click.option("--dry-run", is_flag=True, help="Print the command, and start nothing.")
def launch(host: str, args: tuple[str, ...], workspace: Path | None, dry_run: bool) -> None:
    """Start Claude Code or Codex with the personality and the store attached. ARGS are passed on."""
    from neonsoul.hosts.install import prepare_launch

    with open_store(workspace) as store:
        ready = prepare_launch(host, store, args, dry_run=dry_run)
        print_warnings(ready.warnings)
        if dry_run:
            click.echo(shlex.join(ready.command))
        else:
            os.execvpe(host, ready.command, {**os.environ, **ready.environment})


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("args", metavar="session-start|prompt|session-end [--workspace DIR]", nargs=-1, type=click.UNPROCESSED)
def hook(args: tuple[str, ...]) -> None:
    """What a host calls, with its JSON on stdin. It always exits 0."""
    from neonsoul.hosts import hooks

    hooks.main(args)


@click.command()
@click.option("--workspace", type=shared.PATH, metavar="DIR", help="Default: the persona store if there is one.")
def mcp(workspace: Path | None) -> None:
    """Serve recall, remember, trace, check, the soul and the ledger as MCP tools, on stdio."""
    from neonsoul.hosts.server import build

    build(workspace).run()


@click.group()
def persona() -> None:
    """Set up and look into the persona store, ~/.ai-memory."""


@persona.command()
@shared.store_option
@click.option("--persona", "name", metavar="NAME|FILE", help="default, bertram, or a personality of your own.")
@shared.json_option
def init(workspace: Path | None, name: str | None, as_json: bool) -> None:
    """Make the store, with a personality."""
    from neonsoul.hosts.setup import init_store

    store, written, warnings = init_store(workspace, name)
    lines = [f"{'Wrote' if written else 'Kept'} {store.personality}"]
    print_result(as_json, {"store": str(store.root), "personality_written": written}, lines, warnings)


@persona.command()
@shared.store_option
@shared.project_option
@shared.json_option
def show(workspace: Path | None, project: Path, as_json: bool) -> None:
    """Print what the agent is told when a conversation starts here."""
    root, text, warnings = api.stores.start_context(workspace, project)
    lines = text.splitlines() or [f"{root} has nothing for this project yet."]
    print_result(as_json, {"context": text}, lines, warnings)


@persona.command("list")
@shared.store_option
@shared.project_option
@click.option("--all-projects", is_flag=True, help="List the items of every project.")
@shared.json_option
def list_items(workspace: Path | None, project: Path, all_projects: bool, as_json: bool) -> None:
    """List the items with their ids and sources, and the queue."""
    listed = api.stores.list_items(workspace, project, all_projects)
    lines = [f"Project {listed['project']}: {counted(len(listed['items']), 'item')}"]
    shown = "{}  in {}" if all_projects else "{}"
    lines += [shown.format(_item_line(item), item["project"] or "every project") for item in listed["items"]]
    lines += [f"  {c.id}  {c.kind:<10}  {one_line(c.text)}  [queued at {c.confidence:.2f}]" for c in listed["queued"]]
    print_result(as_json, listed, lines, listed["warnings"])


@persona.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@shared.store_option
@shared.json_option
def remove(ids: tuple[str, ...], workspace: Path | None, as_json: bool) -> None:
    """Remove items by their ids. The start of an id is enough."""
    done = api.stores.remove_items(workspace, ids)
    lines = [*map(_item_line, done["items"]), f"Removed {counted(len(done['items']), 'item')}."]
    print_result(as_json, done, lines, done["warnings"])


@persona.command()
@click.argument("key")
@shared.store_option
@shared.project_option
@click.option("--undo", is_flag=True, help="Part the project from that key again.")
@shared.json_option
def link(key: str, workspace: Path | None, project: Path, undo: bool, as_json: bool) -> None:
    """Give a project that has moved the items of its earlier KEY."""
    count = api.stores.link_project(workspace, key, project, undo)
    line = f"This project {'no longer' if undo else 'now'} has the {counted(count, 'item')} of {key}."
    print_result(as_json, {"key": key, "items": count}, [line])


def _item_line(item: dict[str, Any]) -> str:
    notes = [item["source"] or "by hand"]
    if item["n"] > 1:
        notes.append(f"said {item['n']} times")
    if item["expired"]:
        notes.append("expired")
    if item["conflict"]:
        notes.append(f"{item['day']}, in conflict with {item['conflict']}")
    return f"  {item['id']}  {item['kind']:<10}  {one_line(item['text'])}  [{'; '.join(notes)}]"


@persona.command()
@click.argument("level", type=click.Choice(["low", "medium", "high"]), required=False)
@shared.store_option
@click.option("--minutes", type=_UP_TO_A_YEAR, default=120, show_default=True, metavar="N", help="For how long.")
@click.option("--reason", default="the user asked for it", metavar="TEXT", help="For the event log and the agent.")
@shared.json_option
def assertiveness(level: str | None, workspace: Path | None, minutes: float, reason: str, as_json: bool) -> None:
    """Show the agent's assertiveness, or lower it for a while. The personality's own LEVEL restores it."""
    result = api.stores.assertiveness_of(workspace, level, minutes, reason)
    print_result(as_json, result, [str(result)])


@persona.command()
@click.argument("system", type=click.Choice(_SYSTEMS))
@click.argument("path", type=shared.PATH, required=False)
@shared.store_option
@shared.project_option
@click.option("--undo", is_flag=True, help="Take out what it brought in, except the items that you have edited.")
@click.option("--dry-run", is_flag=True, help="List what would change, and write nothing.")
@shared.json_option
def migrate(workspace: Path | None, dry_run: bool, undo: bool, as_json: bool, **source: Any) -> None:
    """Bring in CLAUDE.md, Claude Code's auto memory, or the memory of OpenClaw or Hermes."""
    done = api.stores.migrate(workspace, dry_run=dry_run, undo=undo, **source)
    did, would = ("Took out", "Would take out") if undo else ("Brought in", "Would bring in")
    lines = [*map(_item_line, done["items"]), f"{would if dry_run else did} {counted(len(done['items']), 'item')}."]
    print_result(as_json, done, lines, done["warnings"])


@persona.command()
@click.argument("folder", type=shared.PATH, default=".")
@shared.json_option
def pack(folder: Path, as_json: bool) -> None:
    """Write the two skills into FOLDER as .skill files."""
    from neonsoul.hosts.install import pack_skills

    paths = list(map(str, pack_skills(folder)))
    print_result(as_json, {"written": paths}, (f"Wrote {path}" for path in paths))


@click.command()
@click.argument("text", nargs=-1, required=True)
@shared.store_option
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
@shared.project_option
@click.option(
    "--everywhere/--here", default=None, help="In all projects, or only in this. Default: told from the words."
)
@click.option("--replaces", metavar="ID", help="The item that this reverses or closes.")
@shared.json_option
def remember(text: tuple[str, ...], workspace: Path | None, as_json: bool, **choices: Any) -> None:
    """Keep a preference, fact, decision or open thread for later conversations."""
    kept = api.remember(" ".join(text), workspace, **choices)
    lines = [f"{_SAID[kept.status]} {kept.kind} {kept.id}, for {kept.project or 'every project'}."]
    if kept.redacted:
        lines.append(f"What looked like a secret was redacted. The memory reads: {kept.text}")
    print_result(as_json, kept, lines)


@click.command()
@shared.store_option
@shared.model_option("as last time, else local")
@shared.api_base_option
@shared.max_requests_option
@shared.lease_option
@shared.json_option
def consolidate(max_requests: int | None, as_json: bool, **choices: Any) -> None:
    """Work waiting conversations and candidates into the persona store's blocks.

    The hooks' background jobs keep to the model that is named here.
    """
    with shown_progress() as progress:
        done = api.consolidate(limits=Limits(max_requests=max_requests), progress=progress, **choices)
    print_result(as_json, done, _consolidation_lines(done), done.warnings)
    if done.status == "waiting":
        raise SystemExit(shared.WAITING)


def _consolidation_lines(done: api.Consolidation) -> Iterator[str]:
    from neonsoul.memory.persona.consolidation import described

    if done.conversations:
        yield f"{done.engine} heard {counted(done.conversations, 'conversation')}."
    yield from described(done.changes)
    if done.status == "waiting":
        yield from describe.waiting(done.requests)
    elif not done.changes:
        yield "The blocks stay as they were."
    if done.queued:
        yield f"Still queued: {counted(done.queued, 'candidate')}."


COMMANDS = [install, launch, persona, remember, consolidate, mcp, hook]
