"""Bringing a state into line with the owner's decisions. No model takes part, and doing it twice changes nothing."""

from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.decisions import FORGETTING, VERDICTS, Decision
from neonsoul.core.evidence import Link, Principle, Signal, Wording
from neonsoul.core.state import State
from neonsoul.core.text import digest
from neonsoul.core.vocabulary import Act, Provenance, Stance, Subject
from neonsoul.synthesis.wording import plain_notation


def obey(state: State, decisions: Sequence[Decision]) -> State:
    return purge(rule(state, decisions), decisions)


def rule(state: State, decisions: Sequence[Decision]) -> State:
    """Everything but the purging of quotes, which an engine still needs in order to recognise the idea."""
    forgotten = {d.about.principle for d in decisions if d.act in FORGETTING}
    bound = {key: d.about.principle for d in decisions if d.act in FORGETTING for key in d.about.signals}
    struck = {(d.about.target, d.about.principle) for d in decisions if d.act is Act.STRIKE}
    signals = []
    for signal in _with_the_owners(state.signals, decisions):
        links = signal.links
        if principle := bound.get(signal.key) or bound.get(signal.copy_of):
            links = tuple(link for link in links if link.stance is Stance.DENY or link.principle in forgotten)
            links += (Link(principle, Stance.ASSERT, True),) * all(link.principle != principle for link in links)
        if struck or any(link.struck for link in links):
            links = tuple(replace(link, struck=(signal.key, link.principle) in struck) for link in links)
        signals.append(signal if links == signal.links else replace(signal, links=links))
    used = forgotten | {link.principle for signal in signals for link in signal.links}
    principles = tuple(p for key, p in sorted(_principles(state.principles, decisions).items()) if key in used)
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
        sources=tuple(
            record
            if freed.isdisjoint(keys := record.passages.split())
            else replace(record, digest="", passages=" ".join(key for key in keys if key not in freed))
            for record in state.sources
        ),
    )


def veiled(earlier: State, decisions: Sequence[Decision]) -> State:
    """A state from git or a backup, without the words that have since been purged."""
    kept = {decision.about.principle: decision.text for decision in decisions if decision.act is Act.PURGE}
    principles = tuple(replace(p, text=kept.get(p.key, p.text)) for p in earlier.principles)
    return purge(replace(earlier, principles=principles), decisions) if kept else earlier


def unplaced_answers(state: State, decisions: Sequence[Decision]) -> list[Signal]:
    """An answer joins the state when an engine has grouped it."""
    known = {signal.key for signal in state.signals}
    answers = (_signal(decision) for decision in decisions if decision.act is Act.ANSWER)
    return [signal for signal in answers if signal.key not in known]


def frozen_signals(state: State, decisions: Sequence[Decision]) -> set[str]:
    """The passages that are never judged again, since a fresh judgement could bring a forgotten belief back."""
    forgotten = {d.about.principle for d in decisions if d.act in FORGETTING}
    linked = {s.key for s in state.signals if any(link.principle in forgotten for link in s.links)}
    return linked | {key for decision in decisions if decision.act is Act.PURGE for key in decision.about.signals}


def _with_the_owners(signals: Sequence[Signal], decisions: Sequence[Decision]) -> list[Signal]:
    """The signals, with the owner's as the decisions now have them. Only the last verdict on a principle stands."""
    verdicts = {decision.about.principle: _signal(decision) for decision in decisions if decision.act in VERDICTS}
    answers = {s.key: s for s in (_signal(decision) for decision in decisions if decision.act is Act.ANSWER)}
    placed = [replace(answers[s.key], links=s.links, copy_of=s.copy_of) for s in signals if s.key in answers]
    return [*(s for s in signals if s.act is None and s.key not in answers), *placed, *verdicts.values()]


def _signal(decision: Decision) -> Signal:
    assert decision.place is not None
    about, stance = decision.about, Stance.DENY if decision.act is Act.REJECT else Stance.ASSERT
    links = (Link(about.principle, stance, True),) if decision.act in VERDICTS else ()
    key = digest(decision.id, decision.text)
    return Signal(key, Subject.AGENT, about.dimension, Provenance.EXTERNAL, (decision.place,), links, act=decision.act)


def _principles(stored: Sequence[Principle], decisions: Sequence[Decision]) -> dict[str, Principle]:
    """A principle that was ruled on keeps the sentence that the owner saw or gave."""
    principles = {p.key: replace(p, decided=False, forgotten=False) if p.decided or p.forgotten else p for p in stored}
    for undo in (decision for decision in decisions if decision.act is Act.UNDO):
        if (principle := principles.get(undo.about.principle)) and principle.text == undo.text:
            principles[principle.key] = _reworded(principle, undo.about.was)
    strongest_last = (VERDICTS, (Act.REWORD,), FORGETTING)
    for key, ruling in {d.about.principle: d for acts in strongest_last for d in decisions if d.act in acts}.items():
        principle = _reworded(principles.get(key) or Principle(key, ruling.text, ruling.about.dimension), ruling.text)
        principles[key] = replace(principle, decided=True, forgotten=ruling.act in FORGETTING)
    return principles


def _reworded(principle: Principle, text: str) -> Principle:
    """The principle under another sentence, without a detail or a notation that might now contradict it."""
    if text == principle.text:
        return principle
    wording = principle.wording and Wording(plain_notation(text, principle.dimension), principle.wording.section)
    return replace(principle, text=text, wording=wording)
