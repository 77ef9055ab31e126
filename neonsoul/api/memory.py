"""The public functions on recall, persona memory and the ledger. Each imports its own heavy parts."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from neonsoul.api.opening import PathLike, open_store, open_workspace
from neonsoul.core.progress import Progress, silent
from neonsoul.core.settings import Limits, Options
from neonsoul.memory.persona import Consolidation, PersonaStore
from neonsoul.memory.persona.projects import project_of
from neonsoul.memory.recall import Recall
from neonsoul.store.workspace import Workspace
from neonsoul.sync import events

if TYPE_CHECKING:
    from neonsoul.memory.persona.queue import Remembered


def recall(
    query: str,
    workspace: PathLike | None = None,
    *,
    limit: int = 10,
    budget: int = 2000,
    user: str | None = None,
    project: PathLike | None = None,
    all_projects: bool = False,
    reindex: bool = False,
    progress: Progress = silent,
) -> Recall:
    """The passages and memories that best match, within `budget` tokens. With `user`, no other user's conversations.

    With no workspace, the persona store is searched beside the usual one.
    """
    from neonsoul.memory import search

    keys, store = None if all_projects else project_of(Path(project or ".")).keys, PersonaStore.at()
    with open_workspace(workspace) as opened:
        here = search.recall(opened, query, limit, budget, user, keys, reindex, progress)
        if workspace is not None or user or opened.root == store.root or not store.exists:
            return here
        there = search.recall(Workspace.find(store.root), query, limit, budget, None, keys, reindex, progress)
        return search.together(here, there, store.root, limit, budget)


def remember(
    text: str,
    workspace: PathLike | None = None,
    *,
    kind: Literal["preference", "fact", "decision", "thread", "person", "done"] | None = None,
    confidence: float = 1.0,
    project: PathLike | None = None,
    everywhere: bool | None = None,
    replaces: str | None = None,
) -> "Remembered":
    """Queue a memory in the persona store; a sure one is stored at once. Its words decide what is left at None."""
    from neonsoul.memory.persona import queue

    with open_store(workspace) as store:
        at_hand = project_of(Path(project or "."), record=True)
        return queue.remember(store, text, kind, confidence, at_hand, everywhere, replaces)


def consolidate(
    workspace: PathLike | None = None,
    *,
    model: str | None = None,
    api_base: str | None = None,
    limits: Limits | None = None,
    lease: bool = True,
    progress: Progress = silent,
) -> Consolidation:
    """Read the conversations that wait in the persona store, and work its queue into the blocks."""
    from neonsoul.memory.ingest import consolidate_now

    options = Options(model=model, api_base=api_base, limits=limits or Limits())
    with open_store(workspace) as store:
        store.folder("jobs")
        opened = Workspace.find(store.root)
        done = consolidate_now(store, options, lambda: events.lease(opened, wanted=lease), progress)
        warnings = events.on_event(opened)
        if done.status != "napping":
            done.warnings.extend(warnings)
        return done


def read_soul_ledger(
    workspace: PathLike | None = None, *, user: str | None = None, name: str | None = None
) -> dict[str, Any]:
    """The user's ledger without its secrets, or a skeleton. It changes no file, and logs what is wrong with one."""
    from neonsoul.memory.ledger.removing import read_ledger
    from neonsoul.memory.users import user_meant

    with open_workspace(workspace) as opened:
        file = read_ledger(opened, user_meant(opened, user))
    if name and not file.path.exists():
        file.ledger.display_name = name
    return file.ledger.to_json()


def write_soul_ledger(ledger: Mapping[str, Any], workspace: PathLike | None = None, *, user: str | None = None) -> bool:
    """Check a ledger, and merge its changes in. False if it could not be written in 15 s, and is held in memory."""
    from neonsoul.memory.ledger.removing import write_ledger
    from neonsoul.memory.users import user_meant

    with open_workspace(workspace) as opened:
        return write_ledger(opened, ledger, user, partial(user_meant, opened))


def ledger_brief(workspace: PathLike | None = None, *, user: str | None = None) -> str:
    """A few lines that tune an agent's tone to the user. Empty while nothing is known."""
    from neonsoul.memory.ledger import brief
    from neonsoul.memory.ledger.files import open_ledger
    from neonsoul.memory.users import user_meant

    with open_workspace(workspace) as opened:
        return brief(open_ledger(opened, user_meant(opened, user)).ledger)
