"""Sessions in OpenClaw's and Hermes' SQLite stores. They also hold credentials, so only these tables are asked."""

import io
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.errors import UnreadableError
from neonsoul.core.text import digest
from neonsoul.sources import limits
from neonsoul.sources.transcripts import hermes
from neonsoul.sources.transcripts.openclaw import AUTOMATED_KEY, GROUP_KEY
from neonsoul.sources.transcripts.records import DamagedError, inflated, parse
from neonsoul.sources.transcripts.talk import Record, Talk

_FACTS = ("session_key", "chat_type", "thread_id", "spawned_by", "source", "parent_session_id", "user_id")
_STRUCTURED = b"\0json:"
_LAST_ROW = 2**63 - 1


@dataclass(frozen=True)
class Session:
    id: str
    last: int
    digest: str
    automated: bool


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self._tables = {name.decode(errors="replace") for (name,) in names}
        self._openclaw = "transcript_events" in self._tables
        if not self._openclaw and not {"sessions", "messages"} <= self._tables:
            raise UnreadableError("it has neither OpenClaw's nor Hermes' transcript tables")
        self._table, self._row = ("transcript_events", "seq") if self._openclaw else ("messages", "id")

    def sessions(self, only: str | None = None, up_to: int = _LAST_ROW) -> list[Session]:
        undone = "total(active = 0 AND compacted = 0)" if {"active", "compacted"} <= self._columns(self._table) else "0"
        words = (name for name in ("event_json", "event_zstd", "content") if name in self._columns(self._table))
        edited = " + ".join(f"total(crc32(CAST(ifnull({name}, '') AS BLOB)))" for name in words) or "0"
        rows = self._connection.execute(
            f"SELECT session_id, max({self._row}), count(*), {undone}, {edited} FROM {self._table} "
            f"WHERE {self._row} <= :last {'AND session_id = :id' * (only is not None)} GROUP BY session_id",
            {"last": up_to, "id": only},
        ).fetchall()
        facts = self._facts(only)
        return [
            Session(name := _text(session), last, digest(f"{last} {rest}", size=16), _automated(facts.get(name, {})))
            for session, last, *rest in rows
        ]

    def talk(self, session: str) -> Talk:
        root, facts = self._lineage(session)
        if not self._openclaw:
            return Talk("hermes", session, root, group=hermes.is_group(facts))
        group = bool(GROUP_KEY.search(f"{facts.get('session_key')}:{facts.get('chat_type')}:"))
        return Talk("openclaw", session, root, group=group)

    def records(self, session: str, after: int, up_to: int) -> Iterator[tuple[int, Record | None]]:
        wanted = (
            "event_json",
            "event_zstd",
            "created_at",
            "role",
            "content",
            "timestamp",
            "active",
            "compacted",
            "observed",
            "display_kind",
        )
        columns = [name for name in wanted if name in self._columns(self._table)]
        user = hermes.sender_of(self._lineage(session)[1])
        query = f"SELECT {self._row}, {', '.join(columns)} FROM {self._table} "
        query += f"WHERE session_id = ? AND {self._row} > ? AND {self._row} <= ? ORDER BY {self._row}"
        for number, *values in self._connection.execute(query, (session, after, up_to)):
            row = dict(zip(columns, values, strict=True))
            yield number, _event(row, f"row {number}") if self._openclaw else _message(row, user, f"row {number}")

    def _lineage(self, session: str) -> tuple[str, dict[str, str]]:
        """The first session, and this one's facts. Hermes goes on after compacting in a new one that may lack some."""
        root, seen = session, {session}
        facts: dict[str, str] = {}
        while True:
            own = self._facts(root).get(root, {})
            facts = {name: value for name, value in own.items() if value} | facts
            if not (parent := own.get("parent_session_id")) or parent in seen:
                return root, facts
            seen.add(root := parent)

    def _columns(self, table: str) -> set[str]:
        return {_text(column[1]) for column in self._connection.execute(f"PRAGMA table_info({table})")}

    def _facts(self, only: str | None) -> dict[str, dict[str, str]]:
        table, key = ("session_windows", "session_id") if self._openclaw else ("sessions", "id")
        if table not in self._tables:
            return {}
        known = self._columns(table)
        columns = [key, *(name for name in _FACTS if name in known)]
        where, values = ("", ()) if only is None else (f"WHERE {key} = ?", (only,))
        rows = self._connection.execute(f"SELECT {', '.join(columns)} FROM {table} {where}", values)
        return {_text(row[0]): dict(zip(columns, map(_text, row), strict=True)) for row in rows}


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    with path.open("rb") as file:
        logged = file.read(20)[18:19] == b"\x02"
    # Even a read-only connection would leave a write-ahead log beside a closed database.
    closed = logged and not Path(f"{path.resolve()}-wal").exists()
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro{'&immutable=1' * closed}", uri=True)) as connection:
            connection.text_factory = bytes
            connection.create_function("crc32", 1, lambda data: zlib.crc32(data or b""), deterministic=True)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.RECORD_BYTES)
            connection.executescript("PRAGMA trusted_schema = OFF; BEGIN")
            yield Store(connection)
    except (sqlite3.Error, UnicodeError) as error:
        raise UnreadableError(f"SQLite can't read it: {error}") from None


def list_sessions(path: Path) -> list[Session]:
    if not path.is_file():
        raise UnreadableError("not a regular file")
    with open_store(path) as store:
        return store.sessions()


def _automated(facts: dict[str, str]) -> bool:
    spawned = facts.get("spawned_by") or AUTOMATED_KEY.search(facts.get("session_key", ""))
    return bool(spawned) or facts.get("source") in hermes.AUTOMATED_SOURCES


def _event(row: Record, where: str) -> Record | None:
    data = row.get("event_json")
    if not data and isinstance(packed := row.get("event_zstd"), bytes):
        with suppress(DamagedError):  # it counts as a broken record
            data = b"".join(inflated(io.BytesIO(packed), limits.RECORD_BYTES))
    event = parse(data, where) if isinstance(data, bytes) else None
    return event and {"timestamp": row.get("created_at"), **event}


def _message(row: Record, user: str, where: str) -> Record:
    content: object = _text(row.get("content"))
    if isinstance(stored := row.get("content"), bytes) and stored.startswith(_STRUCTURED):
        content = (parse(b'{"content": %s}' % stored.removeprefix(_STRUCTURED), where) or {}).get("content")
    labels = {name: _text(row.get(name)) for name in ("role", "display_kind")}
    return row | labels | {"content": content, "user_id": user}


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)
