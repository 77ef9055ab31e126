"""Merging one file of the workspace into the repository: what it showed, what it holds, and what the others wrote."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from neonsoul.sync import lines, markdown, spec
from neonsoul.sync.body import Marks
from neonsoul.sync.mapping import Parts, is_marked_by_text, shared_soul
from neonsoul.sync.merging import entries_of, has_entries, joined, merged, merges_by_parts
from neonsoul.sync.notices import LOST_A_CONFLICT
from neonsoul.sync.repository import Repository, blob_id, text_of

_LONGEST_SEED = 1000  # characters


@dataclass
class Outcome:
    texts: dict[str, str | None] = field(default_factory=dict)  # by path. None deletes the file
    gave_way: str = ""  # why some of this body's text is not in them
    overruled: dict[str, list[str]] = field(default_factory=dict)  # by path, the lines that other bodies lost


def entries_with(entries: str, before: str, after: str) -> str:
    """The entries, after their Markdown has changed."""
    was, now = (joined(markdown.listed(text)) for text in (before, after))
    return merged(spec.MEMORY, was, now, entries, ours_newer=True).text


def markdown_to_match(repository: Repository, head: str, changes: dict[str, str | None]) -> dict[str, str | None]:
    """Hermes, persona stores and other programs write entries alone. This brings the Markdown into line."""
    found: dict[str, str | None] = {}
    for path, twin in spec.MARKDOWN.items():
        if twin not in changes and (text := repository.text(head, twin)):
            entries = (changes[path] or "") if path in changes else repository.text(head, path)
            if (new := markdown.holding(text, entries_of(entries))) != text:
                found[twin] = new
    return found


class Combiner:
    def __init__(self, repository: Repository, head: str, body: str, *, joining: bool) -> None:
        self._repository, self._head, self._body, self._joining = repository, head, body, joining

    def combine(self, path: str, was: Marks, now: Parts, when: int) -> Outcome:
        """`when` is the time of our edit. With 0 it loses every conflict."""
        if has_entries(path):
            return self._memory(path, was, now, when)
        ours, theirs, base = now.get(path), self.theirs(path), self.base(path, was)
        if ours is None or theirs is None:
            return self._one_missing(path, base, ours, theirs)
        if base is None and not merges_by_parts(path):
            return self._unrelated(path, ours, theirs)
        if base is None and (ours in self._past(path) or spec.loaded(ours.encode()).get("seed") is True):
            return Outcome()
        if base is None and self._joining and spec.is_decisions(path):  # an old copy must not undo a purge
            return Outcome({path: merged(path, "", theirs, ours, ours_newer=True).text})
        return self._three_way(path, base or "", ours, theirs, when)

    def theirs(self, path: str) -> str | None:
        """In the form that our own files are read in."""
        data = self._repository.read(self._head, path)
        if path == spec.SOUL:
            return None if spec.is_blank_soul(text_of(data)) else shared_soul(data)
        return None if data is None else text_of(data)

    def base(self, path: str, was: Marks) -> str | None:
        mark = was.get(path)
        if mark is None or is_marked_by_text(path):
            return mark
        if (theirs := self.theirs(path)) is not None and blob_id(theirs.encode()) == mark:
            return theirs
        return None if self._repository.lacks([mark]) else text_of(self._repository.blob(mark))

    def _three_way(self, path: str, base: str, ours: str, theirs: str, when: int) -> Outcome:
        newer = base in (ours, theirs) or when >= self._repository.edited(self._head, path)
        result = merged(path, base, ours, theirs, ours_newer=newer)
        return Outcome({path: result.text}, LOST_A_CONFLICT if result.ours_lost else "", {path: result.theirs_lost})

    def _one_missing(self, path: str, base: str | None, ours: str | None, theirs: str | None) -> Outcome:
        """An edit wins over the deletion of its file."""
        if ours is None:
            if theirs is None or merges_by_parts(path):
                return Outcome()
            if theirs == base:
                return Outcome({path: None})
            return Outcome(gave_way="was deleted here and edited on another body, so it is back")
        if base is None and ours in self._past(path):
            return Outcome()
        if self._joining and path.startswith(f"journal/{self._body}/"):
            return Outcome({path: self._own_part(path, ours)})
        deleted = [line for line in lines.split(base or "") if line.strip()]
        return Outcome({path: ours}, overruled={path: [] if spec.is_blank_soul(base or "") else deleted[:1]})

    def _unrelated(self, path: str, ours: str, theirs: str) -> Outcome:
        past = self._past(path)
        if ours in (theirs, *past) or (path == spec.SOUL and spec.is_blank_soul(ours)):
            return Outcome()
        if path == spec.SOUL and self._is_seed(theirs):
            return Outcome({path: ours})
        if self._joining and path in (spec.SOUL, spec.PERSONALITY):
            return Outcome(gave_way="gave way to the repository's")
        deleted = {line for text in past for line in lines.split(text) if line.strip()} - set(lines.split(theirs))
        kept = [line for line in lines.split(ours) if line not in deleted]
        if len(kept) == len(lines.split(ours)):
            return Outcome({path: lines.union(theirs, ours)})
        text = lines.union(theirs, "".join(f"{line}\n" for line in kept))
        return Outcome({path: text}, "had lines that other bodies have deleted")

    def _memory(self, path: str, was: Marks, now: Parts, when: int) -> Outcome:
        twin, entries = spec.MARKDOWN.get(path, ""), self.theirs(path) or ""
        base, ours, theirs = was.get(twin), now.get(twin), self.theirs(twin)
        if base and ours and theirs and not markdown.gained_its_headings(base, theirs):
            outcome = self._three_way(twin, base, ours, theirs, when)
            outcome.texts[path] = entries_with(entries, theirs, outcome.texts[twin] or "")
            return outcome
        deleted = {key for text in self._past(path) for key in entries_of(text)} - entries_of(entries).keys()
        outcome = self._three_way(path, was.get(path, joined(deleted)), now.get(path, ""), entries, when)
        if ours:
            entries = outcome.texts[path] or ""
            text = markdown.combined(theirs or "", ours, entries_of(entries))
            # Items that the two files share may have been blended into new entries.
            blended = joined([*markdown.listed(theirs or ""), *markdown.listed(ours)])
            entries = merged(path, blended, joined(markdown.listed(text)), entries, ours_newer=True).text
            outcome.texts = {path: entries, twin: text}
        return outcome

    def _own_part(self, path: str, ours: str) -> str | None:
        """A copied workspace holds the daily notes of the body that it was copied from, which are not its own."""
        page, own = path.split("/", 2)[2], lines.split(ours)
        for other in self._versions:
            if other.startswith("journal/") and other.split("/", 2)[2:] == [page]:
                if ours in self._past(other):
                    return None
                pairs = zip(own, lines.split(self.theirs(other) or ""), strict=False)
                shared = [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
                if any(line.strip() and not line.startswith("#") for line in shared):
                    rest = own[len(shared) :]
                    headings = [line for line in shared if line.startswith("#")]
                    return "\n".join([*headings[-1:], *rest, ""]) if "".join(rest).strip() else None
        return ours

    def _is_seed(self, soul: str) -> bool:
        """Quetzal begins a repository with a few stock sentences, under an identity that is marked as a seed."""
        agent = spec.loaded(self._repository.read(self._head, spec.AGENT))
        return agent.get("seed") is True and len(self._versions[spec.SOUL]) == 1 and len(soul) <= _LONGEST_SEED

    def _past(self, path: str) -> list[str]:
        """Every text that the path has had. They matter on joining, when a workspace may hold old copies."""
        blobs = self._versions.get(path, set()) if self._joining else set()
        self._repository.load(blobs)
        return [(shared_soul if path == spec.SOUL else text_of)(self._repository.blob(blob)) for blob in blobs]

    @cached_property
    def _versions(self) -> dict[str, set[str]]:
        return self._repository.versions(self._head)
