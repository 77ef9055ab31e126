"""What sync remembers between runs: the body's state, the workspace's bookmark, and notices for the owner."""

import copy
import itertools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from neonsoul.core.clock import now
from neonsoul.core.errors import WorkspaceError
from neonsoul.memory import sync_news
from neonsoul.memory.sync_news import Notice
from neonsoul.sources.discover import ignored_by_git
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import close_to_others, read_if_present, write_atomically
from neonsoul.store.lock import file_lock
from neonsoul.store.workspace import Workspace
from neonsoul.sync import spec
from neonsoul.sync.merging import entries_of, join_entries, line_digests
from neonsoul.sync.places import Layout, PathMap
from neonsoul.sync.repository import Repository, blob_id

Texts = dict[str, str]  # by path in the repository
Marks = dict[str, str]  # by path in the repository, what is remembered of a text: see `marks_of`
Baseline = dict[str, Marks]  # each workspace file when it last agreed with the repository. An edit differs from this
_VERSION, _BOOKMARK_VERSION = 3, 2
_BOOKMARK = ".neon-soul/memory/sync-bookmark.json"
LOST_A_CONFLICT = "had the same lines edited here and on another body, and the other edit was kept"


class Body(Struct, kw_only=True, rename={"baseline": "shown", "baseline_if_pushed": "shown_if_pushed"}):
    """It is one file, replaced whole, so it always says how far the last sync got."""

    name: str
    uuid: str
    remote: str
    layout: Layout
    web_url: str = ""
    include_private: bool = False
    taking_over: bool = False  # the name of a body that is gone
    adopting: bool = False  # an agent of another name than the workspace's
    checked: int = 0  # when the repository was last asked whether it is public
    agent: str = ""  # its id, from the first exchange on
    head: str = ""  # the newest commit that a remote is known to have
    seen: str = ""  # this remote's newest, when last heard from
    baseline: Baseline = {}
    drafts: Baseline = {}  # the baseline of these files, once their drafts have been moved into place
    pushing: str = ""  # a commit that may or may not have reached the remote
    baseline_if_pushed: Baseline = {}
    unpushed: bool = False  # the last sync could not send its edits
    soul_stale: bool = False
    allowed: dict[str, list[str]] = {}  # for each file, digests of the secrets that the owner lets it share
    withdrawn: list[str] = []  # shared files that are now private or excluded, of which the owner was told


class Bookmark(Struct, frozen=True, rename={"baseline": "shown"}):
    """The last sync, kept in the workspace, so that one that has left, moved or been copied knows its own edits."""

    name: str
    layout: Layout
    agent: str
    commit: str
    baseline: Baseline


def marks_of(texts: Texts) -> Marks:
    """A blob's id, or the text where a merge needs it. Decisions get a digest a line, as their words may be purged."""
    marks = {path: blob_id(text.encode()) if spec.is_marked_by_blob(path) else text for path, text in texts.items()}
    return marks | {path: line_digests(text) for path, text in texts.items() if spec.is_decisions(path)}


def body_path(workspace: Workspace) -> Path:
    return homes.sync_folder(workspace.root) / "body.json"


def sync_lock(workspace: Workspace) -> AbstractContextManager[None]:
    """The lock on the body's state, key and clone."""
    (folder := homes.sync_folder(workspace.root)).mkdir(mode=0o700, parents=True, exist_ok=True)
    return file_lock(folder / "lock", 120, "another sync of this workspace is running; try again when it ends")


def lease_lock(workspace: Workspace, seconds: float) -> AbstractContextManager[None]:
    """Held by the run that uses this body's lease."""
    path = homes.sync_folder(workspace.root) / "lease.lock"
    return file_lock(path, seconds, "another run in this body holds the lease")


@contextmanager
def locked_body(workspace: Workspace) -> Iterator[Body]:
    _require_body(workspace)  # fail before the lock makes a folder
    with sync_lock(workspace):
        with suppress(WorkspaceError):  # a sync reports a damaged bookmark, and the other commands don't need it
            if bookmark := load_bookmark(workspace):
                _write_bookmark(workspace, bookmark)  # in version 1 it has the text of the decisions
        yield load_body(workspace)


def load_body(workspace: Workspace) -> Body:
    """The caller holds the sync lock, as a migration may read the clone."""
    _require_body(workspace)
    path, remedy = body_path(workspace), "delete it, and run `neon-soul sync init` again with --take-over"
    migrations: dict[int, versioned.Migration] = {2: partial(_take_back_commits, workspace), 3: _hash_decisions}
    return versioned.decode(path, path.read_bytes(), Body, remedy, _VERSION, migrations)


def _require_body(workspace: Workspace) -> None:
    if not homes.is_body(workspace.root):
        raise WorkspaceError(f"{workspace.root} is not connected; run `neon-soul sync init REMOTE --body NAME`")


def save_body(workspace: Workspace, body: Body) -> None:
    write_atomically(body_path(workspace), versioned.encode(msgspec.to_builtins(body), _VERSION), private=True)


def load_bookmark(workspace: Workspace) -> Bookmark | None:
    if not (data := read_if_present(path := workspace.root / _BOOKMARK)):
        return None
    return versioned.decode(path, data, Bookmark, "delete it", _BOOKMARK_VERSION, {2: _hash_decisions})


def save_bookmark(workspace: Workspace, body: Body) -> None:
    _write_bookmark(workspace, Bookmark(body.name, body.layout, body.agent, body.head, body.baseline))


def _write_bookmark(workspace: Workspace, bookmark: Bookmark) -> None:
    data = versioned.encode(msgspec.to_builtins(bookmark), _BOOKMARK_VERSION)
    if data != read_if_present(path := workspace.root / _BOOKMARK):
        workspace.prepare_memory()
        write_atomically(path, data, private=True)
    close_to_others(path)  # copying a workspace may have opened it


def resume(workspace: Workspace, body: Body, repository: Repository, theirs: str) -> str:
    """Return the commit to build on, and see that the baseline holds nothing that the repository never had."""
    if repository.contains(theirs, body.pushing):
        body.baseline, body.head = body.baseline_if_pushed, body.pushing
    body.pushing, body.baseline_if_pushed = "", {}
    if not body.head:
        _resume_at_bookmark(workspace, body, repository, theirs)
    elif not repository.contains(theirs, body.head):
        if not theirs or repository.contains(body.head, theirs):
            return body.head  # a new remote, which gets the history so far
        body.baseline, body.head = {}, ""
    return theirs


def _resume_at_bookmark(workspace: Workspace, body: Body, repository: Repository, theirs: str) -> None:
    bookmark, own = load_bookmark(workspace), spec.parse_json(read_if_present(workspace.root / spec.AGENT))
    if not bookmark or bookmark.layout != body.layout or own.get("id", bookmark.agent) != bookmark.agent:
        return
    if not repository.contains(theirs, bookmark.commit):
        return
    body.baseline = bookmark.baseline
    if bookmark.name == body.name:
        body.seen = bookmark.commit
    else:  # under another name, what was its own journal is another body's
        for file, marks in list(body.baseline.items()):
            if any(path.startswith(("journal/", spec.PROVENANCE)) for path in marks):
                del body.baseline[file]


def _take_back_commits(workspace: Workspace, fields: dict[str, Any]) -> None:
    """In version 1 a body committed while offline. Such commits become edits again, unless the remote has them."""
    body = msgspec.convert(fields, Body)
    if body.head == body.seen:
        return
    repository = Repository(workspace, body.remote)
    in_clone = body.head and body.seen and not repository.lacks([body.head, body.seen])
    body.pushing, body.baseline_if_pushed, body.unpushed = body.head, copy.deepcopy(body.baseline), True
    body.head = repository.common(body.head, body.seen) if in_clone else ""
    if body.head:
        for path in {path for path, _ in repository.tree(body.head).items() ^ repository.tree(body.pushing).items()}:
            _take_back_path(body, repository, path)
    else:
        body.baseline = {}
    fields |= msgspec.to_builtins(body)


def _take_back_path(body: Body, repository: Repository, path: str) -> None:
    blob, text = repository.tree(body.head).get(path), repository.text(body.head, path)
    file = PathMap(body.layout, body.name, frozenset()).file_of(path)
    holders = [marks for marks in (*body.baseline.values(), *body.drafts.values()) if path in marks]
    if spec.has_entries(path):
        pushed, unpushed = entries_of(text), entries_of(repository.text(body.pushing, path))
        deleted = [entry for key, entry in pushed.items() if key not in unpushed]
        for marks in holders or [marks for name, marks in body.baseline.items() if name.startswith("blocks/")][:1]:
            old = (entry for key, entry in entries_of(marks.get(path, "")).items() if key in pushed)
            marks[path] = join_entries([*old, *deleted])
    elif not blob:
        for marks in holders:
            del marks[path]
    elif holders:
        for marks in holders:
            marks[path] = blob if spec.is_marked_by_blob(path) else text
    elif file and path not in repository.tree(body.pushing):
        body.baseline[file] = {path: blob}


def _hash_decisions(fields: dict[str, Any]) -> None:
    for name in ("shown", "drafts", "shown_if_pushed"):
        for marks in fields.get(name, {}).values():
            marks |= {path: line_digests(text) for path, text in marks.items() if spec.is_decisions(path)}


class Notices:
    """A sync may run unseen, so what the owner must know is also written down for `sync status` and the agent."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._all = sync_news.notices(workspace.root)
        self._fresh: list[str] = []

    @property
    def warnings(self) -> list[str]:
        return [notice.text for notice in self._all if not notice.until or notice.text in self._fresh]

    def tell(self, text: str) -> None:
        """Report something that happened once."""
        self._fresh.append(text)
        others = [notice for notice in self._all if notice.text != text]
        self._save([*others, Notice(text, until=now() + sync_news.SHOWN_FOR)])

    def set_unresolved(self, texts: list[str]) -> None:
        """Report what every sync finds anew, until the owner puts it right."""
        self._save([*(notice for notice in self._all if notice.copy or notice.until), *map(Notice, texts)])

    def set_aside(self, file: str, data: bytes, why: str) -> None:
        """Keep a text under a name that no body reads or shares."""
        root, place = self._workspace.root, Path(file)
        if ignored_by_git(self._workspace, [file]):  # beside it, git might not ignore the copy
            place = self._workspace.prepare_memory().relative_to(root) / place.name
        endings = itertools.chain([".incoming.md"], (f".incoming-{number}.md" for number in itertools.count(2)))
        names = (place.with_suffix(ending).as_posix() for ending in endings)
        kept = next(name for name in names if read_if_present(root / name) in (None, data))
        write_atomically(root / kept, data, private=True)
        text = f"{file} {why}; what stood here is kept as {kept}. Take what you need from that copy, then delete it"
        self._save([*(notice for notice in self._all if notice.copy != kept), Notice(text, kept)])

    def _save(self, notices: list[Notice]) -> None:
        self._all, path = notices, self._workspace.root / sync_news.NOTICES
        data = b"".join(msgspec.json.encode(notice) + b"\n" for notice in notices)
        if data != (read_if_present(path) or b""):
            self._workspace.prepare_memory()
            write_atomically(path, data)
