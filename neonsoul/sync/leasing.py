"""The consolidation lease, which lets one body at a time rewrite memory."""

import json

from filelock import Timeout

from neonsoul.core.clock import DAY, MINUTE, now, stamp
from neonsoul.core.text import clip
from neonsoul.store import homes
from neonsoul.store.workspace import Workspace
from neonsoul.sync import spec
from neonsoul.sync.body import lease_lock, load_body, syncing
from neonsoul.sync.repository import Repository

LEASE_TIME = 30 * MINUTE
RENEWAL_SECONDS = 300.0


def claim(body: str) -> str:
    return json.dumps({"body": body, "until": now() + LEASE_TIME}, separators=(",", ":")) + "\n"


def refusal(held: spec.Json, body: str) -> str | None:
    until = held.get("until")
    if held.get("body") != body and isinstance(until, int | float) and until > now():
        return f"{clip(str(held.get('body')), 40)} holds the lease until {stamp(int(min(until, now() + 365 * DAY)))}"
    return None


def is_in_use(workspace: Workspace) -> bool:
    try:
        with lease_lock(workspace).acquire(timeout=0):
            return False
    except Timeout:
        return True


def renew(workspace: Workspace) -> None:
    """It pushes the lease alone, and leaves the workspace to the run that is using it."""
    with syncing(workspace):
        body = load_body(workspace)
        repository = Repository(homes.sync_folder(workspace.root), body.remote)
        theirs = repository.fetch()
        if spec.loaded(repository.read(theirs, spec.LEASE)).get("body") == body.name:
            author = spec.author(spec.loaded(repository.read(theirs, spec.AGENT)), body.name)
            subject = f"Renew the consolidation lease ({body.name})"
            repository.push(repository.commit(theirs, {spec.LEASE: claim(body.name).encode()}, author, subject))
