"""`neon-soul review`, by flags. The walk at a terminal is in `walk`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neonsoul import api
from neonsoul.cli import describe
from neonsoul.cli.shared import json_option, print_lines, print_result, print_warnings, workspace_option
from neonsoul.core.vocabulary import Act
from neonsoul.sync.events import on_event

if TYPE_CHECKING:
    from neonsoul.soul.review import Agenda

_ORDER = (Act.UNDO, Act.STRIKE, Act.REWORD, Act.REJECT, Act.CONFIRM, Act.ADOPT, Act.ADD, Act.ANSWER)


@click.command()
@workspace_option
@click.option("--confirm", metavar="ID", multiple=True, help="Put it into the soul, on your word.")
@click.option("--add", metavar="TEXT", multiple=True, help="Put a sentence of your own into the soul.")
@click.option("--allow-private", is_flag=True, help="Let the statements that come from private sources be committed.")
@click.option("--reject", metavar="ID", multiple=True, help="Keep it out, until newer feedback backs it.")
@click.option("--adopt", metavar="ID", multiple=True, help="Make an axiom of what only your own corrections show.")
@click.option("--reword", metavar="ID TEXT", nargs=2, multiple=True, help="Give it your own sentence.")
@click.option(
    "--strike", metavar="ID CITATION", nargs=2, multiple=True, help="Stop counting sig_… or FILE:LINE for it."
)
@click.option(
    "--answer",
    metavar="QUESTION TEXT",
    nargs=2,
    multiple=True,
    help="Answer an interview question. The answer enters the soul.",
)
@click.option("--undo", metavar="ID", multiple=True, help="Take back the last decision on a principle or a question.")
@click.option("--list", "only_list", is_flag=True, help="Show what waits and what was decided, and ask nothing.")
@json_option
def review(
    workspace: Path | None,
    allow_private: bool,
    only_list: bool,
    as_json: bool,
    **flags: tuple[str | tuple[str, str], ...],
) -> None:
    """For the owner: put statements in, keep them out or reword them. With no flag, it asks."""
    from neonsoul.cli.walk import outcome_lines, walk
    from neonsoul.soul import review

    wanted = [(act, (value,) if isinstance(value, str) else value) for act in _ORDER for value in flags[act.value]]
    with api.opened(workspace) as opened:
        outcomes = []
        for act, arguments in wanted:
            outcomes.append(review.decide(opened, act, *arguments))
            print_lines(() if as_json else outcome_lines(outcomes[-1]))
        if allow_private:
            outcomes += (allowed := review.allow_private(opened))
            lines = [line for outcome in allowed for line in outcome_lines(outcome)]
            print_lines(() if as_json else lines or ["No statement waits for your leave."])
        if wanted or allow_private:
            print_result(as_json, {"outcomes": outcomes}, ())
        elif sys.stdin.isatty() and not (only_list or as_json):
            walk(opened)
        else:
            found = review.agenda(opened)
            print_result(as_json, found, _agenda(found))
            return
        print_warnings(on_event(opened))


def _agenda(found: "Agenda") -> Iterator[str]:
    yield "Run `neon-soul review` in a terminal to be asked, or decide by flags (--help)."
    yield from describe.held("Waiting for a decision", found.candidates)
    if found.adoptable:
        yield f"\nOnly your own word backs these, so you may --adopt them: {', '.join(found.adoptable)}"
    if found.questions:
        yield "\nQuestions on dimensions on which the soul says nothing"
    yield from (f"  {question.id:<15} {question.text}" for question in found.questions)
    if found.decisions:
        yield "\nDecided"
    yield from (f"  {d.act:<8} {d.id}  {d.text}  ({d.file}:{d.line})" for d in found.decisions)
