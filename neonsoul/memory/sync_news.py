"""What the agent is told about syncs: a timeline, two feelings that rise a little and fade, and notices."""

from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from neonsoul.core.clock import DAY, HOUR, now
from neonsoul.core.text import counted, digest
from neonsoul.store.atomic import append_line, read_if_present
from neonsoul.store.versioned import read_json_lines

TIMELINE, _TOLD = ".neon-soul/memory/timeline.jsonl", ".neon-soul/memory/timeline.told"
NOTICES = ".neon-soul/memory/sync-notices.jsonl"
_RISE = {"curiosity": 0.05, "longing": 0.03}  # with each entry
_HIGHEST, _HALF_LIFE = 0.3, 6 * HOUR
SHOWN_FOR, _MOST_SHOWN = 3 * DAY, 3


class SyncArrival(Struct, frozen=True):
    time: int
    body: str
    changes: int
    version: int = 1

    def __str__(self) -> str:
        moment = datetime.fromtimestamp(self.time / 1000, UTC)
        return f"{moment:%Y-%m-%d %H:%M} soul sync: {counted(self.changes, 'change')} from {self.body}"


class Notice(Struct, frozen=True, omit_defaults=True):
    """What a sync needs the owner to know. With neither `copy` nor `until`, it holds until the next sync."""

    text: str
    copy: str = ""  # it holds for as long as this file exists
    until: int = 0


def notices(root: Path) -> list[Notice]:
    """Those that still hold."""
    written = read_json_lines(root / NOTICES, Notice)
    return [notice for notice in written if (root / notice.copy).exists() and not 0 < notice.until < now()]


def add_to_timeline(root: Path, entry: SyncArrival) -> None:
    append_line(root / TIMELINE, msgspec.json.encode(entry))


def timeline(root: Path) -> list[SyncArrival]:
    return read_json_lines(root / TIMELINE, SyncArrival, last=200)


def feelings(root: Path, at: int) -> dict[str, float]:
    """How far each is above its usual level."""
    weight = sum(0.5 ** ((at - entry.time) / _HALF_LIFE) for entry in timeline(root) if entry.time <= at)
    return {name: round(min(rise * weight, _HIGHEST), 3) for name, rise in _RISE.items()}


def is_news(root: Path) -> bool:
    """Whether something arrived, or needs the owner, since the agent was last told."""
    return _news(root) != (read_if_present(root / _TOLD) or b"")


def section(root: Path) -> str:
    recent = [entry for entry in timeline(root) if now() - entry.time < SHOWN_FOR][-_MOST_SHOWN:]
    if is_news(root):
        (root / _TOLD).write_bytes(_news(root))
    lines = []
    if recent:
        felt = ", ".join(f"{name} +{value:.2f}" for name, value in feelings(root, now()).items())
        opening = "Soul sync (perception). This agent also lives in other bodies, and nothing needs doing about it:"
        lines += [opening, *(f"- {entry}" for entry in recent), f"- Felt since: {felt}"]
    if waiting := notices(root):
        lines.append(f"Tell the user about these, from `neon-soul sync status` ({len(waiting)} in all):")
        lines += [f"- {notice.text}" for notice in waiting[-_MOST_SHOWN:]]
    return "\n".join(lines)


def _news(root: Path) -> bytes:
    arrived = str((root / TIMELINE).stat().st_size) if (root / TIMELINE).exists() else ""
    return "".join([arrived, *(digest(notice.text) for notice in notices(root))]).encode()
