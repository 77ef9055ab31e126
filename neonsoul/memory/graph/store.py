"""Every user's graph in one SQLite file. Fragments can't change, and leave only when they are forgotten."""

import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from neonsoul.core.clock import now
from neonsoul.core.errors import WorkspaceError
from neonsoul.memory.citation import Citation
from neonsoul.memory.graph.shapes import Baseline, Fragment, Memory
from neonsoul.store.atomic import private_database
from neonsoul.store.versioned import check_version
from neonsoul.store.workspace import Workspace

VERSION = 1
Cited = tuple[Memory, list[Citation]]  # with a citation for each fragment
_SCHEMA = """
CREATE TABLE IF NOT EXISTS memories (user TEXT, id TEXT, created INT, valence REAL, accessed INT, json TEXT,
    PRIMARY KEY (user, id));
CREATE INDEX IF NOT EXISTS temporal ON memories (user, created);
CREATE INDEX IF NOT EXISTS emotional ON memories (user, valence);
CREATE TABLE IF NOT EXISTS semantic (user TEXT, tag TEXT, id TEXT, PRIMARY KEY (user, tag, id));
CREATE TABLE IF NOT EXISTS connections (user TEXT, id TEXT, other TEXT, PRIMARY KEY (user, id, other));
CREATE TABLE IF NOT EXISTS fragments (user TEXT, id TEXT, position INT, json TEXT, citation TEXT,
    PRIMARY KEY (user, id, position));
CREATE TRIGGER IF NOT EXISTS immutable BEFORE UPDATE OF id, position, json, citation ON fragments
    BEGIN SELECT raise(ABORT, 'fragments are immutable'); END;
CREATE TABLE IF NOT EXISTS seen (user TEXT, sentence TEXT, PRIMARY KEY (user, sentence)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS meta (user TEXT, name TEXT, value, PRIMARY KEY (user, name));
"""


class Graph:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection

    @property
    def revision(self) -> str:
        """It changes whenever a memory comes or goes."""
        return self._get("", "revision") or ""

    def users(self) -> list[str]:
        return [user for (user,) in self._sql.execute("SELECT DISTINCT user FROM memories ORDER BY user")]

    def seen(self, user: str) -> set[str]:
        return {key for (key,) in self._sql.execute("SELECT sentence FROM seen WHERE user = ?", (user,))}

    def baseline(self, user: str) -> Baseline:
        return msgspec.json.decode(self._get(user, "baseline") or "{}", type=Baseline)

    def last_consolidation(self, user: str) -> int:
        return int(self._get(user, "consolidated") or 0)

    def connections(self, user: str, memory: str) -> list[str]:
        query = "SELECT other FROM connections WHERE user = ? AND id = ? ORDER BY rowid"
        return [other for (other,) in self._sql.execute(query, (user, memory))]

    def cited_memories(
        self,
        user: str,
        period: tuple[int, int] = (0, 2**62),
        valence: tuple[float, float] = (-1, 1),
        topic: str | None = None,
    ) -> list[Cited]:
        """Oldest first."""
        tagged = "AND id IN (SELECT id FROM semantic WHERE user = :user AND tag = :topic)" * (topic is not None)
        within = "created BETWEEN :since AND :until AND valence BETWEEN :low AND :high"
        chosen = f"FROM memories WHERE user = :user AND {within} {tagged}"
        values = {"user": user, "since": period[0], "until": period[1], "low": valence[0], "high": valence[1]}
        values["topic"] = topic and topic.casefold()
        parts: dict[str, list[tuple[Fragment, Citation]]] = defaultdict(list)
        query = f"SELECT id, json, citation FROM fragments WHERE user = :user AND id IN (SELECT id {chosen})"
        for name, fragment, citation in self._sql.execute(f"{query} ORDER BY position", values):
            parts[name].append(
                (msgspec.json.decode(fragment, type=Fragment), msgspec.json.decode(citation, type=Citation))
            )
        found = []
        for name, accessed, data in self._sql.execute(
            f"SELECT id, accessed, json {chosen} ORDER BY created, id", values
        ).fetchall():
            fragments, citations = zip(*parts[name], strict=True)
            rest = {
                "fragments": msgspec.to_builtins(fragments),
                "connections": self.connections(user, name),
                "last_accessed": accessed,
            }
            found.append((msgspec.convert(msgspec.json.decode(data) | rest, Memory), list(citations)))
        return found

    def add(
        self,
        user: str,
        memories: Sequence[Cited],
        seen: Iterable[str] = (),
        baseline: Baseline | None = None,
        at: int = 0,
    ) -> None:
        """All or nothing. `at` is the time of the consolidation."""
        with self._changing():
            self._sql.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", ((user, key) for key in seen))
            for memory, citations in memories:
                bare = _text(replace(memory, fragments=(), connections=()))
                row = (
                    user,
                    memory.id,
                    memory.creation_date,
                    memory.emotional_signature.valence,
                    memory.last_accessed,
                    bare,
                )
                self._sql.execute("INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?)", row)
                for position, pair in enumerate(zip(memory.fragments, citations, strict=True)):
                    self._sql.execute(
                        "INSERT INTO fragments VALUES (?, ?, ?, ?, ?)", (user, memory.id, position, *map(_text, pair))
                    )
                tags = ((user, tag.casefold(), memory.id) for tag in memory.metadata.topic_tags)
                self._sql.executemany("INSERT OR IGNORE INTO semantic VALUES (?, ?, ?)", tags)
            links = [(user, memory.id, other) for memory, _ in memories for other in memory.connections]
            links += [] if baseline else [(user, other, name) for _, name, other in links]  # an import keeps its own
            self._sql.executemany("INSERT OR IGNORE INTO connections VALUES (?, ?, ?)", links)
            if baseline and baseline.traits:
                self._put(user, "baseline", _text(baseline))
            if memories:
                self._put(user, "consolidated", str(max(at, self.last_consolidation(user))))

    def remove(self, user: str, ids: Iterable[str]) -> None:
        with self._changing():
            for name in ids:
                for table in ("memories", "semantic", "connections", "fragments"):
                    self._sql.execute(f"DELETE FROM {table} WHERE user = ? AND id = ?", (user, name))
                self._sql.execute("DELETE FROM connections WHERE user = ? AND other = ?", (user, name))

    def unsee(self, user: str, sentences: Iterable[str]) -> None:
        """These are read again at the next update, if they are there."""
        with self._sql:
            self._sql.executemany(
                "DELETE FROM seen WHERE user = ? AND sentence = ?", ((user, key) for key in sentences)
            )

    def rename(self, user: str, name: str) -> None:
        """Give a user's graph another id, unless that id has a graph of its own."""
        if name not in self.users():
            with self._changing():
                for table in ("memories", "semantic", "connections", "fragments", "seen", "meta"):
                    self._sql.execute(f"UPDATE OR IGNORE {table} SET user = ? WHERE user = ?", (name, user))

    def touch(self, memories: Iterable[tuple[str, str]]) -> None:
        """Note that each user's memory was recalled."""
        with self._sql:
            self._sql.executemany(
                "UPDATE memories SET accessed = ? WHERE user = ? AND id = ?", ((now(), *m) for m in memories)
            )

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._sql:
            yield
            self._put("", "revision", uuid.uuid4().hex)

    def _get(self, user: str, name: str) -> str | None:
        found = self._sql.execute("SELECT value FROM meta WHERE user = ? AND name = ?", (user, name)).fetchone()
        return found[0] if found else None

    def _put(self, user: str, name: str, value: str) -> None:
        self._sql.execute("INSERT OR REPLACE INTO meta VALUES (?, ?, ?)", (user, name, value))


def graph_path(workspace: Workspace) -> Path:
    return workspace.memory / "graph.sqlite"


@contextmanager
def open_graph(workspace: Workspace, *, create: bool = False) -> Iterator[Graph]:
    """Without `create`, a workspace that has no graph gets an empty one that is not stored."""
    path = graph_path(workspace)
    if create:
        workspace.prepare_memory()
        private_database(path)
    try:
        with closing(sqlite3.connect(path if create or path.exists() else ":memory:", timeout=30)) as connection:
            check_version(path, version := connection.execute("PRAGMA user_version").fetchone()[0], VERSION)
            if not version:
                connection.executescript(f"{_SCHEMA} PRAGMA user_version = {VERSION}")
            connection.execute("PRAGMA secure_delete = ON")
            yield Graph(connection)
    except sqlite3.Error as error:
        raise WorkspaceError(
            f"the graph in {path} failed ({error}); if it is damaged, restore it, or move it away to start anew"
        ) from None


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()
