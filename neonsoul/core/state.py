"""What one run hands to the next. It holds no time and no absolute path, so equal memory gives equal bytes."""

import re
from collections.abc import Callable, Set
from enum import StrEnum

from msgspec import field
from msgspec.structs import replace

from neonsoul.core.evidence import Principle, Signal, SummaryLine, Value
from neonsoul.core.text import digest
from neonsoul.core.vocabulary import Format

VERSION = 5  # of soul.json
INSTRUCTIONS_SINCE = 3  # the version from which a soul has instructions
ALIASES_SINCE = 4  # and from which its committed files name no private source
FURTHER_FILES_SINCE = 5  # and from which it names every file that carries it
LOCAL = "local"
AGENT = "agent"
PROGRAM = "cli:"  # before the name of the user's own agent program, when that is the engine
ON_THIS_MACHINE = (LOCAL,)  # the engines that are no language model, and send nothing anywhere
SOUL_NAME = "SOUL.md"
PENDING = "pending"  # a decision was applied without an engine, which may have wording to add
UNREAD = "unread"  # in place of the digest of a file that a run in steps has not finished
_PREFIX = "private-"
_ALIAS = re.compile(rf"{_PREFIX}[0-9a-f]{{12}}")
ELSEWHERE = re.compile(r"@[a-z0-9-]+:")  # before the name of a source on another body


class SavedOptions(Value, frozen=True, omit_defaults=False):
    """The choices that a run keeps when it names none."""

    engine: str = LOCAL
    include_soul: bool = False
    format: Format = Format.PROSE
    memory: tuple[str, ...] = ("memory",)
    output: str = SOUL_NAME


class Reach(StrEnum):
    """Who can see a further file. Only the shared ones are named in the committed state."""

    SHARED = "shared"  # git would commit it with the workspace
    IGNORED = "ignored"  # git ignores it, so it may hold private words
    ELSEWHERE = "elsewhere"  # outside the workspace or in another repository, where nothing says who


class FurtherFile(Value, frozen=True):
    """A file that carries the soul besides SOUL.md."""

    file: str
    reach: Reach = Reach.SHARED
    through: str = ""  # a file with the soul that it imports, so that it has no generated part of its own
    seal: str = ""
    made_from: str = ""  # the state's edition, for a file that a pull or a checkout does not change with the state
    existed: bool = False  # before it had a generated part
    unended: bool = False  # and its last line then had no line break


class SourceRecord(Value, frozen=True):
    """One file as it was last read."""

    file: str
    digest: str
    tokens: int
    passages: str  # the keys of its judged passages, joined by spaces
    dropped: dict[str, int] = {}  # noqa: RUF012 (msgspec copies it) how many pieces each filter removed
    private: bool = False
    transcript: bool = False

    def without(self, keys: Set[str], digest: str = "") -> "SourceRecord":
        """As if these passages had not been judged, so that the file is read again."""
        own = self.passages.split()
        if keys.isdisjoint(own):
            return self
        return replace(self, digest=digest, passages=" ".join(key for key in own if key not in keys))


class State(Value, frozen=True):
    version: int = VERSION  # an older state keeps its own, and so its rendering, until a run or a decision changes it
    saved: SavedOptions = field(default=SavedOptions(), name="recipe")
    rules: str = ""  # digest of the readers' version and of the settings that shape passages
    decisions: str = ""  # digest of the decisions and other bodies' evidence that an engine has seen, or PENDING
    owners: tuple[str, ...] | None = None  # digests of their names; None until passages are judged for instructions
    written: str = ""  # digest of the hand-written files that instructions were compared with
    output_ignored: bool = False  # git ignores SOUL.md, so it may hold private words
    seal: str = ""  # checksum of the generated part of SOUL.md; empty when there is none
    soul_tokens: int = 0
    essence: SummaryLine | None = None
    portrayed: tuple[str, ...] = ()  # the axioms for which essence and tensions were last judged
    tensions: tuple[SummaryLine, ...] = ()
    principles: tuple[Principle, ...] = ()
    signals: tuple[Signal, ...] = ()
    sources: tuple[SourceRecord, ...] = ()
    provisional: tuple[str, ...] = ()  # passages that `local` judged in place of the recorded language model
    private_folders: tuple[str, ...] = ()  # those of `saved.memory` whose names are not committed
    also: tuple[FurtherFile, ...] = ()
    linked: tuple[str, ...] = ()  # what the shared further files link to, since every clone has it

    @property
    def edition(self) -> str:
        return digest(self.seal, self.decisions)

    @property
    def passage_keys(self) -> set[str]:
        """Those of every passage that has been judged."""
        return {key for record in self.sources for key in record.passages.split()} | {s.key for s in self.signals}

    @property
    def files(self) -> dict[str, bool]:
        """Every source that it names, and whether that is private."""
        cited = {place.file: place.private for signal in self.signals if not signal.act for place in signal.places}
        return cited | {record.file: record.private for record in self.sources}


def alias_of(name: str) -> str:
    if is_alias(name) or ELSEWHERE.match(name):
        return name
    return _PREFIX + digest(name)


def is_alias(name: str) -> bool:
    return bool(_ALIAS.fullmatch(name))


def renamed(state: State, rename: Callable[[str], str]) -> State:
    """The state with another name for each private source and folder, in the order that those names give."""

    def moved(signal: Signal) -> Signal:
        if not any(place.private for place in signal.places):
            return signal
        places = (replace(place, file=rename(place.file)) if place.private else place for place in signal.places)
        return replace(signal, places=tuple(sorted(places, key=lambda place: place.order)))

    records = (replace(record, file=rename(record.file)) if record.private else record for record in state.sources)
    memory = tuple(rename(name) if name in state.private_folders else name for name in state.saved.memory)
    return replace(
        state,
        saved=replace(state.saved, memory=memory),
        private_folders=tuple(map(rename, state.private_folders)),
        signals=tuple(map(moved, state.signals)),
        sources=tuple(sorted(records, key=lambda record: record.file)),
    )
