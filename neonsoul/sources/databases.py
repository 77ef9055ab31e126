"""Sessions in the hosts' SQLite databases. These also hold credentials, so only the transcript tables are asked."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.errors import UnreadableError
from neonsoul.core.text import digest
from neonsoul.sources.hosts import HOSTS, SESSION_FORMATS
from neonsoul.sources.records import Lines, column_text
from neonsoul.sources.source import RECORD_BYTES, Source
from neonsoul.sources.turns import ReaderState, Record

_FACTS = ("session_key", "chat_type", "thread_id", "spawned_by", "source", "parent_session_id", "user_id")
_LAST_ROW = 2**63 - 1


@dataclass(frozen=True)
class StoredSession:
    id: str
    last: int  # the number of its last row
    digest: str
    automated: bool


class SessionDatabase:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self._tables = {column_text(name) for (name,) in names}
        self._host = next((host for host, known in SESSION_FORMATS.items() if known.tables <= self._tables), "")
        if not self._host:
            titles = " or ".join(HOSTS[host].title for host in SESSION_FORMATS)
            raise UnreadableError(f"it has no transcript tables of {titles}")
        self._format = SESSION_FORMATS[self._host]

    def sessions(self, only: str | None = None, up_to: int = _LAST_ROW) -> list[StoredSession]:
        """A session's digest changes when a row is added, edited, undone or removed."""
        (table, row), flags = self._format.messages, self._format.undone_if_zero
        undone = "0"
        if flags and self._present(table, flags) == flags:
            undone = f"total({' AND '.join(f'{name} = 0' for name in flags)})"
        texts = self._present(table, self._format.text_columns)
        edited = " + ".join(f"total(crc32(CAST(ifnull({name}, '') AS BLOB)))" for name in texts) or "0"
        rows = self._connection.execute(
            f"SELECT session_id, max({row}), count(*), {undone}, {edited} FROM {table} "
            f"WHERE {row} <= :last {'' if only is None else 'AND session_id = :id'} GROUP BY session_id",
            {"last": up_to, "id": only},
        ).fetchall()
        automated = self._automated() if only is None else set()  # one is asked for only once it has been listed
        return [
            StoredSession(name := column_text(session), last, digest(f"{last} {rest}", size=16), name in automated)
            for session, last, *rest in rows
        ]

    def opening_state(self, session: str) -> ReaderState:
        first, facts = self._lineage(session)
        unattended, group = self._format.is_unattended(facts), self._format.is_group(facts)
        return ReaderState(self._host, session, first, unattended=unattended, group=group)

    def records(self, session: str, after: int, up_to: int) -> Iterator[tuple[int, Record | None]]:
        """Each with its row's number. A damaged row gives None."""
        (table, row), (_, facts) = self._format.messages, self._lineage(session)
        columns = self._present(table, self._format.text_columns + self._format.other_columns)
        query = f"SELECT {row}, {', '.join(columns)} FROM {table} "
        query += f"WHERE session_id = ? AND {row} > ? AND {row} <= ? ORDER BY {row}"
        for number, *values in self._connection.execute(query, (session, after, up_to)):
            yield number, self._format.record_of(dict(zip(columns, values, strict=True)), facts, f"row {number}")

    def _automated(self) -> set[str]:
        """With those that continue one, since Hermes gives these the source `cli` whatever the first one's was."""
        facts = self._facts(None)
        names = {name for name, own in facts.items() if self._format.is_unattended(own)}
        while later := {name for name, own in facts.items() if own.get("parent_session_id") in names} - names:
            names |= later
        return names

    def _lineage(self, session: str) -> tuple[str, dict[str, str]]:
        """The first session of a chain, and this one's facts. A session that continues another inherits them."""
        root, seen = session, {session}
        facts: dict[str, str] = {}
        while True:
            own = self._facts(root).get(root, {})
            facts = {name: value for name, value in own.items() if value} | facts
            if not (parent := own.get("parent_session_id")) or parent in seen:
                return root, facts
            seen.add(root := parent)

    def _present(self, table: str, wanted: tuple[str, ...]) -> tuple[str, ...]:
        """Each release of a host has other columns."""
        columns = {column_text(column[1]) for column in self._connection.execute(f"PRAGMA table_info({table})")}
        return tuple(name for name in wanted if name in columns)

    def _facts(self, only: str | None) -> dict[str, dict[str, str]]:
        table, key = self._format.sessions
        if table not in self._tables:
            return {}
        columns = [key, *self._present(table, _FACTS)]
        where, values = ("", ()) if only is None else (f"WHERE {key} = ?", (only,))
        rows = self._connection.execute(f"SELECT {', '.join(columns)} FROM {table} {where}", values)
        return {column_text(row[0]): dict(zip(columns, map(column_text, row), strict=True)) for row in rows}


@contextmanager
def open_database(path: Path) -> Iterator[SessionDatabase]:
    with path.open("rb") as file:
        logged = file.read(20)[18:19] == b"\x02"
    # Even a read-only connection would leave a write-ahead log beside a closed database.
    options = "mode=ro&immutable=1" if logged and not Path(f"{path.resolve()}-wal").exists() else "mode=ro"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{options}", uri=True)) as connection:
            connection.text_factory = bytes
            connection.create_function("crc32", 1, lambda data: zlib.crc32(data or b""), deterministic=True)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, RECORD_BYTES)
            connection.executescript("PRAGMA trusted_schema = OFF; BEGIN")
            yield SessionDatabase(connection)
    except (sqlite3.Error, UnicodeError) as error:
        raise UnreadableError(f"SQLite can't read it: {error}") from None


def state_of_archive(source: Source, path: Path, id_field: str) -> ReaderState:
    """For a session whose rows were moved to a file. What kind of session it was stays in the database."""
    header = next((record for _, record in Lines(source.path, source.size) if record), {})
    with open_database(path) as database:
        return database.opening_state(str(header.get(id_field)))


def list_sessions(path: Path) -> list[StoredSession]:
    if not path.is_file():
        raise UnreadableError("not a regular file")
    with open_database(path) as database:
        return database.sessions()
