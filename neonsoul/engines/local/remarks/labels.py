"""What the two remark models are shown, and what their outputs mean. Training shares both."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from neonsoul.engines.observer import RemarkKind

FRAMED, OPENS_PLAY, CLOSES_PLAY, VAGUE = "framed", "open", "close", "vague"
TAGS = (*RemarkKind, FRAMED, OPENS_PLAY, CLOSES_PLAY, VAGUE)  # the first outputs of `REMARKS`
MARKS = ("everywhere", "permission", "leans")  # the next ones. The last is the valence
RELATIONS = ("both", "same", "replaces")  # the outputs of `CLAIMS`
_FIRST, _NEAR = 2, 3  # a frame stands at the start of a turn, or near what it frames


class Role(IntEnum):
    """How a text stands to the sentence that is read."""

    ITSELF = 0
    PREVIOUS = 1
    EARLIER = 2
    NEXT = 3
    LATER = 4
    AGENT = 5
    PLACE = 6  # the file and headings of a note


class InContext(NamedTuple):
    text: str
    around: tuple[tuple[Role, str], ...]


def in_turn(sentences: Sequence[str], number: int, agent: str) -> InContext:
    around = [(Role.AGENT, agent)] if agent else []
    near = range(max(number - _NEAR, 0), min(number + _NEAR + 1, len(sentences)))
    for other in sorted({*range(min(_FIRST, number)), *near} - {number}):
        far = Role.EARLIER if other < number else Role.LATER
        around.append(({-1: Role.PREVIOUS, 1: Role.NEXT}.get(other - number, far), sentences[other]))
    return InContext(sentences[number], tuple(around))


def in_note(text: str, place: str) -> InContext:
    """`place` is the file's name and the headings, joined by " > "."""
    return InContext(text, ((Role.PLACE, place),))
