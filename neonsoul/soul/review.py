"""The owner's review: what waits for a decision, the questions, and each kind of decision with its conditions."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.decisions import FORGETTING, OWNERS_RULINGS, Decision, Subjects, standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import PRIVATE_TEXT, Principle
from neonsoul.core.redact import redact
from neonsoul.core.soul import Candidate, Soul
from neonsoul.core.text import one_line, words
from neonsoul.core.vocabulary import Act, Dimension, Hold, Provenance
from neonsoul.soul.converge import converge
from neonsoul.soul.deciding import Decided, OpenReview, decided, open_review, refuse_agents, typed_sentence
from neonsoul.soul.decisions import apply_decisions
from neonsoul.soul.gate import weigh
from neonsoul.soul.inspect import key_in, one_candidate, one_citation
from neonsoul.soul.snapshot import stored_state
from neonsoul.soul.views import Held, held_of
from neonsoul.store import decision_files
from neonsoul.store.workspace import Workspace

_ASKED_AT_ONCE = 3
# An answer stands in the soul without its question. "Send email" would there say the opposite of what was meant.
LABELS = {
    "identity-2": "Put first",
    "character-1": "When stuck",
    "voice-2": "Never in writing",
    "honesty-1": "When not sure",
    "honesty-2": "After a mistake",
    "boundaries-1": "Never without asking",
    "boundaries-2": "Keep to yourself",
    "relationship-1": "When disagreeing",
    "growth-1": "When corrected",
    "growth-2": "Always write down",
}
_WORDS = {
    Dimension.IDENTITY: (
        "What is the agent there for, above all?",
        "When two jobs compete, which should it put first?",
    ),
    Dimension.CHARACTER: ("What should it do when it is stuck?", "Which of its working habits would you miss most?"),
    Dimension.VOICE: ("How should it write to you?", "What in its writing do you never want to see?"),
    Dimension.HONESTY: ("What should it do when it is not sure?", "What should it do after a mistake of its own?"),
    Dimension.BOUNDARIES: ("What must it never do without asking you?", "What must it keep to itself?"),
    Dimension.RELATIONSHIP: ("What should it do when it disagrees with you?", "How should it treat other people?"),
    Dimension.GROWTH: ("What should it do with a correction?", "What should it always write down for later?"),
}
_LONGEST_ANSWER = 800
_REPEATED = 2  # occasions


class Question(Struct, frozen=True, kw_only=True):
    id: str
    dimension: str
    text: str


QUESTIONS = {
    (name := f"{dimension.name.lower()}-{number}"): Question(id=name, dimension=dimension.value, text=text)
    for dimension, texts in _WORDS.items()
    for number, text in enumerate(texts, 1)
}


def questions_for(soul: Soul, decisions: Sequence[Decision]) -> list[Question]:
    """One unanswered question for each of the dimensions with the least evidence."""
    covered = {statement.principle.dimension for statement in soul.statements}
    answered = {decision.about.target for decision in decisions}
    evidence = Counter(c.principle.dimension.value for c in soul.candidates for _ in c.counted)
    asked: dict[str, Question] = {}
    for question in QUESTIONS.values():
        if Dimension(question.dimension) not in covered and question.id not in answered:
            asked.setdefault(question.dimension, question)
    return sorted(asked.values(), key=lambda question: evidence[question.dimension])[:_ASKED_AT_ONCE]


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
    soul = converge(apply_decisions(stored_state(workspace), decisions))
    judged = {decision.about.principle for decision in decisions if decision.act in OWNERS_RULINGS}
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
    with open_review(workspace) as review:
        if act is Act.ANSWER:
            _answer(review, query, argument)
        elif act is Act.ADD:
            _add(review, query)
        elif act is Act.UNDO:
            _undo(review, query)
        else:
            _rule(review, act, one_candidate(review.soul, query), argument)
        (made,) = review.enact("review")
        return _outcome(made, review.soul)


def allow_private(workspace: Workspace) -> list[Outcome]:
    """Give leave to commit every statement that waits only for that."""
    refuse_agents()
    with open_review(workspace) as review:
        for candidate in review.soul.waiting:
            if candidate.hold is Hold.PRIVATE and candidate.principle.text != PRIVATE_TEXT:
                review.rule_on(candidate, Act.ALLOW)
        made, soul = review.enact("review"), review.soul
    return [_outcome(decision, soul) for decision in made]


def _outcome(made: Decided, soul: Soul) -> Outcome:
    key = Principle.key_of(made.text) if made.act == Act.ANSWER else key_in(made.id)
    candidate = next((c for c in (*soul.candidates, *soul.forgotten) if c.principle.key == key), None)
    if candidate is None:
        return Outcome(decision=made, standing=None, needs=None)
    needs = None if candidate.in_soul else held_of(candidate).needs
    return Outcome(decision=replace(made, text=candidate.principle.text), standing=candidate.standing, needs=needs)


def _add(review: OpenReview, text: str) -> None:
    text = typed_sentence(text)
    key = Principle.key_of(text)
    if any(candidate.principle.key == key for candidate in review.soul.forgotten):
        raise WorkspaceError(f"that sentence was forgotten; first run `neon-soul forget --undo pri_{key}`")
    review.add(Decision(Act.ADD, text, Subjects(review.stamp(), Dimension.CHARACTER, key)))


def _adoptable(candidate: Candidate) -> bool:
    """It is weighed afresh, since an instruction counts only the owner's lines."""
    principle, signals = candidate.principle, dict.fromkeys(citation.signal for citation in candidate.citations)
    linked = [(signal, link) for signal in signals for link in signal.links if link.principle == principle.key]
    memory = [citation for citation in weigh(principle, linked).counted if citation.signal.act not in OWNERS_RULINGS]
    kinds, occasions = {c.provenance for c in memory}, {c.place.occasion for c in memory}
    return kinds == {Provenance.EXTERNAL} and len(occasions) >= _REPEATED


def _rule(review: OpenReview, act: Act, candidate: Candidate, argument: str) -> None:
    name = candidate.principle.id
    if candidate.principle.forgotten:
        raise WorkspaceError(f"{name} was forgotten; first run `neon-soul forget --undo {name}`")
    if act is Act.ADOPT and not _adoptable(candidate):
        raise WorkspaceError(
            f"{name} can't be adopted, as its evidence is not feedback alone on two or more occasions; use --confirm"
        )
    if act is Act.STRIKE:
        signal = one_citation(candidate, argument).signal
        if signal.act in OWNERS_RULINGS:
            raise WorkspaceError(f"{argument} is your own verdict; `neon-soul review --undo {name}` takes it back")
        review.rule_on(candidate, act, target=signal.key, note=f"{signal.id} from")
    else:
        review.rule_on(candidate, act, typed_sentence(argument) if act is Act.REWORD else "")


def _answer(review: OpenReview, name: str, text: str) -> None:
    if name not in QUESTIONS:
        raise WorkspaceError(f"no question is named {name!r}; they are {', '.join(QUESTIONS)}")
    question, text = QUESTIONS[name], one_line(redact(text))
    if len(words(text)) < 2 or len(text) > _LONGEST_ANSWER:
        raise WorkspaceError(f"an answer needs two words or more, and at most {_LONGEST_ANSWER} characters")
    text = f"{LABELS[name]}: {text}" if name in LABELS else text
    about = Subjects(review.stamp(), Dimension(question.dimension), target=name)
    review.add(Decision(Act.ANSWER, text, about, f"“{question.text}”"))


def _undo(review: OpenReview, query: str) -> None:
    """The newest decision on a principle or a question. The principle may be gone, so the decisions are searched."""
    key = key_in(query)
    matching = [
        decision
        for decision in review.decisions
        if decision.act not in (*FORGETTING, Act.ERASE, Act.UNDO)
        and key
        and (decision.about.principle.startswith(key) or decision.about.target == key)
    ]
    if len({decision.about.principle for decision in matching}) != 1:
        problem = "several principles match" if matching else "no decision stands on"
        raise WorkspaceError(f"{problem} {query!r}; `neon-soul review --list` shows the decisions")
    review.undo(matching[-1])
