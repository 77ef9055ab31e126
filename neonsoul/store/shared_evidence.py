"""One body's evidence as it travels to the others: its judgements by passage key, and no word of any quote.

A passage in a synced file needs no place, since each body finds it in its own copy. Any other keeps its line, and
the name of its file or, if that is private, an alias.
"""

from collections.abc import Set
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.evidence import Place, Principle, Signal, Value
from neonsoul.core.state import ELSEWHERE, LOCAL, VERSION, State, alias_of
from neonsoul.core.text import digest
from neonsoul.store import versioned
from neonsoul.store.state_files import public, public_principle
from neonsoul.store.workspace import BODIES, Workspace

_VERSION = 3


class Shared(Value, frozen=True):
    engine: str = LOCAL
    principles: tuple[Principle, ...] = ()
    signals: tuple[Signal, ...] = ()


def _alias_every_name(shared: dict[str, Any]) -> None:
    for signal in shared.get("signals", ()):
        for place in signal["places"]:
            place["file"] = alias_of(place["file"])


_MIGRATIONS = {3: _alias_every_name}


def is_elsewhere(place: Place) -> bool:
    return place.private and bool(ELSEWHERE.match(place.file))


def dump(state: State, synced: Set[str]) -> bytes:
    state, signals = public(replace(state, version=VERSION)), []
    for signal in (signal for signal in state.signals if not signal.act):
        if own := [place for place in signal.places if not is_elsewhere(place)]:
            unshared = tuple(replace(place, quote="", private=True) for place in own if place.file not in synced)
            links = tuple(replace(link, struck=False) for link in signal.links)
            lesson = signal.lesson if len(unshared) < len(own) else ""
            signals.append(replace(signal, places=unshared, links=links, lesson=lesson))
    used = {link.principle for signal in signals for link in signal.links}
    unsynced = {s.key for s in state.signals if not any(place.file in synced for place in s.places)}
    given = {link.principle for signal in signals for link in signal.links if link.instructs}
    principles = [_as_shared(principle, unsynced, given) for principle in state.principles if principle.key in used]
    return versioned.encode({"engine": state.saved.engine, "principles": principles, "signals": signals}, _VERSION)


def _as_shared(principle: Principle, unsynced: Set[str], given: Set[str]) -> Principle:
    """A line's own words travel only if the line does. Each body compares with its own hand-written files."""
    of_one_line = (principle.quoted or principle.key in given) and not principle.decided
    private = principle.private or (of_one_line and principle.source in unsynced)
    return public_principle(replace(principle, private=private, covered_by="", compared=""))


def fingerprint(workspace: Workspace) -> str:
    texts = [f"{path.name} {path.read_text(encoding='utf-8', errors='replace')}" for path in _files(workspace)]
    return digest(*texts) if texts else ""


def load(workspace: Workspace, warnings: list[str]) -> dict[str, Shared]:
    """By the name of each body's file."""
    bodies = {}
    for path in _files(workspace):
        try:
            shared = versioned.decode(
                workspace.name(path), path.read_bytes(), Shared, "it is left out", _VERSION, _MIGRATIONS
            )
        except WorkspaceError as error:
            warnings.append(str(error))
            continue
        known = {principle.key for principle in shared.principles}
        whole = (s for s in shared.signals if not s.act and known.issuperset(link.principle for link in s.links))
        signals = tuple(replace(s, places=tuple(_of_body(p, path.stem) for p in s.places)) for s in whole)
        bodies[workspace.name(path)] = replace(shared, signals=signals)
    return bodies


def _files(workspace: Workspace) -> list[Path]:
    return [path for path in sorted((workspace.root / BODIES).glob("*.json")) if ELSEWHERE.fullmatch(f"@{path.stem}:")]


def _of_body(place: Place, body: str) -> Place:
    return replace(place, file=f"@{body}:{place.file.replace('../', '')}", quote="", private=True)
