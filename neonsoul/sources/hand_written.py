"""The hand-written files that a host loads beside the soul. They are no evidence, and are not to be repeated."""

from collections.abc import Iterable

from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage
from neonsoul.core.text import digest
from neonsoul.sources.hosts import HOSTS
from neonsoul.sources.source import read_bytes
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace

HAND_WRITTEN_FILES = ("SOUL.md", "AGENTS.md", *(name for host in HOSTS.values() for name in host.instruction_files))
_LONGEST = 60_000  # characters. No host loads more


def read_hand_written(workspace: Workspace, names: Iterable[str]) -> dict[str, str]:
    """The text outside the generated part of each of these files that has any."""
    texts = {}
    for name in names:
        try:
            data = read_bytes(path) if workspace.holds(path := workspace.path(name)) else b""
        except UnreadableError:
            continue
        if text := SoulFile.parse(data).own_text.strip()[:_LONGEST]:
            texts[name] = text
    return texts


def hand_written_digest(texts: dict[str, str]) -> str:
    return digest(*(word for name, text in texts.items() for word in (name, *text.split()))) if texts else ""


def hand_written_passages(texts: dict[str, str]) -> list[Passage]:
    from neonsoul.sources.notes import read_note
    from neonsoul.sources.passages import Collector

    passages = []
    for name, text in texts.items():
        read_note(text, collector := Collector(name, terse=True))
        passages += collector.passages
    return list({passage.key: passage for passage in passages}.values())
