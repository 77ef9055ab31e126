"""`neon-soul doctor`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neonsoul import api
from neonsoul.cli import describe
from neonsoul.cli.progress import shown_progress
from neonsoul.cli.shared import (
    api_base_option,
    json_option,
    model_option,
    print_lines,
    print_result,
    verbose_option,
    workspace_option,
)
from neonsoul.core.errors import NeonSoulError
from neonsoul.core.settings import Limits, Options
from neonsoul.core.text import counted
from neonsoul.memory.persona import PersonaStore, waiting_jobs
from neonsoul.store import hook_log

if TYPE_CHECKING:
    from neonsoul.soul.doctor import Diagnosis

_NAMES_SHOWN = 3


@click.command()
@workspace_option
@model_option("the soul's engine, else local")
@api_base_option
@verbose_option
@json_option
def doctor(workspace: Path | None, model: str | None, api_base: str | None, verbose: bool, as_json: bool) -> None:
    """Show what was found, what was skipped and why, and whether the model answers."""
    from neonsoul.soul.doctor import diagnose

    try:
        with api.opened(workspace) as opened, shown_progress(False) as progress:
            found = diagnose(opened, Options(model=model, api_base=api_base, limits=Limits(timeout=30)), progress)
    except NeonSoulError:  # what broke the hooks may stop this too
        print_lines((f"Hook failure: {line}" for line in hook_log.recent()), err=True)
        raise
    if stuck := [job for job in waiting_jobs(PersonaStore.at()) if job.failing]:
        found.warnings.append(
            f"the job failed three times on {counted(len(stuck), 'conversation')}; run `neon-soul consolidate`"
        )
    print_result(as_json, found, _describe(found, verbose))
    raise SystemExit(not found.ok)


def _describe(found: "Diagnosis", verbose: bool) -> Iterator[str]:
    yield f"Workspace {found.workspace}"
    yield f"Owner     {', '.join(found.owners) or 'not named in USER.md or the settings'}"
    yield f"Engine    {found.engine} {found.engine_says}"
    yield from [f"Readers   {', '.join(found.readers)}"] * bool(found.readers)
    yield "\nFound"
    for one in found.found:
        unit = "session" if one.kind == "database" else one.kind
        sizes = f"{counted(one.sources, unit)}, {counted(one.passages, 'passage')}"
        yield f"  {one.place}: {sizes}{', private' * one.private}"
    yield f"  Filtered out: {describe.counts(found.dropped)}"
    if unchosen := [host for host in found.hosts if not host.chosen]:
        yield "\nOn this machine, and not read"
        yield from (f"  {host.what}: neon-soul init --add {host.name}" for host in unchosen)
    by_reason = defaultdict(list)
    for name, why in found.skipped.items():
        by_reason[why].append(name)
    yield from ["\nSkipped"] * bool(by_reason)
    for why, names in by_reason.items():
        shown = names if verbose else names[:_NAMES_SHOWN]
        yield f"  {why}: {', '.join(shown)}" + f" and {len(names) - len(shown):,} more" * (shown != names)
    yield from [f"\nFailures of hooks and jobs, from {hook_log.log_path()}"] * bool(found.hook_failures)
    yield from (f"  {line}" for line in found.hook_failures)
    yield ""
    yield from (f"Warning: {warning}" for warning in found.warnings)
    yield from [f"Problem: {problem}" for problem in found.problems] or [
        f"No {'other ' * bool(found.hook_failures)}problems."
    ]
