"""The chain of evidence: passage, signal, principle. All but `Passage` are stored as they stand here."""

from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.markup import plain
from neonsoul.core.text import LONGEST_SENTENCE, clip, digest, numbers_digest, sentence, skeleton, words
from neonsoul.core.vocabulary import Act, Dimension, FileRole, Provenance, Section, Speaker, Stance, Subject

SURE_FORCE = 50  # below it, an engine doubts that a signal is the owner's standing instruction
PRIVATE_TEXT = "(a private statement)"  # what committed files hold in place of one
PURGED_TEXT = "(a purged statement)"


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
    def name(self) -> str:
        return f"{self.file}:{self.line}"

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
    title: bool = False  # the passage is itself a heading
    summary: bool = False  # the passage is its note's description
    reply: bool = False  # in a conversation, but not the user's own words


class Passage(Value, frozen=True):
    """A sentence or a few. Passages that differ only in numbers, case and punctuation share a key."""

    key: str
    place: Place
    speaker: Speaker
    setting: Setting = Setting()

    @classmethod
    def at(cls, place: Place, speaker: Speaker, setting: Setting | None = None) -> "Passage":
        return cls(digest(speaker, *skeleton(place.quote)), place, speaker, setting or Setting())

    @property
    def text(self) -> str:
        return self.place.quote


class Link(Value, frozen=True):
    principle: str
    stance: Stance
    sure: bool
    struck: bool = False  # by the owner
    instructs: bool = False  # the signal is the owner giving or withdrawing this very principle


class Signal(Value, frozen=True):
    """A passage that shows a lasting value, habit or boundary, with every place where it stands, earliest first."""

    key: str
    subject: Subject
    dimension: Dimension
    provenance: Provenance
    places: tuple[Place, ...]
    links: tuple[Link, ...] = ()
    lesson: str = ""  # what it says: a language model's restatement, or its own words, trimmed
    copy_of: str = ""  # the key shared by all near copies of one text
    recital: bool = False  # the agent repeating its SOUL.md
    act: Act | None = None  # set when it is one of the owner's decisions
    purged: bool = False  # its words are never stored
    force: int = 0  # from 1 to 100 if it is the owner's lasting word, by how much that matters
    firsthand: bool = False  # the owner typed it, or it stands in their profile
    numbers: str = ""  # digest of the numbers in the owner's word as it was judged, which its key ignores

    @property
    def id(self) -> str:
        return f"sig_{self.key}"

    @property
    def text(self) -> str:
        return next((place.quote for place in self.places if place.quote), "")

    @property
    def private(self) -> bool:
        """Whether the words that were judged stand in no public place."""
        return all(place.private or self.differs_at(place) for place in self.places)

    @property
    def own_words(self) -> str:
        """What it says in a sentence or, failing that, whole."""
        return sentence(self.lesson) or clip(plain(self.text), LONGEST_SENTENCE)

    @property
    def typed(self) -> bool:
        """Whether it is a user's own turn, which its key tells."""
        return Passage.at(self.places[0], Speaker.USER).key == self.key

    def differs_at(self, place: Place) -> bool:
        """Whether the place has other numbers than those that were judged, as when a limit of 3 became 5."""
        return bool(self.force and place.quote) and numbers_digest(place.quote) != self.numbers


class Wording(Value, frozen=True):
    """How an axiom is shown. It is written at the first promotion and then kept."""

    notation: str
    section: Section
    detail: str = ""


class Principle(Value, frozen=True):
    key: str
    text: str
    dimension: Dimension
    wording: Wording | None = None
    decided: bool = False  # the owner has ruled on it, so no engine may change its text
    forgotten: bool = False
    source: str = ""  # the signal that best supports the text
    quoted: bool = False  # the text is that signal's own words
    private: bool = False  # the text comes from a private source, and is not committed
    unsure: bool = False  # the engine doubts that its evidence shows one value
    widens: bool = False  # it lets the agent do more unasked
    covered_by: str = ""  # the hand-written file that says it already
    compared: str = ""  # digest of the hand-written text in which that was looked for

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

    def reworded(self, text: str) -> "Principle":
        """Under another sentence, without what was said or found about the old one."""
        return self if text == self.text else replace(self, text=text, wording=None, covered_by="", compared="")


class SummaryLine(Value, frozen=True):
    """A sentence about several principles, which it names by key: the essence, or a tension between two."""

    principles: tuple[str, ...]
    text: str


class People(Value, frozen=True):
    """Who is who, from IDENTITY.md, USER.md and the settings."""

    agent: str = ""
    owners: tuple[str, ...] = ()
