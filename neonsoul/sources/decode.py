"""Bytes to text, as people's editors save it."""

import codecs
import re

from neonsoul.core.errors import UnreadableError
from neonsoul.core.text import visible

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_STRAY = 20  # a zero in so many bytes is damage; more is UTF-16, or no text
_LEGACY = ["cp1252", "gb18030", "big5", "cp932", "euc_jp", "cp949", "cp1251"]


def decode(data: bytes) -> str:
    """The text, with every line ending made a newline."""
    return _characters(data).replace("\r\n", "\n").replace("\r", "\n")


def cleaned(text: str) -> str:
    """Without a terminal's colour codes and invisible characters, and with plain spaces and line endings."""
    return visible(_COLOUR.sub("", text)).replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")


def _characters(data: bytes) -> str:
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    data = data.rstrip(b"\0") if data.endswith(b"\0\0") else data  # a crash can pad a file with zeros
    if _STRAY * data.count(b"\0") > len(data) or (b"\0" in data and "\ufffd" in data.decode("utf-8", "replace")):
        return _guess(data, ["utf_16_le", "utf_16_be"])
    text = data.decode("utf-8", "replace")
    broken = text.count("\ufffd")
    intact = len(text) - len(text.encode("ascii", "ignore")) - broken
    return text if broken <= intact // 4 or text.find("\ufffd") == len(text) - 1 else _guess(data, _LEGACY)


def _guess(data: bytes, encodings: list[str]) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=encodings)
    # Western text has lone high bytes among ASCII letters, which the multi-byte encodings would also accept.
    western = [
        m for m in matches if "cp1252" in m.could_be_from_charset and 10 * sum(b > 127 for b in data) < len(data)
    ]
    best = western[0] if western else matches.best()
    if best is None:
        raise UnreadableError("not text in a known encoding; save it as UTF-8")
    return str(best)
