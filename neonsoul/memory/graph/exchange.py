"""One user's graph in soulgraph's JSON, out and in."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.redact import redact, redact_json
from neonsoul.core.settings import Evolution
from neonsoul.memory.graph import Baseline, CitedMemory, Fragment, Graph, Memory, Metadata, Share, Signature
from neonsoul.memory.graph.traits import evolve
from neonsoul.memory.values import CitedLine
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
        "memories": {memory.id: _to_json(memory) for memory in memories},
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
        document = msgspec.convert(plain := _loads(text), _Document)
        memories = [_completed(memory, plain["memories"][key]) for key, memory in document.memories.items()]
        traits = dict(document.personality_state.base_traits)
        newest = max((memory.creation_date for memory in document.memories.values()), default=-1)
        until = int(traits.pop("last_evolution", newest))
        baseline = Baseline(msgspec.convert(traits, dict[str, Share]), until)
    except (UnreadableError, ValueError, OverflowError, RecursionError, msgspec.ValidationError) as error:
        raise WorkspaceError(f"{path} is no memory graph ({error}); nothing was imported") from None
    known = {memory.id: memory for memory, _ in graph.cited_memories(user)}
    openings = [(number, line) for number, line in enumerate(text.split("\n"), 1) if "{" in line]
    line_of = {word: number for number, line in reversed(openings) for word in line.split('"')}
    new: dict[str, CitedMemory] = {}
    for memory in memories:
        if memory.id not in known:
            new[memory.id] = memory, [CitedLine(name, line := line_of.get(memory.id, 1), line)] * len(memory.fragments)
        elif known[memory.id].fragments != memory.fragments:
            raise WorkspaceError(
                f"{path} has other fragments for {memory.id}, and fragments never change; nothing was imported"
            )
    # Imported traits hold the effect of the file's memories only, so they can't stand for a graph that has its own.
    graph.add(user, list(new.values()), document.stats.last_consolidation, set(), Baseline() if known else baseline)
    return len(new)


def _loads(text: str) -> Any:  # noqa: ANN401 (any JSON)
    try:
        return json.loads(text)
    except ValueError:
        import json5  # soulgraph's own examples have comments and trailing commas

        return json5.loads(text)


def _parts(memory: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], type[msgspec.Struct]]]:
    """The objects in a memory's JSON, each with a name and its shape."""
    yield "memory", memory, Memory
    yield "emotional_signature", memory["emotional_signature"], Signature
    yield "metadata", memory.get("metadata", {}), Metadata
    yield from ((f"fragment {number}", fragment, Fragment) for number, fragment in enumerate(memory["fragments"]))


def _to_json(memory: Memory) -> dict[str, Any]:
    plain: dict[str, Any] = msgspec.to_builtins(memory)
    unknown = plain.pop("unknown_keys", {})
    for name, part, _ in _parts(plain):
        part.update(unknown.get(name, {}))
    return plain


def _completed(memory: Memory, plain: dict[str, Any]) -> Memory:
    """With its times filled in, its secrets redacted, and the keys that we don't know kept from its JSON."""
    unknown = {}
    for name, part, shape in _parts(plain):
        if keys := {key: value for key, value in part.items() if key not in shape.__struct_fields__}:
            unknown[name] = redact_json(keys)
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
        unknown_keys=unknown or msgspec.UNSET,
    )


def _safe(text: str) -> str:
    return redact(text.encode(errors="replace").decode())
