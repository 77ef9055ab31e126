"""Model-labelled conversations, in which marks surround the sentences that matter. See docs/training.md."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from neonsoul.core.text import words

_MARK = re.compile(
    r"\{\{(?:(\w\d+) (global|project)(?: (replaces|closes|repeats|beside) (\w\d+))?: )?(.*?)\}\}"
    r"|\(\((.*?)\)\)|\[\[(.*?)\]\]"
)


@dataclass(frozen=True)
class Mark:
    text: str
    id: str = ""
    scope: str = ""
    link: str = ""
    earlier: str = ""
    optional: bool = False  # a habit or an aim: right to keep, and no fault to miss
    framed: bool = False  # it is play, or for one occasion, and must not be kept

    def covers(self, sentence: str) -> bool:
        mine, theirs = " ".join(words(self.text)), " ".join(words(sentence))
        return bool(theirs) and (mine in theirs or theirs in mine)


@dataclass
class Talk:
    day: str
    project: str
    turns: list[tuple[str, str]] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)

    def write(self, path: Path) -> Path:
        """As Claude Code would."""
        records = (
            {"type": role, "uuid": f"{path.stem}-{number}", "sessionId": path.stem}
            | {"timestamp": f"{self.day}T09:{number:02}:00Z", "message": {"role": role, "content": text}}
            for number, (role, text) in enumerate(self.turns)
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
        return path


def read_talks(path: Path) -> list[Talk]:
    talks: list[Talk] = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            talks.append(Talk(line[2:12], line[13:].strip()))
        elif line.startswith(("U:", "A:")):
            plain = _MARK.sub(lambda mark: mark[5] or mark[6] or mark[7], line[2:].strip())
            talks[-1].turns.append(("user" if line[0] == "U" else "assistant", plain))
            talks[-1].marks += [
                Mark(text or other or framed, name, scope, link, earlier, bool(other), bool(framed))
                for name, scope, link, earlier, text, other, framed in _MARK.findall(line)
            ]
    return talks


def share(hits: int, total: int) -> str:
    return f"{hits}/{total} = {hits / max(total, 1):.2f}"
