"""Which step dropped a line of memory that no principle cites, and why."""

import re
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.decisions import erased_passages
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Passage
from neonsoul.core.settings import Options
from neonsoul.core.state import LOCAL
from neonsoul.core.vocabulary import Subject
from neonsoul.review.findings import Dropped
from neonsoul.run.engine import SCREEN_ABOVE
from neonsoul.run.survey import Survey, survey
from neonsoul.sources.decode import decode
from neonsoul.sources.people import find_people
from neonsoul.sources.read import read_source
from neonsoul.sources.source import read_bytes
from neonsoul.store.workspace import Workspace

_LINE = re.compile(r"(.+)(?::|#L)(\d{1,12})(?:-L?\d+)?")


def line_in(workspace: Workspace, query: str) -> tuple[str, int] | None:
    """The file's stored name and the line, from FILE:LINE or from a link."""
    if not (found := _LINE.fullmatch(query)):
        return None
    return workspace.name(workspace.root / Path(found[1]).expanduser()), int(found[2])


def why_dropped(workspace: Workspace, file: str, line: int) -> list[Dropped]:
    """One entry for each passage on the line, or one for the whole line if it has none."""
    found = survey(workspace, Options())
    listing = found.listing
    if not (source := next((source for source in listing.sources if source.name == file), None)):
        why = listing.skipped.get(file) or listing.unreadable.get(file)
        if not why and not workspace.path(file).exists():
            raise WorkspaceError(f"the workspace has no {file}; give a file's path from the workspace's top")
        why = why or "no memory folder holds it, or no reader takes its kind"
        return [Dropped(file=file, line=line, step="discover", why=f"the file is not read: {why}")]
    reading = read_source(source, found.settings).reading
    if passages := [p for p in reading.passages if p.place.line <= line <= p.place.end_line]:
        return [_after_reading(found, passage) for passage in passages]
    if not source.transcript and not 0 < line <= len(decode(read_bytes(source.path)).splitlines()):
        raise WorkspaceError(f"{file} has no line {line}; give one that it has")
    name = reading.dropped_lines.get(line)
    why = f"a filter removed it: {name}" if name else "it is blank, a heading, front matter, markup or derived text"
    return [Dropped(file=file, line=line, step="read", why=why)]


def _after_reading(found: Survey, passage: Passage) -> Dropped:
    state, engine, place = found.state, found.state.recipe.engine, passage.place
    signal = next((signal for signal in state.signals if signal.key == passage.key), None)
    here = Dropped(file=place.file, line=place.line, step="extract", why="", quote=place.quote)
    if passage.key in erased_passages(found.decisions):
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
    if why := _screened(found, passage):
        return replace(here, step="screen", why=why)
    return replace(here, why=f"{engine} found neither an instruction of the owner nor a lasting value in it")


def _screened(found: Survey, passage: Passage) -> str:
    from neonsoul.engines.local import screen

    people = find_people(found.workspace, found.settings)
    if found.state.recipe.engine == LOCAL:
        kept = screen.for_values([passage], people) or screen.for_rules([passage], people)
        return "" if kept else "its words look like noise to the screen"
    judged = sum(len(record.passages.split()) for record in found.state.sources)
    if judged > SCREEN_ABOVE and not screen.for_language_model([passage], people):
        return "its words look like noise, so it is kept from the model in a large run (--no-screen stops that)"
    return ""
