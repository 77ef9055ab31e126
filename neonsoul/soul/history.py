"""How a soul differs from an earlier one, and when each principle changed. The structs are public as JSON."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.decisions import standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Link, Signal
from neonsoul.core.soul import Candidate, Citation, Soul
from neonsoul.core.state import State
from neonsoul.core.vocabulary import Stance
from neonsoul.soul.converge import converge
from neonsoul.soul.decisions import without_purged_words
from neonsoul.soul.reasons import command_for, explanation_of, reason_for
from neonsoul.soul.result import Change, ChangeKind, Event
from neonsoul.soul.views import evidence_of, what_it_needs
from neonsoul.soul.wording import wording_of
from neonsoul.store import backups, decision_files, state_files
from neonsoul.store.git import Git
from neonsoul.store.workspace import FOLDER, STATE, Workspace

_Moment = tuple[str, str | None, State]  # when, in which commit, and the state from then on


class Relabel(Struct, frozen=True, kw_only=True):
    """A line that did not change, with what was said of it before and what is said now."""

    file: str
    line: int
    end_line: int
    quote: str
    private: bool
    before: str
    after: str
    axioms: list[str]  # the axioms and instructions that it bears on, before or now


def changes_between(before: Soul, after: Soul) -> Iterator[Change]:
    old, new = ({c.principle.key: c for c in (*soul.candidates, *soul.forgotten)} for soul in (before, after))
    were, are = ({statement.principle.key for statement in soul.statements} for soul in (before, after))
    held_before, held_now = ({c.principle.key for c in (*soul.blocked, *soul.waiting)} for soul in (before, after))
    for key in {**new, **old}:
        if key in were & are:
            yield from _revisions(old[key], new[key])
        elif key in are:
            yield change_of("added", old.get(key), new[key])
        elif key in were:
            yield change_of("removed", old[key], new.get(key))
        elif key in held_now - held_before:
            yield change_of("newly-blocked", old.get(key), new[key])


def _revisions(old: Candidate, new: Candidate) -> Iterator[Change]:
    if old.principle.text != new.principle.text or (old.standing == new.standing and _said(old) != _said(new)):
        yield change_of("reworded", old, new)
    if _weighty(old).keys() != _weighty(new).keys():
        weights = [(c.n, len(c.counted), -len(_weighty(c))) for c in (old, new)]
        yield change_of("strengthened" if weights[1] >= weights[0] else "weakened", old, new)


def _said(candidate: Candidate) -> str:
    if candidate.instruction:
        return candidate.principle.text
    wording = wording_of(candidate.principle)
    return f"{candidate.principle.text} {wording.detail} ({wording.notation}; {wording.section})".replace("  ", " ")


def _weighty(candidate: Candidate | None) -> dict[tuple[str, str, str, int], Citation]:
    """An owner may type the same words on several occasions, so each has its number in the key."""
    times: Counter[str] = Counter()
    weighty: dict[tuple[str, str, str, int], Citation] = {}
    for citation in candidate.citations if candidate else ():
        if citation.weighs:
            times[key := citation.signal.key] += 1
            weighty[key, citation.provenance, citation.stance, times[key]] = citation
    return weighty


def change_of(kind: ChangeKind, old: Candidate | None, new: Candidate | None) -> Change:
    latest, had, has = new or old, _weighty(old), _weighty(new)
    assert latest is not None
    standing = new.standing if new else "withdrawn"
    gained = [c for key, c in has.items() if key not in had]
    if not gained and kind in ("added", "newly-blocked"):
        gained = list(has.values())
    reworded = kind == "reworded"
    purged = {c.signal.key for c in latest.citations if c.signal.purged}
    return Change(
        kind=kind,
        id=(old if old and kind == "removed" else latest).id,
        text=_said(latest) if reworded else latest.principle.text,
        was=_said(old) if old and reworded else None,
        n=new.n if new else 0,
        n_before=old.n if old else 0,
        standing=standing,
        needs=what_it_needs(new) if new and not (new.in_soul or new.principle.forgotten) else None,
        adopted=new is not None and new.adopted,
        gained=[] if reworded else list(map(evidence_of, gained)),
        lost=[] if reworded else [evidence_of(c) for k, c in had.items() if k not in has and k[0] not in purged],
        why=_why(kind, old, new),
        command=command_for(new) if new else None,
    )


def _why(kind: ChangeKind, old: Candidate | None, new: Candidate | None) -> str:
    """Nothing, where the lines that came or went are the whole reason."""
    if new is None:
        return "None of its lines backs it any longer."
    if old and kind == "reworded":
        ruled = new.principle.decided and new.principle.text != old.principle.text
        return "The owner chose this sentence." if ruled else ""
    if old and old.in_soul and new.in_soul:
        if kind == "contested":
            return "A line speaks against it, but it stays in the soul."
        return "" if old.standing == new.standing else f"It is now an {new.standing}. {reason_for(new)}"
    if old and new.in_soul and old.standing != "emerging":
        return f"{reason_for(new)} Until then it was held back: “{reason_for(old)}”"
    return explanation_of(new)


def relabels(
    before: State, after: State, statements: dict[str, str], still_stands: Callable[[Signal], bool]
) -> Iterator[Relabel]:
    """`statements` has the ids in either soul, by key. `still_stands` says if a dropped signal's line is unchanged."""
    old, new = ({signal.key: signal for signal in state.signals if not signal.act} for state in (before, after))
    judged = {key for record in before.sources for key in record.passages.split()}
    for key, signal in {**old, **new}.items():
        pair = old.get(key), new.get(key)
        unchanged = all(pair) or (key in judged if key in new else still_stands(signal))
        was, now = (_labels(one, pair) for one in pair)
        if unchanged and was != now and any(one and one.links for one in pair):
            place, linked = signal.places[0], {link.principle for one in pair if one for link in one.links}
            yield Relabel(
                file=place.file,
                line=place.line,
                end_line=place.end_line,
                quote=place.quote,
                private=place.private,
                before=", ".join(label for label in was if label not in now) or "nothing more",
                after=", ".join(label for label in now if label not in was) or "nothing more",
                axioms=[statements[key] for key in sorted(linked & statements.keys())],
            )


_VERBS = {Stance.ASSERT: "asserts", Stance.QUESTION: "questions", Stance.DENY: "denies"}


def _label_of(link: Link) -> str:
    marks = (f" ({name})" for name, holds in (("unsure", not link.sure), ("struck", link.struck)) if holds)
    return f"{_VERBS[link.stance]} pri_{link.principle}{''.join(marks)}"


def _labels(signal: Signal | None, pair: tuple[Signal | None, Signal | None]) -> list[str]:
    if signal is None:
        return ["no signal"]
    files = set.intersection(*({place.file for place in one.places} for one in pair if one))
    places = [place for place in signal.places if place.file in files][:1] or signal.places[:1]
    place = places[0]
    links = list(map(_label_of, signal.links))
    labels = [str(place.declared or signal.provenance), f"about the {signal.subject}", *(links or ["ungrouped"])]
    marks = {
        "the owner's instruction": any(link.instructs for link in signal.links),
        "firsthand": signal.firsthand,
        "a copy": signal.copy_of,
        "a recital": signal.recital,
        "private": place.private,
        "archived": place.archived,
    }
    occasion = [f"occasion {place.occasion}", f"dated {place.day}"] if files and all(pair) else []
    return [*labels, *(mark for mark, marked in marks.items() if marked), *occasion]


def history(workspace: Workspace, state: State, keys: set[str]) -> list[Event]:
    moments, exact = _committed(workspace, keys)
    if not (in_git := bool(moments)):
        moments, exact = _backed_up(workspace)
    written = datetime.fromtimestamp((workspace.folder / STATE).stat().st_mtime, UTC).isoformat(timespec="seconds")
    decisions = standing(decision_files.load(workspace))
    events, before = [], converge(State())
    for number, (when, commit, then) in enumerate([*moments, (written, None, state)]):
        soul = converge(without_purged_words(_as_committed(then) if in_git else then, decisions))
        events += [
            Event(when=when, or_earlier=not (exact or number), commit=commit, change=change)
            for change in changes_between(before, soul)
            if change.id.partition("_")[2] in keys
        ]
        before = soul
    return events


def _as_committed(state: State) -> State:
    """Otherwise a private sentence would seem reworded since the last commit."""
    return replace(state, principles=tuple(map(state_files.public_principle, state.principles)))


def state_at(git: Git, commit: str) -> State:
    """An empty state if the commit has none."""
    return state_files.load_from(partial(_committed_file, git, commit), Path(f"{commit[:8]}:{FOLDER}")).state


def _committed_file(git: Git, commit: str, name: str) -> bytes | None:
    return git.read(commit, f"{FOLDER}/{name}")


def _committed(workspace: Workspace, keys: set[str]) -> tuple[list[_Moment], bool]:
    """The state has one record a line, so a commit that touches a principle has its key in the diff."""
    git = Git.around(workspace.root)
    try:
        if not git or not git.commit_of("HEAD"):
            return [], True
        pattern = "|".join(key for key in sorted(keys) if key.isalnum())
        options = ("--first-parent", "--reverse", "--no-textconv", "-s", "--format=%H %cI", f"-G{pattern}")
        lines = git.text("log", *options, "--", f"{FOLDER}/{STATE}").splitlines()
        return list(_states(git, lines)), git.text("rev-parse", "--is-shallow-repository") != "true"
    except WorkspaceError:
        return [], True


def _states(git: Git, lines: list[str]) -> Iterator[_Moment]:
    for commit, when in map(str.split, lines):
        with suppress(WorkspaceError):  # someone committed a damaged state
            yield datetime.fromisoformat(when).astimezone(UTC).isoformat(), commit, state_at(git, commit)


def _backed_up(workspace: Workspace) -> tuple[list[_Moment], bool]:
    """A backup holds the state that the change before it made."""
    ours = [backup for backup in reversed(backups.listing(workspace)) if backup.reason != backups.ORIGINAL]
    moments: list[_Moment] = []
    for earlier, backup in zip([*ours[:1], *ours], ours, strict=False):
        with suppress(WorkspaceError):
            when = f"{earlier.id[:13]}:{earlier.id[14:16]}:{earlier.id[17:19]}+00:00"
            moments.append((when, None, state_files.load(backups.folder_of(workspace, backup)).state))
    return moments, False
