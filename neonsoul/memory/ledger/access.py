"""Reading, writing and forgetting, as the API and the commands offer them."""

from msgspec import Struct

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.progress import Progress, silent
from neonsoul.core.redact import redact_json
from neonsoul.core.text import words
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.memory.ledger import files
from neonsoul.memory.ledger.shape import validated
from neonsoul.memory.ledger.trimming import trim
from neonsoul.memory.users import load_users
from neonsoul.store.workspace import Workspace


class LedgerForgotten(Struct, frozen=True, kw_only=True):
    user: str
    entries: int
    memories: int
    items: int  # of a persona store
    written: bool
    passages: int = 0  # lines of the memory that the soul and recall now leave out


def open_book(workspace: Workspace, user: str | None, display_name: str | None = None) -> files.Book:
    with files.memory_lock(workspace):
        return files.load(workspace, user, display_name)


def write(workspace: Workspace, value: object, user: str | None) -> bool:
    try:
        ledger = validated(value)
        ledger = redact_json(ledger) | {"user_id": ledger["user_id"]}
    except (ValueError, RecursionError) as error:
        raise WorkspaceError(f"that is no ledger ({error}); nothing was written") from None
    with files.memory_lock(workspace):
        named = ledger["user_id"] if ledger["user_id"] != UNKNOWN_USER else None
        if user and named and user != named:
            raise WorkspaceError(f"that is the ledger of {named!r}, not of {user!r}; users are never merged")
        book = files.load(workspace, user)
        if named and book.user != named and (book.user != UNKNOWN_USER or book.path.name != files.PLAIN):
            book = files.load(workspace, named)
        book.ledger = ledger | {"user_id": named or book.user}
        if book.provenance.forgotten:
            from neonsoul.memory.ledger.forgetting import sweep

            sweep(book, book.provenance.forgotten, silent)
        trim(book)
        return files.save(book)


def forget(workspace: Workspace, thing: str, user: str | None, progress: Progress) -> LedgerForgotten:
    from neonsoul.memory.forget import drop_replies, sweep
    from neonsoul.memory.graph.store import open_graph
    from neonsoul.memory.ledger import forgetting
    from neonsoul.memory.persona.forgetting import forget_items
    from neonsoul.memory.persona.store import Store

    if not words(thing):
        raise WorkspaceError("name the thing to forget in words")
    with files.memory_lock(workspace), open_graph(workspace) as graph:
        known = sorted({*files.known_users(workspace), *graph.users()})
        if (len(known) > 1 and not user) or (user and known and user not in (*known, files.load(workspace, None).user)):
            raise WorkspaceError(f"say whose it is with --user, one of: {', '.join(known)}. Nothing was forgotten")
        book = files.load(workspace, user)
        entries, memories = forgetting.forget(book, graph, thing, progress)
        drop_replies(workspace)
        written = files.save(book)
    traces = book.provenance.forgotten if book.user == load_users(workspace).default else []
    items = len(forget_items(Store(workspace.root), traces, progress))
    passages = sweep(workspace, progress)
    return LedgerForgotten(
        user=book.user, entries=entries, memories=memories, items=items, written=written, passages=passages
    )
