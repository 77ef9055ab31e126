"""The files that the owner writes by hand: the rules that a host loads beside the soul, and who is who."""

import re
from collections.abc import Iterable

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage, People
from neonsoul.core.redact import redact
from neonsoul.core.settings import Settings
from neonsoul.core.text import digest, one_line
from neonsoul.sources.hosts import HOSTS
from neonsoul.sources.source import read_bytes
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace

HAND_WRITTEN_FILES = ("SOUL.md", "AGENTS.md", *(name for host in HOSTS.values() for name in host.instruction_files))
_LONGEST = 60_000  # characters. No host loads more
IDENTITY = "IDENTITY.md"
NAMING_FILES = {IDENTITY: "the agent", "USER.md": "the owner", "memories/USER.md": "the owner"}
_HEAD = 20_000  # characters
_NAME = re.compile(
    r"^[-* ]*(?:(?:preferred |nick)?name|what to call (?:them|her|him)|owner|nombre|nome|nom|naam|имя|ім'я"
    r"|姓名|名字|称呼|稱呼|名前|呼び方|이름|호칭)[* ]*[:：][* ]*(?:(?:Dra?|Mrs?|Ms|Prof|Sra?)\. )?"
    r"([^\n(（,，;.。*_—–]{1,40})",
    re.IGNORECASE | re.MULTILINE,
)
_OR = re.compile(r" or | ?/ ?|、")
_TITLE = re.compile(
    r"\A\s*# (?:USER(?:\.md)? *[-–—:] *|User: |About )?"
    r"(?!(?i:user|owner|about|my|the|your|human|profile|notes?|identity|who)\b)"
    r"([A-Z][a-zà-ž]+(?: [A-Z][\w'-]+){0,2})[ \r]*$",
    re.MULTILINE,
)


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


def find_people(workspace: Workspace, settings: Settings) -> People:
    names = {file: _names(workspace, file) for file in NAMING_FILES if not settings.excludes(file)}
    agent = names.get(IDENTITY)
    named = names.get("USER.md") or names.get("memories/USER.md") or []
    return People(agent[0] if agent else "", tuple(dict.fromkeys([*settings.owners, *named[:4]])))


def stand_ins(workspace: Workspace, files: Iterable[str]) -> dict[str, str]:
    """Each name that these files give, with what to say in its place."""
    return {name: NAMING_FILES[file] for file in files for name in _names(workspace, file)}


def _names(workspace: Workspace, file: str) -> list[str]:
    path = workspace.root / file
    try:
        text = decode(read_bytes(path)) if workspace.holds(path) else ""
    except UnreadableError:
        return []
    text = redact(text[:_HEAD])
    forms = (form for found in _NAME.findall(text) or _TITLE.findall(text) for form in _OR.split(found))
    return [name for form in forms if (name := one_line(form).strip("\"'“”「」«»"))]


def without_names(text: str, people: People) -> str:
    """The text in the first person. Most notes name the owner or the agent, so by a name any two would seem alike."""
    pattern = _name_pattern([*people.owners, people.agent])
    if not pattern or re.fullmatch(pattern, text.strip(), re.IGNORECASE):
        return text
    return re.sub(rf"{pattern}(['’]s)?", lambda name: "my" if name[1] else "I", text, flags=re.IGNORECASE)


def with_stand_in(text: str, names: Iterable[str], stand_in: str) -> str:
    return re.sub(pattern, stand_in, text) if (pattern := _name_pattern(names)) else text


def _name_pattern(names: Iterable[str]) -> str:
    """It matches each name and its first word, or is empty."""
    forms = {part for name in names for part in (name, *name.split()[:1]) if part}
    either = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return rf"(?<![a-zа-я])(?:{either})(?![a-zа-я])" if forms else ""
