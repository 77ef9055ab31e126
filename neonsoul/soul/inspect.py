"""Reading a stored soul: its status, its audit, and the chain behind one id or one line."""

import re
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.decisions import erased_passages
from neonsoul.core.decoding import decode
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Passage
from neonsoul.core.soul import Candidate, Citation, Soul
from neonsoul.core.vocabulary import Subject
from neonsoul.soul.changes import find_changes, is_up_to_date
from neonsoul.soul.converge import converge
from neonsoul.soul.history import history
from neonsoul.soul.result import Condition, Dropped, Status, Trace
from neonsoul.soul.snapshot import Snapshot, stored_state, take_snapshot
from neonsoul.soul.views import Audit, audit_of, held_of
from neonsoul.sources.hand_written import find_people
from neonsoul.sources.read import read_source
from neonsoul.sources.source import read_bytes
from neonsoul.store import backups
from neonsoul.store.commit import settle
from neonsoul.store.soul_file import SoulFile, seal_of
from neonsoul.store.workspace import STATE, Workspace

_LINE = re.compile(r"(.+)(?::|#L)(\d{1,12})(?:-L?\d+)?")


def status(workspace: Workspace) -> Status:
    settle(workspace)
    snapshot = take_snapshot(workspace)
    state, exists, changes = snapshot.state, snapshot.stored.exists, find_changes(snapshot)
    written = datetime.fromtimestamp((workspace.folder / STATE).stat().st_mtime, UTC) if exists else None
    return Status(
        workspace=str(workspace.root),
        synthesized=exists,
        last_run=written.isoformat(timespec="seconds") if written else None,
        up_to_date=is_up_to_date(snapshot, changes),
        engine=state.saved.engine,
        format=state.saved.format.value,
        include_soul=state.saved.include_soul,
        output=snapshot.config.saved.output,
        soul=_condition(snapshot),
        changed_files=[source.name for source in changes.changed],
        removed_files=sorted(changes.withdrawn | changes.expired),
        waiting_requests=sum(not path.with_suffix(".json").exists() for path in workspace.requests.glob("*.md")),
        backups=len(backups.listing(workspace)),
        metrics=audit_of(state, converge(state)).metrics,
        also=[file.file for file in state.also],
    )


def audit(workspace: Workspace) -> Audit:
    state = stored_state(workspace)
    return audit_of(state, converge(state))


def trace(workspace: Workspace, query: str) -> Trace:

    state = stored_state(workspace)
    soul = converge(state)
    whole = audit_of(state, soul)
    if line := line_in(workspace, query):
        ids = {c.principle.id for c in (*soul.candidates, *soul.forgotten) if _cites(c, *line)}
        if not ids:
            return Trace(axioms=[], held=[], tensions=[], dropped=why_dropped(workspace, *line))
    else:
        ids = {c.principle.id for c in soul.candidates if any(one.signal.id == query for one in c.citations)}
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


def _condition(snapshot: Snapshot) -> Condition:
    file, seal = SoulFile.read(snapshot.config.output), snapshot.state.seal
    if file.stray_marker or (seal and not file.generated and file.own_text.strip()):
        return "marker-lost"
    if not file.generated:
        return "missing" if seal else "none"
    if file.edited:
        return "edited"
    return "current" if seal_of(file.body) == seal else "stale"


def line_in(workspace: Workspace, query: str) -> tuple[str, int] | None:
    """The file's stored name and the line, from FILE:LINE or from a link."""
    if not (found := _LINE.fullmatch(query)):
        return None
    return workspace.name(workspace.root / Path(found[1]).expanduser()), int(found[2])


def why_dropped(workspace: Workspace, file: str, line: int) -> list[Dropped]:
    """One entry for each passage on the line, or one for the whole line if it has none."""
    snapshot = take_snapshot(workspace)
    listing = snapshot.listing
    if not (source := next((source for source in listing.sources if source.name == file), None)):
        why = listing.skipped.get(file) or listing.unreadable.get(file)
        if not why and not workspace.path(file).exists():
            raise WorkspaceError(f"the workspace has no {file}; give a file's path from the workspace's top")
        why = why or "no memory folder holds it, or no reader takes its kind"
        return [Dropped(file=file, line=line, step="discover", why=f"the file is not read: {why}")]
    reading = read_source(source, snapshot.config.settings).collector
    if passages := [p for p in reading.passages if p.place.line <= line <= p.place.end_line]:
        return [_after_reading(snapshot, passage) for passage in passages]
    if not source.transcript and not 0 < line <= len(decode(read_bytes(source.path)).splitlines()):
        raise WorkspaceError(f"{file} has no line {line}; give one that it has")
    name = reading.dropped_lines.get(line)
    why = f"a filter removed it: {name}" if name else "it is blank, a heading, front matter, markup or derived text"
    return [Dropped(file=file, line=line, step="read", why=why)]


def _after_reading(snapshot: Snapshot, passage: Passage) -> Dropped:
    from neonsoul.engines.session import why_screened

    state, engine, place = snapshot.state, snapshot.state.saved.engine, passage.place
    signal = next((signal for signal in state.signals if signal.key == passage.key), None)
    here = Dropped(file=place.file, line=place.line, step="extract", why="", quote=place.quote)
    if passage.key in erased_passages(snapshot.decisions):
        return replace(
            here, step="read", why="it is about something forgotten; see `neon-soul forget --list`", quote=""
        )
    if signal and signal.links:
        cited = signal.places[0]
        return replace(here, step="read", why=f"it is cited at {cited.file}:{cited.line}; run `neon-soul synthesize`")
    if signal and signal.subject is not Subject.AGENT:
        return replace(here, why=f"{engine} took it to be about the {signal.subject}, not about the agent's conduct")
    if signal:
        return replace(here, step="distill", why=f"it shows a value, but {engine} found no other line that shares it")
    if not any(passage.key in record.passages for record in state.sources):
        return replace(here, why="it has not been judged yet; run `neon-soul synthesize`")
    people = find_people(snapshot.workspace, snapshot.config.settings)
    if why := why_screened(engine, passage, people, len(state.passage_keys)):
        return replace(here, step="screen", why=why)
    return replace(here, why=f"{engine} found neither an instruction of the owner nor a lasting value in it")


def key_in(query: str) -> str:
    return query.removeprefix("ax_").removeprefix("in_").removeprefix("pri_")


def one_candidate(soul: Soul, query: str) -> Candidate:
    """By its id or the start of it, or by a part of its notation."""
    key, every = key_in(query), (*soul.candidates, *soul.forgotten)
    matching = [c for c in every if key and c.principle.key.startswith(key)]
    matching = matching or [
        c for c in every if query.strip() and c.principle.wording and query in c.principle.wording.notation
    ]
    if not matching:
        raise WorkspaceError(f"no instruction, axiom or principle matches {query!r}; `neon-soul audit` lists them")
    if len(matching) > 1:
        raise WorkspaceError(f"{query!r} matches {', '.join(c.principle.id for c in matching[:8])}; give one of these")
    return matching[0]


def one_citation(candidate: Candidate, query: str) -> Citation:
    """By its signal's id or the start of it, or by FILE:LINE."""
    matching = {
        c.signal.key: c
        for c in candidate.citations
        if (len(query) > len("sig_") and c.signal.id.startswith(query)) or query == f"{c.place.file}:{c.place.line}"
    }
    if len(matching) != 1:
        problem = f"matches {', '.join(c.signal.id for c in matching.values())}" if matching else "is not cited"
        raise WorkspaceError(f"{query!r} {problem}; give a signal's id from `neon-soul trace {candidate.principle.id}`")
    return next(iter(matching.values()))
