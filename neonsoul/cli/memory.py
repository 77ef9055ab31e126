"""The commands on living memory: `recall`, `graph` and `ledger`."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from neonsoul import api
from neonsoul.cli import describe, shared
from neonsoul.cli.shared import print_json, print_result, shown_progress
from neonsoul.core.clock import stamp
from neonsoul.core.settings import Limits, Options
from neonsoul.core.text import clip, counted, one_line
from neonsoul.core.vocabulary import UNKNOWN_USER

if TYPE_CHECKING:
    from neonsoul.memory.graph import CitedMemory
    from neonsoul.memory.ingest import Update
    from neonsoul.memory.ledger import LedgerFile

_TIME = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"])


@click.command(context_settings={"ignore_unknown_options": True})  # a query may start with a dash
@click.argument("query", nargs=-1, required=True)
@shared.workspace_option
@click.option("--limit", type=shared.COUNT, default=10, show_default=True, metavar="N", help="Results at most.")
@click.option("--budget", type=shared.COUNT, default=2000, show_default=True, metavar="N", help="Tokens at most.")
@shared.user_option
@shared.project_option
@click.option("--all-projects", is_flag=True, help="Search the persona items of every project.")
@click.option("--reindex", is_flag=True, help="Build the index anew first.")
@shared.json_option
def recall(query: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Search notes, transcripts and memories, and cite what is found."""
    with shown_progress() as progress:
        recalled = api.recall(" ".join(query), progress=progress, **choices)
    print_result(as_json, recalled, _recall_lines(recalled), recalled.warnings)


def _recall_lines(recalled: api.Recall) -> Iterator[str]:
    for result in recalled.results:
        labels = (result.date, result.memory, result.speaker if result.kind == "transcript" else "")
        yield "  ".join(filter(None, (f"{result.file}:{result.line}", *labels, one_line(result.context))))
        yield from (f"    {one_line(line)}" for line in result.text.split("\n"))
    if not recalled.passages:
        yield "No memory was found; `neon-soul doctor` shows what is read."
    elif not recalled.results:
        yield f"Nothing that fits the budget matches, in {counted(recalled.passages, 'passage')}."


def _update_command(view: Literal["ledger", "graph"]) -> click.Command:
    @click.command(help=f"Bring the {view} up to date with the conversations. Without --user, every user's.")
    @shared.workspace_option
    @shared.user_option
    @shared.model_option("the soul's engine, else local")
    @shared.api_base_option
    @shared.max_requests_option
    @shared.json_option
    def update(workspace: Path | None, user: str | None, as_json: bool, name: str | None = None, **engine: Any) -> None:
        options = Options(limits=Limits(max_requests=engine.pop("max_requests")), **engine)
        with shown_progress() as progress:
            done = api.stores.update(workspace, view, user, name, options, progress)
        print_result(as_json, done, _update_lines(done, view), done.warnings)
        raise SystemExit({"waiting": shared.WAITING, "held": 1}.get(done.status, 0))

    return click.option("--name", metavar="NAME", help="What to call the user.")(update) if view == "ledger" else update


def _update_lines(done: "Update", view: str) -> Iterator[str]:
    if done.status == "waiting":
        yield from describe.waiting(done.requests)
        return
    if done.sentences:
        yield f"{done.engine} read {counted(done.sentences, 'new sentence')}."
        for user, count in done.users.items():
            new = f"new {'memories' if view == 'graph' else 'remarks'}: {count:,}"
            yield f"  {new.capitalize()}" if user == UNKNOWN_USER else f"  {user}, {new}"
    else:
        yield f"No user has said anything new. The {view} learns from transcripts, which `neon-soul init` finds."
    yield from (f"{'Could not write' if done.status == 'held' else 'Wrote'} {name}" for name in done.files)


@click.group(cls=shared.FirstByDefault)
def graph() -> None:
    """Each user's memories, and the traits that evolve from them. Alone, it lists."""


@graph.command("list")
@shared.workspace_option
@shared.user_option
@click.option("--since", type=_TIME, metavar="DATE", help="From this day or time, in UTC.")
@click.option("--until", type=_TIME, metavar="DATE", help="Up to this day or time. A day counts whole.")
@click.option("--emotion", metavar="E", help="positive, neutral, negative, or the user's state, such as anxious.")
@click.option("--topic", metavar="TAG", help="Only those with this topic tag.")
@click.option("--limit", type=shared.COUNT, metavar="N", help="Only the newest so many.")
@shared.json_option
def list_memories(workspace: Path | None, as_json: bool, **filters: Any) -> None:
    """List the memories, oldest first."""
    user, memories, others = api.stores.list_memories(workspace, **filters)
    lines = [line for cited in memories for line in _memory_lines(cited)]
    lines = lines or ["No memories. `neon-soul graph update` forms them from transcripts."]
    if others:
        lines.append(f"Other users (--user): {', '.join(others)}")
    sources = {memory.id: citations for memory, citations in memories}
    print_result(as_json, {"user": user, "memories": [memory for memory, _ in memories], "sources": sources}, lines)


graph.add_command(_update_command("graph"))


@graph.command("show")
@click.argument("memory_id", metavar="ID")
@shared.workspace_option
@shared.user_option
@shared.json_option
def show_memory(memory_id: str, workspace: Path | None, user: str | None, as_json: bool) -> None:
    """Show one memory's fragments, each with its source line."""
    memory, citations = cited = api.stores.find_memory(workspace, user, memory_id)
    lines = [*_memory_lines(cited), f"    connected to: {', '.join(memory.connections) or 'nothing'}"]
    for fragment, citation in zip(memory.fragments, citations, strict=True):
        lines.append(f"  {fragment.type}: {one_line(fragment.content)}")
        lines.append(f"    {citation.file}:{citation.line}  {citation.quote}")
    print_result(as_json, {"memory": memory, "sources": citations}, lines)


def _memory_lines(cited: "CitedMemory") -> Iterator[str]:
    memory, citations = cited
    signature, tags = memory.emotional_signature, ", ".join(memory.metadata.topic_tags)
    yield f"{one_line(memory.id)}  {_day(memory.creation_date)}  {one_line(memory.core_memory)}"
    figures = f"valence {signature.valence:+.2f} · importance {memory.importance_score:.2f}"
    yield f"    {figures} · {one_line(tags)} · {citations[0].file}:{citations[0].line}"


def _day(milliseconds: int) -> str:
    return stamp(milliseconds)[:10] if milliseconds else "undated"


@graph.command()
@click.argument("trait", required=False)
@shared.workspace_option
@shared.user_option
@click.option("--at", type=_TIME, metavar="TIME", help="As they were then, in UTC. Default: now.")
@shared.json_option
def traits(trait: str | None, workspace: Path | None, user: str | None, at: datetime | None, as_json: bool) -> None:
    """Show the traits and the mood, or each change of one TRAIT with the memory behind it."""
    result = api.stores.traits(workspace, user, at, trait)
    shown = {trait: result.traits[trait]} if trait else result.traits
    lines = [f"{name:<12} {value:.3f}  ({value - result.start[name]:+.3f})" for name, value in shown.items()]
    if trait:
        for step in result.changes:
            because = clip(one_line(step.because), 90)
            lines.append(f"  {_day(step.time)}  {step.change:+.4f}  {step.memory}  {because}  [{step.source}]")
    else:
        lines.append(f"Mood: valence {result.mood.valence:+.2f}, intensity {result.mood.intensity:.2f}")
        lines += [f"After sync: {name} +{value:.2f}" for name, value in result.after_sync.items() if value]
    print_result(as_json, result, lines)


@graph.command("export")
@shared.workspace_option
@shared.user_option
def export_graph(workspace: Path | None, user: str | None) -> None:
    """Print the graph in soulgraph's JSON."""
    print_json(api.stores.export_graph(workspace, user))


@graph.command("import")
@click.argument("file", type=shared.PATH)
@shared.workspace_option
@shared.user_option
@shared.json_option
def import_graph(file: Path, workspace: Path | None, user: str | None, as_json: bool) -> None:
    """Add the memories of a FILE in soulgraph's JSON."""
    name, count = api.stores.import_graph(workspace, user, file)
    print_result(as_json, {"user": name, "imported": count}, [f"New memories of {name}: {count:,}"])


@click.group(commands=[_update_command("ledger")])
def ledger() -> None:
    """A living model of each user, in soul_ledger.json."""


@ledger.command()
@shared.workspace_option
@shared.user_option
@click.option("--sources", is_flag=True, help="With --json: the source lines of each entry, in place of the ledger.")
@shared.json_option
def show(workspace: Path | None, user: str | None, sources: bool, as_json: bool) -> None:
    """Show a ledger, each entry with the lines that it comes from."""
    file, others = api.stores.open_ledger(workspace, user)
    shown = {"entries": file.record.entries} if sources else file.ledger.to_json()
    print_result(as_json, shown, _ledger_lines(file, others))


def _ledger_lines(file: "LedgerFile", others: list[str]) -> Iterator[str]:
    written = "no ledger yet; run `neon-soul ledger update`"
    if file.path.exists():
        written = f"{file.path.name}, {file.ledger.last_updated}"
    yield f"{file.ledger.display_name} ({file.user}): {written}"
    for field, entries in groupby(api.stores.ledger_entries(file), lambda entry: entry[0]):
        yield f"\n{field}"
        for _, text, places in entries:
            yield f"  {one_line(text)}  [{', '.join(places)}]" if places else f"  {one_line(text)}"
    if others:
        yield f"\nOther users (--user): {', '.join(others)}"


@ledger.command()
@shared.workspace_option
@shared.user_option
@shared.json_option
def brief(workspace: Path | None, user: str | None, as_json: bool) -> None:
    """Print a few lines that tune an agent's tone to the user."""
    text = api.ledger_brief(workspace, user=user)
    print_result(as_json, {"brief": text}, text.splitlines())


@ledger.command()
@click.argument("thing", nargs=-1, required=True)
@shared.workspace_option
@shared.user_option
@shared.json_option
def forget(thing: tuple[str, ...], workspace: Path | None, user: str | None, as_json: bool) -> None:
    """Remove THING and its paraphrases from all that neon-soul wrote, for good."""
    with shown_progress() as progress:
        done = api.stores.forget_thing(workspace, " ".join(thing), user, progress)
    counts = {"ledger entries": done.entries, "graph memories": done.memories, "persona items": done.items}
    counts["passages from the soul's evidence and recall"] = done.passages
    lines = [
        f"Removed {', '.join(f'{name}: {count:,}' for name, count in counts.items() if count)}."
        if any(counts.values())
        else "Nothing that is remembered is like that. If `ledger show` has it, give its words.",
        "It won't be learned from now on. Notes and conversations are only read, so they still hold it.",
    ]
    print_result(as_json, done, lines if done.written else [])
    raise SystemExit(0 if done.written else 1)
