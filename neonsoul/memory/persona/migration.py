"""Bringing in what another memory system holds, and taking it out again. Its files are only read."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from neonsoul.core.decoding import cleaned, decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, one_line, words
from neonsoul.memory.persona import PersonaStore
from neonsoul.memory.persona.blocks import Blocks, Item, ItemKind, item_id, record_edits, source_of, write_index
from neonsoul.memory.persona.projects import Project
from neonsoul.memory.persona.queue import LONGEST, kind_by_words
from neonsoul.memory.persona.rules import IMPORT, LastChanged, Rule, first_day, rules_in
from neonsoul.sources.hosts import HOSTS, claude
from neonsoul.sources.markdown import lines_of_field, split_front_matter, without_our_block
from neonsoul.sources.source import read_bytes

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_INDEXED = re.compile(r"^[-*] \**\[[^\]\n]*\]\((?:\./)?([^)/\n]+\.md)\)\**[-–—: ]*(.*)", re.MULTILINE)
_FIRST_SENTENCE = re.compile(r"(?<=[.!?]) |[。！？]")
_INDEX = "MEMORY.md"
_DATE_FIELDS = ("modified", "updated", "date", "created")
_MOST_HOPS, _LONGEST_RULE = 4, 4000


class _File(NamedTuple):
    path: Path
    project: str
    usual: ItemKind


class _Found(NamedTuple):
    item: Item
    opening: str  # the first sentence of its rule. Empty if it stands for a whole file


def migrate(
    store: PersonaStore, system: str, path: Path | None, project: Project, *, dry_run: bool
) -> tuple[list[Item], list[str]]:
    """The new items, and warnings. What was brought in before, and what the user has since deleted, is left out."""
    files = list(dict.fromkeys(file for file in _files(system, path, project) if file.path.is_file()))
    if not files:
        raise WorkspaceError(f"no memory of the kind {system} was found{f' at {path}' if path else ''}; give its path")
    found = list(_found_in(files, system, store))
    if dry_run:
        return _new(found, store, Blocks(store.root), project)
    record_edits(store)
    with store.locked():
        blocks = Blocks(store.root)
        new, warnings = _new(found, store, blocks, project)
        rewritten = {_file_of(item) for item in new} & {_file_of(one.item) for one in found if not one.opening}
        for old in blocks.read:
            is_stale = old.migrated and old.project in ("", *project.keys) and _file_of(old) in rewritten
            if is_stale and not old.is_own_rule:
                blocks.remove(old.id)
        for item in new:
            blocks.add(item)
            store.log("migrated", id=item.id, text=item.text, project=item.project, source=item.source, reason=system)
        blocks.save()
        write_index(store)
    return new, warnings


def undo(
    store: PersonaStore, system: str, path: Path | None, project: Project, *, dry_run: bool
) -> tuple[list[Item], list[str]]:
    """The items that go, and warnings. They can be brought in again. One that the user edited or said too stays."""
    events = store.events()
    logged = {event.id: event.reason for event in events if event.type == "migrated"}
    said = {event.reason for event in events if event.type == "merged"}
    here = [item for item in Blocks(store.root).read if item.migrated and item.project in ("", *project.keys)]
    places = {item: Path(os.path.normpath(store.root / _file_of(item))) for item in here}
    files = {file.path.resolve() for file in _files(system, path, project)}
    if path:
        here = [item for item in here if places[item] in files or places[item].is_relative_to(path.resolve())]
    brought = [
        item for item in here if (logged.get(item.id) or _system_of(item, places[item], system, files)) == system
    ]
    if system == "claude-memory" and not path:  # another project's memory has items that hold everywhere too
        folders = {
            claude.memory_folder(project.root).resolve(),
            *(places[item].parent for item in brought if item.project),
        }
        brought = [item for item in brought if places[item].parent in folders]
    gone = [item for item in brought if not item.is_own_rule and item.id not in said]
    if gone and not dry_run:
        record_edits(store)
        with store.locked():
            blocks = Blocks(store.root)
            for item in gone:
                blocks.remove(item.id)
                store.log("unmigrated", id=item.id, project=item.project)
            blocks.save()
            write_index(store)
    own = " ".join(item.id for item in brought if item.is_own_rule or item.id in said)
    kept = f"what you have edited, or said yourself, stays; to remove it too, run `neon-soul persona remove {own}`"
    return gone, [kept] if own else []


def _system_of(item: Item, place: Path, asked: str, its_files: set[Path]) -> str:
    """For an item of an earlier release, which did not log it. The file may be gone."""
    if not item.project and place.name in ("USER.md", _INDEX):
        return "hermes" if place.parent.name == HOSTS["hermes"].memory_folder else "openclaw"
    if place in its_files:
        return asked
    is_memory = place.parent.name == "memory" or (place.parent / _INDEX).exists()
    return "claude-memory" if is_memory and not place.name.startswith("CLAUDE") else "claude-md"


def _new(
    found: Sequence[_Found], store: PersonaStore, blocks: Blocks, project: Project
) -> tuple[list[Item], list[str]]:
    """An earlier release cut files otherwise. A rule or a topic file of which it brought in a piece is known."""
    known = blocks.items.keys() | store.bookkeeping().dropped.keys()
    logged = {event.id: event for event in store.events() if event.type == "migrated" and event.id in known}
    earlier = [Item(e.id, "fact", e.text, e.project, source=e.source) for e in logged.values() if not e.reason]
    earlier += [item for item in blocks.read if item.migrated and item.id not in logged]
    earlier = [piece for piece in earlier if piece.project in ("", *project.keys)]
    pieces: dict[str, str] = defaultdict(str)  # by file
    for piece in earlier:
        pieces[_file_of(piece)] += f" {' '.join(words(piece.text))} |"
    new, in_pieces = dict[str, Item](), set[str]()
    for item, opening in found:
        if known.isdisjoint(item_id(key, item.text) for key in (project.keys if item.project else [""])):
            if _file_of(item) in pieces and " ".join(["", *words(opening), ""]) in pieces[_file_of(item)]:
                in_pieces.add(_file_of(item))
            else:
                new.setdefault(item.id, item)
    is_cut_up = any(piece.id in blocks.items and _file_of(piece) in in_pieces for piece in earlier)
    warning = "an earlier release brought this in, in pieces; for one item a rule, run this with --undo, then without"
    return list(new.values()), [warning] if is_cut_up else []


def _file_of(item: Item) -> str:
    return (source_of(item) if item.block else item.source).rpartition("#L")[0]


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
        paths = [folder] if folder.is_file() else sorted(folder.glob("*.md"))
        yield from (_File(file, project.keys[0], "fact") for file in paths)
    elif workspace := HOSTS[system].workspace:
        folder = (path or workspace()) / HOSTS[system].memory_folder
        yield from (_File(folder / name, "", "fact") for name in ("USER.md", "MEMORY.md"))


def _with_imports(path: Path, fence: Path | None, project: Project, hops: int) -> Iterator[Path]:
    """A project's file may be a stranger's, so its imports are followed only inside the project."""
    if path.is_file() and (not fence or path.is_relative_to(fence) or path.is_relative_to(project.root)):
        yield path
        for name in IMPORT.findall(_CODE.sub("", _text(path))) if hops < _MOST_HOPS else ():
            yield from _with_imports((path.parent / Path(name).expanduser()).resolve(), fence, project, hops + 1)


def _found_in(files: Sequence[_File], system: str, store: PersonaStore) -> Iterator[_Found]:
    """In Claude Code's auto memory, a file with front matter or with a line in the index is about one topic."""
    texts = {file: _text(file.path) for file in files}
    index = next((file for file in files if file.path.name == _INDEX and system == "claude-memory"), None)
    names = {file.path.name for file in files}
    summaries = {name: summary for name, summary in _INDEXED.findall(texts[index]) if name in names} if index else {}
    for file, whole in texts.items():
        fields, text = split_front_matter(whole, [])
        if file == index:
            text = _INDEXED.sub(lambda line: "" if line[1] in summaries else line[0], text)
        rules = list(rules_in(text))
        if system == "claude-memory" and file != index and (fields or file.path.name in summaries):
            rules = _topic(rules, fields, whole, summaries.get(file.path.name, ""))
        project = "" if fields.get("type") == "user" else file.project
        source = Path(os.path.relpath(file.path.resolve(), store.root)).as_posix()
        day = first_day(*(fields.get(name, "") for name in _DATE_FIELDS), file.path.name)
        changed = LastChanged(file.path.resolve())
        for rule in rules:
            said = clip(rule.text, _LONGEST_RULE)
            cued = "preference" if fields.get("type") == "feedback" else kind_by_words(said)
            kind = file.usual if cued is None or cued == "done" else cued
            written, link = rule.day or day or changed.day_of(rule.line), f"{source}#L{rule.line}"
            item = Item(item_id(project, said), kind, said, project, written, link)
            yield _Found(item, _FIRST_SENTENCE.split(rule.opening)[0][:400])


def _topic(rules: Sequence[Rule], fields: dict[str, str], whole: str, summary: str) -> list[Rule]:
    """Its description. With none, its text if that is short, or else its line in the index or its first rule."""
    if description := one_line(fields.get("description", "")):
        return [Rule(description, lines_of_field("description", whole)[0], "", "")]
    text = " ".join(rule.text for rule in rules)
    return [
        rule._replace(text=text if len(text) <= LONGEST else summary or rule.text, opening="") for rule in rules[:1]
    ]


def _text(path: Path) -> str:
    try:
        return redact(without_our_block(cleaned(decode(read_bytes(path)))))
    except UnreadableError as error:
        raise WorkspaceError(f"{path} can't be read ({error}); nothing was brought in") from None
