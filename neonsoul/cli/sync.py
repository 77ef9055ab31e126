"""`neon-soul sync`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from neonsoul import api
from neonsoul.cli import describe, shared
from neonsoul.cli.shared import print_lines, print_result, print_warnings
from neonsoul.core.text import counted, one_line

if TYPE_CHECKING:
    from neonsoul.sync.cycle import Synced

_FILES_SHOWN = 8


@click.group(cls=shared.FirstByDefault)
def sync() -> None:
    """Share one agent between bodies, through a private git repository. Alone, it syncs now."""


@sync.command()
@shared.workspace_option
@click.option("--event", is_flag=True, help="For scripts: print only warnings, and exit 0 even if not connected.")
@shared.json_option
def now(workspace: Path | None, event: bool, as_json: bool) -> None:
    """Pull, merge and push."""
    if event:
        print_warnings(api.sync.on_event(workspace))
    else:
        _print_synced(api.sync.now(workspace), as_json)


@sync.command()
@click.argument("remote")
@click.option("--body", required=True, metavar="NAME", help="What to call this machine's copy of the agent.")
@shared.workspace_option
@click.option(
    "--layout", type=click.Choice(["openclaw", "hermes", "persona", "plain"]), help="Default: by the workspace's files."
)
@click.option(
    "--web-url", default="", metavar="URL", help="Where your own forge would serve it to anyone, if it were public."
)
@click.option("--include-private", is_flag=True, help="Also share notes that git ignores.")
@click.option("--take-over", is_flag=True, help="Use the name of a body that is gone.")
@click.option("--adopt", is_flag=True, help="Become the repository's agent, although IDENTITY.md gives another name.")
@shared.json_option
def init(workspace: Path | None, as_json: bool, **choices: Any) -> None:
    """Make this body's deploy key, and connect to the soul repository at the SSH address REMOTE."""

    def show_key(key: str) -> None:
        print_lines(["This body's deploy key. The repository must list it, with write access:", key], err=as_json)

    done, key = api.sync.connect(workspace, show_key=show_key, **choices)
    print_result(as_json, msgspec.to_builtins(done) | {"public_key": key}, _synced_lines(done), done.warnings)
    raise SystemExit(1 if done.status == "offline" else 0)


@sync.command()
@shared.workspace_option
@shared.json_option
def status(workspace: Path | None, as_json: bool) -> None:
    """Show this body, its key, the other bodies, what arrived, and what needs you. It uses no network."""
    result = api.sync.status(workspace)
    lines = [
        f"Agent   {result.agent.get('displayName')} ({result.agent.get('id')})",
        f"Body    {result.body} ({result.layout})",
        f"Remote  {result.remote}{', with changes not yet pushed' if result.unpushed else ''}",
        f"Key     {result.public_key}",
    ]
    if result.lease:
        lines.append(f"Lease   {one_line(str(result.lease.get('body')))}, as of the last sync")
    lines += [f"Bodies  {', '.join(result.bodies)}", *(f"  {entry}" for entry in result.timeline[-10:])]
    print_result(as_json, result, [*lines, *(f"Notice  {notice}" for notice in result.notices)])


@sync.command()
@click.argument("commit", required=False)
@shared.workspace_option
@click.option("--limit", type=shared.COUNT, default=20, show_default=True, metavar="N", help="Commits at most.")
@click.option("--diff/--no-diff", "diffs", default=True, help="With the changed lines, or only the files.")
@shared.json_option
def log(commit: str | None, workspace: Path | None, limit: int, diffs: bool, as_json: bool) -> None:
    """Show which body changed what and when, as of the last sync."""
    commits, lines = api.sync.log(workspace, commit, limit, diffs=diffs), []
    for one in commits:
        lines.append(f"{one.commit[:8]}  {one.time}  {one.body}  {one_line(one.subject)}")
        lines += [f"    {line}" for line in one.diff.splitlines() or one.files]
    print_result(as_json, {"commits": commits}, lines)


@sync.command()
@click.argument("commit")
@shared.workspace_option
@shared.json_option
def revert(commit: str, workspace: Path | None, as_json: bool) -> None:
    """Undo COMMIT with a new one, which reaches every body and the journal."""
    _print_synced(api.sync.revert(workspace, commit), as_json)


@sync.command()
@click.argument("field", type=click.Choice(["name", "displayName", "pronouns", "description", "color", "language"]))
@click.argument("value")
@shared.workspace_option
@shared.json_option
def identity(field: str, value: str, workspace: Path | None, as_json: bool) -> None:
    """Change a field of agent.json, and push it."""
    _print_synced(api.sync.change_identity(workspace, field, value), as_json)


@sync.command()
@click.argument("files", nargs=-1, required=True, type=shared.PATH)
@shared.workspace_option
@shared.json_option
def allow(files: tuple[Path, ...], workspace: Path | None, as_json: bool) -> None:
    """Share FILES that are held back, with the secrets that they hold now. A new secret holds a file back again."""
    _print_synced(api.sync.allow(workspace, list(files)), as_json)


@sync.command()
@shared.workspace_option
@shared.json_option
def leave(workspace: Path | None, as_json: bool) -> None:
    """Stop syncing, and delete this body's key and clone. The workspace keeps its files."""
    body = api.sync.leave(workspace)
    print_result(as_json, {"body": body.name}, [f"{body.name} has left. Remove its deploy key from {body.remote}."])


def _print_synced(done: "Synced", as_json: bool) -> None:
    print_result(as_json, done, _synced_lines(done), done.warnings)


def _synced_lines(done: "Synced") -> Iterator[str]:
    yield from (f"Pulled {counted(count, 'change')} from {body}." for body, count in done.pulled.items())
    yield from (f"  {file}" for file in done.files[:_FILES_SHOWN])
    if len(done.files) > _FILES_SHOWN:
        yield f"  and {len(done.files) - _FILES_SHOWN:,} more"
    if done.changed or done.deleted:
        deleted = f", {done.deleted:,} deleted" if done.deleted else ""
        yield f"From here: {counted(done.changed, 'file')} changed{deleted}."
    yield from (f"Not shared: {files} ({why})" for why, files in describe.by_reason(done.skipped, 1))
    pushed = ", and has pushed" if done.pushed else ""
    yield f"{done.body} is {'offline' if done.status == 'offline' else 'in sync'}{pushed}."
