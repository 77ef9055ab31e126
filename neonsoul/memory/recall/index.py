"""The search index: passages and their full-text terms in SQLite, and a row of numbers for each in a flat file.

It is a cache. The flat file is written before SQLite commits, and read only as far as the committed count.
"""

import re
import shutil
import sqlite3
import uuid
import zlib
from collections.abc import Iterator, Sequence, Set
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neonsoul.core import clock
from neonsoul.core.errors import EngineError, WorkspaceError
from neonsoul.core.progress import Progress
from neonsoul.core.terms import terms
from neonsoul.core.text import word_count
from neonsoul.memory.recall.vectors import WIDTH, Floats, WordVectors, load_vectors, prepare_vectors
from neonsoul.store.atomic import OWNER_ONLY, private_database

VERSION = 1
LIVE, GROUP, DAY, IMPORTANCE, ASKS, LEAD, USER, PROJECT = range(8)  # the columns of a row of facts
_FILES = {"vectors": WIDTH, "facts": 8}
_LEAD = re.compile(r"\W{0,3}([^\W\d]{2,20})\W{0,3}(?:[:：]| said\b)")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS sources (name TEXT PRIMARY KEY, digest TEXT, cursor TEXT, warning TEXT);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, source TEXT, file TEXT, line INT, end_line INT, text TEXT,
    kind TEXT, speaker TEXT, conversation TEXT, time INT, sender TEXT, said TEXT, memory TEXT, project TEXT);
CREATE INDEX IF NOT EXISTS by_source ON passages (source);
CREATE INDEX IF NOT EXISTS by_memory ON passages (memory) WHERE memory != '';
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(words, tokenize = 'porter unicode61 remove_diacritics 2');
"""


class Row(NamedTuple):
    file: str
    line: int
    end_line: int
    text: str
    kind: str
    speaker: str
    conversation: str
    time: int | None  # epoch milliseconds
    sender: str = ""
    said: str = ""  # the user's own words in it
    memory: str = ""
    project: str = ""  # of a persona item that holds in only one


class Entry(NamedTuple):
    row: Row
    context: str = ""  # further words to find it by
    importance: float | None = None


def code_of(name: str) -> int:
    """A name as a number that a float holds exactly. 0 is no name."""
    return zlib.crc32(name.encode(errors="replace")) % (2**24 - 1) + 1 if name else 0


class Index:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self.sql = folder, connection
        self.lost_words = False  # since it was opened

    def get(self, name: str) -> str:
        found = self.sql.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return str(found[0]) if found else ""

    def put(self, name: str, value: object) -> None:
        self.sql.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    @property
    def size(self) -> int:
        """Rows ever written, the removed ones too."""
        return int(self.get("size") or 0)

    @cached_property
    def words(self) -> WordVectors | None:
        return None if self.get("no vectors") else load_vectors(self.folder, self.get("generation"))

    def matrix(self, name: str) -> Floats:
        return _mapped(self.folder / name, self.size, self.get("generation"))

    def rows(self, ids: Sequence[int]) -> dict[int, Row]:
        query = f"SELECT id, {', '.join(Row._fields)} FROM passages WHERE id IN ({', '.join(map(str, ids))})"
        return {found[0]: Row(*found[1:]) for found in self.sql.execute(query)}

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.sql:
            self.sql.execute("BEGIN IMMEDIATE")
            yield

    def start_over(self, rules: str, progress: Progress) -> None:
        self.lost_words = True
        for table in ("meta", "sources", "passages", "terms"):
            self.sql.execute(f"DELETE FROM {table}")
        for path in (*map(self.folder.joinpath, _FILES), *self.folder.glob("*.npy")):
            path.unlink(missing_ok=True)  # another process may have the old file mapped
        try:
            prepare_vectors(self.folder, progress)
        except EngineError as error:
            self.put("no vectors", str(error))
        self.put("rules", rules)
        self.put("generation", uuid.uuid4().hex)

    def add(self, source: str, entries: Sequence[Entry]) -> None:
        first, facts, vectors = self.size, [], np.zeros((len(entries), WIDTH), np.float32)
        for number, (row, context, importance) in enumerate(entries):
            found, lead = terms(row.text), _LEAD.match(row.text)
            self.sql.execute(f"INSERT INTO passages VALUES (?, ?{', ?' * len(row)})", (first + number, source, *row))
            singles = [] if row.text.isascii() else [c for c in row.text if c >= "\u3040" and c.isalpha()]
            searched = " ".join([*found, *singles, *terms(context)])
            self.sql.execute("INSERT INTO terms (rowid, words) VALUES (?, ?)", (first + number, searched))
            if self.words:
                vectors[number] = self.words.embed(found[bool(lead) :])
            if importance is None:  # a longer passage is likelier to hold a fact
                importance = min(log(word_count(row.text) + 1) / log(80), 1)
            group, asks = code_of(row.memory or f"{row.file} {row.conversation}"), row.text.endswith(("?", "？"))
            named = code_of(lead[1].casefold() if lead else "")
            whose = code_of(row.sender), code_of(row.project)
            facts.append((1, group, (row.time or 0) // clock.DAY, importance, asks, named, *whose))
        for name, rows in (("vectors", vectors), ("facts", np.array(facts, np.float32))):
            self._write(name, first, rows)
        self.put("size", first + len(entries))

    def remove(self, source: str, staying: Set[str] = frozenset()) -> None:
        """`staying` are the texts that are about to be added again."""
        rows = self.sql.execute("SELECT id, text FROM passages WHERE source = ?", (source,)).fetchall()
        ids = [(number,) for number, _ in rows]
        self.lost_words |= any(text not in staying for _, text in rows)
        self.sql.executemany("DELETE FROM terms WHERE rowid = ?", ids)
        self.sql.execute("DELETE FROM passages WHERE source = ?", (source,))
        self.sql.execute("DELETE FROM sources WHERE name = ?", (source,))
        if ids:
            np.memmap(self.folder / "facts", np.float32, "r+").reshape(-1, _FILES["facts"])[np.ravel(ids), LIVE] = 0
            np.memmap(self.folder / "vectors", np.float32, "r+").reshape(-1, WIDTH)[np.ravel(ids)] = 0
            self.put("removed", int(self.get("removed") or 0) + len(ids))

    def wipe_removed(self) -> None:
        """Full-text search only marks a term as deleted until its segments are merged, and the log keeps old pages."""
        if self.lost_words:
            self.sql.executescript("INSERT INTO terms (terms) VALUES ('optimize'); PRAGMA wal_checkpoint(TRUNCATE)")

    def _write(self, name: str, first: int, rows: Floats) -> None:
        (path := self.folder / name).touch(OWNER_ONLY)
        with path.open("r+b") as file:
            file.seek(4 * first * _FILES[name])
            file.write(rows.tobytes())
            file.truncate()

    def is_whole(self) -> bool:
        sizes = {self.folder / name: 4 * self.size * width for name, width in _FILES.items() if self.size}
        sizes |= {} if self.get("no vectors") else {self.folder / "words.npy": 1, self.folder / "tokenizer.json": 1}
        return all(path.exists() and path.stat().st_size >= size for path, size in sizes.items())


@contextmanager
def open_index(folder: Path) -> Iterator[Index]:
    path = private_database(folder / "index.sqlite")
    try:
        with closing(sqlite3.connect(path, timeout=120, isolation_level=None)) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] != VERSION:
                connection.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA} PRAGMA user_version = {VERSION}")
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
            yield Index(folder, connection)
    except sqlite3.Error as error:
        if isinstance(error, sqlite3.OperationalError) and "no such" not in str(error):
            raise WorkspaceError(
                f"the search index in {folder} failed ({error}); put that right, or delete it"
            ) from None
        drop_index(folder)
        raise WorkspaceError(
            f"the search index was damaged ({error}) and has been removed; run the command again"
        ) from None


def drop_index(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def _mapped(path: Path, size: int, generation: str) -> Floats:
    kept = _maps(path)
    if (size, generation) not in kept:
        kept.clear()
        kept[size, generation] = np.memmap(path, np.float32, "r", shape=(size, _FILES[path.name])).view(np.ndarray)
    return kept[size, generation]


@cache
def _maps(path: Path) -> dict[tuple[int, str], Floats]:
    """A mapping is kept between queries, so that its pages need not be faulted in again."""
    return {}
