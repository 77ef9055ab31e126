"""The names under which private sources are committed. An alias is the same on every machine, and shows no path."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from neonsoul.core.evidence import Signal
from neonsoul.core.state import State
from neonsoul.core.text import digest

_PREFIX = "private-"
_ALIAS = re.compile(rf"{_PREFIX}[0-9a-f]{{12}}")
ELSEWHERE = re.compile(r"@[a-z0-9-]+:")  # before the name of a source on another body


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
    memory = tuple(rename(name) if name in state.private_folders else name for name in state.recipe.memory)
    return replace(
        state,
        recipe=replace(state.recipe, memory=memory),
        private_folders=tuple(map(rename, state.private_folders)),
        signals=tuple(map(moved, state.signals)),
        sources=tuple(sorted(records, key=lambda record: record.file)),
    )
