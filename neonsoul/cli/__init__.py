"""The `neon-soul` command. It parses, calls the API and prints."""

import click

from neonsoul.cli import (
    ci,
    completion,
    doctor,
    forget,
    graph,
    hosts,
    init,
    inspect,
    ledger,
    persona,
    recall,
    remember,
    report,
    review,
    rollback,
    sync,
    synthesize,
    verify,
)
from neonsoul.core.errors import NeonSoulError
from neonsoul.core.text import one_line

SECTIONS: dict[str, list[click.Command]] = {
    "Start here": [synthesize.synthesize],
    "Set up": [init.init, doctor.doctor, ci.ci, completion.completion],
    "Check the soul": [inspect.status, inspect.audit, inspect.trace, verify.verify, report.report],
    "Correct the soul": [review.review, forget.forget, rollback.rollback],
    "Living memory": [recall.recall, graph.graph, ledger.ledger],
    "Persona memory, for coding agents": [
        hosts.install,
        hosts.launch,
        persona.persona,
        remember.remember,
        remember.consolidate,
        hosts.mcp,
        hosts.hook,
    ],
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
