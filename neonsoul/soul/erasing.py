"""Keeping passages about a forgotten thing out of all that is derived from the memory. The sources are only read."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from neonsoul.core.decisions import Decision, Subjects, standing
from neonsoul.core.evidence import PURGED_TEXT, Passage
from neonsoul.core.progress import Progress
from neonsoul.core.state import State
from neonsoul.core.vocabulary import Act, Dimension, Speaker
from neonsoul.store import decision_files, fingerprints
from neonsoul.store.fingerprints import Fingerprint
from neonsoul.store.workspace import Workspace


def erase(workspace: Workspace, key: str, passages: Iterable[str]) -> None:
    """Record it as a decision, which holds only the passages' keys. The caller holds the lock."""
    at = decision_files.next_time(decision_files.load(workspace))
    about = Subjects(at, Dimension.CHARACTER, key, tuple(sorted(passages)))
    decision_files.append(workspace, [Decision(Act.ERASE, PURGED_TEXT, about)])


def about(
    prints: Sequence[Fingerprint], passages: Sequence[Passage], progress: Progress, times: Mapping[Passage, int]
) -> set[str]:
    """The keys of the passages that the fingerprints match. `times` says when each was written, if that is known."""
    from neonsoul.engines.local.traces import recognised

    keys = set()
    for asked in {one.asked for one in prints}:
        due = [passage for passage in passages if not asked or _is_meant(passage, times.get(passage), asked)]
        hits = recognised([t for t in prints if t.asked == asked], [passage.text for passage in due], progress)
        keys |= {passage.key for passage in due if passage.text in hits}
    return keys


def _is_meant(passage: Passage, time: int | None, asked: int) -> bool:
    """A request in a conversation is about what the user had said by then, and what the agent wrote up to that day."""
    day = datetime.fromtimestamp(asked / 1000, UTC).date()
    if passage.speaker is Speaker.USER and time is not None:
        return time <= asked
    if passage.speaker is Speaker.USER:
        return (passage.place.day or day) < day
    return (passage.place.day or day) <= day


def erase_new(workspace: Workspace, state: State, passages: Sequence[Passage], progress: Progress) -> int:
    """Erase those that bring a forgotten thing up again, before any engine sees them. The caller holds the lock."""
    known = fingerprints.load(workspace)
    if not passages or not (known.things or known.beliefs):
        return 0
    decisions = decision_files.load(workspace)
    undone = {decision.about.principle for decision in decisions if decision.act is Act.UNDO}
    purged = {decision.about.principle for decision in standing(decisions) if decision.act is Act.PURGE}
    # While a purged belief's lines can be read, the engine knows it by them, and does so better.
    readable = {
        link.principle for s in state.signals if not s.act for link in s.links if any(not p.archived for p in s.places)
    }
    watched = {key: prints for key, prints in known.things.items() if key not in undone}
    watched |= {key: prints for key, prints in known.beliefs.items() if key in purged - readable}
    matched = {key: about(prints, passages, progress, {}) for key, prints in watched.items()}
    for key in filter(matched.get, matched):
        erase(workspace, key, matched[key])
    return len(set[str]().union(*matched.values()))
