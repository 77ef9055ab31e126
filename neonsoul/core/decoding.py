"""Bytes to text, however an editor saved them."""

import codecs
import re

from neonsoul.core.errors import UnreadableError
from neonsoul.core.text import visible

_COLOUR = r"\x1b\[[0-9;?]{0,40}[A-Za-z]"
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LEGACY = ("cp1252", "cp1251", "gb18030", "big5", "cp932", "euc-jp", "cp949")


def encoding_of(data: bytes) -> str | None:
    """The name of the codec, or None if the bytes are not text."""
    # A terminal's colour codes, and the zeros that a crash leaves at the end, would make text look binary.
    sample = re.sub(_COLOUR.encode(), b"", data).rstrip(b"\0")
    if _is_utf8(sample):
        return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    # A lone accent in a short text can pass for a Cyrillic letter, but Cyrillic comes in whole words.
    legacy = tuple(name for name in _LEGACY if name != "cp1251" or re.search(rb"[\xc0-\xff]{3}", sample))
    return chardet.detect(sample, max_bytes=len(data) + 1, include_encodings=_UNICODE + legacy)["encoding"]


def _is_utf8(data: bytes) -> bool:
    """Detectors rule UTF-8 out on one damaged byte, which would garble every other line of a note."""
    text = data.decode(errors="replace")
    damaged, wide = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    return "\0" not in text and 5 * damaged <= wide


def decode(data: bytes) -> str:
    """The text, with every line ending made a newline."""
    if not (encoding := encoding_of(data)):
        raise UnreadableError("not text in a known encoding; save it as UTF-8")
    return data.decode(encoding, "replace").rstrip("\0").replace("\r\n", "\n").replace("\r", "\n")


def cleaned(text: str) -> str:
    """Without a terminal's colour codes and invisible characters, and with plain spaces and line endings."""
    return visible(re.sub(_COLOUR, "", text)).replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")
