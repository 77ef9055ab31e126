"""Holding the lines that the ledgers, the graph and persona items cite against the sources as they are now.

A line that was edited away or excluded is withdrawn, and so is a deleted note's. A line that moved is followed.
A transcript that its host has deleted keeps its lines.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import asdict, replace

from neonsoul.core.decisions import hidden_passages
from neonsoul.core.errors import UnreadableError
from neonsoul.core.redact import redact
from neonsoul.core.text import words
from neonsoul.memory.indexing import read_source
from neonsoul.memory.ledger.files import excluded_among
from neonsoul.memory.persona import EVENTS
from neonsoul.memory.recall.index import Row
from neonsoul.memory.values import CitedLine, sentence_key
from neonsoul.soul.config import rules_of
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources import layout
from neonsoul.sources.discover import content_digest, private_among
from neonsoul.sources.source import Source, SourceKind
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically

_Rows = list[tuple[str, Row]]  # a source's passages, each with its plain words


class _Checked(Struct, frozen=True):
    """A source as it was when its cited lines were last held against it."""

    digest: str
    size: int
    conversations: list[str]


class _Record(Struct):
    rules: str = ""
    sources: dict[str, _Checked] = {}
    listed: list[str] = []  # the names of all sources, cited or not, to tell which are new


class SourceCheck:
    def __init__(self, snapshot: Snapshot) -> None:
        self.withdrawn: set[CitedLine] = set()
        self.moved: dict[CitedLine, CitedLine] = {}
        self.new_keys: dict[CitedLine, str] = {}  # of the sentences that moved to another file
        self._snapshot, self._workspace = snapshot, snapshot.workspace
        self._hidden = hidden_passages(snapshot.decisions)
        self._listed = {source.name: source for source in snapshot.listing.sources}
        self._path = self._workspace.memory / "checked.json"
        data = read_if_present(self._path)
        self._last = versioned.decode(self._path, data, _Record, "delete it") if data else _Record()
        self._now = _Record(rules_of(snapshot.config.settings, self._hidden), listed=list(self._listed))
        self.new_rules = self._last.rules != self._now.rules

    def run(self, lines: set[CitedLine], purged: Sequence[str]) -> None:
        """Fill `withdrawn` and `moved`. `purged` are quotes that go even if their source can't be read any more."""
        excluded = excluded_among({line.file for line in lines}, self._snapshot)
        purged_words, by_file = f" {' | '.join(map(_plain, purged))} ", defaultdict(set)
        for line in lines:
            is_purged = purged and line.quote and f" {_plain(line.quote)} " in purged_words
            if is_purged or line.file in excluded or (self.new_rules and redact(line.quote) != line.quote):
                self.withdrawn.add(line)
            else:
                by_file[line.file].add(line)
        lost = {file: gone for file, cited in by_file.items() if (gone := self._lost_from(file, cited))}
        self._search_other_sources(lost)
        for file in lost:
            was_edited = file in self._now.sources
            if was_edited or self._is_deleted_note(file):
                self.withdrawn |= lost[file]
        for file in sorted(by_file.keys() & self._last.sources.keys()):
            if by_file[file] - self.withdrawn - self.moved.keys():
                self._now.sources.setdefault(file, self._last.sources[file])

    def keys_when_read(self, lines: Iterable[CitedLine]) -> set[str]:
        """The keys under which these sentences were noted as read."""
        known = self._last.sources | self._now.sources
        checked = ((line, known[line.file]) for line in lines if line.file in known)
        return {sentence_key(name, line.quote) for line, source in checked for name in source.conversations}

    def save(self) -> None:
        if self._now != self._last:
            self._workspace.prepare_memory()
            write_atomically(self._path, versioned.encode(asdict(self._now)), private=True)

    def _lost_from(self, file: str, cited: set[CitedLine]) -> set[CitedLine]:
        """The lines that are no longer in their file. Those that moved within it are followed."""
        with suppress(OSError, UnreadableError):
            if not (source := self._source(file)):
                return set() if self._workspace.path(file).exists() else cited
            last = None if self.new_rules else self._last.sources.get(file)
            if last and (last.digest == source.digest or _has_only_grown(source, last)):
                self._now.sources[file] = _Checked(source.digest, source.size, last.conversations)
                return set()
            rows = self._read(source)
            whole = " ".join(text for text, _ in rows)  # a quote may span passages
            return {at for at in cited if at.line and not self._follow(at, rows) and _plain(at.quote) not in whole}
        return set()

    def _search_other_sources(self, lost: dict[str, set[CitedLine]]) -> None:
        """Take from `lost` the lines that are in a new source, or in one that has their file's stem."""
        before, stems = set(self._last.listed), set(map(layout.transcript_stem, lost))
        for name, source in self._listed.items():
            if (
                source.kind is not SourceKind.BLOCK
                and (name not in before or layout.transcript_stem(name) in stems)
                and any(lost.values())
            ):
                with suppress(OSError, UnreadableError):
                    rows = self._read(source)
                    times = {row.time for _, row in rows}
                    for file, lines in lost.items():
                        if file != name and self._may_be_successor(source, times, file, lines):
                            lines -= {line for line in lines if self._follow(line, rows)}

    def _may_be_successor(self, source: Source, times: set[int | None], file: str, lines: set[CitedLine]) -> bool:
        """The same words in another conversation were said anew, and have not moved there."""
        if layout.is_note(file) or not source.transcript:
            return layout.is_note(file) and not source.transcript
        earlier = self._last.sources[file].conversations if file in self._last.sources else []
        same_talk = not set(earlier).isdisjoint(self._now.sources[source.name].conversations)
        return (
            same_talk
            or layout.transcript_stem(file) == layout.transcript_stem(source.name)
            or any(line.time in times for line in lines)
        )

    def _follow(self, line: CitedLine, rows: _Rows) -> bool:
        """Whether one of the rows has the quote. If that is elsewhere than it was cited, it is noted as moved."""
        quote = _plain(line.quote)
        matches = (row for text, row in rows if quote and quote in text)
        if not (row := min(matches, key=lambda row: (not row.said, abs(row.line - line.line)), default=None)):
            return False
        if (row.file, row.line) != (line.file, line.line):
            self.moved[line] = replace(line, file=row.file, line=row.line, end_line=row.end_line)
        if row.file != line.file:
            self.new_keys[line] = sentence_key(row.conversation, line.quote)
        return True

    def _is_deleted_note(self, file: str) -> bool:
        if not layout.is_note(file) or self._snapshot.listing.holds_back(file):
            return False
        return file in self._last.sources or not private_among(self._workspace, [file])  # or it is another machine's

    def _source(self, file: str) -> Source | None:
        """Persona memory also learns from transcripts that are no source of the soul."""
        if file in self._listed or file == EVENTS:
            return self._listed.get(file)
        if layout.kind_of(str(path := self._workspace.path(file))) is not SourceKind.JSONL or not path.is_file():
            return None
        size, last = path.stat().st_size, self._last.sources.get(file)
        unchanged = last and self._path.stat().st_mtime_ns > path.stat().st_ctime_ns
        digest = last.digest if last and unchanged else content_digest(path, size)
        return Source(file, path, SourceKind.JSONL, digest, size, True)

    def _read(self, source: Source) -> _Rows:
        rows = [entry.row for entry in read_source(source, None, self._snapshot.config, self._hidden).entries]
        conversations = sorted({row.conversation for row in rows if row.said or row.kind == "note"})
        self._now.sources[source.name] = _Checked(source.digest, source.size, conversations)
        return [(f"{_plain(row.text)} {_plain(row.said)}", row) for row in rows]


def _has_only_grown(source: Source, last: _Checked) -> bool:
    is_longer = source.kind is SourceKind.JSONL and last.size < source.size
    return is_longer and content_digest(source.path, last.size) == last.digest


def _plain(text: str) -> str:
    return " ".join(words(text))
