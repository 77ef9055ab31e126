"""A transcript's turns, from its start or from where the last reading stopped."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from neonsoul.core.errors import UnreadableError
from neonsoul.sources import filters
from neonsoul.sources.discover import content_digest
from neonsoul.sources.source import Kind, Source
from neonsoul.sources.transcripts import claude, codex, hermes, openclaw
from neonsoul.sources.transcripts.plugins import reader_for
from neonsoul.sources.transcripts.records import Lines
from neonsoul.sources.transcripts.talk import Record, Talk
from neonsoul.sources.transcripts.turn import Turn
from neonsoul.store.scan import Cursor

_HOSTS = {"openclaw": openclaw, "claude": claude, "codex": codex, "hermes": hermes}


@dataclass
class Transcript:
    turns: list[Turn] = field(default_factory=list)
    resumed: bool = False  # whether the turns are only those after the cursor
    cursor: Cursor | None = None
    warnings: list[str] = field(default_factory=list)


def read_turns(source: Source, cursor: Cursor | None = None) -> Transcript:
    if source.kind is Kind.DATABASE:
        return _from_database(source, cursor)
    if source.kind is Kind.PLUGIN and (reader := reader_for(source.path)):
        return Transcript(list(_from_plugin(reader.turns(source.path))))
    if cursor and (cursor.size > source.size or content_digest(source.path, cursor.size) != cursor.digest):
        cursor = None  # it was rewritten, not added to
    talk = msgspec.json.decode(cursor.talk, type=Talk) if cursor else openclaw.opening_talk(source.path, source.name)
    lines = Lines(source.path, source.size, *((cursor.offset, cursor.line) if cursor else ()))
    found = Transcript(_turns(talk, lines), resumed=cursor is not None)
    _note_broken(found, lines.broken)
    if lines.line and not talk.host:
        if lines.broken:
            raise UnreadableError(f"line {lines.broken[0]} is not a JSON record, and no line is one of a known host")
        found.warnings.append("it has no record of an OpenClaw, Claude Code, Codex or Hermes transcript")
    if lines.resumable and (talk.events or talk.host != "codex"):
        found.cursor = Cursor(source.digest, source.size, lines.offset, lines.line, msgspec.json.encode(talk).decode())
    return found


def _from_plugin(turns: Iterable[Turn]) -> Iterator[Turn]:
    talks: dict[str, Talk] = {}
    for given in turns:
        turn = msgspec.convert(msgspec.structs.asdict(given), Turn)
        talk = talks.setdefault(turn.conversation, Talk())
        yield msgspec.structs.replace(turn, dropped=talk.unless_play(turn.speaker, turn.text, turn.dropped))


def _from_database(source: Source, cursor: Cursor | None) -> Transcript:
    from neonsoul.sources.transcripts.databases import open_store

    with open_store(source.path) as store:
        if cursor and [session.digest for session in store.sessions(source.session, cursor.line)] != [cursor.digest]:
            cursor = None  # rows were edited, undone or removed
        talk = msgspec.json.decode(cursor.talk, type=Talk) if cursor else store.talk(source.session)
        broken: list[int] = []

        def records() -> Iterable[tuple[int, Record]]:
            for number, record in store.records(source.session, cursor.line if cursor else -1, source.size):
                if record is None:
                    broken.append(number)
                else:
                    yield number, record

        found = Transcript(_turns(talk, records()), resumed=cursor is not None)
    _note_broken(found, broken)
    found.cursor = Cursor(source.digest, source.size, 0, source.size, msgspec.json.encode(talk).decode())
    return found


def _turns(talk: Talk, records: Iterable[tuple[int, Record]]) -> list[Turn]:
    turns: list[Turn] = []
    seen = set()
    for line, record in _claimed(talk, records):
        had_events = talk.events
        if not (turn := _HOSTS[talk.host].turn(talk, line, record)):
            continue
        if talk.events and not had_events:
            turns = [earlier for earlier in turns if earlier.dropped not in (None, filters.PLAY)]
        replayed = isinstance(name := record.get("uuid"), str) and name in seen
        seen.add(str(name))
        dropped = turn.dropped or (filters.REPLAY if replayed else None)
        kept = not dropped or dropped == filters.BYSTANDER
        turns.append(msgspec.structs.replace(turn, dropped=dropped, text=turn.text if kept else ""))
    return turns


def _claimed(talk: Talk, records: Iterable[tuple[int, Record]]) -> Iterator[tuple[int, Record]]:
    """The records from the first that names the host, with one message in each."""
    for line, record in records:
        talk.host = talk.host or next((name for name, host in _HOSTS.items() if host.claims(record)), "")
        if talk.host == "hermes":
            yield from ((line, message) for message in hermes.unpacked(talk, record))
        elif talk.host:
            yield line, record


def _note_broken(found: Transcript, lines: list[int]) -> None:
    if lines:
        found.turns += [Turn(line=line, speaker="agent", text="", dropped=filters.BROKEN) for line in lines]
        found.warnings.append(f"{len(lines)} lines are not JSON records, the first being line {lines[0]}")
