"""What the agent is told when a conversation starts. It is read from the files, so an edit holds at once."""

import re
from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial
from pathlib import Path

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.redact import redact
from neonsoul.core.text import digest, stems, visible, words
from neonsoul.core.vocabulary import Stance
from neonsoul.memory import sync_news
from neonsoul.memory.carried import Line, line_of
from neonsoul.memory.ledger import LISTS, brief, parse_ledger
from neonsoul.memory.persona import PersonaStore, assertiveness
from neonsoul.memory.persona.blocks import Item, source_of
from neonsoul.memory.persona.projects import Project
from neonsoul.memory.persona.reading import read_text, without_front_matter
from neonsoul.memory.persona.telling import Telling, cut, size
from neonsoul.memory.values import load_users
from neonsoul.store import hook_log
from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import FOLDER, STATE, Workspace

# In bytes of UTF-8. Claude Code passes on 10,000 characters, and Codex about 2,500 tokens at four bytes each.
CAP = 9000
_PERSONALITY, _SOUL, _BRIEF = 3000, 2400, 800
_SHORTEST_PERSONALITY = 1000
_INSTRUCTIONS = "## Standing instructions"
_TAG = "persona_context"  # readers of transcripts drop this element, so that nothing in it is learned again
_MARKUP = re.compile(r"<!--.*?-->| ?\[↗\]\([^)\s]*\)", re.DOTALL)


def start_context(
    store: PersonaStore,
    project: Project,
    conversation: str = "",
    hints: str = "",
    *,
    with_personality: bool = True,
    carried: Set[Line] = frozenset(),
) -> str:
    """A part that can't be read is logged and left out, and so is a line that the host's own files have `carried`.

    The brief and the personality give way to the user's own rules.
    """
    character = _tried(lambda: cut(personality(store), _PERSONALITY)) if with_personality else ""
    level = _tried(lambda: str(assertiveness.current(store, conversation))) if store.personality.exists() else ""
    soul, news = _tried(partial(_soul, store, carried)), _tried(partial(sync_news.section, store.root))
    about = _tried(lambda: cut(_brief(store), _BRIEF))

    def with_items() -> str:
        in_soul = _in_soul(store, soul, carried)

        def is_known(item: Item) -> bool:
            return (bool(carried) and line_of(item.text) in carried) or bool(in_soul and in_soul(item))

        telling = Telling(store, project, hints, is_known if carried or in_soul else None)
        texts = [character, level, soul, about, news]
        if (wanted := telling.room_for_own_rules(CAP)) > _room_after(texts):
            texts = [character, level, soul, news]
            texts[0] = cut(character, max(size(character) + _room_after(texts) - wanted, _SHORTEST_PERSONALITY))
        return wrapped(*texts, telling.text(_room_after(texts)))

    return _tried(with_items) or wrapped(character, level, soul, about, news)


def _room_after(texts: Sequence[str]) -> int:
    return CAP - size(wrapped(*texts, " "))


def _in_soul(store: PersonaStore, soul: str, carried: Set[Line]) -> Callable[[Item], bool] | None:
    """Whether an item is one of the standing instructions that the agent is told already."""
    if _INSTRUCTIONS not in soul and not (carried and (store.root / FOLDER / STATE).exists()):
        return None
    from neonsoul.store import state_files

    try:
        state, told = state_files.load(store.root / FOLDER).state, " ".join(words(soul))
    except WorkspaceError:
        return None
    given = {p.key: p.text for p in state.principles if " ".join(words(p.text)) in told or line_of(p.text) in carried}
    said = [
        (
            {f"{at.file}#L{at.line}" for at in s.places},
            " ".join(words(s.text)),
            stems(f"{s.lesson} {given[link.principle]}"),
        )
        for s in state.signals
        for link in s.links
        if link.instructs and link.principle in given and link.stance is Stance.ASSERT
    ]
    every_stem = set[str]().union(*(rule for *_, rule in said))

    def is_known(item: Item) -> bool:
        if not 0 < len(own := stems(item.text)) < 2 * len(own & every_stem):
            return False
        source, plain = source_of(item), " ".join(words(item.text))
        return any((source in lines or plain in text) and len(own) < 2 * len(own & rule) for lines, text, rule in said)

    return is_known


def context_beside(store: PersonaStore, project: Project, workspace: Path, loaded: Iterable[str]) -> str:
    """For an agent that has a character and a memory of its own, in the `loaded` files of its workspace."""
    texts = ((read_if_present(workspace / name) or b"").decode(errors="replace") for name in loaded)
    lines = {tuple(words(line)) for text in texts for line in _MARKUP.sub("", text).splitlines()}

    def is_known(item: Item) -> bool:
        parts = item.text.split(": ")  # a migrated item starts with its headings
        return any(tuple(words(" ".join(parts[first:]))) in lines for first in range(len(parts)))

    told = [_tried(lambda: cut(_brief(PersonaStore(workspace)) or _brief(store), _BRIEF))]
    told += [_tried(partial(sync_news.section, root)) for root in dict.fromkeys([workspace, store.root])]
    return wrapped(*told, _tried(lambda: Telling(store, project, "", is_known).text(_room_after(told))))


def wrapped(*parts: str) -> str:
    text = re.sub(f"<(?=/?{_TAG})", "‹", visible("\n\n".join(filter(None, parts))), flags=re.IGNORECASE)
    return text and f"<{_TAG}>\n{text}\n</{_TAG}>"


def personality(store: PersonaStore) -> str:
    return _plain(store, store.personality.name)


def _soul(store: PersonaStore, carried: Set[Line]) -> str:
    """The owner's standing instructions get room first, in whole lines, however long the text above them is."""
    lines = _not_carried(_plain(store, "SOUL.md").split("\n"), carried)
    start = lines.index(_INSTRUCTIONS) if _INSTRUCTIONS in lines else len(lines)
    end = next((n for n in range(start + 1, len(lines)) if lines[n].startswith(("#", "[Provenance"))), len(lines))
    given = "\n".join(lines[start:end]).strip()
    while size(given) > _SOUL:
        given = given.rpartition("\n")[0]
    rest = "\n".join([*lines[:start], *lines[end:]]).strip()
    return "\n\n".join(filter(None, (cut(rest, max(_SOUL - size(given), _BRIEF)), given)))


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
    (ledger, flaw), covered = parse_ledger(data), set(store.bookkeeping().covered)
    if flaw:
        hook_log.record("session-start", f"{_ledger_path(store)} is not valid ({flaw}); mend it there")
    if not ledger:
        return ""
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
    text = without_front_matter(read_text(store.root / name))
    return re.sub(r"\n\s*\n", "\n\n", redact(visible(_MARKUP.sub("", text)))).strip()


def _tried(part: Callable[[], str]) -> str:
    try:
        return part()
    except Exception as error:  # noqa: BLE001 (whatever it is, the other parts still help)
        hook_log.record("session-start", error)
        return ""
