"""The state as three files: the evidence, the index of what was read, and the private words that git never sees."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import asdict, replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import PRIVATE_TEXT, Place, Principle, Signal, Value
from neonsoul.core.state import VERSION, SourceRecord, State
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import PRIVATE, SOURCES, STATE

_PRIVATE_VERSION = 2
_REMEDY = "restore it from git, run `neon-soul rollback`, or delete it to start again"


class _Index(Value, frozen=True):
    sources: tuple[SourceRecord, ...] = ()
    provisional: tuple[str, ...] = ()


class _Private(Value, frozen=True):
    files: tuple[str, ...] = ()  # the private sources that this machine has read
    quotes: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    lessons: dict[str, str] = {}  # noqa: RUF012
    texts: dict[str, str] = {}  # noqa: RUF012 (those of private principles)


class _Wording2(Value, frozen=True):
    source: str = ""


class _Principle2(Value, frozen=True):
    wording: _Wording2 = _Wording2()


class _State2(Value, frozen=True):
    """Up to version 2, only an axiom had a source, in its wording."""

    principles: tuple[_Principle2, ...] = ()


class Stored(Value, frozen=True):
    state: State
    read_here: frozenset[str] = frozenset()  # tells a deleted private file from one that this machine never had
    exists: bool = True


def load(folder: Path) -> Stored:
    return load_from(lambda name: read_if_present(folder / name), folder)


def load_from(read: Callable[[str], bytes | None], folder: Path) -> Stored:
    """The state in the files that `read` gives by name. `folder` is where an error says they are."""
    if (data := read(STATE)) is None:
        return Stored(State(), exists=False)
    state = versioned.decode(folder / STATE, data, State, _REMEDY, VERSION)
    if state.version < VERSION:
        old = versioned.decode(folder / STATE, data, _State2, _REMEDY, VERSION).principles
        moved = (
            replace(p, source=p.source or was.wording.source) for p, was in zip(state.principles, old, strict=True)
        )
        state = replace(state, principles=tuple(moved))
    _check(state, folder / STATE)
    index, private = _Index(), _Private()
    if data := read(SOURCES):
        index = versioned.decode(folder / SOURCES, data, _Index, _REMEDY)
    if data := read(PRIVATE):
        private = versioned.decode(folder / PRIVATE, data, _Private, _REMEDY, _PRIVATE_VERSION)
    signals = tuple(_with_private_words(signal, private) for signal in state.signals)
    principles = tuple(replace(p, text=private.texts.get(p.key, p.text)) if p.private else p for p in state.principles)
    return Stored(replace(state, signals=signals, principles=principles, **asdict(index)), frozenset(private.files))


def dump(stored: Stored) -> dict[str, bytes]:
    """The files' contents by name."""
    state = stored.state
    fields = asdict(public(state))
    index = {name: fields.pop(name) for name in _Index.__struct_fields__}
    files = {STATE: versioned.encode(fields, state.version), SOURCES: versioned.encode(index)}
    quotes = {
        _slot(s, place): place.quote for s in state.signals for place in s.places if place.private and place.quote
    }
    lessons = {signal.key: signal.lesson for signal in state.signals if signal.private and signal.lesson}
    texts = {p.key: p.text for p in state.principles if p.private and p.text != PRIVATE_TEXT}
    if stored.read_here or quotes or texts:
        private = _Private(tuple(sorted(stored.read_here)), quotes, lessons, texts)
        files[PRIVATE] = versioned.encode(asdict(private), _PRIVATE_VERSION)
    return files


def public(state: State) -> State:
    """The state as git may see it."""
    signals = tuple(map(_without_private_words, state.signals))
    return replace(state, signals=signals, principles=tuple(map(public_principle, state.principles)))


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


def _with_private_words(signal: Signal, private: _Private) -> Signal:
    if not any(place.private for place in signal.places):
        return signal
    places = tuple(replace(p, quote=p.quote or private.quotes.get(_slot(signal, p), "")) for p in signal.places)
    return replace(signal, places=places, lesson=signal.lesson or private.lessons.get(signal.key, ""))
