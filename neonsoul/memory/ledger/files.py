"""A ledger on disk: whose file is which, a corrupt file, a failing disk, and what git may have of it."""

import copy
import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec.structs import asdict, replace

from neonsoul.core.clock import now, stamp
from neonsoul.core.decisions import hidden_passages
from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.memory.ledger import CORRUPT_COPY, Ledger, LedgerFile, LedgerRecord, SourcedText
from neonsoul.memory.values import CitedLine, checked_id, is_valid_id, load_users, memory_lock, save_users
from neonsoul.soul.snapshot import Snapshot, take_snapshot
from neonsoul.sources.discover import private_among
from neonsoul.sources.hand_written import stand_ins
from neonsoul.store import versioned
from neonsoul.store.atomic import close_to_others, read_if_present, write_atomically
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace

PLAIN = "soul_ledger.json"
RECORDS = "soul_ledger*.provenance"
_CORRUPT_COPIES = "soul_ledger*.json.corrupt-*"
_log = logging.getLogger("neonsoul")
_unwritten: dict[Path, LedgerFile] = {}  # what could not be written, for as long as this process lives


def open_ledger(workspace: Workspace, user: str | None, display_name: str | None = None) -> LedgerFile:
    """`load`, for a caller that only reads."""
    with memory_lock(workspace):
        return load(workspace, user, display_name)


def load(workspace: Workspace, user: str | None, display_name: str | None = None) -> LedgerFile:
    """With no `user`, the workspace's one user, or its first. The caller holds the lock."""
    default = load_users(workspace).default
    if user is None and not known_users(workspace):
        path = workspace.root / PLAIN
    else:
        default = _name_plain_ledger(workspace) or default
        path = path_of(workspace, user := checked_id(default if user is None else user))
    if path in _unwritten:
        return copy.deepcopy(_unwritten[path])
    ledger, beside = _read(workspace, path), _beside(path)
    record = _record_in(beside, read_if_present(beside) if workspace.holds(beside) else None)
    if ledger is None:
        # It is learned again. What was forgotten stays so, and a corrupt copy must still lose words with their lines.
        lost = [replace(entry, field=CORRUPT_COPY, conversation="") for entry in record.entries]
        record = LedgerRecord(lost, forgotten=record.forgotten, obeyed=record.obeyed)
        return LedgerFile(path, Ledger(user or default, display_name or "User", stamp(now())), record)
    if not user:
        _adopt_default(workspace, ledger.user_id)
    elif ledger.user_id == UNKNOWN_USER:
        ledger.user_id = user
    elif ledger.user_id != user:  # as when two ids differ only in case, and the file system can't tell them apart
        raise WorkspaceError(f"{path} is the ledger of {ledger.user_id!r}, not of {user!r}; rename one of them")
    return LedgerFile(path, ledger, record)


def load_all(workspace: Workspace) -> list[LedgerFile]:
    """Those that have a record of ours beside them. The caller holds the lock."""
    names = (path.stem.removeprefix("soul_ledger").removeprefix("_") for path in workspace.root.glob(RECORDS))
    return [load(workspace, unquote(name) or None) for name in sorted(names, reverse=True)]


def save(file: LedgerFile) -> bool:
    """False if every try failed. The ledger is then held in memory, and is what `load` gives in this process."""
    import tenacity  # the start hook and the pre-commit check only read

    file.ledger.last_updated = stamp(now())
    file.record.entries = list(_entries_in_use(file))
    on_os_error = tenacity.retry_if_exception_type(OSError)
    waits, tries = tenacity.wait_exponential(), tenacity.stop_after_attempt(5)  # 1, 2, 4 and 8 seconds apart
    try:
        tenacity.Retrying(retry=on_os_error, wait=waits, stop=tries, reraise=True)(_write, file)
    except OSError as error:
        _log.warning("%s could not be written (%s); it is held in memory", file.path, error.strerror or error)
        _unwritten[file.path] = copy.deepcopy(file)
        return False
    _unwritten.pop(file.path, None)
    return True


def known_users(workspace: Workspace) -> list[str]:
    return sorted(unquote(path.stem.removeprefix("soul_ledger_")) for path in workspace.root.glob("soul_ledger_*.json"))


def path_of(workspace: Workspace, user: str) -> Path:
    return workspace.root / f"soul_ledger_{quote(user, safe='@+')}.json"


def corrupt_copies(file: LedgerFile) -> list[Path]:
    """A copy without a user's id in its name is from before the ledger had one."""
    copies = (path for path in file.path.parent.glob(_CORRUPT_COPIES) if path.is_file() and not path.is_symlink())
    return [path for path in copies if path.name.startswith((file.path.name, PLAIN))]


def keep_out_of_git(workspace: Workspace) -> None:
    """See that no commit takes a corrupt copy or a ledger with private words, now or after a `git init`."""
    with suppress(WorkspaceError, OSError):
        private = list(_ledgers_quoting(workspace.root, workspace))
        if not (names := [*private, *(path.name for path in workspace.root.glob(_CORRUPT_COPIES))]):
            return
        git, rule = Git.around(workspace.root), b"soul_ledger*" if private else _CORRUPT_COPIES.encode()
        path = workspace.root / (git.text("rev-parse", "--git-path", "info/exclude") if git else ".gitignore")
        if not {rule, b"soul_ledger*"} & set((rules := read_if_present(path) or b"").splitlines()):
            write_atomically(path, rules + b"\n" + rule + b"\n")
        if git and (tracked := git.untrack(names)):
            _log.warning("git no longer tracks %s, to keep private words out of the next commit", ", ".join(tracked))


def with_private_words(staged: Path, workspace: Workspace) -> list[str]:
    """The ledger files in a copy of git's index that quote a private or excluded source, or an erased passage."""
    if not any(staged.glob("soul_ledger*")):
        return []
    copies = [path.name for path in sorted(staged.glob(_CORRUPT_COPIES))]
    return [*copies, *_ledgers_quoting(staged, workspace, take_snapshot(workspace))]


def _ledgers_quoting(folder: Path, workspace: Workspace, removals: Snapshot | None = None) -> Iterator[str]:
    """The ledgers and records that quote a private source or, with `removals`, something that the owner removed."""
    git = Git.around(workspace.root) if removals else None
    for path in sorted({*folder.glob("soul_ledger*.json"), *(p.with_suffix(".json") for p in folder.glob(RECORDS))}):
        # A staged ledger may be older or newer than its staged record, so the working and the committed one count too.
        name = _beside(path).name
        own, working = (_record_in(name, read_if_present(root / name)) for root in (folder, workspace.root))
        entries = [*own.entries, *working.entries]
        with suppress(WorkspaceError):  # this commit may be the one that mends it
            entries += _record_in(name, git.read("HEAD", name) if git else None).entries
        lines = {line for entry in entries for line in entry.evidence if line.file}
        private = private_among(workspace, {line.file for line in lines} | {"USER.md"})
        barred = {line for line in lines if line.file in private}
        if removals:
            barred |= _removed(lines, working, removals)
        words = {entry.text for entry in entries if not barred.isdisjoint(entry.evidence)}
        words -= {entry.text for entry in working.entries if barred.isdisjoint(entry.evidence)}
        words |= set(stand_ins(workspace, private & {"USER.md"}))
        text = (read_if_present(path) or b"").decode(errors="replace")
        if barred & own.lines() or any(json.dumps(word, ensure_ascii=False) in text for word in words):
            yield from (file.name for file in (path, _beside(path)) if file.exists())


def _removed(lines: set[CitedLine], working: LedgerRecord, snapshot: Snapshot) -> set[CitedLine]:
    """An erased line is known by its having left the working record, since its source may be long gone."""
    excluded = excluded_among({line.file for line in lines}, snapshot)
    removed = {line for line in lines if line.file in excluded}
    if working != LedgerRecord() and (working.forgotten or hidden_passages(snapshot.decisions)):
        kept = {line.quote for line in working.lines()}
        removed |= {line for line in lines if line.quote not in kept}
    return removed


def excluded_among(names: set[str], snapshot: Snapshot) -> set[str]:
    """The cited files that the settings exclude, or that lie in a place which was passed to `init --remove`."""
    unlisted = names - {"", *(source.name for source in snapshot.listing.sources)}
    return {name for name in unlisted if snapshot.leaves_out(name)}


def _beside(path: Path) -> Path:
    return path.with_suffix(".provenance")


def _record_in(path: Path | str, data: bytes | None) -> LedgerRecord:
    if not data:
        return LedgerRecord()
    record = versioned.decode(path, data, LedgerRecord, "restore it, or delete it")
    for interaction, plain in zip(record.folded, json.loads(data)["folded"] if record.folded else (), strict=True):
        interaction.keep_unknown_keys(plain)
    return record


def _entries_in_use(file: LedgerFile) -> Iterator[SourcedText]:
    folded, copies = {interaction.summary for interaction in file.record.folded}, corrupt_copies(file)
    for entry in file.record.entries:
        if entry.field == CORRUPT_COPY:
            if copies:
                yield entry
        elif entry.text in folded or entry.text in file.ledger.texts(entry.field):
            yield entry


def _write(file: LedgerFile) -> None:
    """The ledger goes first: after a crash between the two files, its new entries are only met again."""
    text = json.dumps(file.ledger.to_json(), indent=2, ensure_ascii=False)
    write_atomically(file.path, f"{text}\n".encode(), private=True)
    if file.record != LedgerRecord() or _beside(file.path).exists():
        fields = asdict(file.record) | {"folded": [interaction.to_json() for interaction in file.record.folded]}
        write_atomically(_beside(file.path), versioned.encode(fields), private=True)


def _read(workspace: Workspace, path: Path) -> Ledger | None:
    if path.is_symlink() and not workspace.holds(path):
        raise WorkspaceError(f"{path} is a link that leads outside the workspace; put the file itself there")
    if (data := read_if_present(path)) is None:
        return None
    try:
        return Ledger.from_json(json.loads(decode(data)))
    except (ValueError, RecursionError, UnreadableError) as error:
        aside = path.rename(path.with_name(f"{path.name}.corrupt-{datetime.now(UTC):%Y%m%dT%H%M%S%f}"))
        close_to_others(aside)
        keep_out_of_git(workspace)
        _log.warning("%s is corrupt (%s); it was set aside as %s, and a new one starts", path.name, error, aside.name)
        return None


def _name_plain_ledger(workspace: Workspace) -> str | None:
    """Give an unprefixed ledger the name of the user whose it says it is, so that it never becomes another's."""
    plain = workspace.root / PLAIN
    if not (ledger := _read(workspace, plain)):
        return None
    user = ledger.user_id if is_valid_id(ledger.user_id) else UNKNOWN_USER
    if (path := path_of(workspace, user)).exists():
        _log.warning("%s is left alone, since %s exists and two ledgers are never merged", PLAIN, path.name)
        return None
    _adopt_default(workspace, user)
    with suppress(FileNotFoundError):
        _beside(plain).replace(_beside(path))
    plain.replace(path)
    return user


def _adopt_default(workspace: Workspace, user: str) -> None:
    """The user who had no id turns out to have one. Their graph follows when it is next opened."""
    users = load_users(workspace)
    if users.default == UNKNOWN_USER != user and is_valid_id(user):
        users.default = user
        users.conversations = {name: user if old == UNKNOWN_USER else old for name, old in users.conversations.items()}
        save_users(workspace, users)
