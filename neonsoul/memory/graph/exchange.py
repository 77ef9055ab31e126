"""One user's graph in soulgraph's JSON, out and in."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.redact import redact, redact_json
from neonsoul.core.settings import Evolution
from neonsoul.memory.citation import Citation
from neonsoul.memory.graph.evolution import evolve
from neonsoul.memory.graph.shapes import Baseline, Memory, Share
from neonsoul.memory.graph.store import Cited, Graph
from neonsoul.sources.source import read_bytes


class _State(msgspec.Struct):
    base_traits: dict[str, float] = {}


class _Stats(msgspec.Struct):
    last_consolidation: int = 0


class _Document(msgspec.Struct):
    memories: dict[str, Memory]
    personality_state: _State = msgspec.field(default_factory=_State)
    stats: _Stats = msgspec.field(default_factory=_Stats)


def export(graph: Graph, user: str, rule: Evolution) -> dict[str, Any]:
    cited = graph.cited_memories(user)
    personality, memories = evolve(cited, graph.baseline(user), rule), [memory for memory, _ in cited]
    semantic = defaultdict(list)
    for memory in memories:
        for tag in memory.metadata.topic_tags:
            semantic[tag].append(memory.id)
    return {
        "memories": {memory.id: memory for memory in memories},
        "personality_state": {"base_traits": {**personality.traits, "last_evolution": personality.last_evolution}},
        "indices": {
            "temporal": {memory.id: memory.creation_date for memory in memories},
            "emotional": {memory.id: memory.emotional_signature.valence for memory in memories},
            "semantic": semantic,
        },
        "stats": {"total_memories": len(memories), "last_consolidation": graph.last_consolidation(user)},
    }


def import_file(graph: Graph, user: str, path: Path, name: str) -> int:
    """Add the file's memories, all or none, and return how many were new. The indices are built anew."""
    try:
        text = decode(read_bytes(path))
        document = msgspec.convert(_loads(text), _Document)
        traits = dict(document.personality_state.base_traits)
        until = int(
            traits.pop("last_evolution", max((m.creation_date for m in document.memories.values()), default=-1))
        )
        baseline = Baseline(msgspec.convert(traits, dict[str, Share]), until)
    except (UnreadableError, ValueError, OverflowError, RecursionError, msgspec.ValidationError) as error:
        raise WorkspaceError(f"{path} is no memory graph ({error}); nothing was imported") from None
    known = {memory.id: memory for memory, _ in graph.cited_memories(user)}
    lines = {
        word: number
        for number, line in reversed(list(enumerate(text.split("\n"), 1)))
        if "{" in line
        for word in line.split('"')
    }
    new: dict[str, Cited] = {}
    for memory in map(_completed, document.memories.values()):
        if memory.id not in known:
            new[memory.id] = memory, [Citation(name, line := lines.get(memory.id, 1), line)] * len(memory.fragments)
        elif known[memory.id].fragments != memory.fragments:
            raise WorkspaceError(
                f"{path} has other fragments for {memory.id}, and fragments never change; nothing was imported"
            )
    # Imported traits hold the effect of the file's memories only, so they can't stand for a graph that has its own.
    graph.add(
        user, list(new.values()), baseline=Baseline() if known else baseline, at=document.stats.last_consolidation
    )
    return len(new)


def _loads(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        import json5  # soulgraph's own examples have comments and trailing commas

        return json5.loads(text)


def _completed(memory: Memory) -> Memory:
    created = memory.creation_date or min(fragment.timestamp for fragment in memory.fragments)
    fragments = tuple(
        replace(fragment, content=_safe(fragment.content), context=redact_json(fragment.context))
        for fragment in memory.fragments
    )
    return replace(
        memory,
        core_memory=_safe(memory.core_memory),
        fragments=fragments,
        metadata=replace(memory.metadata, topic_tags=tuple(map(_safe, memory.metadata.topic_tags))),
        creation_date=created,
        last_accessed=memory.last_accessed or created,
    )


def _safe(text: str) -> str:
    return redact(text.encode(errors="replace").decode())
