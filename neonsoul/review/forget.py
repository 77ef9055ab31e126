"""Forgetting a belief, listing what was forgotten, and taking that back."""

from pathlib import Path

from neonsoul.core.decisions import FORGETTING, standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.vocabulary import Act
from neonsoul.review import purge as purging
from neonsoul.review.deciding import Decided, decided, refuse_agents, sitting, typed_sentence
from neonsoul.review.findings import Forgotten
from neonsoul.review.lookup import key_in, one_candidate
from neonsoul.store import decision_files
from neonsoul.store.state_files import public_principle
from neonsoul.store.workspace import Workspace


def forget(workspace: Workspace, query: str, purge: bool, words: str | None, cache_dir: Path | None) -> Forgotten:
    if words:
        refuse_agents()
    with sitting(workspace) as open_soul:
        candidate = one_candidate(open_soul.soul, query)
        principle = candidate.principle
        text = public_principle(principle).text
        if words:
            text = typed_sentence(words)
        elif purge and not principle.private:
            text = purging.unquoted(candidate)
        acts = {d.act for d in open_soul.decisions if d.about.principle == principle.key}
        act = Act.PURGE if purge or Act.PURGE in acts else Act.FORGET
        if act not in acts or text != public_principle(principle).text:
            open_soul.rule_on(candidate, act, text)
        open_soul.enact("forget")
        left = purging.sweep(workspace, candidate, text, cache_dir) if purge else purging.Left([], [], [])
    return Forgotten(id=principle.id, text=text, purged=act is Act.PURGE, **left._asdict())


def list_forgotten(workspace: Workspace) -> list[Decided]:
    decisions = standing(decision_files.load(workspace))
    return [decided(d) for d in {d.about.principle: d for d in decisions if d.act in FORGETTING}.values()]


def bring_back(workspace: Workspace, query: str) -> Decided:
    """Returns the forgetting that was undone."""
    refuse_agents()
    with sitting(workspace) as open_soul:
        key = key_in(query)
        found = [d for d in open_soul.decisions if d.act in FORGETTING and key and d.about.principle.startswith(key)]
        if len({decision.about.principle for decision in found}) != 1:
            problem = "several forgotten beliefs match" if found else "nothing forgotten matches"
            raise WorkspaceError(f"{problem} {query!r}; `neon-soul forget --list` shows them")
        for decision in reversed(found):
            open_soul.undo(decision)
        open_soul.enact("forget")
    return decided(found[-1])
