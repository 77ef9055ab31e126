"""The owner's review at a terminal. Each decision is stored as it is made, so leaving early loses none."""

from collections.abc import Iterator

import click

from neonsoul.cli import describe
from neonsoul.cli.shared import print_lines
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.vocabulary import Act
from neonsoul.review.deciding import refuse_agents
from neonsoul.review.owner import Outcome, agenda, decide
from neonsoul.store.workspace import Workspace

_KEYS = {"c": Act.CONFIRM, "a": Act.ADOPT, "r": Act.REJECT, "w": Act.REWORD, "x": Act.STRIKE}
_ASKS = {Act.REWORD: "Your sentence", Act.STRIKE: "The citation (sig_… or FILE:LINE)"}


def walk(workspace: Workspace) -> None:
    refuse_agents()
    names = [candidate.id for candidate in agenda(workspace).candidates]
    for number, name in enumerate(names, 1):
        if not _ask_about(workspace, name, f"{number} of {len(names)}"):
            return
    questions = agenda(workspace).questions
    for question in questions:
        click.echo(f"\nNo axiom covers {question.dimension}. Answer in a whole sentence, or press Enter to skip.")
        if answer := click.prompt(question.text, default="", show_default=False, prompt_suffix=" "):
            _try(workspace, Act.ANSWER, question.id, answer)
    click.echo("\nThat is all." if names or questions else "Nothing waits for a decision.")


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    decision = outcome.decision
    yield f"Recorded in {decision.file}:{decision.line}: {decision.act} {decision.id}"
    if outcome.standing == "axiom":
        yield f"  It is an axiom, and stands in the soul: {decision.text}"
    elif outcome.standing:
        yield f"  It is {outcome.standing}, and needs {outcome.needs}."
    elif decision.act == Act.ANSWER:
        yield "  The next `neon-soul synthesize` counts it."


def _ask_about(workspace: Workspace, name: str, position: str) -> bool:
    """False when the owner quits."""
    while True:
        found = agenda(workspace)
        if not (held := next((candidate for candidate in found.candidates if candidate.id == name), None)):
            return True
        print_lines(["", position, *describe.chain(held)])
        adoptable = name in found.adoptable
        menu = f"[c]onfirm, {'[a]dopt, ' * adoptable}[r]eject, re[w]ord, [x] strike a citation, [s]kip, [q]uit"
        keys = click.Choice([*"crwxsq", *"a" * adoptable], case_sensitive=False)
        if (key := click.prompt(menu, type=keys, default="s", show_choices=False)) in "sq":
            return bool(key == "s")
        act = _KEYS[key]
        _try(workspace, act, name, click.prompt(_ASKS[act]) if act in _ASKS else "")


def _try(workspace: Workspace, act: Act, name: str, argument: str) -> None:
    try:
        print_lines(outcome_lines(decide(workspace, act, name, argument)))
    except WorkspaceError as error:
        print_lines([f"Not recorded: {error}"], err=True)
