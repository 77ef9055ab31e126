"""`neon-soul completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script with which a shell completes commands and flags."""
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "neon-soul", "_NEON_SOUL_COMPLETE").source())
