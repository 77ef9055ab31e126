"""The owner's review at a terminal. Each decision is stored as it is made, so leaving early loses none."""

from collections.abc import Iterator

import click

from neonsoul.cli import describe
from neonsoul.cli.shared import print_lines
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.vocabulary import Act, Hold
from neonsoul.soul.deciding import refuse_agents
from neonsoul.soul.review import Outcome, agenda, allow_private, decide
from neonsoul.store.workspace import Workspace

_KEYS = {"c": Act.CONFIRM, "a": Act.ADOPT, "r": Act.REJECT, "w": Act.REWORD, "x": Act.STRIKE}
_ASKS = {Act.REWORD: "Your sentence", Act.STRIKE: "The citation (sig_… or FILE:LINE)"}


def walk(workspace: Workspace) -> None:
    refuse_agents()
    if private := [held for held in agenda(workspace).candidates if held.reason == Hold.PRIVATE]:
        print_lines(["These come from private sources:", *(f"  {held.id}  {held.text}" for held in private)])
        if click.confirm("May all of them be committed? If not, you are asked about each", default=False):
            print_lines(line for outcome in allow_private(workspace) for line in outcome_lines(outcome))
    names = [candidate.id for candidate in agenda(workspace).candidates]
    for number, name in enumerate(names, 1):
        if not _ask_about(workspace, name, f"{number} of {len(names)}"):
            return
    questions = agenda(workspace).questions
    for question in questions:
        click.echo(
            f"\nThe soul says nothing on {question.dimension}. Answer in a whole sentence, or press Enter to skip."
        )
        if answer := click.prompt(question.text, default="", show_default=False, prompt_suffix=" "):
            _try(workspace, Act.ANSWER, question.id, answer)
    click.echo("\nThat is all." if names or questions else "Nothing waits for a decision.")


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    decision = outcome.decision
    yield f"Recorded in {decision.file}:{decision.line}: {decision.act} {decision.id}"
    if outcome.needs:
        yield f"  It is held as {outcome.standing}, and needs {outcome.needs}."
    elif outcome.standing:
        yield f"  It is an {outcome.standing}, and stands in the soul: {decision.text}"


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
