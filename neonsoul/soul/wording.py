"""Taking an engine's words into the state. What names no axiom, or is no sentence, is dropped."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.evidence import Principle, Statement, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.state import State
from neonsoul.core.text import CJK, one_line, sentence
from neonsoul.core.vocabulary import GLYPH_OF, SECTION_OF, Dimension
from neonsoul.engines.protocol import Engine

_LONGEST_NOTATION = 40
_MOST_TENSIONS = 5
_NOTATION = re.compile(rf"[^\w\s{CJK}] ?[{CJK}]{{1,2}}:? \S.*")


def word_axioms(state: State, axioms: Sequence[Candidate], engine: Engine) -> State:
    """Word what is new. The engine is asked only when an axiom has joined, and old wording is never touched."""
    axioms = [axiom for axiom in axioms if not axiom.principle.private]
    keys = {axiom.principle.key for axiom in axioms}
    joined = keys - set(state.portrayed)
    unworded = {axiom.principle.key for axiom in axioms if axiom.principle.wording is None}
    known = {principle.key for principle in state.principles}
    tensions = [tension for tension in state.tensions if known.issuperset(tension.principles)]
    essence = (
        state.essence if state.essence and state.essence.text and known.issuperset(state.essence.principles) else None
    )
    portrayed = known & (keys | set(state.portrayed))
    principles = state.principles
    outdated = state.essence and not (state.essence.text and keys.issuperset(state.essence.principles))
    if joined or unworded or (keys and outdated):
        portrait = engine.portray(axioms)
        principles = tuple(_worded(p, portrait.wordings.get(p.key)) if p.key in unworded else p for p in principles)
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
    return f"{GLYPH_OF[dimension]} {text.rstrip('.。')}"


def wording_of(principle: Principle) -> Wording:
    """Its wording, or a plain one while no engine has given any."""
    return principle.wording or Wording(
        plain_notation(principle.text, principle.dimension), SECTION_OF[principle.dimension]
    )


def _worded(principle: Principle, proposed: Wording | None) -> Principle:
    plain = wording_of(principle)
    if proposed is None:
        return replace(principle, wording=plain)
    notation = one_line(proposed.notation)
    usable = _NOTATION.fullmatch(notation) and len(notation) <= _LONGEST_NOTATION
    wording = Wording(notation if usable else plain.notation, proposed.section, sentence(proposed.detail))
    return replace(principle, wording=wording)
