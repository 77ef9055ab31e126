"""The questions about the engine that a run at a terminal asks: which one, and whether a large run may begin."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neonsoul import api
from neonsoul.cli import describe
from neonsoul.cli.shared import print_lines, shown_progress
from neonsoul.core.state import AGENT, LOCAL, PROGRAM
from neonsoul.core.text import counted
from neonsoul.soul.result import LargeRunError

if TYPE_CHECKING:
    from neonsoul.engines.offers import EngineOffer

LARGE = 25  # requests to judge passages


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_which(workspace: Path | None, **choices: Any) -> str | None:
    """Record the answer and return it, or None if there is nothing to choose. `choices` are those of the synthesis."""
    if len(offers := api.first_run.find_engines()) == 1:
        return None
    choices.update(model=AGENT, dry_run=True)
    with shown_progress() as progress:
        dry = api.synthesize(workspace, **choices, progress=progress)
        assert dry.estimate is not None
    print_lines(_offer_lines(offers, dry.new_passages, dry.estimate), err=True)
    chosen = offers[click.prompt("Which one", type=click.IntRange(1, len(offers)), err=True) - 1]
    api.first_run.record_engine(workspace, chosen.model, chosen.api_base)
    return chosen.model


def _offer_lines(offers: "list[EngineOffer]", passages: int, estimate: api.Estimate) -> Iterator[str]:
    yield f"Which model should read this memory? It has {counted(passages, 'passage')}."
    yield f"A language model gives a much better soul than `local`. It would take {describe.requests(estimate)}.\n"
    for number, offer in enumerate(offers, 1):
        yield f"  {number}  {offer.model}"
        if offer.model == LOCAL:
            yield "     Small models on your CPU, downloaded once. Nothing leaves this machine. Free."
        elif not offer.sends_to:
            yield "     Your Ollama. Nothing leaves this machine. Free."
        elif offer.model.startswith(PROGRAM):
            yield f"     Sends the memory to {offer.sends_to}. It counts against your plan or key."
        else:
            cost = api.first_run.cost_of(offer.model, estimate.prompt_tokens, estimate.completion_tokens)
            yield f"     Sends the memory to {offer.sends_to}. Estimate: {describe.cost(cost)}."
    yield "\nSecrets are redacted first. Your answer is kept for this workspace; --model changes it."


def name_better() -> None:
    """For a first run that could ask nobody."""
    better = next((offer.model for offer in api.first_run.find_programs_and_keys()), AGENT)
    command = f"neon-soul synthesize --model {better}"
    print_lines([f"Note: `local` read the memory. A language model gives a much better soul: {command}"], err=True)


def confirm_large(run: LargeRunError) -> None:
    lines = [
        f"This memory is large. {run.engine} would get {describe.requests(run.estimate)}, "
        f"{describe.cost(run.estimate.cost_usd)}.",
        "A first soul is written after a few of them. You can stop at any time, and the next run goes on.",
        "To read only a part now, pass --max-requests N.",
    ]
    print_lines(lines, err=True)
    click.confirm("Go on?", abort=True, err=True)
