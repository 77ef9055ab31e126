"""Whose a conversation is. Once it has been put down to one user, it is never another's."""

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace

_LONGEST_ID = 70  # bytes, so that its file's name is valid even when every byte is escaped


class Users(Struct):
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
