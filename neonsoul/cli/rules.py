"""`neon-soul check`."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from neonsoul import api
from neonsoul.cli import describe, engine, shared
from neonsoul.core.settings import Limits
from neonsoul.core.state import AGENT, LOCAL
from neonsoul.core.text import clip, counted, one_line
from neonsoul.soul.check.result import Check, CheckedRule, HostLoad, IgnoredRule, MissingInstruction, Rule, RulePair
from neonsoul.soul.result import LargeRunError
from neonsoul.soul.views import Evidence

T = TypeVar("T")
_KINDS = ("contradicted", "conflicts", "not-working", "missing", "repeated", "unbacked")
_SHOWN, _LINES_SHOWN, _WIDTH = 10, 2, 110


@click.command()
@click.argument("files", nargs=-1, type=shared.PATH, metavar="[FILE]...")
@shared.workspace_option
@shared.model_option("the soul's, else local")
@shared.api_base_option
@click.option("--diff", is_flag=True, help="Print only a patch that takes out the rules that could go.")
@click.option("--github", is_flag=True, help="Print only GitHub's annotations, with nothing private.")
@click.option(
    "--fail-on", type=click.Choice(_KINDS), multiple=True, help="Exit with 1 on such a finding. May be repeated."
)
@click.option("--cache-dir", type=shared.PATH, metavar="D", help="Default: .neon-soul/cache.")
@click.option("--screen/--no-screen", default=True, help="Keep a large memory's obvious noise from a language model.")
@shared.max_requests_option
@click.option("-y", "--yes", is_flag=True, help="Begin a large run without asking.")
@shared.verbose_option
@shared.json_option
def check(diff: bool, github: bool, fail_on: Sequence[str], verbose: bool, as_json: bool, **choices: Any) -> None:
    """Compare the rules in SOUL.md, AGENTS.md, CLAUDE.md and the like with the memory."""
    if diff + github + as_json > 1:
        raise click.UsageError("pass only one of --diff, --github and --json")
    limits = Limits(max_requests=choices.pop("max_requests"))
    asks = not (choices.pop("yes") or as_json or limits.stop_a_run or choices["model"] == AGENT)
    try:
        result = _run(
            verbose, limits=limits, ask_above=engine.LARGE if asks and engine.at_terminal() else None, **choices
        )
    except LargeRunError as large:
        cost = f"{describe.requests(large.estimate)}, {describe.cost(large.estimate.cost_usd)}"
        click.confirm(f"This memory is large. {large.engine} would get {cost}. Go on?", abort=True, err=True)
        result = _run(verbose, limits=limits, **choices)
    failures = _failures(result, fail_on)
    if github or os.environ.get("CI", "false") not in ("", "false", "0"):  # others can read a job's log
        hidden = [f"not shown, as they may name private files: {counted(len(result.warnings), 'warning')}"]
        shared.print_warnings(hidden if result.warnings else [])
        result = result.public()
        if unseen := failures - _failures(result, fail_on):
            shared.print_warnings([f"not shown, as they are in private files: {counted(unseen, 'failing finding')}"])
    if result.status == "waiting":
        if as_json:
            shared.print_json(result)
        else:
            shared.print_lines(describe.waiting(result.requests), err=diff)
        raise SystemExit(shared.WAITING)
    if diff:
        shared.print_warnings(result.warnings)
        click.echo(result.patch.encode(), nl=False)
    elif not github:
        shared.print_result(as_json, result, _describe(result, verbose), result.warnings)
    else:  # and no other line, since the runner would take a rule that starts with `::` for a command
        shared.print_lines(_annotations(result, fail_on, api.checking.root_of(choices["workspace"])))
    if failures:
        raise SystemExit(1)


def _failures(result: Check, fail_on: Sequence[str]) -> int:
    return sum(kind in fail_on for kind, _, _ in _findings(result))


def _run(verbose: bool, **choices: Any) -> Check:
    with shared.shown_progress(verbose) as progress:
        return api.check(progress=progress, **choices)


def _describe(result: Check, verbose: bool) -> Iterator[str]:
    def section(title: str, items: Sequence[T], lines: Callable[[T, bool], Iterable[str]]) -> list[str]:
        shown = items if verbose else items[:_SHOWN]
        more = [f"and {len(items) - len(shown):,} more"] if len(shown) < len(items) else []
        return describe.section(title, [*(line for item in shown for line in lines(item, verbose)), *more])

    def having(status: str) -> list[CheckedRule]:
        return [rule for rule in result.lines if rule.status == status]

    yield f"Checked {counted(len(result.lines), 'rule')} with {result.engine}."
    for file in dict.fromkeys(rule.file for rule in result.lines):
        counts = Counter(rule.status for rule in result.lines if rule.file == file)
        yield f"  {file}: {describe.counts(dict(sorted(counts.items())))}"
    yield from section("Contradicted by the owner", having("contradicted"), _checked)
    yield from section("Not working: the owner had to say it again", result.not_working, _ignored)
    yield from section("In no loaded file", result.missing, _missing)
    yield from section("In conflict", result.conflicts, _pair)
    yield from section("Said twice", result.repeated, _pair)
    if verbose:
        yield from section("Backed", having("backed"), _checked)
        yield from section("Unbacked", having("unbacked"), _checked)
    yield from section("Loaded at the start", result.hosts, _load)
    yield ""
    if result.patch:
        could_go = (
            f"{counted(len(result.could_go), 'rule')} could go ({sum(r.tokens for r in result.could_go):,} tokens)"
        )
        yield f"{could_go}. `neon-soul check --diff` prints the patch."
    if result.missing:
        yield "`neon-soul synthesize --also FILE` puts the owner's instructions into a file that is loaded."
    if result.engine == LOCAL:
        yield "`local` finds only close matches. A language model finds many more: pass --model."
    if not verbose:
        yield "--verbose lists every rule."


def _rule(rule: Rule) -> str:
    return f"{rule.file}:{rule.line}  {clip(rule.text, _WIDTH)}"


def _cited(evidence: Sequence[Evidence], verbose: bool) -> Iterator[str]:
    for one in evidence if verbose else evidence[:_LINES_SHOWN]:
        side = "against" if one.stance == "deny" else "for"
        yield f"    {side:<7}  {one.date or 'undated':<10}  {one.file}:{one.line}  {clip(one.quote, _WIDTH)}".rstrip()


def _checked(rule: CheckedRule, verbose: bool) -> list[str]:
    return [_rule(rule), *_cited(rule.evidence, verbose)]


def _ignored(rule: IgnoredRule, verbose: bool) -> list[str]:
    return [f"{_rule(rule)}  (there since {rule.since})", *_cited(rule.evidence, verbose)]


def _missing(given: MissingInstruction, verbose: bool) -> list[str]:
    return [clip(given.text, _WIDTH) + (f" (×{given.n})" if given.n > 1 else ""), *_cited(given.evidence, verbose)]


def _pair(pair: RulePair, _: bool) -> list[str]:
    return [_rule(pair.first), f"    and  {_rule(pair.second)}"]


def _load(host: HostLoad, _: bool) -> Iterator[str]:
    yield f"{host.host}: {counted(host.tokens, 'token')}"
    for file in host.files:
        spare = f", of which {file.spare_tokens:,} could go" if file.spare_tokens else ""
        cut = f"; lines {file.cut[0]} to {file.cut[1]} are cut off" if file.cut else ""
        yield f"    {file.file}: {file.tokens:,}{spare}{cut}"


def _findings(result: Check) -> Iterator[tuple[str, Rule | None, str]]:
    """Each with its kind, its place and a message."""

    def source(one: Evidence) -> str:
        said = f'{one.file}:{one.line}: "{clip(one.quote, 2 * _WIDTH)}"' if one.quote else "a private source"
        return f"on {one.date}, in {said}" if one.date else f"in {said}"

    for rule in result.lines:
        if rule.status == "contradicted":
            yield rule.status, rule, f"The owner said otherwise {source(rule.evidence[0])}"
        elif rule.status == "unbacked":
            yield rule.status, rule, "Nothing in the memory backs this rule."
    for ignored in result.not_working:
        again = source(ignored.evidence[0])
        yield "not-working", ignored, f"This has been here since {ignored.since}, and the owner said it again {again}"
    for pair in result.conflicts:
        yield "conflicts", pair.second, f"This conflicts with {_rule(pair.first)}"
    for pair in result.repeated:
        yield "repeated", pair.second, f"This is said already in {_rule(pair.first)}"
    for given in result.missing:
        yield "missing", None, f"No loaded file carries this instruction: {given.text}"


def _annotations(result: Check, fail_on: Sequence[str], root: Path) -> Iterator[str]:
    """GitHub names files from the top of the repository, which is where a job runs."""
    top = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    for kind, rule, message in _findings(result):
        if kind == "unbacked" and kind not in fail_on:
            continue
        fields = {"title": f"neon-soul check: {kind}"}
        if rule:
            file = Path(os.path.relpath(root / rule.file, top)).as_posix()
            fields |= {"file": file, "line": str(rule.line), "endLine": str(rule.end_line)}
        listed = ",".join(f"{k}={_escaped(v).replace(':', '%3A').replace(',', '%2C')}" for k, v in fields.items())
        yield f"::{'error' if kind in fail_on else 'warning'} {listed}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")
