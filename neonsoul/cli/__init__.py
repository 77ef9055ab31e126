"""The `neon-soul` command. It parses, calls the API and prints."""

import click

from neonsoul.cli import (
    ci,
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


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except NeonSoulError as error:
            raise click.ClickException(one_line(str(error))) from error
        except KeyboardInterrupt:
            raise click.ClickException("interrupted; the next run resumes from the cache") from None


@click.group(
    cls=_Commands,
    commands=[
        synthesize.synthesize,
        inspect.status,
        inspect.audit,
        inspect.trace,
        rollback.rollback,
        verify.verify,
        report.report,
        review.review,
        forget.forget,
        recall.recall,
        graph.graph,
        ledger.ledger,
        remember.remember,
        remember.consolidate,
        persona.persona,
        hosts.install,
        hosts.launch,
        hosts.hook,
        hosts.mcp,
        sync.sync,
        init.init,
        doctor.doctor,
        ci.ci,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="neon-soul")
def main() -> None:
    """Turn an AI agent's memory into a short SOUL.md in which every statement links to its evidence."""
