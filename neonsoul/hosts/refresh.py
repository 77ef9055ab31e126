"""Refreshing a soul after a conversation, where this machine's user has allowed it.

A hook leaves a note that names the conversation's workspace, and the background job takes it once that is over.
"""

import os
from pathlib import Path

from msgspec import Struct

from neonsoul.core.clock import now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.memory.persona import PersonaStore, waiting_jobs
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import read_if_present, write_atomically

_MOST_REQUESTS = 15  # for one refresh, so that a large or failing one leaves some of the day to consolidation


class _Leave(Struct):
    allowed: bool


def leave() -> bool | None:
    """None if nobody has answered yet."""
    data = read_if_present(path := homes.state_home() / "refresh.json")
    return versioned.decode(path, data, _Leave, "delete it").allowed if data else None


def record_leave(allowed: bool | None) -> None:
    path = homes.state_home() / "refresh.json"
    if allowed is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, versioned.encode({"allowed": allowed}))


def note_workspace(store: PersonaStore, conversation: str, *folders: Path) -> None:
    """The first of the folders that has a soul is the conversation's workspace."""
    if not (path := store.root / "jobs" / f"{conversation}.refresh").exists() and leave():
        root = next(filter(has_soul, folders), store.root)
        write_atomically(store.folder("jobs") / path.name, os.fsencode(root.resolve()), private=True)


def due_notes(store: PersonaStore) -> list[Path]:
    going_on = {job.conversation for job in waiting_jobs(store) if not job.over}
    return [path for path in sorted((store.root / "jobs").glob("*.refresh")) if path.stem not in going_on]


def take_due(store: PersonaStore) -> list[Path]:
    """The workspaces to refresh. A refresh that fails is tried again after the next conversation."""
    roots = []
    for path in due_notes(store):
        roots.append(Path(os.fsdecode(path.read_bytes())))
        path.unlink()
    return list(filter(has_soul, dict.fromkeys([*roots, store.root]))) if roots and leave() else []


def has_soul(root: Path) -> bool:
    return (root / ".neon-soul" / "soul.json").is_file()


def refresh(store: PersonaStore, root: Path, seconds: float) -> None:
    """The ordinary synthesis, by the engine that judged the soul or not at all."""
    from neonsoul import api
    from neonsoul.core.settings import Limits
    from neonsoul.core.state import AGENT, SavedOptions
    from neonsoul.soul.config import load_config
    from neonsoul.store.state_files import load_choices
    from neonsoul.store.workspace import STATE, Workspace

    config = load_config(Workspace.find(root))
    engine, folder = config.engine, config.workspace.folder
    for_one_run = load_choices(folder, SavedOptions).saved.output != config.saved.output
    if engine.name == AGENT or not (folder / STATE).exists() or for_one_run:
        return
    if not engine.permitted:
        raise WorkspaceError(f"{root} is not refreshed until `neon-soul synthesize --model {engine.name}` is run there")
    allowance = min(requests_left(store), _MOST_REQUESTS) if engine.is_language_model else 0
    if engine.is_language_model and not allowance:
        return
    limits = Limits(max_requests=allowance, time_budget=seconds) if allowance else None
    spend(store, allowance)  # first, since a run that fails or is killed reports nothing
    try:
        result = api.synthesize(root, quote_private=config.consent.quote_private, limits=limits)
    except WorkspaceError:  # such as an edited SOUL.md. Any replies are cached, so they are not paid for again
        spend(store, -allowance)
        raise
    spend(store, result.model_requests - allowance)


def requests_left(store: PersonaStore) -> int:
    """Of the day's budget, which consolidation and refreshes share."""
    from neonsoul.store.settings_files import load_settings
    from neonsoul.store.workspace import Workspace

    spent = store.bookkeeping().spent.get(stamp(now())[:10], 0)
    return max(load_settings(Workspace.find(store.root)).daily_requests - spent, 0)


def spend(store: PersonaStore, requests: int) -> None:
    today = stamp(now())[:10]
    with store.changing() as kept:
        kept.spent = {today: max(kept.spent.get(today, 0) + requests, 0)}
