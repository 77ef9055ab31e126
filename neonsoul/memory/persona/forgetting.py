"""Taking what the ledger was told to forget out of the persona store. It is the one rewrite of the event log."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from neonsoul.core.progress import Progress
from neonsoul.memory.ledger.forgetting import recognised, recognised_among
from neonsoul.memory.ledger.shape import Trace
from neonsoul.memory.persona import queue
from neonsoul.memory.persona.blocks import Blocks, Item
from neonsoul.memory.persona.cues import ENGINE_KINDS
from neonsoul.memory.persona.records import WHAT_CHANGED, write_index
from neonsoul.memory.persona.store import EVENTS, Store
from neonsoul.store.atomic import write_atomically


def forget_items(store: Store, traces: Sequence[Trace], progress: Progress) -> list[Item]:
    """Apply the traces that are new since the last call. Returns the items that went."""
    if not store.exists or not (new := traces[store.bookkeeping().forgotten :]):
        return []
    snapshots = list((store.root / "snapshots").glob("????-??-??"))
    texts = {text for root in (store.root, *snapshots) for i in Blocks(root).read for text in (i.text, i.replaces)}
    texts |= {text for event in store.events() for text in (event.text, event.quote, event.reason)}
    said = [(ENGINE_KINDS[c.kind], c.time, text) for c in queue.queued(store) for text in (c.text, c.quote) if text]
    hits = recognised(new, sorted(filter(None, texts)), progress) | recognised_among(new, said, progress)
    with store.changing() as kept:
        gone, kept.forgotten = _take_out(Blocks(store.root), hits), len(traces)
        write_index(store, Blocks(store.root).read)
        for candidate in queue.queued(store):
            if hits & {candidate.text, candidate.quote}:
                queue.drop(store, candidate)
        if hits:
            events = (
                replace(e, text="", quote="", reason="") if hits & {e.text, e.quote, e.reason} else e
                for e in store.events()
            )
            write_atomically(store.root / EVENTS, b"".join(msgspec.json.encode(event) + b"\n" for event in events))
            for folder in snapshots:
                _take_out(Blocks(folder), hits)
            for folder in (store.root, *snapshots):
                (folder / WHAT_CHANGED).unlink(missing_ok=True)
    store.log("forgotten", reason=f"items: {len(gone)}")
    return gone


def _take_out(blocks: Blocks, hits: set[str]) -> list[Item]:
    for item in blocks.read:
        if item.text in hits:
            blocks.remove(item.id)
        elif item.replaces in hits:
            blocks.add(item._replace(replaces=""))
    blocks.save()
    return [item for item in blocks.read if item.text in hits]
