"""The `neon-soul` command. It parses, calls `api` or `hosts`, and prints."""

import click

from neonsoul.cli import check, correct, memory, persona, rules, setup, sync, synthesize
from neonsoul.core.errors import NeonSoulError
from neonsoul.core.text import one_line

SECTIONS: dict[str, list[click.Command]] = {
    "Start here": [synthesize.synthesize],
    "Set up": [setup.init, setup.doctor, setup.ci, setup.completion],
    "Check the soul": [rules.check, check.status, check.audit, check.trace, check.verify, check.report],
    "Correct the soul": [correct.review, correct.forget, correct.rollback],
    "Living memory": [memory.recall, memory.graph, memory.ledger],
    "Persona memory, for coding agents": persona.COMMANDS,
    "Several bodies": [sync.sync],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{one.name:{width}}", one.get_short_help_str(200)) for one in commands])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except NeonSoulError as error:
            raise click.ClickException(one_line(str(error))) from error
        except KeyboardInterrupt:
            raise click.ClickException("interrupted; the next run resumes from the cache") from None


@click.group(
    cls=_Commands,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="neon-soul")
def main() -> None:
    """Turn an AI agent's memory into a short SOUL.md in which every statement links to its evidence."""
