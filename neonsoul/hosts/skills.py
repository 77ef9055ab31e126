"""The files that ship for hosts: the two skills, their agents, and the personas."""

import zipfile
from pathlib import Path

from neonsoul.core.errors import WorkspaceError
from neonsoul.memory.persona import PersonaStore
from neonsoul.memory.persona.blocks import Blocks
from neonsoul.store.atomic import read_if_present, write_atomically

NAMES = ("persona-memory", "neon-soul")
PERSONAS = ("default", "bertram")


def folder_of(skill: str) -> Path:
    package = Path(__file__).parents[1]
    return next(
        path for base in (package, package.parent) if (path := base / "skills" / skill).is_dir()
    )  # or a checkout


def files_of(skill: str) -> dict[str, bytes]:
    """By their paths from the skill's folder."""
    paths = (path for path in sorted(folder_of(skill).rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder_of(skill)).as_posix(): path.read_bytes() for path in paths}


def pack(folder: Path) -> list[Path]:
    """The same bytes every time."""
    folder.mkdir(parents=True, exist_ok=True)
    for skill in NAMES:
        with zipfile.ZipFile(folder / f"{skill}.skill", "w") as archive:
            for name, data in files_of(skill).items():
                member = zipfile.ZipInfo(f"{skill}/{name}")
                member.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
                archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return [folder / f"{skill}.skill" for skill in NAMES]


def persona_text(persona: str) -> bytes:
    """A shipped persona by its name, or a file by its path."""
    path = folder_of(NAMES[0]) / "references" / f"{persona}.md" if persona in PERSONAS else Path(persona).expanduser()
    if not path.is_file():
        raise WorkspaceError(f"{persona} is no file, and no shipped persona ({', '.join(PERSONAS)})")
    return path.read_bytes()


def prepare_store(store: PersonaStore, persona: str | None = None) -> bool:
    """Make what is missing. Returns whether the personality was written; one that a person edited never is."""
    present, wanted = read_if_present(store.personality), persona_text(persona or PERSONAS[0])
    if persona and present not in (None, wanted, *map(persona_text, PERSONAS)):
        raise WorkspaceError(f"{store.personality} is your own, and is never overwritten; move it away first")
    with store.locked():
        Blocks(store.root).save()
        store.folder("snapshots")
        (store.root / "blocks" / "projects").mkdir(exist_ok=True)
        if writing := present is None or (persona is not None and present != wanted):
            write_atomically(store.personality, wanted)
            store.log("personality", reason=f"written from {Path(persona or PERSONAS[0]).name}")
    return writing
