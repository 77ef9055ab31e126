"""Forgetting a belief, listing what was forgotten, and taking that back."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.decisions import FORGETTING, standing
from neonsoul.core.errors import EngineError, WorkspaceError
from neonsoul.core.evidence import PURGED_TEXT
from neonsoul.core.vocabulary import Act
from neonsoul.review import purge as purging
from neonsoul.review.deciding import Decided, decided, refuse_agents, sitting, typed_sentence
from neonsoul.review.findings import Forgotten
from neonsoul.review.lookup import key_in, one_candidate
from neonsoul.store import decision_files
from neonsoul.store.lock import locked
from neonsoul.store.state_files import public_principle
from neonsoul.store.workspace import Workspace

_TYPED = "as"  # the note on a decision that holds the owner's own words for the belief


def forget(
    workspace: Workspace,
    query: str,
    purge: bool,
    words: str | None,
    cache_dir: Path | None,
    sweep: Callable[[list[str]], None],
) -> Forgotten:
    """After a purge, `sweep` is given its quotes, to take them out of all else that was derived from the memory."""
    if words:
        refuse_agents()
    with sitting(workspace) as open_soul:
        candidate = one_candidate(open_soul.soul, query)
        principle = candidate.principle
        text = public_principle(principle).text
        if words:
            text = typed_sentence(words)
        elif purge and not any(d.note == _TYPED for d in open_soul.decisions if d.about.principle == principle.key):
            text = PURGED_TEXT
        acts = {d.act for d in open_soul.decisions if d.about.principle == principle.key}
        act = Act.PURGE if purge or Act.PURGE in acts else Act.FORGET
        if act not in acts or text != public_principle(principle).text:
            open_soul.rule_on(candidate, act, text, note=_TYPED if words else "")
        open_soul.enact("forget")
        done = Forgotten(
            id=principle.id, text=text, purged=act is Act.PURGE, source_lines=[], other_files=[], commits=[]
        )
        if not purge:
            return done
        left = purging.sweep(workspace, open_soul.state, candidate, text, cache_dir)
    sweep([citation.place.quote for citation in candidate.citations if citation.place.quote])
    if text == PURGED_TEXT:
        with locked(workspace), suppress(EngineError):  # a purge must work where the model can't be had
            purging.keep_traces(workspace, candidate)
    files = list(purging.holders(workspace, left.marks))
    return replace(done, source_lines=left.source_lines, other_files=files, commits=left.commits)


def list_forgotten(workspace: Workspace) -> list[Decided]:
    decisions = standing(decision_files.load(workspace))
    latest = {d.about.principle: d for acts in ((Act.ERASE,), FORGETTING) for d in decisions if d.act in acts}
    return list(map(decided, latest.values()))


def bring_back(workspace: Workspace, query: str) -> Decided:
    """Returns the forgetting that was undone."""
    refuse_agents()
    with sitting(workspace) as open_soul:
        key = key_in(query)
        acts = (*FORGETTING, Act.ERASE)
        found = [d for d in open_soul.decisions if d.act in acts and key and d.about.principle.startswith(key)]
        if len({decision.about.principle for decision in found}) != 1:
            problem = "several forgotten beliefs match" if found else "nothing forgotten matches"
            raise WorkspaceError(f"{problem} {query!r}; `neon-soul forget --list` shows them")
        for decision in reversed(found):
            open_soul.undo(decision)
        open_soul.enact("forget")
    return decided(found[-1])
