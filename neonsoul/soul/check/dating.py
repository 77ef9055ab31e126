"""Since when a file has had a rule, by git's history, our backups and the file's own time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import REDACTED, words
from neonsoul.soul.check.files import RuleFile
from neonsoul.store import backups
from neonsoul.store.git import Git
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace

_MOST_COMMITS = 300


class _Version(NamedTuple):
    day: date
    words: str

    @classmethod
    def of(cls, day: date, text: str) -> "_Version":
        return cls(day, f" {' '.join(words(text))} ")

    def has(self, wordings: Sequence[str]) -> bool:
        return any(all(_Version.of(self.day, part).words in self.words for part in _parts(text)) for text in wordings)


def _parts(text: str) -> list[str]:
    return [part for part in text.split(REDACTED) if words(part)]


class FileHistory:
    """Each day that it gives is one by which the file had the rule, and so it errs towards a later one."""

    def __init__(self, workspace: Workspace, file: RuleFile) -> None:
        self._workspace, self._file = workspace, file
        self._commits = cache(lambda: list(self._committed()))

    def since(self, wordings: Sequence[str], *, generated: bool) -> date:
        """The file has had the rule without a break since this day, in one of these wordings."""
        changed = datetime.fromtimestamp(self._file.path.stat().st_mtime).astimezone().date()
        histories = self._commits(), self._backed_up(generated)
        return min([changed, *(one.day for versions in histories for one in _having(versions, wordings))])

    def added_on(self, text: str) -> date | None:
        """If git saw the file without the rule, a day by which the rule was added."""
        commits = self._commits()
        return self.since([text], generated=False) if len(_having(commits, [text])) < len(commits) else None

    def _committed(self) -> Iterator[_Version]:
        """Newest first."""
        name = self._file.path.name
        if not (git := Git.around(self._file.path.parent)):
            return
        with suppress(WorkspaceError):  # as when there is no commit yet
            log = ("log", "--first-parent", f"-{_MOST_COMMITS}", "--format=%H %as %P", "--", f":(literal){name}")
            rows = [line.split() for line in git.text(*log).splitlines()]
            for commit, day, *_ in rows:
                parts = SoulFile.parse(git.read(commit, name) or b"")
                yield _Version.of(date.fromisoformat(day), parts.before + parts.generated + parts.after)
            if 0 < len(rows) < _MOST_COMMITS and rows[-1][2:]:  # the repository is older than the file
                yield _Version.of(date.min, "")

    def _backed_up(self, generated: bool) -> Iterator[_Version]:
        """Newest first. A backup's generated part was written by the change before it."""
        listed = backups.listing(self._workspace)
        ours = [b for b in listed if b.reason != backups.ORIGINAL and self._file.name in backups.copies_in(b)]
        for backup, earlier in zip(ours, [*ours[1:], *ours[-1:]], strict=True):
            parts = SoulFile.parse(backups.contents(self._workspace, backup)[0].get(self._file.name) or b"")
            day = date.fromisoformat((earlier if generated else backup).id[:10])
            yield _Version.of(day, parts.generated if generated else parts.own_text)


def _having(versions: Iterable[_Version], wordings: Sequence[str]) -> list[_Version]:
    return list(takewhile(lambda version: version.has(wordings), versions))
