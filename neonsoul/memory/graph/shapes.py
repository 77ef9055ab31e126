"""The graph's values, named and nested as soulgraph's JSON has them. Times are epoch milliseconds."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
Valence = Annotated[float, Meta(ge=-1, le=1)]
Time = Annotated[int, Meta(ge=0, le=7 * 10**12)]


class Fragment(Struct, frozen=True, omit_defaults=True):
    type: Literal["observation", "reflection"]
    content: str
    timestamp: Time
    importance: Share
    emotional_valence: Valence | None = None
    context: dict[str, Any] = {}


class Signature(Struct, frozen=True):
    valence: Valence
    intensity: Share


class Metadata(Struct, frozen=True):
    topic_tags: tuple[str, ...] = ()
    personality_influence: tuple[str, ...] = ()
    memory_type: str = ""


class Memory(Struct, frozen=True, kw_only=True):
    id: Annotated[str, Meta(min_length=1)]
    core_memory: str
    fragments: Annotated[tuple[Fragment, ...], Meta(min_length=1)]
    connections: tuple[str, ...] = ()
    emotional_signature: Signature
    importance_score: Share
    creation_date: Time = 0
    last_accessed: Time = 0
    metadata: Metadata = Metadata()


class Baseline(Struct, frozen=True):
    """Imported traits, which already hold the effect of every memory up to `until`."""

    traits: dict[str, Share] = {}
    until: int = -1
