"""For the commands that update and look into the graph, the ledger and the persona store."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct

from neonsoul.api.opening import PathLike, in_workspace, open_store
from neonsoul.core.clock import now
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.progress import Progress
from neonsoul.core.redact import redact
from neonsoul.core.text import one_line
from neonsoul.memory import context, forget, ingest, sync_news, values
from neonsoul.memory.graph import CitedMemory, Graph, exchange, open_graph
from neonsoul.memory.graph.traits import Mood, Step, evolve, mood_at
from neonsoul.memory.ledger import LedgerFile, files
from neonsoul.memory.ledger.removing import read_ledger
from neonsoul.memory.persona import PersonaStore, assertiveness, blocks, migration, projects, queue, removing, telling
from neonsoul.memory.persona.projects import project_of
from neonsoul.memory.users import user_meant
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import Workspace
from neonsoul.sync import events

_VALENCES = {"positive": (0.15, 1.0), "neutral": (-0.149, 0.149), "negative": (-1.0, -0.15)}
_NEVER = 2**62  # milliseconds
_LEDGER_FIELDS = (
    "preferred_tone",
    "detail_level",
    "dislikes",
    "responds_well_to",
    "traits",
    "core_drives",
    "growth_notes",
)
_INTERACTIONS_SHOWN = 5
_ITEM_FIELDS = ("id", "kind", "text", "project", "day", "replaces", "block", "line")

update = in_workspace(ingest.update)


class Traits(Struct, frozen=True):
    user: str
    traits: dict[str, float]
    start: dict[str, float]
    changes: list[Step]
    mood: Mood
    after_sync: dict[str, float]


@in_workspace
def forget_thing(workspace: Workspace, thing: str, user: str | None, progress: Progress) -> forget.LedgerForgotten:
    return forget.forget_thing(workspace, thing, user_meant(workspace, user), progress)


@in_workspace
def list_memories(
    workspace: Workspace,
    user: str | None,
    since: datetime | None,
    until: datetime | None,
    emotion: str | None,
    topic: str | None,
    limit: int | None,
) -> tuple[str, list[CitedMemory], list[str]]:
    """The user's id, the memories that match (oldest first), and the other users' ids."""
    if until and not (until.hour or until.minute):  # a day counts whole
        until += timedelta(days=1, milliseconds=-1)
    period = _milliseconds(since, 0), _milliseconds(until, _NEVER)
    with _graph_of(workspace, user) as (graph, name):
        memories = graph.cited_memories(name, period, _VALENCES.get(emotion or "", (-1, 1)), topic)
        others = sorted(set(graph.users()) - {name})
    if emotion and emotion not in _VALENCES:
        state = emotion.lower()
        memories = [
            (m, cited) for m, cited in memories if any(f.context.get("user_state") == state for f in m.fragments)
        ]
    return name, memories[-limit:] if limit else memories, others


@in_workspace
def find_memory(workspace: Workspace, user: str | None, start_of_id: str) -> CitedMemory:
    with _graph_of(workspace, user) as (graph, name):
        matches = [(memory, cited) for memory, cited in graph.cited_memories(name) if memory.id.startswith(start_of_id)]
    if len(matches) != 1:
        count = f"{len(matches)} memories of {name} match {start_of_id!r}"
        raise WorkspaceError(f"{count}; `neon-soul graph list` shows their ids")
    return matches[0]


@in_workspace
def traits(workspace: Workspace, user: str | None, at: datetime | None, trait: str | None) -> Traits:
    """As they were at that time. With `trait`, only its changes are listed."""
    rule, moment = load_settings(workspace).evolution, _milliseconds(at, now())
    with _graph_of(workspace, user) as (graph, name):
        memories = graph.cited_memories(name, (0, _milliseconds(at, _NEVER)))
        evolved = evolve(memories, graph.baseline(name), rule)
    if trait and trait not in evolved.traits:
        raise WorkspaceError(f"{trait!r} is no trait; they are {', '.join(evolved.traits)}")
    steps = [step for step in evolved.steps if trait in (None, step.trait)]
    mood, after_sync = mood_at(moment, memories, rule), sync_news.feelings(workspace.root, moment)
    return Traits(name, evolved.traits, evolved.start, steps, mood, after_sync)


@in_workspace
def export_graph(workspace: Workspace, user: str | None) -> dict[str, Any]:
    with _graph_of(workspace, user) as (graph, name):
        return exchange.export(graph, name, load_settings(workspace).evolution)


@in_workspace
def import_graph(workspace: Workspace, user: str | None, file: Path) -> tuple[str, int]:
    """The user's id, and the number of new memories."""
    with _graph_of(workspace, user, create=True) as (graph, name):
        return name, exchange.import_file(graph, name, file, workspace.name(file.resolve()))


@in_workspace
def open_ledger(workspace: Workspace, user: str | None) -> tuple[LedgerFile, list[str]]:
    """The user's ledger, and the other users' ids."""
    file = read_ledger(workspace, user_meant(workspace, user))
    return file, sorted({*files.known_users(workspace), files.owner_of_plain(workspace)} - {file.user, ""})


def ledger_entries(file: LedgerFile) -> Iterator[tuple[str, str, list[str]]]:
    """The field, the text and the newest source lines of each entry. Of the interactions, only the last few."""
    for field in (*_LEDGER_FIELDS, "interaction_history"):
        texts = file.ledger.texts(field)
        for text in texts if field in _LEDGER_FIELDS else texts[-_INTERACTIONS_SHOWN:]:
            cited = entry.evidence[-3:] if (entry := file.record.of(field, text)) else []
            yield field, text, list(dict.fromkeys(f"{citation.file}:{citation.line}" for citation in cited))


def start_context(folder: PathLike | None, project: Path) -> tuple[Path, str, list[str]]:
    """The persona store's folder, what the agent is told when a conversation starts in the project, and warnings."""
    with open_store(folder) as store:
        at_hand, warnings = project_of(project), []
        with suppress(WorkspaceError):  # the context leaves out what can't be read
            warnings = projects.if_moved(at_hand, {item.project for item in blocks.Blocks(store.root).read})
        text = context.start_context(store, at_hand)
        if left_out := telling.LEFT_OUT.search(text):
            warnings.append(f"{left_out[0]}; shorten or remove some with `neon-soul persona remove ID`")
        return store.root, text, warnings


def list_items(folder: PathLike | None, project: Path, all_projects: bool) -> dict[str, Any]:
    """The `project`'s key, its `items` with those that hold everywhere, what is `queued`, and `warnings`."""
    keys = (at_hand := project_of(project)).keys
    with open_store(folder) as store:
        every = blocks.Blocks(store.root).read
        ids = {item.id for item in every}
        items = [
            item._replace(conflict=" ".join(name for name in item.conflict.split() if name in ids))
            for item in every
            if all_projects or item.project in ("", *keys)
        ]
        queued = [
            c for c in queue.queued(store) if c.stage != "persisted" and (all_projects or c.project in ("", *keys))
        ]
    warnings = projects.if_moved(at_hand, {item.project for item in every})
    return {"project": keys[0], "items": list(map(_fields, items)), "queued": queued, "warnings": warnings}


def link_project(folder: PathLike | None, key: str, project: Path, undo: bool) -> int:
    """Give the project the items of an earlier key, or no longer. Returns their number."""
    with open_store(folder) as store:
        count = sum(item.project == key for item in blocks.Blocks(store.root).read if item.project)
        if not count and not undo:
            raise WorkspaceError(f"no item is under {key!r}; `neon-soul persona list --all-projects` shows the keys")
        projects.link(project_of(project), key, undo=undo)
    return count


def remove_items(folder: PathLike | None, ids: Sequence[str]) -> dict[str, Any]:
    """The `items` that went, from the ledger too, and the `warnings` of the sync that follows."""
    with open_store(folder) as store:
        gone, workspace = removing.remove_by_id(store, ids), Workspace.find(store.root)
        forget.sweep_views(workspace)
        return {"items": list(map(_fields, gone)), "warnings": events.on_event(workspace)}


def refuse_item_id(folder: PathLike | None, query: str) -> None:
    """For a command that found no statement of the soul by this id, which may be a persona item's."""
    for store in (PersonaStore.at(), PersonaStore.at(folder or ".")):
        if store.exists and removing.matching(store, query):
            where = "" if store == PersonaStore.at() else f" --workspace {shlex.quote(str(store.root))}"
            raise WorkspaceError(f"{query} is an item of persona memory; run `neon-soul persona remove {query}{where}`")


def assertiveness_of(
    folder: PathLike | None, level: str | None, minutes: float, reason: str
) -> assertiveness.Assertiveness:
    """As it stands, after lowering it if a `level` is given."""
    with open_store(folder) as store:
        if level:
            return assertiveness.lower(store, level, minutes, one_line(reason)[:200])
        return assertiveness.current(store)


def migrate(
    folder: PathLike | None, system: str, path: Path | None, project: Path, dry_run: bool, undo: bool
) -> dict[str, Any]:
    """The `items` that were brought in from another memory system, or were taken out again, and `warnings`."""
    with open_store(folder) as store:
        at_hand, step = project_of(project, record=not dry_run), migration.undo if undo else migration.migrate
        items, warnings = step(store, system, path and path.expanduser(), at_hand, dry_run=dry_run)
    return {"items": list(map(_fields, items)), "warnings": warnings}


@contextmanager
def _graph_of(workspace: Workspace, user: str | None, *, create: bool = False) -> Iterator[tuple[Graph, str]]:
    name = user_meant(workspace, user) or values.load_users(workspace).default
    with open_graph(workspace, create=create) as graph:
        yield graph, name


def _milliseconds(moment: datetime | None, default: int) -> int:
    return int(moment.replace(tzinfo=UTC).timestamp() * 1000) if moment else default


def _fields(item: blocks.Item) -> dict[str, Any]:
    source = blocks.source_of(item) if item.block else item.source
    shown = {
        "text": item.redacted,
        "replaces": redact(item.replaces),
        "also": redact(item.also),
        "expired": item.has_expired,
        "source": source,
    }
    return {
        name: getattr(item, name) for name in (*_ITEM_FIELDS, "by_hand", "migrated", "n", "asked", "conflict")
    } | shown
