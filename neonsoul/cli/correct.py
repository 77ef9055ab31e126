"""The owner's commands: `review`, `forget` and `rollback`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neonsoul import api
from neonsoul.cli import describe, shared
from neonsoul.cli.shared import print_lines, print_result, print_warnings
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import PURGED_TEXT
from neonsoul.core.vocabulary import Act, Hold

if TYPE_CHECKING:
    from neonsoul.soul.review import Agenda, Outcome

_KEYS = {"c": Act.CONFIRM, "a": Act.ADOPT, "r": Act.REJECT, "w": Act.REWORD, "x": Act.STRIKE}
_ASKS = {Act.REWORD: "Your sentence", Act.STRIKE: "The citation (sig_… or FILE:LINE)"}


@click.command()
@shared.workspace_option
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
@shared.json_option
def review(workspace: Path | None, allow_private: bool, only_list: bool, as_json: bool, **acts: Any) -> None:
    """For the owner: put statements in, keep them out or reword them. With no flag, it asks."""
    if allow_private or any(acts.values()):
        outcomes = []
        for outcome in api.owner.decide_all(workspace, acts):  # printed as they come, since a later one may fail
            outcomes.append(outcome)
            print_lines(() if as_json else _outcome_lines(outcome))
        allowed = api.owner.allow_private(workspace) if allow_private else []
        lines = _outcome_lines(*allowed) if allowed or not allow_private else ["No statement waits for your leave."]
        print_result(as_json, {"outcomes": outcomes + allowed}, lines)
    elif sys.stdin.isatty() and not (only_list or as_json):
        _ask_about_all(workspace)
    else:
        agenda = api.owner.agenda(workspace)
        print_result(as_json, agenda, _agenda_lines(agenda))
        return
    print_warnings(api.owner.share(workspace))


def _agenda_lines(agenda: "Agenda") -> Iterator[str]:
    yield "Run `neon-soul review` in a terminal to be asked, or decide by flags (--help)."
    yield from describe.held("Waiting for a decision", agenda.candidates)
    if agenda.adoptable:
        yield f"\nOnly your own word backs these, so you may --adopt them: {', '.join(agenda.adoptable)}"
    questions = (f"{question.id:<15} {question.text}" for question in agenda.questions)
    yield from describe.section("Questions on dimensions on which the soul says nothing", questions)
    yield from describe.section(
        "Decided", (f"{d.act:<8} {d.id}  {d.text}  ({d.file}:{d.line})" for d in agenda.decisions)
    )


def _outcome_lines(*outcomes: "Outcome") -> Iterator[str]:
    for outcome in outcomes:
        decision = outcome.decision
        yield f"Recorded in {decision.file}:{decision.line}: {decision.act} {decision.id}"
        if outcome.needs:
            yield f"  It is held as {outcome.standing}, and needs {outcome.needs}."
        elif outcome.standing:
            yield f"  It is an {outcome.standing}, and stands in the soul: {decision.text}"


def _ask_about_all(workspace: Path | None) -> None:
    """Each decision is stored as it is made, so leaving early loses none."""
    api.owner.refuse_agents()
    if private := [held for held in api.owner.agenda(workspace).candidates if held.reason == Hold.PRIVATE]:
        print_lines(["These come from private sources:", *(f"  {held.id}  {held.text}" for held in private)])
        if click.confirm("May all of them be committed? If not, you are asked about each", default=False):
            print_lines(_outcome_lines(*api.owner.allow_private(workspace)))
    names = [candidate.id for candidate in api.owner.agenda(workspace).candidates]
    for number, name in enumerate(names, 1):
        if not _ask_about(workspace, name, f"{number} of {len(names)}"):
            return
    questions = api.owner.agenda(workspace).questions
    for question in questions:
        gap = f"The soul says nothing on {question.dimension}."
        click.echo(f"\n{gap} Answer in a whole sentence, or press Enter to skip.")
        if answer := click.prompt(question.text, default="", show_default=False, prompt_suffix=" "):
            _record(workspace, Act.ANSWER, question.id, answer)
    click.echo("\nThat is all." if names or questions else "Nothing waits for a decision.")


def _ask_about(workspace: Path | None, name: str, position: str) -> bool:
    """False when the owner quits."""
    while True:
        agenda = api.owner.agenda(workspace)
        if not (held := next((candidate for candidate in agenda.candidates if candidate.id == name), None)):
            return True
        print_lines(["", position, *describe.chain(held)])
        adopt, keys = ("[a]dopt, ", "crwxsqa") if name in agenda.adoptable else ("", "crwxsq")
        menu = f"[c]onfirm, {adopt}[r]eject, re[w]ord, [x] strike a citation, [s]kip, [q]uit"
        key = click.prompt(menu, type=click.Choice(list(keys), case_sensitive=False), default="s", show_choices=False)
        if key in "sq":
            return bool(key == "s")
        act = _KEYS[key]
        _record(workspace, act, name, click.prompt(_ASKS[act]) if act in _ASKS else "")


def _record(workspace: Path | None, act: Act, name: str, argument: str) -> None:
    try:
        print_lines(_outcome_lines(api.owner.decide(workspace, act, name, argument)))
    except WorkspaceError as error:
        print_lines([f"Not recorded: {error}"], err=True)


@click.command()
@click.argument("query", metavar="[ID]", required=False)
@shared.workspace_option
@click.option("--purge", is_flag=True, help="Also remove its words from all that neon-soul wrote.")
@click.option("--as", "words", metavar="TEXT", help="Keep these words, not its own, to recognise the idea by.")
@click.option("--cache-dir", type=shared.PATH, metavar="D", help="A further cache to purge.")
@click.option("--list", "only_list", is_flag=True, help="List what was forgotten.")
@click.option("--undo", is_flag=True, help="Let ID back in.")
@shared.json_option
def forget(query: str | None, workspace: Path | None, only_list: bool, undo: bool, as_json: bool, **how: Any) -> None:
    """Take a belief out of the soul, and keep it out."""
    modes = [mode for mode in (only_list, undo, how["purge"] or how["words"]) if mode]
    if (query is None) != only_list or len(modes) > 1:
        raise click.UsageError("give an ID to forget, or --undo ID, or --list")
    if query is None:
        decisions = api.owner.list_forgotten(workspace)
        lines = [f"{d.id}  {d.text}  ({'purged, ' if d.act == 'purge' else ''}{d.file}:{d.line})" for d in decisions]
        print_result(as_json, {"forgotten": decisions}, lines or ["Nothing has been forgotten."])
    elif undo:
        undone = api.owner.bring_back(workspace, query)
        after = "" if undone.act == "forget" else " The next `neon-soul synthesize` judges its lines anew."
        print_result(as_json, undone, [f"{undone.id} is no longer forgotten.{after}"], api.owner.share(workspace))
    else:
        try:
            done = api.forget(query, workspace, **how)
        except WorkspaceError:
            api.stores.refuse_item_id(workspace, query)
            raise
        print_result(as_json, done, _forgotten_lines(done, how["purge"]))


def _forgotten_lines(done: api.Forgotten, purge: bool) -> Iterator[str]:
    yield f"Forgot {done.id}. To undo: neon-soul forget --undo {done.id}"
    if done.text != PURGED_TEXT:
        yield f"  Kept, to recognise the idea by: {done.text}"
    if purge:
        yield "Its words were removed from the state, caches, backups, ledger, graph, persona items and recall."
    for title, names in (
        ("These source lines still hold them, as memory is only read:", done.source_lines),
        ("So do these files:", done.other_files),
        ("So does git history, in these commits:", done.commits),
    ):
        if names:
            yield from (title, *(f"  {name}" for name in names))


@click.command()
@shared.workspace_option
@click.option("-l", "--list", "only_list", is_flag=True, help="List the backups, newest first.")
@click.option("--backup", metavar="B", help="The backup's id, or its start. Default: the newest.")
@click.option("-f", "--force", is_flag=True, expose_value=False, hidden=True)  # the TypeScript original required it
@shared.json_option
def rollback(workspace: Path | None, only_list: bool, backup: str | None, as_json: bool) -> None:
    """Restore SOUL.md and the state from a backup. Your own text in SOUL.md stays."""
    if only_list:
        backups = api.list_backups(workspace)
        lines = [f"{one.id}  before {one.made_before}" for one in backups]
        print_result(as_json, {"backups": backups}, lines or ["No backups."])
    else:
        done = api.rollback(workspace, backup=backup)
        print_result(as_json, done, [f"Restored {done.restored}. To undo: neon-soul rollback --backup {done.undo}"])
