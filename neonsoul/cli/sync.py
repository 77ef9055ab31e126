"""`neon-soul sync`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neonsoul import api
from neonsoul.cli.shared import FirstByDefault, json_option, print_lines, print_result, print_warnings, workspace_option
from neonsoul.core.text import counted, one_line
from neonsoul.sync.events import on_event

if TYPE_CHECKING:
    from neonsoul.sync.cycle import Synced
    from neonsoul.sync.places import Layout

_FILES_SHOWN = 8


@click.group(cls=FirstByDefault)
def sync() -> None:
    """Share one agent between bodies, through a private git repository. Alone, it syncs now."""


@sync.command()
@workspace_option
@click.option("--event", is_flag=True, help="For scripts: print only warnings, and exit 0 even if not connected.")
@json_option
def now(workspace: Path | None, event: bool, as_json: bool) -> None:
    """Pull, merge and push."""
    from neonsoul.sync import commands

    with api.opened(workspace) as opened:
        if event:
            print_warnings(on_event(opened))
        else:
            _report(commands.sync(opened), as_json)


@sync.command()
@click.argument("remote")
@click.option("--body", required=True, metavar="NAME", help="What to call this machine's copy of the agent.")
@workspace_option
@click.option(
    "--layout", type=click.Choice(["openclaw", "hermes", "persona", "plain"]), help="Default: by the workspace's files."
)
@click.option(
    "--web-url", default="", metavar="URL", help="Where your own forge would serve it to anyone, if it were public."
)
@click.option("--include-private", is_flag=True, help="Also share notes that git ignores.")
@click.option("--take-over", is_flag=True, help="Use the name of a body that is gone.")
@click.option("--adopt", is_flag=True, help="Become the repository's agent, although IDENTITY.md gives another name.")
@json_option
def init(
    remote: str,
    body: str,
    workspace: Path | None,
    layout: "Layout | None",
    web_url: str,
    include_private: bool,
    take_over: bool,
    adopt: bool,
    as_json: bool,
) -> None:
    """Make this body's deploy key, and connect to the soul repository at the SSH address REMOTE."""
    import msgspec

    from neonsoul.sync import commands

    with api.opened(workspace) as opened:
        key = commands.make_key(opened, remote, body)
        print_lines(["This body's deploy key. The repository must list it, with write access:", key], err=as_json)
        done = commands.connect(
            opened, remote, body, layout, web_url, include_private=include_private, take_over=take_over, adopt=adopt
        )
    if done.status == "offline":
        done.warnings.append("check the address, and run `neon-soul sync` once it can be reached")
    print_warnings(done.warnings)
    print_result(as_json, msgspec.to_builtins(done) | {"public_key": key}, _describe(done))
    raise SystemExit(done.status == "offline")


@sync.command()
@workspace_option
@json_option
def status(workspace: Path | None, as_json: bool) -> None:
    """Show this body, its key, the other bodies, what arrived, and what needs you. It uses no network."""
    from neonsoul.sync import commands

    with api.opened(workspace) as opened:
        found = commands.standing(opened)
    lines = [
        f"Agent   {found.agent.get('displayName')} ({found.agent.get('id')})",
        f"Body    {found.body} ({found.layout})",
    ]
    lines += [
        f"Remote  {found.remote}{', with changes not yet pushed' if found.unpushed else ''}",
        f"Key     {found.public_key}",
    ]
    lines += [f"Lease   {one_line(str(found.lease.get('body')))}, as of the last sync"] if found.lease else []
    lines += [f"Bodies  {', '.join(found.bodies)}", *(f"  {entry}" for entry in found.timeline[-10:])]
    lines += [f"Notice  {notice}" for notice in found.notices]
    print_result(as_json, found, lines)


@sync.command()
@click.argument("commit", required=False)
@workspace_option
@click.option(
    "--limit", type=click.IntRange(min=1), default=20, show_default=True, metavar="N", help="Commits at most."
)
@click.option("--diff/--no-diff", "diffs", default=True, help="With the changed lines, or only the files.")
@json_option
def log(commit: str | None, workspace: Path | None, limit: int, diffs: bool, as_json: bool) -> None:
    """Show which body changed what and when, as of the last sync."""
    from neonsoul.sync import commands

    with api.opened(workspace) as opened:
        found = commands.log(opened, commit, limit, diffs=diffs)

    def lines() -> Iterator[str]:
        for one in found:
            yield f"{one.commit[:8]}  {one.time}  {one.body}  {one_line(one.subject)}"
            yield from (f"    {line}" for line in (one.diff.splitlines() or one.files))

    print_result(as_json, {"commits": found}, lines())


@sync.command()
@click.argument("commit")
@workspace_option
@json_option
def revert(commit: str, workspace: Path | None, as_json: bool) -> None:
    """Undo COMMIT with a new one, which reaches every body and the journal."""
    from neonsoul.sync import commands

    with api.opened(workspace) as opened:
        _report(commands.revert(opened, commit), as_json)


@sync.command()
@click.argument("field", type=click.Choice(["name", "displayName", "pronouns", "description", "color", "language"]))
@click.argument("value")
@workspace_option
@json_option
def identity(field: str, value: str, workspace: Path | None, as_json: bool) -> None:
    """Change a field of agent.json, and push it."""
    from neonsoul.sync import commands

    with api.opened(workspace) as opened:
        _report(commands.change_identity(opened, field, value), as_json)


@sync.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@workspace_option
@json_option
def allow(files: tuple[Path, ...], workspace: Path | None, as_json: bool) -> None:
    """Share FILES that are held back, with the secrets that they hold now. A new secret holds a file back again."""
    from neonsoul.sync import commands

    with api.opened(workspace) as opened:
        _report(commands.allow(opened, list(files)), as_json)


@sync.command()
@workspace_option
@json_option
def leave(workspace: Path | None, as_json: bool) -> None:
    """Stop syncing, and delete this body's key and clone. The workspace keeps its files."""
    from neonsoul.sync import commands

    with api.opened(workspace) as opened:
        body = commands.leave(opened)
    print_result(as_json, {"body": body.name}, [f"{body.name} has left. Remove its deploy key from {body.remote}."])


def _report(done: "Synced", as_json: bool) -> None:
    print_warnings(done.warnings)
    print_result(as_json, done, _describe(done))


def _describe(done: "Synced") -> Iterator[str]:
    yield from (f"Pulled {counted(count, 'change')} from {body}." for body, count in done.pulled.items())
    yield from (f"  {file}" for file in done.files[:_FILES_SHOWN])
    if len(done.files) > _FILES_SHOWN:
        yield f"  and {len(done.files) - _FILES_SHOWN:,} more"
    if done.changed or done.deleted:
        deleted = f", {done.deleted:,} deleted" if done.deleted else ""
        yield f"From here: {counted(done.changed, 'file')} changed{deleted}."
    for why in dict.fromkeys(done.skipped.values()):
        first, *others = (file for file, reason in done.skipped.items() if reason == why)
        more = f" and {len(others):,} more" if others else ""
        yield f"Not shared: {first}{more} ({why})"
    pushed = ", and has pushed" if done.pushed else ""
    yield f"{done.body} is {'offline' if done.status == 'offline' else 'in sync'}{pushed}."
