"""Readers that other packages add. They are looked for only when a memory folder holds a file of another kind."""

from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from neonsoul.sources.transcripts.turn import Reader

GROUP = "neonsoul.readers"


def reader_for(path: Path) -> Reader | None:
    readers = installed()[0].values()
    return next(
        (r for r in readers if any(fnmatch(path.name.lower(), pattern.lower()) for pattern in r.patterns)), None
    )


@cache
def installed() -> tuple[dict[str, Reader], dict[str, str]]:
    """The readers by name, and why each of the others could not be loaded."""
    from importlib.metadata import entry_points

    readers, broken = {}, {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            reader = entry.load()
            reader = reader() if isinstance(reader, type) else reader
            if isinstance(reader.patterns, str) or not callable(reader.turns):
                raise TypeError("it needs a tuple `patterns` and a method `turns`")
            readers[entry.name] = reader
        except Exception as error:  # noqa: BLE001 (someone else's code must not stop the run)
            broken[entry.name] = f"{type(error).__name__}: {error}"
    return readers, broken
