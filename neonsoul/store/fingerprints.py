"""What this machine keeps in order to know forgotten things again: vectors and hashed stems, and no words."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.text import digest, stems
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace


class Fingerprint(Struct):
    vector: bytes
    stems: list[str]
    reach: float  # the cosine from which a text is taken to be about it
    asked: int = 0  # when, if that was in a conversation

    @property
    def key(self) -> str:
        return digest(self.vector.hex(), size=8)


def hashed_stems(text: str) -> set[str]:
    return {digest(stem, size=6) for stem in stems(text)}


class Fingerprints(Struct):
    things: dict[str, list[Fingerprint]] = {}  # what the user had forgotten, by the key of its decisions
    applied: list[str] = []  # the keys of the ledgers' fingerprints that the memory has been searched for
    beliefs: dict[str, list[Fingerprint]] = {}  # the purged ones, by their keys


def load(workspace: Workspace) -> Fingerprints:
    path = _path(workspace)
    return (
        versioned.decode(path, data, Fingerprints, "delete it") if (data := read_if_present(path)) else Fingerprints()
    )


def save(workspace: Workspace, forgotten: Fingerprints) -> None:
    """The caller holds the lock."""
    if forgotten != load(workspace):
        workspace.prepare_memory()
        write_atomically(_path(workspace), versioned.encode(asdict(forgotten)), private=True)


def _path(workspace: Workspace) -> Path:
    return workspace.memory / "forgotten.json"
