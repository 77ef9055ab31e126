"""Between the workspace and the clone: its edits into a commit, and a commit into its files.

An edit is a difference from what the workspace was last known to show. So that a kill can't blur that, each file is
first written beside its place, and whether that draft still exists tells whether the file was replaced.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.memory.persona.store import Store
from neonsoul.store.atomic import read_if_present, write_atomically, write_durably
from neonsoul.store.lock import locked
from neonsoul.store.workspace import Workspace
from neonsoul.sync import spec
from neonsoul.sync.body import Body, Shown, save_body
from neonsoul.sync.mapping import Mapping, marks_of
from neonsoul.sync.merging import has_entries, merged, merges
from neonsoul.sync.repository import Repository, blob_id

_FEW = 3  # files: a folder of no more is taken to be deleted on purpose


class Bridge:
    def __init__(self, workspace: Workspace, body: Body, repository: Repository) -> None:
        self._workspace, self._body, self._repository = workspace, body, repository
        self.warnings: list[str] = []
        self._settle_drafts()
        self.mapping = Mapping(workspace, body)

    def edits(self) -> tuple[dict[str, bytes | None], dict[str, int]]:
        """The changes to our head, and when each was made. The caller saves the body together with that commit."""
        body, mapping = self._body, self.mapping
        missing = self._missing()
        before = {file: marks for file, marks in body.shown.items() if file not in missing}
        body.shown = {
            file: marks for file, marks in before.items() if file not in mapping.parts and not mapping.is_gone(file)
        }
        body.shown |= {file: marks_of(parts) for file, parts in mapping.parts.items()}
        was, now = _by_path(before), _by_path(body.shown)
        files, tree = {path: file for file, path in mapping.paths.items()}, self._repository.tree(body.head)
        changes: dict[str, bytes | None] = {}
        times = {}
        for path in (path for path in {**was, **now} if was.get(path) != now.get(path)):
            data = mapping.parts[files[path]].get(path) if path in files else None
            if merges(path):
                base, ours = (marks[path].encode() if path in marks else None for marks in (was, now))
                changes[path] = merged(path, base, ours, self._repository.read(body.head, path))
            elif mapping.places.is_anothers(path):
                continue
            elif data is not None:
                changes[path], times[path] = data, (self._workspace.root / files[path]).stat().st_mtime_ns // 10**6
            elif tree.get(path) == was.get(path):
                changes[path] = None
        changes = {p: d for p, d in changes.items() if (None if d is None else blob_id(d)) != tree.get(p)}
        return changes, {path: when for path, when in times.items() if path in changes}

    def show(self) -> list[str]:
        """Bring the workspace to our head. A file that changed meanwhile is left for the next sync."""
        body, mapping, root = self._body, self.mapping, self._workspace.root
        plan, parts = mapping.plan(self._repository, body.head), {}
        for file, (path, data) in list(plan.items()):
            try:
                parts[file] = {} if data is None else mapping.parts_of(file, path, data)
            except UnreadableError as error:
                mapping.skipped[file] = f"the repository's copy can't be used ({error})"
                del plan[file]
        self._spare_edited_copies(plan)
        if not plan:
            return []
        with self._alone(list(plan)):
            plan = {file: pair for file, pair in plan.items() if read_if_present(root / file) == mapping.raw.get(file)}
            for file, (_, data) in plan.items():
                if data is not None:
                    (root / file).parent.mkdir(parents=True, exist_ok=True)
                    write_durably(draft := _draft(root / file), data)
                    draft.chmod((root / file if file in mapping.raw else draft).stat().st_mode)
                    body.drafts[file] = marks_of(parts[file])
            body.soul_stale = True
            save_body(self._workspace, body)
            for file, (path, data) in plan.items():
                if data is None:
                    (root / file).unlink()
                    for kept in (body.shown, mapping.raw, mapping.parts, mapping.paths):
                        del kept[file]
                else:
                    _draft(root / file).replace(root / file)
                    mapping.raw[file], mapping.parts[file] = data, parts[file]
                    mapping.paths |= {file: path} if path else {}
            self._settle_drafts()
        return list(plan)

    def set_aside(self, path: str, data: bytes, why: str) -> None:
        """Under a name that no body reads or shares."""
        files = {there: file for file, there in self.mapping.paths.items()}
        if file := files.get(path):
            names = (Path(file).with_suffix(f".incoming{f'-{n}' * (n > 1)}.md") for n in itertools.count(1))
            aside = next(name for name in names if read_if_present(self._workspace.root / name) in (None, data))
            write_atomically(self._workspace.root / aside, data)
            self.warnings.append(f"{file} {why}; what stood here is kept as {aside.as_posix()}")

    def _missing(self) -> set[str]:
        """Files whose loss looks like an accident. They are put back, and no other body loses them."""
        mapping, shown = self.mapping, self._body.shown
        missing = {file for file in shown if mapping.is_standing(file) and mapping.is_gone(file)}
        missing |= {spec.SOUL} if mapping.raw.get(spec.SOUL) == b"" else set()
        for folder, count in Counter(file.partition("/")[0] for file in shown if "/" in file).items():
            if count > _FEW and mapping.is_gone(folder):
                missing |= {file for file in shown if file.startswith(f"{folder}/")}
                self.warnings.append(
                    f"{folder}/ was missing, and is put back; to delete its files everywhere, leave the empty folder"
                )
        return missing

    def _spare_edited_copies(self, plan: dict[str, tuple[str, bytes | None]]) -> None:
        """A text in another body's journal that the repository never had exists only here."""
        mapping = self.mapping
        copies = {
            file: blob_id(mapping.parts[file][path])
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
                self.set_aside(path, mapping.raw[file], "is a copy of another body's journal")

    def _settle_drafts(self) -> None:
        body, root = self._body, self._workspace.root
        drafts, body.drafts = body.drafts, {}
        body.shown |= {file: marks for file, marks in drafts.items() if not _draft(root / file).exists()}
        if drafts:
            save_body(self._workspace, body)
        for file in drafts:
            _draft(root / file).unlink(missing_ok=True)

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


def _by_path(shown: Shown) -> dict[str, str]:
    """Several block files may add entries to one file of the repository."""
    found = defaultdict(list)
    for _, marks in sorted(shown.items()):
        for path, mark in marks.items():
            found[path].append(mark)
    return {path: "§".join(marks) if has_entries(path) else marks[0] for path, marks in found.items()}
