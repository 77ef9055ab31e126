"""Where a sync starts from: after a push of unknown outcome, a return, a change of remote or an upgrade."""

from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import Workspace
from neonsoul.sync import spec
from neonsoul.sync.body import VERSION, Body, load_bookmark
from neonsoul.sync.mapping import is_marked_by_text
from neonsoul.sync.merging import entries_of, has_entries, joined
from neonsoul.sync.places import Places
from neonsoul.sync.repository import Repository


def resume(workspace: Workspace, body: Body, repository: Repository, theirs: str) -> str:
    """Make `body.shown` hold nothing that the repository never had, and return the commit to build on."""
    if body.version < VERSION:
        _take_back_unpushed(body, repository, theirs or body.seen)
        body.version = VERSION
    if repository.contains(theirs, body.pushing):
        body.shown, body.head = body.shown_if_pushed, body.pushing
    body.pushing, body.shown_if_pushed = "", {}
    if not body.head:
        _open_at_bookmark(workspace, body, repository, theirs)
    elif not repository.contains(theirs, body.head):
        if not theirs or repository.contains(body.head, theirs):
            return body.head  # a new remote, which gets the history so far
        body.shown, body.head = {}, ""
    return theirs


def _open_at_bookmark(workspace: Workspace, body: Body, repository: Repository, theirs: str) -> None:
    bookmark, own = load_bookmark(workspace), spec.loaded(read_if_present(workspace.root / spec.AGENT))
    if not bookmark or bookmark.layout != body.layout or own.get("id", bookmark.agent) != bookmark.agent:
        return
    if not repository.contains(theirs, bookmark.commit):
        return
    body.shown = bookmark.shown
    if bookmark.name == body.name:
        body.seen = bookmark.commit
    else:  # under another name, what was its own journal is another body's
        own_folders = ("journal/", spec.PROVENANCE)
        body.shown = {f: marks for f, marks in body.shown.items() if not any(p.startswith(own_folders) for p in marks)}


def _take_back_unpushed(body: Body, repository: Repository, theirs: str) -> None:
    """In version 1 a body committed while offline. Such commits become edits of the workspace again."""
    head, body.head = body.head, repository.common(body.head, theirs) if body.head and theirs else ""
    if not body.head:
        body.shown = {}
        return
    pushed, unpushed = repository.tree(body.head), repository.tree(head)
    places = Places(body.layout, body.name, frozenset())
    for path in (path for path in {*pushed, *unpushed} if pushed.get(path) != unpushed.get(path)):
        holders = [marks for marks in body.shown.values() if path in marks]
        if has_entries(path):
            was, now = (entries_of(repository.text(commit, path)) for commit in (body.head, head))
            deleted = [entry for key, entry in was.items() if key not in now]
            for marks in holders or [marks for file, marks in body.shown.items() if file.startswith("blocks/")][:1]:
                old = (entry for key, entry in entries_of(marks.get(path, "")).items() if key in was)
                marks[path] = joined([*old, *deleted])
        elif path not in pushed:
            for marks in holders:
                del marks[path]
        elif holders:
            holders[0][path] = repository.text(body.head, path) if is_marked_by_text(path) else pushed[path]
        elif path not in unpushed and (file := places.file_of(path)):
            body.shown[file] = {path: pushed[path]}
