"""One synthesis, stage by stage: read, extract, distill, converge, render, publish."""

from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.errors import JudgingStoppedError, LimitError, RepliesPendingError
from neonsoul.core.evidence import Passage, People, Signal
from neonsoul.core.likeness import Recitals
from neonsoul.core.progress import Progress, silent
from neonsoul.core.settings import Options
from neonsoul.core.state import PENDING, UNREAD, State
from neonsoul.core.text import counted
from neonsoul.engines.choice import EngineChoice
from neonsoul.engines.protocol import Engine, Usage
from neonsoul.engines.session import Session, check_limits, estimated_cost, in_requests, open_session, worth_judging
from neonsoul.soul import steps
from neonsoul.soul.changes import SourceChanges, can_skip, find_changes
from neonsoul.soul.config import Config, load_config
from neonsoul.soul.converge import converge
from neonsoul.soul.decisions import apply_decisions_since
from neonsoul.soul.distill import distill
from neonsoul.soul.extract import extract, mark_repeats
from neonsoul.soul.forget import erase_new
from neonsoul.soul.loading import hiding_warnings, host_loads
from neonsoul.soul.outputs import writable_soul
from neonsoul.soul.publish import Outputs, publish, render, transaction
from neonsoul.soul.read import MemoryRead, read, starting_state
from neonsoul.soul.result import Estimate, LargeRunError, Result, result_of, with_usage
from neonsoul.soul.snapshot import Snapshot, take_snapshot
from neonsoul.soul.wording import word_axioms
from neonsoul.sources.hand_written import hand_written_passages
from neonsoul.sources.hosts import host_warnings
from neonsoul.store import scan
from neonsoul.store.requests import Pin, RequestFolder
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import BODIES, STATE, Workspace


def synthesize(workspace: Workspace, options: Options, progress: Progress) -> Result:
    """Step by step, until all is read or a limit is reached. Most runs are one step."""
    usage = Usage()
    recitals = recitals_of(load_config(workspace, options))  # no line can recite what this run's steps write
    result = _step(workspace, options, progress, usage, recitals, backup_reason="synthesize")
    options = replace(options, reset=False, replace=False, discard_edits=False, ask_above=None, drop_also=())
    while result.status == "written" and result.unread_passages:
        progress(
            "Wrote a soul so far. Passages judged", result.new_passages, result.new_passages + result.unread_passages
        )
        try:
            check_limits(options, usage)
            step = _step(workspace, options, progress, usage, recitals, backup_reason=None)
        except LimitError as stop:
            return replace(with_usage(result, usage), warnings=[*result.warnings, str(stop)])
        result = replace(
            step,
            status="waiting" if step.status == "waiting" else "written",
            new_passages=result.new_passages + step.new_passages,
            soul_changed=result.soul_changed or step.soul_changed,
            also_changed=sorted({*result.also_changed, *step.also_changed}),
            warnings=list(dict.fromkeys([*result.warnings, *step.warnings])),
        )
    return result


def _step(
    workspace: Workspace,
    options: Options,
    progress: Progress,
    usage: Usage,
    recitals: Recitals,
    backup_reason: str | None,
) -> Result:
    with transaction(workspace, options) as snapshot:
        changes = find_changes(snapshot)
        if can_skip(snapshot, changes):  # another run ended while this one waited for the lock
            return result_of(snapshot, changes, "unchanged", usage=usage)
        memory = read(snapshot, changes, progress)
        if erased := erase_new(workspace, memory.state, memory.new, progress):
            snapshot = take_snapshot(workspace, options)
            memory = read(snapshot, changes := find_changes(snapshot), progress)
            memory.warnings.append(
                f"left out as being about something forgotten: {counted(erased, 'new passage')}; "
                "see `neon-soul forget --list`"
            )
        choice, listing = snapshot.config.engine, snapshot.listing
        passages = worth_judging(choice, options, memory.new, memory.people)
        usage.screened_out += len(memory.new) - len(passages)
        stop_if_large(choice, options, passages, memory.people)
        try:
            with open_session(workspace, choice, options, "soul", progress, usage) as session:
                outputs, unread = _run_stages(snapshot, changes, memory, passages, session, recitals)
                memory.warnings.extend(hiding_warnings(snapshot.config) if outputs.state.seal else ())
                publish(snapshot, outputs, backup_reason)
        except RepliesPendingError as pending:
            sizes = {source.name: source.size for source in listing.sources if source.transcript}
            RequestFolder.of(workspace, "soul").pin(Pin(sizes))
            waiting = result_of(snapshot, changes, "waiting", usage=usage)
            return replace(waiting, new_passages=len(memory.new), requests=pending.requests)
        scan.save(
            workspace.scan, snapshot.scan, {source.name for source in listing.sources} | listing.unreadable.keys()
        )
    warnings = [*memory.warnings, *usage.declined, *host_warnings(outputs.soul_file, outputs.state.saved.output)]
    return replace(
        result_of(snapshot, changes, "written", outputs.state, usage, warnings),
        new_passages=len(memory.new) - len(unread),
        soul_changed=outputs.soul_changed,
        also_changed=list(map(str, outputs.further_changed)),
        loaded=list(host_loads(snapshot.config)) if outputs.state.seal else [],
        unread_passages=len(unread),
        unread_files=list(dict.fromkeys(p.place.file for p in steps.by_priority(passages) if p.key in unread)),
    )


def _run_stages(
    snapshot: Snapshot,
    changes: SourceChanges,
    memory: MemoryRead,
    passages: Sequence[Passage],
    session: Session,
    recitals: Recitals,
) -> tuple[Outputs, set[str]]:
    """What is to be published, and the keys of the `passages` that stay unread."""
    config = snapshot.config
    engine = session.engine(memory.people, hand_written_passages(changes.written))
    signals, unread = _extract_some(snapshot, changes, memory, passages, engine)
    memory = steps.without(memory, unread)
    state = with_signals(snapshot, changes, memory, signals, engine, recitals)

    soul = converge(state)
    # One appended line costs two requests at most. An axiom that it brings in gets its detail from the next run.
    one_line = len({(passage.place.file, passage.place.line) for passage in memory.new}) == 1
    if not (one_line and signals) or not config.engine.is_language_model:
        try:
            state = word_axioms(state, soul.axioms, engine)
        except LimitError as stop:
            if not signals or not steps.may_wait(snapshot, changes, passages):
                raise
            state = replace(state, decisions=PENDING)
            memory.warnings.append(f"the new axioms have no details yet: {stop}")
    return render(snapshot, state, memory.files), unread


def recitals_of(config: Config) -> Recitals:
    file = SoulFile.read(config.output)
    return Recitals([file.own_text, file.body, *(SoulFile.read(path).body for path in config.further.recorded)])


def with_signals(
    snapshot: Snapshot,
    changes: SourceChanges,
    memory: MemoryRead,
    signals: Sequence[Signal],
    engine: Engine,
    recitals: Recitals,
) -> State:
    """The state with the new signals under their principles. Nothing is written."""
    config, before = snapshot.config, snapshot.state
    state, ungrouped = starting_state(snapshot, changes, memory)
    signals = mark_repeats(signals, [*state.signals, *ungrouped], recitals, config.saved.output, before.signals)
    if config.engine.is_language_model:
        state, later = steps.with_later_words(snapshot, state, signals)
        ungrouped += later

    regroup_answers = changes.rejudge or state.decisions != before.decisions
    return distill(state, [*signals, *ungrouped], before, snapshot.decisions, engine, regroup_answers=regroup_answers)


def _extract_some(
    snapshot: Snapshot, changes: SourceChanges, memory: MemoryRead, passages: Sequence[Passage], engine: Engine
) -> tuple[list[Signal], set[str]]:
    """The signals of this step's passages, as far as the limits allow, and the keys of all the other passages."""

    def signals_without(unread: set[str]) -> list[Signal]:
        taken = [passage for passage in passages if passage.key not in unread]
        if unread or snapshot.config.options.limits.stop_a_run:
            taken = sorted(steps.by_priority(taken), key=lambda passage: passage.key in may_wait)
        signals = extract(taken, memory.passages, memory.state.signals, engine)
        return sorted(signals, key=lambda signal: order[signal.key])

    order = {passage.key: number for number, passage in enumerate(passages)}
    may_wait, unread = steps.may_wait(snapshot, changes, passages), steps.left_for_later(snapshot, changes, passages)
    try:
        return signals_without(unread), unread
    except JudgingStoppedError as stop:
        unread = order.keys() - stop.judged
        if not stop.judged or not unread <= may_wait:
            raise
        return signals_without(unread), unread


def stop_if_large(choice: EngineChoice, options: Options, passages: Sequence[Passage], people: People) -> None:
    if options.ask_above is None or not choice.is_language_model or not choice.permitted:
        return
    if len(in_requests(options, passages)) > options.ask_above:
        raise LargeRunError(choice.name, _estimate(choice, options, passages, people))


def _estimate(choice: EngineChoice, options: Options, passages: Sequence[Passage], people: People) -> Estimate:
    spent, cost = estimated_cost(choice, options, passages, people)
    return Estimate(
        requests=spent.requests,
        prompt_tokens=spent.prompt_tokens,
        completion_tokens=spent.completion_tokens,
        cost_usd=cost,
    )


def dry_run(workspace: Workspace, options: Options, progress: Progress) -> Result:
    """Read and estimate. Nothing is written, not even a cache or a lock."""
    snapshot = take_snapshot(workspace, options)
    writable_soul(snapshot)
    changes, choice = find_changes(snapshot), snapshot.config.engine
    memory = read(snapshot, changes, progress)
    passages = worth_judging(choice, options, memory.new, memory.people)
    usage = Usage(screened_out=len(memory.new) - len(passages))
    result = result_of(snapshot, changes, "dry-run", usage=usage, warnings=memory.warnings)
    return replace(result, new_passages=len(memory.new), estimate=_estimate(choice, options, passages, memory.people))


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
            unfinished = {record.file for record in before.sources if record.digest == UNREAD}
            records = tuple(r.without(unjudged, UNREAD if r.file in unfinished else "") for r in memory.state.sources)
            owners = before.owners if snapshot.stored.exists else state.owners
            state = replace(state, sources=records, owners=owners, decisions=PENDING)
            publish(snapshot, render(snapshot, state, memory.files), backup_reason=None)
        if changes.withdrawn:
            workspace.scan.unlink(missing_ok=True)  # it has their names
