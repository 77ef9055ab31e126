"""Taking what the ledger was told to forget out of the persona store. It is the one rewrite of the event log."""

import shutil
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from neonsoul.core.progress import Progress
from neonsoul.memory.ledger.forgetting import recognised
from neonsoul.memory.ledger.shape import Trace
from neonsoul.memory.persona import queue
from neonsoul.memory.persona.blocks import Blocks
from neonsoul.memory.persona.records import WHAT_CHANGED, write_index
from neonsoul.memory.persona.store import EVENTS, Store
from neonsoul.store.atomic import write_atomically


def forget_items(store: Store, traces: Sequence[Trace], progress: Progress) -> int:
    """Apply the traces that are new since the last call. Returns how many items went."""
    if not store.exists or not (new := traces[store.bookkeeping().forgotten :]):
        return 0
    texts = [text for item in Blocks(store.root).read for text in (item.text, item.replaces)]
    texts += [text for event in store.events() for text in (event.text, event.quote, event.reason)]
    texts += [text for candidate in queue.queued(store) for text in (candidate.text, candidate.quote)]
    hits = recognised(new, list(filter(None, texts)), progress)
    with store.changing() as kept:
        blocks, kept.forgotten = Blocks(store.root), len(traces)
        gone = [item for item in blocks.read if item.text in hits]
        for item in blocks.read:
            if item.text in hits:
                blocks.remove(item.id)
            elif item.replaces in hits:
                blocks.add(item._replace(replaces=""))
        blocks.save()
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
            shutil.rmtree(store.root / "snapshots", ignore_errors=True)
            (store.root / WHAT_CHANGED).unlink(missing_ok=True)
    store.log("forgotten", reason=f"items: {len(gone)}")
    return len(gone)
