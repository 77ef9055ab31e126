"""Which of the lines that the ledger, the graph and the persona items cite may no longer be remembered."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.decisions import hidden_passages
from neonsoul.core.errors import UnreadableError
from neonsoul.core.redact import redact
from neonsoul.core.text import words
from neonsoul.memory.citation import Citation
from neonsoul.memory.conversations import sentence_key
from neonsoul.memory.persona.store import EVENTS
from neonsoul.memory.recall.entries import entries_of
from neonsoul.soul.config import rules_of
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources import layout
from neonsoul.sources.discover import content_digest
from neonsoul.sources.privacy import private_among
from neonsoul.sources.source import Source, SourceKind
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically


class _Checked(Struct, frozen=True):
    """A source as it was when its citations were last held against it."""

    digest: str
    size: int
    conversations: list[str]


class _Record(Struct):
    rules: str = ""
    sources: dict[str, _Checked] = {}


class Checker:
    """A transcript that its host has deleted keeps its evidence. One that was edited or excluded does not."""

    def __init__(self, snapshot: Snapshot, purged: Sequence[str]) -> None:
        """`purged` are quotes that go even if their source can't be read any more."""
        self._snapshot, self._workspace = snapshot, snapshot.workspace
        self._hidden, self._purged = hidden_passages(snapshot.decisions), " | ".join(map(_plain, purged))
        self._listed = {source.name: source for source in snapshot.listing.sources}
        data = read_if_present(self._path)
        self._last = versioned.decode(self._path, data, _Record, "delete it") if data else _Record()
        self._now = _Record(rules_of(snapshot.config.settings, self._hidden))

    @property
    def new_rules(self) -> bool:
        return self._last.rules != self._now.rules

    def fallen(self, citations: Iterable[Citation]) -> set[Citation]:
        by_file = defaultdict(set)
        for citation in citations:
            by_file[citation.file].add(citation)
        return {citation for file, cited in by_file.items() for citation in self._fallen_in(file, cited)}

    def sentences_of(self, citations: Iterable[Citation]) -> set[str]:
        """The keys under which these were noted as read."""
        known = self._last.sources | self._now.sources
        return {
            sentence_key(name, c.quote) for c in citations if c.file in known for name in known[c.file].conversations
        }

    def save(self) -> None:
        if self._now != self._last:
            self._workspace.prepare_memory()
            write_atomically(self._path, versioned.encode(asdict(self._now)), private=True)

    @property
    def _path(self) -> Path:
        return self._workspace.memory / "checked.json"

    def _fallen_in(self, file: str, cited: set[Citation]) -> set[Citation]:
        if file and self._is_withdrawn(file):
            return cited
        gone = {c for c in cited if c.quote and self._purged and f" {_plain(c.quote)} " in f" {self._purged} "}
        if self.new_rules:
            gone |= {citation for citation in cited if redact(citation.quote) != citation.quote}
        try:
            if (source := self._source(file)) and (text := self._text_if_changed(source)) is not None:
                gone |= {citation for citation in cited if citation.line and _plain(citation.quote) not in text}
        except (OSError, UnreadableError):
            pass
        if file not in self._now.sources and file in self._last.sources:
            self._now.sources[file] = self._last.sources[file]
        return gone

    def _is_withdrawn(self, file: str) -> bool:
        found, workspace = self._snapshot, self._workspace
        if file in self._listed:
            return False
        if found.config.settings.excludes(file) or found.listing.skipped.get(file) == layout.EXCLUDED:
            return True
        if found.config.was_removed(file):
            return True
        if found.listing.holds_back(file) or not layout.is_note(file) or workspace.path(file).exists():
            return False
        return file in self._last.sources or not private_among(workspace, [file])  # or it may be another machine's

    def _source(self, file: str) -> Source | None:
        """The hooks hear transcripts that are no source of the soul."""
        path = self._workspace.path(file)
        if (
            file in self._listed
            or file == EVENTS
            or layout.kind_of(str(path)) is not SourceKind.JSONL
            or not path.is_file()
        ):
            return self._listed.get(file)
        size, last = path.stat().st_size, self._last.sources.get(file)
        unchanged = last and self._path.stat().st_mtime_ns > path.stat().st_ctime_ns
        return Source(
            file, path, SourceKind.JSONL, last.digest if last and unchanged else content_digest(path, size), size, True
        )

    def _text_if_changed(self, source: Source) -> str | None:
        last = None if self.new_rules else self._last.sources.get(source.name)
        if last and (last.digest == source.digest or _has_only_grown(source, last)):
            self._now.sources[source.name] = _Checked(source.digest, source.size, last.conversations)
            return None
        rows = [
            entry.row
            for entry in entries_of(source, None, self._workspace, self._snapshot.config.settings, self._hidden)[0]
        ]
        conversations = sorted({row.conversation for row in rows if row.said})
        self._now.sources[source.name] = _Checked(source.digest, source.size, conversations)
        return " ".join(_plain(text) for row in rows for text in (row.text, row.said))


def _has_only_grown(source: Source, last: _Checked) -> bool:
    return (
        source.kind is SourceKind.JSONL
        and last.size < source.size
        and content_digest(source.path, last.size) == last.digest
    )


def _plain(text: str) -> str:
    return " ".join(words(text))
