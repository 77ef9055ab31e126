"""The workspace's edits, merged into the repository's files and grouped into commits.

Commits are made afresh for each push and never kept waiting. So none can hold a file that has since turned private, or
been found to hold a secret.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from neonsoul.core.decoding import cleaned
from neonsoul.core.redact import redact
from neonsoul.core.text import REDACTED, clip, counted, digest
from neonsoul.sync import spec
from neonsoul.sync.body import LOST_A_CONFLICT, Baseline, Marks, Notices, Texts, marks_of
from neonsoul.sync.entries import entries_with, gained_its_headings, join_markdown, markdown_entries, markdown_with
from neonsoul.sync.local_files import LocalFiles, shared_soul
from neonsoul.sync.merging import entries_of, join_entries, merge_decisions, merge_text, split_lines, union
from neonsoul.sync.repository import Repository, blob_id, text_of

_HELD = "it seems to hold a secret; remove that, or run `neon-soul sync allow` on the file"
_LONGEST_SEED = 1000  # characters


@dataclass
class Change:
    """What goes into one commit."""

    subject: str = ""
    texts: dict[str, str | None] = field(default_factory=dict)
    edited: dict[str, int] = field(default_factory=dict)  # when each file was last written
    trailers: str = ""


@dataclass
class FileMerge:
    texts: dict[str, str | None] = field(default_factory=dict)  # by path. None deletes the file
    why_lost: str = ""  # why some of this body's text is not in them
    overruled: dict[str, list[str]] = field(default_factory=dict)  # by path, the lines that other bodies lost


@dataclass
class FileMerger:
    """Merges one file into a commit, from its baseline, its text now, and what the other bodies wrote."""

    repository: Repository
    head: str
    body: str
    joining: bool

    def merge(self, path: str, was: Marks, now: Texts, when: int) -> FileMerge:
        """`when` is the time of our edit. With 0 it loses every conflict."""
        if spec.has_entries(path):
            return self._merge_memory(path, was, now, when)
        ours, theirs, base = now.get(path), self.theirs(path), self.base(path, was)
        if ours is None or theirs is None:
            return self._one_missing(path, base, ours, theirs)
        if base is None and not spec.merges_by_parts(path):
            return self._without_ancestor(path, ours, theirs)
        if base is None and (ours in self._past(path) or spec.parse_json(ours.encode()).get("seed") is True):
            return FileMerge()
        if spec.is_decisions(path):
            if base is None and self.joining:  # an old copy must not undo a purge
                ours, theirs = theirs, ours
            return FileMerge({path: merge_decisions(base or "", ours, theirs)})
        return self._three_way(path, base or "", ours, theirs, when)

    def theirs(self, path: str) -> str | None:
        """In the form that our own files are read in."""
        data = self.repository.read(self.head, path)
        if path == spec.SOUL:
            return None if spec.is_blank_soul(text_of(data)) else shared_soul(data)
        return None if data is None else text_of(data)

    def base(self, path: str, was: Marks) -> str | None:
        mark = was.get(path)
        if mark is None or not spec.is_marked_by_blob(path):
            return mark
        if (theirs := self.theirs(path)) is not None and blob_id(theirs.encode()) == mark:
            return theirs
        return None if self.repository.lacks([mark]) else text_of(self.repository.blob(mark))

    def trailers(self, outcome: FileMerge) -> str:
        """For the commit's message, from which a body on another machine learns that its edit lost."""
        lost = ((path, line) for path, lines in outcome.overruled.items() for line in lines)
        losers = {(self.repository.last_to_change(self.head, path, line), path) for path, line in lost}
        return "".join(f"\n{spec.OVERRULED}: {body} {path}" for body, path in sorted(losers) if body)

    def _three_way(self, path: str, base: str, ours: str, theirs: str, when: int) -> FileMerge:
        newer = base in (ours, theirs) or when >= self.repository.edited_at(self.head, path)
        result = merge_text(path, base, ours, theirs, ours_newer=newer)
        return FileMerge({path: result.text}, LOST_A_CONFLICT if result.ours_lost else "", {path: result.theirs_lost})

    def _one_missing(self, path: str, base: str | None, ours: str | None, theirs: str | None) -> FileMerge:
        """An edit wins over the deletion of its file."""
        if ours is None:
            if theirs is None or spec.merges_by_parts(path):
                return FileMerge()
            if theirs == base:
                return FileMerge({path: None})
            return FileMerge(why_lost="was deleted here and edited on another body, so it is back")
        if base is None and ours in self._past(path):
            return FileMerge()
        if self.joining and path.startswith(f"journal/{self.body}/"):
            return FileMerge({path: self._own_journal_lines(path, ours)})
        deleted = [line for line in split_lines(base or "") if line.strip()]
        return FileMerge({path: ours}, overruled={path: [] if spec.is_blank_soul(base or "") else deleted[:1]})

    def _without_ancestor(self, path: str, ours: str, theirs: str) -> FileMerge:
        past = self._past(path)
        if ours in (theirs, *past) or (path == spec.SOUL and spec.is_blank_soul(ours)):
            return FileMerge()
        if path == spec.SOUL and self._is_seed(theirs):
            return FileMerge({path: ours})
        if self.joining and path in (spec.SOUL, spec.PERSONALITY):
            return FileMerge(why_lost="gave way to the repository's")
        deleted = {line for text in past for line in split_lines(text) if line.strip()} - set(split_lines(theirs))
        kept = [line for line in split_lines(ours) if line not in deleted]
        if len(kept) == len(split_lines(ours)):
            return FileMerge({path: union(theirs, ours)})
        text = union(theirs, "".join(f"{line}\n" for line in kept))
        return FileMerge({path: text}, "had lines that other bodies have deleted")

    def _merge_memory(self, path: str, was: Marks, now: Texts, when: int) -> FileMerge:
        """By the lines of the Markdown where both sides have it, and else by entries."""
        twin, entries = spec.MARKDOWN.get(path, ""), self.theirs(path) or ""
        base, ours, theirs = was.get(twin), now.get(twin), self.theirs(twin)
        if base and ours and theirs and not gained_its_headings(base, theirs):
            outcome = self._three_way(twin, base, ours, theirs, when)
            outcome.texts[path] = entries_with(entries, theirs, outcome.texts[twin] or "")
            return outcome
        deleted = {key for text in self._past(path) for key in entries_of(text)} - entries_of(entries).keys()
        outcome = self._three_way(path, was.get(path, join_entries(deleted)), now.get(path, ""), entries, when)
        if ours:
            entries = outcome.texts[path] or ""
            text = join_markdown(theirs or "", ours, entries_of(entries))
            # Items that the two files share may have been blended into new entries.
            blended = join_entries([*markdown_entries(theirs or ""), *markdown_entries(ours)])
            entries = merge_text(path, blended, join_entries(markdown_entries(text)), entries, ours_newer=True).text
            outcome.texts = {path: entries, twin: text}
        return outcome

    def _own_journal_lines(self, path: str, ours: str) -> str | None:
        """A copied workspace holds the daily notes of the body that it was copied from, which are not its own."""
        page, own = path.split("/", 2)[2], split_lines(ours)
        for other in self._versions:
            if other.startswith("journal/") and other.split("/", 2)[2:] == [page]:
                if ours in self._past(other):
                    return None
                pairs = zip(own, split_lines(self.theirs(other) or ""), strict=False)
                shared = [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
                if any(line.strip() and not line.startswith("#") for line in shared):
                    rest = own[len(shared) :]
                    headings = [line for line in shared if line.startswith("#")]
                    return "\n".join([*headings[-1:], *rest, ""]) if "".join(rest).strip() else None
        return ours

    def _is_seed(self, soul: str) -> bool:
        """Quetzal begins a repository with a few stock sentences, under an identity that is marked as a seed."""
        agent = self.repository.record(self.head, spec.AGENT)
        return agent.get("seed") is True and len(self._versions[spec.SOUL]) == 1 and len(soul) <= _LONGEST_SEED

    def _past(self, path: str) -> list[str]:
        """Every text that the path has had. They matter on joining, when a workspace may hold old copies."""
        blobs = self._versions.get(path, set()) if self.joining else set()
        self.repository.load(blobs)
        return [(shared_soul if path == spec.SOUL else text_of)(self.repository.blob(blob)) for blob in blobs]

    @cached_property
    def _versions(self) -> dict[str, set[str]]:
        return self.repository.versions(self.head)


class Outgoing:
    """Decides which files are sent, and tells the owner of those that are not."""

    def __init__(self, local: LocalFiles, merger: FileMerger, notices: Notices) -> None:
        self._local, self._merger, self._notices = local, merger, notices
        missing = local.accidental_losses(notices)
        self._before = {file: marks for file, marks in local.body.baseline.items() if file not in missing}
        self._refuse_case_clashes()
        held = [file for file in local.texts if self._holds_a_secret(file)]
        local.skipped |= dict.fromkeys(held, _HELD)
        self._report_unsent(held)
        unsent = {*held, *local.private}
        self._sent = {file: texts for file, texts in local.texts.items() if file not in unsent}
        # The baseline once these edits are in the repository.
        self.baseline = {file: marks for file, marks in self._before.items() if not local.is_gone(file)}
        self.baseline |= {file: {} for file in missing if file in local.texts}
        self.baseline |= {file: marks_of(texts) for file, texts in self._sent.items()}

    def changes(self) -> list[Change]:
        """One for each file, so that each can be reverted alone. Journals go together, as does all on joining."""
        local, merger = self._local, self._merger
        was, now, edited = edits_between(self._before, self.baseline, self._sent.values())
        changes: dict[str, Change] = defaultdict(Change)
        for path in (path for path in edited if not local.path_map.is_read_only(path)):
            file = local.file_for(path)
            when = (local.workspace.root / file).stat().st_mtime_ns // 10**6 if file in local.raw else 0
            outcome = merger.merge(path, was, now, when)
            if outcome.why_lost and path in now:
                own = now.get(spec.MARKDOWN.get(path, ""), now[path])
                self._notices.set_aside(file, own.encode(), outcome.why_lost)
            elif outcome.why_lost:
                self._notices.tell(f"{file} {outcome.why_lost}")
            if path in now and spec.is_marked_by_blob(path) and outcome.texts.get(path) != now[path]:
                merger.repository.keep(now[path].encode())
            if texts := {p: text for p, text in outcome.texts.items() if text != merger.theirs(p)}:
                change = changes[_commit_of(path, joining=merger.joining)]
                change.texts |= texts
                change.edited |= {p: when for p, text in texts.items() if text is not None and when}
                change.trailers += merger.trailers(outcome)
        for name, change in changes.items():
            change.subject = "Join" if name == "" else _subject(change.texts)
        return list(changes.values())

    def _holds_a_secret(self, file: str) -> bool:
        local = self._local
        is_shared_writing = file not in local.private and local.is_own_writing(file, local.paths.get(file, ""))
        if not (is_shared_writing and local.is_edited(file)):
            return False
        return not new_secrets(local, self._merger, file).issubset(local.body.allowed.get(file, ()))

    def _report_unsent(self, held: list[str]) -> None:
        local, withdrawn = self._local, self._local.withdrawn
        files = [*held, *local.clashes]
        self._notices.set_unresolved([f"{file} is held back, as {local.skipped[file]}" for file in files])
        if new := [file for file in withdrawn if file not in local.body.withdrawn]:
            self._notices.tell(
                f"no more is sent from {clip(', '.join(new), 200)}, which git ignores or the settings exclude; "
                "what was shared before stays in the soul repository and on the other bodies"
            )
        local.body.withdrawn = withdrawn

    def _refuse_case_clashes(self) -> None:
        local, tree = self._local, self._merger.repository.tree(self._merger.head)
        going = {
            path
            for file, marks in self._before.items()
            for path, mark in marks.items()
            if tree.get(path) == mark and file not in local.texts and local.is_gone(file)
        }
        new = {path: file for file, path in local.paths.items() if path not in tree and file not in local.private}
        for path, other in spec.case_clashes(tree.keys() - going, new).items():
            local.refuse_name(new[path], f"{other} on a system that ignores case")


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


def edits_between(before: Baseline, after: Baseline, files: Iterable[Texts]) -> tuple[Marks, Texts, list[str]]:
    """Each path's old mark and new text, and the paths that differ. A Markdown file goes by the path of its entries."""
    was, marks = _by_path(before), _by_path(after)
    now = {path: text for texts in files for path, text in texts.items()}
    now |= {path: mark for path, mark in marks.items() if spec.has_entries(path)}
    listed = {twin: path for path, twin in spec.MARKDOWN.items()}
    return was, now, sorted({listed.get(path, path) for path in {*was, *marks} if was.get(path) != marks.get(path)})


def _by_path(baseline: Baseline) -> Marks:
    """Several block files may add entries to one file of the repository."""
    grouped = defaultdict(list)
    for _, marks in sorted(baseline.items()):
        for path, mark in marks.items():
            grouped[path].append(mark)
    return {path: "§".join(marks) if spec.has_entries(path) else marks[0] for path, marks in grouped.items()}


def new_secrets(local: LocalFiles, merger: FileMerger, file: str) -> set[str]:
    """Digests of the file's secrets that are neither in the repository nor on a line that came from it."""
    repository, head, was = merger.repository, merger.head, local.body.baseline.get(file, {})
    pairs = {pair for text in local.texts[file].values() for pair in _secrets(text)}
    if pairs:
        pairs -= {pair for path in was for pair in _secrets(merger.base(path, was) or "")}
    if new := {secret for _, secret in pairs}:
        paths = [path for path in repository.tree(head) if path.endswith(".md")]
        repository.load(map(repository.tree(head).get, paths))
        for text in (repository.text(head, path) for path in paths):
            if any(secret in text for secret in new):
                new -= {secret for _, secret in _secrets(text)}
    return {digest(secret) for secret in new}


def _secrets(text: str) -> set[tuple[str, str]]:
    """Each with the line that it is on."""
    text = cleaned(text)
    lines, redacted, pairs = text.split("\n"), redact(text).split("\n"), set()
    for line, safe in zip(lines, redacted, strict=True):
        if line != safe:
            spans = re.fullmatch("(.+?)".join(map(re.escape, safe.split(REDACTED))), line)
            pairs |= {(line, secret) for secret in (spans.groups() if spans else [line])}
    return pairs


def markdown_to_match(repository: Repository, head: str, changes: dict[str, str | None]) -> dict[str, str | None]:
    """Hermes, persona stores and other programs write entries alone. This brings the Markdown into line."""
    updated: dict[str, str | None] = {}
    for path, twin in spec.MARKDOWN.items():
        if twin not in changes and (text := repository.text(head, twin)):
            entries = (changes[path] or "") if path in changes else repository.text(head, path)
            if (new := markdown_with(text, entries_of(entries))) != text:
                updated[twin] = new
    return updated
