"""A workspace read as the repository would hold it, and the repository's files as the workspace would."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.soul.config import load_config
from neonsoul.sources.discover import discover
from neonsoul.sources.hosts import openclaw
from neonsoul.sources.privacy import ignored_by_git
from neonsoul.sources.source import SourceKind, read_bytes
from neonsoul.store.scan import Scan
from neonsoul.store.settings_files import load_settings
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import BODIES, DECISIONS, FOLDER, Workspace
from neonsoul.sync import markdown, persona, resident, spec
from neonsoul.sync.body import Body, Marks
from neonsoul.sync.merging import entries_of, has_entries, joined, merges_by_parts
from neonsoul.sync.places import Places, heard_from
from neonsoul.sync.repository import Repository, blob_id, text_of

Parts = dict[str, str]  # what one file of the workspace stands for, by path in the repository
Plan = dict[str, tuple[str, bytes | None]]  # for each file, its path in the repository and its new contents
_BLOCKS = "blocks/"
_LARGEST = 2**20
_NEVER_SHARED = ("users/", "../", "sessions/", "archived_sessions/")
_KEY_FILE = re.compile(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY")
_PRIVATE = "git ignores it, so it is private; `sync init --include-private` shares such files"


def is_marked_by_text(path: str) -> bool:
    return merges_by_parts(path) or path in spec.MARKDOWN.values()


def marks_of(parts: Parts) -> Marks:
    return {path: text if is_marked_by_text(path) else blob_id(text.encode()) for path, text in parts.items()}


def shared_soul(data: bytes | None) -> str:
    """The hand-written part of a SOUL.md."""
    own = _own_text(SoulFile.parse(data or b"")).encode(errors="replace").decode()
    return own and f"{own}\n"


class Mapping:
    def __init__(self, workspace: Workspace, body: Body) -> None:
        self._workspace, self._body = workspace, body
        self.places = Places(body.layout, body.name, heard_from(workspace))
        self.raw: dict[str, bytes] = {}
        self.parts: dict[str, Parts] = {}
        self.paths: dict[str, str] = {}  # of each file that is no block
        self.skipped: dict[str, str] = {}
        self.clashes: dict[str, str] = {}  # files whose names are taken, and by what
        self._settings = load_settings(workspace)
        listed = dict(self._listed())
        own = [file for file, path in listed.items() if self.is_own_writing(file, path)]
        self.private = ignored_by_git(workspace, [] if body.include_private else own)
        self.skipped |= dict.fromkeys(sorted(self.private), _PRIVATE)
        taken: dict[str, str] = {}
        for file, path in sorted(listed.items(), key=lambda pair: (pair[0] not in body.shown, pair[0])):
            if file in self.private and file not in body.shown:
                continue
            if path in taken:
                self.refuse_name(file, taken[path])
            elif self._read(file, path) and path:
                taken[path] = file

    @property
    def withdrawn(self) -> list[str]:
        """The files that were shared, and are now private or excluded."""
        shown = (file for file, marks in self._body.shown.items() if any(marks.values()) and not self.is_gone(file))
        return sorted(file for file in shown if file in self.private or self._settings.excludes(file))

    def is_own_writing(self, file: str, path: str) -> bool:
        """As against our own records, and the copies of other bodies' journals."""
        return not (file.startswith(FOLDER) or path == spec.AGENT or self.places.is_anothers(path))

    def is_edited(self, file: str) -> bool:
        return marks_of(self.parts[file]) != self._body.shown.get(file)

    def file_for(self, path: str) -> str:
        """What to call a file of the repository here."""
        path = next((entries for entries, other in spec.MARKDOWN.items() if other == path), path)
        known = next((file for file, there in self.paths.items() if there == path), None)
        return known or self.places.file_of(path) or Path(path).name

    def refuse_name(self, file: str, other: str) -> None:
        self.skipped[file] = self.clashes[file] = f"its name clashes with {other}; rename it"
        self.forget(file)

    def forget(self, file: str) -> None:
        for known in (self.raw, self.parts, self.paths):
            known.pop(file, None)

    def is_gone(self, file: str) -> bool:
        """As against being unreadable or excluded now."""
        try:
            os.lstat(self._workspace.root / file)
        except (FileNotFoundError, NotADirectoryError):
            return True
        except OSError:
            return False
        return False

    def is_standing(self, file: str) -> bool:
        """If such a file goes missing it is put back. That is no deletion of all that it held."""
        return (
            file in self.places.standing or file.startswith(FOLDER) or (self._is_block(file) and file.count("/") == 1)
        )

    def parts_of(self, file: str, path: str, raw: bytes) -> Parts:
        if path == spec.SOUL:
            if SoulFile.parse(raw).stray_marker:
                raise UnreadableError("it has lost or doubled a neon-soul marker")
            return {path: own} if (own := shared_soul(raw)) else {}
        text = decode(raw).encode(errors="replace").decode()
        if self._is_block(file):
            return persona.as_entries(file, text)
        if not has_entries(path):
            return {path: text}
        if self._body.layout != "openclaw":
            return {path: joined(resident.separated(text))}
        return {path: joined(markdown.listed(text))} | ({spec.MARKDOWN[path]: text} if text.strip() else {})

    def plan(self, repository: Repository, commit: str, unsent: dict[str, str | None]) -> Plan:
        """The files that must change to show the commit. `unsent` has paths with edits from here merged into them."""
        tree, files = repository.tree(commit), {path: file for file, path in self.paths.items()}

        def read(path: str) -> bytes | None:
            if path not in unsent:
                return repository.read(commit, path)
            return None if (text := unsent[path]) is None else text.encode()

        def differs(file: str, path: str) -> bool:
            text = self.parts.get(file, {}).get(path)
            return has_entries(path) or tree.get(path) != (None if text is None else blob_id(text.encode()))

        unread = {path for file, marks in self._body.shown.items() if file not in self.parts for path in marks}
        wanted = {path: files.get(path) or self.places.file_of(path) for path in (*tree, *files) if path not in unread}
        stale = {path: file for path, file in wanted.items() if file and differs(file, path) and self._may_write(file)}
        repository.load(map(tree.get, stale))
        plan = {file: (path, self._contents(file, path, read)) for path, file in stale.items()}
        if self._body.layout == "persona" and self._read_all_blocks():
            entries = {path: entries_of(text_of(read(path))) for path in (*tree, *unsent) if _is_for_blocks(path)}
            plan |= {file: ("", data) for file, data in persona.with_entries(self._workspace.root, entries).items()}
        return {file: pair for file, pair in plan.items() if pair[1] != self.raw.get(file) and self._may_write(file)}

    def _read_all_blocks(self) -> bool:
        return all(file in self.parts for file in self.skipped if self._is_block(file))

    def _contents(self, file: str, path: str, read: Callable[[str], bytes | None]) -> bytes | None:
        raw, data = self.raw.get(file), read(path)
        if path == spec.SOUL:
            return _with_own_text(raw, data)
        if path == spec.AGENT:
            return raw if spec.loaded(raw) == spec.loaded(data) else data
        if not has_entries(path):
            return raw if data is None and self.is_standing(file) else data
        text, layout, entries = text_of(raw), self._body.layout, entries_of(text_of(data))
        if layout == "openclaw":
            new = text_of(read(spec.MARKDOWN[path])) or markdown.holding(text, entries)
        else:
            limit = resident.limit_of(layout, self._workspace.root, path) if layout == "hermes" else None
            new = resident.with_separated(text, entries, limit)
        return raw if new == text else new.encode()

    def _may_write(self, file: str) -> bool:
        """Never through a link, nor over a file that was not read."""
        place = self._workspace.root / file
        blocked = any(parent.is_file() for parent in place.parents)
        return file in self.raw or (self.is_gone(file) and Path(os.path.realpath(place)) == place and not blocked)

    def _is_block(self, file: str) -> bool:
        return self._body.layout == "persona" and file.startswith(_BLOCKS)

    def _listed(self) -> Iterator[tuple[str, str]]:
        """Only notes and our own records: no transcript, database, key or cache is ever looked at."""
        workspace, places, shown = self._workspace, self.places, self._body.shown
        settings, root = self._settings, workspace.root
        config = load_config(workspace)
        folders = [*filter(workspace.holds, config.memory), *(root / folder for folder in places.mirrors.values())]
        listing = discover(workspace, folders, settings, config.output, {}, Scan(), ask_git=False)
        self.skipped |= {name: why for name, why in listing.unreadable.items() if name.endswith(".md")}
        files = [
            source.name
            for source in listing.sources
            if source.kind is SourceKind.NOTE and not source.name.startswith(_NEVER_SHARED)
        ]
        files += [source.name for source in listing.sources if self._is_block(source.name)]
        files += [file for file in (*places.standing, *shown) if not settings.excludes(file) and not self.is_gone(file)]
        for file in files:
            known = places.standing.get(file) or next(iter(shown.get(file, ())), None)
            yield file, "" if self._is_block(file) else known or places.path_of_note(file)
        for file in map(workspace.name, sorted([*(root / DECISIONS).rglob("*.md"), *(root / BODIES).glob("*.json")])):
            if path := places.path_of_record(file):
                yield file, path

    def _read(self, file: str, path: str) -> bool:
        place = self._workspace.root / file
        try:
            if Path(os.path.realpath(place)) != place:
                raise UnreadableError("it is a link")
            raw = read_bytes(place)
            parts = self.parts_of(file, path, raw)
            if (
                path == spec.AGENT
                and file not in self._body.shown
                and spec.loaded(raw)
                and "id" not in spec.loaded(raw)
            ):
                raise UnreadableError("it is another program's, as it has no id")
            if marks_of(parts) != self._body.shown.get(file) and self.is_own_writing(file, path):
                _refuse_unfit(raw)
        except UnreadableError as error:
            self.skipped[file] = str(error)
            return False
        if path == spec.AGENT:
            spec.check_identity(spec.loaded(raw), str(place))
        self.raw[file], self.parts[file] = raw, parts
        self.paths |= {file: path} if path else {}
        return True


def _is_for_blocks(path: str) -> bool:
    of_a_project = path.startswith(spec.PROJECTS) and has_entries(path) and path.count("/") == 2
    return path in (spec.MEMORY, spec.USER) or (of_a_project and spec.is_portable(path))


def _refuse_unfit(raw: bytes) -> None:
    if openclaw.saved_session(raw[:2000].decode(errors="replace")):
        raise UnreadableError("it is a saved transcript")
    if len(raw) > _LARGEST:
        raise UnreadableError("the repository's format allows 1 MiB")
    if _KEY_FILE.match(raw):
        raise UnreadableError("it is a private key")


def _own_text(soul: SoulFile) -> str:
    return soul.own_text.removeprefix("\ufeff").replace("\r\n", "\n").strip()


def _with_own_text(raw: bytes | None, data: bytes | None) -> bytes | None:
    """The generated part is this body's own, and stays as it is."""
    here, new = SoulFile.parse(raw or b""), SoulFile.parse(data or b"")
    if new.stray_marker:
        raise WorkspaceError("SOUL.md in the soul repository has a stray neon-soul marker; remove it there")
    own = "" if spec.is_blank_soul(text_of(data)) else _own_text(new)
    if own == _own_text(here) or (not own and spec.is_blank_soul(here.own_text)):
        return raw
    afterword = here.after.replace("\r\n", "\n").rstrip()
    if afterword and (above := own.removesuffix(afterword)) != own and above[-1:] in ("", "\n"):
        return SoulFile(above, here.generated, f"{afterword}\n").with_generated(here.generated).to_bytes()
    return SoulFile(own and f"{own}\n").with_generated(here.generated).to_bytes()
