"""What arrives from the repository: the other bodies' changes, and word of this body's edits that lost.

Each file is first written as a draft beside its place. After a kill, whether the draft still exists tells whether the
file was replaced, so the baseline stays right.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from neonsoul.core.errors import UnreadableError
from neonsoul.memory.persona.store import Store
from neonsoul.store.atomic import read_if_present, write_durably
from neonsoul.store.commit import recovered
from neonsoul.store.lock import file_lock
from neonsoul.store.workspace import Workspace
from neonsoul.sync import spec
from neonsoul.sync.body import LOST_A_CONFLICT, Body, Marks, Notices, Texts, marks_of, save_body
from neonsoul.sync.entries import limit_of
from neonsoul.sync.local_files import LocalFiles, Plan
from neonsoul.sync.merging import entries_of, join_entries, split_lines
from neonsoul.sync.outgoing import FileMerger, edits_between
from neonsoul.sync.repository import Repository, blob_id


def settle_drafts(workspace: Workspace, body: Body) -> None:
    """Record the files whose drafts were moved into place, and delete the other drafts."""
    drafts, body.drafts = body.drafts, {}
    body.baseline |= {file: marks for file, marks in drafts.items() if not _draft(workspace.root / file).exists()}
    if drafts:
        save_body(workspace, body)
    for file in drafts:
        _draft(workspace.root / file).unlink(missing_ok=True)


class Incoming:
    def __init__(self, local: LocalFiles, merger: FileMerger, notices: Notices) -> None:
        self._local, self._merger, self._notices = local, merger, notices
        self._workspace, self._body, self._repository = local.workspace, local.body, merger.repository
        self._unsent: dict[str, str | None] = {}

    def write(self) -> list[str]:
        """Bring the workspace to the body's head. A file that changed meanwhile is left for the next sync."""
        body, local, root = self._body, self._local, self._workspace.root
        self._merge_unsent()
        plan, texts = local.plan(self._repository, body.head, self._unsent), {}
        for file, (path, data) in list(plan.items()):
            try:
                texts[file] = {} if data is None else local.texts_of(file, path, data)
            except UnreadableError as error:
                local.skipped[file] = f"the repository's copy can't be used ({error})"
                del plan[file]
        self._spare_what_is_only_here(plan)
        if not plan:
            return []
        with self._locked(list(plan)):
            plan = {file: pair for file, pair in plan.items() if read_if_present(root / file) == local.raw.get(file)}
            for file, (_, data) in plan.items():
                if data is not None:
                    (root / file).parent.mkdir(parents=True, exist_ok=True)
                    write_durably(draft := _draft(root / file), data)
                    draft.chmod((root / file if file in local.raw else draft).stat().st_mode)
                    body.drafts[file] = self._new_marks(file, texts[file])
            body.soul_stale = True
            save_body(self._workspace, body)
            for file, (path, data) in plan.items():
                if data is None:
                    (root / file).unlink()
                    body.baseline.pop(file, None)
                    local.drop(file)
                else:
                    _draft(root / file).replace(root / file)
                    local.add(file, path, data, texts[file])
                    self._warn_if_too_long(file, path)
            settle_drafts(self._workspace, body)
        return list(plan)

    def _merge_unsent(self) -> None:
        """A file that is held back still takes the others' edits. In a conflict theirs win, as ours can't be sent."""
        local, baseline = self._local, self._body.baseline
        edited = {file: texts for file, texts in local.texts.items() if local.is_edited(file)}
        current = baseline | {file: marks_of(texts) for file, texts in edited.items()}
        was, now, paths = edits_between(baseline, current, edited.values())
        for path in paths:
            outcome, file = self._merger.merge(path, was, now, 0), local.file_for(path)
            self._unsent |= outcome.texts
            if outcome.why_lost and file in local.raw:
                self._notices.set_aside(file, local.raw[file], outcome.why_lost)

    def _new_marks(self, file: str, texts: Texts) -> Marks:
        """What the file's next edits are measured from: only what the repository has, so that unsent ones remain."""
        was, tree = self._body.baseline.get(file, {}), self._repository.tree(self._body.head)
        if file in self._local.texts and self._local.is_edited(file):
            shared = {path: self._shared_text(path, was, texts) for path in {**was, **texts}}
            texts = {path: text for path, text in shared.items() if text is not None}
        marks = {path: mark for path, mark in marks_of(texts).items() if path in tree or spec.has_entries(path)}
        for path, mark in marks.items():
            if spec.is_marked_by_blob(path) and mark != tree[path]:
                self._repository.keep(texts[path].encode())
        return marks

    def _shared_text(self, path: str, was: Marks, texts: Texts) -> str | None:
        theirs = self._merger.theirs(path)
        if path in spec.MARKDOWN.values() and path not in was:
            return None  # the two structures have not met yet
        if not spec.has_entries(path):
            return theirs
        # An entry that is only left out for the host's limit is no deletion that waits to be sent.
        here, wanted = entries_of(texts.get(path, "")), entries_of(self._unsent.get(path, theirs) or "")
        shared = entries_of(theirs or "")
        return join_entries(entry for key, entry in shared.items() if key in here or key not in wanted)

    def _spare_what_is_only_here(self, plan: Plan) -> None:
        """A private file is never deleted. A text in another body's journal that the repository never had is kept."""
        local = self._local
        for file in [file for file, (_, data) in plan.items() if data is None and file in local.private]:
            del plan[file]
            self._body.baseline.pop(file)
            local.drop(file)
        copies = {
            file: blob_id(local.texts[file][path].encode())
            for file, (path, _) in plan.items()
            if file in local.texts and local.path_map.is_read_only(path)
        }
        only_here = self._repository.lacks(list(copies.values()))
        for file in (file for file, blob in copies.items() if blob in only_here):
            path, data = plan[file]
            if data is None:
                local.skipped[file] = "it lies among another body's files"
                del plan[file]
            elif path.endswith(".md"):
                self._notices.set_aside(file, local.raw[file], "is a copy of another body's journal")

    def _warn_if_too_long(self, file: str, path: str) -> None:
        text = self._local.texts[file].get(spec.MARKDOWN.get(path, ""), "")
        if text and len(text) > (limit := limit_of("openclaw", self._workspace.root, path)):
            self._notices.tell(f"{file} is longer than the {limit:,} characters that OpenClaw loads")

    @contextmanager
    def _locked(self, files: list[str]) -> Iterator[None]:
        """With the locks that the other writers of these files take."""
        with ExitStack() as stack:
            stack.enter_context(recovered(self._workspace))
            if self._body.layout == "persona":
                stack.enter_context(Store(self._workspace.root).locked())
            for file in (file for file in files if file in (spec.MEMORY, spec.USER) and self._body.layout == "hermes"):
                busy = f"Hermes is writing {file}; the next sync brings it up to date"
                stack.enter_context(file_lock(self._workspace.root / f"{file}.lock", 10, busy))
            yield


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.neon-soul-sync")


def report_lost_edits(local: LocalFiles, repository: Repository, theirs: str, notices: Notices) -> None:
    """Tell the owner of each conflict that another machine settled against this body."""
    for path, data in _lost_edits(repository, local.body.name, local.body.seen, theirs):
        if data is None:
            notices.tell(f"{local.file_for(path)} was deleted here and edited on another body, so it is back")
        else:
            notices.set_aside(local.file_for(path), data, LOST_A_CONFLICT)


def _lost_edits(repository: Repository, body: str, since: str, head: str) -> Iterator[tuple[str, bytes | None]]:
    """Each path in which the body lost, with the last version that held its edit."""
    log = repository.git.text("log", "--reverse", "-z", "--format=%H %P%n%b", f"{since}..{head}", "--")
    for record in filter(None, log.split("\0")):
        first_line, _, message = record.partition("\n")
        commit, *parents = first_line.split()
        if len(parents) == 2:
            yield from _dropped_by_merge(repository, body, commit, *parents)
        elif parents:
            for path in re.findall(rf"(?m)^{spec.OVERRULED}: {re.escape(body)} (.+)$", message):
                if spec.is_portable(path):
                    yield path, repository.read(parents[0], path)


def _dropped_by_merge(
    repository: Repository, body: str, merge: str, first: str, second: str
) -> Iterator[tuple[str, bytes | None]]:
    """Other programs take a conflicted file whole from one side, and tell nobody else."""
    base = repository.common(first, second)
    for parent in (first, second):
        for path, blob in repository.tree(parent).items():
            is_text = path in (spec.SOUL, spec.PERSONALITY) or path.startswith("notes/")
            if is_text and blob not in (repository.tree(base).get(path), repository.tree(merge).get(path)):
                was, held, now = (set(split_lines(repository.text(one, path))) for one in (base, parent, merge))
                dropped = (line for line in held - was - now if line.strip())
                if any(repository.last_to_change(parent, path, line) == body for line in dropped):
                    yield path, repository.read(parent, path)
