"""The workspace's edits as commits on top of the remote's newest.

An edit is a difference from what the workspace was last known to show. Commits are made afresh for each push and
never kept waiting, so nothing that has since turned private or been found to hold a secret can be in one.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from neonsoul.core.text import clip, counted
from neonsoul.store.workspace import Workspace
from neonsoul.sync import guards, overruling, spec
from neonsoul.sync.body import Body, Marks, Shown
from neonsoul.sync.combining import Combiner
from neonsoul.sync.mapping import Mapping, Parts, is_marked_by_text, marks_of
from neonsoul.sync.merging import entries_of, has_entries
from neonsoul.sync.notices import Notices
from neonsoul.sync.repository import Repository
from neonsoul.sync.secrets import new_secrets

_FEW = 3  # files: a folder of no more is taken to be deleted on purpose
_HELD = "it seems to hold a secret; remove that, or run `neon-soul sync allow` on the file"


@dataclass
class Change:
    """What goes into one commit."""

    subject: str = ""
    texts: dict[str, str | None] = field(default_factory=dict)
    edited: dict[str, int] = field(default_factory=dict)  # when each file was last written
    trailers: str = ""


def by_path(shown: Shown) -> Marks:
    """Several block files may add entries to one file of the repository."""
    found = defaultdict(list)
    for _, marks in sorted(shown.items()):
        for path, mark in marks.items():
            found[path].append(mark)
    return {path: "§".join(marks) if has_entries(path) else marks[0] for path, marks in found.items()}


def edited_paths(was: Marks, now: Marks) -> list[str]:
    """The Markdown of resident memory goes by the path of its entries."""
    entries = {twin: path for path, twin in spec.MARKDOWN.items()}
    return sorted({entries.get(path, path) for path in {*was, *now} if was.get(path) != now.get(path)})


def unshared_secrets(repository: Repository, head: str, body: Body, mapping: Mapping, file: str) -> set[str]:
    combiner, was = Combiner(repository, head, body.name, joining=False), body.shown.get(file, {})
    return new_secrets(repository, head, mapping.parts[file].values(), (combiner.base(path, was) or "" for path in was))


class Outgoing:
    def __init__(
        self, workspace: Workspace, body: Body, repository: Repository, head: str, mapping: Mapping, notices: Notices
    ) -> None:
        self._root, self._body, self._repository, self._head = workspace.root, body, repository, head
        self._mapping, self._notices = mapping, notices
        missing = self._missing()
        self._before = {file: marks for file, marks in body.shown.items() if file not in missing}
        self._refuse_case_clashes()
        self.held = [file for file in mapping.parts if self._holds_a_secret(file)]
        mapping.skipped |= dict.fromkeys(self.held, _HELD)
        self._sent = {f: parts for f, parts in mapping.parts.items() if f not in self.held and f not in mapping.private}
        # What the workspace shows, once these edits are in the repository.
        self.shown = {file: marks for file, marks in self._before.items() if not mapping.is_gone(file)}
        self.shown |= {file: {} for file in missing if file in mapping.parts}
        self.shown |= {file: marks_of(parts) for file, parts in self._sent.items()}

    def changes(self, *, joining: bool) -> list[Change]:
        """One for each file, so that each can be reverted alone. Journals go together, as does all on joining."""
        mapping, combiner = self._mapping, Combiner(self._repository, self._head, self._body.name, joining=joining)
        was, marks = by_path(self._before), by_path(self.shown)
        now: Parts = {path: text for parts in self._sent.values() for path, text in parts.items()}
        now |= {path: mark for path, mark in marks.items() if is_marked_by_text(path)}
        changes: dict[str, Change] = defaultdict(Change)
        for path in edited_paths(was, marks):
            if mapping.places.is_anothers(path):
                continue
            file = mapping.file_for(path)
            when = (self._root / file).stat().st_mtime_ns // 10**6 if file in mapping.raw else 0
            outcome = combiner.combine(path, was, now, when)
            if outcome.gave_way and path in now:
                own = now.get(spec.MARKDOWN.get(path, ""), now[path])
                self._notices.set_aside(file, own.encode(), outcome.gave_way)
            elif outcome.gave_way:
                self._notices.tell(f"{file} {outcome.gave_way}")
            if path in now and not is_marked_by_text(path) and outcome.texts.get(path) != now[path]:
                self._repository.keep(now[path].encode())
            if texts := {p: text for p, text in outcome.texts.items() if text != combiner.theirs(p)}:
                change = changes[_commit_of(path, joining=joining)]
                change.texts |= texts
                change.edited |= {p: when for p, text in texts.items() if text is not None and when}
                change.trailers += overruling.trailers(self._repository, self._head, outcome.overruled)
        for name, change in changes.items():
            change.subject = "Join" if name == "" else _subject(change.texts)
        return list(changes.values())

    def _holds_a_secret(self, file: str) -> bool:
        mapping = self._mapping
        if file in mapping.private or not mapping.is_own_writing(file, mapping.paths.get(file, "")):
            return False
        if not mapping.is_edited(file):
            return False
        found = unshared_secrets(self._repository, self._head, self._body, mapping, file)
        return not found.issubset(self._body.allowed.get(file, ()))

    def _refuse_case_clashes(self) -> None:
        mapping, tree = self._mapping, self._repository.tree(self._head)
        going = {
            path
            for file, marks in self._before.items()
            for path, mark in marks.items()
            if tree.get(path) == mark and file not in mapping.parts and mapping.is_gone(file)
        }
        new = {path: file for file, path in mapping.paths.items() if path not in tree and file not in mapping.private}
        for path, other in guards.case_clashes(tree.keys() - going, new).items():
            mapping.refuse_name(new[path], f"{other} on a system that ignores case")

    def _missing(self) -> set[str]:
        """Files whose loss looks like an accident. They are put back, and no other body loses them."""
        mapping, shown, missing = self._mapping, self._body.shown, set()
        for file in (file for file in shown if mapping.is_standing(file)):
            if mapping.is_gone(file):
                what = "was missing, and is put back"
            elif self._is_emptied(file):
                remnant = "the line `§`" if mapping.paths.get(file) == file != spec.SOUL else "a heading"
                what = f"was emptied, and is put back; to empty it on every body, leave {remnant} in it"
            else:
                continue
            missing.add(file)
            if any(shown[file].values()):
                self._notices.tell(f"{file} {what}")
        for folder, count in Counter(file.partition("/")[0] for file in shown if "/" in file).items():
            if count > _FEW and mapping.is_gone(folder):
                missing |= {file for file in shown if file.startswith(f"{folder}/")}
                self._notices.tell(
                    f"{folder}/ was missing, and is put back; to delete its files everywhere, leave the empty folder"
                )
        return missing

    def _is_emptied(self, file: str) -> bool:
        if self._mapping.raw.get(file, b"unread").strip():
            return False
        if self._body.layout == "hermes" and has_entries(file):  # it leaves an empty file on removing its last entry
            return len(entries_of(self._body.shown[file].get(file, ""))) > 1
        return True


def _commit_of(path: str, *, joining: bool) -> str:
    """Paths with the same answer share a commit."""
    if joining and path not in (spec.SOUL, spec.PERSONALITY):
        return ""
    return "journal/" if path.startswith("journal/") else path


def _subject(texts: dict[str, str | None]) -> str:
    """A deleted file is not named, as it may have been deleted for being private."""
    written = [path for path, text in texts.items() if text is not None]
    named = [path for path in written if path not in spec.MARKDOWN.values()] or written
    return f"Update {clip(', '.join(named), 60)}" if named else f"Delete {counted(len(texts), 'file')}"
