"""Bringing a state into line with the owner's decisions. No model takes part, and doing it twice changes nothing."""

from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.decisions import FORGETTING, GIVING_LEAVE, OWNERS_RULINGS, Decision, erased_passages
from neonsoul.core.evidence import PRIVATE_TEXT, PURGED_TEXT, Link, Principle, Signal, Wording
from neonsoul.core.markup import unescape
from neonsoul.core.state import INSTRUCTIONS_SINCE, State
from neonsoul.core.text import digest
from neonsoul.core.vocabulary import Act, Provenance, Stance, Subject
from neonsoul.soul.converge import links_by_principle
from neonsoul.soul.wording import ground, plain_notation, without_fallen_words

_FULL_FORCE = 100
_LINES_SHOWN = 3


def apply_decisions(state: State, decisions: Sequence[Decision]) -> State:
    return ground(purge(link_decisions(_with_lost_evidence(state, decisions), decisions), decisions))


def apply_decisions_since(state: State, before: State, decisions: Sequence[Decision]) -> State:
    """As `apply_decisions`, and with nothing left that was worded from lines which only `before` has."""
    return apply_decisions(
        without_fallen_words(link_decisions(_with_lost_evidence(state, decisions), decisions), before), decisions
    )


def link_decisions(state: State, decisions: Sequence[Decision]) -> State:
    """Everything but the purging of quotes, which an engine still needs in order to recognise the idea."""
    decisions = _in_force(state, decisions)
    forgotten = {d.about.principle for d in decisions if d.act in FORGETTING}
    bound = {key: d.about.principle for d in decisions if d.act in FORGETTING for key in d.about.signals}
    struck = {(d.about.target, d.about.principle) for d in decisions if d.act is Act.STRIKE}
    signals, erased = [], erased_passages(decisions)
    for signal in (signal for signal in _with_the_owners(state, decisions) if signal.key not in erased):
        links = signal.links
        # A near copy that denies the forgotten belief is another rule, as "in English" is beside "in German".
        denied = {link.principle for link in links if link.instructs and link.stance is Stance.DENY}
        if (principle := bound.get(signal.key) or bound.get(signal.copy_of)) and principle not in denied:
            links = tuple(link for link in links if link.stance is Stance.DENY or link.principle in forgotten)
            if all(link.principle != principle for link in links):
                links += (Link(principle, Stance.ASSERT, True),)
        if struck or any(link.struck for link in links):
            links = tuple(replace(link, struck=(signal.key, link.principle) in struck) for link in links)
        signals.append(signal if links == signal.links else replace(signal, links=links))
    used = forgotten | {link.principle for signal in signals for link in signal.links}
    known = _answered(signals) | _principles(state.principles, decisions)
    principles = tuple(principle for key, principle in sorted(known.items()) if key in used)
    return replace(state, signals=tuple(sorted(signals, key=lambda signal: signal.key)), principles=principles)


def purge(state: State, decisions: Sequence[Decision]) -> State:
    """Take the words from a purged belief's evidence. Where a purge was undone, have those lines judged anew."""
    purged = {d.about.principle for d in decisions if d.act is Act.PURGE}
    signals, freed = [], set()
    for signal in state.signals:
        if any(link.principle in purged for link in signal.links):
            places = tuple(replace(place, quote="") for place in signal.places)
            signals.append(replace(signal, places=places, lesson="", purged=True))
        elif signal.purged:
            freed.add(signal.key)
        else:
            signals.append(signal)
    if not purged and not freed:
        return state
    used, essence = {link.principle for signal in signals for link in signal.links}, state.essence
    return replace(
        state,
        signals=tuple(signals),
        principles=tuple(
            replace(p, wording=None) if p.key in purged else p for p in state.principles if p.key in used or p.forgotten
        ),
        essence=essence and (essence if purged.isdisjoint(essence.principles) else replace(essence, text="")),
        tensions=tuple(tension for tension in state.tensions if purged.isdisjoint(tension.principles)),
        portrayed=tuple(key for key in state.portrayed if key not in purged),
        sources=tuple(record.without(freed) for record in state.sources),
    )


def without_purged_words(earlier: State, decisions: Sequence[Decision]) -> State:
    """A state from git or a backup, without the words that have since been purged."""
    kept = {decision.about.principle: decision.text for decision in decisions if decision.act is Act.PURGE}
    principles = tuple(p.reworded(kept.get(p.key, p.text)) for p in earlier.principles)
    return purge(replace(earlier, principles=principles), decisions) if kept else earlier


def recognisable(state: State) -> State:
    """For an engine: a forgotten belief that has no sentence here is shown by its lines, while they can be read."""
    wordless = {p.key for p in state.principles if p.forgotten and p.text in (PRIVATE_TEXT, PURGED_TEXT)}
    if not wordless:
        return state
    linked = links_by_principle(state)

    def shown(principle: Principle) -> Principle:
        lines = [signal.own_words for signal, link in linked[principle.key] if link.stance is Stance.ASSERT]
        return replace(principle, text=" ".join(list(filter(None, lines))[:_LINES_SHOWN]) or PRIVATE_TEXT)

    return replace(state, principles=tuple(shown(p) if p.key in wordless else p for p in state.principles))


def unlink_answers(state: State) -> tuple[State, list[str]]:
    """Unlink the answers that stand alone, so that an engine can join them to what the memory says. With their keys."""
    backed = {link.principle for signal in state.signals if not signal.act for link in signal.links}
    decided = {principle.key for principle in state.principles if principle.decided}
    own = {s.key: _own_link(s) for s in state.signals if s.act is Act.ANSWER and s.links == (_own_link(s),)}
    alone = {key: link.principle for key, link in own.items() if link.principle not in backed | decided}
    signals = tuple(replace(signal, links=()) if signal.key in alone else signal for signal in state.signals)
    principles = tuple(principle for principle in state.principles if principle.key not in alone.values())
    return replace(state, signals=signals, principles=principles), list(alone)


def never_rejudged(state: State, decisions: Sequence[Decision]) -> set[str]:
    """The passages that are never judged again, since a fresh judgement could bring a forgotten belief back."""
    forgotten = {d.about.principle for d in decisions if d.act in FORGETTING}
    linked = {s.key for s in state.signals if any(link.principle in forgotten for link in s.links)}
    return linked | {key for decision in decisions if decision.act is Act.PURGE for key in decision.about.signals}


def _in_force(state: State, decisions: Sequence[Decision]) -> list[Decision]:
    """To confirm a limit of 20 says nothing once the owner's line has made it 5."""
    if not any(decision.about.numbers for decision in decisions):
        return list(decisions)
    now = {signal.key: signal.numbers for signal in state.signals}
    return [d for d in decisions if not d.about.numbers or now.get(d.about.numbers[0]) in (None, d.about.numbers[-1])]


def _with_lost_evidence(state: State, decisions: Sequence[Decision]) -> State:
    """A confirmed principle that regrouping has left without memory gets back the lines that the owner saw."""
    backed = {link.principle for signal in state.signals if not signal.act for link in signal.links}
    confirmed = (d.about for d in _in_force(state, decisions) if d.act in GIVING_LEAVE)
    lost = {key: about.principle for about in confirmed if about.principle not in backed for key in about.signals}
    if not lost or state.version < INSTRUCTIONS_SINCE:
        return state

    def returned(signal: Signal) -> Signal:
        denials = (link for link in signal.links if link.stance is Stance.DENY)
        return replace(
            signal, links=(*denials, Link(lost[signal.key], Stance.ASSERT, True, instructs=signal.force > 0))
        )

    return replace(state, signals=tuple(returned(signal) if signal.key in lost else signal for signal in state.signals))


def _with_the_owners(state: State, decisions: Sequence[Decision]) -> list[Signal]:
    """The signals, with the owner's as the decisions now have them. Only the last verdict on a principle stands."""
    verdicts = {decision.about.principle: _signal(decision) for decision in decisions if decision.act in OWNERS_RULINGS}
    answers = {s.key: s for s in (_signal(decision) for decision in decisions if decision.act is Act.ANSWER)}
    memory = [signal for signal in state.signals if signal.act is None and signal.key not in answers]
    placed = {
        s.key: replace(answers[s.key], links=s.links, copy_of=s.copy_of) for s in state.signals if s.key in answers
    }
    if state.version < INSTRUCTIONS_SINCE:  # a decision was then evidence, and no instruction
        return [*memory, *placed.values(), *verdicts.values()]
    return [*memory, *map(_instructing, (*(answers | placed).values(), *verdicts.values()))]


def _signal(decision: Decision) -> Signal:
    assert decision.place is not None
    about, stance = decision.about, Stance.DENY if decision.act is Act.REJECT else Stance.ASSERT
    links = (Link(about.principle, stance, True),) if decision.act in OWNERS_RULINGS else ()
    key = digest(decision.id, decision.text)
    return Signal(key, Subject.AGENT, about.dimension, Provenance.EXTERNAL, (decision.place,), links, act=decision.act)


def _instructing(signal: Signal) -> Signal:
    if signal.act is Act.ANSWER:
        signal = replace(signal, lesson=unescape(signal.text))
    links = tuple(replace(link, instructs=True, sure=True) for link in signal.links) or (_own_link(signal),)
    return replace(signal, links=links, force=_FULL_FORCE, firsthand=True)


def _own_link(answer: Signal) -> Link:
    return Link(Principle.key_of(answer.lesson), Stance.ASSERT, True, instructs=True)


def _answered(signals: Sequence[Signal]) -> dict[str, Principle]:
    """Each answer as a principle of its own."""
    answers = {Principle.key_of(s.lesson): s for s in signals if s.act is Act.ANSWER and s.lesson}
    return {key: Principle(key, s.lesson, s.dimension, source=s.key) for key, s in answers.items()}


def _principles(stored: Sequence[Principle], decisions: Sequence[Decision]) -> dict[str, Principle]:
    """A principle that was ruled on keeps the sentence that the owner saw or gave."""
    principles = {p.key: replace(p, decided=False, forgotten=False) if p.decided or p.forgotten else p for p in stored}
    for undo in (decision for decision in decisions if decision.act is Act.UNDO):
        if (principle := principles.get(undo.about.principle)) and principle.text == undo.text != PRIVATE_TEXT:
            was = "" if undo.about.was == PRIVATE_TEXT else undo.about.was  # `ground` words it anew
            principles[principle.key] = _reworded(principle, was) if was else principle.reworded("")
    strongest_last = ((*OWNERS_RULINGS, Act.ALLOW), (Act.REWORD,), FORGETTING)
    for key, ruling in {d.about.principle: d for acts in strongest_last for d in decisions if d.act in acts}.items():
        principle = principles.get(key) or Principle(key, ruling.text, ruling.about.dimension, private=True)
        if ruling.text != PRIVATE_TEXT or ruling.act is Act.PURGE:
            principle = replace(_reworded(principle, ruling.text), private=False)
        else:
            principle = replace(principle, private=True)
        principles[key] = replace(principle, decided=True, forgotten=ruling.act in FORGETTING)
    return principles


def _reworded(principle: Principle, text: str) -> Principle:
    """The principle under another sentence, without a detail or a notation that might now contradict it."""
    if text == principle.text:
        return principle
    wording = principle.wording and Wording(plain_notation(text, principle.dimension), principle.wording.section)
    return replace(principle.reworded(text), wording=wording)
