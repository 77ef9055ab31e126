"""The generated part of SOUL.md and of each further file, and whether it may be written."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.state import ALIASES_SINCE, FURTHER_FILES_SINCE, SOUL_NAME, FurtherFile, Reach, State
from neonsoul.soul.converge import converge
from neonsoul.soul.render import href, link_targets, render_soul, with_links_to, without_imports
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources.hand_written import HAND_WRITTEN_FILES
from neonsoul.store import state_files
from neonsoul.store.atomic import read_if_present
from neonsoul.store.soul_file import SoulFile, seal_of
from neonsoul.store.workspace import FOLDER, PROVENANCE_FILE, Workspace

Contents = dict[Path, bytes | None]  # None where there is to be no file
_CURSOR_RULE = "---\ndescription: The soul that neon-soul keeps\nalwaysApply: true\n---\n"
_OUR_FRONT_MATTER = re.compile(r"\A(\ufeff?)" + _CURSOR_RULE.replace("\n", r"\r?\n"))


def soul_body(state: State, root: Path, output: Path) -> str:
    """A SOUL.md that git ignores may hold private words, and link to their lines."""
    shown = state if state.output_ignored or state.version < ALIASES_SINCE else state_files.public(state)
    body = render_soul(converge(shown), state.saved.format, root, output)
    return without_imports(body) if state.version >= FURTHER_FILES_SINCE else body


def further_body(state: State, root: Path, file: FurtherFile) -> str:
    """Who can see the file decides its words and its links, whatever SOUL.md may hold."""
    if file.through:
        return ""
    path = root / (SOUL_NAME if file.reach is Reach.ELSEWHERE else file.file)
    body = soul_body(replace(state, output_ignored=file.reach is Reach.IGNORED), root, path)
    if file.reach is Reach.IGNORED:
        return body
    return with_links_to(state.linked if file.reach is Reach.SHARED else (), body, root, path)


def body_of(state: State, workspace: Workspace, path: Path) -> str:
    """Nothing for a file that the state does not name."""
    name = workspace.name(path)
    if name == state.saved.output:
        return soul_body(state, workspace.root, path)
    return next((further_body(state, workspace.root, file) for file in state.also if file.file == name), "")


def sealed(state: State, root: Path, may_link: Callable[[list[str]], set[str]]) -> State:
    """With the links and the checksums of its further files. The state has its own checksum already."""
    linked: set[str] = set()
    if any(file.reach is Reach.SHARED for file in state.also):
        linked = may_link(link_targets(converge(state_files.public(replace(state, output_ignored=False)))))
    state = replace(state, linked=tuple(sorted(linked)))

    def with_seal(file: FurtherFile) -> FurtherFile:
        made_from = "" if file.reach is Reach.SHARED else state.edition
        return replace(file, seal=seal_of(further_body(state, root, file)), made_from=made_from)

    return replace(state, also=tuple(map(with_seal, state.also)))


def with_further_files(snapshot: Snapshot, state: State) -> State:
    """Noting what the first generated part changes in each file, so that taking it out can undo just that."""
    files, earlier = [], {file.file: file for file in snapshot.state.also}
    for file in snapshot.also:
        data = read_if_present(snapshot.workspace.path(file.file))
        present, known = SoulFile.parse(data or b""), earlier.get(file.file, file)
        if present.generated:
            files.append(replace(file, existed=known.existed, unended=known.unended))
        else:
            files.append(replace(file, existed=data is not None, unended=present.before[-1:] not in ("", "\n")))
    return replace(state, also=tuple(files), linked=())


def writable_soul(snapshot: Snapshot) -> SoulFile:
    """SOUL.md as it is at this moment, if its generated part and those of the further files may be replaced."""
    config = snapshot.config
    for path in (*config.further.wanted, *config.further.recorded):
        _writable(snapshot, path)
    return SoulFile() if config.options.replace else _writable(snapshot, config.output)


def _writable(snapshot: Snapshot, path: Path) -> SoulFile:
    workspace, config, state = snapshot.workspace, snapshot.config, snapshot.state
    file, name, discard = SoulFile.read(path), workspace.name(path), config.options.discard_edits
    stays = path == config.output or path in config.further.wanted
    seals = {state.saved.output: state.seal} | {one.file: one.seal for one in state.also}
    lost = bool(seals.get(name) and not file.generated and _without_front_matter(file).own_text.strip())
    if file.conflicted:
        raise WorkspaceError(f"{name} holds merge conflict markers; run `neon-soul synthesize`, which mends that")
    if lost or file.stray_marker:
        mended = file.mended(body_of(state, workspace, path))
        if (mended if discard else file).stray_marker or (stays and not discard):
            other = "--replace to take over the file" if path == config.output else "--drop-also to leave the file"
            raise WorkspaceError(
                f"{name} has lost or doubled a neon-soul marker; put the pair back around the generated part, "
                "run `neon-soul rollback`, or pass --discard-edits to mend it"
                + ("" if file.stray_marker and path != config.output else f" or {other}")
            )
        file = mended
    if file.edited and not discard:
        ways = "run `neon-soul rollback`, or pass --replace to take over the file"
        raise WorkspaceError(
            f"the generated part of {name} was edited by hand; move your words outside the markers and pass "
            f"--discard-edits, {ways if path == config.output else 'or run `neon-soul rollback`'} (each makes a backup)"
        )
    return file


def further_contents(snapshot: Snapshot, state: State) -> Contents:
    """What each file but SOUL.md is to hold, if it carries the soul or has carried it."""
    workspace, config = snapshot.workspace, snapshot.config
    files = {path: _writable(snapshot, path) for path in (*config.further.wanted, *config.further.recorded)}
    stale = left_behind(workspace, {config.output, *files})
    files |= {path: file for path, file in stale if config.options.discard_edits or not file.edited}
    known, contents = {file.file: file for file in (*snapshot.state.also, *state.also)}, {}
    for path, file in files.items():
        name, body = workspace.name(path), body_of(state, workspace, path)
        if not body and name == SOUL_NAME and file.generated and not workspace.holds(config.output):
            body = soul_body(state, workspace.root, path)  # the next run comes back to it
        contents[path] = carrying(path, file, body, known.get(name))
    return contents


def left_behind(workspace: Workspace, kept: set[Path]) -> Iterator[tuple[Path, SoulFile]]:
    """The files that hosts load, and that hold a soul of this workspace which no run keeps current."""
    for name in HAND_WRITTEN_FILES:
        path = workspace.root / name
        if path.is_file() and path.resolve() == path and path not in kept:
            file = SoulFile.read(path)
            if f"]({href(f'{FOLDER}/{PROVENANCE_FILE}', name)})" in file.generated:
                yield path, file


def carrying(path: Path, file: SoulFile, body: str, record: FurtherFile | None) -> bytes | None:
    """The file with this generated part. Without one it is as it was before it had any."""
    if body:
        return with_front_matter(path, file).with_body(body).to_bytes()
    if not file.generated:
        return read_if_present(path)
    bare = _without_front_matter(file.with_body(""))
    if record and record.unended and not bare.after:
        bare = dataclasses.replace(bare, before=bare.before.removesuffix("\n").removesuffix("\r"))
    return bare.to_bytes() if bare.own_text.strip() or (record and record.existed) else None


def with_front_matter(path: Path, file: SoulFile) -> SoulFile:
    """Cursor loads a rule in every session only if it says so. One that has front matter keeps its own."""
    text = file.before.removeprefix("\ufeff")
    if path.suffix.lower() != ".mdc" or text.startswith("---"):
        return file
    rule = _CURSOR_RULE.replace("\n", "\r\n") if "\r\n" in file.own_text + file.generated else _CURSOR_RULE
    return dataclasses.replace(file, before=file.before.removesuffix(text) + rule + text)


def _without_front_matter(file: SoulFile) -> SoulFile:
    return dataclasses.replace(file, before=_OUR_FRONT_MATTER.sub(r"\1", file.before))
