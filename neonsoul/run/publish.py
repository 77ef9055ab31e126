"""Putting a finished run on disk, without losing a word that a person wrote."""

from collections.abc import Set
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Place
from neonsoul.core.state import State
from neonsoul.render.provenance import render_provenance
from neonsoul.render.soul import render_soul
from neonsoul.run.survey import Survey
from neonsoul.sources.tokens import count_tokens
from neonsoul.store import backups, state_files
from neonsoul.store.atomic import read_if_present
from neonsoul.store.commit import commit
from neonsoul.store.soul_file import SoulFile, seal_of
from neonsoul.store.state_files import Stored
from neonsoul.store.workspace import REPORT, STATE_FILES
from neonsoul.synthesis.converge import converge


def writable_soul(survey: Survey) -> SoulFile:
    """SOUL.md as it is at this moment, if its generated part may be replaced."""
    options, state, path = survey.options, survey.state, survey.choices.output
    if options.replace:
        return SoulFile()
    file, name = SoulFile.read(path), survey.choices.recipe.output
    expected = bool(state.seal and state.recipe.output == name and file.own_text.strip())
    if file.stray_marker or (expected and not file.generated):
        if options.discard_edits:
            file = file.mended(render_soul(converge(state), state.recipe.format, survey.workspace.root, path))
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


def rendered(state: State, read_here: Set[str], root: Path, output: Path) -> tuple[State, str, dict[str, bytes]]:
    """The state as it is stored, the generated part of SOUL.md, and the state's files."""
    body = render_soul(converge(state), state.recipe.format, root, output)
    state = replace(state, seal=seal_of(body), soul_tokens=count_tokens(body))
    private = frozenset(record.file for record in state.sources if record.private and record.file in read_here)
    files = state_files.dump(Stored(state, private))
    return state, body, files | {REPORT: render_provenance(state, root).encode()}


def publish(
    survey: Survey, state: State, read: Set[str] = frozenset(), reason: str | None = "synthesize"
) -> tuple[State, SoulFile, bool]:
    """Commit, after a backup if there is a `reason`. Returns the state and SOUL.md as written, and if that changed."""
    workspace, path = survey.workspace, survey.choices.output
    state = replace(state, recipe=replace(state.recipe, output=survey.choices.recipe.output))
    if state.recipe.include_soul and survey.soul_file.after.strip():
        state = _below_the_new_body(survey, state)
    state, body, files = rendered(state, survey.stored.read_here | read, workspace.root, path)

    # SOUL.md is read again only now, so that an edit made while the engine worked survives.
    old, replacing = read_if_present(path), survey.options.replace and bool(body)
    file = writable_soul(survey) if body or not survey.options.replace else SoulFile.read(path)
    file = file.with_body(body)
    new = file.to_bytes() if body or old is not None else None
    if new != old or any(files.get(name) != read_if_present(workspace.folder / name) for name in STATE_FILES):
        lost_text = replacing and bool(SoulFile.parse(old or b"").own_text.strip())
        if reason:
            backups.create(workspace, path, "--replace" if lost_text else reason, "" if lost_text else None)
        commit(workspace, path, new, files)
        backups.prune(workspace)
    return state, file, new != old


def _below_the_new_body(survey: Survey, state: State) -> State:
    """Hand-written lines under the generated part move as it grows or shrinks, and their citations with them."""
    name, old = state.recipe.output, survey.soul_file
    new = old.with_body(render_soul(converge(state), state.recipe.format, survey.workspace.root, survey.choices.output))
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
