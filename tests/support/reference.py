"""The command reference, from the commands themselves: `python -m tests.support.reference > docs/reference.md`."""

import inspect

import click

from neonsoul.cli import SECTIONS, main

OPENING = """\
# Command reference

<!-- `make docs` writes this page from the commands. -->

[Commands](commands.md) has the exit codes, the variables and the default workspace.
"""


def walk(command, parent=None):
    """A context for the command and for each below it."""
    yield (context := click.Context(command, parent, command.name if parent else "neon-soul"))
    for below in getattr(command, "commands", {}).values():
        yield from walk(below, context)


def reference():
    lines, root = [OPENING], click.Context(main, info_name="neon-soul")
    for title, commands in SECTIONS.items():
        lines += [f"## {title}", ""]
        for context in (context for command in commands for context in walk(command, root)):
            command, pieces = context.command, context.command.collect_usage_pieces(context)
            usage = " ".join([context.command_path, *(piece for piece in pieces if piece != "[OPTIONS]")])
            lines += [f"### {context.command_path.removeprefix('neon-soul ')}", "", f"`{usage}`", ""]
            lines += [inspect.cleandoc(command.help), ""]
            if rows := [row for param in command.params if (row := _row(param, context))]:
                lines += ["| Flag | Effect |", "|---|---|", *rows, ""]
    return "\n".join(lines)


def _row(param, context):
    if not isinstance(param, click.Option) or param.hidden:
        return None
    flags, effect = (text.replace("|", "\\|") for text in param.get_help_record(context))
    return f"| `{flags}` | {' '.join(effect.split())} |"


if __name__ == "__main__":
    print(reference(), end="")
