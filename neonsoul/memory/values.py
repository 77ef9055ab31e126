"""What recall, the ledger, the graph and persona memory share: cited lines, remarks, users and one lock."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import digest, words
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.engines.observer import Remark, RemarkKind
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.lock import file_lock
from neonsoul.store.workspace import Workspace

_FIRM = 0.7
_LONGEST_ID = 70  # bytes, so that its file's name is valid even when every byte is escaped


class CitedLine(Struct, frozen=True):
    """Where a ledger entry, a fragment of the graph or a persona item comes from."""

    file: str
    line: int
    end_line: int
    quote: str = ""
    time: int = 0  # epoch milliseconds; 0 if the source has no date


Said = tuple[Remark, CitedLine]


class Remarks(Struct, frozen=True):
    """What an engine made of the new sentences of one conversation."""

    conversation: str
    said: list[Said]
    summary: str = ""
    noted: bool = False  # they are lines of the agent's notes, not the user's own words

    def firm(self) -> list[Said]:
        """The ledger and the graph take only these."""
        return [
            (remark, line) for remark, line in self.said if remark.confidence >= _FIRM or remark.kind is RemarkKind.NONE
        ]


def sentence_key(conversation: str, text: str) -> str:
    """The ledger and the graph note by this key that they have read a sentence."""
    return digest(conversation, *words(text))


class Users(Struct):
    """Whose each conversation is. Once it has been put down to one user, it is never another's."""

    default: str = UNKNOWN_USER  # whom a command means when it names nobody
    conversations: dict[str, str] = {}

    def speaker(self, sender: str, conversation: str) -> str:
        return sender or self.conversations.get(conversation, self.default)


def checked_id(user: str) -> str:
    if not is_valid_id(user):
        raise WorkspaceError(f"{user!r} is no user id; give 1 to {_LONGEST_ID} bytes of printable text")
    return user


def is_valid_id(user: str) -> bool:
    return bool(user.strip()) and user.isprintable() and len(user.encode()) <= _LONGEST_ID


def load_users(workspace: Workspace) -> Users:
    path = workspace.memory / "users.json"
    return versioned.decode(path, data, Users, "delete it") if (data := read_if_present(path)) else Users()


def save_users(workspace: Workspace, users: Users) -> None:
    if users != load_users(workspace):
        write_atomically(workspace.prepare_memory() / "users.json", versioned.encode(asdict(users)), private=True)


@contextmanager
def memory_lock(workspace: Workspace) -> Iterator[None]:
    """One writer of ledgers and graphs at a time. Where no lock can be made nothing can be written either."""
    busy = "another run is updating the ledger or the graph; try again when it ends"
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(file_lock(workspace.prepare_memory() / "lock", 120, busy))
        yield


def strings_in(value: object) -> list[str]:
    """Every text in some JSON, apart from its keys."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for part in value for text in strings_in(part)]
    return [value] if isinstance(value, str) else []


def user_of_folder(file: str) -> str | None:
    """Whose note it is, if it lies in a user's own folder."""
    return file.split("/")[1] if file.startswith("users/") and file.count("/") > 1 else None
