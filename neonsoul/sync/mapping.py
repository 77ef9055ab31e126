"""A workspace read as the repository would hold it, and the repository's files as the workspace would."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.settings import Options
from neonsoul.run.recipe import choose, recorded_recipe
from neonsoul.sources import saved_sessions
from neonsoul.sources.decode import decode
from neonsoul.sources.discover import discover
from neonsoul.sources.privacy import ignored_by_git
from neonsoul.sources.source import Kind, read_bytes
from neonsoul.store.scan import Scan
from neonsoul.store.settings_files import load_consent, load_settings
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import BODIES, DECISIONS, FOLDER, Workspace
from neonsoul.sync import persona, resident, spec
from neonsoul.sync.body import Body
from neonsoul.sync.merging import entries_of, has_entries, joined, merges
from neonsoul.sync.places import Places, heard_from
from neonsoul.sync.repository import Repository, blob_id

Parts = dict[str, bytes]  # what one file of the workspace stands for, by path in the repository
_BLOCKS = "blocks/"
_LARGEST = 2**20
_NEVER_SHARED = ("users/", "../", "sessions/", "archived_sessions/")
_KEY_FILE = re.compile(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY")
_PRIVATE = "git ignores it, so it is private; `sync init --include-private` shares such files"


def marks_of(parts: Parts) -> dict[str, str]:
    return {path: data.decode(errors="replace") if merges(path) else blob_id(data) for path, data in parts.items()}


class Mapping:
    def __init__(self, workspace: Workspace, body: Body) -> None:
        self._workspace, self._body = workspace, body
        self.places = Places(body.layout, body.name, heard_from(workspace))
        self.raw: dict[str, bytes] = {}
        self.parts: dict[str, Parts] = {}
        self.paths: dict[str, str] = {}  # of each file that is no block
        self.skipped: dict[str, str] = {}
        listed = dict(self._listed())
        self._skip_private({file: path for file, path in listed.items() if file not in body.shown})
        taken: set[str] = set()
        for file, path in sorted(listed.items(), key=lambda pair: (pair[0] not in body.shown, pair[0])):
            if path and path.casefold() in taken:
                self.skipped[file] = f"another file is {path} in the repository; rename it"
            elif file not in self.skipped and self._read(file, path):
                taken.add(path.casefold())
        self._skip_private({f: listed[f] for f in body.shown if f in self.parts and self._is_edited(f, self.parts[f])})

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
            soul = SoulFile.parse(raw)
            if soul.stray_marker:
                raise UnreadableError("it has lost or doubled a neon-soul marker")
            return {path: f"{own}\n".encode(errors="replace")} if (own := _own_text(soul)) else {}
        text = decode(raw).replace("\r\n", "\n")
        if self._is_block(file):
            return persona.as_entries(file, text)
        if has_entries(path):
            return {path: joined((resident.listed if self._body.layout == "openclaw" else resident.separated)(text))}
        return {path: text.encode(errors="replace")}

    def plan(self, repository: Repository, commit: str) -> dict[str, tuple[str, bytes | None]]:
        """Each file that must change for the workspace to show the commit, with its path there and its new contents."""
        tree, files = repository.tree(commit), {path: file for file, path in self.paths.items()}
        held = {path for file, marks in self._body.shown.items() if file not in self.parts for path in marks}
        wanted = {path: files.get(path) or self.places.file_of(path) for path in (*tree, *files) if path not in held}
        stale = {
            path: file
            for path, file in wanted.items()
            if file
            and self._may_write(file)
            and tree.get(path) != ((data := self.parts.get(file, {}).get(path)) and blob_id(data))
        }
        repository.load(map(tree.get, stale))
        plan = {file: (path, self._contents(file, path, repository.read(commit, path))) for path, file in stale.items()}
        if self._body.layout == "persona" and not any(file.startswith(_BLOCKS) for file in self.skipped):
            paths = (
                path
                for path in tree
                if path in (spec.MEMORY, spec.USER)
                or (
                    path.startswith(spec.PROJECTS)
                    and has_entries(path)
                    and spec.is_portable(path)
                    and path.count("/") == 2
                )
            )
            entries = {path: entries_of(repository.read(commit, path)) for path in paths}
            plan |= {file: ("", data) for file, data in persona.with_entries(self._workspace.root, entries).items()}
        return {file: pair for file, pair in plan.items() if pair[1] != self.raw.get(file) and self._may_write(file)}

    def _contents(self, file: str, path: str, data: bytes | None) -> bytes | None:
        raw = self.raw.get(file)
        if path == spec.SOUL:
            return _with_own_text(raw, data)
        if path == spec.AGENT:
            return raw if not self._body.agent or spec.loaded(raw) == spec.loaded(data) else data
        if has_entries(path):
            text, layout = decode(raw or b"").replace("\r\n", "\n"), self._body.layout
            if layout == "openclaw":
                new = resident.with_listed(text, entries_of(data), resident.OPENCLAW_LIMITS[path])
            else:
                limit = resident.hermes_limit(self._workspace.root, path) if layout == "hermes" else None
                new = resident.with_separated(text, entries_of(data), limit)
            return raw if new == text else new.encode()
        return raw if data is None and self.is_standing(file) else data

    def _may_write(self, file: str) -> bool:
        """Never through a link, nor over a file that was not read."""
        place = self._workspace.root / file
        blocked = any(parent.is_file() for parent in place.parents)
        return file in self.raw or (self.is_gone(file) and Path(os.path.realpath(place)) == place and not blocked)

    def _is_edited(self, file: str, parts: Parts) -> bool:
        return marks_of(parts) != self._body.shown.get(file)

    def _skip_private(self, edited: dict[str, str]) -> None:
        own = [f for f, path in edited.items() if not (f.startswith(FOLDER) or self.places.is_anothers(path))]
        for file in ignored_by_git(self._workspace, [] if self._body.include_private else own) - {spec.AGENT}:
            self.skipped[file] = _PRIVATE
            self.raw.pop(file, None), self.parts.pop(file, None), self.paths.pop(file, None)

    def _is_block(self, file: str) -> bool:
        return self._body.layout == "persona" and file.startswith(_BLOCKS)

    def _listed(self) -> Iterator[tuple[str, str]]:
        """Only notes and our own records: no transcript, database, key or cache is ever looked at."""
        workspace, places, shown = self._workspace, self.places, self._body.shown
        settings, root = load_settings(workspace), workspace.root
        choices = choose(workspace, Options(), recorded_recipe(workspace), settings, load_consent(workspace))
        folders = [*filter(workspace.holds, choices.memory), *(root / folder for folder in places.mirrors.values())]
        listing = discover(workspace, folders, settings, choices.output, {}, Scan(), ask_git=False)
        self.skipped |= {name: why for name, why in listing.unreadable.items() if name.endswith(".md")}
        files = [
            source.name
            for source in listing.sources
            if source.kind is Kind.NOTE and not source.name.startswith(_NEVER_SHARED)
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
            if self._is_edited(file, parts) and not (file.startswith(FOLDER) or self.places.is_anothers(path)):
                _refuse_unfit(raw)
        except UnreadableError as error:
            self.skipped[file] = str(error)
            return False
        if path == spec.AGENT:
            spec.check_identity(spec.loaded(raw), str(place))
        self.raw[file], self.parts[file] = raw, parts
        self.paths |= {file: path} if path else {}
        return True


def _refuse_unfit(raw: bytes) -> None:
    if saved_sessions.HEADER.match(raw[:2000].decode(errors="replace")):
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
    own = "" if spec.is_seed_soul(data) else _own_text(new)
    if own == _own_text(here) or (not own and spec.is_seed_soul(here.own_text.encode(errors="replace"))):
        return raw
    afterword = here.after.replace("\r\n", "\n").rstrip()
    if afterword and (above := own.removesuffix(afterword)) != own and above[-1:] in ("", "\n"):
        return SoulFile(above, here.generated, f"{afterword}\n").with_generated(here.generated).to_bytes()
    return SoulFile(f"{own}\n" * bool(own)).with_generated(here.generated).to_bytes()
