"""What the owner is asked about a dimension on which the soul says nothing."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from neonsoul.core.decisions import Decision
from neonsoul.core.soul import Soul
from neonsoul.core.vocabulary import Dimension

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
