"""Taking a purged belief's words out of caches, backups and earlier decisions, and finding where they remain."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from neonsoul.core.decisions import VERDICTS, standing
from neonsoul.core.evidence import PRIVATE_TEXT, PURGED_TEXT
from neonsoul.core.progress import silent
from neonsoul.core.soul import Candidate
from neonsoul.core.state import SOUL_NAME, State
from neonsoul.run.publish import clear_backups
from neonsoul.store import cache, decision_files, forgotten, rounds
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace

_PLAIN_RUN = re.compile(r"[^\W_]+(?: [^\W_]+)*")  # reads the same in JSON, in Markdown and in a pattern
_TELLING = 12  # bytes
_SAME_IDEA = 0.7  # the cosine from which a new line is taken for the belief


class Left(NamedTuple):
    source_lines: list[str]
    commits: list[str]
    marks: list[str]  # telling pieces of its quotes


def sweep(workspace: Workspace, state: State, candidate: Candidate, kept: str, cache_dir: Path | None) -> Left:
    """The caller holds the lock, and has purged the state itself."""
    for decision in decision_files.load(workspace):
        if decision.about.principle == candidate.principle.key and (decision.text != kept or decision.about.was):
            decision_files.rewrite(workspace, replace(decision, text=kept, about=replace(decision.about, was="")))
    for folder in filter(None, (workspace.cache, cache_dir)):
        cache.drop_words(folder)
    rounds.finish(workspace)
    clear_backups(workspace, state, standing(decision_files.load(workspace)))

    cited = [citation for citation in candidate.citations if citation.signal.act not in VERDICTS]
    runs = (max(_PLAIN_RUN.findall(c.place.quote), key=len, default="")[:60] for c in cited)
    marks = sorted({run for run in runs if len(run.encode()) >= _TELLING})
    lines = [f"{c.place.file}:{c.place.line}" for c in cited if not c.place.archived]
    return Left(list(dict.fromkeys(lines)), _commits(workspace, marks), marks)


def keep_traces(workspace: Workspace, candidate: Candidate) -> None:
    """So that this machine knows the idea again once its lines are deleted. The caller holds the lock."""
    from neonsoul.engines.local.traces import trace_of

    texts = {candidate.principle.text, candidate.source.signal.text if candidate.counted else ""}
    known = forgotten.load(workspace)
    if texts := texts - {"", PRIVATE_TEXT, PURGED_TEXT}:
        known.beliefs[candidate.principle.key] = [trace_of(text, _SAME_IDEA, silent) for text in sorted(texts)]
        forgotten.save(workspace, known)


def holders(workspace: Workspace, marks: list[str]) -> Iterator[str]:
    for path in sorted(
        [workspace.root / SOUL_NAME, *workspace.root.glob("soul_ledger*"), *workspace.folder.rglob("*")]
    ):
        if path.is_file() and (data := path.read_bytes()) and any(mark.encode() in data for mark in marks):
            yield workspace.name(path)


def _commits(workspace: Workspace, marks: list[str]) -> list[str]:
    """Each commit that adds or removes one of the quotes, on any branch."""
    if not marks or not (git := Git.around(workspace.root)):
        return []
    return git.text("log", "--all", "--no-textconv", "--format=%h", "-s", f"-G{'|'.join(marks)}", "--", ".").split()
