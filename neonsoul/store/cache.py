"""The disk caches of what engines said. They hold only text, so that a cache folder from elsewhere can't run code."""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import diskcache
import msgspec
from diskcache.core import DBNAME, MODE_RAW

from neonsoul.core.errors import WorkspaceError
from neonsoul.store.atomic import private_database

T = TypeVar("T")
LAYERS = ("generalization", "compression", "tension")
REMARKS = "remarks"
_REBUILD = "rebuild"
_WORDLESS = "wordless"


class _TextDisk(diskcache.Disk):  # type: ignore[misc]
    """Keeps every value in its row. A row that names a pickle or a file reads as a miss."""

    def get(self, key: object, raw: bool) -> object:
        return key

    def store(self, value: str, read: bool, key: object = None) -> tuple[int, int, None, str]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> object:
        return value if mode == MODE_RAW else None

    def remove(self, file_path: str) -> None:
        """We write no value files, so a row that names one is not ours to act on."""


class Layer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._opened: diskcache.Cache | None = None

    def get(self, key: str, shape: type[T]) -> T | None:
        with self._using() as cache:
            text = cache.get(key)
        try:
            return msgspec.json.decode(text, type=shape) if isinstance(text, str) else None
        except msgspec.DecodeError:
            return None

    def put(self, entries: Mapping[str, object], *, wordless: bool = False) -> None:
        """A wordless entry holds only numbers, and outlives `drop_words`."""
        with self._using() as cache, cache.transact():
            for key, value in entries.items():
                cache.set(key, msgspec.json.encode(value).decode(), tag=_WORDLESS if wordless else None)

    def close(self) -> None:
        if self._opened is not None:
            self._opened.close()

    @contextmanager
    def _using(self) -> Iterator[diskcache.Cache]:
        try:
            if self._opened is None:
                private_database(self._folder / DBNAME)
                self._opened = diskcache.Cache(str(self._folder), disk=_TextDisk)
            yield self._opened
        except (sqlite3.Error, diskcache.Timeout) as error:
            raise WorkspaceError(
                f"the cache in {self._folder} failed ({error}); free disk space, or delete that folder"
            ) from None


@dataclass(frozen=True)
class Caches:
    generalization: Layer  # what passages mean
    compression: Layer  # grouping
    tension: Layer  # wording, the essence and tensions


@contextmanager
def open_caches(folder: Path, *, rebuild: bool) -> Iterator[Caches]:
    """With `rebuild`, work in empty caches beside the old, which survive a failure and replace them on success."""
    home = folder / _REBUILD if rebuild else folder
    layers = [Layer(home / name) for name in LAYERS]
    try:
        yield Caches(*layers)
    finally:
        for layer in layers:
            layer.close()
    if rebuild:
        for name in LAYERS:
            shutil.rmtree(folder / name, ignore_errors=True)
            if (home / name).exists():
                (home / name).rename(folder / name)
        shutil.rmtree(home, ignore_errors=True)


@contextmanager
def open_remark_cache(folder: Path) -> Iterator[Caches]:
    """One layer for all that an engine says of users' sentences."""
    with closing(Layer(folder / REMARKS)) as layer:
        yield Caches(layer, layer, layer)


def drop_words(folder: Path) -> None:
    """Remove every reply, and leave no free page with its text. The state holds all that is still needed of them."""
    for path in (*folder.glob(f"*/{DBNAME}"), *folder.glob(f"{_REBUILD}/*/{DBNAME}")):
        if path.parent.name not in (*LAYERS, REMARKS) or path.is_symlink():
            continue
        try:
            with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
                if connection.execute("DELETE FROM Cache WHERE tag IS NULL").rowcount:
                    connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.Error:
            shutil.rmtree(path.parent)
