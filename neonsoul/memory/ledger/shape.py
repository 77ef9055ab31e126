"""The ledger as Soul Ledger's schema has it, and the record that we keep beside it."""

from typing import Any

import msgspec
from msgspec import Struct

from neonsoul.core.clock import now, stamp
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.engines.observer import Detail, Kind
from neonsoul.memory.citation import Citation
from neonsoul.store.fingerprints import Fingerprint

Ledger = dict[str, Any]  # plain JSON, so that keys which another program added come through
Interaction = dict[str, Any]
STYLE = "communication_style"
FORGETTING_NOTE = "the user asked for something to be forgotten, and it is no longer kept"
LISTS = {
    "traits": Kind.HABIT,
    "core_drives": Kind.DRIVE,
    "dislikes": Kind.DISLIKE,
    "responds_well_to": Kind.LIKE,
}
FIELD_OF = {kind: name for name, kind in LISTS.items()} | {Kind.TASTE: "traits"}


class _Style(Struct):
    preferred_tone: str = ""
    detail_level: str = ""
    dislikes: list[str] = []
    responds_well_to: list[str] = []


class _Interaction(Struct):
    timestamp: str
    summary: str
    delta: str | None = None


class _Schema(Struct):
    user_id: str = UNKNOWN_USER
    display_name: str = "User"
    last_updated: str = ""
    traits: list[str] = []
    core_drives: list[str] = []
    communication_style: _Style = msgspec.field(default_factory=_Style)
    interaction_history: list[_Interaction] = []
    growth_notes: list[str] = []


class Derived(Struct):
    """One text that we put in the ledger. For an interaction, it is the summary."""

    field: str
    text: str
    evidence: list[Citation]
    kind: Kind = Kind.NONE
    detail: Detail = ""
    conversation: str = ""

    @property
    def time(self) -> int:
        return max((citation.time for citation in self.evidence), default=0)


class Provenance(Struct):
    entries: list[Derived] = []
    folded: list[Interaction] = []  # those that have left the history, whole
    forgotten: list[Fingerprint] = []
    obeyed: list[str] = []  # the keys of the sentences that asked for that
    seen: str = ""  # the keys of the sentences that have been read, joined by spaces

    def of(self, field: str, text: str) -> Derived | None:
        return next((entry for entry in self.entries if (entry.field, entry.text) == (field, text)), None)


def skeleton(user: str, display_name: str | None = None) -> Ledger:
    ledger: Ledger = msgspec.to_builtins(_Schema(user, display_name or "User", stamp(now())))
    return ledger


def validated(value: object) -> Ledger:
    """A copy with any missing field filled in. Raises ValueError if a field has the wrong type."""
    try:
        copy = msgspec.json.decode(msgspec.json.encode(value))
        msgspec.convert(copy, _Schema)
    except (msgspec.MsgspecError, TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    empty = msgspec.to_builtins(_Schema())
    ledger: Ledger = empty | copy | {STYLE: empty[STYLE] | copy.get(STYLE, {})}
    return ledger


def holder(ledger: Ledger, field: str) -> Ledger:
    """The object that has the field: the ledger, or its communication style."""
    found: Ledger = ledger[STYLE] if field in _Style.__struct_fields__ else ledger
    return found


def texts(ledger: Ledger, field: str) -> list[str]:
    if field == "interaction_history":
        return [interaction["summary"] for interaction in ledger[field]]
    value = holder(ledger, field)[field]
    return value if isinstance(value, list) else [value] * bool(value)
