"""A commit of the repository into the workspace's files.

So that a kill can't blur what the workspace shows, each file is first written beside its place, and whether that
draft still exists tells whether the file was replaced.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.memory.persona.store import Store
from neonsoul.store.atomic import read_if_present, write_durably
from neonsoul.store.lock import locked
from neonsoul.store.workspace import Workspace
from neonsoul.sync import spec
from neonsoul.sync.body import Body, Marks, save_body
from neonsoul.sync.combining import Combiner
from neonsoul.sync.mapping import Mapping, Parts, Plan, is_marked_by_text, marks_of
from neonsoul.sync.merging import entries_of, has_entries, joined
from neonsoul.sync.notices import Notices
from neonsoul.sync.outgoing import by_path, edited_paths
from neonsoul.sync.repository import Repository, blob_id
from neonsoul.sync.resident import limit_of


def settle_drafts(workspace: Workspace, body: Body) -> None:
    drafts, body.drafts = body.drafts, {}
    body.shown |= {file: marks for file, marks in drafts.items() if not _draft(workspace.root / file).exists()}
    if drafts:
        save_body(workspace, body)
    for file in drafts:
        _draft(workspace.root / file).unlink(missing_ok=True)


class Incoming:
    def __init__(
        self,
        workspace: Workspace,
        body: Body,
        repository: Repository,
        mapping: Mapping,
        notices: Notices,
        *,
        joining: bool,
    ) -> None:
        self._workspace, self._body, self._repository = workspace, body, repository
        self._mapping, self._notices = mapping, notices
        self._combiner = Combiner(repository, body.head, body.name, joining=joining)
        self._unsent: dict[str, str | None] = {}

    def show(self) -> list[str]:
        """Bring the workspace to the body's head. A file that changed meanwhile is left for the next sync."""
        body, mapping, root = self._body, self._mapping, self._workspace.root
        self._merge_unsent()
        plan, parts = mapping.plan(self._repository, body.head, self._unsent), {}
        for file, (path, data) in list(plan.items()):
            try:
                parts[file] = {} if data is None else mapping.parts_of(file, path, data)
            except UnreadableError as error:
                mapping.skipped[file] = f"the repository's copy can't be used ({error})"
                del plan[file]
        self._spare_what_is_only_here(plan)
        if not plan:
            return []
        with self._alone(list(plan)):
            plan = {file: pair for file, pair in plan.items() if read_if_present(root / file) == mapping.raw.get(file)}
            for file, (_, data) in plan.items():
                if data is not None:
                    (root / file).parent.mkdir(parents=True, exist_ok=True)
                    write_durably(draft := _draft(root / file), data)
                    draft.chmod((root / file if file in mapping.raw else draft).stat().st_mode)
                    body.drafts[file] = self._marks(file, parts[file])
            body.soul_stale = True
            save_body(self._workspace, body)
            for file, (path, data) in plan.items():
                if data is None:
                    (root / file).unlink()
                    body.shown.pop(file, None)
                    mapping.forget(file)
                else:
                    _draft(root / file).replace(root / file)
                    mapping.raw[file], mapping.parts[file] = data, parts[file]
                    mapping.paths |= {file: path} if path else {}
                    self._mention_length(file, path)
            settle_drafts(self._workspace, body)
        return list(plan)

    def _merge_unsent(self) -> None:
        """A file that is held back still takes the others' edits. In a conflict theirs win, as ours can't be sent."""
        mapping, shown = self._mapping, self._body.shown
        edited = {file: parts for file, parts in mapping.parts.items() if mapping.is_edited(file)}
        was, marks = by_path(shown), by_path(shown | {file: marks_of(parts) for file, parts in edited.items()})
        now = {path: text for parts in edited.values() for path, text in parts.items()}
        now |= {path: mark for path, mark in marks.items() if is_marked_by_text(path)}
        for path in edited_paths(was, marks):
            outcome, file = self._combiner.combine(path, was, now, 0), mapping.file_for(path)
            self._unsent |= outcome.texts
            if outcome.gave_way and file in mapping.raw:
                self._notices.set_aside(file, mapping.raw[file], outcome.gave_way)

    def _marks(self, file: str, parts: Parts) -> Marks:
        """What the file's next edits are measured from: only what the repository has, so that unsent ones remain."""
        was, tree = self._body.shown.get(file, {}), self._repository.tree(self._body.head)
        if file in self._mapping.parts and self._mapping.is_edited(file):
            parts = {path: text for path in {**was, **parts} if (text := self._shared(path, was, parts)) is not None}
        marks = {path: mark for path, mark in marks_of(parts).items() if path in tree or has_entries(path)}
        for path, mark in marks.items():
            if not is_marked_by_text(path) and mark != tree[path]:
                self._repository.keep(parts[path].encode())
        return marks

    def _shared(self, path: str, was: Marks, parts: Parts) -> str | None:
        theirs = self._combiner.theirs(path)
        if path in spec.MARKDOWN.values() and path not in was:
            return None  # the two structures have not met yet
        if not has_entries(path):
            return theirs
        # An entry that is only left out for the host's limit is no deletion that waits to be sent.
        here, wanted = entries_of(parts.get(path, "")), entries_of(self._unsent.get(path, theirs) or "")
        return joined(entry for key, entry in entries_of(theirs or "").items() if key in here or key not in wanted)

    def _spare_what_is_only_here(self, plan: Plan) -> None:
        """A private file is never deleted. A text in another body's journal that the repository never had is kept."""
        mapping = self._mapping
        for file in [file for file, (_, data) in plan.items() if data is None and file in mapping.private]:
            del plan[file]
            self._body.shown.pop(file)
            mapping.forget(file)
        copies = {
            file: blob_id(mapping.parts[file][path].encode())
            for file, (path, _) in plan.items()
            if file in mapping.parts and mapping.places.is_anothers(path)
        }
        only_here = self._repository.lacks(list(copies.values()))
        for file in (file for file, blob in copies.items() if blob in only_here):
            path, data = plan[file]
            if data is None:
                mapping.skipped[file] = "it lies among another body's files"
                del plan[file]
            elif path.endswith(".md"):
                self._notices.set_aside(file, mapping.raw[file], "is a copy of another body's journal")

    def _mention_length(self, file: str, path: str) -> None:
        text = self._mapping.parts[file].get(spec.MARKDOWN.get(path, ""), "")
        if text and len(text) > (limit := limit_of("openclaw", self._workspace.root, path)):
            self._notices.tell(f"{file} is longer than the {limit:,} characters that OpenClaw loads")

    @contextmanager
    def _alone(self, files: list[str]) -> Iterator[None]:
        """With the locks that the other writers of these files take."""
        with ExitStack() as stack:
            stack.enter_context(locked(self._workspace))
            if self._body.layout == "persona":
                stack.enter_context(Store(self._workspace.root).locked())
            for file in (file for file in files if file in (spec.MEMORY, spec.USER) and self._body.layout == "hermes"):
                try:
                    stack.enter_context(FileLock(self._workspace.root / f"{file}.lock", timeout=10))
                except Timeout:
                    raise WorkspaceError(f"Hermes is writing {file}; the next sync brings it up to date") from None
            yield


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.neon-soul-sync")
