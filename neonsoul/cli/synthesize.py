"""`neon-soul synthesize`."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from neonsoul import api
from neonsoul.cli import describe, engine, shared
from neonsoul.cli.shared import print_result, shown_progress
from neonsoul.core.settings import Limits
from neonsoul.core.state import AGENT, LOCAL
from neonsoul.core.text import clip, counted
from neonsoul.core.vocabulary import Hold
from neonsoul.soul.result import HostLoad, LargeRunError

_BLOCKED_SHOWN = 12
_WAITING_SHOWN = 5
_LINE = 110  # characters of a statement
_FORMATS = {"prose": "prose", "notation": "notation"}
_FORMATS |= {"native": "prose", "notated": "notation"}  # the TypeScript original's names
_POSITIVE = click.FloatRange(min=0, min_open=True)
_DEFAULT = Limits()


@click.command()
@shared.workspace_option
@shared.model_option("as last time. A first run asks at a terminal, and otherwise uses local")
@shared.api_base_option
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), help="Default: as last time, else prose.")
@click.option("--reset", is_flag=True, help="Judge all memory anew, with empty caches.")
@click.option("--force", is_flag=True, help="Run even if nothing has changed.")
@click.option("--dry-run", is_flag=True, help="Write nothing; estimate requests, tokens and cost.")
@click.option(
    "--include-soul/--no-include-soul", default=None, help="Read the hand-written part of SOUL.md as evidence."
)
@click.option(
    "--memory-path",
    "memory_paths",
    type=shared.PATH,
    multiple=True,
    metavar="P",
    help="Read this in place of memory/. May be repeated.",
)
@click.option("--output-path", type=shared.PATH, metavar="P", help="Write the soul here in place of SOUL.md.")
@click.option(
    "--also",
    type=click.Path(),
    multiple=True,
    metavar="FILE",
    help="From now on keep the soul in this file too, such as AGENTS.md. May be repeated.",
)
@click.option(
    "--drop-also", type=click.Path(), multiple=True, metavar="FILE", help="Take the soul out of that file again."
)
@click.option("--no-also", is_flag=True, help="Take the soul out of all files that --also named earlier.")
@click.option("--cache-dir", type=shared.PATH, metavar="D", help="Default: .neon-soul/cache.")
@click.option("--replace", is_flag=True, help="Take over the whole of SOUL.md, after a backup.")
@click.option("--discard-edits", is_flag=True, help="Overwrite hand edits to the generated part, after a backup.")
@click.option("--quote-private", is_flag=True, help="Let quotes from private sources into the committed files.")
@click.option("--screen/--no-screen", default=True, help="Keep a large memory's obvious noise from a language model.")
@shared.max_requests_option
@click.option(
    "--time-budget",
    type=_POSITIVE,
    envvar="NEON_SOUL_TIME_BUDGET",
    metavar="MIN",
    help="Start no request after this many minutes.",
)
@click.option("--timeout", type=_POSITIVE, metavar="SEC", help=f"For one request. Default: {_DEFAULT.timeout:g}.")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 20, clamp=True),
    default=_DEFAULT.concurrency,
    envvar="NEON_SOUL_LLM_CONCURRENCY",
    metavar="N",
    show_default=True,
    help="Requests at a time.",
)
@click.option(
    "--batch-size",
    type=click.IntRange(min=4, clamp=True),
    default=_DEFAULT.batch_size,
    envvar="NEON_SOUL_DETECTION_BATCH_SIZE",
    metavar="N",
    show_default=True,
    help="Passages a request.",
)
@click.option("-y", "--yes", is_flag=True, help="Begin a large run without asking.")
@shared.lease_option
@shared.verbose_option
@shared.json_option
def synthesize(form: str | None, yes: bool, verbose: bool, as_json: bool, **choices: Any) -> None:
    """Bring SOUL.md up to date with the memory."""
    _add_ollama_variables(choices)
    minutes = choices.pop("time_budget")
    limits = Limits(
        time_budget=minutes * 60 if minutes else None,
        timeout=choices.pop("timeout") or _DEFAULT.timeout,
        **{name: choices.pop(name) for name in ("max_requests", "concurrency", "batch_size")},
    )
    choices["format"] = _FORMATS[form] if form else None
    asks = engine.at_terminal() and not as_json and not choices["dry_run"]
    first = not choices["model"] and not api.soul.has_engine(choices["workspace"])
    if first and asks and engine.ask_which(limits=limits, **choices):
        first, yes = False, True  # the question showed the estimate
    bounded = limits.stop_a_run or choices["model"] == AGENT
    try:
        result = _run(
            verbose, limits=limits, ask_above=engine.LARGE if asks and not (yes or bounded) else None, **choices
        )
    except LargeRunError as large:
        engine.confirm_large(large)
        result = _run(verbose, limits=limits, **choices)
    print_result(as_json, result, _describe(result, verbose), result.warnings)
    if first and result.engine == LOCAL and result.new_passages and result.status == "written":
        engine.name_better()
    if result.status == "waiting":
        raise SystemExit(shared.WAITING)


def _run(verbose: bool, **choices: Any) -> api.Result:
    with shown_progress(verbose) as progress:
        return api.synthesize(progress=progress, **choices)


def _add_ollama_variables(choices: dict[str, Any]) -> None:
    """The TypeScript original's variables stand in for flags that were not given."""
    if not choices["model"] and (name := os.environ.get("OLLAMA_MODEL")):
        choices["model"] = f"ollama_chat/{name}"
    if (choices["model"] or "").startswith("ollama"):
        choices["api_base"] = choices["api_base"] or os.environ.get("OLLAMA_BASE_URL")
        if choices["timeout"] is None and (milliseconds := os.environ.get("OLLAMA_TIMEOUT", "")).isdecimal():
            choices["timeout"] = int(milliseconds) / 1000


def _describe(result: api.Result, verbose: bool) -> Iterator[str]:
    if result.status == "waiting":
        yield from describe.waiting(result.requests)
    elif result.status == "napping":
        yield f"{result.output} stays as it was."
        return
    elif result.estimate:
        yield from _dry_run(result, result.estimate)
    elif result.status == "unchanged" and not (verbose or result.why_empty):
        yield f"Nothing has changed: {result.output} holds {describe.statements(result.metrics)}."
        yield from _awaiting(result, 0)
        return
    else:
        yield from _outcome(result, verbose)
    if verbose:
        yield from (f"Skipped {name}: {why}" for name, why in result.skipped.items())
    elif result.skipped:
        reasons = "; ".join(f"{why} ({count})" for why, count in Counter(result.skipped.values()).items())
        yield f"\nSkipped files: {reasons}. --verbose names them."


def _dry_run(result: api.Result, estimate: api.Estimate) -> Iterator[str]:
    yield f"Dry run: {result.engine} would judge {counted(result.new_passages, 'new passage')}. Nothing was written."
    if result.screened_out:
        yield f"  The screen would set {result.screened_out:,} of them aside as noise."
    yield (
        f"  Estimate: {counted(estimate.requests, 'request')}, {estimate.prompt_tokens:,} tokens in, "
        f"{estimate.completion_tokens:,} out, {describe.cost(estimate.cost_usd)}"
    )


def _awaiting(result: api.Result, shown: int) -> Iterator[str]:
    if not result.waiting:
        return
    yield f"\nWaiting for the owner: {counted(len(result.waiting), 'statement')}. `neon-soul review` asks about each."
    yield from (f"  {held.id}  {held.reason:<10}  {clip(held.text, _LINE)}" for held in result.waiting[:shown])
    if private := sum(held.reason == Hold.PRIVATE for held in result.waiting):
        yield f"`neon-soul review --allow-private` lets in the {private} from private sources, which git will then see."


def _loaded(load: HostLoad) -> str:
    start = f"{load.host}: {counted(load.tokens, 'token')} at the start"
    if not load.files:
        return f"{start}, and none of the soul. To change that: --also {load.suggested}"
    cut = ". Its size limit cuts the soul short; shorten your own text" if load.cut else ""
    return f"{start}, {load.soul_tokens:,} of them the soul, in {' and again in '.join(load.files)}{cut}"


def _outcome(result: api.Result, verbose: bool) -> Iterator[str]:
    if result.why_empty:
        yield f"The soul is empty: {result.why_empty}. No hand-written text was changed."
    else:
        did = f"Wrote {result.output}" if result.soul_changed else f"{result.output} stays as it was"
        yield f"{did}, with {describe.statements(result.metrics)}:"
        for statements in (result.instructions, result.axioms):
            yield from (f"  {statement.id}  {clip(statement.text, _LINE)}" for statement in statements)
    for path in result.also_changed:
        yield f"Wrote {path}" if path in result.also else f"Took the soul out of {path}"
    yield from _awaiting(result, len(result.waiting) if verbose else _WAITING_SHOWN)
    if result.unread_passages:
        ((_, names),) = describe.by_reason(dict.fromkeys(result.unread_files, ""), None if verbose else _WAITING_SHOWN)
        yield f"\nNot read yet: {counted(result.unread_passages, 'passage')}, in {names}. Run again to go on."
    yield "\nThe run"
    yield from describe.metrics(result.metrics)
    yield from (f"  {'' if n else 'Loaded':<12}{_loaded(host)}" for n, host in enumerate(result.loaded))
    work = counted(result.new_passages, "new passage")
    if result.screened_out:
        work += f", {result.screened_out:,} screened out"
    if result.model_requests:
        work += f", {counted(result.model_requests, 'request')}"
    if result.prompt_tokens:
        work += f" ({result.prompt_tokens:,} tokens in, {result.completion_tokens:,} out)"
    yield f"  Engine      {result.engine}: {work}"
    yield from describe.held("Blocked by the gate", result.blocked, None if verbose else _BLOCKED_SHOWN)
    yield from describe.held("Nearest candidates", result.nearest)
