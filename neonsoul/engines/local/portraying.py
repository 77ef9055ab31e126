"""A portrait without a generator: each sentence is the agent's own, a known value's, or a fixed frame."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from neonsoul.core.evidence import People, Signal, Statement, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.text import is_cjk, words
from neonsoul.core.vocabulary import SECTION_OF, Dimension, Stance
from neonsoul.engines.local.catalogue import catalogue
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
    books = {axiom.principle.key: Phrasebook(senses, signals) for axiom in axioms if (signals := _support(axiom))}
    known = {key: book.known() for key, book in books.items()}
    said = [axiom.principle.text for axiom in axioms]
    phrasings = {}
    for principle in (axiom.principle for axiom in axioms):
        if principle.wording is None and (book := books.get(principle.key)):
            own = (text for text, _ in sorted([*book.vows(), *book.maxims()], key=lambda pair: -pair[1]))
            detail = next((text for text in own if not any(_repeats(text, other) for other in said)), "")
            said.append(detail)
            wording = Wording(_notation(principle.text, known[principle.key]), SECTION_OF[principle.dimension], detail)
            phrasings[principle.key] = Phrasing(principle.text, wording)
    return Portrait(phrasings, _essence(axioms, people), _tensions(axioms, known))


def _support(axiom: Candidate) -> list[Signal]:
    return [citation.signal for citation in axiom.counted if citation.stance is Stance.ASSERT and citation.signal.text]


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
    if _in_chinese(axioms):
        name = f"我是{people.agent}。" if people.agent else ""
        return Statement(keys, f"{name}我学到的，大多关乎{'、'.join(_ABOUT[dimension][1] for dimension in main)}。")
    *first, last = (_ABOUT[dimension][0] for dimension in main)
    name = f"I am {people.agent}. " if people.agent else ""
    return Statement(keys, f"{name}Most of what I have learned is about {', '.join(first)}{' and ' * bool(first)}{last}.")


def _tensions(axioms: Sequence[Candidate], known: dict[str, list[Match]]) -> tuple[Statement, ...]:
    """Pairs of axioms that are plainly two known values which pull against each other."""
    values = {key: [m.value for m in matches[:3] if m.cosine >= SAME_VALUE] for key, matches in known.items()}
    frame = "两者有时难以兼顾：“{}”与“{}”。" if _in_chinese(axioms) else "Two of these can pull apart: “{}” and “{}”."
    return tuple(
        Statement((a.key, b.key), frame.format(a.text.rstrip(".。"), b.text.rstrip(".。")))
        for a, b in combinations((axiom.principle for axiom in axioms), 2)
        if any(catalogue().values[n] in values.get(b.key, []) for value in values.get(a.key, []) for n in value.opposed)
    )


def _in_chinese(axioms: Sequence[Candidate]) -> bool:
    return 2 * sum(is_cjk(axiom.principle.text) for axiom in axioms) > len(axioms)
