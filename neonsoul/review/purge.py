"""Taking a purged belief's quotes out of caches, backups and earlier decisions, and finding where they remain."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from neonsoul.core.decisions import VERDICTS, Decision, standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.soul import Candidate
from neonsoul.core.state import PENDING, SOUL_NAME
from neonsoul.core.text import CJK
from neonsoul.run.publish import rendered
from neonsoul.store import backups, cache, decision_files, rounds, state_files
from neonsoul.store.atomic import write_atomically
from neonsoul.store.git import Git
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import PRIVATE, Workspace
from neonsoul.synthesis.rulings import obey
from neonsoul.synthesis.wording import lifted_from

_KEYWORD = re.compile(rf"[{CJK}]{{2}}|\bno[t]?\b|[^\W\d_{CJK}]{{4,}}")
_PLAIN_RUN = re.compile(r"[^\W_]+(?: [^\W_]+)*")  # reads the same in JSON, in Markdown and in a pattern
_TELLING = 12  # bytes


class Left(NamedTuple):
    source_lines: list[str]
    other_files: list[str]
    commits: list[str]


def unquoted(candidate: Candidate) -> str:
    """The belief's sentence, or only its keywords if the sentence is itself a quote."""
    text = candidate.principle.text
    lifted = (lifted_from(text, c.place.quote) for c in candidate.citations if c.signal.act not in VERDICTS)
    if not (candidate.principle.quoted or any(lifted)):
        return text
    return f"A belief about {', '.join(sorted(set(_KEYWORD.findall(text.lower()))))}."


def sweep(workspace: Workspace, candidate: Candidate, kept: str, cache_dir: Path | None) -> Left:
    """The caller holds the lock, and has purged the state itself."""
    for decision in decision_files.load(workspace):
        if decision.about.principle == candidate.principle.key and (decision.text != kept or decision.about.was):
            decision_files.rewrite(workspace, replace(decision, text=kept, about=replace(decision.about, was="")))
    # The state holds every judgement, so whole caches can go: that also leaves no free page with old text in it.
    for folder in filter(None, (workspace.folder / "cache", cache_dir)):
        cache.clear(folder)
    rounds.finish(workspace)
    decisions = standing(decision_files.load(workspace))
    for backup in backups.listing(workspace):
        _purge_backup(workspace, backup, decisions)

    cited = [citation for citation in candidate.citations if citation.signal.act not in VERDICTS]
    runs = (max(_PLAIN_RUN.findall(c.place.quote), key=len, default="")[:60] for c in cited)
    marks = sorted({run for run in runs if len(run.encode()) >= _TELLING})
    lines = [f"{c.place.file}:{c.place.line}" for c in cited if not c.place.archived]
    return Left(list(dict.fromkeys(lines)), list(_holders(workspace, marks)), _commits(workspace, marks))


def _purge_backup(workspace: Workspace, backup: backups.Backup, decisions: Sequence[Decision]) -> None:
    folder = backups.folder_of(workspace, backup)
    try:
        stored = state_files.load(folder)
    except WorkspaceError:  # it is searched afterwards, and named if it holds a quote
        return
    if not stored.exists:
        return
    state = replace(obey(stored.state, decisions), decisions=PENDING)
    _, body, files = rendered(state, stored.read_here, workspace.root, workspace.path(backup.output))
    soul_file = SoulFile.read(folder / SOUL_NAME)
    if soul_file.generated and not soul_file.edited:  # a hand edit may have no other copy
        files[SOUL_NAME] = soul_file.with_body(body).to_bytes()
    if PRIVATE not in files:
        (folder / PRIVATE).unlink(missing_ok=True)
    for name, data in files.items():
        write_atomically(folder / name, data)


def _holders(workspace: Workspace, marks: list[str]) -> Iterator[str]:
    for path in sorted([workspace.root / SOUL_NAME, *workspace.folder.rglob("*")]):
        if path.is_file() and (data := path.read_bytes()) and any(mark.encode() in data for mark in marks):
            yield workspace.name(path)


def _commits(workspace: Workspace, marks: list[str]) -> list[str]:
    """Each commit that adds or removes one of the quotes, on any branch."""
    if not marks or not (git := Git.around(workspace.root)):
        return []
    return git.text("log", "--all", "--no-textconv", "--format=%h", "-s", f"-G{'|'.join(marks)}", "--", ".").split()
