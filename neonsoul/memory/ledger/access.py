"""Reading, writing and forgetting, as the API and the commands offer them, and the brief."""

from msgspec import Struct

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, one_line, words
from neonsoul.memory.ledger import files
from neonsoul.memory.ledger.shape import STYLE, Ledger, validated
from neonsoul.memory.ledger.trimming import trim
from neonsoul.memory.users import UNKNOWN
from neonsoul.store.workspace import Workspace

_BRIEF_CHARACTERS = 1500
_BRIEF_LISTS = {
    "dislikes": "Dislikes",
    "responds_well_to": "Responds well to",
    "traits": "Traits",
    "core_drives": "After",
    "growth_notes": "Lately",
}


class LedgerForgotten(Struct, frozen=True, kw_only=True):
    user: str
    entries: int
    memories: int
    written: bool


def open_book(workspace: Workspace, user: str | None, display_name: str | None = None) -> files.Book:
    with files.memory_lock(workspace):
        return files.load(workspace, user, display_name)


def write(workspace: Workspace, value: object, user: str | None) -> bool:
    try:
        ledger = validated(value)
    except ValueError as error:
        raise WorkspaceError(f"that is no ledger ({error}); nothing was written") from None
    with files.memory_lock(workspace):
        named = ledger["user_id"] if ledger["user_id"] != UNKNOWN else None
        if user and named and user != named:
            raise WorkspaceError(f"that is the ledger of {named!r}, not of {user!r}; users are never merged")
        book = files.load(workspace, user)
        if named and book.user != named and (book.user != UNKNOWN or book.path.name != files.PLAIN):
            book = files.load(workspace, named)
        book.ledger = ledger | {"user_id": named or book.user}
        trim(book)
        return files.save(book)


def forget(workspace: Workspace, thing: str, user: str | None, progress: Progress) -> LedgerForgotten:
    from neonsoul.memory.absorb import drop_caches
    from neonsoul.memory.graph.store import open_graph
    from neonsoul.memory.ledger import forgetting

    if not words(thing):
        raise WorkspaceError("name the thing to forget in words")
    with files.memory_lock(workspace), open_graph(workspace) as graph:
        book = files.load(workspace, user)
        entries, memories = forgetting.forget(book, graph, thing, progress)
        drop_caches(workspace)
        return LedgerForgotten(user=book.user, entries=entries, memories=memories, written=files.save(book))


def brief(ledger: Ledger) -> str:
    """A few lines that tune an agent's tone, worded as facts. The newest entries of each kind come first."""
    style = ledger[STYLE]
    wants = [
        f"{value} {name}"
        for name, value in (("tone", style["preferred_tone"]), ("detail", style["detail_level"]))
        if value
    ]
    lists = {title: (style if name in style else ledger)[name][::-1] for name, title in _BRIEF_LISTS.items()}
    lines = [f"Prefers: {', '.join(wants)}."] * bool(wants)
    for shown in (5, 4, 3, 2, 1):
        rest = [
            f"{title}: {'; '.join(clip(text, 160) for text in found[:shown])}"
            for title, found in lists.items()
            if found
        ]
        if sum(map(len, rest)) <= _BRIEF_CHARACTERS:
            break
    about = f"About {clip(ledger['display_name'], 60)}, from earlier conversations (to act on, not to recite):"
    return (
        "\n".join(map(one_line, [about, *(f"- {clip(line, 900)}" for line in (*lines, *rest))]))
        if lines or rest
        else ""
    )
