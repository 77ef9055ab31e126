"""Reading a stored soul: its status, its audit, and the chain behind one id."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from neonsoul.core.settings import Options
from neonsoul.core.soul import Candidate
from neonsoul.render.views import Audit, Axiom, Held, Instruction, Metrics, Tension, audit_of, held_of
from neonsoul.review.diff import Event
from neonsoul.review.findings import Dropped
from neonsoul.review.lookup import key_in, one_candidate, stored_state
from neonsoul.run.survey import Survey, survey
from neonsoul.store import backups
from neonsoul.store.commit import settle
from neonsoul.store.soul_file import seal_of
from neonsoul.store.workspace import STATE, Workspace
from neonsoul.synthesis.converge import converge

Condition = Literal["current", "none", "missing", "edited", "marker-lost", "stale"]


class Status(Struct, frozen=True, kw_only=True):
    workspace: str
    synthesized: bool
    last_run: str | None  # when the state was last written on this machine, in UTC
    up_to_date: bool
    engine: str
    format: str
    include_soul: bool
    output: str
    soul: Condition
    changed_files: list[str]
    removed_files: list[str]
    waiting_requests: int
    backups: int
    metrics: Metrics


class Trace(Struct, frozen=True, kw_only=True):
    """The statements and other principles that an id, a notation or a source line leads to."""

    axioms: list[Axiom]
    held: list[Held]
    tensions: list[Tension]
    history: list[Event] = []
    instructions: list[Instruction] = []
    dropped: list[Dropped] = []  # for a line that leads to none


def status(workspace: Workspace) -> Status:
    settle(workspace)
    found = survey(workspace, Options())
    state, exists = found.state, found.stored.exists
    written = datetime.fromtimestamp((workspace.folder / STATE).stat().st_mtime, UTC) if exists else None
    return Status(
        workspace=str(workspace.root),
        synthesized=exists,
        last_run=written.isoformat(timespec="seconds") if written else None,
        up_to_date=found.up_to_date,
        engine=state.recipe.engine,
        format=state.recipe.format.value,
        include_soul=state.recipe.include_soul,
        output=found.choices.recipe.output,
        soul=_condition(found),
        changed_files=[source.name for source in found.changed],
        removed_files=sorted(found.withdrawn | found.expired),
        waiting_requests=sum(not path.with_suffix(".json").exists() for path in workspace.requests.glob("*.md")),
        backups=len(backups.listing(workspace)),
        metrics=audit_of(state, converge(state)).metrics,
    )


def audit(workspace: Workspace) -> Audit:
    state = stored_state(workspace)
    return audit_of(state, converge(state))


def trace(workspace: Workspace, query: str) -> Trace:
    from neonsoul.review.dropped import line_in, why_dropped
    from neonsoul.review.history import history
    from neonsoul.synthesis.graph import principles_from, provenance_graph

    state = stored_state(workspace)
    soul = converge(state)
    whole = audit_of(state, soul)
    if line := line_in(workspace, query):
        ids = {c.principle.id for c in (*soul.candidates, *soul.forgotten) if _cites(c, *line)}
        if not ids:
            return Trace(axioms=[], held=[], tensions=[], dropped=why_dropped(workspace, *line))
    else:
        ids = set(principles_from(provenance_graph(soul), query)) if query.startswith("sig_") else set()
        ids = ids or {one_candidate(soul, query).principle.id}
    axioms = [axiom for axiom in whole.axioms if axiom.principle in ids]
    return Trace(
        axioms=axioms,
        instructions=[given for given in whole.instructions if given.principle in ids],
        held=[held_of(c) for c in (*soul.held, *soul.forgotten) if c.principle.id in ids],
        history=history(workspace, state, set(map(key_in, ids))),
        tensions=[tension for tension in whole.tensions if any(axiom.id in tension.axioms for axiom in axioms)],
    )


def _cites(candidate: Candidate, file: str, line: int) -> bool:
    return any(c.place.file == file and c.place.line <= line <= c.place.end_line for c in candidate.citations)


def _condition(found: Survey) -> Condition:
    file, seal = found.soul_file, found.state.seal
    if file.stray_marker or (seal and not file.generated and file.own_text.strip()):
        return "marker-lost"
    if not file.generated:
        return "missing" if seal else "none"
    if file.edited:
        return "edited"
    return "current" if seal_of(file.body) == seal else "stale"
