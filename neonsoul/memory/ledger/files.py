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
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.memory.ledger import CORRUPT_COPY, Ledger, LedgerFile, LedgerRecord, SourcedText, parse_ledger
from neonsoul.memory.ledger.merging import marks_of, merge, note_versions
from neonsoul.memory.values import CitedLine, checked_id, is_valid_id, load_users, save_users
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


def open_ledger(workspace: Workspace, user: str | None) -> LedgerFile:
    """With no `user`, the workspace's one user, or its first. It changes nothing, and logs a flaw in the file."""
    file = _open(workspace, user)
    if file.flaw:
        _log.warning("%s", file.flaw)
    return file


def load(workspace: Workspace, user: str | None) -> LedgerFile:
    """`open_ledger`, for a caller that may write, and holds the lock. With a second user, each file gets its name."""
    if user is not None or known_users(workspace):
        _name_plain_ledger(workspace)
    file = _open(workspace, user)
    if file.path.name == PLAIN:
        _adopt_default(workspace, file.user)
    return file


def _open(workspace: Workspace, user: str | None) -> LedgerFile:
    default, owner, path = load_users(workspace).default, owner_of_plain(workspace), workspace.root / PLAIN
    if user is not None or known_users(workspace):
        user = checked_id((owner or default) if user is None else user)
        path = path if user == owner else path_of(workspace, user)
    if path in _unwritten:
        return copy.deepcopy(_unwritten[path])
    (ledger, flaw), beside = _read(workspace, path), _beside(path)
    record = _record_in(beside, read_if_present(beside) if workspace.holds(beside) else None)
    if ledger is None:
        # It is learned again. What was forgotten stays so, and a corrupt copy must still lose words with their lines.
        lost = [replace(entry, field=CORRUPT_COPY, conversation="") for entry in record.entries]
        record = LedgerRecord(lost, forgotten=record.forgotten, obeyed=record.obeyed)
        ledger = Ledger(user or default, "User", stamp(now()))
    elif user and (ledger.user_id == UNKNOWN_USER or path.name == PLAIN):
        ledger.user_id = user
    elif user and ledger.user_id != user:  # as when the file system can't tell two ids apart
        raise WorkspaceError(f"{path} is the ledger of {ledger.user_id!r}, not of {user!r}; rename one of them")
    return LedgerFile(path, ledger, record, marks_of(ledger), flaw and f"{path} is not valid ({flaw}); mend it there")


def owner_of_plain(workspace: Workspace) -> str:
    """Whose the ledger without an id in its name is. Empty if there is none, or if that user has a named one too."""
    if not (workspace.root / PLAIN).exists():
        return ""
    ledger, _ = _read(workspace, workspace.root / PLAIN)
    user = ledger.user_id if ledger else load_users(workspace).default
    user = user if is_valid_id(user) else UNKNOWN_USER
    return "" if path_of(workspace, user).exists() else user


def load_all(workspace: Workspace) -> list[LedgerFile]:
    """Those that have a record of ours beside them. The caller holds the lock."""
    names = (path.stem.removeprefix("soul_ledger").removeprefix("_") for path in workspace.root.glob(RECORDS))
    return [load(workspace, unquote(name) or None) for name in sorted(names, reverse=True)]


def save(file: LedgerFile) -> bool:
    """False if every try failed. The ledger is then held in memory, and is what `load` gives in this process."""
    import tenacity  # the start hook and the pre-commit check only read

    workspace = Workspace(file.path.parent)
    set_aside(file)
    stored, _ = _read(workspace, file.path)
    if stored and marks_of(stored) != file.read:  # a person or another program wrote it meanwhile, without our lock
        file.ledger = replace(merge(file.ledger.to_json(), stored, file.read), user_id=file.user)
    file.ledger.last_updated = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"  # so fine that it names this version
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
    file.read = marks_of(file.ledger)
    note_versions(workspace, *filter(None, (stored, file.ledger)))
    return True


def set_aside(file: LedgerFile) -> None:
    """Make a corrupt file a corrupt copy. Only what is about to write the ledger does this."""
    ledger, flaw = _read(workspace := Workspace(file.path.parent), file.path)
    if flaw and not ledger:
        aside = file.path.rename(f"{file.path}.corrupt-{datetime.now(UTC):%Y%m%dT%H%M%S%f}")
        close_to_others(aside)
        keep_out_of_git(workspace)
        _log.warning("%s is corrupt (%s); it was set aside as %s", file.path.name, flaw, aside.name)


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


def _read(workspace: Workspace, path: Path) -> tuple[Ledger | None, str]:
    if path.is_symlink() and not workspace.holds(path):
        raise WorkspaceError(f"{path} is a link that leads outside the workspace; put the file itself there")
    return (None, "") if (data := read_if_present(path)) is None else parse_ledger(data)


def _name_plain_ledger(workspace: Workspace) -> None:
    """Give an unprefixed ledger the name of the user whose it says it is, so that it never becomes another's."""
    plain = workspace.root / PLAIN
    if user := owner_of_plain(workspace):
        _adopt_default(workspace, user)
        with suppress(FileNotFoundError):
            _beside(plain).replace(_beside(path_of(workspace, user)))
        plain.replace(path_of(workspace, user))
    elif plain.exists():
        _log.warning("%s is left alone, since its user has a ledger by name, and two are never merged", PLAIN)


def _adopt_default(workspace: Workspace, user: str) -> None:
    """The user who had no id turns out to have one. Their graph follows when it is next opened."""
    users = load_users(workspace)
    if users.default == UNKNOWN_USER != user and is_valid_id(user):
        users.default = user
        users.conversations = {name: user if old == UNKNOWN_USER else old for name, old in users.conversations.items()}
        save_users(workspace, users)
