"""The third stage: signals to principles, under ids that last."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.decisions import Decision
from neonsoul.core.evidence import PRIVATE_TEXT, Link, Principle, Signal
from neonsoul.core.likeness import word_runs
from neonsoul.core.state import State
from neonsoul.core.text import sentence
from neonsoul.core.vocabulary import Hold, Subject
from neonsoul.engines.protocol import Engine, Group, Grouping
from neonsoul.soul.converge import converge
from neonsoul.soul.decisions import apply_decisions, link_decisions, recognisable, unlink_answers
from neonsoul.soul.wording import without_fallen_words


def distill(
    state: State,
    new: Sequence[Signal],
    before: State,
    decisions: Sequence[Decision],
    engine: Engine,
    *,
    regroup_answers: bool,
) -> State:
    """Add the new signals to the state, and link each to its principles. `before` is the last run's state."""
    state = link_decisions(replace(state, signals=(*state.signals, *new)), decisions)
    keys = [signal.key for signal in new]
    if regroup_answers:
        state, answers = unlink_answers(state)
        keys += answers
    state = _group(recognisable(state), keys, EarlierPrinciples(before, decisions), engine)
    state = _join_forgotten_twins(recognisable(link_decisions(state, decisions)), engine)
    return _mark_covered(apply_decisions(without_fallen_words(state, before), decisions), engine)


def _group(state: State, new: Sequence[str], earlier: "EarlierPrinciples", engine: Engine) -> State:
    """Link those of the `new` signals that have no link yet, and keep the principles that still have evidence."""
    by_key, principles = {signal.key: signal for signal in state.signals}, state.principles
    fresh = [by_key.pop(key) for key in new if key in by_key and not by_key[key].links]
    settled, signal_of = list(by_key.values()), {signal.key: signal for signal in state.signals}
    known = {principle.key: principle for principle in principles}
    placing = [signal for signal in fresh if signal.subject is Subject.AGENT]
    grouping = Grouping(())
    if placing:
        grouping = engine.group(placing, [signal for signal in settled if signal.subject is Subject.AGENT], principles)
    released = set(grouping.released)
    movable = released | {signal.key for signal in placing}
    links: dict[str, dict[str, Link]] = defaultdict(dict)
    for signal in settled:
        kept = (link for link in signal.links if link.instructs or signal.key not in released)
        links[signal.key] = {link.principle: link for link in kept}
    taken = {key for found in links.values() for key in found} | {group.principle for group in grouping.groups}
    decided = {principle.key for principle in principles if principle.decided}
    for group in sorted(grouping.groups, key=lambda group: (-len(group.members), group.text)):
        key, text = group.principle, _usable_text(group, signal_of)
        if key not in known:
            if not text or all(signal_of[member.signal].act for member in group.members):
                continue
            key = earlier.key_for(group, taken - decided) or Principle.key_of(text)
            if key not in known or (known[key].wording is None and key not in decided | taken):
                known[key] = _as_proposed(Principle(key, text, group.dimension), group, state.written)
            taken.add(key)
        elif text and key not in decided and group.owners_source:
            old = links[known[key].source].get(key)
            source = known[key].source if text == known[key].text and old and old.instructs else group.source
            known[key] = _as_proposed(known[key].reworded(text), replace(group, source=source), state.written)
        elif group.quoted and known[key].quoted:
            known[key] = replace(known[key], unsure=group.unsure)
        elif not known[key].source:
            known[key] = replace(known[key], source=group.source)
        for member in group.members:
            if member.signal in movable or member.instructs:
                link = Link(key, member.stance, member.sure, instructs=member.instructs)
                links[member.signal].setdefault(key, link)
    signals = tuple(
        replace(signal, links=tuple(link for _, link in sorted(links[signal.key].items())))
        for signal in sorted((*settled, *fresh), key=lambda signal: signal.key)
    )
    used = {link.principle for signal in signals for link in signal.links}
    return replace(state, signals=signals, principles=tuple(known[key] for key in sorted(used)))


def _as_proposed(principle: Principle, group: Group, written: str) -> Principle:
    """`ground` checks the source."""
    principle = replace(principle, source=group.source, quoted=group.quoted, unsure=group.unsure, widens=group.widens)
    return principle if group.covered_by is None else replace(principle, covered_by=group.covered_by, compared=written)


def _usable_text(group: Group, signal_of: dict[str, Signal]) -> str:
    """The group's sentence, or failing that a member's lesson, as long as it does not quote a private source.

    A sentence that is taken from one private line may, since it is then private itself.
    """
    if group.quoted or not group.text:
        return group.text
    if group.owners_source and signal_of[group.source].private:
        return sentence(group.text)
    members = [signal_of[member.signal] for member in group.members if member.signal in signal_of]
    private = {run for signal in members if signal.private for run in word_runs(signal.text)}
    private -= {run for signal in members if private and not signal.private for run in word_runs(signal.text)}
    if private.isdisjoint(word_runs(group.text)):
        return sentence(group.text)
    return next((text for s in members if (text := sentence(s.lesson)) and private.isdisjoint(word_runs(text))), "")


class EarlierPrinciples:
    """A new group that holds most of an earlier principle's evidence is that principle, so it keeps the id."""

    def __init__(self, before: State, decisions: Sequence[Decision]) -> None:
        self._principles_of = {s.key: {link.principle for link in s.links} for s in before.signals if not s.act}
        known = {principle.key for principle in before.principles}
        for about in (decision.about for decision in decisions if decision.about.principle not in known):
            for signal in about.signals:
                self._principles_of.setdefault(signal, set()).add(about.principle)
        self._sizes = Counter(key for keys in self._principles_of.values() for key in keys)

    def key_for(self, group: Group, taken: set[str]) -> str | None:
        shared = Counter(key for member in group.members for key in self._principles_of.get(member.signal, ()))
        earlier = [key for key, count in shared.items() if key not in taken and 2 * count > self._sizes[key]]
        return min(earlier, key=lambda key: (-shared[key], key), default=None)


def _join_forgotten_twins(state: State, engine: Engine) -> State:
    """Show each joining axiom to the engine beside the forgotten beliefs. A twin hands its evidence over."""
    seen = set(state.portrayed)
    while any(principle.forgotten for principle in state.principles):
        soul = converge(state)
        joining = [axiom for axiom in soul.axioms if axiom.principle.key not in seen and not axiom.principle.decided]
        if not joining:
            break
        seen |= {axiom.principle.key for axiom in joining}
        twins = engine.match_forgotten(joining, soul.forgotten, state.signals)
        state = replace(
            state,
            signals=tuple(_moved(signal, twins) for signal in state.signals),
            principles=tuple(principle for principle in state.principles if principle.key not in twins),
        )
    return state


def _moved(signal: Signal, twins: dict[str, str]) -> Signal:
    links = {(key := twins.get(link.principle, link.principle)): replace(link, principle=key) for link in signal.links}
    return replace(signal, links=tuple(link for _, link in sorted(links.items())))


def _mark_covered(state: State, engine: Engine) -> State:
    """An instruction is compared once with each version of the hand-written text."""
    given = (c.principle for c in converge(state).candidates if c.instruction and c.hold is not Hold.WITHDRAWN)
    stale = {p.key: p for p in given if p.compared != state.written and p.text != PRIVATE_TEXT}
    covering = engine.covering(list(stale.values())) if stale and state.written else {}

    def marked(principle: Principle) -> Principle:
        return replace(principle, covered_by=covering.get(principle.key, ""), compared=state.written)

    return replace(state, principles=tuple(marked(p) if p.key in stale else p for p in state.principles))
