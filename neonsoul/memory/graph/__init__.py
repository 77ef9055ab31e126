"""The memory graph's values, named and nested as in soulgraph's JSON, and the SQLite file that holds every user's.

Times are epoch milliseconds. A fragment's words never change, and it leaves only when it is forgotten.
"""

import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from neonsoul.core.clock import now
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.memory.values import CitedLine, Users, load_users
from neonsoul.store.atomic import private_database
from neonsoul.store.versioned import check_version
from neonsoul.store.workspace import Workspace

Share = Annotated[float, Meta(ge=0, le=1)]
Valence = Annotated[float, Meta(ge=-1, le=1)]
Time = Annotated[int, Meta(ge=0, le=7 * 10**12)]
VERSION = 1
_TABLES = ("memories", "semantic", "connections", "fragments")  # those with rows for each memory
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


class Fragment(Struct, frozen=True, omit_defaults=True):
    type: Literal["observation", "reflection"]
    content: str
    timestamp: Time
    importance: Share
    emotional_valence: Valence | None = None
    context: dict[str, Any] = {}


class Signature(Struct, frozen=True):
    valence: Valence
    intensity: Share


class Metadata(Struct, frozen=True):
    topic_tags: tuple[str, ...] = ()
    personality_influence: tuple[str, ...] = ()
    memory_type: str = ""


class Memory(Struct, frozen=True, kw_only=True):
    id: Annotated[str, Meta(min_length=1)]
    core_memory: str
    fragments: Annotated[tuple[Fragment, ...], Meta(min_length=1)]
    connections: tuple[str, ...] = ()
    emotional_signature: Signature
    importance_score: Share
    creation_date: Time = 0
    last_accessed: Time = 0
    metadata: Metadata = Metadata()
    unknown_keys: dict[str, dict[str, Any]] | UnsetType = UNSET  # of an imported memory, by the part that has them


CitedMemory = tuple[Memory, list[CitedLine]]  # with a line for each fragment


class Baseline(Struct, frozen=True):
    """Imported traits, which already hold the effect of every memory up to `until`."""

    traits: dict[str, Share] = {}
    until: int = -1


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
    ) -> list[CitedMemory]:
        """Oldest first."""
        chosen = "FROM memories WHERE user = ? AND created BETWEEN ? AND ? AND valence BETWEEN ? AND ?"
        values = [user, *period, *valence]
        if topic is not None:
            chosen += " AND id IN (SELECT id FROM semantic WHERE user = ? AND tag = ?)"
            values += [user, topic.casefold()]
        fragments, lines = defaultdict(list), defaultdict(list)
        query = f"SELECT id, json, citation FROM fragments WHERE user = ? AND id IN (SELECT id {chosen})"
        for name, fragment, line in self._sql.execute(f"{query} ORDER BY position", [user, *values]):
            fragments[name].append(msgspec.json.decode(fragment))
            lines[name].append(msgspec.json.decode(line, type=CitedLine))
        memories = []
        query = f"SELECT id, accessed, json {chosen} ORDER BY created, id"
        for name, used, bare in self._sql.execute(query, values).fetchall():
            rest = {"fragments": fragments[name], "connections": self.connections(user, name), "last_accessed": used}
            memories.append((msgspec.convert(msgspec.json.decode(bare) | rest, Memory), lines[name]))
        return memories

    def add(
        self, user: str, memories: Sequence[CitedMemory], at: int, seen: Set[str], imported: Baseline | None = None
    ) -> None:
        """All or nothing. `at` is the time of the consolidation. Connections go both ways, unless they are imported."""
        with self._changing():
            self._sql.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", ((user, key) for key in seen))
            for memory, lines in memories:
                bare = _text(replace(memory, fragments=(), connections=()))
                indexed = memory.creation_date, memory.emotional_signature.valence, memory.last_accessed
                self._sql.execute("INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?)", (user, memory.id, *indexed, bare))
                for position, (fragment, line) in enumerate(zip(memory.fragments, lines, strict=True)):
                    self._put_fragment(user, memory.id, position, fragment, line)
                tags = ((user, tag.casefold(), memory.id) for tag in memory.metadata.topic_tags)
                self._sql.executemany("INSERT OR IGNORE INTO semantic VALUES (?, ?, ?)", tags)
            links = [(user, memory.id, other) for memory, _ in memories for other in memory.connections]
            if imported is None:
                links += [(user, other, name) for _, name, other in links]
            elif imported.traits:
                self._put(user, "baseline", _text(imported))
            self._sql.executemany("INSERT OR IGNORE INTO connections VALUES (?, ?, ?)", links)
            if memories:
                self._put(user, "consolidated", str(max(at, self.last_consolidation(user))))

    def remove(self, user: str, ids: Iterable[str]) -> None:
        with self._changing():
            for name in ids:
                for table in _TABLES:
                    self._sql.execute(f"DELETE FROM {table} WHERE user = ? AND id = ?", (user, name))
                self._sql.execute("DELETE FROM connections WHERE user = ? AND other = ?", (user, name))

    def move(self, user: str, cited: CitedMemory, moved: Mapping[CitedLine, CitedLine]) -> None:
        """Cite the memory's lines where they are now."""
        memory, lines = cited
        with self._changing():
            for position, (fragment, line) in enumerate(zip(memory.fragments, lines, strict=True)):
                if new := moved.get(line):
                    relinked = replace(fragment, context=fragment.context | source_context(new))
                    self._put_fragment(user, memory.id, position, relinked, new)

    def replace_seen(self, user: str, old: Set[str], new: Set[str]) -> None:
        """The old sentences are read again at the next update, if they are still there. The new ones are not."""
        with self._sql:
            self._sql.executemany("DELETE FROM seen WHERE user = ? AND sentence = ?", ((user, key) for key in old))
            self._sql.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", ((user, key) for key in new))

    def name_unknown_user(self, users: Users) -> None:
        """Once a ledger has shown who the user without an id is, their graph takes that id, unless it has one."""
        query = "SELECT 1 FROM seen WHERE user = :user UNION ALL SELECT 1 FROM memories WHERE user = :user LIMIT 1"
        if UNKNOWN_USER in (users.default, *users.conversations.values()):
            return
        if self._sql.execute(query, {"user": UNKNOWN_USER}).fetchone() and users.default not in self.users():
            with self._changing():
                for table in (*_TABLES, "seen", "meta"):
                    query = f"UPDATE OR REPLACE {table} SET user = ? WHERE user = ?"
                    self._sql.execute(query, (users.default, UNKNOWN_USER))

    def touch(self, memories: Iterable[tuple[str, str]]) -> None:
        """Note that each user's memory was recalled."""
        with self._sql:
            rows = ((now(), user, memory) for user, memory in memories)
            self._sql.executemany("UPDATE memories SET accessed = ? WHERE user = ? AND id = ?", rows)

    def _put_fragment(self, user: str, memory: str, position: int, fragment: Fragment, line: CitedLine) -> None:
        row = user, memory, position, _text(fragment), _text(line)
        self._sql.execute("INSERT OR REPLACE INTO fragments VALUES (?, ?, ?, ?, ?)", row)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._sql:
            yield
            self._put("", "revision", uuid.uuid4().hex)

    def _get(self, user: str, name: str) -> str | None:
        row = self._sql.execute("SELECT value FROM meta WHERE user = ? AND name = ?", (user, name)).fetchone()
        return row[0] if row else None

    def _put(self, user: str, name: str, value: str) -> None:
        self._sql.execute("INSERT OR REPLACE INTO meta VALUES (?, ?, ?)", (user, name, value))


def source_context(line: CitedLine) -> dict[str, str]:
    return {"source": f"{line.file}:{line.line}"}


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
            graph = Graph(connection)
            graph.name_unknown_user(load_users(workspace))
            yield graph
    except sqlite3.Error as error:
        raise WorkspaceError(
            f"the graph in {path} failed ({error}); if it is damaged, restore it, or move it away to start anew"
        ) from None


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()
