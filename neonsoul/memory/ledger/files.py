"""A ledger on disk: whose file is which, what happens to a corrupt one, and writing against a failing disk."""

import copy
import json
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec.structs import asdict

from neonsoul.core.clock import now, stamp
from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.memory.graph.store import open_graph
from neonsoul.memory.ledger.shape import Ledger, Provenance, skeleton, texts, validated
from neonsoul.memory.users import checked_id, is_valid_id, load_users, save_users
from neonsoul.sources.people import stand_ins
from neonsoul.sources.privacy import private_among
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.git import Git
from neonsoul.store.lock import file_lock
from neonsoul.store.workspace import Workspace

RETRY_AFTER = (1, 2, 4, 8)  # seconds
PLAIN = "soul_ledger.json"
_RECORDS = "soul_ledger*.provenance"
_log = logging.getLogger("neonsoul")
_held: dict[Path, tuple[Ledger, Provenance]] = {}  # what could not be written, for as long as this process lives


@dataclass
class Book:
    """One user's ledger, with our record of where its entries came from."""

    path: Path
    ledger: Ledger
    provenance: Provenance

    @property
    def user(self) -> str:
        return str(self.ledger["user_id"])


@contextmanager
def memory_lock(workspace: Workspace) -> Iterator[None]:
    """One writer of ledgers and graphs at a time. Where no lock can be made nothing can be written either."""
    busy = "another run is updating the ledger or the graph; try again when it ends"
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(file_lock(workspace.prepare_memory() / "lock", 120, busy))
        yield


def load(workspace: Workspace, user: str | None, display_name: str | None = None) -> Book:
    """With no `user`, the workspace's one user, or its first. The caller holds the lock."""
    default = load_users(workspace).default
    if user is None and not any(workspace.root.glob("soul_ledger_*.json")):
        path = workspace.root / PLAIN
    else:
        default = _migrate(workspace) or default
        path = path_of(workspace, user := checked_id(default if user is None else user))
    if path in _held:
        return Book(path, *copy.deepcopy(_held[path]))
    ledger = _read(workspace, path)
    if ledger and user and ledger["user_id"] == UNKNOWN_USER:
        ledger["user_id"] = user
    if ledger and user and ledger["user_id"] != user:  # as when two ids differ only in case, and the file system can't
        raise WorkspaceError(f"{path} is the ledger of {ledger['user_id']!r}, not of {user!r}; rename one of them")
    if ledger and not user and is_valid_id(ledger["user_id"]):
        _adopt_default(workspace, ledger["user_id"])
    beside = _beside(path)
    data = read_if_present(beside) if workspace.holds(beside) else None
    provenance = versioned.decode(beside, data, Provenance, "restore it, or delete it") if data else Provenance()
    if ledger is None:  # it is derived again, but what was forgotten stays so
        return Book(
            path,
            skeleton(user or default, display_name),
            Provenance(forgotten=provenance.forgotten, obeyed=provenance.obeyed),
        )
    return Book(path, ledger, provenance)


def save(book: Book) -> bool:
    """False if every try failed. The ledger is then held in memory, and is what `load` gives in this process."""
    book.ledger["last_updated"] = stamp(now())
    folded = {interaction["summary"] for interaction in book.provenance.folded}
    book.provenance.entries = [
        entry
        for entry in book.provenance.entries
        if entry.text in folded or entry.text in texts(book.ledger, entry.field)
    ]
    for wait in (*RETRY_AFTER, None):
        try:
            # The ledger goes first: after a crash between the two, its new entries are only met again.
            write_atomically(
                book.path, f"{json.dumps(book.ledger, indent=2, ensure_ascii=False)}\n".encode(), private=True
            )
            if book.provenance != Provenance() or _beside(book.path).exists():
                write_atomically(_beside(book.path), versioned.encode(asdict(book.provenance)), private=True)
        except OSError as error:
            if wait is None:
                _log.warning("%s could not be written (%s); it is held in memory", book.path, error.strerror or error)
            else:
                time.sleep(wait)
        else:
            _held.pop(book.path, None)
            return True
    _held[book.path] = copy.deepcopy((book.ledger, book.provenance))
    return False


def known_users(workspace: Workspace) -> list[str]:
    names = (
        path.name.removeprefix("soul_ledger_").removesuffix(".json")
        for path in workspace.root.glob("soul_ledger_*.json")
    )
    return sorted(map(unquote, names))


def all_books(workspace: Workspace) -> list[Book]:
    """Those that have a record of ours beside them. The caller holds the lock."""
    names = (path.stem.removeprefix("soul_ledger").removeprefix("_") for path in workspace.root.glob(_RECORDS))
    return [load(workspace, unquote(name) or None) for name in sorted(names, reverse=True)]


def with_private_words(folder: Path, workspace: Workspace) -> list[str]:
    """The ledgers in a folder, and their records, that hold something from a private source of the workspace."""
    found = []
    for path in sorted(folder.glob("soul_ledger*.json")):
        records = [read_if_present(_beside(place)) for place in (path, workspace.root / path.name)]
        entries = [
            e for data in records if data for e in versioned.decode(path, data, Provenance, "restore it").entries
        ]
        private = private_among(
            workspace, {c.file for entry in entries for c in entry.evidence if c.file} | {"USER.md"}
        )
        words = [entry.text for entry in entries if any(c.file in private for c in entry.evidence)]
        words += stand_ins(workspace, private & {"USER.md"})
        text = path.read_text(encoding="utf-8", errors="replace")
        if any(json.dumps(word, ensure_ascii=False) in text for word in words):
            found += [place.name for place in (path, _beside(path)) if place.exists()]
    return found


def keep_out_of_git(workspace: Workspace) -> None:
    """See that no `git add` takes a ledger with words from a private source, now or after a `git init`."""
    with suppress(WorkspaceError, OSError):
        if not (names := with_private_words(workspace.root, workspace)):
            return
        git = Git.around(workspace.root)
        path = workspace.root / (git.text("rev-parse", "--git-path", "info/exclude") if git else ".gitignore")
        if b"soul_ledger*" not in (rules := read_if_present(path) or b"").splitlines():
            write_atomically(path, rules + b"\nsoul_ledger*\n")
        if git and (tracked := git.names("ls-files", "-z", *(f":(literal){name}" for name in names))):
            git.run("update-index", "--skip-worktree", "--", *tracked)
            _log.warning("%s now holds private words, so git no longer sees changes to it", tracked[0])


def path_of(workspace: Workspace, user: str) -> Path:
    return workspace.root / f"soul_ledger_{quote(user, safe='@+')}.json"


def _beside(path: Path) -> Path:
    return path.with_suffix(".provenance")


def _migrate(workspace: Workspace) -> str | None:
    """Give an unprefixed ledger the name of the user whose it says it is, so that it never becomes another's."""
    plain = workspace.root / PLAIN
    if not (ledger := _read(workspace, plain)):
        return None
    user = ledger["user_id"] if is_valid_id(ledger["user_id"]) else UNKNOWN_USER
    if (path := path_of(workspace, user)).exists():
        _log.warning("%s is left alone, since %s exists and two ledgers are never merged", PLAIN, path.name)
        return None
    _adopt_default(workspace, user)
    with suppress(FileNotFoundError):
        _beside(plain).replace(_beside(path))
    plain.replace(path)
    return str(user)


def _adopt_default(workspace: Workspace, user: str) -> None:
    """The user who had no id turns out to have one."""
    users = load_users(workspace)
    if users.default == UNKNOWN_USER != user:
        with open_graph(workspace) as graph:
            graph.rename(UNKNOWN_USER, user)
        users.default = user
        users.conversations = {name: user if old == UNKNOWN_USER else old for name, old in users.conversations.items()}
        save_users(workspace, users)


def _read(workspace: Workspace, path: Path) -> Ledger | None:
    if path.is_symlink() and not workspace.holds(path):
        raise WorkspaceError(f"{path} is a link that leads outside the workspace; put the file itself there")
    if (data := read_if_present(path)) is None:
        return None
    try:
        return validated(json.loads(decode(data)))
    except (ValueError, RecursionError, UnreadableError) as error:
        aside = path.with_name(f"{path.name}.corrupt-{datetime.now(UTC):%Y%m%dT%H%M%S%f}")
        path.rename(aside)
        _log.warning("%s is corrupt (%s); it was set aside as %s, and a new one starts", path.name, error, aside.name)
        return None
