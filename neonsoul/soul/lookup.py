"""Finding one principle or citation by what a person typed."""

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.soul import Candidate, Citation, Soul


def key_in(query: str) -> str:
    return query.removeprefix("ax_").removeprefix("in_").removeprefix("pri_")


def one_candidate(soul: Soul, query: str) -> Candidate:
    """By its id or the start of it, or by a part of its notation."""
    key, every = key_in(query), (*soul.candidates, *soul.forgotten)
    matching = [c for c in every if key and c.principle.key.startswith(key)]
    matching = matching or [
        c for c in every if query.strip() and c.principle.wording and query in c.principle.wording.notation
    ]
    if not matching:
        raise WorkspaceError(f"no instruction, axiom or principle matches {query!r}; `neon-soul audit` lists them")
    if len(matching) > 1:
        raise WorkspaceError(f"{query!r} matches {', '.join(c.principle.id for c in matching[:8])}; give one of these")
    return matching[0]


def one_citation(candidate: Candidate, query: str) -> Citation:
    """By its signal's id or the start of it, or by FILE:LINE."""
    matching = {
        c.signal.key: c
        for c in candidate.citations
        if (len(query) > len("sig_") and c.signal.id.startswith(query)) or query == f"{c.place.file}:{c.place.line}"
    }
    if len(matching) != 1:
        problem = f"matches {', '.join(c.signal.id for c in matching.values())}" if matching else "is not cited"
        raise WorkspaceError(f"{query!r} {problem}; give a signal's id from `neon-soul trace {candidate.principle.id}`")
    return next(iter(matching.values()))
