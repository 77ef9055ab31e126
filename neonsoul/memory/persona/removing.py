"""Taking words out of the persona store, and following lines that moved. Nothing else rewrites the event log."""

from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path

import msgspec
from msgspec.structs import replace

from neonsoul.core.clock import milliseconds_of, now
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, words
from neonsoul.memory.persona import EVENTS, WHAT_CHANGED, Event, PersonaStore, queue
from neonsoul.memory.persona.blocks import REPLACED, Blocks, Item, item_id, record_edits, source_of, write_index
from neonsoul.memory.persona.queue import QueuedItem
from neonsoul.memory.values import CitedLine
from neonsoul.store.atomic import write_atomically

_SHORTEST_ID = 3


def matching(store: PersonaStore, start: str) -> list[Item]:
    """The items, stored or queued, whose ids start so."""
    items = {one.id: one.item() for one in queue.queued(store) if one.stage != "persisted"} | Blocks(store.root).items
    start = start.strip().lower()
    return [item for name, item in items.items() if len(start) >= _SHORTEST_ID and name.startswith(start)]


def remove_by_id(store: PersonaStore, starts: Sequence[str]) -> list[Item]:
    """All of them or none. One comes back only if it is said again."""
    gone = {item.id: item for item in (_one_item(store, start) for start in starts)}
    record_edits(store)
    with store.changing() as kept:
        blocks = Blocks(store.root)
        for item in gone.values():
            blocks.remove(item.id)
        blocks.save()
        write_index(store)
        for item in gone.values():
            kept.dropped[item.id] = now()
            store.log("removed", id=item.id, text=item.redacted, project=item.project)
        for queued in (one for one in queue.queued(store) if one.id in gone):
            # As one that was stored and is gone, it keeps the job from learning its sentence in other words.
            queue.put(store, replace(queued, stage="persisted", replaces=""))
            if queued.stage != "persisted":
                queue.log(store, "removed", queued)
    return list(gone.values())


def _one_item(store: PersonaStore, start: str) -> Item:
    if len(items := matching(store, start)) == 1:
        return items[0]
    if items:
        raise WorkspaceError(f"{start!r} matches {', '.join(item.id for item in items[:8])}; nothing was removed")
    shown = "`neon-soul persona list --all-projects` shows the ids"
    raise WorkspaceError(f"{start!r} is no item's id, nor its first {_SHORTEST_ID} or more characters; {shown}")


def removed_words(store: PersonaStore) -> dict[tuple[str, ...], int]:
    """The words of each item that was removed by its id, and of what was said for it, with the time of its removal."""
    events = store.events()
    times = {event.id: milliseconds_of(event.time) + 999 for event in events if event.type == "removed"}
    # An item that came to hold everywhere had another id before.
    times |= {e.reason: times[e.id] for e in events if e.type == "stored" and e.reason and e.id in times}
    said = ((e, times.get(e.reason if e.type == "merged" else e.id)) for e in events if e.type != "replaced")
    return {tuple(words(text)): time for event, time in said if time for text in (event.text, event.quote) if text}


def cited_lines(store: PersonaStore) -> dict[CitedLine, set[str]]:
    """Each line that the store has learned from, with the texts that were made of it."""
    made: dict[CitedLine, set[str]] = {}
    quoting: list[Event | QueuedItem] = [*store.events(), *queue.queued(store)]
    for one in (one for one in quoting if one.quote):
        made.setdefault(_line_of(one), set()).add(one.text)
    return made


def withdraw(store: PersonaStore, withdrawn: Set[CitedLine]) -> None:
    """Remove what came from these lines alone. What a person wrote or edited is theirs."""
    made = cited_lines(store)
    hits = {text for line in withdrawn & made.keys() for text in (line.quote, *made[line])}
    kept = {text for line in made.keys() - withdrawn for text in (line.quote, *made[line])}
    if hits := hits - kept - {item.text for item in Blocks(store.root).read if item.by_hand}:
        store.log("withdrawn", reason=f"items: {len(remove(store, hits))}")


def move(store: PersonaStore, moved: Mapping[CitedLine, CitedLine]) -> None:
    """Cite these lines where they are now, in the blocks, the queue and the log."""
    if not moved or moved.keys().isdisjoint(cited_lines(store)):
        return
    with store.locked():
        blocks, events = Blocks(store.root), store.events()
        for number, event in enumerate(events):
            if line := moved.get(_line_of(event)):
                if event.id in blocks.items and source_of(blocks.items[event.id]) == event.source:
                    blocks.relink(event.id, queue.link_to(line))
                events[number] = replace(event, source=queue.link_to(line))
        blocks.save()
        write_index(store)
        for item in queue.queued(store):
            if line := moved.get(_line_of(item)):
                queue.put(store, replace(item, source=queue.link_to(line)))
        _rewrite_log(store, events)


def _line_of(quoting: Event | QueuedItem) -> CitedLine:
    file, _, line = quoting.source.partition("#L")
    number = int(line) if line.isdigit() else 0
    return CitedLine(file, number, number, quoting.quote)


def _rewrite_log(store: PersonaStore, events: Iterable[Event]) -> None:
    write_atomically(store.root / EVENTS, b"".join(msgspec.json.encode(e) + b"\n" for e in events), private=True)


def redact_items(store: PersonaStore) -> None:
    """For when the rules for secrets have widened."""
    hits = {text for text in texts_in(store) if redact(text) != text}
    hits -= {item.text for item in Blocks(store.root).read if item.by_hand}
    if not hits:
        return
    gone = remove(store, hits)
    with store.locked():
        blocks = Blocks(store.root)
        for item in gone:
            text = redact(item.text)
            blocks.add(
                item._replace(
                    id=item_id(item.project, text), text=text, replaces=redact(item.replaces), also=redact(item.also)
                )
            )
        blocks.save()
        write_index(store)


def _snapshots(store: PersonaStore) -> list[Path]:
    return list((store.root / "snapshots").glob("????-??-??"))


def texts_in(store: PersonaStore) -> set[str]:
    items = (item for root in (store.root, *_snapshots(store)) for item in Blocks(root).read)
    texts = {text for item in items for text in (item.text, item.replaces, item.also)}
    return (texts | {text for event in store.events() for text in (event.text, event.quote, event.reason)}) - {""}


def remove(store: PersonaStore, hits: set[str]) -> list[Item]:
    """Take these texts out of the blocks, the queue, the log and the snapshots. Returns the items that went."""
    if not (hits := hits - {""}):
        return []
    with store.locked():
        gone = _take_out(Blocks(store.root), hits)
        write_index(store)
        for item in queue.queued(store):
            if hits & {item.text, item.quote}:
                queue.drop(store, item)
        events = (
            replace(e, text="", quote="", reason="", source="") if hits & {e.text, e.quote, e.reason} else e
            for e in store.events()
        )
        _rewrite_log(store, events)
        for folder in _snapshots(store):
            _take_out(Blocks(folder), hits)
        for folder in (store.root, *_snapshots(store)):
            (folder / WHAT_CHANGED).unlink(missing_ok=True)
    return gone


def _take_out(blocks: Blocks, hits: set[str]) -> list[Item]:
    for item in blocks.read:
        if item.text in hits:
            blocks.remove(item.id)
        elif item.also in hits:
            blocks.add(item._replace(also="", replaces="" if _names_any(item.replaces, hits) else item.replaces))
        elif _names_any(item.replaces, hits):
            blocks.add(item._replace(replaces=""))
    blocks.save()
    return [item for item in blocks.read if item.text in hits]


def _names_any(replaces: str, texts: set[str]) -> bool:
    return bool(replaces) and (replaces in texts or any(f"{clip(text, REPLACED)} (" in replaces for text in texts))
