"""Putting a finished run on disk, without losing a word that a person wrote, or committing a private one."""

from collections.abc import Sequence, Set
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.decisions import Decision, fingerprint, standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Place
from neonsoul.core.state import ALIASES_SINCE, PENDING, SOUL_NAME, State
from neonsoul.render.provenance import render_provenance
from neonsoul.render.soul import render_soul
from neonsoul.run.leftovers import Remaining, with_secrets_redacted
from neonsoul.run.survey import Survey
from neonsoul.sources.redact import redact
from neonsoul.sources.tokens import count_tokens
from neonsoul.store import backups, decision_files, state_files
from neonsoul.store.atomic import close_to_others, read_if_present, write_atomically
from neonsoul.store.commit import commit
from neonsoul.store.soul_file import SoulFile, seal_of
from neonsoul.store.state_files import Stored
from neonsoul.store.workspace import PRIVATE, REPORT, STATE_FILES, Workspace
from neonsoul.synthesis.converge import converge
from neonsoul.synthesis.publishable import publishable
from neonsoul.synthesis.rulings import obey


def writable_soul(survey: Survey) -> SoulFile:
    """SOUL.md as it is at this moment, if its generated part may be replaced."""
    options, state, path = survey.options, survey.state, survey.choices.output
    if options.replace:
        return SoulFile()
    file, name = SoulFile.read(path), survey.choices.recipe.output
    expected = bool(state.seal and state.recipe.output == name and file.own_text.strip())
    if file.stray_marker or (expected and not file.generated):
        if options.discard_edits:
            file = file.mended(soul_body(state, survey.workspace.root, path))
        if file.stray_marker or not options.discard_edits:
            raise WorkspaceError(
                f"{name} has lost or doubled a neon-soul marker; put the pair back around the generated part, "
                "run `neon-soul rollback`, or pass --discard-edits to mend it or --replace to take over the file"
            )
    if file.edited and not options.discard_edits:
        raise WorkspaceError(
            f"the generated part of {name} was edited by hand; move your words outside the markers and pass "
            "--discard-edits, run `neon-soul rollback`, or pass --replace to take over the file (each makes a backup)"
        )
    return file


def soul_body(state: State, root: Path, output: Path) -> str:
    """A SOUL.md that git ignores may hold private words, and link to their lines."""
    if state.output_ignored or state.version < ALIASES_SINCE:
        return render_soul(converge(state), state.recipe.format, root, output)
    return render_soul(converge(state_files.public(state)), state.recipe.format, root, output)


def rendered(state: State, read_here: Set[str], root: Path, output: Path) -> tuple[State, str, dict[str, bytes]]:
    """The state as it is stored, the generated part of SOUL.md, and the state's files."""
    body = soul_body(state, root, output)
    state = replace(state, seal=seal_of(body), soul_tokens=count_tokens(body))
    private = frozenset(record.file for record in state.sources if record.private and record.file in read_here)
    files = state_files.dump(Stored(state, private))
    return state, body, files | {REPORT: render_provenance(state, root).encode()}


def public_state(survey: Survey) -> State:
    """The stored state as it may leave this machine now, even if no run has seen the latest restrictions."""
    state = survey.state
    decisions = decision_files.load(survey.workspace)
    return state_files.public(publishable(state, state, decisions, survey.restrictions)[0])


def publish(
    survey: Survey, state: State, read: Set[str] = frozenset(), reason: str | None = "synthesize"
) -> tuple[State, SoulFile, bool]:
    """Commit, after a backup if there is a `reason`. Returns the state and SOUL.md as written, and if that changed."""
    workspace, path = survey.workspace, survey.choices.output
    recipe = replace(state.recipe, output=survey.choices.recipe.output, memory=survey.choices.recipe.memory)
    state, decisions = _publishable(survey, replace(state, recipe=recipe, output_ignored=survey.output_ignored))
    if state.recipe.include_soul and survey.soul_file.after.strip():
        state = _below_the_new_body(survey, state)
    read_here = survey.stored.read_here | read | set(survey.restrictions.broken_by(survey.state))
    state, body, files = rendered(state, read_here, workspace.root, path)

    # SOUL.md is read again only now, so that an edit made while the engine worked survives.
    old, replacing = read_if_present(path), survey.options.replace and bool(body)
    file = writable_soul(survey) if body or not survey.options.replace else SoulFile.read(path)
    file = file.with_body(body)
    new = file.to_bytes() if body or old is not None else None
    if new != old or any(files.get(name) != read_if_present(workspace.folder / name) for name in STATE_FILES):
        lost_text = replacing and bool(SoulFile.parse(old or b"").own_text.strip())
        if reason:
            backups.create(workspace, path, "--replace" if lost_text else reason, "" if lost_text else None)
        _clear_leftovers(survey, state, decisions)  # first, so that a run that is cut short does it again
        commit(workspace, path, new, files)
        backups.prune(workspace)
    return state, file, new != old


def _publishable(survey: Survey, state: State) -> tuple[State, tuple[Decision, ...]]:
    """With the decisions that stand. Those that had to lose words are written at once."""
    workspace, recorded = survey.workspace, decision_files.load(survey.workspace)
    decisions = recorded if state.rules == survey.state.rules else list(map(_redacted, recorded))
    state, decisions = publishable(state, survey.state, decisions, survey.restrictions)
    if decisions == recorded:
        return state, standing(recorded)
    for decision in set(decisions) - set(recorded):
        decision_files.rewrite(workspace, decision)
    in_force = standing(decision_files.load(workspace))
    seen = (
        state.decisions.replace(fingerprint(survey.decisions), fingerprint(in_force), 1)
        if survey.decisions
        else PENDING
    )
    return obey(replace(state, decisions=seen), in_force), in_force


def _redacted(decision: Decision) -> Decision:
    return replace(decision, text=redact(decision.text), about=replace(decision.about, was=redact(decision.about.was)))


def _clear_leftovers(survey: Survey, state: State, decisions: Sequence[Decision]) -> None:
    """What leaves the state leaves the caches and the backups too."""
    from neonsoul.store import cache  # it loads diskcache, which `verify` can do without

    workspace, before, remaining = survey.workspace, survey.state, Remaining(state)
    new_rules = survey.stored.exists and before.rules != state.rules
    # An engine is shown a purged belief's lines when it places new signals, and its reply may repeat them.
    shown = any(s.purged for s in state.signals) and not {s.key for s in state.signals} <= {
        s.key for s in before.signals
    }
    words_went = new_rules or shown or survey.withdrawn or remaining.lacks_words_of(before)
    if words_went:
        for folder in filter(None, (workspace.cache, survey.options.cache_dir)):
            cache.drop_words(folder)
    if words_went or remaining.lacks_files_of(before):
        clear_backups(workspace, state, decisions)
    if new_rules:
        close_to_others(workspace.cache)
        close_to_others(workspace.folder / "backups")


def clear_backups(workspace: Workspace, state: State, decisions: Sequence[Decision]) -> None:
    """Rewrite each backup that has words which the state no longer has. The caller holds the lock."""
    remaining = Remaining(state)
    for backup in backups.listing(workspace):
        folder = backups.folder_of(workspace, backup)
        try:
            stored = state_files.load(folder)
        except WorkspaceError:  # a damaged state is left for its owner to look at
            continue
        if not stored.exists or (kept := remaining.of(stored.state, decisions)) is stored.state:
            continue
        kept = with_secrets_redacted(kept)
        _, body, files = rendered(kept, stored.read_here, workspace.root, workspace.path(backup.output))
        soul_file = SoulFile.read(folder / SOUL_NAME)
        if soul_file.generated and not soul_file.edited:  # a hand edit may have no other copy
            files[SOUL_NAME] = soul_file.with_body(body).to_bytes()
        if PRIVATE not in files:
            (folder / PRIVATE).unlink(missing_ok=True)
        for name, data in files.items():
            write_atomically(folder / name, data, private=True)


def _below_the_new_body(survey: Survey, state: State) -> State:
    """Hand-written lines under the generated part move as it grows or shrinks, and their citations with them."""
    name, old = state.recipe.output, survey.soul_file
    new = old.with_body(soul_body(state, survey.workspace.root, survey.choices.output))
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
