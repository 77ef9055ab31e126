"""`neon-soul review`, by flags. The walk at a terminal is in `walk`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neonsoul import api
from neonsoul.cli import describe
from neonsoul.cli.shared import json_option, print_json, print_lines, print_result, print_warnings, workspace_option
from neonsoul.core.vocabulary import Act
from neonsoul.sync.events import on_event

if TYPE_CHECKING:
    from neonsoul.review.owner import Agenda

_ORDER = (Act.UNDO, Act.STRIKE, Act.REWORD, Act.REJECT, Act.CONFIRM, Act.ADOPT, Act.ANSWER)


@click.command()
@workspace_option
@click.option(
    "--confirm", metavar="ID", multiple=True, help="It is true of the agent: one occasion of external evidence."
)
@click.option("--reject", metavar="ID", multiple=True, help="It is not: contested, until newer feedback backs it.")
@click.option("--adopt", metavar="ID", multiple=True, help="Make an axiom of what only your own corrections show.")
@click.option("--reword", metavar="ID TEXT", nargs=2, multiple=True, help="Give it your own sentence.")
@click.option(
    "--strike", metavar="ID CITATION", nargs=2, multiple=True, help="Stop counting sig_… or FILE:LINE for it."
)
@click.option("--answer", metavar="QUESTION TEXT", nargs=2, multiple=True, help="Answer an interview question.")
@click.option("--undo", metavar="ID", multiple=True, help="Take back the last decision on a principle or a question.")
@click.option("--list", "only_list", is_flag=True, help="Show what waits and what was decided, and ask nothing.")
@json_option
def review(workspace: Path | None, only_list: bool, as_json: bool, **flags: tuple[str | tuple[str, str], ...]) -> None:
    """For the owner: confirm, reject or reword what the gate holds back. With no flag, it asks."""
    from neonsoul.cli.walk import outcome_lines, walk
    from neonsoul.review.owner import agenda, decide

    wanted = [(act, (value,) if isinstance(value, str) else value) for act in _ORDER for value in flags[act.value]]
    with api.opened(workspace) as opened:
        outcomes = []
        for act, arguments in wanted:
            outcomes.append(decide(opened, act, *arguments))
            print_lines(() if as_json else outcome_lines(outcomes[-1]))
        if wanted and as_json:
            print_json({"outcomes": outcomes})
        elif not wanted and sys.stdin.isatty() and not (only_list or as_json):
            walk(opened)
        elif not wanted:
            found = agenda(opened)
            print_result(as_json, found, _agenda(found))
            return
        print_warnings(on_event(opened))


def _agenda(found: "Agenda") -> Iterator[str]:
    yield "Run `neon-soul review` in a terminal to be asked, or decide by flags (--help)."
    yield from describe.held("Waiting for a decision", found.candidates)
    if found.adoptable:
        yield f"\nOnly your own word backs these, so you may --adopt them: {', '.join(found.adoptable)}"
    if found.questions:
        yield "\nQuestions on dimensions that have no axiom"
    yield from (f"  {question.id:<15} {question.text}" for question in found.questions)
    if found.decisions:
        yield "\nDecided"
    yield from (f"  {d.act:<8} {d.id}  {d.text}  ({d.file}:{d.line})" for d in found.decisions)
