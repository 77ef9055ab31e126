"""`neon-soul graph`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neonsoul import api
from neonsoul.cli.shared import FirstByDefault, json_option, print_json, print_result, user_option, workspace_option
from neonsoul.cli.updating import update_command
from neonsoul.core.clock import now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import clip, one_line
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import Workspace

if TYPE_CHECKING:
    from neonsoul.memory.graph import CitedMemory, Graph

_VALENCES = {"positive": (0.15, 1.0), "neutral": (-0.149, 0.149), "negative": (-1.0, -0.15)}
_TIME = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"])


@click.group(cls=FirstByDefault)
def graph() -> None:
    """Each user's memories, and the traits that evolve from them. Alone, it lists."""


@contextmanager
def _opened(
    workspace: Path | None, user: str | None, *, create: bool = False
) -> Iterator[tuple[Workspace, "Graph", str]]:
    from neonsoul.memory.graph import open_graph
    from neonsoul.memory.values import checked_id, load_users

    with api.opened(workspace) as opened, open_graph(opened, create=create) as stored:
        yield opened, stored, load_users(opened).default if user is None else checked_id(user)


@graph.command("list")
@workspace_option
@user_option
@click.option("--since", type=_TIME, metavar="DATE", help="From this day or time, in UTC.")
@click.option("--until", type=_TIME, metavar="DATE", help="Up to this day or time. A day counts whole.")
@click.option("--emotion", metavar="E", help="positive, neutral, negative, or the user's state, such as anxious.")
@click.option("--topic", metavar="TAG", help="Only those with this topic tag.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the newest so many.")
@json_option
def list_memories(
    workspace: Path | None,
    user: str | None,
    since: datetime | None,
    until: datetime | None,
    emotion: str | None,
    topic: str | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """List the memories, oldest first."""
    end = until + timedelta(days=1, milliseconds=-1) if until and not (until.hour or until.minute) else until
    with _opened(workspace, user) as (_, stored, name):
        period = _milliseconds(since) if since else 0, _milliseconds(end) if end else 2**62
        found, others = (
            stored.cited_memories(name, period, _VALENCES.get(emotion or "", (-1, 1)), topic),
            set(stored.users()) - {name},
        )
    if emotion and emotion not in _VALENCES:
        found = [
            (m, cited) for m, cited in found if any(f.context.get("user_state") == emotion.lower() for f in m.fragments)
        ]
    found = found[-limit:] if limit else found
    lines = [line for cited in found for line in _describe(cited)] or [
        "No memories. `neon-soul graph update` forms them from transcripts."
    ]
    lines += [f"Other users (--user): {', '.join(sorted(others))}"] * bool(others)
    print_result(
        as_json,
        {"user": name, "memories": [m for m, _ in found], "sources": {m.id: cited for m, cited in found}},
        lines,
    )


graph.add_command(update_command("graph"))


@graph.command()
@click.argument("memory_id", metavar="ID")
@workspace_option
@user_option
@json_option
def show(memory_id: str, workspace: Path | None, user: str | None, as_json: bool) -> None:
    """Show one memory's fragments, each with its source line."""
    with _opened(workspace, user) as (_, stored, name):
        found = [cited for cited in stored.cited_memories(name) if cited[0].id.startswith(memory_id)]
    if len(found) != 1:
        raise WorkspaceError(
            f"{len(found)} memories of {name} match {memory_id!r}; `neon-soul graph list` shows their ids"
        )
    memory, citations = found[0]
    lines = [*_describe(found[0]), f"    connected to: {', '.join(memory.connections) or 'nothing'}"]
    for fragment, citation in zip(memory.fragments, citations, strict=True):
        lines += [
            f"  {fragment.type}: {one_line(fragment.content)}",
            f"    {citation.file}:{citation.line}  {citation.quote}",
        ]
    print_result(as_json, {"memory": memory, "sources": citations}, lines)


@graph.command()
@click.argument("trait", required=False)
@workspace_option
@user_option
@click.option("--at", type=_TIME, metavar="TIME", help="As they were then, in UTC. Default: now.")
@json_option
def traits(trait: str | None, workspace: Path | None, user: str | None, at: datetime | None, as_json: bool) -> None:
    """Show the traits and the mood, or each change of one TRAIT with the memory behind it."""
    from neonsoul.memory.graph.traits import evolve, mood_at
    from neonsoul.memory.sync_news import feelings

    with _opened(workspace, user) as (opened, stored, name):
        rule, memories = (
            load_settings(opened).evolution,
            stored.cited_memories(name, (0, _milliseconds(at) if at else 2**62)),
        )
        found, mood = (
            evolve(memories, stored.baseline(name), rule),
            mood_at(_milliseconds(at) if at else now(), memories, rule),
        )
    felt = feelings(opened.root, _milliseconds(at) if at else now())
    if trait and trait not in found.traits:
        raise WorkspaceError(f"{trait!r} is no trait; they are {', '.join(found.traits)}")
    steps = [step for step in found.steps if trait in (None, step.trait)]
    lines = [
        f"{key:<12} {value:.3f}  ({value - found.start[key]:+.3f})"
        for key, value in found.traits.items()
        if trait in (None, key)
    ]
    if trait:
        lines += [
            f"  {_day(s.time)}  {s.change:+.4f}  {s.memory}  {clip(one_line(s.because), 90)}  [{s.source}]"
            for s in steps
        ]
    else:
        lines.append(f"Mood: valence {mood.valence:+.2f}, intensity {mood.intensity:.2f}")
        lines += [f"After sync: {name} +{value:.2f}" for name, value in felt.items() if value]
    print_result(
        as_json,
        {
            "user": name,
            "traits": found.traits,
            "start": found.start,
            "changes": steps,
            "mood": mood,
            "after_sync": felt,
        },
        lines,
    )


@graph.command("export")
@workspace_option
@user_option
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def export_graph(workspace: Path | None, user: str | None) -> None:
    """Print the graph in soulgraph's JSON."""
    from neonsoul.memory.graph.exchange import export

    with _opened(workspace, user) as (opened, stored, name):
        print_json(export(stored, name, load_settings(opened).evolution))


@graph.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@workspace_option
@user_option
@json_option
def import_graph(file: Path, workspace: Path | None, user: str | None, as_json: bool) -> None:
    """Add the memories of a FILE in soulgraph's JSON."""
    from neonsoul.memory.graph.exchange import import_file

    with _opened(workspace, user, create=True) as (opened, stored, name):
        count = import_file(stored, name, file, opened.name(file.resolve()))
    print_result(as_json, {"user": name, "imported": count}, [f"New memories of {name}: {count:,}"])


def _describe(cited: "CitedMemory") -> Iterator[str]:
    memory, citations = cited
    signature, tags = memory.emotional_signature, ", ".join(memory.metadata.topic_tags)
    yield f"{one_line(memory.id)}  {_day(memory.creation_date)}  {one_line(memory.core_memory)}"
    figures = f"valence {signature.valence:+.2f} · importance {memory.importance_score:.2f}"
    yield f"    {figures} · {one_line(tags)} · {citations[0].file}:{citations[0].line}"


def _milliseconds(moment: datetime) -> int:
    return int(moment.replace(tzinfo=UTC).timestamp() * 1000)


def _day(milliseconds: int) -> str:
    return stamp(milliseconds)[:10] if milliseconds else "undated"
