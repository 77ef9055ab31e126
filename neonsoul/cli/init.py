"""`neon-soul init`."""

import sys
from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli.shared import json_option, print_result, workspace_option
from neonsoul.core.errors import WorkspaceError
from neonsoul.store.workspace import Workspace


@click.command()
@workspace_option
@click.option("--add", metavar="HOST|PATH", multiple=True, help="Read this too, on this machine.")
@click.option("--remove", metavar="HOST|PATH", multiple=True, help="Stop reading it, which withdraws its evidence.")
@click.option("--ci", "forge", type=click.Choice(["github", "gitlab"]), help="Write the verify and regenerate jobs.")
@click.option("--model", metavar="M", help="With --ci: the engine that regenerates. Default: local.")
@click.option("--source", metavar="REQ", help="With --ci: what pip installs. Default: the commit that is running.")
@click.option("--pre-commit", is_flag=True, help="Install a git hook that verifies each commit.")
@click.option("--force", is_flag=True, help="Replace CI files or a hook that differ.")
@json_option
def init(
    workspace: Path | None,
    add: tuple[str, ...],
    remove: tuple[str, ...],
    forge: str | None,
    model: str | None,
    source: str | None,
    pre_commit: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Find the hosts on this machine and write the settings, or set up CI."""
    from neonsoul.hosts import ci
    from neonsoul.soul.setup import choose_sources, write_settings

    if (model or source) and not forge:
        raise click.UsageError("--model and --source go with --ci")
    with api.opened(workspace or _default_workspace()) as opened:
        files, steps = ci.ci_files(opened, forge, model, source) if forge else ({}, [])
        files |= ci.hook_file(opened) if pre_commit else {}
        ci.write(files, force=force)
        written, hosts = list(files), []
        if add or remove or not files:
            hosts = choose_sources(opened, add, remove)
            if remove:
                api.withdraw_sources(opened)
            if sys.stdin.isatty() and not (add or remove or as_json):
                question = "Read {}? Its words stay out of what is committed"
                wanted = [host.name for host in hosts if not host.chosen and click.confirm(question.format(host.what))]
                hosts = choose_sources(opened, wanted, ())
            written += filter(None, [write_settings(opened)])
            steps.append("Run `neon-soul doctor` to see what is read, then `neon-soul synthesize`.")
    lines = [f"Workspace {opened.root}", *(f"Wrote {path}" for path in written)]
    lines += [
        f"Reads {host.what}" if host.chosen else f"Found {host.what}; to read it: --add {host.name}" for host in hosts
    ]
    named = {host.name for host in hosts}
    lines += [f"Reads {name}" for name in add if name not in named] + [f"No longer reads {name}" for name in remove]
    result = {"workspace": str(opened.root), "written": list(map(str, written)), "hosts": hosts, "to_do": steps}
    print_result(as_json, result, [*lines, *(f"To do: {step}" for step in steps)])


def _default_workspace() -> Path:
    """Where the other commands would look, or else here."""
    try:
        return Workspace.find().root
    except WorkspaceError:
        return Path()
