"""The last two stages, and the transaction in which every change to the soul is made.

No word that a person wrote is lost, and no private word is committed.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.decisions import Decision, fingerprint, standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Place
from neonsoul.core.redact import redact
from neonsoul.core.settings import Options
from neonsoul.core.state import PENDING, Reach, State
from neonsoul.core.text import count_tokens
from neonsoul.soul.decisions import apply_decisions
from neonsoul.soul.further import in_every_clone
from neonsoul.soul.leftovers import Removal, unused_private_words, with_secrets_redacted
from neonsoul.soul.outputs import (
    Contents,
    body_of,
    further_contents,
    sealed,
    soul_body,
    with_further_files,
    writable_soul,
)
from neonsoul.soul.publishable import publishable
from neonsoul.soul.render import render_provenance
from neonsoul.soul.snapshot import Snapshot, take_snapshot
from neonsoul.store import backups, decision_files, state_files
from neonsoul.store.atomic import close_to_others, read_if_present, write_atomically
from neonsoul.store.commit import commit, recovered
from neonsoul.store.soul_file import SoulFile, seal_of
from neonsoul.store.state_files import Stored
from neonsoul.store.workspace import PRIVATE, PROVENANCE_FILE, STATE_FILES, Workspace


@dataclass(frozen=True)
class Outputs:
    state: State  # as it is stored
    soul_file: SoulFile
    soul: bytes | None  # of SOUL.md, or None if there is to be none
    soul_changed: bool
    files: dict[str, bytes]  # the state's, by name
    decisions: list[Decision]  # all of them, some perhaps with fewer words than on disk
    further: Contents
    further_changed: list[Path]


@contextmanager
def transaction(workspace: Workspace, options: Options | None = None) -> Iterator[Snapshot]:
    """Take the lock, finish any commit that was cut short, and stop on a hand edit before anything is spent."""
    with recovered(workspace):
        snapshot = take_snapshot(workspace, options)
        writable_soul(snapshot)
        yield snapshot


def state_files_of(
    stored: Stored, root: Path, output: Path, may_link: Callable[[list[str]], set[str]] | None = None
) -> tuple[State, str, dict[str, bytes]]:
    """The state as it is stored, the generated part of SOUL.md, and the state's files."""
    body = soul_body(stored.state, root, output)
    state = replace(stored.state, seal=seal_of(body), soul_tokens=count_tokens(body))
    state = sealed(state, root, may_link or set(state.linked).intersection)
    read_here = stored.read_here.intersection(record.file for record in state.sources if record.private)
    files = state_files.dump(replace(stored, state=state, read_here=read_here))
    return state, body, files | {PROVENANCE_FILE: render_provenance(state, root).encode()}


def render(snapshot: Snapshot, state: State, files_read: Set[str] = frozenset()) -> Outputs:
    """The files as they will be written. `files_read` are the sources that this run has read from their start."""
    workspace, config, before = snapshot.workspace, snapshot.config, snapshot.state
    state = replace(state, saved=replace(state.saved, output=config.saved.output, memory=config.saved.memory))
    state, decisions = _publishable(snapshot, state)

    # SOUL.md is read again only now, so that an edit made while the engine worked survives.
    old = read_if_present(config.output)
    if state.saved.include_soul and (present := SoulFile.parse(old or b"")).after.strip():
        state = _below_the_new_body(state, present, present.with_body(soul_body(state, workspace.root, config.output)))
    read_here = snapshot.stored.read_here | files_read | set(snapshot.restrictions.broken_by(before))
    stored = Stored(with_further_files(snapshot, state), read_here, unused=unused_private_words(snapshot))
    state, body, files = state_files_of(stored, workspace.root, config.output, partial(in_every_clone, workspace))
    file = writable_soul(snapshot) if body or not config.options.replace else SoulFile.parse(old or b"")
    file = file.with_body(body)
    new = file.to_bytes() if body or old is not None else None
    further = further_contents(snapshot, state)
    changed = [path for path, data in further.items() if data != read_if_present(path)]
    return Outputs(state, file, new, new != old, files, decisions, further, changed)


def publish(snapshot: Snapshot, outputs: Outputs, backup_reason: str | None) -> None:
    """Write all or nothing, after a backup if there is a reason to name it by. The caller is in a transaction."""
    workspace, path = snapshot.workspace, snapshot.config.output
    for decision in set(outputs.decisions) - set(decision_files.load(workspace)):
        decision_files.rewrite(workspace, decision)
    on_disk = {name: data for name in STATE_FILES if (data := read_if_present(workspace.folder / name)) is not None}
    if not (outputs.soul_changed or outputs.further_changed) and outputs.files == on_disk:
        return
    if snapshot.config.options.replace and outputs.soul_file.generated and SoulFile.read(path).own_text.strip():
        backups.create(workspace, path, outputs.further, "--replace", own_text_after="")
    elif backup_reason:
        backups.create(workspace, path, outputs.further, backup_reason)
    _clear_leftovers(snapshot, outputs.state, standing(outputs.decisions))  # first, so that a killed run does it again
    commit(workspace, path, outputs.soul, outputs.files, outputs.further)
    backups.prune(workspace)


def add_further_files(workspace: Workspace, names: Sequence[str]) -> list[Path]:
    """With no engine. Returns the files that were written, which are none if they must wait for the first soul."""
    with transaction(workspace, Options(also=tuple(names))) as snapshot:
        if not snapshot.stored.exists:
            waiting = State(also=tuple(replace(file, reach=Reach.ELSEWHERE) for file in snapshot.also))
            files = state_files.dump(replace(snapshot.stored, state=waiting))
            write_atomically(workspace.folder / PRIVATE, files[PRIVATE], private=True)
            return []
        publish(snapshot, outputs := render(snapshot, snapshot.state), "--also")
        return outputs.further_changed


def _publishable(snapshot: Snapshot, state: State) -> tuple[State, list[Decision]]:
    recorded = decision_files.load(snapshot.workspace)
    decisions = recorded if state.rules == snapshot.state.rules else list(map(_redacted, recorded))
    state, decisions = publishable(state, snapshot.state, decisions, snapshot.restrictions)
    if decisions == recorded:
        return state, recorded
    decisions = [
        new if new == old else decision_files.as_rewritten(new) for old, new in zip(recorded, decisions, strict=True)
    ]
    in_force, seen = standing(decisions), fingerprint(snapshot.decisions)
    digest = state.decisions.replace(seen, fingerprint(in_force), 1) if seen else PENDING
    return apply_decisions(replace(state, decisions=digest), in_force), decisions


def _redacted(decision: Decision) -> Decision:
    return replace(decision, text=redact(decision.text), about=replace(decision.about, was=redact(decision.about.was)))


def _clear_leftovers(snapshot: Snapshot, state: State, decisions: Sequence[Decision]) -> None:
    """What leaves the state leaves the caches and the backups too."""
    from neonsoul.store import cache  # it loads diskcache, which `verify` can do without

    workspace, before, removal = snapshot.workspace, snapshot.state, Removal.between(snapshot, state)
    new_rules = snapshot.stored.exists and before.rules != state.rules
    # An engine is shown a purged belief's lines when it places new signals, and its reply may repeat them.
    fresh = {signal.key for signal in state.signals} - {signal.key for signal in before.signals}
    if new_rules or removal.takes_anything or (fresh and any(signal.purged for signal in state.signals)):
        for folder in filter(None, (workspace.cache, snapshot.config.options.cache_dir)):
            cache.drop_words(folder)
        clear_backups(removal, decisions, redacting=new_rules)
    if new_rules:
        close_to_others(workspace.cache)
        close_to_others(workspace.folder / "backups")


def clear_backups(removal: Removal, decisions: Sequence[Decision], *, redacting: bool = False) -> None:
    """Rewrite each backup that has words which were removed or purged. The caller is in a transaction."""
    workspace = removal.snapshot.workspace
    for backup in backups.listing(workspace):
        folder, output = backups.folder_of(workspace, backup), workspace.path(backup.output)
        try:
            stored = state_files.load(folder)
        except WorkspaceError:  # a damaged state is left for its owner to look at
            continue
        kept = removal.applied_to(stored.state, decisions)
        if redacting:
            kept = with_secrets_redacted(kept, only_archived=False)
        if not stored.exists or (kept == stored.state and not stored.unused.quotes):
            continue
        kept, _, files = state_files_of(Stored(kept, stored.read_here), workspace.root, output)
        for name, copy in backups.copies_in(backup).items():
            file, path = SoulFile.read(folder / copy), workspace.path(name)
            body = body_of(kept, workspace, path)
            if file.edited:  # a hand edit may have no other copy, so it stays
                gone = set(body_of(stored.state, workspace, path).splitlines()) - set(body.splitlines())
                lines = (line for line in file.generated.splitlines(keepends=True) if line.rstrip("\r\n") not in gone)
                files[copy] = file.with_generated("".join(lines)).to_bytes()
            elif file.generated:
                files[copy] = file.with_body(body).to_bytes()
        if PRIVATE not in files:
            (folder / PRIVATE).unlink(missing_ok=True)
        for name, data in files.items():
            write_atomically(folder / name, data, private=True)


def _below_the_new_body(state: State, old: SoulFile, new: SoulFile) -> State:
    """Hand-written lines under the generated part move as it grows or shrinks, and their citations with them."""
    name = state.saved.output
    first, shift = old.before.count("\n") + 1, new.generated.count("\n") - old.generated.count("\n")

    def moved(place: Place) -> Place:
        below = place.file == name and place.line > first
        return replace(place, line=place.line + shift, end_line=place.end_line + shift) if below else place

    return replace(
        state,
        signals=tuple(replace(signal, places=tuple(map(moved, signal.places))) for signal in state.signals),
        sources=tuple(
            replace(r, digest=new.own_digest) if (r.file, r.digest) == (name, old.own_digest) else r
            for r in state.sources
        ),
    )
