"""Each statement's words: taking them from an engine, tying them to a line, and dropping them when that line goes."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from neonsoul.core.evidence import PRIVATE_TEXT, Link, Principle, Signal, SummaryLine, Wording
from neonsoul.core.soul import Candidate
from neonsoul.core.state import ALIASES_SINCE, INSTRUCTIONS_SINCE, State
from neonsoul.core.text import CJK, one_line, sentence, stems
from neonsoul.core.vocabulary import GLYPH_OF, SECTION_OF, Dimension, Provenance, Stance, Verdict
from neonsoul.engines.protocol import Engine
from neonsoul.soul.converge import links_by_principle
from neonsoul.soul.gate import weigh

_LONGEST_NOTATION = 40
_MOST_TENSIONS = 5
_NOTATION = rf"[^\w\s{CJK}] ?[{CJK}]{{1,2}}:? \S.*"  # slow to compile, and an unchanged run has no use for it
Linked = Sequence[tuple[Signal, Link]]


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
        worded = engine.word(axioms)
        principles = tuple(_worded(p, worded.wordings.get(p.key)) if p.key in unworded else p for p in principles)
        # The essence stays while its axioms do, unless the soul has since doubled.
        if not essence or not keys.issuperset(essence.principles) or 2 * len(joined) > len(keys):
            essence = _checked(worded.essence, keys)
        for tension in filter(None, (_checked(found, keys) for found in worded.tensions[:_MOST_TENSIONS])):
            pair = tension.principles
            if len(pair) == 2 and joined.intersection(pair) and all(set(t.principles) != set(pair) for t in tensions):
                tensions.append(tension)
    return replace(
        state, principles=principles, essence=essence, tensions=tuple(tensions), portrayed=tuple(sorted(portrayed))
    )


def _checked(statement: SummaryLine | None, keys: set[str]) -> SummaryLine | None:
    if not statement or not statement.principles or not keys.issuperset(statement.principles):
        return None
    text = sentence(statement.text)
    return SummaryLine(tuple(dict.fromkeys(statement.principles)), text) if text else None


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
    usable = re.fullmatch(_NOTATION, notation) and len(notation) <= _LONGEST_NOTATION
    wording = Wording(notation if usable else plain.notation, proposed.section, sentence(proposed.detail))
    return replace(principle, wording=wording)


def ground(state: State) -> State:
    """Give each principle a source that still stands, and drop one whose words nothing is left to say."""
    if state.version < INSTRUCTIONS_SINCE:
        return state
    linked = links_by_principle(state)
    principles = tuple(found for p in state.principles if (found := _grounded(p, linked[p.key], state.version)))
    if len(principles) == len(state.principles):
        return replace(state, principles=principles)
    kept = {principle.key for principle in principles}
    signals = (replace(s, links=tuple(link for link in s.links if link.principle in kept)) for s in state.signals)
    return replace(state, principles=principles, signals=tuple(signals))


def without_fallen_words(state: State, before: State) -> State:
    """Take out what was worded from lines that are gone or private. `ground` words it anew."""
    now, earlier = links_by_principle(state), links_by_principle(before)
    checked = {p.text for p in before.principles if not p.private and before.version >= ALIASES_SINCE}
    principles, fallen = [], dict[str, set[str]]()
    for principle in state.principles:
        usable = all_texts if principle.private else public_texts
        remains = usable(now[principle.key])
        gone = usable(earlier[principle.key]) - remains
        private = set() if principle.text in checked else all_texts(now[principle.key]) - remains
        # A forgotten belief keeps its sentence on this machine, to be known by.
        kept = principle.decided and (principle.forgotten or not principle.private)
        if kept or not (gone or private):
            principles.append(principle)
            continue
        # A sentence that only private lines back is private itself, and may keep their words.
        borrowed = stems(" ".join(private)) & stems(principle.text) if remains else set()
        lost = fallen[principle.key] = (stems(" ".join(gone)) | borrowed) - stems(" ".join(remains))
        if lost & stems(principle.text):
            principle = principle.reworded(PRIVATE_TEXT if principle.decided else "")
        elif principle.wording and lost & stems(f"{principle.wording.detail} {principle.wording.notation}"):
            principle = replace(principle, wording=None)
        principles.append(principle)

    def stands(statement: SummaryLine) -> bool:
        return not any(fallen.get(key, set()) & stems(statement.text) for key in statement.principles)

    essence = state.essence if not state.essence or stands(state.essence) else replace(state.essence, text="")
    return replace(state, principles=tuple(principles), essence=essence, tensions=tuple(filter(stands, state.tensions)))


def public_texts(linked: Linked) -> set[str]:
    public = [signal for signal, _ in linked if not signal.private]
    return {*(s.lesson for s in public), *(p.quote for s in public for p in s.places if not p.private)} - {""}


def all_texts(linked: Linked) -> set[str]:
    return {text for signal, _ in linked for text in (signal.lesson, *(place.quote for place in signal.places))} - {""}


def _grounded(principle: Principle, linked: Linked, version: int) -> Principle | None:
    if principle.decided:
        return principle
    support = [(s, link) for s, link in linked if link.stance is not Stance.DENY and not s.purged]
    if not support:
        if principle.quoted or not principle.text:
            return None
        only_private = version >= ALIASES_SINCE and all_texts(linked) and not public_texts(linked)
        return replace(principle, private=True) if only_private else principle
    eligible = _eligible(principle, support, linked)
    source = next((signal for signal in eligible if signal.key == principle.source), eligible[0])
    given = any(link.instructs for _, link in support)
    # A model's general sentence holds for all its evidence. An instruction's terms are those of one line.
    bound = principle.quoted or given or principle.private or not principle.text
    moved = source.key != principle.source and principle.source != ""
    if principle.quoted or not principle.text or (bound and moved):
        principle = principle.reworded(source.own_words or PRIVATE_TEXT)
        if source.text and not source.act and not sentence(source.lesson):
            principle = replace(principle, quoted=True, unsure=True)
    if moved and principle.wording and principle.wording.detail:  # it was taken from the source
        principle = replace(principle, wording=None)
    worded_here = version >= ALIASES_SINCE and bool(source.text)  # another body sends only what may be committed
    return replace(principle, source=source.key, private=source.private and (bound or worded_here))


def _eligible(principle: Principle, support: Linked, linked: Linked) -> list[Signal]:
    """The signals that may be the source, the best first: the owner's before others', and public before private."""
    usable = [pair for pair in support if not pair[1].struck and not pair[0].recital] or support
    usable = [pair for pair in usable if pair[1].stance is Stance.ASSERT] or usable
    usable = [pair for pair in usable if pair[1].sure] or usable
    owners = [signal for signal, link in usable if link.instructs]
    everyone = [signal for signal, _ in usable]
    if public := _sayable(owners):
        return _best_first(public)
    if (public := _sayable(everyone)) and (not owners or weigh(principle, linked).verdict is Verdict.PASSED):
        return _best_first(public)
    return _best_first(owners or everyone)


def _sayable(signals: Iterable[Signal]) -> list[Signal]:
    return [signal for signal in signals if not signal.private and (signal.act or sentence(signal.lesson))]


def _best_first(signals: Iterable[Signal]) -> list[Signal]:
    return sorted(
        signals, key=lambda s: (s.private, -s.force, s.provenance is not Provenance.EXTERNAL, s.places[0].order)
    )
