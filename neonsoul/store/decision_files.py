"""The owner's decisions: one Markdown file a day. Lines are only added, so links to them hold and git merges them."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import msgspec

from neonsoul.core.decisions import Decision, Subjects
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Place
from neonsoul.core.markup import escape, unescape
from neonsoul.core.text import one_line
from neonsoul.core.vocabulary import Act
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.versioned import check_version
from neonsoul.store.workspace import DECISIONS, Workspace

VERSION = 3
_WORDS = {
    Act.CONFIRM: "Confirmed",
    Act.ADOPT: "Adopted",
    Act.ADD: "Added",
    Act.ALLOW: "Allowed",
    Act.REJECT: "Rejected",
    Act.REWORD: "Reworded",
    Act.STRIKE: "Struck",
    Act.FORGET: "Forgot",
    Act.PURGE: "Purged",
    Act.ERASE: "Erased",
    Act.ANSWER: "Answered",
    Act.UNDO: "Undid",
}
_ACTS = {word: act for act, word in _WORDS.items()}
_LINE = re.compile(rf"- (?P<quote>({'|'.join(_ACTS)}) ?([^:<]*): ([^<]*?)) *<!-- (\{{.*\}}) -->\s*")
_VERSION = re.compile(r"<!-- neon-soul decisions, version (\d+)")


def load(workspace: Workspace) -> list[Decision]:
    found: list[Decision] = []
    for path in sorted((workspace.root / DECISIONS).rglob("*.md")):
        if path.is_symlink() or not path.is_file():
            raise WorkspaceError(f"{workspace.name(path)} is not a regular file; put the file itself there")
        found += parse(workspace.name(path), path.read_bytes())
    return found


def parse(name: str, data: bytes) -> Iterator[Decision]:
    text = data.decode("utf-8-sig", "replace")
    if version := _VERSION.search(text):
        check_version(name, int(version[1]), VERSION)
    for number, line in enumerate(text.split("\n"), 1):
        if not line.startswith("- "):
            continue
        try:
            yield _decision(name, number, line)
        except (msgspec.DecodeError, ValueError) as error:
            raise WorkspaceError(f"{name}:{number} is no decision ({error}); restore that line or delete it") from None


def append(workspace: Workspace, decisions: Sequence[Decision]) -> None:
    """The caller holds the lock."""
    day = datetime.now().astimezone().date()
    path = workspace.root / DECISIONS / f"{day}.md"
    attributes = path.with_name(".gitattributes")
    if not attributes.exists():
        write_atomically(attributes, b"*.md merge=union\n")
    heading = f"<!-- neon-soul decisions, version {VERSION} -->\n# The owner's decisions of {day}\n\n"
    before = read_if_present(path) or heading.encode()
    lines = "".join(f"{_line(decision)}\n" for decision in decisions)
    write_atomically(path, before.removesuffix(b"\n") + b"\n" + lines.encode())


def next_time(earlier: Sequence[Decision]) -> str:
    """The order of decisions is that of their times, so a new one comes after any that a faster clock stamped."""
    after = (datetime.fromisoformat(decision.about.at) + timedelta(milliseconds=1) for decision in earlier)
    return max([datetime.now(UTC), *after]).isoformat(timespec="milliseconds")


def rewrite(workspace: Workspace, decision: Decision) -> None:
    """Put a changed decision back on its line. The caller holds the lock."""
    assert decision.place is not None
    path = workspace.path(decision.place.file)
    lines = path.read_bytes().split(b"\n")
    lines[decision.place.line - 1] = _line(decision).encode()
    write_atomically(path, b"\n".join(lines))


def as_rewritten(decision: Decision) -> Decision:
    """A changed decision as it will be read from its line."""
    assert decision.place is not None
    return _decision(decision.place.file, decision.place.line, _line(decision))


def _decision(name: str, number: int, line: str) -> Decision:
    if not (match := _LINE.fullmatch(line)):
        raise ValueError("it lacks its verb, its sentence or its closing comment")
    _, word, note, text, about = match.groups()
    act, day = _ACTS[word], date.fromisoformat(Path(name).stem[:10])
    subjects = msgspec.json.decode(about, type=Subjects)
    if (at := datetime.fromisoformat(subjects.at)).tzinfo is None or not 2000 <= at.year < 3000:
        raise ValueError("its time has no zone, or an unlikely year")
    place = Place(
        name, number, number, f"review of {day}", one_line(text if act is Act.ANSWER else match["quote"]), day
    )
    return Decision(act, one_line(unescape(text)), subjects, unescape(note), place)


def _line(decision: Decision) -> str:
    about = msgspec.json.encode(decision.about).decode().replace("<", "\\u003c").replace(">", "\\u003e")
    label = f"{_WORDS[decision.act]} {escape(decision.note.replace(':', ' '))}".rstrip()
    return f"- {label}: {escape(decision.text)} <!-- {about} -->"
