"""Forgetting a belief, purging its words, erasing the passages about a thing, and taking any of that back."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from neonsoul.core.decisions import FORGETTING, OWNERS_RULINGS, Decision, Subjects, standing
from neonsoul.core.errors import EngineError, WorkspaceError
from neonsoul.core.evidence import PRIVATE_TEXT, PURGED_TEXT, Passage
from neonsoul.core.progress import Progress, silent
from neonsoul.core.soul import Candidate
from neonsoul.core.state import SOUL_NAME, State
from neonsoul.core.vocabulary import Act, Dimension, Speaker
from neonsoul.soul.config import load_config
from neonsoul.soul.deciding import Decided, decided, open_review, refuse_agents, typed_sentence
from neonsoul.soul.inspect import key_in, one_candidate
from neonsoul.soul.leftovers import Removal
from neonsoul.soul.publish import clear_backups
from neonsoul.soul.result import Forgotten
from neonsoul.sources.hand_written import find_people, without_names
from neonsoul.store import cache, decision_files, fingerprints
from neonsoul.store.fingerprints import Fingerprint
from neonsoul.store.git import Git
from neonsoul.store.lock import locked
from neonsoul.store.requests import RequestFolder
from neonsoul.store.settings_files import load_settings
from neonsoul.store.state_files import public_principle
from neonsoul.store.workspace import Workspace

_TYPED = "as"  # the note on a decision that holds the owner's own words for the belief
_PLAIN_RUN = re.compile(r"[^\W_]+(?: [^\W_]+)*")  # reads the same in JSON, in Markdown and in a pattern
_TELLING = 12  # bytes
_SAME_IDEA = 0.7  # the cosine from which a new line is taken for the belief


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
    with open_review(workspace) as review:
        candidate = one_candidate(review.soul, query)
        principle = candidate.principle
        text = public_principle(principle).text
        if words:
            text = typed_sentence(words)
        elif purge and not any(d.note == _TYPED for d in review.decisions if d.about.principle == principle.key):
            text = PURGED_TEXT
        acts = {d.act for d in review.decisions if d.about.principle == principle.key}
        act = Act.PURGE if purge or Act.PURGE in acts else Act.FORGET
        if act not in acts or text != public_principle(principle).text:
            review.rule_on(candidate, act, text, note=_TYPED if words else "")
        review.enact("forget")
        done = Forgotten(
            id=principle.id, text=text, purged=act is Act.PURGE, source_lines=[], other_files=[], commits=[]
        )
        if not purge:
            return done
        left = _remove_words(Removal.between(review.snapshot, review.state), candidate, text, cache_dir)
    sweep([citation.place.quote for citation in candidate.citations if citation.place.quote])
    if text == PURGED_TEXT:
        with locked(workspace), suppress(EngineError):  # a purge must work where the model can't be had
            _keep_fingerprints(workspace, candidate)
    files = list(_files_holding(workspace, left.marks))
    return replace(done, source_lines=left.source_lines, other_files=files, commits=left.commits)


def list_forgotten(workspace: Workspace) -> list[Decided]:
    decisions = standing(decision_files.load(workspace))
    latest = {d.about.principle: d for acts in ((Act.ERASE,), FORGETTING) for d in decisions if d.act in acts}
    return list(map(decided, latest.values()))


def bring_back(workspace: Workspace, query: str) -> Decided:
    """Returns the forgetting that was undone."""
    refuse_agents()
    with open_review(workspace) as review:
        key = key_in(query)
        acts = (*FORGETTING, Act.ERASE)
        matching = [d for d in review.decisions if d.act in acts and key and d.about.principle.startswith(key)]
        if len({decision.about.principle for decision in matching}) != 1:
            problem = "several forgotten beliefs match" if matching else "nothing forgotten matches"
            raise WorkspaceError(f"{problem} {query!r}; `neon-soul forget --list` shows them")
        for decision in reversed(matching):
            review.undo(decision)
        review.enact("forget")
    return decided(matching[-1])


class Left(NamedTuple):
    source_lines: list[str]
    commits: list[str]
    marks: list[str]  # telling pieces of its quotes


def _remove_words(removal: Removal, candidate: Candidate, kept: str, cache_dir: Path | None) -> Left:
    """The caller holds the lock, and has purged the state itself."""
    workspace = removal.snapshot.workspace
    for decision in decision_files.load(workspace):
        if decision.about.principle == candidate.principle.key and (decision.text != kept or decision.about.was):
            decision_files.rewrite(workspace, replace(decision, text=kept, about=replace(decision.about, was="")))
    for folder in filter(None, (workspace.cache, cache_dir)):
        cache.drop_words(folder)
    RequestFolder.of(workspace, "check").clear()
    RequestFolder.of(workspace, "soul").clear()
    clear_backups(removal, standing(decision_files.load(workspace)))

    cited = [citation for citation in candidate.citations if citation.signal.act not in OWNERS_RULINGS]
    runs = (max(_PLAIN_RUN.findall(c.place.quote), key=len, default="")[:60] for c in cited)
    marks = sorted({run for run in runs if len(run.encode()) >= _TELLING})
    lines = [f"{c.place.file}:{c.place.line}" for c in cited if not c.place.archived]
    return Left(list(dict.fromkeys(lines)), _commits(workspace, marks), marks)


def _keep_fingerprints(workspace: Workspace, candidate: Candidate) -> None:
    """So that this machine knows the idea again once its lines are deleted. The caller holds the lock."""
    from neonsoul.engines.fingerprints import fingerprint_of

    texts = {candidate.principle.text, candidate.source.signal.text if candidate.counted else ""}
    known = fingerprints.load(workspace)
    if texts := texts - {"", PRIVATE_TEXT, PURGED_TEXT}:
        people = find_people(workspace, load_settings(workspace))
        prints = [fingerprint_of(without_names(text, people), _SAME_IDEA, silent) for text in sorted(texts)]
        known.beliefs[candidate.principle.key] = prints
        fingerprints.save(workspace, known)


def _files_holding(workspace: Workspace, marks: list[str]) -> Iterator[str]:
    config = load_config(workspace)
    outputs = {workspace.root / SOUL_NAME, config.output, *config.further.wanted}
    for path in sorted([*outputs, *workspace.root.glob("soul_ledger*"), *workspace.folder.rglob("*")]):
        if path.is_file() and (data := path.read_bytes()) and any(mark.encode() in data for mark in marks):
            yield workspace.name(path)


def _commits(workspace: Workspace, marks: list[str]) -> list[str]:
    """Each commit that adds or removes one of the quotes, on any branch."""
    if not marks or not (git := Git.around(workspace.root)):
        return []
    return git.text("log", "--all", "--no-textconv", "--format=%h", "-s", f"-G{'|'.join(marks)}", "--", ".").split()


def erase(workspace: Workspace, key: str, passages: Iterable[str]) -> None:
    """Record it as a decision, which holds only the passages' keys. The caller holds the lock."""
    at = decision_files.next_time(decision_files.load(workspace))
    about = Subjects(at, Dimension.CHARACTER, key, tuple(sorted(passages)))
    decision_files.append(workspace, [Decision(Act.ERASE, PURGED_TEXT, about)])


def passages_about(
    prints: Sequence[Fingerprint], passages: Sequence[Passage], progress: Progress, times: Mapping[Passage, int]
) -> set[str]:
    """The keys of the passages that the fingerprints match. `times` says when each was written, if that is known."""
    from neonsoul.engines.fingerprints import recognised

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
    matched = about_forgotten(workspace, state, passages, progress)
    for key in filter(matched.get, matched):
        erase(workspace, key, matched[key])
    return len(set[str]().union(*matched.values()))


def about_forgotten(
    workspace: Workspace, state: State, passages: Sequence[Passage], progress: Progress
) -> dict[str, set[str]]:
    """For each forgotten thing, the keys of the passages that bring it up."""
    known = fingerprints.load(workspace)
    if not passages or not (known.things or known.beliefs):
        return {}
    decisions = decision_files.load(workspace)
    undone = {decision.about.principle for decision in decisions if decision.act is Act.UNDO}
    purged = {decision.about.principle for decision in standing(decisions) if decision.act is Act.PURGE}
    # While a purged belief's lines can be read, the engine knows it by them, and does so better.
    readable = {
        link.principle for s in state.signals if not s.act for link in s.links if any(not p.archived for p in s.places)
    }
    watched = {key: prints for key, prints in known.things.items() if key not in undone}
    watched |= {key: prints for key, prints in known.beliefs.items() if key in purged - readable}
    return {key: passages_about(prints, passages, progress, {}) for key, prints in watched.items()}
