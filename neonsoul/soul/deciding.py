"""Recording a decision of the owner and putting it into effect at once, with no model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.decisions import GIVING_LEAVE, Decision, Subjects, standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import PRIVATE_TEXT, Signal
from neonsoul.core.redact import redact
from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.state import PENDING, VERSION, State
from neonsoul.core.text import LONGEST_SENTENCE, sentence
from neonsoul.core.vocabulary import Act, Stance
from neonsoul.soul.converge import converge
from neonsoul.soul.decisions import apply_decisions, apply_decisions_since
from neonsoul.soul.publish import publish, render, transaction
from neonsoul.soul.snapshot import Snapshot, stored_state
from neonsoul.sources.hosts import HOSTS
from neonsoul.store import decision_files
from neonsoul.store.workspace import Workspace

_AGENT_MARKS = [mark for host in HOSTS.values() for mark in host.shell_marks]


class Decided(Struct, frozen=True, kw_only=True):
    """One of the owner's decisions. `id` is its principle's, or the question's."""

    act: str
    id: str
    text: str
    file: str
    line: int


def decided(decision: Decision) -> Decided:
    assert decision.place is not None
    about, place = decision.about, decision.place
    name = f"pri_{about.principle}" if about.principle else about.target
    return Decided(act=decision.act.value, id=name, text=decision.text, file=place.file, line=place.line)


def refuse_agents() -> None:
    if mark := next((name for name in _AGENT_MARKS if os.environ.get(name)), None):
        raise WorkspaceError(
            f"this is an agent's shell ({mark} is set), and an agent may not rule on its own beliefs; "
            "the owner must run the command in a terminal of their own"
        )


def typed_sentence(text: str) -> str:
    if not (closed := sentence(redact(text))):
        raise WorkspaceError(
            f"a wording needs two words or more, and at most {LONGEST_SENTENCE} characters; give another"
        )
    return closed


def _backs_only(signal: Signal, principle: str) -> bool:
    """Whether this principle is all that it gives as an instruction or, if it gives none, all that it supports."""
    links = [link for link in signal.links if link.stance is not Stance.DENY]
    links = [link for link in links if link.instructs] or links
    return [(link.principle, link.struck) for link in links] == [(principle, False)]


class OpenReview:
    """The stored soul, under the lock, and the decisions to be added to it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.decisions = snapshot.decisions
        self.state: State = apply_decisions(snapshot.state, snapshot.decisions)
        self._made: list[Decision] = []
        self._recorded = decision_files.load(snapshot.workspace)

    @property
    def soul(self) -> Soul:
        return converge(self.state)

    def stamp(self) -> str:
        return decision_files.next_time([*self._recorded, *self._made])

    def add(self, decision: Decision) -> None:
        self._made.append(decision)

    def rule_on(self, candidate: Candidate, act: Act, text: str = "", *, target: str = "", note: str = "") -> None:
        principle = candidate.principle
        own = {c.signal.key for c in candidate.citations if not c.signal.act and _backs_only(c.signal, principle.key)}
        # The file is committed, so it holds a private sentence only if the owner puts that into the soul.
        sayable = principle.text if not principle.private or act in GIVING_LEAVE else PRIVATE_TEXT
        if sayable == PRIVATE_TEXT and act in GIVING_LEAVE:
            raise WorkspaceError(f"{principle.id} is private, and its words are on another machine; decide it there")
        was = sayable if text not in ("", sayable) and act is not Act.PURGE and not principle.private else ""
        about = Subjects(self.stamp(), principle.dimension, principle.key, tuple(sorted(own)), target, was)
        line = next((c.signal for c in candidate.citations if c.signal.key == principle.source), None)
        if line and line.numbers and act in GIVING_LEAVE:
            about = replace(about, numbers=(line.key, line.numbers))
        self.add(Decision(act, text or sayable, about, note))

    def undo(self, decision: Decision) -> None:
        about = decision.about
        subjects = Subjects(self.stamp(), about.dimension, about.principle, target=decision.id, was=about.was)
        self.add(Decision(Act.UNDO, decision.text, subjects, decision.act.value))

    def enact(self, reason: str) -> list[Decided]:
        """The file is written first: if the rest fails, the next run applies it."""
        workspace = self.snapshot.workspace
        if self._made:
            decision_files.append(workspace, self._made)
        elif self.state == self.snapshot.state:
            return []
        recorded, made = decision_files.load(workspace), {decision.id for decision in self._made}
        self.decisions = standing(recorded)
        state = apply_decisions_since(
            replace(self.state, version=VERSION, decisions=PENDING), self.state, self.decisions
        )
        outputs = render(self.snapshot, state)
        publish(self.snapshot, outputs, reason)
        self.state = outputs.state
        return [decided(decision) for decision in recorded if decision.id in made]


@contextmanager
def open_review(workspace: Workspace) -> Iterator[OpenReview]:
    stored_state(workspace)  # fail before the lock makes our folder
    with transaction(workspace) as snapshot:
        yield OpenReview(snapshot)
