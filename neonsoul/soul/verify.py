"""Proving, with no model, that SOUL.md still follows from the memory."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.markup import escape
from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.state import FURTHER_FILES_SINCE, SOUL_NAME, Reach, State
from neonsoul.core.text import clip
from neonsoul.core.vocabulary import Format, Verdict
from neonsoul.soul.changes import find_changes
from neonsoul.soul.config import recorded_output
from neonsoul.soul.converge import converge
from neonsoul.soul.decisions import apply_decisions
from neonsoul.soul.gate import verdict_on
from neonsoul.soul.outputs import further_body, left_behind, soul_body
from neonsoul.soul.publish import publish, render, transaction
from neonsoul.soul.recount import Recount, recount, with_copies_marked
from neonsoul.soul.render import render_provenance
from neonsoul.soul.result import Problem, ProblemKind, Unverified, Verification
from neonsoul.soul.snapshot import Snapshot, existing_snapshot
from neonsoul.soul.wording import wording_of
from neonsoul.store.atomic import read_if_present
from neonsoul.store.git import Git
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.state_files import public_principle
from neonsoul.store.workspace import FOLDER, PROVENANCE_FILE, STATE, Workspace

_LINK = re.compile(r"\]\([^)\s]*\)")
_REGENERATE = "run `neon-soul synthesize --force --discard-edits`"


def verify(workspace: Workspace, *, fix: bool = False) -> Verification:
    snapshot = existing_snapshot(workspace)
    state, changed = snapshot.state, [source.name for source in find_changes(snapshot).changed]
    counted = recount(snapshot, changed)
    if fix and counted.moves:
        reanchored = _reanchor(workspace, changed)
        return replace(verify(workspace), reanchored=reanchored)
    soul = converge(state)
    output = recorded_output(workspace, state.saved.output, snapshot.config.consent)
    kept_out_of_git = state.output_ignored and not output.exists()
    problems = [
        *(() if kept_out_of_git else _soul_problems(workspace, output, soul_body(state, workspace.root, output))),
        *_further_problems(snapshot, output),
        *_gate_problems(workspace, output, soul, counted.state),
        *counted.problems,
        *_decision_problems(snapshot),
        *_report_problems(workspace, state),
    ]
    usual = workspace.root / SOUL_NAME
    if (
        usual.resolve() not in (output, *snapshot.config.further.wanted)
        and workspace.holds(usual)
        and SoulFile.read(usual).generated
    ):
        # The state may name any file, but this is the one that hosts load.
        states = (replace(state, saved=replace(state.saved, format=form)) for form in Format)
        in_either_format = [
            list(_soul_problems(workspace, usual, soul_body(one, workspace.root, usual))) for one in states
        ]
        problems.extend(sorted(in_either_format, key=len)[0])
    return Verification(
        ok=not problems,
        axioms=len(soul.axioms),
        instructions=len(soul.instructions),
        lines_checked=counted.checked,
        problems=list(dict.fromkeys(problems)),
        unverified=list(_unverified(soul, counted)),
        reanchored=0,
        changed_files=changed,
    )


def verify_change(workspace: Workspace, git: Git, base: str | None) -> Verification:
    """For a gatekeeper: a state that was deleted or can't be read is a problem, and never having had one is none."""
    problems, name = [], f"{FOLDER}/{STATE}"
    had = base and git.read(base, name) is not None
    if had or (workspace.root / name).exists() or SoulFile.read(workspace.root / SOUL_NAME).generated:
        try:
            return verify(Workspace.find(workspace.root))
        except WorkspaceError as error:
            cause = (
                str(error).replace(f"{workspace.root}/", "") if (workspace.root / name).exists() else "it is missing"
            )
            problems.append(Problem(kind="edited", file=name, line=1, message=cause))
    return Verification(
        ok=not problems, axioms=0, lines_checked=0, problems=problems, unverified=[], reanchored=0, changed_files=[]
    )


def _reanchor(workspace: Workspace, changed: list[str]) -> int:
    """Only the places change. The files stay marked as changed, so the next run still judges their new lines."""
    with transaction(workspace) as snapshot:
        moves, signals = recount(snapshot, changed).moves, []
        for signal in snapshot.state.signals:
            places = (moves.get((signal.key, place), place) for place in signal.places)
            signals.append(replace(signal, places=tuple(sorted(places, key=lambda place: place.order))))
        publish(snapshot, render(snapshot, replace(snapshot.state, signals=tuple(signals))), "verify --fix")
    return len(moves)


def _further_problems(snapshot: Snapshot, output: Path) -> Iterator[Problem]:
    workspace, state, further = snapshot.workspace, snapshot.state, snapshot.config.further
    again = "run `neon-soul synthesize --force`"
    for file in state.also:
        path = workspace.path(file.file)
        if file.file in further.refused:
            message = f"it names {file.file}, which is no Markdown file in the workspace; {again}"
            yield Problem(kind="edited", file=f"{FOLDER}/{STATE}", line=1, message=message)
        elif file.reach is not Reach.SHARED and file.made_from != state.edition:
            yield Problem(kind="edited", file=file.file, line=1, message=f"it holds an earlier soul; {again}")
        elif path.resolve() != output and (file.reach is Reach.SHARED or path.exists()):
            yield from _soul_problems(workspace, path, further_body(state, workspace.root, file))
    if state.version >= FURTHER_FILES_SINCE:
        for path, found in left_behind(workspace, {output, workspace.root / SOUL_NAME, *further.wanted}):
            message = f"no run keeps this generated part current; pass the file with --also, or {_REGENERATE}"
            yield Problem(kind="edited", file=workspace.name(path), line=found.before.count("\n") + 1, message=message)


def _soul_problems(workspace: Workspace, path: Path, expected: str) -> Iterator[Problem]:
    name, file = workspace.name(path), SoulFile.read(path)
    first = file.before.count("\n") + 1
    if file.stray_marker or (expected and not file.generated):
        line = next((n for n, text in enumerate(file.own_lines.split("\n"), 1) if "<!-- neon-soul:" in text), 1)
        message = f"the generated part is missing, or has lost or doubled a marker; {_REGENERATE}"
        yield Problem(kind="edited", file=name, line=line, message=message)
    elif differences := list(_differences(name, file.body, expected, first + 1)):
        yield from differences
    elif file.edited or file.odd_start:
        line = first if file.odd_start else first + file.body.count("\n") + 1
        yield Problem(kind="edited", file=name, line=line, message=f"the marker was edited; {_REGENERATE}")


def _report_problems(workspace: Workspace, state: State) -> list[Problem]:
    """Reviewers read this file in place of the state. One difference is enough to name."""
    written = (read_if_present(workspace.folder / PROVENANCE_FILE) or b"").decode("utf-8-sig", "replace")
    expected = render_provenance(state, workspace.root)
    return list(_differences(f"{FOLDER}/{PROVENANCE_FILE}", written, expected, 1))[:1]


def _differences(name: str, written: str, expected: str, first: int) -> Iterator[Problem]:
    if written.split() == expected.split():
        return
    numbered = [(n, " ".join(line.split())) for n, line in enumerate(written.split("\n"), first) if line.strip()]
    found, wanted = [line for _, line in numbered], [" ".join(x.split()) for x in expected.split("\n") if x.strip()]
    for tag, start, end, wanted_start, wanted_end in SequenceMatcher(None, found, wanted).get_opcodes():
        pairs = zip_longest(found[start:end], wanted[wanted_start:wanted_end], fillvalue="") if tag != "equal" else ()
        for index, (have, want) in enumerate(pairs, start):
            line = numbered[min(index, end, len(numbered) - 1)][0] if numbered else first
            kind, what = _difference(have, want)
            yield Problem(kind=kind, file=name, line=line, message=f"{what}; {_REGENERATE}")


def _difference(have: str, want: str) -> tuple[ProblemKind, str]:
    if have and _LINK.sub("", have) == _LINK.sub("", want):
        wrong, right = next(
            pair for pair in zip_longest(*map(_LINK.findall, (have, want)), fillvalue="") if len({*pair}) > 1
        )
        return "stale-link", f"the link to {wrong[2:-1]} should lead to {right[2:-1]}"
    if not want:
        return "edited", "this line does not come from the state"
    shown = clip(_LINK.sub("]", want).replace(" [↗]", ""), 160)
    return (
        "edited",
        f"this line was edited, and should read “{shown}”" if have else f"a line is missing here: “{shown}”",
    )


def _gate_problems(workspace: Workspace, path: Path, soul: Soul, recounted: State) -> Iterator[Problem]:
    """Each statement of SOUL.md or of the state that is not in the soul once its evidence is counted again."""
    file, now = SoulFile.read(path), converge(with_copies_marked(recounted, soul.axioms))
    lines = list(enumerate(file.body.split("\n"), file.before.count("\n") + 2))
    shown = [line for _, line in lines if not any(_says(line, statement) for statement in soul.statements)]
    claimed = {statement.principle.key: statement for statement in soul.statements}
    for held in (*now.instructions, *now.held, *now.forgotten):
        principle, claim = held.principle, claimed.get(held.principle.key)
        if claim and claim.standing == held.standing:
            continue
        if claim or (principle.wording and not held.in_soul and any(_says(line, held) for line in shown)):
            name, kind = (claim.id, claim.standing) if claim else (principle.axiom_id, "axiom")
            text = clip(public_principle(principle).text, 80)
            yield Problem(
                kind="gate",
                file=workspace.name(path),
                line=next((number for number, line in lines if _says(line, held)), 1),
                message=f"{name} “{text}” is no {kind} on a recount ({held.standing}, N = {held.n}); "
                "restore its evidence, or run `neon-soul synthesize --force`",
            )


def _says(line: str, candidate: Candidate) -> bool:
    said = map(escape, (candidate.principle.text, wording_of(candidate.principle).notation))
    return line.replace("\\@", "@").removeprefix("- ").removeprefix("**").startswith(tuple(said))


def _decision_problems(snapshot: Snapshot) -> Iterator[Problem]:
    state, obeyed = snapshot.state, apply_decisions(snapshot.state, snapshot.decisions)
    signals, principles = set(state.signals) ^ set(obeyed.signals), set(state.principles) ^ set(obeyed.principles)
    keys = {principle.key for principle in principles} | {link.principle for s in signals for link in s.links}
    if not signals and not principles:
        return
    places = [d.place for d in snapshot.decisions if d.place and d.about.principle in keys]
    places = places[-1:] or sorted((s.places[0] for s in signals if s.act), key=lambda place: place.order)[:1]
    file, line = (places[0].file, places[0].line) if places else (f"{FOLDER}/{STATE}", 1)
    message = "the state does not agree with the owner's decisions; run `neon-soul synthesize --force`"
    yield Problem(kind="decision", file=file, line=line, message=message)


def _unverified(soul: Soul, counted: Recount) -> Iterator[Unverified]:
    for statement in soul.statements:
        if unread := [c.place for c in statement.counted if c.place.file in counted.unread]:
            rest = [citation for citation in statement.counted if citation.place.file not in counted.unread]
            yield Unverified(
                id=statement.id,
                text=public_principle(statement.principle).text,
                unread=[f"{place.file}:{place.line}" for place in unread],
                stands_without=bool(rest) if statement.instruction else verdict_on(rest) is Verdict.PASSED,
            )
