"""SOUL.md as the user's text around one generated part. The user's text survives byte for byte."""

import codecs
import re
from dataclasses import dataclass, replace
from pathlib import Path

from neonsoul.core.text import digest
from neonsoul.store.atomic import read_if_present

START = "<!-- neon-soul:start (generated; write your own text outside these markers) -->"
_START = re.compile(r"<!-- neon-soul:start\b[^>\n]*-->[ \t]*\r?\n?")
_END = re.compile(r"<!-- neon-soul:end\b ?(\w*) ?-->[ \t]*\r?\n?")
_CONFLICT = re.compile(r"(?ms)^<{7} [^\n]*\n(.*?)(?:^\|{7} .*?)?^={7}\r?\n(.*?)^>{7} [^\n]*\n?")
_BOMS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def seal_of(body: str) -> str:
    """The checksum in the end marker. It ignores what git and editors do to white space."""
    return digest(*body.split(), size=10) if body else ""


@dataclass(frozen=True)
class SoulFile:
    before: str = ""
    generated: str = ""  # with its markers
    after: str = ""
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: Path) -> "SoulFile":
        return cls.parse(read_if_present(path) or b"")

    @classmethod
    def parse(cls, data: bytes) -> "SoulFile":
        encoding = _BOMS.get(data[:2], "utf-8") if len(data) % 2 == 0 else "utf-8"
        text = data.decode(encoding, _errors(encoding))
        starts, ends = list(_START.finditer(text)), list(_END.finditer(text))
        if len(starts) == len(ends) == 1 and starts[0].end() <= ends[0].start():
            first, last = starts[0].start(), ends[0].end()
            return cls(text[:first], text[first:last], text[last:], encoding)
        return cls(text, encoding=encoding)

    @property
    def body(self) -> str:
        return _END.sub("", _START.sub("", self.generated)).replace("\r\n", "\n")

    @property
    def own_text(self) -> str:
        return self.before + self.after

    @property
    def own_lines(self) -> str:
        """The user's text on its true line numbers."""
        return self.before + "\n" * self.generated.count("\n") + self.after

    @property
    def own_digest(self) -> str:
        return digest(self.own_lines.replace("\r", "").rstrip())

    @property
    def stray_marker(self) -> bool:
        return bool(_START.search(self.own_text) or _END.search(self.own_text))

    @property
    def edited(self) -> bool:
        end = _END.search(self.generated)
        return end is not None and end[1] != seal_of(self.body)

    @property
    def odd_start(self) -> bool:
        """Whether words were put inside the first marker, where no checksum sees them."""
        return bool(self.generated) and self.generated.split("-->")[0].split() != START.split()[:-1]

    @property
    def conflicted(self) -> bool:
        """Whether a merge has left git's markers in the generated part, or around a marker of ours."""
        if self.generated:
            whole, start = self.before + self.generated + self.after, len(self.before)
            hunks = _CONFLICT.finditer(whole)
            return any(hunk.start() < start + len(self.generated) and hunk.end() > start for hunk in hunks)
        return self.stray_marker and bool(_CONFLICT.search(self.before))

    def sides(self) -> tuple["SoulFile", ...]:
        """The file with our side of every conflict, and with theirs."""
        whole = self.before + self.generated + self.after
        texts = (_CONFLICT.sub(side, whole) for side in (r"\1", r"\2"))
        return tuple(SoulFile.parse(SoulFile(text, encoding=self.encoding).to_bytes()) for text in texts)

    def with_body(self, body: str) -> "SoulFile":
        """The same file with a new generated part, or with none if the body is empty."""
        return self.with_generated(body and f"{START}\n{body}<!-- neon-soul:end {seal_of(body)} -->\n")

    def with_generated(self, generated: str) -> "SoulFile":
        newline = "\r\n" if "\r\n" in self.before + self.generated + self.after else "\n"
        before = self.before
        if generated and not self.generated and before.strip("\ufeff"):
            before += newline if before.endswith("\n") else 2 * newline
        elif self.generated and not generated and not self.after and before.endswith(2 * newline):
            before = before.removesuffix(newline)
        return replace(self, before=before, generated=generated.replace("\r\n", "\n").replace("\n", newline))

    def mended(self, body: str) -> "SoulFile":
        """The file with lost markers put back, if the known generated text still stands in it unchanged."""
        if self.generated or not body:
            return self
        text = _END.sub("", _START.sub("", self.before))
        found = re.search(r"\s+".join(map(re.escape, body.split())) + r"[ \t]*\r?\n?", text)
        if not found:
            return self
        return SoulFile(text[: found.start()], found[0], text[found.end() :], self.encoding).with_body(body)

    def to_bytes(self) -> bytes:
        return (self.before + self.generated + self.after).encode(self.encoding, _errors(self.encoding))


def _errors(encoding: str) -> str:
    """The handler under which any bytes survive decoding and encoding."""
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"
