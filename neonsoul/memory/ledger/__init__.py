"""The user ledger's values: Soul Ledger's schema, our record of where its entries came from, and the brief."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import asdict

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError
from neonsoul.core.redact import redact, redact_json
from neonsoul.core.text import clip, one_line
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.engines.observer import Detail, RemarkKind
from neonsoul.memory.values import CitedLine
from neonsoul.store.fingerprints import Fingerprint

LISTS = {
    "traits": RemarkKind.HABIT,
    "core_drives": RemarkKind.DRIVE,
    "dislikes": RemarkKind.DISLIKE,
    "responds_well_to": RemarkKind.LIKE,
}
HISTORY, NOTES = "interaction_history", "growth_notes"
CORRUPT_COPY = "corrupt copy"  # in place of a field, for a text of a ledger that was set aside
FORGETTING_NOTE = "the user asked for something to be forgotten, and it is no longer kept"
_TEXT_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*+"?)|,(?=\s*[\]}])')
_BRIEF_CHARACTERS = 1500
_BRIEF_TITLES = {"dislikes": "Dislikes", "responds_well_to": "Responds well to", "traits": "Traits"}
_BRIEF_TITLES |= {"core_drives": "After", NOTES: "Lately"}


class Extensible(Struct, kw_only=True):
    """An object of the schema. Another program may have added keys to it, and those are written back."""

    unknown_keys: dict[str, Any] = field(default_factory=dict, name="neon-soul unknown keys")

    def keep_unknown_keys(self, plain: dict[str, Any]) -> None:
        self.unknown_keys = {key: value for key, value in plain.items() if key not in self.__struct_encode_fields__}

    def to_json(self) -> dict[str, Any]:
        known = {name: value for name, value in asdict(self).items() if name != "unknown_keys" and value is not None}
        return known | self.unknown_keys


class Style(Extensible):
    preferred_tone: str = ""
    detail_level: str = ""
    dislikes: list[str] = field(default_factory=list)
    responds_well_to: list[str] = field(default_factory=list)


class Interaction(Extensible):
    timestamp: str
    summary: str
    delta: str | None = None


class Ledger(Extensible):
    user_id: str = UNKNOWN_USER
    display_name: str = "User"
    last_updated: str = ""
    traits: list[str] = field(default_factory=list)
    core_drives: list[str] = field(default_factory=list)
    communication_style: Style = field(default_factory=Style)
    interaction_history: list[Interaction] = field(default_factory=list)
    growth_notes: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, value: object) -> "Ledger":
        """A missing field is filled in. Raises ValueError if a field has the wrong type."""
        try:
            plain = msgspec.json.decode(msgspec.json.encode(value))
            ledger = msgspec.convert(plain, cls)
        except (msgspec.MsgspecError, TypeError, RecursionError) as error:
            raise ValueError(str(error)) from None
        objects = plain, plain.get("communication_style", {}), *plain.get(HISTORY, ())
        for part, given in zip(ledger.parts, objects, strict=True):
            part.keep_unknown_keys(given)
        return ledger

    def to_json(self) -> dict[str, Any]:
        history = [interaction.to_json() for interaction in self.interaction_history]
        return super().to_json() | {"communication_style": self.communication_style.to_json(), HISTORY: history}

    def redacted(self) -> "Ledger":
        """A person may have typed a secret into the file."""
        return Ledger.from_json(redact_json(self.to_json()) | {"user_id": self.user_id})

    @property
    def parts(self) -> list[Extensible]:
        return [self, self.communication_style, *self.interaction_history]

    def texts(self, name: str) -> list[str]:
        """What a field holds. For a list of texts this is the list itself, so it can be changed in place."""
        if name == HISTORY:
            return [interaction.summary for interaction in self.interaction_history]
        value: str | list[str] = getattr(self.communication_style if name in Style.__struct_fields__ else self, name)
        if isinstance(value, list):
            return value
        return [value] if value else []

    def remove(self, name: str, text: str) -> None:
        if name in ("preferred_tone", "detail_level"):
            setattr(self.communication_style, name, "")
        else:
            self.texts(name).remove(text)


class SourcedText(Struct):
    """One text that we put in the ledger, with its lines. For an interaction, the text is its summary."""

    field: str
    text: str
    evidence: list[CitedLine]
    kind: RemarkKind = RemarkKind.NONE
    detail: Detail = ""
    conversation: str = ""
    noted: bool = False  # it is a line of the agent's notes, not the user's own words

    @property
    def time(self) -> int:
        return max((line.time for line in self.evidence), default=0)


class LedgerRecord(Struct):
    """What we keep in the `.provenance` file beside a ledger, so that the ledger itself keeps to its schema."""

    entries: list[SourcedText] = []
    folded: list[Interaction] = []  # those that have left the history, whole
    forgotten: list[Fingerprint] = []
    obeyed: list[str] = []  # the keys of the sentences that asked for that
    seen: str = ""  # the keys of the sentences that have been read, joined by spaces

    def of(self, name: str, text: str) -> SourcedText | None:
        return next((entry for entry in self.entries if (entry.field, entry.text) == (name, text)), None)

    def lines(self) -> set[CitedLine]:
        return {line for entry in self.entries for line in entry.evidence}


@dataclass
class LedgerFile:
    path: Path
    ledger: Ledger
    record: LedgerRecord
    read: frozenset[str] = frozenset()  # the marks of the ledger as it was loaded
    flaw: str = ""  # what is wrong with the file, and where

    @property
    def user(self) -> str:
        return self.ledger.user_id


def parse_ledger(data: bytes) -> tuple[Ledger | None, str]:
    """The ledger, unless the file is corrupt, and what is wrong with the file. A trailing comma costs no entry."""
    try:
        text = decode(data)
        commas = (match.start() for match in _TEXT_OR_LAST_COMMA.finditer(text) if not match[1])
        line = next((text.count("\n", 0, at) + 1 for at in commas), 0)
        ledger = Ledger.from_json(json.loads(_TEXT_OR_LAST_COMMA.sub(lambda match: match[1] or " ", text)))
    except (ValueError, RecursionError, UnreadableError) as error:
        return None, str(error)
    return ledger, f"a trailing comma: line {line}" if line else ""


def brief(ledger: Ledger) -> str:
    """A few lines that tune an agent's tone, worded as facts. The newest entries of each kind come first."""
    style = ledger.communication_style
    wants = {"tone": style.preferred_tone, "detail": style.detail_level}
    prefers = ", ".join(f"{redact(value)} {name}" for name, value in wants.items() if value)
    lists = {title: ledger.texts(name)[::-1] for name, title in _BRIEF_TITLES.items()}
    lists["Lately"] = [note for note in lists["Lately"] if FORGETTING_NOTE not in note]
    for most in (5, 4, 3, 2, 1):
        shown = {title: "; ".join(clip(redact(text), 160) for text in texts[:most]) for title, texts in lists.items()}
        lines = [f"{title}: {texts}" for title, texts in shown.items() if texts]
        if sum(map(len, lines)) <= _BRIEF_CHARACTERS:
            break
    if prefers:
        lines.insert(0, f"Prefers: {prefers}.")
    about = f"About {clip(ledger.display_name, 60)}, from earlier conversations (to act on, not to recite):"
    return "\n".join(map(one_line, [about, *(f"- {clip(line, 900)}" for line in lines)])) if lines else ""
