"""Taking what was forgotten or withdrawn out of the persona store. It is the one rewrite of the event log."""

from collections.abc import Sequence, Set
from pathlib import Path

import msgspec
from msgspec.structs import replace

from neonsoul.core.progress import Progress
from neonsoul.core.redact import redact
from neonsoul.engines.local.traces import recognised
from neonsoul.memory.citation import Citation
from neonsoul.memory.ledger.forgetting import recognised_among
from neonsoul.memory.persona import queue
from neonsoul.memory.persona.blocks import Blocks, Item, item_id
from neonsoul.memory.persona.cues import ENGINE_KINDS
from neonsoul.memory.persona.records import WHAT_CHANGED, write_index
from neonsoul.memory.persona.store import EVENTS, Event, Store
from neonsoul.store.atomic import write_atomically
from neonsoul.store.fingerprints import Fingerprint


def forget_items(store: Store, traces: Sequence[Fingerprint], progress: Progress) -> list[Item]:
    """Apply the traces that are new since the last call. Returns the items that went."""
    if not store.exists or not (new := traces[store.bookkeeping().forgotten :]):
        return []
    said = [(ENGINE_KINDS[c.kind], c.time, text) for c in queue.queued(store) for text in (c.text, c.quote) if text]
    hits = recognised(new, sorted(_texts(store)), progress) | recognised_among(new, said, progress)
    gone = _remove(store, hits)
    with store.changing() as kept:
        kept.forgotten = len(traces)
    store.log("forgotten", reason=f"items: {len(gone)}")
    return gone


def citations(store: Store) -> dict[Citation, set[str]]:
    """Each line that was heard, with what was made of it."""
    found: dict[Citation, set[str]] = {}
    heard: list[Event | queue.Candidate] = [*store.events(), *queue.queued(store)]
    for one in (one for one in heard if one.quote):
        file, _, line = one.source.partition("#L")
        number = int(line) if line.isdigit() else 0
        found.setdefault(Citation(file, number, number, one.quote), set()).add(one.text)
    return found


def withdraw(store: Store, fallen: Set[Citation]) -> None:
    """Remove what came from these lines alone. What a person wrote or edited is theirs."""
    heard = citations(store)
    hits = {text for citation in fallen & heard.keys() for text in (citation.quote, *heard[citation])}
    kept = {text for citation in heard.keys() - fallen for text in (citation.quote, *heard[citation])}
    if hits := hits - kept - {item.text for item in Blocks(store.root).read if item.by_hand}:
        store.log("withdrawn", reason=f"items: {len(_remove(store, hits))}")


def redact_items(store: Store) -> None:
    """For when the rules for secrets have widened."""
    hits = {text for text in _texts(store) if redact(text) != text}
    hits -= {item.text for item in Blocks(store.root).read if item.by_hand}
    if not hits:
        return
    gone = _remove(store, hits)
    with store.locked():
        blocks = Blocks(store.root)
        for item in gone:
            text = redact(item.text)
            blocks.add(item._replace(id=item_id(item.project, text), text=text, replaces=redact(item.replaces)))
        blocks.save()
        write_index(store, Blocks(store.root).read)


def _snapshots(store: Store) -> list[Path]:
    return list((store.root / "snapshots").glob("????-??-??"))


def _texts(store: Store) -> set[str]:
    items = (item for root in (store.root, *_snapshots(store)) for item in Blocks(root).read)
    texts = {text for item in items for text in (item.text, item.replaces)}
    return (texts | {text for event in store.events() for text in (event.text, event.quote, event.reason)}) - {""}


def _remove(store: Store, hits: set[str]) -> list[Item]:
    """Take these texts out of the blocks, the queue, the log and the snapshots. Returns the items that went."""
    if not (hits := hits - {""}):
        return []
    with store.locked():
        gone = _take_out(Blocks(store.root), hits)
        write_index(store, Blocks(store.root).read)
        for candidate in queue.queued(store):
            if hits & {candidate.text, candidate.quote}:
                queue.drop(store, candidate)
        events = (
            replace(e, text="", quote="", reason="", source="") if hits & {e.text, e.quote, e.reason} else e
            for e in store.events()
        )
        write_atomically(store.root / EVENTS, b"".join(msgspec.json.encode(e) + b"\n" for e in events), private=True)
        for folder in _snapshots(store):
            _take_out(Blocks(folder), hits)
        for folder in (store.root, *_snapshots(store)):
            (folder / WHAT_CHANGED).unlink(missing_ok=True)
    return gone


def _take_out(blocks: Blocks, hits: set[str]) -> list[Item]:
    for item in blocks.read:
        if item.text in hits:
            blocks.remove(item.id)
        elif item.replaces in hits:
            blocks.add(item._replace(replaces=""))
    blocks.save()
    return [item for item in blocks.read if item.text in hits]
