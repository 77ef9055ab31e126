"""Taking an engine's words into the state. What names no axiom, or is no sentence, is dropped."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.evidence import Principle, Statement, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.state import State
from neonsoul.core.text import CJK, is_cjk, one_line, words
from neonsoul.core.vocabulary import GLYPH_OF, SECTION_OF, Dimension
from neonsoul.engines.protocol import Engine, Phrasing
from neonsoul.synthesis.copies import shingles

LONGEST_SENTENCE = 260
_LONGEST_NOTATION = 40
_MOST_TENSIONS = 5
_LIFTED = 0.7  # the share of a sentence's word pairs
_NOTATION = re.compile(rf"[^\w\s{CJK}] ?[{CJK}]{{1,2}}:? \S.*")
_FRAME = re.compile(r"^(?:I (?:hold that |go by this: “)?|我的原则是：)")


def sentence(text: str) -> str:
    """The text as one closed line, or nothing if it is too short or too long to be a statement."""
    text = one_line(text)
    if len(words(text)) < 2 or len(text) > LONGEST_SENTENCE:
        return ""
    return text + ("。" if is_cjk(text) else ".") if text[-1].isalnum() else text


def portray(state: State, axioms: Sequence[Candidate], engine: Engine) -> State:
    """Word what is new. The engine is asked only when an axiom has joined, and old wording is never touched."""
    by_key = {axiom.principle.key: axiom for axiom in axioms}
    keys = set(by_key)
    joined = keys - set(state.portrayed)
    known = {principle.key for principle in state.principles}
    tensions = [tension for tension in state.tensions if known.issuperset(tension.principles)]
    essence = (
        state.essence if state.essence and state.essence.text and known.issuperset(state.essence.principles) else None
    )
    portrayed = known & (keys | set(state.portrayed))
    principles = state.principles
    if joined or (keys and state.essence and not (state.essence.text and keys.issuperset(state.essence.principles))):
        portrait = engine.portray(axioms)
        principles = tuple(
            _worded(by_key[p.key], portrait.phrasings.get(p.key)) if p.key in keys and p.wording is None else p
            for p in principles
        )
        # The essence stays while its axioms do, unless the soul has since doubled.
        if not essence or not keys.issuperset(essence.principles) or 2 * len(joined) > len(keys):
            essence = _checked(portrait.essence, keys)
        for tension in filter(None, (_checked(found, keys) for found in portrait.tensions[:_MOST_TENSIONS])):
            pair = tension.principles
            if len(pair) == 2 and joined.intersection(pair) and all(set(t.principles) != set(pair) for t in tensions):
                tensions.append(tension)
    return replace(
        state, principles=principles, essence=essence, tensions=tuple(tensions), portrayed=tuple(sorted(portrayed))
    )


def _checked(statement: Statement | None, keys: set[str]) -> Statement | None:
    if not statement or not statement.principles or not keys.issuperset(statement.principles):
        return None
    text = sentence(statement.text)
    return Statement(tuple(dict.fromkeys(statement.principles)), text) if text else None


def plain_notation(text: str, dimension: Dimension) -> str:
    return f"{GLYPH_OF[dimension]} {_FRAME.sub('', text).rstrip('.。”')}"


def wording_of(principle: Principle) -> Wording:
    """Its wording, or a plain one while no engine has given any."""
    return principle.wording or Wording(
        plain_notation(principle.text, principle.dimension), SECTION_OF[principle.dimension]
    )


def lifted_from(text: str, quote: str) -> bool:
    """Whether a sentence is largely in a quote's own words."""
    pairs = shingles(_FRAME.sub("", text))
    return len(pairs) > 1 and len(pairs & shingles(quote)) >= _LIFTED * len(pairs)


def _worded(axiom: Candidate, phrasing: Phrasing | None) -> Principle:
    principle = axiom.principle
    text = (phrasing and not principle.decided and sentence(phrasing.text)) or principle.text
    plain = plain_notation(text, principle.dimension)
    if phrasing is None:
        return replace(principle, wording=wording_of(principle))
    notation = one_line(phrasing.wording.notation)
    usable = _NOTATION.fullmatch(notation) and len(notation) <= _LONGEST_NOTATION
    source = next((c.signal.key for c in axiom.counted if not c.signal.act and lifted_from(text, c.place.quote)), "")
    wording = Wording(
        notation if usable else plain, phrasing.wording.section, sentence(phrasing.wording.detail), source
    )
    return replace(principle, text=text, wording=wording)
