"""The chain of evidence: passage, signal, principle. All but `Passage` are stored as they stand here."""

from datetime import date

from msgspec import Struct

from neonsoul.core.text import digest, skeleton, words
from neonsoul.core.vocabulary import Act, Dimension, FileRole, Provenance, Section, Speaker, Stance, Subject


class Value(Struct, frozen=True, omit_defaults=True):
    """Base of the frozen values. A field at its default is left out when stored."""


class Place(Value, frozen=True):
    """Where a passage stands. Lines are 1-based and inclusive, and `file` is relative to the workspace."""

    file: str
    line: int
    end_line: int
    occasion: str
    quote: str = ""  # empty when the source is private and this machine has never read it
    day: date | None = None
    declared: Provenance | None = None  # set by front matter or settings; overrides the engine
    private: bool = False
    archived: bool = False

    @property
    def order(self) -> tuple[date, str, int]:
        """Earliest first. An undated copy is taken to come from a dated one."""
        return self.day or date.max, self.file, self.line


class Setting(Value, frozen=True):
    """What stands around a passage and bears on its meaning. It is never stored."""

    headings: str = ""  # joined by " > "
    lead: str = ""  # the line that introduces its list or quote, or the item that it is nested in
    item: str = ""  # the whole list item or paragraph, if the passage is only a part of it
    front_matter: str = ""  # its note's type, name and description
    role: FileRole = FileRole.OTHER
    quoted: bool = False  # in a block quote or a fence
    summary: bool = False  # the passage is its note's description


class Passage(Value, frozen=True):
    """A sentence or a few. Passages that differ only in numbers, case and punctuation share a key."""

    key: str
    place: Place
    speaker: Speaker
    setting: Setting = Setting()

    @classmethod
    def at(cls, place: Place, speaker: Speaker, setting: Setting = Setting()) -> "Passage":  # noqa: B008 (frozen)
        return cls(digest(speaker, *skeleton(place.quote)), place, speaker, setting)

    @property
    def text(self) -> str:
        return self.place.quote


class Link(Value, frozen=True):
    principle: str
    stance: Stance
    sure: bool
    struck: bool = False  # by the owner


class Signal(Value, frozen=True):
    """A passage that shows a lasting value, habit or boundary, with every place where it stands, earliest first."""

    key: str
    subject: Subject
    dimension: Dimension
    provenance: Provenance
    places: tuple[Place, ...]
    links: tuple[Link, ...] = ()
    lesson: str = ""  # a language model's restatement
    copy_of: str = ""  # the key shared by all near copies of one text
    recital: bool = False  # the agent repeating its SOUL.md
    act: Act | None = None  # set when it is one of the owner's decisions
    purged: bool = False  # its words are never stored

    @property
    def id(self) -> str:
        return f"sig_{self.key}"

    @property
    def text(self) -> str:
        return next((place.quote for place in self.places if place.quote), "")

    @property
    def private(self) -> bool:
        return all(place.private for place in self.places)


class Wording(Value, frozen=True):
    """How an axiom is shown. It is written at the first promotion and then kept."""

    notation: str
    section: Section
    detail: str = ""
    source: str = ""  # the signal whose words the axiom uses, if one's are


class Principle(Value, frozen=True):
    key: str
    text: str
    dimension: Dimension
    wording: Wording | None = None
    decided: bool = False  # the owner has ruled on it, so no engine may change its text
    forgotten: bool = False

    @staticmethod
    def key_of(text: str) -> str:
        """The key of a principle that is first given this text. It stays when the text changes."""
        return digest(*words(text), size=8)

    @property
    def id(self) -> str:
        return f"pri_{self.key}"

    @property
    def axiom_id(self) -> str:
        return f"ax_{self.key}"


class Statement(Value, frozen=True):
    """A sentence about several principles, which it names by key: the essence, or a tension between two."""

    principles: tuple[str, ...]
    text: str


class People(Value, frozen=True):
    """Who is who, from IDENTITY.md, USER.md and the settings."""

    agent: str = ""
    owners: tuple[str, ...] = ()
