"""Finding the workspace or the persona store that a call is about, and turning the system's errors into ours."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Concatenate, ParamSpec, TypeVar

from neonsoul.core.errors import WorkspaceError
from neonsoul.memory.persona import PersonaStore
from neonsoul.sources.hosts import find_workspace
from neonsoul.store.workspace import Workspace

PathLike = str | os.PathLike[str]
P = ParamSpec("P")
T = TypeVar("T")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" at {error.filename}" if error.filename else ""
        raise WorkspaceError(f"{error.strerror or error}{where}; put that right and run again") from error


@contextmanager
def open_workspace(folder: PathLike | None) -> Iterator[Workspace]:
    with explained():
        yield find_workspace(folder)


@contextmanager
def open_store(folder: PathLike | None) -> Iterator[PersonaStore]:
    with explained():
        yield PersonaStore.at(folder)


def in_workspace(function: Callable[Concatenate[Workspace, P], T]) -> Callable[Concatenate[PathLike | None, P], T]:
    """The same function, taking a folder (or None for the default one) in place of its workspace."""

    def call(folder: PathLike | None, /, *args: P.args, **keywords: P.kwargs) -> T:
        with open_workspace(folder) as workspace:
            return function(workspace, *args, **keywords)

    return call
