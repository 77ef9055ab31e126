"""The one rule for what is committed, synced or posted: nothing of a private, excluded, withdrawn or purged source.

This marks and drops. `state_files.public` then leaves out the words and the names of what is marked private.
"""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from neonsoul.core.decisions import FORGETTING, GIVING_LEAVE, Decision, standing
from neonsoul.core.evidence import PRIVATE_TEXT, PURGED_TEXT, Principle, Signal, SummaryLine
from neonsoul.core.restrictions import Restrictions
from neonsoul.core.state import VERSION, State
from neonsoul.core.text import stems
from neonsoul.core.vocabulary import Act, Stance
from neonsoul.soul.converge import links_by_principle
from neonsoul.soul.decisions import apply_decisions_since
from neonsoul.soul.wording import all_texts, public_texts

_OWNERS_WORDS = (*GIVING_LEAVE, Act.ADD, Act.REWORD)  # the owner typed the sentence, or put it in the soul


def publishable(
    state: State, before: State, decisions: Sequence[Decision], restrictions: Restrictions
) -> tuple[State, list[Decision]]:
    """The state and all the decisions as they may be written. `before` is the state that they replace."""
    marked = replace(restricted(state, restrictions), version=VERSION)
    state = apply_decisions_since(marked, state, standing(decisions))
    kept = _without_private_sentences(decisions, state, before, restrictions)
    kept = _with_purged_lines(kept, state)
    if kept != list(decisions):
        state = apply_decisions_since(state, before, standing(kept))
    return _without_private_statements(_without_names(state, restrictions)), kept


def without_private_wording(state: State, earlier: State, restrictions: Restrictions) -> State:
    """For showing a state of the past, of which `state` has more marked private. No decision is applied to it."""
    now, then = links_by_principle(state), links_by_principle(earlier)

    def shown(principle: Principle) -> Principle:
        lost = stems(" ".join(public_texts(then[principle.key]))) - stems(" ".join(public_texts(now[principle.key])))
        if lost & stems(principle.text) and principle.text != PURGED_TEXT:
            return principle.reworded(PRIVATE_TEXT)
        return replace(principle, wording=None) if lost else principle

    state = replace(state, version=VERSION, principles=tuple(map(shown, state.principles)))
    return _without_private_statements(_without_names(state, restrictions))


def _without_names(state: State, restrictions: Restrictions) -> State:
    for name, stand_in in restrictions.names_in(state).items():
        state = reworded(state, _replacing(name, stand_in))
    return state


def restricted(state: State, restrictions: Restrictions) -> State:
    """Without the excluded sources, and with the private ones marked."""
    state = replace(state, private_folders=restrictions.folders, output_ignored=restrictions.output_ignored)
    if not restrictions.broken_by(state):
        return state
    private, excluded = restrictions.private, restrictions.excluded

    def marked(signal: Signal) -> Signal:
        places = (place for place in signal.places if place.file not in excluded)
        return replace(signal, places=tuple(replace(p, private=p.private or p.file in private) for p in places))

    records = (record for record in state.sources if record.file not in excluded)
    return replace(
        state,
        signals=tuple(signal for signal in map(marked, state.signals) if signal.places),
        sources=tuple(replace(record, private=record.private or record.file in private) for record in records),
    )


def reworded(state: State, change: Callable[[str], str]) -> State:
    """The state with a change made to every text that an engine wrote."""

    def principle(old: Principle) -> Principle:
        said = old.wording
        wording = said and replace(said, notation=change(said.notation), detail=change(said.detail))
        return replace(old, text=old.text if old.decided else change(old.text), wording=wording)

    def statement(old: SummaryLine) -> SummaryLine:
        return replace(old, text=change(old.text))

    return replace(
        state,
        signals=tuple(
            signal if signal.act else replace(signal, lesson=change(signal.lesson)) for signal in state.signals
        ),
        principles=tuple(map(principle, state.principles)),
        essence=state.essence and statement(state.essence),
        tensions=tuple(map(statement, state.tensions)),
    )


def _replacing(name: re.Pattern[str], stand_in: str) -> Callable[[str], str]:
    return lambda text: name.sub(lambda found: stand_in if found.start() else stand_in.capitalize(), text)


def _with_purged_lines(decisions: list[Decision], state: State) -> list[Decision]:
    """A purge lists every line that has joined its belief, so that no rebuilt state and no search brings one back."""
    in_force, linked = set(standing(decisions)), links_by_principle(state)

    def listed(decision: Decision) -> Decision:
        if decision.act is not Act.PURGE or decision not in in_force:
            return decision
        lines = {s.key for s, link in linked[decision.about.principle] if not s.act and link.stance is not Stance.DENY}
        if lines <= set(decision.about.signals):
            return decision
        return replace(
            decision, about=replace(decision.about, signals=tuple(sorted({*decision.about.signals, *lines})))
        )

    return list(map(listed, decisions))


def _without_private_statements(state: State) -> State:
    public = {p.key for p in state.principles if not p.private and p.text != PRIVATE_TEXT}
    essence = state.essence
    if essence and not public.issuperset(essence.principles):
        essence = replace(essence, text="")
    return replace(state, essence=essence, tensions=tuple(t for t in state.tensions if public.issuperset(t.principles)))


def _without_private_sentences(
    decisions: Sequence[Decision], state: State, before: State, restrictions: Restrictions
) -> list[Decision]:
    """A decision repeats its principle's sentence. That goes with its source, unless the owner vouches for it."""
    if not decisions:
        return []
    in_force = standing(decisions)
    typed = (
        d for d in in_force if d.act in _OWNERS_WORDS or d.act is Act.PURGE or (d.act is Act.FORGET and d.about.was)
    )
    vouched = {decision.about.principle for decision in typed}
    forgotten = {decision.about.principle for decision in in_force if decision.act in FORGETTING}
    private = {principle.key for principle in state.principles if principle.private}
    present = state.passage_keys
    now, earlier = links_by_principle(state), links_by_principle(before)

    def has_fallen(signal: Signal, key: str) -> bool:
        """A forgotten belief is still to be kept out when its public lines are deleted."""
        if any(place.file in restrictions.excluded or place.private for place in signal.places):
            return True
        return signal.key not in present and key not in forgotten

    def cleaned(decision: Decision) -> Decision:
        key = decision.about.principle
        if not key or decision.act is Act.ERASE:
            return decision
        memory = [pair for pair in now[key] if not pair[0].act]
        fallen = [pair for pair in earlier[key] if not pair[0].act and has_fallen(pair[0], key)]
        barred = stems(" ".join(all_texts([*memory, *fallen]))) - stems(" ".join(public_texts(memory)))
        if barred & stems(decision.about.was):
            decision = replace(decision, about=replace(decision.about, was=PRIVATE_TEXT))
        if key not in vouched and (key in private or barred & stems(decision.text)):
            decision = replace(decision, text=PRIVATE_TEXT)
        return decision

    return list(map(cleaned, decisions))
