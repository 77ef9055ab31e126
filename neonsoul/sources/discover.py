"""Which files are memory, which of them are private, and what they hold now."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from neonsoul.core.errors import UnreadableError
from neonsoul.core.settings import Settings
from neonsoul.store.git import Git, GitError
from neonsoul.store.workspace import Workspace

MAX_FILE_BYTES = 64 * 2**20
_NOTE_SUFFIXES = (".md", ".markdown")
_TOP_NOTES = ("memory.md", "user.md")
_DERIVED = "derived by the host"


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    digest: str
    size: int
    private: bool
    transcript: bool
    text: str | None = None  # what is read in place of the file


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # file: why it is not memory
    unreadable: dict[str, str] = field(default_factory=dict)  # file or folder: why; its evidence is kept


def discover(
    workspace: Workspace, folders: Sequence[Path], settings: Settings, output: Path, sizes: dict[str, int] | None
) -> Listing:
    """List the memory. With `sizes`, only those transcripts are listed, and only their first so many bytes."""
    listing = Listing()
    found: dict[str, Path] = {}
    for path, fence in _candidates(workspace, folders, listing):
        name = workspace.name(path)
        real = Path(os.path.realpath(path))
        if real == output or (sizes is not None and is_transcript(name) and name not in sizes):
            continue
        if why := _why_skipped(name, settings):
            listing.skipped[name] = why
        elif not real.is_relative_to(fence):
            listing.skipped[name] = "a link that leads outside the workspace"
        else:
            found[name] = path
    # A link is as private as its target.
    targets = {name: workspace.name(Path(os.path.realpath(path))) for name, path in found.items()}
    ignored = ignored_by_git(workspace, [name for name in targets.values() if not name.startswith("../")])
    for name, path in sorted(found.items()):
        try:
            data = read_bytes(path)[: (sizes or {}).get(name)]
        except UnreadableError as error:
            listing.unreadable[name] = str(error)
            continue
        private = targets[name] in ignored or targets[name].startswith("../")
        listing.sources.append(Source(name, path, content_digest(data), len(data), private, is_transcript(name)))
    return listing


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnreadableError("not a regular file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableError(f"larger than {MAX_FILE_BYTES // 2**20} MiB; split it")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from None


def content_digest(data: bytes) -> str:
    """The same for a checkout with either line ending."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def ignored_by_git(workspace: Workspace, names: list[str]) -> set[str]:
    try:
        return git.ignored(names) if names and (git := Git.around(workspace.root)) else set()
    except GitError:  # git can't say, so nothing may be taken for public
        return set(names)


def _candidates(workspace: Workspace, folders: Sequence[Path], listing: Listing) -> Iterator[tuple[Path, Path]]:
    """Each file that may be memory, with the folder that no link may lead out of."""
    for path in sorted(workspace.root.iterdir()):
        if path.name.lower() in _TOP_NOTES:
            yield path, workspace.root
    for path in sorted((workspace.root / "sessions").glob("*")):
        if ".jsonl" in path.name.lower():
            yield path, workspace.root
    for folder in folders:
        fence = workspace.root if folder.is_relative_to(workspace.root) else folder.resolve()
        if folder.is_file():
            yield folder, fence
        elif folder.is_dir():
            yield from ((path, fence) for path in _walk(workspace, folder, listing))


def _walk(workspace: Workspace, folder: Path, listing: Listing) -> Iterator[Path]:
    def failed(error: OSError) -> None:
        listing.unreadable[workspace.name(Path(error.filename))] = error.strerror or str(error)

    for parent, children, names in os.walk(folder, onerror=failed):
        children[:] = [child for child in children if not child.startswith(".")]
        for child in (Path(parent, child) for child in children):
            if child.is_symlink():
                listing.skipped[workspace.name(child)] = "a link to a folder; name it with --memory-path"
        for name in names:
            transcript = ".jsonl" in name.lower() and Path(parent).name == "sessions"
            if not name.startswith(".") and (transcript or name.lower().endswith(_NOTE_SUFFIXES)):
                yield Path(parent, name)


def is_transcript(name: str) -> bool:
    return ".jsonl" in name.rpartition("/")[2].lower() and not name.lower().endswith(_NOTE_SUFFIXES)


def _why_skipped(name: str, settings: Settings) -> str | None:
    parts = name.lower().split("/")
    if not name.isprintable() and any(c < " " or "\ud800" <= c <= "\udfff" for c in name):
        return "its name is not valid text; rename it"
    if settings.excludes(name):
        return "excluded by the settings"
    if "dreaming" in parts[:-1] or parts[-1] == "dreams.md":
        return _DERIVED
    if parts[-1] == "soul.md":
        return "a soul, not memory"
    if is_transcript(name) and (not parts[-1].endswith(".jsonl") or ".checkpoint." in parts[-1]):
        return "a deleted, reset or checkpoint transcript"
    return None
