"""One synthesis, stage by stage: read, extract, distill, converge, render, publish."""

from msgspec.structs import replace

from neonsoul.core.errors import RepliesPendingError
from neonsoul.core.likeness import Recitals
from neonsoul.core.progress import Progress, silent
from neonsoul.core.settings import Options
from neonsoul.core.state import PENDING
from neonsoul.core.text import counted
from neonsoul.engines.protocol import Usage
from neonsoul.engines.session import Session, estimated_cost, open_session, worth_judging
from neonsoul.soul.changes import SourceChanges, can_skip, find_changes
from neonsoul.soul.converge import converge
from neonsoul.soul.decisions import apply_decisions_since
from neonsoul.soul.distill import distill
from neonsoul.soul.extract import extract, mark_repeats
from neonsoul.soul.forget import erase_new
from neonsoul.soul.publish import Outputs, publish, render, transaction, writable_soul
from neonsoul.soul.read import MemoryRead, read, starting_state
from neonsoul.soul.result import Estimate, Result, result_of
from neonsoul.soul.snapshot import Snapshot, take_snapshot
from neonsoul.soul.wording import word_axioms
from neonsoul.sources.hand_written import hand_written_passages
from neonsoul.sources.hosts import host_warnings
from neonsoul.store import scan
from neonsoul.store.requests import Pin, RequestFolder
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import BODIES, STATE, Workspace


def synthesize(workspace: Workspace, options: Options, progress: Progress) -> Result:
    with transaction(workspace, options) as snapshot:
        changes = find_changes(snapshot)
        if can_skip(snapshot, changes):  # another run ended while this one waited for the lock
            return result_of(snapshot, changes, "unchanged")
        memory = read(snapshot, changes, progress)
        if erased := erase_new(workspace, memory.state, memory.new, progress):
            snapshot = take_snapshot(workspace, options)
            memory = read(snapshot, changes := find_changes(snapshot), progress)
            memory.warnings.append(
                f"left out as being about something forgotten: {counted(erased, 'new passage')}; "
                "see `neon-soul forget --list`"
            )
        usage, listing = Usage(), snapshot.listing
        try:
            with open_session(workspace, snapshot.config.engine, options, "soul", progress, usage) as session:
                outputs = _run_stages(snapshot, changes, memory, session)
        except RepliesPendingError as pending:
            sizes = {source.name: source.size for source in listing.sources if source.transcript}
            RequestFolder.of(workspace, "soul").pin(Pin(sizes))
            waiting = result_of(snapshot, changes, "waiting", usage=usage)
            return replace(waiting, new_passages=len(memory.new), requests=pending.requests)
        scan.save(
            workspace.scan, snapshot.scan, {source.name for source in listing.sources} | listing.unreadable.keys()
        )
    warnings = memory.warnings + host_warnings(outputs.soul_file, outputs.state.saved.output)
    written = result_of(snapshot, changes, "written", outputs.state, usage, warnings)
    return replace(written, new_passages=len(memory.new), soul_changed=outputs.soul_changed)


def _run_stages(snapshot: Snapshot, changes: SourceChanges, memory: MemoryRead, session: Session) -> Outputs:
    config, before = snapshot.config, snapshot.state
    engine = session.engine(memory.people, hand_written_passages(changes.written))
    state, ungrouped = starting_state(snapshot, changes, memory)

    passages = worth_judging(config.engine, config.options, memory.new, memory.people)
    session.usage.screened_out += len(memory.new) - len(passages)
    signals = extract(passages, memory.passages, memory.state.signals, engine)
    file = SoulFile.read(config.output)
    recitals = Recitals([file.own_text, file.body])
    signals = mark_repeats(signals, [*state.signals, *ungrouped], recitals, config.saved.output, before.signals)

    regroup_answers = changes.rejudge or state.decisions != before.decisions
    state = distill(state, [*signals, *ungrouped], before, snapshot.decisions, engine, regroup_answers=regroup_answers)

    soul = converge(state)
    # One appended line costs two requests at most. An axiom that it brings in gets its detail from the next run.
    one_line = len({(passage.place.file, passage.place.line) for passage in memory.new}) == 1
    if not (one_line and signals) or not config.engine.is_language_model:
        state = word_axioms(state, soul.axioms, engine)

    outputs = render(snapshot, state, memory.files)
    publish(snapshot, outputs, backup_reason="synthesize")
    return outputs


def dry_run(workspace: Workspace, options: Options, progress: Progress) -> Result:
    """Read and estimate. Nothing is written, not even a cache or a lock."""
    snapshot = take_snapshot(workspace, options)
    writable_soul(snapshot)
    changes, choice = find_changes(snapshot), snapshot.config.engine
    memory = read(snapshot, changes, progress)
    passages = worth_judging(choice, options, memory.new, memory.people)
    spent, cost = estimated_cost(choice, options, passages, memory.people)
    estimate = Estimate(
        requests=spent.requests,
        prompt_tokens=spent.prompt_tokens,
        completion_tokens=spent.completion_tokens,
        cost_usd=cost,
    )
    usage = Usage(screened_out=len(memory.new) - len(passages))
    result = result_of(snapshot, changes, "dry-run", usage=usage, warnings=memory.warnings)
    return replace(result, new_passages=len(memory.new), estimate=estimate)


def catch_up(workspace: Workspace) -> None:
    """The same stages with no engine, for moved and deleted lines, other bodies' evidence and decisions.

    A file with passages that nobody has judged stays marked as changed, for the next synthesis.
    """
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
