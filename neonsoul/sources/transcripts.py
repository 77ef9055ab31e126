"""A transcript's turns, from its start or from where the last reading stopped, by whichever reader takes it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import msgspec

from neonsoul.core.errors import UnreadableError
from neonsoul.sources import filters
from neonsoul.sources.discover import content_digest
from neonsoul.sources.hosts import HOSTS, SESSION_FORMATS
from neonsoul.sources.layout import reader_for
from neonsoul.sources.records import Lines
from neonsoul.sources.source import Source, SourceKind, read_bytes
from neonsoul.sources.turns import ReaderState, Record, Turn
from neonsoul.store.scan import Cursor


@dataclass
class Transcript:
    turns: list[Turn] = field(default_factory=list)
    resumed: bool = False  # whether the turns are only those after the cursor
    cursor: Cursor | None = None
    warnings: list[str] = field(default_factory=list)


def read_turns(source: Source, cursor: Cursor | None = None) -> Transcript:
    if source.kind is SourceKind.DATABASE:
        return _from_database(source, cursor)
    if source.kind is SourceKind.PLUGIN and (reader := reader_for(source.path)):
        return Transcript(list(_from_plugin(reader.turns(source.path))))
    if cursor and (cursor.size > source.size or content_digest(source.path, cursor.size) != cursor.digest):
        cursor = None  # it was rewritten, not added to
    state = msgspec.json.decode(cursor.talk, type=ReaderState) if cursor else _opening_state(source)
    lines = Lines(source.path, source.size, *((cursor.offset, cursor.line) if cursor else ()))
    transcript = _read(state, lines, resumed=cursor is not None)
    if lines.line and not state.host:
        if broken := next((turn for turn in transcript.turns if turn.dropped == filters.BROKEN), None):
            raise UnreadableError(f"line {broken.line} is not a JSON record, and no line is one of a known host")
        transcript.warnings.append(f"it has no record of a known host ({', '.join(h.title for h in HOSTS.values())})")
    awaits_events = state.host in HOSTS and HOSTS[state.host].has_events and not state.events
    if lines.resumable and not awaits_events:
        stored = msgspec.json.encode(state).decode()
        transcript.cursor = Cursor(source.digest, source.size, lines.offset, lines.line, stored)
    return transcript


def _opening_state(source: Source) -> ReaderState:
    """What kind of session a JSONL file holds is in the index beside it, if there is one."""
    for known in SESSION_FORMATS.values():
        if (database := known.database_of(source.path)) and database.is_file():
            from neonsoul.sources.databases import state_of_archive

            return state_of_archive(source, database, known.index_id)
    unattended = group = False
    with suppress(OSError, UnreadableError, ValueError, AttributeError, RecursionError):
        if (index := source.path.with_name("sessions.json")).is_file() and not index.is_symlink():
            kinds = _session_kinds(index, index.stat().st_mtime_ns)
            unattended, group = kinds.get(source.path.name.partition(".")[0], (False, False))
    return ReaderState(session=source.name, unattended=unattended, group=group)


@lru_cache(maxsize=8)
def _session_kinds(index: Path, modified: int) -> dict[str, tuple[bool, bool]]:
    """Whether each session is unattended, and whether it is a group's."""
    kinds, formats = {}, SESSION_FORMATS.values()
    for key, entry in json.loads(read_bytes(index)).items():
        facts = {"session_key": key} | (entry if isinstance(entry, dict) else {})
        if own := next((known for known in formats if facts.get(known.index_id)), None):
            kinds[str(facts[own.index_id])] = any(known.is_unattended(facts) for known in formats), own.is_group(facts)
    return kinds


def _from_plugin(turns: Iterable[Turn]) -> Iterator[Turn]:
    states: dict[str, ReaderState] = {}
    for given in turns:
        turn = msgspec.convert(msgspec.structs.asdict(given), Turn)
        state = states.setdefault(turn.conversation, ReaderState())
        yield msgspec.structs.replace(turn, dropped=state.unless_play(turn.speaker, turn.text, turn.dropped))


def _from_database(source: Source, cursor: Cursor | None) -> Transcript:
    from neonsoul.sources.databases import open_database

    with open_database(source.path) as database:
        if cursor and [session.digest for session in database.sessions(source.session, cursor.line)] != [cursor.digest]:
            cursor = None  # rows were edited, undone or removed
        state = msgspec.json.decode(cursor.talk, type=ReaderState) if cursor else database.opening_state(source.session)
        records = database.records(source.session, cursor.line if cursor else -1, source.size)
        transcript = _read(state, records, resumed=cursor is not None)
    transcript.cursor = Cursor(source.digest, source.size, 0, source.size, msgspec.json.encode(state).decode())
    return transcript


def _read(state: ReaderState, records: Iterable[tuple[int, Record | None]], *, resumed: bool) -> Transcript:
    """The first record that a host claims decides whose reader gets the rest. A broken record is None."""
    turns: list[Turn] = []
    seen, broken = set(), []
    for line, record in records:
        if record is None:
            broken.append(Turn(line=line, speaker="agent", text="", dropped=filters.BROKEN))
            continue
        state.host = state.host or next((host.name for host in HOSTS.values() if host.claims(record)), "")
        for message in HOSTS[state.host].unpack(state, record) if state.host else ():
            had_events = state.events
            if not (turn := HOSTS[state.host].read(state, line, message)):
                continue
            if state.events and not had_events:
                turns = [earlier for earlier in turns if earlier.dropped not in (None, filters.PLAY)]
            replayed = isinstance(name := message.get("uuid"), str) and name in seen
            seen.add(str(name))
            dropped = turn.dropped or (filters.REPLAY if replayed else None)
            kept = not dropped or dropped == filters.BYSTANDER
            turns.append(msgspec.structs.replace(turn, dropped=dropped, text=turn.text if kept else ""))
    warnings = [f"{len(broken)} lines are not JSON records, the first being line {broken[0].line}"] if broken else []
    return Transcript(turns + broken, resumed, warnings=warnings)
