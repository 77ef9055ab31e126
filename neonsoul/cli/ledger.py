"""`neon-soul ledger`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neonsoul import api
from neonsoul.cli.progress import shown_progress
from neonsoul.cli.shared import json_option, print_result, user_option, workspace_option
from neonsoul.cli.updating import update_command
from neonsoul.core.text import one_line

if TYPE_CHECKING:
    from neonsoul.memory.ledger import LedgerFile

_FIELDS = ("preferred_tone", "detail_level", "dislikes", "responds_well_to", "traits", "core_drives", "growth_notes")
_INTERACTIONS_SHOWN = 5


@click.group(commands=[update_command("ledger")])
def ledger() -> None:
    """A living model of each user, in soul_ledger.json."""


@ledger.command()
@workspace_option
@user_option
@click.option("--sources", is_flag=True, help="With --json: the source lines of each entry, in place of the ledger.")
@json_option
def show(workspace: Path | None, user: str | None, sources: bool, as_json: bool) -> None:
    """Show a ledger, each entry with the lines that it comes from."""
    from neonsoul.memory.ledger.files import known_users, open_ledger

    with api.opened(workspace) as opened:
        file = open_ledger(opened, user)
        others = [name for name in known_users(opened) if name != file.user]
    lines = [*_describe(file), *[f"\nOther users (--user): {', '.join(others)}"] * bool(others)]
    print_result(as_json, {"entries": file.record.entries} if sources else file.ledger.to_json(), lines)


@ledger.command()
@workspace_option
@user_option
@json_option
def brief(workspace: Path | None, user: str | None, as_json: bool) -> None:
    """Print a few lines that tune an agent's tone to the user."""
    text = api.ledger_brief(workspace, user=user)
    print_result(as_json, {"brief": text}, text.splitlines())


@ledger.command()
@click.argument("thing", nargs=-1, required=True)
@workspace_option
@user_option
@json_option
def forget(thing: tuple[str, ...], workspace: Path | None, user: str | None, as_json: bool) -> None:
    """Remove THING and its paraphrases from all that neon-soul wrote, for good."""
    from neonsoul.memory.forget import forget_thing

    with api.opened(workspace) as opened, shown_progress(False) as progress:
        done = forget_thing(opened, " ".join(thing), user, progress)
    counts = {"ledger entries": done.entries, "graph memories": done.memories, "persona items": done.items}
    counts["passages from the soul's evidence and recall"] = done.passages
    lines = [
        f"Removed {', '.join(f'{name}: {count:,}' for name, count in counts.items() if count)}."
        if any(counts.values())
        else "Nothing that is remembered is like that. If `ledger show` has it, give its words.",
        "It won't be learned from now on. Notes and conversations are only read, so they still hold it.",
    ]
    print_result(as_json, done, lines if done.written else [])
    raise SystemExit(not done.written)


def _describe(file: "LedgerFile") -> Iterator[str]:
    written = (
        f"{file.path.name}, {file.ledger.last_updated}"
        if file.path.exists()
        else "no ledger yet; run `neon-soul ledger update`"
    )
    yield f"{file.ledger.display_name} ({file.user}): {written}"
    for name in (*_FIELDS, "interaction_history"):
        found = file.ledger.texts(name)[0 if name in _FIELDS else -_INTERACTIONS_SHOWN :]
        yield from [f"\n{name}"] * bool(found)
        for text in found:
            cited = ours.evidence[-3:] if (ours := file.record.of(name, text)) else []
            places = ", ".join(dict.fromkeys(f"{citation.file}:{citation.line}" for citation in cited))
            yield f"  {one_line(text)}  [{places}]" if places else f"  {one_line(text)}"
