"""Where memory is in a workspace, and what a file's name says: its role, and which reader takes it."""

import os
import re
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from neonsoul.core.settings import Settings
from neonsoul.core.vocabulary import FileRole
from neonsoul.sources.hosts import HOSTS, SESSION_FORMATS
from neonsoul.sources.source import SourceKind
from neonsoul.sources.turns import Reader

NOTE_SUFFIXES = (".md", ".markdown", ".txt", ".text")
DATABASES = tuple(known.database for known in SESSION_FORMATS.values())
NOT_ENTERED = ("node_modules", "__pycache__", "tool-results", "subagents")
EXCLUDED = "excluded by the settings"
_LEARNINGS = ".learnings"
_TOP_NOTES = ("memory.md", "user.md")
_HOSTS_FOLDERS = [name for host in HOSTS.values() for name in host.memory_names]
_DERIVED = {"memory-events.jsonl", *(name for host in HOSTS.values() for name in host.derived_names)}
_READERS_GROUP = "neonsoul.readers"
_HOSTS_FILES = "|".join(Path(name).stem.lower() for host in HOSTS.values() for name in host.instruction_files)
_INSTRUCTIONS = re.compile(
    rf"(?:agents|identity|tools|heartbeat|bootstrap|personality|readme|license|{_HOSTS_FILES})\.\w+"
)
_ROLES = {
    FileRole.FEEDBACK: re.compile(r"feedback|correction|learnings/|反馈|反饋|纠正"),
    FileRole.PROFILE: re.compile(
        r"(?:^|/)(?:user|owner|human)(?:\.|[-_](?:role|info|notes))|(?:^|/|user.|owner.)profile\.|about.me\."
        r"|pr[eé]f[eé]ren|prefs|vorlieben|предпочт|偏好|喜好|好み|선호"
    ),
    FileRole.LONG_TERM: re.compile(r"(?:^|/)memory\.|rules|agreements|instructions|regeln|reglas|regras|правил|规则"),
}
_JSONL = re.compile(r".*\.jsonl(?:\.(?!json$|lock$|tmp$|md$|txt$)[^/]*)?", re.IGNORECASE)
_LIVE_OR_RESET = re.compile(r".*\.jsonl(?:\.reset\.[^/]*|\.zst)?")


def usual_places(root: Path) -> list[Path]:
    """What is read beside the memory folders: the hosts', a soul repository's and persona memory's."""
    names = {name.lower(): name for name in sorted(os.listdir(root))}  # noqa: PTH208 (only the names are wanted)
    wanted = [*dict.fromkeys(_HOSTS_FOLDERS), _LEARNINGS, *DATABASES]
    if ".soul-spec.json" in names or "agent.json" in names:
        wanted += ["journal", "notes"]
    if is_persona_store(root):
        wanted.append("blocks")
    tops = [path for path in sorted(root.iterdir()) if path.name.lower() in _TOP_NOTES]
    return [*tops, *(root / names[name] for name in wanted if name in names), *sorted(root.glob("users/*/USER.md"))]


def is_plain_folder(root: Path) -> bool:
    """Whether the workspace follows no host's layout, but has notes of its own at the top."""
    if (root / "memory").exists() or any(path.name != _LEARNINGS for path in usual_places(root)):
        return False
    names = (path.name.lower() for path in root.iterdir())
    return any(
        name.endswith(NOTE_SUFFIXES) and name != "soul.md" and not _INSTRUCTIONS.fullmatch(name) for name in names
    )


def kind_of(path: str) -> SourceKind | None:
    """By its absolute path. None if no built-in reader takes it."""
    lowered = path.lower()
    if lowered.endswith(NOTE_SUFFIXES):
        store, blocks, _ = path.rpartition(f"{os.sep}blocks{os.sep}")
        return SourceKind.BLOCK if blocks and is_persona_store(Path(store)) else SourceKind.NOTE
    name = lowered.rpartition(os.sep)[2]
    return SourceKind.DATABASE if name in DATABASES else SourceKind.JSONL if _JSONL.fullmatch(name) else None


def transcript_stem(name: str) -> str:
    """The part of a transcript's name that stays when it is moved, or its host adds a suffix."""
    return name.rpartition("/")[2].partition(".jsonl")[0]


def reader_for(path: Path) -> Reader | None:
    """One that another package adds. These are looked for only when no built-in reader takes a file."""
    readers = installed_readers()[0].values()
    return next(
        (r for r in readers if any(fnmatch(path.name.lower(), pattern.lower()) for pattern in r.patterns)), None
    )


@cache
def installed_readers() -> tuple[dict[str, Reader], dict[str, str]]:
    """The readers by name, and why each of the others could not be loaded."""
    from importlib.metadata import entry_points

    readers, broken = {}, {}
    for entry in sorted(entry_points(group=_READERS_GROUP), key=lambda entry: entry.name):
        try:
            reader = entry.load()
            reader = reader() if isinstance(reader, type) else reader
            if isinstance(reader.patterns, str) or not callable(reader.turns):
                raise TypeError("it needs a tuple `patterns` and a method `turns`")
            readers[entry.name] = reader
        except Exception as error:  # noqa: BLE001 (someone else's code must not stop the run)
            broken[entry.name] = f"{type(error).__name__}: {error}"
    return readers, broken


def is_persona_store(root: Path) -> bool:
    return (root / "personality.md").exists() or (root / "events" / "memory-events.jsonl").exists()


def is_note(name: str) -> bool:
    return name.lower().endswith(NOTE_SUFFIXES)


def role_of(name: str, declared_type: str) -> FileRole:
    """By the `type` in a note's front matter, else by its name and that of its folder."""
    if role := {"user": FileRole.PROFILE, "feedback": FileRole.FEEDBACK}.get(declared_type.lower()):
        return role
    tail = "/".join(name.lower().split("/")[-2:])
    return next((role for role, pattern in _ROLES.items() if pattern.search(tail)), FileRole.OTHER)


def why_skipped(name: str, kind: SourceKind, settings: Settings) -> str | None:
    *folders, file = name.lower().split("/")
    if not name.isprintable() and any(c < " " or "\ud800" <= c <= "\udfff" for c in name):
        return "its name is not valid text; rename it"
    if settings.excludes(name):
        return EXCLUDED
    if not _DERIVED.isdisjoint([*folders, file]):
        return "derived by the host"
    if file == "soul.md":
        return "a soul, not memory"
    if not folders and _INSTRUCTIONS.fullmatch(file):
        return "instructions, not memory"
    if ".incoming" in file:
        return "the losing side of a sync conflict"
    if kind is SourceKind.JSONL and (not _LIVE_OR_RESET.fullmatch(file) or ".checkpoint." in file):
        return "a deleted, backup or checkpoint transcript"
    return None
