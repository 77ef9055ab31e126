"""Format versions and their migrations. JSON is laid out one record a line for diffs and merges."""

import codecs
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from neonsoul.core.errors import WorkspaceError
from neonsoul.store.atomic import read_if_present

T = TypeVar("T")
Migration = Callable[[dict[str, Any]], None]  # changes the plain JSON of a file in place


def encode(fields: dict[str, Any], version: int = 1) -> bytes:
    def compact(value: object) -> bytes:
        return msgspec.json.format(msgspec.json.encode(value, order="deterministic"), indent=0)

    def entry(name: str, value: object) -> bytes:
        if isinstance(value, list | tuple) and value:
            return b'"%s": [\n  %s\n ]' % (name.encode(), b",\n  ".join(map(compact, value)))
        return b'"%s": %s' % (name.encode(), compact(value))

    entries = [entry(name, value) for name, value in {"version": version, **fields}.items()]
    return b"{\n " + b",\n ".join(entries) + b"\n}\n"


class _Header(msgspec.Struct):
    version: int


def check_version(path: Path | str, version: int, newest: int = 1) -> None:
    """For every format of ours, whether it is JSON, Markdown, TOML or SQLite."""
    if version > newest:
        raise WorkspaceError(f"{path} has format version {version}, newer than this neon-soul reads; upgrade it")


def decode(
    path: Path | str,
    data: bytes,
    shape: type[T],
    remedy: str,
    newest: int = 1,
    migrations: Mapping[int, Migration] | None = None,
) -> T:
    """Each migration is numbered by the version that it leads to, and is applied to every file that is older."""
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        version = msgspec.json.decode(data, type=_Header).version
        check_version(path, version, newest)
        if due := [migrate for number, migrate in sorted((migrations or {}).items()) if version < number]:
            msgspec.json.decode(data, type=shape)  # so that a migration can rely on the shape
            fields = msgspec.json.decode(data)
            for migrate in due:
                migrate(fields)
            return msgspec.convert(fields, shape)
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = "it holds merge conflict markers" if has_conflicts(data) else error
        raise WorkspaceError(f"{path} is damaged ({cause}); {remedy}") from None


def has_conflicts(data: bytes) -> bool:
    return data.startswith(b"<<<<<<< ") or b"\n<<<<<<< " in data


def read_json_lines(path: Path, shape: type[T], last: int = 0) -> list[T]:
    """All the lines of a log, or the last so many. A line that a crash cut short is skipped."""
    records = []
    for line in (read_if_present(path) or b"").splitlines()[-last:]:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            records.append(msgspec.json.decode(line, type=shape))
    return records
