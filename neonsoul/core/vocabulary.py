"""The closed sets of labels. Their values are part of the stored format and of the JSON output."""

from enum import StrEnum


class Provenance(StrEnum):
    """Whose thought a passage is."""

    SELF = "self"
    CURATED = "curated"
    EXTERNAL = "external"


class Stance(StrEnum):
    """How a signal bears on one principle."""

    ASSERT = "assert"
    QUESTION = "question"
    DENY = "deny"


class Subject(StrEnum):
    AGENT = "agent"
    USER = "user"
    PROJECT = "project"


class Speaker(StrEnum):
    """Who wrote the words down, which need not be whose thought they are."""

    AGENT = "agent"
    USER = "user"


class FileRole(StrEnum):
    """What a file is kept for. An owner's rules gather in all but the last kind."""

    PROFILE = "profile"  # who the owner is, and what they prefer
    FEEDBACK = "feedback"
    LONG_TERM = "long-term"
    OTHER = "other"


class Dimension(StrEnum):
    IDENTITY = "identity-core"
    CHARACTER = "character-traits"
    VOICE = "voice-presence"
    HONESTY = "honesty-framework"
    BOUNDARIES = "boundaries-ethics"
    RELATIONSHIP = "relationship-dynamics"
    GROWTH = "continuity-growth"


class Section(StrEnum):
    """Where an axiom stands in the prose."""

    TRUTHS = "truths"
    VOICE = "voice"
    BOUNDARIES = "boundaries"
    VIBE = "vibe"


class Verdict(StrEnum):
    """What the gate says. All but the first two are reasons for a block."""

    PASSED = "passed"
    EMERGING = "emerging"
    SELF_ONLY = "self-only"
    SINGLE_SOURCE = "single-source"
    NO_QUESTIONING = "no-questioning"
    CONTESTED = "contested"


class Hold(StrEnum):
    """Why a principle that passed the gate, or that the owner gave, is not in the soul."""

    CAPPED = "capped"
    UNSURE = "unsure"
    PERMISSION = "permission"  # it widens what the agent may do unasked
    PRIVATE = "private"
    COVERED = "covered"  # a hand-written file says it
    WITHDRAWN = "withdrawn"


class Discount(StrEnum):
    """Why listed evidence is not counted."""

    COPY = "copy"
    RECITAL = "recital"
    SAME_OCCASION = "same-occasion"
    DENIAL = "denial"
    UNSURE = "unsure"
    STRUCK = "struck"
    NOT_OWNER = "not-the-owner"  # for an instruction
    OUTDATED = "outdated"  # the same instruction with other numbers


class Act(StrEnum):
    """What the owner can decide."""

    CONFIRM = "confirm"
    ADOPT = "adopt"
    ADD = "add"
    ALLOW = "allow"
    REJECT = "reject"
    REWORD = "reword"
    STRIKE = "strike"
    FORGET = "forget"
    PURGE = "purge"
    ERASE = "erase"  # passages about a thing that the user had forgotten
    ANSWER = "answer"
    UNDO = "undo"


class Format(StrEnum):
    PROSE = "prose"
    NOTATION = "notation"


SECTION_OF = {
    Dimension.IDENTITY: Section.TRUTHS,
    Dimension.HONESTY: Section.TRUTHS,
    Dimension.CHARACTER: Section.TRUTHS,
    Dimension.VOICE: Section.VOICE,
    Dimension.BOUNDARIES: Section.BOUNDARIES,
    Dimension.RELATIONSHIP: Section.VIBE,
    Dimension.GROWTH: Section.VIBE,
}

GLYPH_OF = {
    Dimension.IDENTITY: "🧭本",
    Dimension.HONESTY: "💎誠",
    Dimension.CHARACTER: "🔧性",
    Dimension.VOICE: "💬言",
    Dimension.BOUNDARIES: "🛑戒",
    Dimension.RELATIONSHIP: "🤝仁",
    Dimension.GROWTH: "🌱長",
}


REQUEST_TAG = "neon_soul_request"  # around what we ask of an agent program, so that a saved copy is not read back
UNKNOWN_USER = "unknown"
