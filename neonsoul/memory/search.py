"""One query of `recall`: refresh the index, rank its passages, and fill the budget."""

import os
import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.progress import Progress
from neonsoul.core.text import words
from neonsoul.memory.graph import open_graph
from neonsoul.memory.indexing import fresh_index
from neonsoul.memory.recall import Recall, Recalled
from neonsoul.memory.recall.index import PROJECT, USER, Index, Row, code_of
from neonsoul.memory.recall.ranking import Ids, rank
from neonsoul.memory.values import Users, load_users, user_of_folder
from neonsoul.store.workspace import Workspace

_LONGEST_QUERY = 2000
_FEW_WORDS = 5
_PIECE = re.compile(r"[A-Za-z]{1,6}|\d{1,3}|\S")


def recall(
    workspace: Workspace,
    query: str,
    limit: int,
    budget: int,
    user: str | None,
    projects: tuple[str, ...] | None,
    reindex: bool,
    progress: Progress,
) -> Recall:
    """`projects` are the keys whose persona items may be shown. None is all."""
    if limit < 1 or budget < 1:
        raise WorkspaceError("the limit and the budget must be at least 1")
    results: list[Recalled] = []
    spent, seen, users = 0, set[object](), load_users(workspace)
    with fresh_index(workspace, progress, rebuild=reindex, on_loss=partial(_sweep, workspace)) as (index, warnings):
        index.sql.execute("BEGIN")  # one snapshot, whatever another process adds meanwhile
        live = index.size - int(index.get("removed") or 0)
        if not live:
            return Recall(results=[], tokens=0, passages=0, warnings=warnings)
        if user:
            from neonsoul.memory.users import user_meant

            user = user_meant(
                workspace, user, (row[0] for row in index.sql.execute("SELECT DISTINCT sender FROM passages"))
            )
        senders = index.matrix("facts")[:, USER]
        allowed = np.isin(senders, [0, code_of(user)]) if user else np.ones(index.size, bool)
        if projects is not None:
            allowed &= np.isin(index.matrix("facts")[:, PROJECT], [0, *map(code_of, projects)])
        ids, scores = rank(index, query[:_LONGEST_QUERY], allowed, partial(_connected, workspace, index))
        considered = ids[: 20 * limit].tolist()
        rows = index.rows(considered)
        touched = []
        for row, score in ((rows[i], s) for i, s in zip(considered, scores.tolist(), strict=False) if i in rows):
            foreign = user and _whose(row, users) not in (None, user)
            foreign = foreign or (projects is not None and row.project not in ("", *projects))
            if len(results) == limit or foreign or not seen.isdisjoint([*_marks(row), (row.file, row.line)]):
                continue
            if result := _fitted(row, score, budget - spent):
                results.append(result)
                spent += _cost(result)
                seen |= _marks(row) | {(row.file, line) for line in range(row.end_line + 1, result.end_line + 1)}
                if row.memory:
                    touched.append((row.sender, row.memory))
    if touched:
        with open_graph(workspace) as graph:
            graph.touch(touched)
    return Recall(results=results, tokens=spent, passages=live, warnings=warnings)


def _marks(row: Row) -> set[object]:
    """One result for a turn, and one for a text however often it was copied. A few words differ by where they stand."""
    said = words(f"{row.text} {row.below}")
    copied = (" ".join(said), row.above if len(said) < _FEW_WORDS else "")
    return {copied, (row.file, row.line, row.kind == "note" and row.text)}


def _fitted(row: Row, score: float, room: int) -> Recalled | None:
    """With as much of its surroundings as there is room for."""
    first = row.below.partition("\n")[0]
    shorter = row._replace(below=f"{first}\n…") if first != row.below else row
    results = (_result(one, score) for one in (row, shorter, row._replace(above="", below="", last_line=0)))
    return next((result for result in results if _cost(result) <= room), None)


def _sweep(workspace: Workspace) -> None:
    """Memories and persona items are recalled too, so they must go with their lines."""
    from neonsoul.memory.forget import sweep_views

    sweep_views(workspace)


def _whose(row: Row, users: Users) -> str | None:
    """A note is everybody's, unless it is in a user's own folder."""
    return user_of_folder(row.file) if row.kind == "note" else users.speaker(row.sender, row.conversation)


def together(here: Recall, there: Recall, folder: Path, limit: int, budget: int) -> Recall:
    """The best of two searches. Files of the second are named from the folder that it searched."""
    moved = [replace(result, file=os.path.normpath(folder / result.file)) for result in there.results]
    results: list[Recalled] = []
    for result in sorted([*here.results, *moved], key=lambda result: -result.score):
        if len(results) < limit and sum(map(_cost, (*results, result))) <= budget:
            results.append(result)
    spent, warnings = sum(map(_cost, results)), here.warnings + there.warnings
    return Recall(results=results, tokens=spent, passages=here.passages + there.passages, warnings=warnings)


def _cost(result: Recalled) -> int:
    """In tokens: more than o200k_base gives for ordinary text. The real vocabulary takes half a second to load."""
    return len(_PIECE.findall(f"{result.file}:{result.line} {result.context} {result.text}")) + 1


def _connected(workspace: Workspace, index: Index, ids: Ids) -> Ids:
    memories = [(row.sender, row.memory) for row in index.rows(ids.tolist()).values() if row.memory]
    numbers: list[int] = []
    if memories:
        query = "SELECT id FROM passages WHERE memory = ? AND memory != '' AND sender = ?"
        with open_graph(workspace) as graph:
            linked = {(other, user) for user, memory in memories for other in graph.connections(user, memory)}
        numbers = [number for pair in sorted(linked) for (number,) in index.sql.execute(query, pair)]
    return np.array(numbers, np.intp)


def _result(row: Row, score: float) -> Recalled:
    return Recalled(
        text=f"{row.text}\n{row.below}" if row.below else row.text,
        context=row.above,
        file=row.file,
        line=row.line,
        end_line=row.last_line or row.end_line,
        kind=row.kind,
        speaker=row.speaker,
        date=datetime.fromtimestamp(row.time / 1000, UTC).date().isoformat() if row.time else None,
        score=round(score, 3),
        memory=row.memory or None,
    )
