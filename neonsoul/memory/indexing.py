"""Keeping the recall index up to date with the sources, the persona blocks and the graph.

Only what changed is read, and a transcript only from where it was left.
"""

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

from neonsoul.core import stemming
from neonsoul.core.dates import find_day
from neonsoul.core.decisions import hidden_passages, standing
from neonsoul.core.errors import UnreadableError
from neonsoul.core.progress import Progress
from neonsoul.core.settings import Settings
from neonsoul.memory.graph import Memory, graph_path, open_graph
from neonsoul.memory.persona import PersonaStore
from neonsoul.memory.recall.index import VERSION, Entry, Index, Row, SourceEntries, drop_index, open_index
from neonsoul.memory.values import CitedLine
from neonsoul.soul.config import Config, load_config, rules_of
from neonsoul.soul.moved import places_left_behind
from neonsoul.sources.discover import Listing, discover
from neonsoul.sources.source import Source, SourceKind, read_bytes
from neonsoul.store import decision_files
from neonsoul.store import scan as scans
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import Workspace

_Read = Callable[[Source, scans.Cursor | None], SourceEntries]
_MEMORIES = "/graph/"  # starts the name under which a memory is indexed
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
    read = partial(read_source, config=config, hidden=hidden)
    list_sources = partial(
        discover,
        workspace,
        config.memory,
        settings,
        config.output,
        None,
        scan,
        ask_git=False,
        further=config.further.recorded,
    )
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
        refused |= places_left_behind(workspace, config.consent, {source.name for source in listing.sources})
        warnings = [f"{name} was not read ({why})" for name, why in sorted(refused.items())]
        if why := index.get("no vectors"):
            warnings.append(f"only words are matched, since {why}; then pass --reindex")
        yield index, warnings


def read_source(source: Source, cursor: scans.Cursor | None, config: Config, hidden: Set[str]) -> SourceEntries:
    """Without the passages whose keys are `hidden`. The readers are loaded only now that a source has changed."""
    from neonsoul.memory.recall.entries import entries_of, passage_of

    if source.kind is not SourceKind.BLOCK:
        return entries_of(source, cursor, config.workspace, config.settings, hidden)
    return SourceEntries([e for e in _block_entries(source) if not hidden or passage_of(e.row).key not in hidden])


def _block_entries(source: Source) -> Iterator[Entry]:
    """The soul counts only what a person wrote in the blocks, but all of it can be recalled."""
    from neonsoul.core.decoding import decode
    from neonsoul.core.redact import redact
    from neonsoul.memory.persona.blocks import parse
    from neonsoul.memory.recall.entries import start_of
    from neonsoul.sources.read import contained

    block = f"blocks/{source.path.as_posix().rpartition('/blocks/')[2]}"
    with contained():
        for item in parse(block, decode(read_bytes(source.path))):
            day = start_of(find_day(item.day))
            row = Row(source.name, item.line, item.end_line, item.redacted, "note", "user", item.id, day)
            context = f"{item.kind} {redact(item.replaces)} {redact(item.also)}".rstrip()
            yield Entry(row._replace(project=item.project), context, 0.8)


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
    return f"{VERSION} {stemming.VERSION} {rules_of(settings, hidden)} {folder.stat().st_ino}"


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
        entries, resumed, cursor, _ = read(source, msgspec.json.decode(stopped, type=scans.Cursor | None))
        warning = ""
    except UnreadableError as error:
        entries, resumed, cursor, warning = [], True, None, str(error)
    if not resumed:
        index.remove(source.name, staying={line for entry in entries for line in entry.row.lines})
    index.add(source.name, entries)
    values = (source.name, source.digest, msgspec.json.encode(cursor).decode(), warning)
    index.sql.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?)", values)


def _refresh_memories(index: Index, workspace: Workspace) -> None:
    # A persona store's graph spans its projects and keeps what was reversed. Its blocks say what holds, and where.
    if (not graph_path(workspace).exists() and not index.get("graph")) or PersonaStore(workspace.root).is_own_folder:
        return
    with open_graph(workspace) as graph:
        if (revision := graph.revision) == index.get("graph"):
            return
        with index.writing():
            stale = {name for (name,) in index.sql.execute("SELECT source FROM passages WHERE memory != ''")}
            for user in graph.users():
                for memory, (line, *_) in graph.cited_memories(user):
                    if (name := f"{_MEMORIES}{user}/{memory.id} {line.file}:{line.line}") not in stale:
                        index.add(name, [_memory_entry(user, memory, line)])
                    stale.discard(name)
            for name in stale:
                index.remove(name)
            index.put("graph", revision)


def _memory_entry(user: str, memory: Memory, at: CitedLine) -> Entry:
    row = Row(at.file, at.line, at.end_line, memory.core_memory, "memory", "agent", memory.id, memory.creation_date)
    observed = (fragment.content for fragment in memory.fragments if fragment.type == "observation")
    context = " ".join([*memory.metadata.topic_tags, *observed])
    return Entry(row._replace(sender=user, memory=memory.id), context, memory.importance_score)
