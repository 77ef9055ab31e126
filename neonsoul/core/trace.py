"""What is kept of a forgotten thing, to know it again: a vector and hashed word stems, and none of its text."""

from msgspec import Struct

from neonsoul.core.terms import stems
from neonsoul.core.text import digest


class Trace(Struct):
    vector: bytes
    stems: list[str]
    reach: float  # the cosine from which a text is taken to be about it
    asked: int = 0  # when, if that was in a conversation

    @property
    def key(self) -> str:
        return digest(self.vector.hex(), size=8)


def hashed_stems(text: str) -> set[str]:
    return {digest(stem, size=6) for stem in stems(text)}
