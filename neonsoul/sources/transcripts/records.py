"""JSON records from lines, plain or compressed, within the limits. A file is streamed, since some are gigabytes."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from neonsoul.core.errors import UnreadableError
from neonsoul.sources import limits
from neonsoul.sources.decode import decode
from neonsoul.sources.transcripts.talk import Record

_ZSTANDARD = b"\x28\xb5\x2f\xfd"


class DamagedError(UnreadableError):
    """Compressed data that does not inflate."""


class Lines:
    """The records of a file's first `size` bytes, from a given offset."""

    def __init__(self, path: Path, size: int, offset: int = 0, line: int = 0) -> None:
        self._path, self._size = path, size
        self.offset, self.line = offset, line  # after the last whole record
        self.resumable = True
        self.broken: list[int] = []

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        with self._opened() as stream:
            while self.offset < self._size and (
                data := stream.readline(min(limits.RECORD_BYTES + 1, self._size - self.offset))
            ):
                number, ended = self.line + 1, data.endswith(b"\n")
                limits.refuse_past(len(data), limits.RECORD_BYTES, f"line {number}")
                limits.refuse_past(number, limits.RECORDS, "its number of lines")
                record = parse(data, f"line {number}") if data.strip() else None
                if record is None and not ended:  # the host is still writing it
                    return
                self.offset, self.line = self.offset + len(data), self.line + ended
                if record is not None:
                    yield number, record
                elif data.strip():
                    self.broken.append(number)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with self._path.open("rb") as file:
            head = file.read(4096)
            file.seek(self.offset)
            if head.startswith(_ZSTANDARD):
                self.resumable, self._size = False, sum(map(len, inflated(file, limits.DECOMPRESSED_BYTES)))
                file.seek(0)
                yield _inflating(file)
            elif b"\0" in head[:8] or (b"\r" in head[:-1] and b"\n" not in head):  # UTF-16, or old line endings
                limits.refuse_past(self._size, limits.NOTE_BYTES, "its size, for a file that is not in UTF-8,")
                data = decode(file.read(self._size)).encode(errors="replace")
                self.resumable, self._size = False, len(data)
                yield io.BytesIO(data)
            else:
                yield file


def parse(data: bytes | str, where: str) -> Record | None:
    """None for anything but a JSON object."""
    try:
        record = _loads(data)
    except RecursionError:
        record, depth = None, limits.JSON_DEPTH + 1
    else:
        depth = _depth(record) if len(data) > 2 * limits.JSON_DEPTH else 0
    limits.refuse_past(depth, limits.JSON_DEPTH, f"the nesting of {where}")
    return record if isinstance(record, dict) else None


def inflated(file: BinaryIO, limit: int) -> Iterator[bytes]:
    import zstandard

    stream, total = _inflating(file), 0
    try:
        while chunk := stream.read(limits.MIB):
            limits.refuse_past(total := total + len(chunk), limit, "its decompressed size")
            yield chunk
    except zstandard.ZstdError as error:
        raise DamagedError(f"its compression is damaged ({error})") from None
    finally:
        stream.detach()


def _inflating(file: BinaryIO) -> io.BufferedReader:
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    return io.BufferedReader(reader)


def _loads(data: bytes | str) -> object:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        pass
    try:  # a BOM, a legacy encoding, or half of a surrogate pair, as JavaScript leaves when it cuts a string
        return json.loads(data if isinstance(data, str) else decode(data.strip(b"\0")), strict=False)
    except (ValueError, UnreadableError):
        return None


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth
