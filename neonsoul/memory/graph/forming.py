"""Remarks to fragments, and fragments to consolidated memories."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from neonsoul.core.text import clip, digest, terms
from neonsoul.engines.observer import Remark, RemarkKind
from neonsoul.memory.graph import CitedMemory, Fragment, Memory, Metadata, Signature, source_context
from neonsoul.memory.values import CitedLine, Said

Embed = Callable[[list[str]], NDArray[np.float32]]

# For each kind: its importance, how an observation opens, the interaction, the insight, and the type of memory.
_KINDS = {
    RemarkKind.DISLIKE: (0.75, "User dislikes:", "feedback", "user_preference", "preference"),
    RemarkKind.LIKE: (0.7, "User responds well to:", "feedback", "user_preference", "preference"),
    RemarkKind.TASTE: (0.6, "User", "self_disclosure", "user_preference", "preference"),
    RemarkKind.HABIT: (0.6, "User", "self_disclosure", "working_style", "pattern"),
    RemarkKind.DRIVE: (0.8, "User's aim:", "self_disclosure", "motivation", "goal"),
    RemarkKind.FACT: (0.5, "Fact:", "self_disclosure", "user_context", "fact"),
    RemarkKind.PERSON: (0.5, "Fact:", "self_disclosure", "user_context", "relationship"),
    RemarkKind.DECISION: (0.6, "Decided:", "decision", "shared_plan", "decision"),
    RemarkKind.THREAD: (0.5, "Open:", "planning", "shared_plan", "commitment"),
    RemarkKind.DONE: (0.4, "Closed:", "planning", "shared_plan", "commitment"),
    RemarkKind.NONE: (0.3, "User", "emotional_moment", "relationship_development", "relationship"),
}
# For each trait: the agent's state, and its reflection where no language model wrote one.
_TRAITS = {
    "empathy": ("empathetic", "How the user feels about {} matters as much as the task."),
    "patience": ("patient", "I should slow down and get {} right, however long it takes."),
    "analytical": ("analytical", "What I now know about {} should shape how I plan the work."),
    "curiosity": ("curious", "I would like to understand better what {} means to the user."),
    "directness": ("focused", "On {}, I should say as much as the user wants and no more."),
    "playfulness": ("light-hearted", "On {}, I should match how light the user likes things."),
}
_HUMOUR = re.compile(r"jok|humou?r|pun(?:s|\b)|banter|emoji|playful|玩笑|幽默|表情", re.IGNORECASE)
_ONE_SUBJECT, _CONNECTED = 0.5, 0.45  # cosines
_MOST_CONNECTIONS = 3
_MOST_COMPARED = 5000  # the newest memories


def form(
    conversation: str, said: Sequence[Said], traits: Mapping[str, float], embed: Embed | None
) -> list[CitedMemory]:
    """One memory for each subject of a conversation."""
    groups: list[tuple[NDArray[np.float32] | None, list[Said]]] = []
    for remark, line in said:
        vector = embed(terms(line.quote)) if embed else None
        for centre, members in groups[-20:]:
            near = centre is not None and vector is not None and centre @ vector >= _ONE_SUBJECT
            same_sentence = remark.sentence == members[-1][0].sentence  # a memory's id comes from its sentences
            if near or same_sentence or (remark.topic and remark.topic == members[0][0].topic):
                members.append((remark, line))
                break
        else:
            groups.append((vector, [(remark, line)]))
    return [_consolidated(conversation, members, traits) for _, members in groups]


def connect(new: Sequence[CitedMemory], known: Sequence[CitedMemory], embed: Embed | None) -> list[CitedMemory]:
    """Link each new memory to the earlier ones that share a tag or lie nearest."""
    every = [memory for memory, _ in (*known[-_MOST_COMPARED:], *new)]
    vectors = np.array([embed(terms(m.core_memory.partition(" ")[2])) if embed else [0] for m in every], np.float32)
    tagged: dict[str, list[int]] = defaultdict(list)
    linked = []
    for number, memory in enumerate(every):
        if (position := number - len(every) + len(new)) >= 0:
            first = max(number - _MOST_COMPARED, 0)
            scores = vectors[first:number] @ vectors[number]
            same_tag = [i - first for tag in memory.metadata.topic_tags[:1] for i in tagged[tag][-20:] if i >= first]
            scores[same_tag] += _CONNECTED
            best = np.argsort(-scores, kind="stable")[:_MOST_CONNECTIONS].tolist()
            connections = tuple(every[first + i].id for i in best if scores[i] >= _CONNECTED)
            linked.append((replace(memory, connections=connections), new[position][1]))
        for tag in memory.metadata.topic_tags:
            tagged[tag].append(number)
    return linked


def _consolidated(conversation: str, said: Sequence[Said], traits: Mapping[str, float]) -> CitedMemory:
    lead, lead_line = max(said, key=lambda pair: _importance(pair[0]))
    calls = {trait: more for remark, line in said for trait, more in _called_for(remark, line.quote).items()}
    # The personality shapes the reflection: of the traits that the moment calls on, the strongest speaks.
    voice = max(calls, key=lambda trait: traits.get(trait, 0))
    state, thought = _TRAITS[voice]
    observations = [_observation(remark, line, state) for remark, line in said]
    weights = [fragment.importance for fragment in observations]
    valence = round(float(np.average([remark.valence for remark, _ in said], weights=weights)), 2)
    importance, when = max(weights), max(line.time for _, line in said)
    context = {"insight_type": _KINDS[lead.kind][3], "personality_trait": voice}
    if less := [trait for trait, more in calls.items() if not more]:
        context["calls_for_less"] = " ".join(less)
    content = lead.reflection or thought.format(f"“{lead.topic}”" if lead.topic else "this")
    reflection = Fragment("reflection", content, when, importance, valence, context | source_context(lead_line))
    feelings = (remark.feeling for remark, _ in said if remark.feeling != "neutral")
    tags = tuple(dict.fromkeys(filter(None, (lead.topic, *(remark.topic for remark, _ in said), *feelings))))
    memory = Memory(
        id=f"mem_{digest(conversation, *(remark.sentence for remark, _ in said))}",
        core_memory=clip("; ".join(f.content for f in sorted(observations, key=lambda f: -f.importance)[:2]), 400),
        fragments=(*observations, reflection),
        emotional_signature=Signature(valence, round(0.7 * max(abs(r.valence) for r, _ in said) + 0.3 * importance, 2)),
        importance_score=importance,
        creation_date=when,
        last_accessed=when,
        metadata=Metadata(tags, tuple(calls), _KINDS[lead.kind][4]),
    )
    return memory, [*(line for _, line in said), lead_line]


def _observation(remark: Remark, line: CitedLine, state: str) -> Fragment:
    _, opening, interaction, _, _ = _KINDS[remark.kind]
    context = {"user_state": remark.feeling, "agent_state": state, "topic": remark.topic}
    context |= {"interaction_type": interaction, **source_context(line)}
    content = f"{opening} {remark.statement}"
    return Fragment("observation", content, line.time, _importance(remark), remark.valence, context)


def _importance(remark: Remark) -> float:
    return round(min(_KINDS[remark.kind][0] + 0.3 * abs(remark.valence), 1), 2)


def _called_for(remark: Remark, quote: str) -> dict[str, bool]:
    """The traits that a remark bears on, and for each whether it calls for more of it."""
    calls = {}
    if remark.kind in (RemarkKind.LIKE, RemarkKind.DISLIKE) and _HUMOUR.search(quote):
        calls["playfulness"] = remark.kind is RemarkKind.LIKE
    if remark.detail in ("low", "high") or remark.tone in ("direct", "gentle"):
        calls["directness"] = remark.detail == "low" or remark.tone == "direct"
    if remark.kind is RemarkKind.NONE or (remark.valence <= -0.4 and remark.kind is not RemarkKind.DISLIKE):
        calls["empathy"] = True
    if remark.kind is RemarkKind.DISLIKE or (remark.kind is RemarkKind.NONE and remark.valence < 0):
        calls["patience"] = True
    if remark.kind in (RemarkKind.TASTE, RemarkKind.HABIT, RemarkKind.DRIVE, RemarkKind.FACT, RemarkKind.PERSON):
        calls["curiosity"] = True
    if not calls or remark.kind in (RemarkKind.DECISION, RemarkKind.FACT, RemarkKind.HABIT):
        calls["analytical"] = True
    return calls
