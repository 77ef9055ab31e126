"""Bringing the soul into line with no model: moved and deleted lines, others' evidence, decisions."""

from msgspec.structs import replace

from neonsoul.core.progress import silent
from neonsoul.core.settings import Options
from neonsoul.core.state import PENDING, VERSION
from neonsoul.run.intake import take_in
from neonsoul.run.publish import publish, writable_soul
from neonsoul.run.survey import survey
from neonsoul.store import commit
from neonsoul.store.lock import locked
from neonsoul.store.workspace import BODIES, STATE, Workspace
from neonsoul.synthesis.rulings import obey_after


def catch_up(workspace: Workspace) -> None:
    """A file with passages that nobody has judged stays marked as changed, for the next synthesis."""
    if not (workspace.folder / STATE).exists() and not (workspace.root / BODIES).exists():
        return
    with locked(workspace):
        commit.recover(workspace)
        found = survey(workspace, Options())
        writable_soul(found)
        intake, before = take_in(found, silent), found.state
        unjudged = {passage.key for passage in intake.new} - set(before.provisional)
        records = (
            record
            if unjudged.isdisjoint(keys := record.passages.split())
            else replace(record, digest="", passages=" ".join(key for key in keys if key not in unjudged))
            for _, record in sorted(intake.records.items())
        )
        state = replace(before, version=VERSION, signals=tuple(intake.settled), principles=intake.principles)
        state = obey_after(state, before, found.decisions)
        if state != before or found.withdrawn or found.exposed or found.rules != before.rules:
            state = replace(state, owners=before.owners if found.stored.exists else intake.owners)
            state = replace(
                state, recipe=found.choices.recipe, rules=found.rules, sources=tuple(records), decisions=PENDING
            )
            publish(found, state, intake.read, reason=None)
        if found.withdrawn:
            workspace.scan.unlink(missing_ok=True)  # it has their names
