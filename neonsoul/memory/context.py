"""What the agent is told when a conversation starts. It is read from the files, so an edit holds at once."""

import json
import re
from collections.abc import Callable, Iterable, Set
from functools import partial
from itertools import zip_longest
from pathlib import Path

from neonsoul.core.redact import redact
from neonsoul.core.text import digest, one_line, stems, visible, words
from neonsoul.memory import sync_news
from neonsoul.memory.carried import Line, line_of
from neonsoul.memory.ledger import LISTS, Ledger, brief
from neonsoul.memory.persona import PersonaStore, Project, assertiveness, queue
from neonsoul.memory.persona.blocks import Blocks, Item
from neonsoul.memory.values import load_users
from neonsoul.store import hook_log
from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import Workspace

# In bytes of UTF-8. Claude Code passes on 10,000 characters, and Codex about 2,500 tokens at four bytes each.
CAP = 9000
_PERSONALITY, _SOUL, _BRIEF, _ITEM = 3000, 2400, 800, 700
_INSTRUCTIONS = "## Standing instructions"
_TAG = "persona_context"  # readers of transcripts drop this element, so that nothing in it is learned again
_TITLES = {
    "thread": "Open threads",
    "decision": "Decisions",
    "preference": "Preferences",
    "fact": "Facts",
    "person": "People",
    "recent": "Said lately, and not yet consolidated",
}
_MARKUP = re.compile(r"\A\ufeff?---\r?\n.*?\n---|<!--.*?-->| ?\[↗\]\([^)\s]*\)", re.DOTALL)
_USUAL_BRANCHES = stems("main master develop trunk feature feat fix bugfix")


def start_context(
    store: PersonaStore,
    project: Project,
    conversation: str = "",
    hints: str = "",
    *,
    with_personality: bool = True,
    carried: Set[Line] = frozenset(),
) -> str:
    """A part that can't be read is logged and left out, and so is a line that the host's own files have `carried`."""
    parts: list[Callable[[], str]] = [
        lambda: _cut(personality(store), _PERSONALITY) if with_personality else "",
        lambda: str(assertiveness.current(store, conversation)) if store.personality.exists() else "",
        lambda: _soul(store, carried),
        lambda: _cut(_brief(store), _BRIEF),
        lambda: sync_news.section(store.root),
    ]
    texts = [text for part in parts if (text := _tried(part))]
    room = CAP - _size(wrapped(*texts, "")) - 150
    known = (lambda item: line_of(item.text) in carried) if carried else None
    return wrapped(*texts, _tried(partial(memory_section, store, project, hints, room, known)))


def context_beside(store: PersonaStore, project: Project, workspace: Path, loaded: Iterable[str]) -> str:
    """For an agent that has a character and a memory of its own, in the `loaded` files of its workspace."""
    texts = ((read_if_present(workspace / name) or b"").decode(errors="replace") for name in loaded)
    lines = {tuple(words(line)) for text in texts for line in _MARKUP.sub("", text).splitlines()}

    def is_known(item: Item) -> bool:
        parts = item.text.split(": ")  # a migrated item starts with its headings
        return any(tuple(words(" ".join(parts[first:]))) in lines for first in range(len(parts)))

    told = [_tried(lambda: _cut(_brief(store), _BRIEF))]
    told += [_tried(partial(sync_news.section, root)) for root in dict.fromkeys([workspace, store.root])]
    room = CAP - _size(wrapped(*told, "")) - 150
    return wrapped(*told, _tried(partial(memory_section, store, project, "", room, is_known)))


def wrapped(*parts: str) -> str:
    text = re.sub(f"<(?=/?{_TAG})", "‹", visible("\n\n".join(filter(None, parts))), flags=re.IGNORECASE)
    return text and f"<{_TAG}>\n{text}\n</{_TAG}>"


def personality(store: PersonaStore) -> str:
    return _plain(store, store.personality.name)


def chosen(
    store: PersonaStore, project: Project, hints: str, room: int, is_known: Callable[[Item], bool] | None = None
) -> tuple[dict[str, list[Item]], int]:
    """The items that fit, by section, and how many do not. Sections take turns, so none crowds the others out."""
    sections: dict[str, list[Item]] = {name: [] for name in _TITLES}
    items, scope, pending = Blocks(store.root).items, ("", *project.keys), queue.queued(store)
    for queued in pending:
        if queued.confidence >= queue.SURE and queued.replaces != queued.id:
            items.pop(queued.replaces, None)
    wanted = stems(f"{project.branch} {hints}") - _USUAL_BRANCHES

    def worth(item: Item) -> tuple[int, bool, str, int]:
        return sum(stem in item.text.casefold() for stem in wanted), not item.day, item.day, item.line

    for item in sorted((item for item in items.values() if item.project in scope), key=worth, reverse=True):
        if not (is_known and is_known(item)):
            sections[item.kind].append(item)
    recent = (
        c for c in reversed(pending) if c.stage == "noticed" or (c.stage == "new" and c.confidence >= queue.DURABLE)
    )
    sections["recent"] = list({c.id: c.item() for c in recent if c.project in scope and c.id not in items}.values())
    shown: dict[str, list[Item]] = {name: [] for name in _TITLES}
    room -= sum(len(title) + 5 for title in _TITLES.values())
    for row in zip_longest(*sections.values()):
        for name, next_item in zip(sections, row, strict=True):
            if next_item and (size := _size(_line(next_item)) + 1) <= room:
                shown[name].append(next_item)
                room -= size
        if room < 60:
            break
    return shown, sum(map(len, sections.values())) - sum(map(len, shown.values()))


def memory_section(
    store: PersonaStore, project: Project, hints: str, room: int, is_known: Callable[[Item], bool] | None = None
) -> str:
    opening = f"Notes from earlier conversations with this user, for {project.keys[0]}. They may be out of date."
    shown, more = chosen(store, project, hints, room - len(opening), is_known)
    parts = ["\n".join([f"{_TITLES[name]}:", *map(_line, items)]) for name, items in shown.items() if items]
    if parts and more:
        parts.append(f"{more:,} more can be searched with `neon-soul recall QUERY`.")
    return "\n\n".join([opening, *parts]) if parts else ""


def _line(item: Item) -> str:
    day = f" ({item.day})" if item.day else ""
    replaced = f"; this replaced: {redact(one_line(item.replaces))}" if item.replaces else ""
    return _cut(f"- {item.redacted}{day}{replaced}", _ITEM)


def _soul(store: PersonaStore, carried: Set[Line]) -> str:
    """The owner's standing instructions get room first, in whole lines, however long the text above them is."""
    lines = _not_carried(_plain(store, "SOUL.md").split("\n"), carried)
    start = lines.index(_INSTRUCTIONS) if _INSTRUCTIONS in lines else len(lines)
    end = next((n for n in range(start + 1, len(lines)) if lines[n].startswith(("#", "[Provenance"))), len(lines))
    given = "\n".join(lines[start:end]).strip()
    while _size(given) > _SOUL:
        given = given.rpartition("\n")[0]
    rest = "\n".join([*lines[:start], *lines[end:]]).strip()
    return "\n\n".join(filter(None, (_cut(rest, max(_SOUL - _size(given), _BRIEF)), given)))


def _not_carried(lines: list[str], carried: Set[Line]) -> list[str]:
    """A heading stays as long as a line under it does."""
    kept: list[str] = []
    for line in reversed(lines):
        heads_a_line = line.startswith("#") and not next(filter(None, reversed(kept)), "#").startswith("#")
        if heads_a_line or not (line_of(line) in carried or (carried and line.startswith("[Provenance"))):
            kept.append(line)
    return kept[::-1]


def _brief(store: PersonaStore) -> str:
    """Without what came from the hooks' own conversations: for that the blocks speak, as the user has edited them."""
    if not (data := read_if_present(_ledger_path(store))):
        return ""
    ledger, covered = Ledger.from_json(json.loads(data)), set(store.bookkeeping().covered)
    for name in LISTS:
        ledger.texts(name)[:] = [text for text in ledger.texts(name) if digest(text, size=8) not in covered]
    if covered:
        ledger.growth_notes.clear()
    return brief(ledger)


def _ledger_path(store: PersonaStore) -> Path:
    if (plain := store.root / "soul_ledger.json").exists() or not any(store.root.glob("soul_ledger_*.json")):
        return plain

    # It is slow to load, and most stores have one user.
    from neonsoul.memory.ledger.files import path_of

    return path_of(workspace := Workspace.find(store.root), load_users(workspace).default)


def _plain(store: PersonaStore, name: str) -> str:
    text = (store.root / name).read_bytes()[:100_000].decode(errors="replace") if (store.root / name).is_file() else ""
    return re.sub(r"\n\s*\n", "\n\n", redact(visible(_MARKUP.sub("", text)))).strip()


def _cut(text: str, limit: int) -> str:
    data = visible(text).encode()
    return text if len(data) <= limit else data[: limit - 4].decode(errors="ignore").rstrip() + "…"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _tried(part: Callable[[], str]) -> str:
    try:
        return part()
    except Exception as error:  # noqa: BLE001 (whatever it is, the other parts still help)
        hook_log.record("session-start", error)
        return ""
