"""What one run hands to the next. It holds no time and no absolute path, so equal memory gives equal bytes."""

from neonsoul.core.evidence import Principle, Signal, Statement, Value
from neonsoul.core.vocabulary import Format

VERSION = 4  # of soul.json
INSTRUCTIONS_SINCE = 3  # the version from which a soul has instructions
ALIASES_SINCE = 4  # and from which its committed files name no private source
LOCAL = "local"
AGENT = "agent"
SOUL_NAME = "SOUL.md"
PENDING = "pending"  # a decision was applied without an engine, which may have wording to add


class Recipe(Value, frozen=True, omit_defaults=False):
    """The choices that a run keeps when it names none."""

    engine: str = LOCAL
    include_soul: bool = False
    format: Format = Format.PROSE
    memory: tuple[str, ...] = ("memory",)
    output: str = SOUL_NAME


class SourceRecord(Value, frozen=True):
    """One file as it was last read."""

    file: str
    digest: str
    tokens: int
    passages: str  # the keys of its judged passages, joined by spaces
    dropped: dict[str, int] = {}  # noqa: RUF012 (msgspec copies it) how many pieces each filter removed
    private: bool = False
    transcript: bool = False


class State(Value, frozen=True):
    version: int = VERSION  # an older state keeps its own, and so its rendering, until a run or a decision changes it
    recipe: Recipe = Recipe()
    rules: str = ""  # digest of the readers' version and of the settings that shape passages
    decisions: str = ""  # fingerprint of the decisions and other bodies' evidence that an engine has seen, or PENDING
    owners: tuple[str, ...] | None = None  # digests of their names; None until passages are judged for instructions
    written: str = ""  # digest of the hand-written files that instructions were compared with
    output_ignored: bool = False  # git ignores SOUL.md, so it may hold private words
    seal: str = ""  # checksum of the generated part of SOUL.md; empty when there is none
    soul_tokens: int = 0
    essence: Statement | None = None
    portrayed: tuple[str, ...] = ()  # the axioms for which essence and tensions were last judged
    tensions: tuple[Statement, ...] = ()
    principles: tuple[Principle, ...] = ()
    signals: tuple[Signal, ...] = ()
    sources: tuple[SourceRecord, ...] = ()
    provisional: tuple[str, ...] = ()  # passages that `local` judged in place of the recorded language model
    private_folders: tuple[str, ...] = ()  # those of `recipe.memory` whose names are not committed

    @property
    def files(self) -> dict[str, bool]:
        """Every source that it names, and whether that is private."""
        cited = {place.file: place.private for signal in self.signals if not signal.act for place in signal.places}
        return cited | {record.file: record.private for record in self.sources}
