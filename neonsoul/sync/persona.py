"""A persona store's blocks as entries. What holds everywhere is resident memory, which any body can use."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from neonsoul.core.clock import now, stamp
from neonsoul.core.text import one_line
from neonsoul.memory.persona.blocks import FILES, Blocks, Item, ItemKind, item_id, parse
from neonsoul.memory.persona.queue import kind_by_words
from neonsoul.memory.sync_news import TIMELINE
from neonsoul.sync import spec
from neonsoul.sync.merging import joined, key_of


def as_entries(name: str, text: str) -> dict[str, str]:
    found = defaultdict(list)
    for path, entry in map(_entry, parse(name, text)):
        found[path].append(entry)
    return {path: joined(entries) for path, entries in found.items() if spec.is_portable(path)}


def with_entries(root: Path, wanted: Mapping[str, Mapping[str, str]]) -> dict[str, bytes]:
    """The block files that must change, given each repository file's entries."""
    blocks, present = Blocks(root), set()
    for item in blocks.read:
        path, entry = _entry(item)
        present.add((path, key_of(entry)))
        if key_of(entry) not in wanted.get(path, ()) and spec.is_portable(path):
            blocks.remove(item.id)
    for path, entries in wanted.items():
        for item in (_item(path, entry) for key, entry in entries.items() if (path, key) not in present):
            if item.id not in blocks.items:
                blocks.add(item)
    return blocks.changed()


def _entry(item: Item) -> tuple[str, str]:
    if item.project:
        return f"{spec.PROJECTS}{item.project}.md", f"{item.kind}: {item.text}"
    return spec.USER if item.kind in ("fact", "preference") else spec.MEMORY, item.text


def _item(path: str, entry: str) -> Item:
    text, project, guess = one_line(entry), "", kind_by_words(entry)
    kind: ItemKind = "preference" if guess == "preference" else "fact"
    if path == spec.MEMORY:
        kind = guess if guess == "thread" or guess == "person" else "decision"
    elif path != spec.USER:
        label, _, rest = text.partition(": ")
        project, (kind, text) = Path(path).stem, next(((k, rest) for k in FILES if k == label), (kind, text))
    return Item(item_id(project, text), kind, text, project, stamp(now())[:10], TIMELINE)
