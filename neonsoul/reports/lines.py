"""The cited lines as their files have them now: which are stale, and what stands around the others."""

import dataclasses
import re
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.decisions import FORGETTING, hidden_passages
from neonsoul.core.decoding import cleaned, decode
from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Place
from neonsoul.core.redact import redact
from neonsoul.core.settings import Options
from neonsoul.core.state import State, alias_of
from neonsoul.core.text import clip, one_line
from neonsoul.soul.changes import SourceChanges
from neonsoul.soul.decisions import never_rejudged
from neonsoul.soul.recount import recount
from neonsoul.soul.snapshot import Snapshot, take_snapshot
from neonsoul.sources.read import passages_of
from neonsoul.sources.source import read_bytes

_AROUND = 160  # characters of a neighbouring line, and of the cited line beyond the quote

Row = tuple[int, str, str, str]  # a line's number, and its text before, within and after the highlight


class Stale(Struct, frozen=True):
    """A cited line that no longer stands where, or as, the last run read it."""

    signal: str
    file: str
    line: int
    how: Literal["moved", "changed"]  # the latter also if it was deleted


def stale_lines(snapshot: Snapshot, changes: SourceChanges, private: bool) -> list[Stale]:
    """Only the files that have changed are read again."""
    changed = [source.name for source in changes.changed]
    suspect = {*changed, *changes.withdrawn} - snapshot.restrictions.excluded
    forgotten = {principle.key for principle in snapshot.state.principles if principle.forgotten}
    signals = tuple(
        replace(signal, places=places)
        for signal in snapshot.state.signals
        if not signal.act and any(link.principle not in forgotten for link in signal.links)
        if (places := tuple(place for place in signal.places if place.file in suspect))
    )
    stored = replace(snapshot.stored, state=replace(snapshot.state, signals=signals))
    counted = recount(dataclasses.replace(snapshot, stored=stored), changed)
    present = {(signal.key, place.name) for signal in counted.state.signals for place in signal.places}

    def named(place: Place) -> str:
        hidden = not private and (place.private or place.file in snapshot.restrictions.private)
        return alias_of(place.file) if hidden else place.file

    return [
        Stale(signal.id, named(place), place.line, "moved" if (signal.key, place) in counted.moves else "changed")
        for signal in signals
        for place in signal.places
        if (signal.key, place.name) not in present
    ]


class Excerpts:
    """A cited line among its neighbours. They are shown only for a note that is as it was when it was read."""

    def __init__(self, snapshot: Snapshot, state: State, private: bool) -> None:
        if snapshot.config.consent.quote_private:  # that lets out the quotes, not the lines around them
            snapshot = take_snapshot(snapshot.workspace, Options(quote_private=False))
        digests, decisions = {record.file: record.digest for record in state.sources}, snapshot.decisions
        notes = (s for s in snapshot.listing.sources if not (s.transcript or s.text) and (private or not s.private))
        self._sources = {source.name: source for source in notes if digests.get(source.name) == source.digest}
        self._settings = snapshot.config.settings
        self._forgotten = never_rejudged(state, decisions) | hidden_passages(decisions)
        self._forgotten |= {key for d in decisions if d.act in FORGETTING for key in d.about.signals}
        self._lines = cache(self._read)

    def __call__(self, place: Place) -> list[Row]:
        lines = self._lines(place.file)
        cited = " ".join(filter(None, lines[place.line - 1 : place.end_line]))
        before, quote, after = cited.partition(place.quote)
        if not quote:
            before = after = ""
        rows = [(place.line, re.sub(rf"^.+(.{{{_AROUND}}})$", r"…\1", before), place.quote, clip(after, _AROUND))]
        around = (n for n in (place.line - 1, place.end_line + 1) if 0 < n <= len(lines) and lines[n - 1])
        return sorted([*rows, *((n, clip(lines[n - 1], _AROUND), "", "") for n in around)])

    def _read(self, file: str) -> list[str]:
        """With each line empty that has words of something forgotten."""
        try:
            source = self._sources[file]
            passages = passages_of(source, self._settings) if self._forgotten else []
            lines = redact(cleaned(decode(read_bytes(source.path)))).split("\n")
        except (KeyError, UnreadableError):
            return []
        places = (passage.place for passage in passages if passage.key in self._forgotten)
        hidden = {number for place in places for number in range(place.line, place.end_line + 1)}
        return ["" if number in hidden else one_line(line) for number, line in enumerate(lines, 1)]
