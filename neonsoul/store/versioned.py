"""Versioned JSON files, laid out one record a line so that diffs and merges go record by record."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from neonsoul.core.errors import WorkspaceError

T = TypeVar("T")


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


def decode(path: Path | str, data: bytes, shape: type[T], remedy: str, newest: int = 1) -> T:
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        if (version := msgspec.json.decode(data, type=_Header).version) > newest:
            raise WorkspaceError(f"{path} has format version {version}, newer than this neon-soul reads; upgrade it")
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = "it holds merge conflict markers" if b"\n<<<<<<< " in data else error
        raise WorkspaceError(f"{path} is damaged ({cause}); {remedy}") from None
