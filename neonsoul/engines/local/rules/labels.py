"""What the rule reader tells apart."""

from enum import IntEnum


class Kind(IntEnum):
    NONE = 0
    INSTRUCTION = 1
    WITHDRAWAL = 2
    TASK = 3  # the owner's word for one occasion
    LESSON = 4  # the agent's own
    FEEDBACK = 5  # from a known person who is not the owner
    OUTSIDER = 6


FLAGS = ("major", "widens", "needs_lead", "replaces")


class Relation(IntEnum):
    OTHER = 0
    SAME = 1
    REPLACES = 2
