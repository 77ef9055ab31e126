"""The one way to forget: bringing all that we wrote into line with what may still be remembered.

A line may no longer be remembered once it is edited away, deleted, excluded, removed, purged, or about a thing that the
user asked us to forget. Publishing the soul clears the state, the caches and the backups. The rest is cleared here.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.evidence import Passage
from neonsoul.core.progress import Progress
from neonsoul.core.text import words
from neonsoul.core.vocabulary import Speaker
from neonsoul.engines.fingerprints import recognised
from neonsoul.engines.observer import RemarkKind
from neonsoul.memory.graph import CitedMemory, Graph, open_graph
from neonsoul.memory.indexing import prune_index, read_source
from neonsoul.memory.ledger import CORRUPT_COPY, LedgerFile, files
from neonsoul.memory.ledger import removing as from_ledger
from neonsoul.memory.persona import PersonaStore, queue
from neonsoul.memory.persona import removing as from_persona
from neonsoul.memory.persona.blocks import Item
from neonsoul.memory.recall.entries import passage_of
from neonsoul.memory.source_check import SourceCheck
from neonsoul.memory.values import load_users, memory_lock, strings_in
from neonsoul.soul.forget import erase, passages_about
from neonsoul.soul.pipeline import catch_up
from neonsoul.soul.snapshot import Snapshot, take_snapshot
from neonsoul.sources.hand_written import find_people, without_names
from neonsoul.sources.source import SourceKind
from neonsoul.store import fingerprints
from neonsoul.store.atomic import close_to_others
from neonsoul.store.cache import REMARKS, drop_words
from neonsoul.store.fingerprints import Fingerprint
from neonsoul.store.lock import locked
from neonsoul.store.requests import RequestFolder
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import Workspace

_PERSONA_FILES = ("blocks", "events", "index", "jobs", "queue", "snapshots", "what-changed.md")
_REQUEST = re.compile(
    r"(?:^\W*(?:(?:ok|oh|actually|and|also|just),? )*|\b(?:please|can you|could you|want you to) )"
    r"(?:forget|stop remembering|don'?t remember)"
    r"(?: (?:what|everything|anything) i(?:'ve)? (?:said|told you|mentioned) about"
    r"| that i(?: ever)?(?: said| told you| mentioned)?| (?:about )?my) (.{3,})"
    r"|(?:忘掉|忘记|忘了|别再记着)我(?:说过的|跟你说的|提过的|的)(.{2,})",
    re.IGNORECASE,
)
_CHANGE_OF_COURSE = re.compile(
    r"^(?:(?:last|previous|earlier|first) )?(?:message|question|prompt|request|suggestion|idea|comment|plan)s?\b"
    r"|[,;—–-] *(?:(?:and|just|now) )?(?:we|let'?s|use|go|try|do|i(?:'ll| meant| want))\b|\b(?:instead|for now)\b"
    r"|[，,] *(?:我们|改|换|用)",
    re.IGNORECASE,
)


class LedgerForgotten(Struct, frozen=True):
    user: str
    entries: int
    memories: int
    items: int  # of a persona store
    written: bool
    passages: int  # lines of the memory that the soul and recall now leave out


def forget_thing(workspace: Workspace, thing: str, user: str | None, progress: Progress) -> LedgerForgotten:
    """What `ledger forget` does."""
    if not words(thing):
        raise WorkspaceError("name the thing to forget in words")
    thing = without_names(thing, find_people(workspace, load_settings(workspace)))
    with memory_lock(workspace):
        usual = files.load(workspace, None).user
        with open_graph(workspace) as graph:
            known = sorted({*files.known_users(workspace), *graph.users()})
            if (len(known) > 1 and not user) or (user and known and user not in (*known, usual)):
                raise WorkspaceError(f"say whose it is with --user, one of: {', '.join(known)}. Nothing was forgotten")
            file = files.load(workspace, user)
            entries, memories = forget_in_ledger_and_graph(file, graph, thing, progress)
        drop_replies(workspace)
        written = files.save(file)
    forgotten = file.record.forgotten if file.user == load_users(workspace).default else []
    items = forget_in_persona(PersonaStore(workspace.root), forgotten, progress)
    return LedgerForgotten(file.user, entries, memories, len(items), written, sweep(workspace, progress))


def asks_to_forget(sentence: str) -> str | None:
    """The thing, if the user is asking for something about themself to be forgotten."""
    request = _REQUEST.search(sentence.replace("’", "'"))
    thing = request and (request[1] or request[2]).rstrip(".!?。！？ ")
    return None if thing and _CHANGE_OF_COURSE.search(thing) else thing


def about_forgotten(
    forgotten: Sequence[Fingerprint], said: Sequence[tuple[RemarkKind, int, str]], progress: Progress
) -> set[str]:
    """The texts that bring a forgotten thing up again. Each comes with its kind and the time when it was said."""
    groups = defaultdict(list)
    for kind, time, text in said:
        # After "forget what I said about the database", the next decision on it must still be learned.
        of_work = kind in (RemarkKind.DECISION, RemarkKind.THREAD, RemarkKind.DONE)
        groups[tuple(n for n, one in enumerate(forgotten) if not (of_work and 0 < one.asked <= time))].append(text)
    hits = (recognised([forgotten[n] for n in numbers], texts, progress) for numbers, texts in groups.items())
    return set[str]().union(*hits)


def forget_in_ledger_and_graph(
    file: LedgerFile, graph: Graph, thing: str, progress: Progress, when: int = 0
) -> tuple[int, int]:
    """Returns how many entries and how many memories went. `when` is the time of a request in a conversation."""
    entries, forgotten = from_ledger.forget(file, thing, progress, when)
    texts = {}
    for memory, lines in graph.cited_memories(file.user):
        texts[memory.id] = [*(fragment.content for fragment in memory.fragments), *(line.quote for line in lines)]
        texts[memory.id] += [" ".join(memory.metadata.topic_tags), *strings_in(memory.unknown_keys)]
    hits = recognised(forgotten, [text for own in texts.values() for text in own], progress)
    graph.remove(file.user, gone := [name for name, own in texts.items() if not hits.isdisjoint(own)])
    return entries, len(gone)


def forget_in_persona(store: PersonaStore, forgotten: Sequence[Fingerprint], progress: Progress) -> list[Item]:
    """Apply the fingerprints that are new since the last call. Returns the items that went."""
    if not store.exists or not (new := forgotten[store.bookkeeping().forgotten :]):
        return []
    queued = queue.queued(store)
    said = [(queue.ENGINE_KINDS[item.kind], item.time, t) for item in queued for t in (item.text, item.quote) if t]
    hits = recognised(new, sorted(from_persona.texts_in(store)), progress) | about_forgotten(new, said, progress)
    gone = from_persona.remove(store, hits)
    with store.changing() as kept:
        kept.forgotten = len(forgotten)
    store.log("forgotten", reason=f"items: {len(gone)}")
    return gone


def sweep(workspace: Workspace, progress: Progress, purged: Sequence[str] = ()) -> int:
    """Returns how many passages were newly erased. The caller holds no lock."""
    erased = erase_forgotten_things(workspace, progress)
    sweep_views(workspace, purged)
    prune_index(workspace, progress)
    if erased:
        drop_words(workspace.cache)  # a check leaves words there that no state knows of
        RequestFolder.of(workspace, "check").clear()
        RequestFolder.of(workspace, "soul").clear()
        try:
            catch_up(workspace)
        except WorkspaceError as error:
            done = "it is forgotten everywhere but in the soul; to finish, run `neon-soul synthesize`"
            raise type(error)(f"{done}. The soul could not be rewritten because {error}") from None
    return erased


def sweep_views(workspace: Workspace, purged: Sequence[str] = ()) -> None:
    """Make the ledgers, the graph and the persona items follow the lines that they cite."""
    store = PersonaStore(workspace.root)
    if not workspace.memory.exists() and not store.exists and not any(workspace.root.glob(files.RECORDS)):
        return
    with memory_lock(workspace):
        check, ledgers = SourceCheck(take_snapshot(workspace)), files.load_all(workspace)
        with open_graph(workspace) as graph:
            memories = {user: graph.cited_memories(user) for user in graph.users()}
            cited = {line for own in memories.values() for _, lines in own for line in lines}
            check.run(cited.union(from_persona.cited_lines(store), *(f.record.lines() for f in ledgers)), purged)
            for user, own in memories.items():
                _sweep_graph(graph, user, own, check)
        for file in ledgers:
            _sweep_ledger(file, check)
        if store.exists:
            from_persona.withdraw(store, check.withdrawn)
            from_persona.move(store, check.moved)
        if check.withdrawn or purged:
            drop_replies(workspace)
        if check.new_rules:
            _follow_new_rules(workspace, store)
        files.keep_out_of_git(workspace)
        check.save()


def _sweep_ledger(file: LedgerFile, check: SourceCheck) -> None:
    record, withdrawn = file.record, file.record.lines() & check.withdrawn
    if not withdrawn and record.lines().isdisjoint(check.moved):
        return
    learned = {line for entry in record.entries if entry.field != CORRUPT_COPY for line in entry.evidence}
    refiled = {line: check.new_keys[line] for line in learned & check.new_keys.keys()}
    unread = check.keys_when_read([*withdrawn, *refiled])
    record.seen = " ".join([*(key for key in record.seen.split() if key not in unread), *sorted(refiled.values())])
    from_ledger.withdraw(file, withdrawn)
    for entry in record.entries:
        entry.evidence = [check.moved.get(line, line) for line in entry.evidence]
    files.save(file)


def _sweep_graph(graph: Graph, user: str, memories: Sequence[CitedMemory], check: SourceCheck) -> None:
    """A memory goes with any of its lines. Its other sentences are then read again."""
    for memory, lines in memories:
        if not check.withdrawn.isdisjoint(lines):
            graph.remove(user, [memory.id])
            graph.replace_seen(user, check.keys_when_read(lines), set())
        elif any(line in check.moved for line in lines):
            refiled = {line: check.new_keys[line] for line in lines if line in check.new_keys}
            graph.replace_seen(user, check.keys_when_read(refiled), set(refiled.values()))
            graph.move(user, (memory, lines), check.moved)


def drop_replies(workspace: Workspace) -> None:
    """What an engine said of each sentence, and what it was asked."""
    for folder in (workspace.cache / REMARKS, *(workspace.requests / job for job in ("ledger", "graph", "persona"))):
        shutil.rmtree(folder, ignore_errors=True)


def _follow_new_rules(workspace: Workspace, store: PersonaStore) -> None:
    """An earlier release may have redacted less, and left its files open to others."""
    paths = [workspace.memory, workspace.cache, *workspace.root.glob("soul_ledger*")]
    if store.exists:
        from_persona.redact_items(store)
        paths += [store.root / name for name in _PERSONA_FILES]
    for path in paths:
        close_to_others(path)


def erase_forgotten_things(workspace: Workspace, progress: Progress) -> int:
    """Find the passages about each thing that a ledger was told to forget, once for each."""
    if not any(workspace.root.glob(files.RECORDS)):
        return 0
    with memory_lock(workspace):
        ledgers = files.load_all(workspace)
    applied, count = set(fingerprints.load(workspace).applied), 0
    for file in ledgers:
        if not (new := [fingerprint for fingerprint in file.record.forgotten if fingerprint.key not in applied]):
            continue
        guest = file.user if len(ledgers) > 1 and file.user != load_users(workspace).default else None
        times = _passages(take_snapshot(workspace), guest)
        keys = passages_about(new, list(times), progress, times)
        with locked(workspace):
            if keys:
                erase(workspace, new[0].key, keys)
            known = fingerprints.load(workspace)
            known.applied += [fingerprint.key for fingerprint in new]
            if not guest:
                known.things[new[0].key] = new
            fingerprints.save(workspace, known)
        count += len(keys)
    return count


def _passages(snapshot: Snapshot, guest: str | None) -> dict[Passage, int]:
    """All that can be recalled or is evidence, with its time. A guest can have only their own conversations erased."""
    users, times = load_users(snapshot.workspace), dict[Passage, int]()
    for source in (source for source in snapshot.listing.sources if source.kind is not SourceKind.BLOCK):
        try:
            read = read_source(source, None, snapshot.config, set())
        except UnreadableError:
            continue
        rows = [*(entry.row for entry in read.entries), *read.unlisted]
        theirs = {row.conversation for row in rows if row.said and users.speaker(row.sender, row.conversation) == guest}
        own = (row for row in rows if row.conversation in theirs and row.kind != "note" and row.sender in ("", guest))
        times |= {passage_of(row): row.time or 0 for row in (own if guest else rows)}
    archived = ((s, place) for s in snapshot.state.signals for place in s.places if place.archived and not guest)
    return times | {Passage(signal.key, place, Speaker.AGENT): 0 for signal, place in archived}
