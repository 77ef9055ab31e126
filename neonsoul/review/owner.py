"""The owner's review: what waits for a decision, and each kind of decision with its conditions."""

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.decisions import FORGETTING, VERDICTS, Decision, Subjects, standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import PRIVATE_TEXT, Principle
from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.text import one_line, words
from neonsoul.core.vocabulary import Act, Dimension, Hold, Provenance
from neonsoul.render.views import Held, held_of
from neonsoul.review.deciding import Decided, Sitting, decided, refuse_agents, sitting, typed_sentence
from neonsoul.review.lookup import key_in, one_candidate, one_citation, stored_state
from neonsoul.review.questions import LABELS, QUESTIONS, Question, questions_for
from neonsoul.sources.redact import redact
from neonsoul.store import decision_files
from neonsoul.store.workspace import Workspace
from neonsoul.synthesis.converge import converge
from neonsoul.synthesis.gate import weigh
from neonsoul.synthesis.rulings import obey

_LONGEST_ANSWER = 800
_REPEATED = 2  # occasions


class Agenda(Struct, frozen=True, kw_only=True):
    candidates: list[Held]  # waiting, over the cap, blocked, then emerging, without those that have a verdict
    adoptable: list[str]
    questions: list[Question]
    decisions: list[Decided]


class Outcome(Struct, frozen=True, kw_only=True):
    decision: Decided
    standing: str | None  # of its principle afterwards: `axiom`, `instruction`, or why it is neither
    needs: str | None


def agenda(workspace: Workspace) -> Agenda:
    decisions = standing(decision_files.load(workspace))
    soul = converge(obey(stored_state(workspace), decisions))
    judged = {decision.about.principle for decision in decisions if decision.act in VERDICTS}
    held = (*soul.waiting, *soul.capped, *soul.blocked, *soul.emerging)
    waiting = [candidate for candidate in held if candidate.principle.key not in judged]
    return Agenda(
        candidates=list(map(held_of, waiting)),
        adoptable=[candidate.principle.id for candidate in (*soul.instructions, *waiting) if _adoptable(candidate)],
        questions=questions_for(soul, decisions),
        decisions=[decided(decision) for decision in decisions if decision.act is not Act.UNDO],
    )


def decide(workspace: Workspace, act: Act, query: str, argument: str = "") -> Outcome:
    """`query` is an id, or the sentence to add. `argument` is a wording, the citation to strike, or the answer."""
    refuse_agents()
    with sitting(workspace) as open_soul:
        if act is Act.ANSWER:
            _answer(open_soul, query, argument)
        elif act is Act.ADD:
            _add(open_soul, query)
        elif act is Act.UNDO:
            _undo(open_soul, query)
        else:
            _rule(open_soul, act, one_candidate(open_soul.soul, query), argument)
        (made,) = open_soul.enact("review")
        return _outcome(made, open_soul.soul)


def allow_private(workspace: Workspace) -> list[Outcome]:
    """Give leave to commit every statement that waits only for that."""
    refuse_agents()
    with sitting(workspace) as open_soul:
        for candidate in open_soul.soul.waiting:
            if candidate.hold is Hold.PRIVATE and candidate.principle.text != PRIVATE_TEXT:
                open_soul.rule_on(candidate, Act.ALLOW)
        made, soul = open_soul.enact("review"), open_soul.soul
    return [_outcome(decision, soul) for decision in made]


def _outcome(made: Decided, soul: Soul) -> Outcome:
    key = Principle.key_of(made.text) if made.act == Act.ANSWER else key_in(made.id)
    candidate = next((c for c in (*soul.candidates, *soul.forgotten) if c.principle.key == key), None)
    if candidate is None:
        return Outcome(decision=made, standing=None, needs=None)
    needs = None if candidate.in_soul else held_of(candidate).needs
    return Outcome(decision=replace(made, text=candidate.principle.text), standing=candidate.standing, needs=needs)


def _add(open_soul: Sitting, text: str) -> None:
    text = typed_sentence(text)
    key = Principle.key_of(text)
    if any(candidate.principle.key == key for candidate in open_soul.soul.forgotten):
        raise WorkspaceError(f"that sentence was forgotten; first run `neon-soul forget --undo pri_{key}`")
    open_soul.add(Decision(Act.ADD, text, Subjects(open_soul.stamp(), Dimension.CHARACTER, key)))


def _adoptable(candidate: Candidate) -> bool:
    """It is weighed afresh, since an instruction counts only the owner's lines."""
    principle, signals = candidate.principle, dict.fromkeys(citation.signal for citation in candidate.citations)
    linked = [(signal, link) for signal in signals for link in signal.links if link.principle == principle.key]
    memory = [citation for citation in weigh(principle, linked).counted if citation.signal.act not in VERDICTS]
    kinds, occasions = {c.provenance for c in memory}, {c.place.occasion for c in memory}
    return kinds == {Provenance.EXTERNAL} and len(occasions) >= _REPEATED


def _rule(open_soul: Sitting, act: Act, candidate: Candidate, argument: str) -> None:
    name = candidate.principle.id
    if candidate.principle.forgotten:
        raise WorkspaceError(f"{name} was forgotten; first run `neon-soul forget --undo {name}`")
    if act is Act.ADOPT and not _adoptable(candidate):
        raise WorkspaceError(
            f"{name} can't be adopted, as its evidence is not feedback alone on two or more occasions; use --confirm"
        )
    if act is Act.STRIKE:
        signal = one_citation(candidate, argument).signal
        if signal.act in VERDICTS:
            raise WorkspaceError(f"{argument} is your own verdict; `neon-soul review --undo {name}` takes it back")
        open_soul.rule_on(candidate, act, target=signal.key, note=f"{signal.id} from")
    else:
        open_soul.rule_on(candidate, act, typed_sentence(argument) if act is Act.REWORD else "")


def _answer(open_soul: Sitting, name: str, text: str) -> None:
    if name not in QUESTIONS:
        raise WorkspaceError(f"no question is named {name!r}; they are {', '.join(QUESTIONS)}")
    question, text = QUESTIONS[name], one_line(redact(text))
    if len(words(text)) < 2 or len(text) > _LONGEST_ANSWER:
        raise WorkspaceError(f"an answer needs two words or more, and at most {_LONGEST_ANSWER} characters")
    text = f"{LABELS[name]}: {text}" if name in LABELS else text
    about = Subjects(open_soul.stamp(), Dimension(question.dimension), target=name)
    open_soul.add(Decision(Act.ANSWER, text, about, f"“{question.text}”"))


def _undo(open_soul: Sitting, query: str) -> None:
    """The newest decision on a principle or a question. The principle may be gone, so the decisions are searched."""
    key = key_in(query)
    found = [
        decision
        for decision in open_soul.decisions
        if decision.act not in (*FORGETTING, Act.ERASE, Act.UNDO)
        and key
        and (decision.about.principle.startswith(key) or decision.about.target == key)
    ]
    if len({decision.about.principle for decision in found}) != 1:
        problem = "several principles match" if found else "no decision stands on"
        raise WorkspaceError(f"{problem} {query!r}; `neon-soul review --list` shows the decisions")
    open_soul.undo(found[-1])
