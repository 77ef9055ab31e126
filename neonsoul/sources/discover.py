"""Which files are memory, which of them are private, and what they hold now.

An unchanged run spends most of its time here, once a file, so paths are plain strings.
"""

import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from neonsoul.core.errors import UnreadableError
from neonsoul.core.settings import Settings, compiled
from neonsoul.core.state import alias_of
from neonsoul.sources import layout
from neonsoul.sources.layout import DATABASES
from neonsoul.sources.source import NOTE_BYTES, TRANSCRIPT_BYTES, Source, SourceKind, refuse_past
from neonsoul.store.git import Git, GitError
from neonsoul.store.scan import Scan
from neonsoul.store.workspace import FOLDER, Workspace

_OUTSIDE = "a link that leads outside the workspace"
_CHUNK = 2**20


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # file: why it is not memory
    unreadable: dict[str, str] = field(default_factory=dict)  # file or folder: why; its evidence is kept
    databases: set[str] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)  # those of the unreadable that are whole memory folders
    unclaimed: set[str] = field(default_factory=set)  # files that no reader takes

    def holds_back(self, name: str) -> bool:
        """Whether the source is, or lies in, something that could not be read."""
        return any(name == path or name.startswith((f"{path}/", f"{path}#")) for path in self.unreadable)

    def excludes(self, name: str, settings: Settings) -> bool:
        """For a source that is not listed. A transcript may have been renamed by its host, or moved, to be excluded."""
        if settings.excludes(name) or self.skipped.get(name) == layout.EXCLUDED:
            return True
        return ".jsonl" in name and layout.transcript_stem(name) in self._excluded_stems

    @cached_property
    def _excluded_stems(self) -> set[str]:
        return {layout.transcript_stem(name) for name, why in self.skipped.items() if why == layout.EXCLUDED}

    def is_missing(self, name: str) -> bool:
        return any(name.startswith(f"{folder}/") for folder in self.missing)


@dataclass(frozen=True, slots=True)
class _File:
    name: str
    path: str
    target: str  # the name of what it links to, or its own
    kind: SourceKind


def discover(
    workspace: Workspace,
    folders: Sequence[Path],
    settings: Settings,
    output: Path,
    sizes: dict[str, int] | None,
    scan: Scan,
    *,
    ask_git: bool = True,  # otherwise only what lies outside the workspace is marked private
    further: Collection[Path] = (),  # the files that carry the soul besides the output
) -> Listing:
    """List the memory. With `sizes`, only those transcripts are listed, and each only so far."""
    listing = Listing()
    found = {file.name: file for file in _memory_files(workspace, folders, settings, output, listing)}
    carrying = set(map(workspace.name, further))
    for name in [name for name, file in found.items() if file.target in carrying]:
        listing.skipped[found.pop(name).name] = "a file that carries the soul"
    ignored = ignored_by_git(
        workspace, [file.target for file in found.values() if ask_git and not file.target.startswith("../")]
    )
    for name, file in sorted(found.items()):
        private = file.target in ignored or file.target.startswith("../")  # a link is as private as its target
        try:
            if file.kind is SourceKind.DATABASE:
                listing.sources += _sessions(file, settings, sizes, listing)
            elif sizes is None or name in sizes or file.kind in (SourceKind.NOTE, SourceKind.BLOCK):
                digest, size = _digest(file, (sizes or {}).get(name), scan)
                listing.sources.append(Source(name, Path(file.path), file.kind, digest, size, private))
        except UnreadableError as error:
            listing.unreadable[name] = str(error)
        except OSError as error:
            listing.unreadable[name] = error.strerror or str(error)
    return listing


def content_digest(path: str | Path, size: int) -> str:
    """Of the first so many bytes. The same for a checkout with either line ending."""
    hashed, held = hashlib.sha256(), b""
    with open(path, "rb") as file:  # noqa: PTH123
        while size > 0 and (chunk := file.read(min(size, _CHUNK))):
            size -= len(chunk)
            data = held + chunk
            held = b"\r" if data.endswith(b"\r") else b""
            hashed.update(data.removesuffix(held).replace(b"\r\n", b"\n"))
    hashed.update(held)
    return hashed.hexdigest()[:16]


def _digest(file: _File, pinned: int | None, scan: Scan) -> tuple[str, int]:
    status = os.stat(file.path)  # noqa: PTH116
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError("not a regular file")
    note = file.kind in (SourceKind.NOTE, SourceKind.BLOCK)
    refuse_past(status.st_size, NOTE_BYTES if note else TRANSCRIPT_BYTES, "its size")
    if pinned is not None and pinned < status.st_size:
        return content_digest(file.path, pinned), pinned
    if not (digest := scan.digest_of(file.name, status)):
        scan.note(file.name, status, digest := content_digest(file.path, status.st_size))
    return digest, status.st_size


def _sessions(file: _File, settings: Settings, sizes: dict[str, int] | None, listing: Listing) -> list[Source]:
    """A database holds more than transcripts and is never committed, so its sessions are always private."""
    from neonsoul.sources.databases import list_sessions

    sources = []
    listing.databases.add(file.name)
    for session in list_sessions(Path(file.path)):
        name = f"{file.name}#{quote(session.id, safe='')}"
        if settings.excludes(name):
            listing.skipped[name] = layout.EXCLUDED
        elif session.automated:
            listing.skipped[name] = "an automated session"
        elif sizes is None or name in sizes:
            last = min(session.last, (sizes or {}).get(name, session.last))
            digest = session.digest if last == session.last else f"up to {last}"
            sources.append(Source(name, Path(file.path), SourceKind.DATABASE, digest, last, True, session.id))
    return sources


def _memory_files(
    workspace: Workspace, folders: Sequence[Path], settings: Settings, output: Path, listing: Listing
) -> Iterator[_File]:
    usual, soul = layout.usual_places(workspace.root), workspace.name(output)
    for start in dict.fromkeys([*usual, *folders]):
        fence = workspace.root if start.is_relative_to(workspace.root) else start.resolve()
        for name, path, target in _files_under(workspace, start, fence, listing):
            kind = layout.kind_of(path) or _plugin_kind(path) or (SourceKind.NOTE if path == str(start) else None)
            if kind is None:
                listing.unclaimed.add(name)
            elif target == soul:
                continue
            elif why := layout.why_skipped(name, kind, settings):
                listing.skipped[name] = why
            elif target is None:
                listing.skipped[name] = _OUTSIDE
            elif target != name and settings.excludes(target):
                listing.skipped[name] = layout.EXCLUDED
            else:
                yield _File(name, path, target, kind)


def _plugin_kind(path: str) -> SourceKind | None:
    from neonsoul.sources.layout import reader_for

    return SourceKind.PLUGIN if reader_for(Path(path)) else None


def _files_under(
    workspace: Workspace, start: Path, fence: Path, listing: Listing
) -> Iterator[tuple[str, str, str | None]]:
    """Each file's name, path and target. It has none if a link leads out of the fence, or into .git."""

    def target_of(path: str | Path) -> str | None:
        real = Path(os.path.realpath(path))
        inside = real.is_relative_to(fence) and not {".git", FOLDER} & set(real.relative_to(fence).parts)
        return workspace.name(real) if inside else None

    name, target = workspace.name(start), target_of(start)
    if not start.is_dir():
        if os.path.lexists(start):
            yield name, str(start), target
        return
    if target is None:
        listing.skipped[name] = _OUTSIDE
        return
    pending = [(f"{name}/".removeprefix("./"), str(start), f"{target}/".removeprefix("./"))]
    while pending:
        prefix, folder, real_prefix = pending.pop()
        try:
            entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
        except OSError as error:
            listing.unreadable[prefix.rstrip("/")] = error.strerror or str(error)
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in layout.NOT_ENTERED:
                    pending.append((f"{prefix}{entry.name}/", entry.path, f"{real_prefix}{entry.name}/"))
            elif not entry.is_symlink():
                yield prefix + entry.name, entry.path, real_prefix + entry.name
            elif os.path.isdir(entry.path):  # noqa: PTH112
                listing.skipped[prefix + entry.name] = "a link to a folder; name it with `neon-soul init --add`"
            else:
                yield prefix + entry.name, entry.path, target_of(entry.path)


def private_among(workspace: Workspace, names: Iterable[str]) -> set[str]:
    """Also for files that are gone. A link is as private as its target."""
    named = (name for name in names if alias_of(name) != name)
    targets = {name: workspace.name(Path(os.path.realpath(workspace.path(name)))) for name in named}
    private = {name for name, target in targets.items() if target.startswith("..") or _is_session(target)}
    inside = [target for name, target in targets.items() if name not in private and target != "."]
    present = {target for target in inside if workspace.path(target).exists()}
    ignored = ignored_by_git(workspace, sorted(present))
    ignored |= ignored_by_git(workspace, [target for target in inside if target not in present], even_if_tracked=True)
    return private | {name for name, target in targets.items() if target in ignored}


def ignored_by_git(
    workspace: Workspace, names: list[str], *, if_unknown: bool = True, even_if_tracked: bool = False
) -> set[str]:
    """When git can't say, no source may be taken for public, and no output for ignored."""
    if not names:
        return set()
    if not (git := Git.around(workspace.root)):
        return _ignored_after_git_init(workspace, names)
    try:
        return git.ignored(names, even_if_tracked=even_if_tracked)
    except GitError:
        return set(names) if if_unknown else set()


def _ignored_after_git_init(workspace: Workspace, names: list[str]) -> set[str]:
    """A .gitignore counts before there is a repository, since what is written now may be in its first commit."""

    @cache
    def patterns_in(folder: str) -> tuple[str, ...]:
        path = workspace.root / folder / ".gitignore"
        data = path.read_bytes() if path.is_file() else b""
        lines = data.decode("utf-8-sig", "replace").splitlines()
        return tuple(line for line in lines if line.strip("! ") and not line.endswith("\\"))

    @cache
    def rules_over(folder: str) -> list[tuple[int, tuple[str, ...]]]:
        """The nearest file first, with the length of its folder's name."""
        folders = [str(path) for path in (PurePosixPath(folder), *PurePosixPath(folder).parents)]
        return [(0 if name == "." else len(name) + 1, patterns_in(name)) for name in folders if patterns_in(name)]

    @cache
    def ignored(name: str) -> bool:
        folder = name.rstrip("/").rpartition("/")[0]
        if folder and ignored(f"{folder}/"):
            return True
        verdicts = (compiled(patterns).check_file(name[start:]).include for start, patterns in rules_over(folder))
        return next((verdict for verdict in verdicts if verdict is not None), False)

    return {name for name in names if ignored(name)}


def _is_session(name: str) -> bool:
    return name.rpartition("#")[0].lower().endswith(DATABASES)
