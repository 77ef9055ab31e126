"""The block files. They are the truth, and people edit them, so a change touches only the lines of its own item."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from msgspec import Struct

from neonsoul.core import outline
from neonsoul.core.clock import DAY, milliseconds_of, now
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.markup import escape, unescape
from neonsoul.core.outline import BULLET
from neonsoul.core.redact import redact
from neonsoul.core.text import digest, one_line
from neonsoul.memory.persona import Change, PersonaStore
from neonsoul.memory.persona.projects import plain_name
from neonsoul.memory.persona.reading import block_files, block_text, legible, outlined
from neonsoul.memory.persona.sections import project_in, project_over, projects_by_line, with_headings
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically

ItemKind = Literal["preference", "fact", "decision", "thread", "person"]
FILES: dict[ItemKind, tuple[str, str]] = {
    "fact": ("blocks/user-profile.md", "User profile"),
    "preference": ("blocks/preferences.md", "Preferences"),
    "decision": ("blocks/decisions.md", "Decisions"),
    "thread": ("blocks/active-threads.md", "Active threads"),
    "person": ("blocks/relationships.md", "Relationships"),
}
_PROJECTS = "blocks/projects/"
_NEWEST = 2
_HEADER = f"<!-- neon-soul blocks, version {_NEWEST}. Edit, add or delete any item. -->"
_VERSION = re.compile(r"<!-- neon-soul blocks, version (\d+)")
_OURS = re.compile(r"(?: \[↗\]\(([^)\s]*)\))? <!-- neon-soul (\w+) ([\d-]*)((?: [\w=]+)*) -->")
_WITHOUT_A_LINE = re.compile(r"(\[↗\]\((?![^)\s]*(?:#L|timeline))[^)\s]*\) <!-- neon-soul \w+ [\d-]*) -->")
_COMMENT = re.compile(r"<!--.*?(?:-->|$)")
_REPLACES, _ALSO = "- replaces: ", "- also said: "
REPLACED = 200  # characters of the item that one replaces
_THREAD_LASTS = 60 * DAY
_INDEX = "memory-index.json"


class Item(NamedTuple):
    id: str
    kind: ItemKind
    text: str
    project: str  # empty if it holds everywhere
    day: str = ""
    source: str = ""  # relative to the store, with `#L` and the line; empty if a person wrote the item
    replaces: str = ""
    block: str = ""
    line: int = 0
    end_line: int = 0
    layout: str = ""  # its lines, if a person wrote several
    n: int = 1  # how often it was said. `day` is the last time
    also: str = ""  # the words of that last time, if they were others
    asked: bool = False  # the user asked for it to be remembered
    unsure: bool = False  # it may hold beyond its project
    conflict: str = ""  # the ids of earlier items that it may reverse, joined by spaces

    @property
    def redacted(self) -> str:
        """Its text for an agent or a model. A table shows its secrets only while it has its lines."""
        lines = redact(self.layout) if self.layout else ""
        return redact(one_line(self.text if lines == self.layout else lines.removeprefix("- ")))

    @property
    def by_hand(self) -> bool:
        """Whether a person wrote, edited or moved it."""
        return not self.day or self.id != item_id(self.project, self.text)

    @property
    def last_said(self) -> int:
        return milliseconds_of(self.day)

    @property
    def has_expired(self) -> bool:
        """Whether it is a thread that nobody has mentioned for long, and that names no date still to come."""
        if self.kind != "thread" or self.by_hand or self.last_said + _THREAD_LASTS > now():
            return False
        from neonsoul.core.dates import find_day

        due = find_day(self.text)
        return not due or milliseconds_of(str(due)) + 7 * DAY < now()

    @property
    def is_own_rule(self) -> bool:
        """Whether the user asked for it, wrote it or repeated it."""
        edited = bool(self.day) and self.by_hand
        return self.asked or self.n > 1 or edited or (self.by_hand and not self.migrated)

    @property
    def synced(self) -> bool:
        """Whether it came from another body. Its day is then that of its arrival."""
        return posixpath.basename(self.source) == "timeline.jsonl"

    @property
    def migrated(self) -> bool:
        """Whether `persona migrate` brought it in. Any other item that links to a line links to a transcript's."""
        return "#L" in self.source and ".jsonl" not in posixpath.basename(self.source)


def item_id(project: str, text: str) -> str:
    return digest(project, *text.casefold().rstrip(".!。！ ").split(), size=10)


def parse(name: str, text: str) -> Iterator[Item]:
    """Each list item or paragraph, with what is indented below it. One under `## Project: KEY` is that project's."""
    if version := _VERSION.search(text[:500]):
        versioned.check_version(name, int(version[1]), _NEWEST)
    kind: ItemKind = next((kind for kind, (file, _) in FILES.items() if file == name), "fact")
    usual = plain_name(Path(name).stem) if name.startswith(_PROJECTS) else ""
    for entry in outline.entries(with_headings(outlined(text))):
        if item := _item(entry, kind, usual or project_over(entry.headings), name):
            yield item


def _item(entry: outline.Entry, kind: ItemKind, project: str, block: str) -> Item | None:
    lines, bullet, below = entry.lines, BULLET.match(entry.lines[0]), {}
    for label in (_ALSO, _REPLACES):
        if len(lines) > 1 and lines[-1].startswith(label):
            lines, below[label] = lines[:-1], unescape(lines[-1].removeprefix(label))
    whole, place = " ".join(lines)[bullet.end() if bullet else 0 :], (block, entry.line, entry.end_line)
    if ours := _OURS.search(whole):
        text = unescape(whole[: ours.start()] + whole[ours.end() :])
        item = Item(ours[2], kind, text, project, ours[3], unquote(ours[1] or ""), below.get(_REPLACES, ""), *place)
        return _with_marks(item._replace(also=below.get(_ALSO, "")), ours[4]) if ours[4] or below else item
    if not (text := " ".join(_COMMENT.sub("", whole).split())):
        return None
    titles = (heading.title for heading in entry.headings if heading.level > 1 and not project_in(heading.title))
    text = outline.in_context(text, *titles, entry.lead)
    layout = "\n".join(lines) if len(lines) > 1 else ""
    return Item(item_id(project, text), kind, text, project, "", "", "", *place, layout)


def _with_marks(item: Item, written: str) -> Item:
    marks = {name: value for name, _, value in (mark.partition("=") for mark in written.split())}
    n = int(marks["n"][:9]) if marks.get("n", "").isdecimal() else 1
    conflict = " ".join(mark.removeprefix("conflict=") for mark in written.split() if mark.startswith("conflict="))
    return item._replace(n=n, asked="asked" in marks, unsure="unsure" in marks, conflict=conflict)


def _marks(item: Item) -> str:
    marks = {f"n={item.n}": item.n > 1, "asked": item.asked, "unsure": item.unsure}
    marks |= {f"conflict={name}": True for name in item.conflict.split()}
    return "".join(f" {mark}" for mark, holds in marks.items() if holds)


def _upgraded(text: str) -> str:
    """Version 1 had no marks. There, an item that links to no line, and did not come by sync, was asked for."""
    if not (version := _VERSION.search(text[:500])) or version[1] != "1":
        return text
    return _WITHOUT_A_LINE.sub(r"\1 asked -->", f"{text[: version.start(1)]}{_NEWEST}{text[version.end(1) :]}")


class Blocks:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._before = {path.relative_to(root).as_posix(): _upgraded(block_text(path)) for path in block_files(root)}
        self._added: dict[str, Item] = {}
        self._removed: set[str] = set()
        self._relinked: dict[str, str] = {}

    @cached_property
    def read(self) -> list[Item]:
        """The items as they were when the files were read."""
        return [item for name, text in self._before.items() for item in parse(name, legible(text))]

    @cached_property
    def items(self) -> dict[str, Item]:
        return {item.id: item for item in self.read}

    def add(self, item: Item) -> None:
        """It takes the place of any item with its id."""
        self.remove(item.id)
        self.items[item.id] = self._added[item.id] = item

    def remove(self, name: str) -> None:
        self.items.pop(name, None)
        self._added.pop(name, None)
        self._removed.add(name)

    def relink(self, name: str, source: str) -> None:
        """Give an item another source, and leave it where it stands."""
        self._relinked[name] = source

    def changed(self) -> dict[str, bytes]:
        """The new contents of the files that change, and of the standing ones that are missing."""
        files = {name: text.split("\n") for name, text in self._before.items()}
        for item in reversed(self.read):
            lines, span = files[item.block], slice(item.line - 1, item.end_line)
            if item.id in self._removed:
                del lines[span]
            elif item.id in self._relinked:
                old, new = (_link(source, item.block) for source in (source_of(item), self._relinked[item.id]))
                lines[span] = [line.replace(old, new) for line in lines[span]]
        for name, title in FILES.values():
            files.setdefault(name, [_HEADER, "", f"# {title}", ""])
        placed: dict[tuple[str, str], list[str]] = {}
        for item in self._added.values():
            alone = item.kind == "fact" and item.project
            name = f"{_PROJECTS}{item.project}.md" if alone else FILES[item.kind][0]
            files.setdefault(name, [_HEADER, "", f"# Project: {item.project}", ""])
            placed.setdefault((name, "" if alone else item.project), []).extend(_lines(item, name))
        for (name, project), lines in placed.items():
            _insert(files[name], project, lines, whole_file=name.startswith(_PROJECTS))
        texts = {name: "\n".join(lines) for name, lines in files.items()}
        for name in (name for name, text in texts.items() if not text.strip() and text != self._before.get(name)):
            texts[name] = f"{_HEADER}\n"  # sync takes an empty file for an accident, and puts its items back
        return {n: text.encode(errors="surrogateescape") for n, text in texts.items() if text != self._before.get(n)}

    def save(self) -> None:
        """The caller holds the store's lock, and has since before the files were read."""
        for name, data in self.changed().items():
            write_atomically(self._target(name), data, private=True)

    def _target(self, name: str) -> Path:
        """A workspace may be a stranger's, so outside the user's own store a link must lead to a block."""
        if not (path := self._root / name).is_symlink():
            return path
        if name not in self._before or not (
            _VERSION.search(self._before[name]) or self._root == PersonaStore.at().root
        ):
            raise WorkspaceError(f"{path} is a symbolic link, and leads to no block; put the file itself there")
        return path.resolve()


def source_of(item: Item) -> str:
    """Where it came from, as a path from the store."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(item.block), item.source)) if item.source else ""


def _link(source: str, block: str) -> str:
    return f" [↗]({quote('../' * block.count('/') + source, safe='/#')})" if source else ""


def _lines(item: Item, block: str) -> list[str]:
    link = _link(source_of(item) if item.block else item.source, block)
    first = f"- {escape(item.text)}{link} <!-- neon-soul {item.id} {item.day}{_marks(item)} -->"
    below = {_REPLACES: item.replaces, _ALSO: item.also}
    return [first, *(f"  {label}{escape(text)}" for label, text in below.items() if text)]


def _insert(lines: list[str], project: str, new: list[str], *, whole_file: bool) -> None:
    """At the end of the project's section. What holds everywhere goes above the first of those."""
    sections = [] if whole_file else list(projects_by_line(lines))
    start = next((n for n, key in sections if key == project), None) if project else -1
    later = (n for n, key in sections if start is not None and n > start and key != project)
    end = next(later, len(lines))
    while end and not lines[end - 1].strip():
        end -= 1
    listed = end and (BULLET.match(lines[end - 1]) or lines[end - 1].startswith(" "))
    if start is None and not whole_file:
        new = ["", f"## Project: {project}", "", *new]
    elif not listed:
        new = ["", *new]
    lines[end:end] = [*new, ""] if end == len(lines) else new


class _Listed(Struct, frozen=True):
    id: str
    kind: str
    project: str
    block: str
    line: int
    source: str
    digest: str  # of its text, to notice an edit


class _Index(Struct):
    items: list[_Listed] = []


def record_edits(store: PersonaStore) -> list[Change]:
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
        write_index(store)
    return changes


def write_index(store: PersonaStore) -> None:
    """The caller holds the store's lock."""
    items = Blocks(store.root).items.values()
    listed = [_Listed(i.id, i.kind, i.project, i.block, i.line, source_of(i), digest(i.text, size=8)) for i in items]
    write_atomically(store.folder("index") / _INDEX, versioned.encode({"items": listed}), private=True)
