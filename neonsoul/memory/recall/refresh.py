"""Bringing the index up to date. Only what changed is read, and a transcript only from where it was left."""

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

from neonsoul.core.decisions import hidden_passages, standing
from neonsoul.core.errors import UnreadableError
from neonsoul.core.progress import Progress
from neonsoul.core.settings import Settings
from neonsoul.memory.graph.store import graph_path, open_graph
from neonsoul.memory.persona.store import Store
from neonsoul.memory.recall.index import Entry, Index, Row, drop_index, open_index
from neonsoul.memory.recall.vectors import Floats
from neonsoul.soul.config import load_config, rules_of
from neonsoul.sources.discover import Listing, discover
from neonsoul.sources.source import Source
from neonsoul.store import decision_files
from neonsoul.store import scan as scans
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import Workspace

_Read = Callable[[Source, scans.Cursor | None], tuple[list[Entry], bool, scans.Cursor | None]]
_MEMORIES = "/graph/"  # before a memory's id, as the name of its source
_MOST_WASTED = 20_000  # rows of removed passages, before the index is built anew


def index_folder(workspace: Workspace) -> Path:
    return workspace.cache / "recall"


@contextmanager
def fresh_index(
    workspace: Workspace, progress: Progress, *, rebuild: bool = False, on_loss: Callable[[], None] | None = None
) -> Iterator[tuple[Index, list[str]]]:
    """The index, and warnings about what is missing from it. `on_loss` is called if a source has lost words."""
    config, folder, hidden = load_config(workspace), index_folder(workspace), _hidden(workspace)
    settings = config.settings
    workspace.prepare()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    rules = _rules(folder, settings, hidden)
    scan = scans.load(folder / "scan.json", rules)
    known = dict(scan.digests)
    read = partial(_entries, workspace=workspace, settings=settings, hidden=hidden)
    list_sources = partial(discover, workspace, config.memory, settings, config.output, None, scan, ask_git=False)
    with open_index(folder) as index:
        if rebuild or _worn_out(index, rules):
            with index.writing():
                index.start_over(rules, progress)
        _refresh_sources(index, listing := list_sources(), read, progress)
        if index.lost_words and on_loss:
            on_loss()
            _refresh_sources(index, listing := list_sources(), read, progress)
        _refresh_memories(index, workspace)
        index.wipe_removed()
        if scan.digests != known:
            with index.writing():
                scans.save(folder / "scan.json", scan, {source.name for source in listing.sources})
        refused = dict(index.sql.execute("SELECT name, warning FROM sources WHERE warning != ''")) | listing.unreadable
        warnings = [f"{name} was not read ({why})" for name, why in sorted(refused.items())]
        if why := index.get("no vectors"):
            warnings.append(f"only words are matched, since {why}; then pass --reindex")
        yield index, warnings


def word_embedder(workspace: Workspace, progress: Progress) -> Callable[[list[str]], Floats] | None:
    with fresh_index(workspace, progress) as (index, _):
        return index.words.embed if index.words else None


def prune_index(workspace: Workspace, progress: Progress) -> None:
    """Take what may no longer be recalled out of the index, if there is one."""
    if not (folder := index_folder(workspace)).exists():
        return
    with open_index(folder) as index:
        worn_out = _worn_out(index, _rules(folder, load_settings(workspace), _hidden(workspace)))
    if worn_out:
        drop_index(folder)
        return
    with fresh_index(workspace, progress):
        pass


def _hidden(workspace: Workspace) -> frozenset[str]:
    return hidden_passages(standing(decision_files.load(workspace)))


def _rules(folder: Path, settings: Settings, hidden: Set[str]) -> str:
    """The inode ties an index to this copy of the folder, so one that came with a checkout is never believed."""
    return f"{rules_of(settings, hidden)} {folder.stat().st_ino}"


def _entries(
    source: Source, cursor: scans.Cursor | None, workspace: Workspace, settings: Settings, hidden: Set[str]
) -> tuple[list[Entry], bool, scans.Cursor | None]:
    from neonsoul.memory.recall.entries import entries_of  # the readers are loaded only if a source has changed

    return entries_of(source, cursor, workspace, settings, hidden)


def _worn_out(index: Index, rules: str) -> bool:
    wasted = int(index.get("removed") or 0) > max(_MOST_WASTED, index.size // 2)
    return wasted or index.get("rules") != rules or not index.is_whole()


def _refresh_sources(index: Index, listing: Listing, read: _Read, progress: Progress) -> None:
    stored = dict(index.sql.execute("SELECT name, digest FROM sources WHERE name NOT LIKE '/%'"))
    changed = [source for source in listing.sources if stored.get(source.name) != source.digest]
    for name in stored.keys() - {source.name for source in listing.sources}:
        if not listing.holds_back(name):
            with index.writing():
                index.remove(name)
    for done, source in enumerate(changed, 1):
        with index.writing():
            _refresh_source(index, source, read)
        progress("Indexing", done, len(changed))


def _refresh_source(index: Index, source: Source, read: _Read) -> None:
    query = "SELECT digest, cursor FROM sources WHERE name = ?"
    digest, stopped = index.sql.execute(query, (source.name,)).fetchone() or ("", "null")
    if digest == source.digest:  # another process was quicker
        return
    try:
        entries, resumed, cursor = read(source, msgspec.json.decode(stopped, type=scans.Cursor | None))
        warning = ""
    except UnreadableError as error:
        entries, resumed, cursor, warning = [], True, None, str(error)
    if not resumed:
        index.remove(source.name, staying={entry.row.text for entry in entries})
    index.add(source.name, entries)
    values = (source.name, source.digest, msgspec.json.encode(cursor).decode(), warning)
    index.sql.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?)", values)


def _refresh_memories(index: Index, workspace: Workspace) -> None:
    # A persona store's graph spans its projects and keeps what was reversed. Its blocks say what holds, and where.
    if (not graph_path(workspace).exists() and not index.get("graph")) or Store(workspace.root).is_own_folder:
        return
    with open_graph(workspace) as graph:
        if (revision := graph.revision) == index.get("graph"):
            return
        with index.writing():
            stale = {name for (name,) in index.sql.execute("SELECT source FROM passages WHERE memory != ''")}
            for user in graph.users():
                for memory, citations in graph.cited_memories(user):
                    if (name := f"{_MEMORIES}{user}/{memory.id}") in stale:
                        stale.remove(name)
                        continue
                    at, tags = citations[0], memory.metadata.topic_tags
                    row = Row(
                        at.file,
                        at.line,
                        at.end_line,
                        memory.core_memory,
                        "memory",
                        "agent",
                        memory.id,
                        memory.creation_date,
                        user,
                        memory=memory.id,
                    )
                    context = " ".join([*tags, *(f.content for f in memory.fragments if f.type == "observation")])
                    index.add(name, [Entry(row, context, memory.importance_score)])
            for name in stale:
                index.remove(name)
            index.put("graph", revision)
