"""The workspace's files read as the repository would hold them, and the reverse."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.memory.sync_news import timeline
from neonsoul.soul.config import load_config
from neonsoul.sources.discover import discover, ignored_by_git
from neonsoul.sources.hosts import openclaw
from neonsoul.sources.source import SourceKind, read_bytes
from neonsoul.store.scan import Scan
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import BODIES, DECISIONS, FOLDER, Workspace
from neonsoul.sync import entries, spec
from neonsoul.sync.body import Baseline, Body, Notices, Texts, load_bookmark, marks_of
from neonsoul.sync.merging import entries_of, join_entries
from neonsoul.sync.places import PathMap
from neonsoul.sync.repository import Repository, blob_id, text_of

Plan = dict[str, tuple[str, bytes | None]]  # for each file, its path in the repository and its new contents
_BLOCKS = "blocks/"
_FEW = 3  # files: a folder of no more is taken to be deleted on purpose
_LARGEST = 2**20
_NEVER_SHARED = ("users/", "../", "sessions/", "archived_sessions/")
_KEY_FILE = re.compile(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY")
_PRIVATE = "git ignores it, so it is private; `sync init --include-private` shares such files"


def shared_soul(data: bytes | None) -> str:
    """The hand-written part of a SOUL.md."""
    own = _own_text(SoulFile.parse(data or b"")).encode(errors="replace").decode()
    return own and f"{own}\n"


class LocalFiles:
    """A `file` is a name in the workspace, and a `path` is a name in the repository."""

    def __init__(self, workspace: Workspace, body: Body) -> None:
        self.workspace, self.body = workspace, body
        self.path_map = PathMap(body.layout, body.name, _known_bodies(workspace))
        self.raw: dict[str, bytes] = {}
        self.texts: dict[str, Texts] = {}  # what each file stands for in the repository
        self.paths: dict[str, str] = {}  # of each file that is no block
        self.skipped: dict[str, str] = {}
        self.clashes: dict[str, str] = {}  # files whose names are taken, and by what
        self.config = load_config(workspace)
        listed = dict(self._shareable())
        own = [file for file, path in listed.items() if self.is_own_writing(file, path)]
        self.private = ignored_by_git(workspace, [] if body.include_private else own)
        self.skipped |= dict.fromkeys(sorted(self.private), _PRIVATE)
        taken: dict[str, str] = {}
        for file, path in sorted(listed.items(), key=lambda pair: (pair[0] not in body.baseline, pair[0])):
            if file in self.private and file not in body.baseline:
                continue
            if path in taken:
                self.refuse_name(file, taken[path])
            elif self._read(file, path) and path:
                taken[path] = file

    @property
    def withdrawn(self) -> list[str]:
        """The files that were shared, and are now private or excluded."""
        shared = (file for file, marks in self.body.baseline.items() if any(marks.values()) and not self.is_gone(file))
        return sorted(file for file in shared if file in self.private or self.config.settings.excludes(file))

    def is_own_writing(self, file: str, path: str) -> bool:
        """False for our own records, and for the copies of other bodies' journals."""
        return not (file.startswith(FOLDER) or path == spec.AGENT or self.path_map.is_read_only(path))

    def is_edited(self, file: str) -> bool:
        return marks_of(self.texts[file]) != self.body.baseline.get(file)

    def matching(self, baseline: Baseline) -> set[str]:
        """The files, other than blocks, that have no edit beyond this baseline."""
        return {file for file in self.paths if marks_of(self.texts[file]) == baseline.get(file)}

    def file_for(self, path: str) -> str:
        """What to call a file of the repository here."""
        path = next((listed for listed, twin in spec.MARKDOWN.items() if twin == path), path)
        known = next((file for file, there in self.paths.items() if there == path), None)
        return known or self.path_map.file_of(path) or Path(path).name

    def refuse_name(self, file: str, other: str) -> None:
        self.skipped[file] = self.clashes[file] = f"its name clashes with {other}; rename it"
        self.drop(file)

    def add(self, file: str, path: str, raw: bytes, texts: Texts) -> None:
        self.raw[file], self.texts[file] = raw, texts
        if path:
            self.paths[file] = path

    def drop(self, file: str) -> None:
        for known in (self.raw, self.texts, self.paths):
            known.pop(file, None)

    def is_gone(self, file: str) -> bool:
        """False for a file that is only unreadable or excluded now."""
        try:
            os.lstat(self.workspace.root / file)
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
        return False

    def _is_permanent(self, file: str) -> bool:
        """If such a file goes missing it is put back. That is no deletion of all that it held."""
        main_block = self._is_block(file) and file.count("/") == 1
        return main_block or file in self.path_map.standing or file.startswith(FOLDER)

    def accidental_losses(self, notices: Notices) -> set[str]:
        """Files whose loss looks like an accident. They are put back, and no other body loses them."""
        baseline, missing = self.body.baseline, set()
        for file in filter(self._is_permanent, baseline):
            if self.is_gone(file):
                what = "was missing, and is put back"
            elif self._is_emptied(file):
                remnant = "the line `§`" if self.paths.get(file) == file != spec.SOUL else "a heading"
                what = f"was emptied, and is put back; to empty it on every body, leave {remnant} in it"
            else:
                continue
            missing.add(file)
            if any(baseline[file].values()):
                notices.tell(f"{file} {what}")
        for folder, count in Counter(file.partition("/")[0] for file in baseline if "/" in file).items():
            if count > _FEW and self.is_gone(folder):
                missing |= {file for file in baseline if file.startswith(f"{folder}/")}
                remedy = "to delete its files everywhere, leave the empty folder"
                notices.tell(f"{folder}/ was missing, and is put back; {remedy}")
        return missing

    def _is_emptied(self, file: str) -> bool:
        """Hermes leaves an empty file when it removes its last entry, which is no accident."""
        if file not in self.raw or self.raw[file].strip():
            return False
        if self.body.layout == "hermes" and spec.has_entries(file):
            return len(entries_of(self.body.baseline[file].get(file, ""))) > 1
        return True

    def texts_of(self, file: str, path: str, raw: bytes) -> Texts:
        if path == spec.SOUL:
            if SoulFile.parse(raw).stray_marker:
                raise UnreadableError("it has lost or doubled a neon-soul marker")
            return {path: own} if (own := shared_soul(raw)) else {}
        text = decode(raw).encode(errors="replace").decode()
        if self._is_block(file):
            return entries.block_entries(file, text)
        if not spec.has_entries(path):
            return {path: text}
        if self.body.layout != "openclaw":
            return {path: join_entries(entries.list_entries(text))}
        listed = {path: join_entries(entries.markdown_entries(text))}
        return listed | {spec.MARKDOWN[path]: text} if text.strip() else listed

    def plan(self, repository: Repository, commit: str, unsent: dict[str, str | None]) -> Plan:
        """The files that must change to match the commit. `unsent` has paths with edits from here merged into them."""
        tree, files = repository.tree(commit), {path: file for file, path in self.paths.items()}

        def read(path: str) -> bytes | None:
            if path not in unsent:
                return repository.read(commit, path)
            return None if (text := unsent[path]) is None else text.encode()

        def differs(file: str, path: str) -> bool:
            text = self.texts.get(file, {}).get(path)
            return spec.has_entries(path) or tree.get(path) != (None if text is None else blob_id(text.encode()))

        unread = {path for file, marks in self.body.baseline.items() if file not in self.texts for path in marks}
        paths = (path for path in (*tree, *files) if path not in unread)
        wanted = {path: files.get(path) or self.path_map.file_of(path) for path in paths}
        stale = {path: file for path, file in wanted.items() if file and differs(file, path) and self._may_write(file)}
        repository.load(map(tree.get, stale))
        plan = {file: (path, self._contents(file, path, read)) for path, file in stale.items()}
        if self.body.layout == "persona" and self._all_blocks_were_read():
            for_blocks = {path: entries_of(text_of(read(path))) for path in (*tree, *unsent) if _is_for_blocks(path)}
            plan |= {file: ("", data) for file, data in entries.blocks_with(self.workspace.root, for_blocks).items()}
        return {file: pair for file, pair in plan.items() if pair[1] != self.raw.get(file) and self._may_write(file)}

    def _all_blocks_were_read(self) -> bool:
        return all(file in self.texts for file in self.skipped if self._is_block(file))

    def _contents(self, file: str, path: str, read: Callable[[str], bytes | None]) -> bytes | None:
        raw, data = self.raw.get(file), read(path)
        if path == spec.SOUL:
            return _with_own_text(raw, data)
        if path == spec.AGENT:
            return raw if spec.parse_json(raw) == spec.parse_json(data) else data
        if not spec.has_entries(path):
            return raw if data is None and self._is_permanent(file) else data
        text, layout, wanted = text_of(raw), self.body.layout, entries_of(text_of(data))
        if layout == "openclaw":
            new = text_of(read(spec.MARKDOWN[path])) or entries.markdown_with(text, wanted)
        else:
            limit = entries.limit_of(layout, self.workspace.root, path) if layout == "hermes" else None
            new = entries.list_with(text, wanted, limit)
        return raw if new == text else new.encode()

    def _may_write(self, file: str) -> bool:
        """Never through a link, nor over a file that was not read."""
        place = self.workspace.root / file
        blocked = any(parent.is_file() for parent in place.parents)
        return file in self.raw or (self.is_gone(file) and Path(os.path.realpath(place)) == place and not blocked)

    def _is_block(self, file: str) -> bool:
        return self.body.layout == "persona" and file.startswith(_BLOCKS)

    def _shareable(self) -> Iterator[tuple[str, str]]:
        """Only notes and our own records: no transcript, database, key or cache is ever looked at."""
        workspace, path_map, baseline = self.workspace, self.path_map, self.body.baseline
        config, settings, root = self.config, self.config.settings, workspace.root
        folders = [*filter(workspace.holds, config.memory), *(root / folder for folder in path_map.mirrors.values())]
        listing = discover(
            workspace, folders, settings, config.output, {}, Scan(), ask_git=False, further=config.further.recorded
        )
        self.skipped |= {name: why for name, why in listing.unreadable.items() if name.endswith(".md")}
        notes = (source.name for source in listing.sources if source.kind is SourceKind.NOTE)
        files = [name for name in notes if not name.startswith(_NEVER_SHARED)]
        files += [source.name for source in listing.sources if self._is_block(source.name)]
        expected = (*path_map.standing, *baseline)
        files += [file for file in expected if not settings.excludes(file) and not self.is_gone(file)]
        for file in files:
            known = path_map.standing.get(file) or next(iter(baseline.get(file, ())), None)
            yield file, "" if self._is_block(file) else known or path_map.path_of_note(file)
        for file in map(workspace.name, sorted([*(root / DECISIONS).rglob("*.md"), *(root / BODIES).glob("*.json")])):
            if path := path_map.path_of_record(file):
                yield file, path

    def _read(self, file: str, path: str) -> bool:
        place = self.workspace.root / file
        try:
            if Path(os.path.realpath(place)) != place:
                raise UnreadableError("it is a link")
            raw = read_bytes(place)
            texts = self.texts_of(file, path, raw)
            agent = spec.parse_json(raw) if path == spec.AGENT else {}
            if agent and "id" not in agent and file not in self.body.baseline:
                raise UnreadableError("it is another program's, as it has no id")
            if marks_of(texts) != self.body.baseline.get(file) and self.is_own_writing(file, path):
                _refuse_unfit(raw)
        except UnreadableError as error:
            self.skipped[file] = str(error)
            return False
        if path == spec.AGENT:
            spec.check_identity(agent, str(place))
        self.add(file, path, raw, texts)
        return True


def _is_for_blocks(path: str) -> bool:
    of_a_project = path.startswith(spec.PROJECTS) and spec.has_entries(path) and path.count("/") == 2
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


def _known_bodies(workspace: Workspace) -> frozenset[str]:
    """Known from the workspace alone, so also after it has moved. A copy knows the body that it was copied from."""
    published = (path.stem for path in (workspace.root / BODIES).glob("*.json"))
    itself = [bookmark.name] if (bookmark := load_bookmark(workspace)) else []
    return frozenset([*published, *itself, *(entry.body for entry in timeline(workspace.root))])
