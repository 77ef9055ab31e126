"""What a consolidation leaves beside the blocks: the index, the day's snapshot, and what changed."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from neonsoul.core.clock import now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.markup import escape
from neonsoul.core.text import clip, digest
from neonsoul.memory.persona.blocks import Blocks, Item, source_of
from neonsoul.memory.persona.results import Change
from neonsoul.memory.persona.store import Store
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically

WHAT_CHANGED = "what-changed.md"
_INDEX = "memory-index.json"
_SNAPSHOTS_KEPT = 30


class Listed(Struct, frozen=True):
    id: str
    kind: str
    project: str
    block: str
    line: int
    source: str
    digest: str  # of its text, to notice an edit


class _Index(Struct):
    items: list[Listed] = []


def notice_edits(store: Store) -> list[Change]:
    """What happened to the blocks since the index was written. No words are logged, so a person's stay their own."""
    index, path, changes = _Index(), store.root / "index" / _INDEX, []
    with suppress(WorkspaceError):  # it is only derived
        index = versioned.decode(path, read_if_present(path) or b"", _Index, "")
    with store.changing() as kept:
        items = Blocks(store.root).items
        for old in index.items:
            if old.id not in items:
                kept.dropped[old.id] = now()
                changes.append(Change("deleted", old.id, "", old.project))
            elif digest(items[old.id].text, size=8) != old.digest:
                changes.append(Change("edited", old.id, items[old.id].text, old.project))
        for change in changes:
            store.log(change.what, id=change.id, project=change.project)
        write_index(store, list(items.values()))
    return changes


def write_index(store: Store, items: Sequence[Item]) -> None:
    listed = [Listed(i.id, i.kind, i.project, i.block, i.line, source_of(i), digest(i.text, size=8)) for i in items]
    write_atomically(store.folder("index") / _INDEX, versioned.encode({"items": listed}), private=True)


def sum_up(store: Store, changes: Sequence[Change]) -> None:
    if not changes:
        return
    moment = stamp(now())
    summary = f"# What changed at {moment}\n\n" + "".join(f"- {escape(line)}\n" for line in described(changes))
    with store.locked():
        write_index(store, Blocks(store.root).read)
        write_atomically(store.root / WHAT_CHANGED, summary.encode(), private=True)
        snapshot = store.folder("snapshots") / moment[:10]
        shutil.rmtree(snapshot / "blocks", ignore_errors=True)
        shutil.copytree(store.root / "blocks", snapshot / "blocks", symlinks=True)
        write_atomically(
            snapshot / WHAT_CHANGED,
            (read_if_present(snapshot / WHAT_CHANGED) or b"") + f"{summary}\n".encode(),
            private=True,
        )
        for old in sorted(snapshot.parent.glob("????-??-??"))[:-_SNAPSHOTS_KEPT]:
            shutil.rmtree(old)
    store.log("consolidated", reason=f"changes: {len(changes)}")


def described(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        new, old = (f"“{clip(text, 160)}”" for text in (change.text, change.earlier))
        yield {
            "replaced": f"Replaced {old} with {new}",
            "closed": f"Closed {old}",
            "merged": f"Heard again: {old}",
            "conflict": f"Kept your own {old}, though it is at odds with {new}",
            "edited": f"Edited by hand: {new}",
            "forgotten": f"Forgot item {change.id}, as the user asked",
            "deleted": f"Deleted by hand: item {change.id}",
        }.get(change.what, f"{change.what.capitalize()} {new}")
