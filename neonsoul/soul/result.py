"""What the commands on the soul report. These fields are public: only add to them."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.errors import NeonSoulError
from neonsoul.core.settings import Settings
from neonsoul.core.state import LOCAL, State
from neonsoul.core.text import counted
from neonsoul.core.vocabulary import Subject
from neonsoul.engines.protocol import Usage
from neonsoul.soul.changes import SourceChanges
from neonsoul.soul.converge import converge
from neonsoul.soul.snapshot import Snapshot
from neonsoul.soul.views import Axiom, Evidence, Held, Instruction, Metrics, Tension, audit_of

RunStatus = Literal["written", "unchanged", "waiting", "dry-run", "napping"]
_NEAREST = 5
ProblemKind = Literal[
    "edited", "stale-link", "moved", "quote-changed", "quote-vanished", "miscounted", "gate", "decision", "leak"
]


class Estimate(Struct, frozen=True, kw_only=True):
    """What a real run would spend with an empty cache. `cost_usd` is None when the model's price is unknown."""

    requests: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None


class LargeRunError(NeonSoulError):
    """A run has sent nothing, because its caller wanted to be asked first."""

    def __init__(self, engine: str, estimate: Estimate) -> None:
        super().__init__(f"{engine} would get about {estimate.requests:,} requests")
        self.engine = engine
        self.estimate = estimate


class HostLoad(Struct, frozen=True, kw_only=True):
    """What a host puts before the model when a session starts in the workspace."""

    host: str
    tokens: int  # of all its files
    soul_tokens: int  # of the generated parts in them
    files: list[str]  # those with a generated part
    cut: bool  # the host's size limit takes some of the soul
    suggested: str | None  # the file to pass to `--also`, if it loads no soul


class Result(Struct, frozen=True, kw_only=True):
    """One run. While it is `waiting`, and in a dry run, the figures describe the stored soul."""

    status: RunStatus
    engine: str
    output: str
    soul_changed: bool
    model_requests: int
    prompt_tokens: int
    completion_tokens: int
    new_passages: int
    screened_out: int
    requests: list[str]  # the files that wait for a reply
    estimate: Estimate | None
    metrics: Metrics
    blocked: list[Held]
    nearest: list[Held]  # when the soul is empty: the emerging principles with the most evidence
    why_empty: str | None
    skipped: dict[str, str]
    warnings: list[str]
    instructions: list[Instruction] = []
    axioms: list[Axiom] = []
    waiting: list[Held] = []  # for the owner's review
    unread_passages: int = 0  # that a limit left for the next run
    unread_files: list[str] = []  # those that hold them, in the order in which they will be read
    also: list[str] = []  # the further files that carry the soul
    also_changed: list[str] = []  # those of them that were written, and the files that have lost it
    loaded: list[HostLoad] = []  # after a run that wrote a soul


def result_of(
    snapshot: Snapshot,
    changes: SourceChanges,
    status: RunStatus,
    state: State | None = None,
    usage: Usage | None = None,
    warnings: Sequence[str] = (),
) -> Result:
    """`state` is the one that was written, if any."""
    state, usage = state or snapshot.state, usage or Usage()
    audit = audit_of(state, converge(state))
    empty = not (audit.axioms or audit.instructions) and status in ("written", "unchanged")
    return Result(
        status=status,
        engine=snapshot.config.engine.name,
        output=str(snapshot.config.output),
        soul_changed=False,
        model_requests=usage.requests,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        new_passages=0,
        screened_out=usage.screened_out,
        requests=[],
        estimate=None,
        metrics=audit.metrics,
        blocked=audit.blocked,
        nearest=audit.emerging[:_NEAREST] if empty else [],
        why_empty=why_empty(audit.metrics, state) if empty else None,
        skipped=dict(sorted(snapshot.listing.skipped.items())),
        warnings=[*_notices(snapshot, changes, state), *warnings],
        instructions=audit.instructions,
        axioms=audit.axioms,
        waiting=audit.waiting,
        also=[str(snapshot.workspace.path(file.file)) for file in state.also],
    )


def with_usage(result: Result, usage: Usage) -> Result:
    tokens = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
    return replace(result, model_requests=usage.requests, **tokens)


def why_empty(metrics: Metrics, state: State) -> str:
    if not metrics.files:
        places = ", ".join(state.saved.memory)
        return f"no memory was found in {places}, MEMORY.md, USER.md or sessions; name its folder with --memory-path"
    if not metrics.passages:
        return "the filters left no passage to judge" if metrics.dropped else "the memory files hold no text"
    if metrics.waiting:
        return "all that was found waits for the owner's review"
    if any(principle.covered_by for principle in state.principles):
        return "the hand-written files say all the owner's instructions already, and no principle has passed the gate"
    if (soul := converge(state)).withdrawn:
        return "the owner has withdrawn every instruction, and no principle has passed the gate"
    if soul.forgotten and not metrics.principles:
        return "the owner had every principle forgotten"
    if not (own := sum(signal.subject is Subject.AGENT for signal in state.signals)):
        return f"no instruction and no lasting value of the agent shows in {counted(metrics.passages, 'passage')}"
    if not metrics.principles:
        return f"a value shows in {counted(own, 'passage')}, but no two separate ones share it yet"
    if metrics.blocked:
        return "the gate blocked every principle that recurs"
    return "no principle has come up on three separate occasions yet"


def _notices(snapshot: Snapshot, changes: SourceChanges, state: State) -> list[str]:
    notices = [
        f"{name} was not read ({why}); any evidence from it is kept"
        for name, why in sorted(snapshot.listing.unreadable.items())
    ]
    notices += idle_patterns(snapshot)
    notices += [
        f"{name} is no Markdown file in the workspace, so it is dropped; to have it carry the soul, pass it with --also"
        for name in snapshot.config.further.refused
    ]
    before, judge = snapshot.state.saved.engine, snapshot.config.engine.name
    if snapshot.stored.exists and not changes.rejudge and judge != before:
        notices.append(f"{judge} judges only new passages; those that {before} judged stand until --reset")
    elif snapshot.stored.exists and before == LOCAL != judge:
        notices.append(f"{judge} judges again all that local had judged")
    if changes.outdated and snapshot.state.signals:
        notices.append(f"{judge} judges the memory once more, to find the owner's standing instructions")
    elif snapshot.stored.exists and state.owners is None:
        notices.append(f"to find the owner's standing instructions in earlier memory, pass `--model {before}` once")
    if state.provisional:
        notices.append(
            f"local judged {counted(len(state.provisional), 'passage')}; "
            f"{state.saved.engine} redoes them when it next runs"
        )
    return notices


def idle_patterns(snapshot: Snapshot) -> list[str]:
    """A warning for each pattern of `exclude` that matches no file, as it may be mistyped."""
    if not (patterns := snapshot.config.settings.exclude):
        return []
    listing = snapshot.listing
    tops = (f"{path.name}/" if path.is_dir() else path.name for path in snapshot.workspace.root.iterdir())
    names = [*listing.skipped, *listing.unclaimed, *tops, *(source.name for source in listing.sources)]
    idle = (p for p in patterns if not any(map(Settings(exclude=(p.removeprefix("!"),)).excludes, names)))
    return [f"the pattern {pattern!r} of `exclude` matches no file" for pattern in idle]


class Problem(Struct, frozen=True, kw_only=True):
    kind: ProblemKind
    file: str
    line: int
    message: str


class Unverified(Struct, frozen=True, kw_only=True):
    """A statement with counted evidence that can't be read here."""

    id: str
    text: str
    unread: list[str]  # FILE:LINE
    stands_without: bool  # whether the rest of its evidence keeps it in the soul


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    axioms: int
    lines_checked: int
    problems: list[Problem]
    unverified: list[Unverified]
    reanchored: int
    changed_files: list[str]  # since the last run. New memory is no failure
    instructions: int = 0


class Dropped(Struct, frozen=True, kw_only=True):
    """Where a line left the way to the soul."""

    file: str
    line: int
    step: Literal["discover", "read", "screen", "extract", "distill"]
    why: str
    quote: str = ""


class Forgotten(Struct, frozen=True, kw_only=True):
    """`text` is what stays, to recognise the idea by. The lists say what a purge could not reach."""

    id: str
    text: str
    purged: bool
    source_lines: list[str]
    other_files: list[str]
    commits: list[str]


ChangeKind = (
    Literal["added", "removed", "reworded", "strengthened", "weakened", "newly-blocked"]  # between two states
    | Literal["entered", "grew", "contested", "withdrawn", "left", "held"]  # within a month of the drift
)


class Change(Struct, frozen=True, kw_only=True):
    kind: ChangeKind
    id: str
    text: str
    was: str | None  # the earlier wording
    n: int
    n_before: int
    standing: str  # `axiom`, `instruction`, or why it is neither
    needs: str | None
    adopted: bool
    gained: list[Evidence]  # counted support and denials that are new
    lost: list[Evidence]
    why: str = ""
    command: str | None = None  # with which the owner can bring it into the soul
    month_unsure: bool = False  # in the drift: it needs lines without a date, so it may have entered later


class Event(Struct, frozen=True, kw_only=True):
    """One change in an axiom's history. `commit` is None for what git has not seen."""

    when: str  # UTC
    or_earlier: bool  # the record goes back no further
    commit: str | None
    change: Change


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
    also: list[str] = []  # the further files that carry the soul


class Trace(Struct, frozen=True, kw_only=True):
    """The statements and other principles that an id, a notation or a source line leads to."""

    axioms: list[Axiom]
    held: list[Held]
    tensions: list[Tension]
    history: list[Event] = []
    instructions: list[Instruction] = []
    dropped: list[Dropped] = []  # for a line that leads to none


class BackupInfo(Struct, frozen=True, kw_only=True):
    id: str
    made_before: str


class Rollback(Struct, frozen=True, kw_only=True):
    restored: str
    undo: str  # the backup of what was replaced
    output: str
