"""The search index: passages and their full-text terms in SQLite, and a row of numbers for each in a flat file.

It is a cache. The flat file is written before SQLite commits, and read only as far as the committed count.
"""

import re
import shutil
import sqlite3
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property, lru_cache
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from neonsoul.core import clock
from neonsoul.core.errors import EngineError, WorkspaceError
from neonsoul.core.progress import Progress
from neonsoul.core.stemming import ENGLISH, languages_of, search_terms
from neonsoul.core.text import word_count
from neonsoul.memory.recall.keys import passage_keys
from neonsoul.store.atomic import OWNER_ONLY, private_database
from neonsoul.store.scan import Cursor

VERSION = 2  # an index of another version is built again
WIDTH = 160
LIVE, GROUP, DAY, IMPORTANCE, ASKS, LEAD, USER, PROJECT = range(8)  # the columns of a row of facts
_FILES = {"vectors": WIDTH, "facts": 8}
_LEAD = re.compile(r"\W{0,3}([^\W\d]{2,20})\W{0,3}(?:[:：]| said\b)")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS sources (name TEXT PRIMARY KEY, digest TEXT, cursor TEXT, warning TEXT);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, source TEXT, file TEXT, line INT, end_line INT, text TEXT,
    kind TEXT, speaker TEXT, conversation TEXT, time INT, sender TEXT, said TEXT, memory TEXT, project TEXT,
    above TEXT, below TEXT, last_line INT);
CREATE INDEX IF NOT EXISTS by_source ON passages (source);
CREATE INDEX IF NOT EXISTS by_memory ON passages (memory) WHERE memory != '';
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(words, tokenize = 'ascii');
"""
Floats = NDArray[np.float32]
_TABLE, _TOKENIZER = "words.npy", "tokenizer.json"
_FIRST_WORD = 1996  # BERT's vocabulary has signs and letters first, then words by falling frequency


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
    above: str = ""  # its headings, and the line that introduces it
    below: str = ""  # what it introduces itself
    last_line: int = 0  # of that

    @property
    def lines(self) -> list[str]:
        """All the text that it keeps."""
        return list(filter(None, [self.text, self.above, *self.below.split("\n")]))


class Entry(NamedTuple):
    row: Row
    context: str = ""  # further words to find it by
    importance: float | None = None
    names: str = ""  # of its note: the file's name, its tags and its aliases


class SourceEntries(NamedTuple):
    entries: list[Entry]
    resumed: bool = False  # whether they follow on from those that were read before
    cursor: Cursor | None = None  # where the next reading can start
    unlisted: Sequence[Row] = ()  # headings and tags, which are no results themselves but can be forgotten


def code_of(name: str) -> int:
    """A name as a number that a float holds exactly. 0 is no name."""
    return zlib.crc32(name.encode(errors="replace")) % (2**24 - 1) + 1 if name else 0


class WordVectors:
    """Embeddings without torch: the weighted mean of the word vectors that e5-small-v2 starts from.

    That is a thousand times cheaper than the encoder, and on LoCoMo does the job as well beside full-text search.
    """

    def __init__(self, folder: Path) -> None:
        self._table = np.load(folder / _TABLE, mmap_mode="r").view(np.ndarray)
        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def embed(self, terms: list[str]) -> Floats:
        """Of length one, or zeros if no word is known."""
        ids = [i for i in self._tokenizer.encode(" ".join(terms), add_special_tokens=False).ids if i >= _FIRST_WORD]
        total: Floats = self._table[ids].sum(0, dtype=np.float32)
        return total / max(float(np.linalg.norm(total)), 1e-9)


class Index:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self.sql = folder, connection
        self.lost_words = False  # since it was opened

    def get(self, name: str) -> str:
        row = self.sql.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else ""

    def put(self, name: str, value: object) -> None:
        self.sql.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    @property
    def size(self) -> int:
        """Rows ever written, the removed ones too."""
        return int(self.get("size") or 0)

    @cached_property
    def embed(self) -> Callable[[list[str]], Floats] | None:
        """None if the word vectors could not be had."""
        return None if self.get("no vectors") else _load_vectors(self.folder, self.get("generation")).embed

    @property
    def languages(self) -> list[str]:
        """Those that any passage was stemmed in."""
        return self.get("languages").split() or [ENGLISH]

    def matrix(self, name: str) -> Floats:
        return _mapped(self.folder / name, self.size, self.get("generation"))

    def rows(self, ids: Sequence[int]) -> dict[int, Row]:
        query = f"SELECT id, {', '.join(Row._fields)} FROM passages WHERE id IN ({', '.join(map(str, ids))})"
        return {number: Row(*values) for number, *values in self.sql.execute(query)}

    def user_passages(self) -> list[tuple[Row, str]]:
        """Those with a user's own words, oldest first, each with what the agent had just said."""
        query = f"""
        SELECT before.text, {", ".join(f"this.{name}" for name in Row._fields)}
        FROM passages AS this LEFT JOIN passages AS before
            ON before.id = this.id - 1 AND before.source = this.source
            AND before.kind = 'transcript' AND before.speaker = 'agent'
        WHERE this.said != '' ORDER BY coalesce(this.time, 0), this.file, this.line, this.id
        """
        return [(Row(*values), before or "") for before, *values in self.sql.execute(query)]

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.sql:
            self.sql.execute("BEGIN IMMEDIATE")
            yield

    def start_over(self, rules: str, progress: Progress) -> None:
        self.lost_words = True
        for table in ("meta", "sources", "passages", "terms"):
            self.sql.execute(f"DROP TABLE {table}")
        for statement in _SCHEMA.split(";"):  # a script would end the transaction
            self.sql.execute(statement)
        for path in (*map(self.folder.joinpath, _FILES), *self.folder.glob("*.npy")):
            path.unlink(missing_ok=True)  # another process may have the old file mapped
        try:
            _prepare_vectors(self.folder, progress)
        except EngineError as error:
            self.put("no vectors", str(error))
        self.put("rules", rules)
        self.put("generation", uuid.uuid4().hex)

    def add(self, source: str, entries: Sequence[Entry]) -> None:
        first, facts, vectors = self.size, [], np.zeros((len(entries), WIDTH), np.float32)
        languages = languages_of([entry.row.text for entry in entries])
        self.put("languages", " ".join(sorted({*self.languages, *languages})))
        for number, (row, context, importance, names) in enumerate(entries):
            wording, lead = search_terms(row.text), _LEAD.match(row.text)
            self.sql.execute(f"INSERT INTO passages VALUES (?, ?{', ?' * len(row)})", (first + number, source, *row))
            searched = passage_keys(f"{row.text} {context}", names, languages[number])
            self.sql.execute("INSERT INTO terms (rowid, words) VALUES (?, ?)", (first + number, searched))
            if self.embed:
                vectors[number] = self.embed(wording[1:] if lead else wording)
            if importance is None:  # a longer passage is likelier to hold a fact
                importance = min(log(word_count(f"{row.text} {row.below}") + 1) / log(80), 1)
            group, asks = code_of(row.memory or f"{row.file} {row.conversation}"), row.text.endswith(("?", "？"))
            named = code_of(lead[1].casefold() if lead else "")
            whose = code_of(row.sender), code_of(row.project)
            facts.append((1, group, (row.time or 0) // clock.DAY, importance, asks, named, *whose))
        for name, rows in (("vectors", vectors), ("facts", np.array(facts, np.float32))):
            self._write(name, first, rows)
        self.put("size", first + len(entries))

    def remove(self, source: str, staying: Set[str] = frozenset()) -> None:
        """`staying` are the lines that are about to be added again."""
        ids = self.sql.execute("SELECT id FROM passages WHERE source = ?", (source,)).fetchall()
        rows = self.rows([number for (number,) in ids]).values()
        self.lost_words |= any(not staying >= set(row.lines) for row in rows)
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
        if not self.get("no vectors"):
            sizes |= {self.folder / _TABLE: 1, self.folder / _TOKENIZER: 1}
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
            problem = f"in {folder} failed ({error}); put that right, or delete it"
        else:
            drop_index(folder)
            problem = f"was damaged ({error}) and has been removed; run the command again"
        raise WorkspaceError(f"the search index {problem}") from None


def drop_index(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


@lru_cache(4)  # two files of the workspace's index, and two of the persona store's
def _mapped(path: Path, size: int, generation: str) -> Floats:
    """A mapping is kept between queries, so that its pages need not be faulted in again."""
    return np.memmap(path, np.float32, "r", shape=(size, _FILES[path.name])).view(np.ndarray)


@cache
def _load_vectors(folder: Path, generation: str) -> WordVectors:
    return WordVectors(folder)


def _prepare_vectors(folder: Path, progress: Progress) -> None:
    """Put the table in the folder, narrowed to its main directions and with rare words weighing more."""
    from safetensors import safe_open

    from neonsoul.engines.models import E5, model_folder

    model = model_folder(E5, progress)
    with safe_open(model / "model.safetensors", "np") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")
    table = table - table[_FIRST_WORD:].mean(0)
    directions = np.linalg.eigh(table[_FIRST_WORD:].T @ table[_FIRST_WORD:])[1][:, -WIDTH:]
    rarity = np.log(np.maximum(np.arange(len(table)) - _FIRST_WORD + 100, 1))[:, None]
    shutil.copyfile(model / _TOKENIZER, folder / _TOKENIZER)
    np.save(folder / _TABLE, (table @ directions * rarity).astype(np.float16))
