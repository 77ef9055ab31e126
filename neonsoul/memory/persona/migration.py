"""Bringing in what another memory system holds. Its files are only read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from neonsoul.core import outline
from neonsoul.core.clock import now, stamp
from neonsoul.core.decoding import cleaned, decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, one_line, words
from neonsoul.memory.persona import PersonaStore, Project
from neonsoul.memory.persona.blocks import Blocks, Item, ItemKind, item_id, record_edits, write_index
from neonsoul.memory.persona.queue import LONGEST, kind_by_words
from neonsoul.sources.hosts import HOSTS, claude
from neonsoul.sources.markdown import split_front_matter, without_our_block
from neonsoul.sources.source import read_bytes

_IMPORT = re.compile(r"(?<!\S)@((?:~/|\.{0,2}/)?[\w./-]+\.md)\b")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?-->")
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z])|(?<=[。！？])")
_MOST_HOPS, _PIECE = 4, 450
_OBSOLETE = re.compile(r"^.*status: superseded.*$|^ *§ *$", re.MULTILINE)


class _File(NamedTuple):
    path: Path
    project: str
    usual: ItemKind


def migrate(store: PersonaStore, system: str, path: Path | None, project: Project, *, dry_run: bool) -> list[Item]:
    """The new items. What was brought in before, and what the user has since deleted, is left out."""
    files = list(dict.fromkeys(file for file in _files(system, path, project) if file.path.is_file()))
    if not files:
        raise WorkspaceError(f"no memory of the kind {system} was found{f' at {path}' if path else ''}; give its path")
    read = {item.id: item for file in files for item in _items(file, store)}
    if dry_run:
        known = Blocks(store.root).items.keys() | store.bookkeeping().dropped.keys()
        return [item for item in read.values() if item.id not in known]
    record_edits(store)
    with store.changing() as kept:
        present = Blocks(store.root)
        new = [item for item in read.values() if item.id not in present.items and item.id not in kept.dropped]
        for item in new:
            present.add(item)
            store.log("migrated", id=item.id, text=item.text, project=item.project, source=item.source)
        present.save()
        write_index(store)
    return new


def _files(system: str, path: Path | None, project: Project) -> Iterator[_File]:
    if system == "claude-md":
        own = [project.root / name for name in (*claude.PROFILE.instruction_files, "CLAUDE.local.md")]
        users = claude.home() / "CLAUDE.md"
        for start in [path / "CLAUDE.md" if path.is_dir() else path] if path else [users, *own]:
            everywhere = start.resolve() == users.resolve()
            for file in _with_imports(start.resolve(), None if everywhere else start.resolve().parent, project, 0):
                yield _File(file, "", "preference") if everywhere else _File(file, project.keys[0], "fact")
    elif system == "claude-memory":
        folder = path or claude.memory_folder(project.root)
        yield from (_File(file, project.keys[0], "fact") for file in sorted(folder.glob("*.md")))
    elif workspace := HOSTS[system].workspace:
        folder = (path or workspace()) / HOSTS[system].memory_folder
        yield from (_File(folder / name, "", "fact") for name in ("USER.md", "MEMORY.md"))


def _with_imports(path: Path, fence: Path | None, project: Project, hops: int) -> Iterator[Path]:
    """A project's file may be a stranger's, so its imports are followed only inside the project."""
    if path.is_file() and (not fence or path.is_relative_to(fence) or path.is_relative_to(project.root)):
        yield path
        for name in _IMPORT.findall(_CODE.sub("", _text(path))) if hops < _MOST_HOPS else ():
            yield from _with_imports((path.parent / Path(name).expanduser()).resolve(), fence, project, hops + 1)


def _items(file: _File, store: PersonaStore) -> Iterator[Item]:
    fields, text = split_front_matter(_text(file.path), [])
    project = "" if fields.get("type") == "user" else file.project
    usual = "preference" if fields.get("type") == "feedback" else file.usual
    source = Path(os.path.relpath(file.path.resolve(), store.root)).as_posix()
    text = re.sub(claude.INDEX_LINE, "", _OBSOLETE.sub("", text))  # an index of other files
    for entry in outline.entries(text):
        over = (*(heading.title for heading in entry.headings[-2:] if heading.level > 1), entry.lead)
        for piece in _pieces(entry.lines):
            if len(words(_IMPORT.sub("", piece))) > (0 if any(over) else 1):
                said = clip(outline.in_context(piece, *over), LONGEST)
                kind = usual if (cued := kind_by_words(said)) is None or cued == "done" else cued
                yield Item(item_id(project, said), kind, said, project, stamp(now())[:10], f"{source}#L{entry.line}")


def _pieces(lines: list[str]) -> Iterator[str]:
    """An entry stays whole if it can. A long one is cut between its lines or sentences."""
    first, *rest = (_COMMENT.sub("", line) for line in lines)
    piece = first[bullet.end() :] if (bullet := outline.BULLET.match(first)) else first
    lines = [line for line in (piece, *rest) if not _IMPORT.fullmatch(line.strip())]
    parts, piece = [part for line in lines for part in _SENTENCE_END.split(line)], ""
    for part in parts:
        if piece and len(piece) + len(part) > _PIECE:
            yield piece
            piece = ""
        piece = one_line(f"{piece} {part}")
    yield piece


def _text(path: Path) -> str:
    try:
        return redact(without_our_block(cleaned(decode(read_bytes(path)))))
    except UnreadableError as error:
        raise WorkspaceError(f"{path} can't be read ({error}); nothing was brought in") from None
