"""What a report says: the soul beside that of a git revision or of an earlier day.

`Comparison` is public as JSON: only add to it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.decisions import Decision, erased_passages
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.evidence import Signal
from neonsoul.core.soul import Soul
from neonsoul.core.state import LOCAL, Reach, SavedOptions, State
from neonsoul.core.text import counted
from neonsoul.core.vocabulary import Act, Hold
from neonsoul.reports.lines import Stale, stale_lines
from neonsoul.soul.changes import SourceChanges, find_changes
from neonsoul.soul.converge import converge
from neonsoul.soul.deciding import Decided, decided
from neonsoul.soul.decisions import without_purged_words
from neonsoul.soul.drift import Drift, drift_of, first_day
from neonsoul.soul.history import Relabel, changes_between, relabels, state_at
from neonsoul.soul.publishable import publishable, restricted, without_private_wording
from neonsoul.soul.result import Change, why_empty
from neonsoul.soul.snapshot import Snapshot, existing_snapshot, restrictions_on
from neonsoul.soul.views import Tension, audit_of
from neonsoul.sources.read import passages_of
from neonsoul.store import decision_files, state_files
from neonsoul.store.git import Git
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.state_files import Stored, public
from neonsoul.store.workspace import DECISIONS, PRIVATE, Workspace


class Step(Struct, frozen=True):
    command: str
    why: str


class Comparison(Struct, frozen=True, kw_only=True):
    base: str | None  # the commit compared with
    axioms: int
    axioms_before: int
    soul_tokens: int
    soul_tokens_before: int | None  # None when it is compared with a day
    changes: list[Change]  # empty then too: `drift` has them
    new_tensions: list[Tension]
    essence: str | None  # if it is new
    relabelled: list[Relabel]
    decisions: list[Decided]  # the owner's, if they are new or their lines changed
    notes: list[str]
    instructions: int = 0
    instructions_before: int = 0
    drift: Drift | None = None
    stale: list[Stale] = []
    why_empty: str | None = None
    next_steps: list[Step] = []  # for an empty soul


@dataclass(frozen=True)
class Shown:
    """The soul as a report may show it. A report gets passed around, so that is what git may see, unless `private`."""

    snapshot: Snapshot
    state: State
    decisions: list[Decision]
    private: bool

    @classmethod
    def of(cls, snapshot: Snapshot, private: bool = False) -> "Shown":
        stored, recorded = snapshot.state, decision_files.load(snapshot.workspace)
        state, decisions = publishable(stored, stored, recorded, snapshot.restrictions)
        return cls(snapshot, state if private else public(state), decisions, private)

    @cached_property
    def soul(self) -> Soul:
        return converge(self.state)


def compare(workspace: Workspace, revision: str | None, since: date | str | None = None) -> Comparison:
    return comparison_of(Shown.of(existing_snapshot(workspace)), revision, since)


def comparison_of(shown: Shown, revision: str | None, since: date | str | None) -> Comparison:
    """With neither a revision nor a day, the whole soul is new."""
    if revision is not None and since is not None:
        raise WorkspaceError("--base compares with a commit, and --since with a day; give only one of them")
    found = _since_commit(shown, revision) if since is None else _since_day(shown, first_day(since))
    if revision is None:  # only the reviewer of a change has to see what was forgotten
        gone = {candidate.principle.id for candidate in shown.soul.forgotten}
        found = replace(
            found, decisions=[replace(d, text="(forgotten)") if d.id in gone else d for d in found.decisions]
        )
    changes = find_changes(shown.snapshot)
    stale = stale_lines(shown.snapshot, changes, shown.private)
    if shown.soul.statements:
        return replace(found, stale=stale)
    why = why_empty(audit_of(shown.state, shown.soul).metrics, shown.state)
    return replace(found, stale=stale, why_empty=why, next_steps=list(_next_steps(shown, changes)))


def _since_day(shown: Shown, since: date) -> Comparison:
    drift = drift_of(shown.state, since)
    return Comparison(
        base=None,
        axioms=len(shown.soul.axioms),
        axioms_before=drift.axioms_before,
        instructions=len(shown.soul.instructions),
        instructions_before=drift.instructions_before,
        soul_tokens=shown.state.soul_tokens,
        soul_tokens_before=None,
        changes=[],
        new_tensions=[],
        essence=None,
        relabelled=[],
        decisions=_decided(shown, [d for d in shown.decisions if d.place and d.place.day and d.place.day >= since]),
        notes=[],
        drift=drift,
    )


def _since_commit(shown: Shown, revision: str | None) -> Comparison:
    snapshot, state, workspace = shown.snapshot, shown.state, shown.snapshot.workspace
    git = Git.around(workspace.root)
    base = None if revision is None else _branch_point(Git.needed(workspace.root, "use --since DATE"), revision)
    before = _as_posted(state_at(git, base), snapshot) if git and base else State()
    if shown.private:
        before = _with_private_words(before, shown)
    old, new = converge(before), shown.soul
    ids = {statement.principle.key: statement.id for statement in (*old.statements, *new.statements)}
    earlier = {(d.id, d.act, d.text, d.about) for d in _decisions_at(git, base)} if git and base else set()
    known = audit_of(before, old).tensions
    return Comparison(
        base=base,
        axioms=len(new.axioms),
        axioms_before=len(old.axioms),
        instructions=len(new.instructions),
        instructions_before=len(old.instructions),
        soul_tokens=state.soul_tokens,
        soul_tokens_before=before.soul_tokens,
        changes=list(changes_between(old, new)),
        new_tensions=[tension for tension in audit_of(state, new).tensions if tension not in known],
        essence=new.essence.text if new.essence and new.essence != old.essence else None,
        relabelled=sorted(
            relabels(before, state, ids, _StillThere(snapshot)), key=lambda r: (not r.axioms, r.file, r.line)
        ),
        decisions=_decided(shown, [d for d in shown.decisions if (d.id, d.act, d.text, d.about) not in earlier]),
        notes=_notes(workspace, git, base, before, state) if git and base else [],
    )


def _decided(shown: Shown, decisions: list[Decision]) -> list[Decided]:
    answers = (signal for signal in shown.state.signals if signal.purged and signal.act is Act.ANSWER)
    purged = {(place.file, place.line) for signal in answers for place in signal.places}
    return [replace(d, text="(purged)") if (d.file, d.line) in purged else d for d in map(decided, decisions)]


def _next_steps(shown: Shown, changes: SourceChanges) -> Iterator[Step]:
    soul, state = shown.soul, shown.state
    if changes.changed:
        yield Step("neon-soul synthesize", f"Read the {counted(len(changes.changed), 'file')} with new text.")
    elif not state.sources:
        yield Step("neon-soul init", "Look for the memory of the agents on this machine.")
        yield Step("neon-soul synthesize --memory-path FOLDER", "Or name the folder with the agent's notes.")
    if any(candidate.hold is Hold.PRIVATE for candidate in soul.waiting):
        yield Step("neon-soul review --allow-private", "Let in the statements that come from private sources.")
    if held := len((*soul.waiting, *soul.blocked, *soul.emerging)):
        yield Step("neon-soul review", f"Decide on the {counted(held, 'principle')} held back.")
    if soul.covered:
        yield Step("neon-soul check", "See which of the hand-written rules the memory backs.")
    if state.passage_keys and state.saved.engine == LOCAL:
        yield Step("neon-soul synthesize --model agent", "Have your agent's own model read the memory. It finds more.")
    yield Step('neon-soul review --add "YOUR RULE"', "Put in a sentence of your own.")


def _as_posted(earlier: State, snapshot: Snapshot) -> State:
    """A state from git may quote what has since become private, or was excluded, erased or purged."""
    now = restrictions_on(earlier, snapshot.config, snapshot.listing)
    erased = erased_passages(snapshot.decisions)
    signals = (
        replace(s, places=tuple(replace(p, private=True) for p in s.places)) if s.key in erased else s
        for s in earlier.signals
    )
    hidden = restricted(
        replace(earlier, signals=tuple(signals)),
        replace(now, private=now.private | now.excluded, excluded=frozenset(), output_ignored=earlier.output_ignored),
    )
    return public(without_private_wording(without_purged_words(hidden, snapshot.decisions), earlier, now))


def _with_private_words(earlier: State, shown: Shown) -> State:
    """With those that the soul still has, or each private sentence and line would seem to have changed."""
    words = state_files.dump(Stored(shown.state)).get(PRIVATE, b"")
    files = state_files.dump(Stored(earlier)) | {PRIVATE: words}
    return state_files.load_from(files.get, shown.snapshot.workspace.folder).state


class _StillThere:
    """Whether a signal's passage is still in its file. The file is asked, since the state may have been edited."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._sources = {source.name: source for source in self._snapshot.listing.sources}
        self._keys = cache(self._read)

    def __call__(self, signal: Signal) -> bool:
        # Evidence that is private or archived should outlive its file, so its going is a change of label too.
        unseen = (place for place in signal.places if place.file not in self._sources)
        return any(p.private or p.archived for p in unseen) or any(
            signal.key in self._keys(p.file) for p in signal.places
        )

    def _read(self, file: str) -> set[str]:
        try:
            return {passage.key for passage in passages_of(self._sources[file], self._snapshot.config.settings)}
        except (KeyError, UnreadableError):
            return set()


def _branch_point(git: Git, revision: str) -> str:
    """Where this branch left the revision, so that what has happened there since is not put down to it."""
    if not (commit := git.commit_of(revision)):
        raise WorkspaceError(f"git knows no commit {revision!r}; fetch it, or give --base another")
    return git.text("merge-base", commit, "HEAD", ok=(0, 1)) or commit


def _decisions_at(git: Git, commit: str) -> list[Decision]:
    names = (name for name in git.names("ls-tree", "-rz", "--name-only", commit, DECISIONS) if name.endswith(".md"))
    return [decision for name in names for decision in decision_files.parse(name, git.read(commit, name) or b"")]


def _notes(workspace: Workspace, git: Git, base: str, before: State, state: State) -> list[str]:
    notes = [
        f"The recorded {name.replace('_', '-')} changed from {was} to {now}."
        for name in SavedOptions.__struct_fields__
        if before.sources and (was := getattr(before.saved, name)) != (now := getattr(state.saved, name))
    ]
    old, new = converge(before), converge(state)
    notes += [f"A tension is gone: {tension.text}" for tension in old.tensions if tension not in new.tensions]
    if old.essence and not new.essence:
        notes.append("The opening line is gone.")
    shared = (further.file for further in state.also if further.reach is Reach.SHARED)
    for name in (name for name in (state.saved.output, *shared) if workspace.holds(workspace.path(name))):
        earlier = SoulFile.parse(git.read(base, name) or b"")
        if SoulFile.read(workspace.path(name)).own_text.split() != earlier.own_text.split():
            notes.append(f"The hand-written part of {name} changed. No evidence covers it, so read its diff.")
    present = {decision.id for decision in decision_files.load(workspace)}
    notes += [
        f"A decision of the owner was deleted from its file: {d.act} {decided(d).id}"
        for d in _decisions_at(git, base)
        if d.id not in present
    ]
    return notes
