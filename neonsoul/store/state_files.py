"""The state as three files: the evidence, the index of what was read, and the private words that git never sees."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import field
from msgspec.structs import asdict, astuple, replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import PRIVATE_TEXT, Place, Principle, Signal, Value
from neonsoul.core.state import (
    ALIASES_SINCE,
    VERSION,
    FurtherFile,
    Reach,
    SavedOptions,
    SourceRecord,
    State,
    alias_of,
    renamed,
)
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import PRIVATE, PROVENANCE_FILE, SOURCES, STATE

_PRIVATE_VERSION = 4
_REMEDY = "restore it from git, run `neon-soul rollback`, or delete it to start again"


class _Index(Value, frozen=True):
    sources: tuple[SourceRecord, ...] = ()
    provisional: tuple[str, ...] = ()


class PrivateWords(Value, frozen=True):
    files: tuple[str, ...] = ()  # the private sources that this machine has read
    names: tuple[str, ...] = ()  # the other private sources and folders, which the committed files know by aliases
    quotes: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    lessons: dict[str, str] = {}  # noqa: RUF012
    texts: dict[str, str] = {}  # noqa: RUF012 (those of private principles)
    also: tuple[FurtherFile, ...] = ()  # those that are not shared

    def without(self, goes: Callable[[str, str], bool]) -> "PrivateWords":
        """Only the quotes, less those for whose key and file `goes` holds, and what belongs to them."""
        lines = {slot: slot.rpartition(":")[0].split(" ", 1) for slot in self.quotes}
        kept = {slot: line for slot, line in lines.items() if not goes(line[0], line[-1])}
        keys = {line[0] for line in kept.values()}
        return PrivateWords(
            names=tuple(sorted({line[-1] for line in kept.values()})),
            quotes={slot: self.quotes[slot] for slot in kept},
            lessons={key: lesson for key, lesson in self.lessons.items() if key in keys},
            texts=self.texts if len(kept) == len(lines) else {},
        )


def _move_sources_out_of_wordings(state: dict[str, Any]) -> None:
    for principle in state.get("principles", ()):
        principle.setdefault("source", (principle.get("wording") or {}).get("source", ""))


_MIGRATIONS = {3: _move_sources_out_of_wordings}


class Stored(Value, frozen=True):
    state: State
    read_here: frozenset[str] = frozenset()  # tells a deleted private file from one that this machine never had
    exists: bool = True
    unused: PrivateWords = PrivateWords()  # those that the state does not cite, as they belong to another git branch


def load(folder: Path) -> Stored:
    return load_from(lambda name: read_if_present(folder / name), folder)


def load_from(read: Callable[[str], bytes | None], folder: Path) -> Stored:
    """The state in the files that `read` gives by name. `folder` is where an error says they are."""
    private = _private(read(PRIVATE), folder)
    if (data := read(STATE)) is None:
        return Stored(State(also=_all_further((), private.also)), exists=False, unused=_unused(private, State()))
    state = versioned.decode(folder / STATE, data, State, _remedy(data), VERSION, _MIGRATIONS)
    _check(state, folder / STATE)
    index = versioned.decode(folder / SOURCES, data, _Index, _remedy(data)) if (data := read(SOURCES)) else _Index()
    state = replace(state, **asdict(index), also=_all_further(state.also, private.also))
    state = with_names(state, (*private.files, *private.names))
    signals = tuple(_with_private_words(signal, private) for signal in state.signals)
    principles = tuple(replace(p, text=private.texts.get(p.key, p.text)) if p.private else p for p in state.principles)
    return Stored(
        replace(state, signals=signals, principles=principles), frozenset(private.files), unused=_unused(private, state)
    )


def has_conflicts(read: Callable[[str], bytes | None]) -> bool:
    """Whether a merge has left git's markers in the files that `read` gives by name."""
    files = (read(name) or b"" for name in (STATE, SOURCES, PROVENANCE_FILE))
    return any(map(versioned.has_conflicts, files))


def _remedy(data: bytes) -> str:
    return "run `neon-soul synthesize`, which mends that" if versioned.has_conflicts(data) else _REMEDY


def _all_further(committed: Iterable[FurtherFile], own: Iterable[FurtherFile]) -> tuple[FurtherFile, ...]:
    """What the committed state names is shared, whatever it claims."""
    files = {file.file: file for file in own} | {file.file: replace(file, reach=Reach.SHARED) for file in committed}
    return tuple(files[name] for name in sorted(files))


def _unused(private: PrivateWords, state: State) -> PrivateWords:
    signals, principles = {signal.key for signal in state.signals}, {principle.key for principle in state.principles}
    kept = private.without(lambda key, _: key in signals)
    return replace(
        kept, texts={key: text for key, text in private.texts.items() if kept.quotes and key not in principles}
    )


class _Recorded(Value, frozen=True):
    saved: SavedOptions = field(default=SavedOptions(), name="recipe")
    private_folders: tuple[str, ...] = ()
    also: tuple[FurtherFile, ...] = ()


class _RecordedHere(Value, frozen=True):
    names: tuple[str, ...] = ()
    also: tuple[FurtherFile, ...] = ()


def load_choices(folder: Path, first: Callable[[], SavedOptions]) -> State:
    """Only the saved options, or else the `first`, and the further files, without the cost of loading the rest."""
    here = _RecordedHere()
    if data := read_if_present(folder / PRIVATE):
        here = versioned.decode(folder / PRIVATE, data, _RecordedHere, _REMEDY, _PRIVATE_VERSION)
    if not (data := read_if_present(folder / STATE)):
        return State(saved=first(), also=here.also)
    recorded = versioned.decode(STATE, data, _Recorded, _remedy(data), VERSION)
    state = replace(State(**asdict(recorded)), also=_all_further(recorded.also, here.also))
    return with_names(state, here.names if recorded.private_folders else ())


def with_names(state: State, names: Iterable[str]) -> State:
    """The state with each of these names in place of its alias."""
    known = {alias_of(name): name for name in names}
    return renamed(state, lambda name: known.get(name, name)) if known else state


def _private(data: bytes | None, folder: Path) -> PrivateWords:
    return versioned.decode(folder / PRIVATE, data, PrivateWords, _REMEDY, _PRIVATE_VERSION) if data else PrivateWords()


def dump(stored: Stored) -> dict[str, bytes]:
    """The files' contents by name."""
    state = stored.state
    fields = dict(zip(State.__struct_encode_fields__, astuple(public(state)), strict=True))
    index = {name: fields.pop(name) for name in _Index.__struct_fields__}
    files = {STATE: versioned.encode(fields, state.version), SOURCES: versioned.encode(index)}
    quotes = {
        _slot(s, place): place.quote for s in state.signals for place in s.places if place.private and place.quote
    }
    lessons = {signal.key: signal.lesson for signal in state.signals if signal.private and signal.lesson}
    texts = {p.key: p.text for p in state.principles if p.private and p.text != PRIVATE_TEXT}
    unused = stored.unused
    hidden = {*unused.names, *state.private_folders, *(name for name, is_private in state.files.items() if is_private)}
    names = tuple(sorted(name for name in hidden - stored.read_here if alias_of(name) != name))
    private = PrivateWords(
        tuple(sorted(stored.read_here)),
        names,
        unused.quotes | quotes,
        unused.lessons | lessons,
        unused.texts | texts,
        tuple(file for file in state.also if file.reach is not Reach.SHARED),
    )
    if private != PrivateWords():
        files[PRIVATE] = versioned.encode(asdict(private), _PRIVATE_VERSION)
    return files


def public(state: State) -> State:
    """The state as git may see it."""
    signals = tuple(map(_without_private_words, state.signals))
    shared = tuple(file for file in state.also if file.reach is Reach.SHARED)
    state = replace(state, signals=signals, principles=tuple(map(public_principle, state.principles)), also=shared)
    return renamed(state, alias_of) if state.version >= ALIASES_SINCE else state


def public_principle(principle: Principle) -> Principle:
    return replace(principle, text=PRIVATE_TEXT, wording=None) if principle.private else principle


def _check(state: State, path: Path) -> None:
    known = {principle.key for principle in state.principles}
    for signal in state.signals:
        if not signal.places or any(link.principle not in known for link in signal.links):
            raise WorkspaceError(f"{path} is damaged ({signal.id} lacks its place or its principle); {_REMEDY}")


def _slot(signal: Signal, place: Place) -> str:
    return f"{signal.key} {place.file}:{place.line}"


def _without_private_words(signal: Signal) -> Signal:
    places = tuple(replace(place, quote="") if place.private else place for place in signal.places)
    return replace(signal, places=places, lesson="" if signal.private else signal.lesson)


def _with_private_words(signal: Signal, private: PrivateWords) -> Signal:
    if not any(place.private for place in signal.places):
        return signal
    places = tuple(replace(p, quote=p.quote or private.quotes.get(_slot(signal, p), "")) for p in signal.places)
    return replace(signal, places=places, lesson=signal.lesson or private.lessons.get(signal.key, ""))
