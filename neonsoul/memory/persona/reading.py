"""The text of the store's files, however an editor saved them."""

import re
from contextlib import suppress
from pathlib import Path

from neonsoul.core.decoding import cleaned, decode, encoding_of
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.text import blank_lines

_LONGEST = 100_000  # bytes of a personality or a soul
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_LINK = "[↗]"
_LOST_ARROW = re.compile(r"\[\?\](?=\([^)\s]*\) <!-- neon-soul )")  # an encoding that lacks it
# Only fields, with what is indented or listed under them. Text that follows a rule is no front matter.
_FRONT_MATTER = re.compile(
    r"\s*---[ \t\r]*\n(?:[\w-]+:.*\n(?:[ \t].*\n|- .*\n|\r?\n(?=[\w-]+:))*+)++---[ \t\r]*(?:\n|\Z)"
)
_RULE = re.compile(r" {0,3}([-*_=])(?: ?\1){2,}\s*")
_OTHER_BULLET = re.compile(r"\A(?:(?:[•·]|\d{1,3}\))[ \t]+|[-*+]\t+)")


def read_text(path: Path) -> str:
    """Of a file that we never write back. Empty if there is none."""
    try:
        return cleaned(decode(path.read_bytes()[:_LONGEST])) if path.is_file() else ""
    except UnreadableError as error:
        raise WorkspaceError(f"{path} is {error}") from None


def without_front_matter(text: str) -> str:
    return blank_lines(match[0]) + text[match.end() :] if (match := _FRONT_MATTER.match(text)) else text


def outlined(text: str) -> str:
    """Without front matter and rules, and with usual bullets. Each line keeps its number."""
    lines = without_front_matter(text.replace("\xa0", " ")).split("\n")
    for number, line in enumerate(lines):
        if not line.startswith("- ") or line.startswith("- - "):
            lines[number] = "" if _RULE.fullmatch(line) else _OTHER_BULLET.sub("- ", line)
    return "\n".join(lines)


def block_files(root: Path) -> list[Path]:
    """A link counts if it leads to a Markdown file, or to a folder of them."""
    paths = sorted({*(root / "blocks").rglob("*.md"), *(root / "blocks").glob("*/*.md")})
    return [
        path for path in paths if path.is_file() and path.resolve().suffix == ".md" and ".incoming" not in path.name
    ]


def block_text(path: Path) -> str:
    """Bytes that are no UTF-8 are kept as they are, so that writing the file back loses nothing."""
    data = path.read_bytes()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or data.rstrip(b"\0").count(0) > len(data) / 8:
        with suppress(UnreadableError):
            return decode(data).removeprefix("\ufeff")
    return re.sub(r"\r(?![\r\n]*\n)", "\n", data.decode("utf-8-sig", "surrogateescape").rstrip("\0"))


def legible(text: str) -> str:
    """An editor may have saved some lines in another encoding. Our link is in UTF-8, whatever it made of the words."""
    text = _LOST_ARROW.sub(_LINK, text) if "[?]" in text else text
    if not _RAW_BYTE.search(text):
        return text
    parts = [line.partition(_LINK) for line in text.split("\n")]
    raw = {own: own.encode(errors="surrogateescape") for own, _, _ in parts if _RAW_BYTE.search(own)}
    encoding = encoding_of(b"\n".join(raw.values())) or "utf-8"
    lines = ((raw[own].decode(encoding, "replace") if own in raw else own) + mark + link for own, mark, link in parts)
    return _RAW_BYTE.sub("\ufffd", "\n".join(lines))
