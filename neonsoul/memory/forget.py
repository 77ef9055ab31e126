"""The one way to forget: bringing all that we wrote into line with what may still be remembered.

A line may no longer be once it is edited away, deleted, excluded, removed, purged, or about a thing that the user had
forgotten. Publishing the soul clears the state, the caches and the backups. The rest is cleared here.
"""

import shutil
from collections.abc import Sequence

from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage
from neonsoul.core.progress import Progress
from neonsoul.core.vocabulary import Speaker
from neonsoul.memory.fallen import Checker
from neonsoul.memory.graph.store import open_graph
from neonsoul.memory.ledger import files
from neonsoul.memory.ledger import forgetting as ledger_forgetting
from neonsoul.memory.persona import forgetting as persona_forgetting
from neonsoul.memory.persona.store import Store
from neonsoul.memory.recall.entries import entries_of, passage_of
from neonsoul.memory.recall.refresh import prune_index
from neonsoul.memory.users import load_users
from neonsoul.soul import erasing
from neonsoul.soul.catch_up import catch_up
from neonsoul.soul.snapshot import Snapshot, take_snapshot
from neonsoul.sources.source import SourceKind
from neonsoul.store import fingerprints
from neonsoul.store.atomic import close_to_others
from neonsoul.store.lock import locked
from neonsoul.store.requests import RequestFolder
from neonsoul.store.workspace import Workspace

_VIEWS = ("ledger", "graph", "persona")
_PERSONA_FILES = ("blocks", "events", "index", "jobs", "queue", "snapshots", "what-changed.md")


def sweep(workspace: Workspace, progress: Progress, purged: Sequence[str] = ()) -> int:
    """Returns how many passages were newly erased. The caller holds no lock."""
    erased = erase_forgotten_things(workspace, progress)
    sweep_views(workspace, purged)
    prune_index(workspace, progress)
    if erased:
        RequestFolder.of(workspace, "soul").clear()
        catch_up(workspace)
    return erased


def sweep_views(workspace: Workspace, purged: Sequence[str] = ()) -> None:
    """The ledgers, the graph and the persona items."""
    store = Store(workspace.root)
    if not workspace.memory.exists() and not store.exists and not any(workspace.root.glob("soul_ledger*.provenance")):
        return
    checker = Checker(take_snapshot(workspace), purged)
    with files.memory_lock(workspace), open_graph(workspace) as graph:
        books = files.all_books(workspace)
        memories = {user: graph.cited_memories(user) for user in graph.users()}
        cited = [citation for book in books for entry in book.provenance.entries for citation in entry.evidence]
        cited += [citation for found in memories.values() for _, citations in found for citation in citations]
        fallen = checker.fallen([*cited, *persona_forgetting.citations(store)])
        for book in books:
            if own := {citation for entry in book.provenance.entries for citation in entry.evidence} & fallen:
                ledger_forgetting.withdraw(book, own)
                unread = checker.sentences_of(own)
                book.provenance.seen = " ".join(key for key in book.provenance.seen.split() if key not in unread)
                files.save(book)
        for user, found in memories.items():
            if gone := {memory.id: citations for memory, citations in found if not fallen.isdisjoint(citations)}:
                graph.remove(user, gone)
                graph.unsee(user, checker.sentences_of(c for citations in gone.values() for c in citations))
        if store.exists:
            persona_forgetting.withdraw(store, fallen)
        if fallen or purged:
            drop_replies(workspace)
        if checker.new_rules:
            _follow_new_rules(workspace, store)
        files.keep_out_of_git(workspace)
        checker.save()


def drop_replies(workspace: Workspace) -> None:
    """What an engine said of each sentence, and what it was asked."""
    for folder in (workspace.cache / "remarks", *(workspace.requests / view for view in _VIEWS)):
        shutil.rmtree(folder, ignore_errors=True)


def _follow_new_rules(workspace: Workspace, store: Store) -> None:
    """An earlier release may have redacted less, and left its files open to others."""
    paths = [workspace.memory, workspace.cache, *workspace.root.glob("soul_ledger*")]
    if store.exists:
        persona_forgetting.redact_items(store)
        paths += [store.root / name for name in _PERSONA_FILES]
    for path in paths:
        close_to_others(path)


def erase_forgotten_things(workspace: Workspace, progress: Progress) -> int:
    """Find the passages about each thing that a ledger was told to forget, once for each."""
    if not any(workspace.root.glob("soul_ledger*.provenance")):
        return 0
    with files.memory_lock(workspace):
        books = files.all_books(workspace)
    applied = set(fingerprints.load(workspace).applied)
    count = 0
    for book in books:
        if not (traces := [trace for trace in book.provenance.forgotten if trace.key not in applied]):
            continue
        guest = book.user if len(books) > 1 and book.user != load_users(workspace).default else None
        times = _passages(take_snapshot(workspace), guest)
        keys = erasing.about(traces, list(times), progress, times)
        with locked(workspace):
            if keys:
                erasing.erase(workspace, traces[0].key, keys)
            known = fingerprints.load(workspace)
            known.applied += [trace.key for trace in traces]
            if not guest:
                known.things[traces[0].key] = traces
            fingerprints.save(workspace, known)
        count += len(keys)
    return count


def _passages(snapshot: Snapshot, guest: str | None) -> dict[Passage, int]:
    """All that can be recalled or is evidence, with its time. A guest can have only their own conversations erased."""
    users, times = load_users(snapshot.workspace), dict[Passage, int]()
    for source in (source for source in snapshot.listing.sources if source.kind is not SourceKind.BLOCK):
        try:
            rows = [entry.row for entry in entries_of(source, None, snapshot.workspace, snapshot.config.settings)[0]]
        except UnreadableError:
            continue
        theirs = {row.conversation for row in rows if row.said and users.speaker(row.sender, row.conversation) == guest}
        own = (row for row in rows if row.conversation in theirs and row.kind != "note" and row.sender in ("", guest))
        times |= {passage_of(row): row.time or 0 for row in (own if guest else rows)}
    archived = ((s, place) for s in snapshot.state.signals for place in s.places if place.archived and not guest)
    return times | {Passage(signal.key, place, Speaker.AGENT): 0 for signal, place in archived}
