"""The hand-written files that a host loads beside the soul. They are no evidence, and are not to be repeated."""

from collections.abc import Iterable

from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage
from neonsoul.core.text import digest
from neonsoul.sources.source import read_bytes
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace

NAMES = ("SOUL.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_LONGEST = 60_000  # characters. No host loads more


def hand_written(workspace: Workspace, names: Iterable[str]) -> dict[str, str]:
    """The text outside the generated part of each of these files that has any."""
    found = {}
    for name in names:
        try:
            data = read_bytes(path) if workspace.holds(path := workspace.path(name)) else b""
        except UnreadableError:
            continue
        if text := SoulFile.parse(data).own_text.strip()[:_LONGEST]:
            found[name] = text
    return found


def written_digest(texts: dict[str, str]) -> str:
    return digest(*(word for name, text in texts.items() for word in (name, *text.split()))) if texts else ""


def written_passages(texts: dict[str, str]) -> list[Passage]:
    from neonsoul.sources.notes import read_note
    from neonsoul.sources.reading import Reading

    passages = []
    for name, text in texts.items():
        read_note(text, reading := Reading(name, terse=True))
        passages += reading.passages
    return list({passage.key: passage for passage in passages}.values())
