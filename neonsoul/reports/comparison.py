"""The workspace's soul beside that of a git revision. `Comparison` is public as JSON: only add to it."""

from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.decisions import Decision, erased_passages
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.evidence import Signal
from neonsoul.core.state import SavedOptions, State
from neonsoul.core.vocabulary import Act
from neonsoul.soul import publish
from neonsoul.soul.converge import converge
from neonsoul.soul.deciding import Decided, decided
from neonsoul.soul.decisions import without_purged_words
from neonsoul.soul.history import Relabel, changes_between, relabels, state_at
from neonsoul.soul.publishable import publishable, restricted, without_private_wording
from neonsoul.soul.result import Change
from neonsoul.soul.snapshot import Snapshot, existing_snapshot, restrictions_on
from neonsoul.soul.views import Tension, audit_of
from neonsoul.sources.read import passages_of
from neonsoul.store import decision_files
from neonsoul.store.git import Git
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.state_files import public
from neonsoul.store.workspace import DECISIONS, Workspace


class Comparison(Struct, frozen=True, kw_only=True):
    base: str | None  # the commit compared with
    axioms: int
    axioms_before: int
    soul_tokens: int
    soul_tokens_before: int
    changes: list[Change]
    new_tensions: list[Tension]
    essence: str | None  # if it is new
    relabelled: list[Relabel]
    decisions: list[Decided]  # the owner's, if they are new or their lines changed
    notes: list[str]
    instructions: int = 0
    instructions_before: int = 0


def public_state(workspace: Workspace) -> State:
    """A report gets posted and passed around, so it is made from what git may see."""
    return publish.public_state(existing_snapshot(workspace))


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


def compare(workspace: Workspace, revision: str | None) -> Comparison:
    """With no revision, the whole soul is new."""
    snapshot, git = existing_snapshot(workspace), Git.around(workspace.root)
    state = publish.public_state(snapshot)
    base = None if revision is None else _branch_point(Git.needed(workspace.root, "leave out --base"), revision)
    _, decisions = publishable(snapshot.state, snapshot.state, decision_files.load(workspace), snapshot.restrictions)
    before = _as_posted(state_at(git, base), snapshot) if git and base else State()
    purged = {(place.file, place.line) for s in state.signals if s.purged and s.act is Act.ANSWER for place in s.places}
    old, new = converge(before), converge(state)
    ids = {statement.principle.key: statement.id for statement in (*old.statements, *new.statements)}
    earlier = {(d.id, d.act, d.text, d.about) for d in _decisions_at(git, base)} if git and base else set()
    made = (decided(d) for d in decisions if (d.id, d.act, d.text, d.about) not in earlier)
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
        decisions=[replace(d, text="(purged)") if (d.file, d.line) in purged else d for d in made],
        notes=_notes(workspace, git, base, before, state) if git and base else [],
    )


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
    name = state.saved.output
    if workspace.holds(path := workspace.path(name)):
        earlier = SoulFile.parse(git.read(base, name) or b"")
        if SoulFile.read(path).own_text.split() != earlier.own_text.split():
            notes.append(f"The hand-written part of {name} changed. No evidence covers it, so read its diff.")
    present = {decision.id for decision in decision_files.load(workspace)}
    notes += [
        f"A decision of the owner was deleted from its file: {d.act} {decided(d).id}"
        for d in _decisions_at(git, base)
        if d.id not in present
    ]
    return notes
