"""The block files. They are the truth, and people edit them, so a change touches only the lines of its own item."""

import codecs
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from neonsoul.core import outline
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.markup import escape, unescape
from neonsoul.core.outline import BULLET
from neonsoul.core.redact import redact
from neonsoul.core.text import digest, one_line
from neonsoul.store.atomic import write_atomically
from neonsoul.store.versioned import check_version

ItemKind = Literal["preference", "fact", "decision", "thread", "person"]
FILES: dict[ItemKind, tuple[str, str]] = {
    "fact": ("blocks/user-profile.md", "User profile"),
    "preference": ("blocks/preferences.md", "Preferences"),
    "decision": ("blocks/decisions.md", "Decisions"),
    "thread": ("blocks/active-threads.md", "Active threads"),
    "person": ("blocks/relationships.md", "Relationships"),
}
_PROJECTS = "blocks/projects/"
_HEADER = "<!-- neon-soul blocks, version 1. Edit, add or delete any item. -->"
_VERSION = re.compile(r"<!-- neon-soul blocks, version (\d+)")
_OURS = re.compile(r"(?: \[↗\]\(([^)\s]*)\))? <!-- neon-soul (\w+) ([\d-]*) -->")
_PROJECT = re.compile(r"Project: *(\S+)", re.IGNORECASE)
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_COMMENT = re.compile(r"<!--.*?(?:-->|$)")
_REPLACES = "- replaces: "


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

    @property
    def redacted(self) -> str:
        """Its text for an agent or a model. A table shows its secrets only while it has its lines."""
        lines = redact(self.layout) if self.layout else ""
        return redact(one_line(self.text if lines == self.layout else lines.removeprefix("- ")))

    @property
    def by_hand(self) -> bool:
        """Whether a person wrote, edited or moved it."""
        return not self.day or self.id != item_id(self.project, self.text)


def item_id(project: str, text: str) -> str:
    return digest(project, *text.casefold().rstrip(".!。！ ").split(), size=10)


def parse(name: str, text: str) -> Iterator[Item]:
    """Each list item or paragraph, with what is indented below it. One under `## Project: KEY` is that project's."""
    if version := _VERSION.search(text[:500]):
        check_version(name, int(version[1]))
    kind: ItemKind = next((kind for kind, (file, _) in FILES.items() if file == name), "fact")
    usual = Path(name).stem if name.startswith(_PROJECTS) else ""
    for entry in outline.entries(text):
        if item := _item(entry, kind, usual or _project_over(entry.headings), name):
            yield item


@lru_cache(64)
def _project_over(headings: tuple[outline.Heading, ...]) -> str:
    section = next((heading for heading in reversed(headings) if heading.level <= 2), None)
    return found[1] if section and (found := _PROJECT.match(section.title)) else ""


def _item(entry: outline.Entry, kind: ItemKind, project: str, block: str) -> Item | None:
    lines, bullet, replaces, place = entry.lines, BULLET.match(entry.lines[0]), "", (block, entry.line, entry.end_line)
    if len(lines) > 1 and lines[-1].startswith(_REPLACES):
        lines, replaces = lines[:-1], unescape(lines[-1].removeprefix(_REPLACES))
    whole = " ".join(lines)[bullet.end() if bullet else 0 :]
    if ours := _OURS.search(whole):
        text = unescape(whole[: ours.start()] + whole[ours.end() :])
        return Item(ours[2], kind, text, project, ours[3], unquote(ours[1] or ""), replaces, *place)
    if not (text := " ".join(_COMMENT.sub("", whole).split())):
        return None
    titles = (heading.title for heading in entry.headings if heading.level > 1 and not _PROJECT.match(heading.title))
    text = outline.in_context(text, *titles, entry.lead)
    return Item(
        item_id(project, text), kind, text, project, "", "", "", *place, "\n".join(lines) if len(lines) > 1 else ""
    )


def _text_of(data: bytes) -> str:
    """Bytes that are no UTF-8 are kept as they are, so that writing the file back loses nothing."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16", "replace") if wide else data.decode(errors="surrogateescape")


def _legible(text: str) -> str:
    """An editor may have added a line in another encoding."""
    if not _RAW_BYTE.search(text):
        return text
    from neonsoul.core.decoding import decode

    def mended(line: str) -> str:
        own, mark, link = line.partition("[↗]")  # our link is in UTF-8, whatever the editor made of the words
        with suppress(UnreadableError):
            if _RAW_BYTE.search(own):
                own = decode(own.encode(errors="surrogateescape")).replace("\n", " ")
        return _RAW_BYTE.sub("\ufffd", own + mark + link)

    return "\n".join(map(mended, text.split("\n")))


class Blocks:
    def __init__(self, root: Path) -> None:
        self._root = root
        paths = [path for path in sorted((root / "blocks").rglob("*.md")) if path.is_file() and not path.is_symlink()]
        self._before = {
            path.relative_to(root).as_posix(): _text_of(path.read_bytes())
            for path in paths
            if ".incoming" not in path.name
        }
        self._added: dict[str, Item] = {}
        self._removed: set[str] = set()

    @cached_property
    def read(self) -> list[Item]:
        """The items as they were when the files were read."""
        return [item for name, text in self._before.items() for item in parse(name, _legible(text))]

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

    def changed(self) -> dict[str, bytes]:
        """The new contents of the files that change, and of the standing ones that are missing."""
        files = {name: text.split("\n") for name, text in self._before.items()}
        for item in reversed(self.read):
            if item.id in self._removed:
                del files[item.block][item.line - 1 : item.end_line]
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
        return {n: text.encode(errors="surrogateescape") for n, text in texts.items() if text != self._before.get(n)}

    def save(self) -> None:
        """The caller holds the store's lock, and has since before the files were read."""
        for name, data in self.changed().items():
            if (self._root / name).is_symlink():
                raise WorkspaceError(f"{self._root / name} is a symbolic link; put the file itself there")
            write_atomically(self._root / name, data, private=True)


def source_of(item: Item) -> str:
    """Where it came from, as a path from the store."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(item.block), item.source)) if item.source else ""


def _lines(item: Item, block: str) -> list[str]:
    source = source_of(item) if item.block else item.source
    link = f" [↗]({quote('../' * block.count('/') + source, safe='/#')})" * bool(source)
    first = f"- {escape(item.text)}{link} <!-- neon-soul {item.id} {item.day} -->"
    return [first, *[f"  {_REPLACES}{escape(item.replaces)}"] * bool(item.replaces)]


def _insert(lines: list[str], project: str, new: list[str], *, whole_file: bool) -> None:
    """At the end of the project's section. What holds everywhere goes above the first of those."""
    headings = [(n, _project_over((heading,))) for n, heading in outline.headings(lines) if heading.level <= 2]
    start = next((n for n, key in headings if key == project), None) if project else -1
    later = (n for n, key in headings if start is not None and n > start and (project or key) and not whole_file)
    end = next(later, len(lines))
    while end and not lines[end - 1].strip():
        end -= 1
    listed = end and (BULLET.match(lines[end - 1]) or lines[end - 1].startswith(" "))
    opening = ["", f"## Project: {project}", ""] if start is None else [""] * (not listed)
    lines[end:end] = [*opening, *new, *[""] * (end == len(lines))]
