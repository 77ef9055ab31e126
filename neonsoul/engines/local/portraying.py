"""A portrait without a generator: each sentence is the agent's own, a known value's, or a fixed frame."""

from collections import Counter
from collections.abc import Sequence

from neonsoul.core.evidence import People, Signal, Statement, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.text import words
from neonsoul.core.vocabulary import SECTION_OF, Dimension, Stance
from neonsoul.engines.local.languages import mostly_chinese
from neonsoul.engines.local.phrasing import SAME_VALUE, Match, Phrasebook
from neonsoul.engines.local.senses import Senses
from neonsoul.engines.protocol import Phrasing, Portrait

_ABOUT = {
    Dimension.IDENTITY: ("what I am for", "我为何而在"),
    Dimension.CHARACTER: ("how I work", "怎样做事"),
    Dimension.VOICE: ("how I speak", "怎样说话"),
    Dimension.HONESTY: ("being truthful", "怎样求真"),
    Dimension.BOUNDARIES: ("where I stop", "界限在哪里"),
    Dimension.RELATIONSHIP: ("how I treat people", "怎样待人"),
    Dimension.GROWTH: ("how I learn", "怎样成长"),
}


def portray(senses: Senses, axioms: Sequence[Candidate], people: People) -> Portrait:
    """It names no tension: of the pairs that known opposites suggest, about one in ten is real."""
    said = [axiom.principle.text for axiom in axioms]
    phrasings = {}
    for axiom in axioms:
        principle = axiom.principle
        if principle.wording is None and (signals := _support(axiom)):
            book = Phrasebook(senses, signals)
            own = (text for text, _ in sorted([*book.vows(), *book.maxims()], key=lambda pair: -pair[1]))
            said.append(next((text for text in own if not any(_repeats(text, other) for other in said)), ""))
            wording = Wording(_notation(principle.text, book.known()), SECTION_OF[principle.dimension], said[-1])
            phrasings[principle.key] = Phrasing(principle.text, wording)
    return Portrait(phrasings, _essence(axioms, people), ())


def _support(axiom: Candidate) -> list[Signal]:
    return [c.signal for c in axiom.counted if c.stance is Stance.ASSERT and c.signal.text and not c.signal.act]


def _repeats(text: str, other: str) -> bool:
    mine = set(words(text))
    return len(mine & set(words(other))) > 0.6 * len(mine)


def _notation(text: str, known: list[Match]) -> str:
    """The notation of the known value that gave the text, or that is plainly the same. Else none, for a plain one."""
    fitting = [match for match in known if match.text == text] or [m for m in known if m.cosine >= SAME_VALUE]
    return fitting[0].value.notation if fitting else ""


def _essence(axioms: Sequence[Candidate], people: People) -> Statement | None:
    """Who speaks, and the dimensions that hold the most evidence."""
    if len(axioms) < 3:
        return None
    weights: Counter[Dimension] = Counter()
    for axiom in axioms:
        weights[axiom.principle.dimension] += axiom.n
    main = [dimension for dimension, _ in weights.most_common(3)]
    keys = tuple(next(a.principle.key for a in axioms if a.principle.dimension is dimension) for dimension in main)
    if mostly_chinese([axiom.principle.text for axiom in axioms]):
        name = f"我是{people.agent}。" if people.agent else ""
        return Statement(keys, f"{name}我学到的，大多关乎{'、'.join(_ABOUT[dimension][1] for dimension in main)}。")
    *first, last = (_ABOUT[dimension][0] for dimension in main)
    name = f"I am {people.agent}. " if people.agent else ""
    return Statement(
        keys, f"{name}Most of what I have learned is about {', '.join(first)}{' and ' * bool(first)}{last}."
    )
