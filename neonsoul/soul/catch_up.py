"""Bringing the soul into line with no model: moved and deleted lines, other bodies' evidence, and decisions."""

from msgspec.structs import replace

from neonsoul.core.progress import silent
from neonsoul.core.state import PENDING
from neonsoul.soul.changes import find_changes
from neonsoul.soul.decisions import apply_decisions_since
from neonsoul.soul.publish import publish, render, transaction
from neonsoul.soul.read import read
from neonsoul.store.workspace import BODIES, STATE, Workspace


def catch_up(workspace: Workspace) -> None:
    """A file with passages that nobody has judged stays marked as changed, for the next synthesis."""
    if not (workspace.folder / STATE).exists() and not (workspace.root / BODIES).exists():
        return
    with transaction(workspace) as snapshot:
        changes, before = find_changes(snapshot), snapshot.state
        memory = read(snapshot, changes, silent)
        state = apply_decisions_since(memory.state, before, snapshot.decisions)
        if (
            changes.withdrawn
            or snapshot.exposed
            or replace(state, sources=before.sources, owners=before.owners) != before
        ):
            unjudged = {passage.key for passage in memory.new} - set(before.provisional)
            records = tuple(record.without(unjudged) for record in memory.state.sources)
            owners = before.owners if snapshot.stored.exists else state.owners
            state = replace(state, sources=records, owners=owners, decisions=PENDING)
            publish(snapshot, render(snapshot, state, memory.files), backup_reason=None)
        if changes.withdrawn:
            workspace.scan.unlink(missing_ok=True)  # it has their names
