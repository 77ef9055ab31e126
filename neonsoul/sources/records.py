"""JSON records from lines, plain or compressed, within the size limits. A file is streamed, as it may be huge."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from neonsoul.core.decoding import decode, encoding_of
from neonsoul.core.errors import UnreadableError
from neonsoul.sources.source import DECOMPRESSED_BYTES, JSON_DEPTH, MIB, NOTE_BYTES, RECORD_BYTES, RECORDS, refuse_past
from neonsoul.sources.turns import Record

_ZSTANDARD = b"\x28\xb5\x2f\xfd"


class DamagedError(UnreadableError):
    """Compressed data that does not inflate."""


class Lines:
    """The records of a file's first `size` bytes, from a given offset. A line that is no record gives None."""

    def __init__(self, path: Path, size: int, offset: int = 0, line: int = 0) -> None:
        self._path, self._size = path, size
        self.offset, self.line = offset, line  # after the last whole record
        self.resumable = True

    def __iter__(self) -> Iterator[tuple[int, Record | None]]:
        with self._opened() as stream:
            while self.offset < self._size and (
                data := stream.readline(min(RECORD_BYTES + 1, self._size - self.offset))
            ):
                number, ended = self.line + 1, data.endswith(b"\n")
                refuse_past(len(data), RECORD_BYTES, f"line {number}")
                refuse_past(number, RECORDS, "its number of lines")
                record = parse(data, f"line {number}") if data.strip() else None
                if record is None and not ended:  # the host is still writing it
                    return
                self.offset += len(data)
                if ended:
                    self.line = number
                if data.strip():
                    yield number, record

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with self._path.open("rb") as file:
            head = file.read(4096)
            file.seek(self.offset)
            if head.startswith(_ZSTANDARD):
                self.resumable, self._size = False, sum(map(len, inflated(file, DECOMPRESSED_BYTES)))
                file.seek(0)
                yield _inflating(file)
            elif not _has_plain_lines(head):
                refuse_past(self._size, NOTE_BYTES, "its size, for a file that is not in UTF-8,")
                data = decode(file.read(self._size)).encode(errors="replace")
                self.resumable, self._size = False, len(data)
                yield io.BytesIO(data)
            else:
                yield file


def _has_plain_lines(head: bytes) -> bool:
    """Whether the byte 10 ends each line. It does not in UTF-16, or with the old Mac's line endings."""
    wide = str(encoding_of(head)).upper().startswith(("UTF-16", "UTF-32"))
    return not wide and (b"\n" in head or b"\r" not in head[:-1])


def column_text(value: object) -> str:
    """A value from SQLite, whose text is always UTF-8."""
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def parse(data: bytes, where: str) -> Record | None:
    """None for anything but a JSON object."""
    try:
        record = _loads(data)
    except RecursionError:
        record, depth = None, JSON_DEPTH + 1
    else:
        depth = _depth(record) if len(data) > 2 * JSON_DEPTH else 0
    refuse_past(depth, JSON_DEPTH, f"the nesting of {where}")
    return record if isinstance(record, dict) else None


def inflated(file: BinaryIO, limit: int) -> Iterator[bytes]:
    import zstandard

    stream, total = _inflating(file), 0
    try:
        while chunk := stream.read(MIB):
            refuse_past(total := total + len(chunk), limit, "its decompressed size")
            yield chunk
    except zstandard.ZstdError as error:
        raise DamagedError(f"its compression is damaged ({error})") from None
    finally:
        stream.detach()


def _inflating(file: BinaryIO) -> io.BufferedReader:
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    return io.BufferedReader(reader)


def _loads(data: bytes) -> object:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        if b"{" not in data:
            return None
    try:  # a BOM, a legacy encoding, or half of a surrogate pair, as JavaScript leaves when it cuts a string
        return json.loads(decode(data.strip(b"\0")), strict=False)
    except (ValueError, UnreadableError):
        return None


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth
