"""Which user an id means when a person or an agent types it. The ids that a host gives are never folded."""

import unicodedata
from collections.abc import Iterable

from neonsoul.core.errors import WorkspaceError
from neonsoul.memory.graph import open_graph
from neonsoul.memory.ledger import files
from neonsoul.memory.values import checked_id, load_users
from neonsoul.store.workspace import Workspace


def user_meant(workspace: Workspace, typed: str | None, senders: Iterable[str] = ()) -> str | None:
    """The known user whose id differs at most in case, or else a new one. An id that is known as typed is itself."""
    if typed is None:
        return None
    checked_id(typed)
    users, folders = load_users(workspace), (workspace.root / "users").glob("*/")
    known = {users.default, *users.conversations.values(), *files.known_users(workspace), *senders}
    known |= {files.owner_of_plain(workspace), *(folder.name for folder in folders)}
    if typed not in known:
        with open_graph(workspace) as graph:
            known.update(graph.users())
    alike = sorted(user for user in known if user and _folded(user) == _folded(typed))
    if typed in known or not alike:
        return typed
    if len(alike) > 1:
        raise WorkspaceError(f"which user is {typed!r}: {' or '.join(map(repr, alike))}? Give the id exactly")
    return alike[0]


def _folded(user: str) -> str:
    return unicodedata.normalize("NFKC", user).casefold().strip()
