"""All that neon-soul knows about one host. Each host's module fills in one `HostProfile`."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from neonsoul.sources.turns import ReaderState, Record, Turn

Offer = tuple[str, str, list[Path]]  # the name that `init --add` takes, what it stands for, and its paths
_FRONT_MATTER = 10_000  # characters


class SessionFormat(Struct, frozen=True, kw_only=True):
    """How a host keeps sessions in SQLite. A session's facts are its row there, or its entry in sessions.json."""

    database: str  # the file's name
    tables: frozenset[str]  # a database that has these is this host's
    messages: tuple[str, str]  # the table of messages, and the column that numbers them
    sessions: tuple[str, str]  # the table of facts, and the column with the session's id
    text_columns: tuple[str, ...]
    other_columns: tuple[str, ...]
    undone_if_zero: tuple[str, ...] = ()  # a message was taken back if all of these columns are 0
    index_id: str  # the field of sessions.json with the session's id
    record_of: Callable[[Record, Record, str], Record | None]  # takes a row, its facts and its name. None if damaged
    is_unattended: Callable[[Record], bool]  # these two take the facts
    is_group: Callable[[Record], bool]
    database_of: Callable[[Path], Path | None] = lambda _: None  # with the facts, if the file is a session moved out


class Plugin(Struct, frozen=True, kw_only=True):
    """How a host loads our plugin, which is in `hosts/templates/NAME/`. Its turns may be anyone's, or nobody's."""

    folder: Callable[[], Path]  # that holds its plugins
    settings: Callable[[], Path]  # JSON5, or YAML
    entries: tuple[str, ...] = ()  # the keys of a mapping there with an entry for each plugin
    entry: Callable[[Record], Record] = lambda _: {}  # ours, given the settings
    enabled_list: tuple[str, ...] = ()  # the keys of a list that has to name us
    allow_list: tuple[str, ...] = ()  # the keys of a list that has to name us, unless it is empty
    loaded_files: tuple[str, ...]  # what the host itself tells the agent, from its workspace
    owners_words: Callable[[Record], str | None]  # of the turn that the plugin describes. None if it is not the owner's


class Loading(Struct, frozen=True, kw_only=True):
    """Which files a host puts before the model at the start of a session."""

    files: Callable[[Path], Iterable[Path]]  # in its order, given the workspace. They need not exist
    is_used: Callable[[Path], bool]  # whether it is on this machine, or the workspace has files that only it loads
    rule_files: tuple[str, ...] = ()  # to carry the soul in a project: the first that exists, or else the last
    import_depth: int = 0  # how far it follows `@path`
    drops_comments: bool = False  # HTML comments that stand on lines of their own
    file_limit: Callable[[Path], int] = lambda _: 0  # characters of one file; 0 for no limit
    total_limit: int = 0  # of all of them
    counts_bytes: bool = False  # the total is in bytes
    kept_ends: tuple[float, float] = (1, 0)  # the shares of a limit that go to a long file's start and to its end


def any_exists(folder: Path, *names: str) -> bool:
    return any((folder / name).exists() for name in names)


def first_of(folder: Path, *names: str) -> list[Path]:
    return [folder / name for name in names if (folder / name).is_file()][:1]


def from_git_root(folder: Path) -> list[Path]:
    """The folders from the top of the repository down to this one, or just this one."""
    upward = [folder, *folder.parents]
    top = next((index for index, parent in enumerate(upward) if (parent / ".git").exists()), 0)
    return upward[top::-1]


def front_matter(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return found[1] if (found := re.match(r"(?s)---\n(.*?)\n---", file.read(_FRONT_MATTER))) else ""
    return ""


class HostProfile(Struct, frozen=True, kw_only=True):
    name: str  # its command, which `install` and `launch` take
    title: str
    shell_marks: tuple[str, ...]  # it sets one of these variables in the commands that its agent runs

    # Where its files are.
    home: Callable[[], Path]
    offers: Callable[[Path], Iterable[Offer]]  # what `init` offers to read, given the workspace
    workspace: Callable[[], Path] | None = None  # the agent's own, if it has one
    memory_folder: str = ""  # the folder of that workspace with MEMORY.md and USER.md
    memory_names: tuple[str, ...] = ()  # folders that are read unasked at the top of any workspace
    instruction_files: tuple[str, ...] = ()  # what it loads beside SOUL.md and AGENTS.md
    derived_names: tuple[str, ...] = ()  # files and folders that it fills with copies of other memory
    derived_blocks: tuple[str, ...] = ()  # patterns for such copies inside a note

    # Its transcripts.
    claims: Callable[[Record], bool]  # whether a record is in its format
    read: Callable[[ReaderState, int, Record], Turn | None]  # takes the record with its line
    unpack: Callable[[ReaderState, Record], Iterable[Record]] = lambda _, record: [record]  # one message in each
    has_events: bool = False  # once its stream of events begins, that replaces the turns read so far
    sessions: SessionFormat | None = None

    # What it will load.
    loading: Loading | None = None
    soul_limit: int = 0  # it cuts SOUL.md after so many characters
    refused_phrases: tuple[str, ...] = ()  # patterns that make it refuse SOUL.md. `…` is a few words or none
    refuses_up_to: str = ""  # its last release that does
    memory_limits: Callable[[Path], dict[str, int]] = lambda _: {}  # characters by file name, given the workspace

    # How we are installed in it and launch it.
    skills_home: Callable[[], Path] | None = None  # the folder that holds `skills/`, if that is not its home
    loads_agents: bool = False  # from `agents/` beside `skills/`
    standing_orders: Callable[[], Path] | None = None  # where an earlier install may have left a note to the agent
    plugin: Plugin | None = None  # for a host without a `hooks_file`
    hooks_file: str = ""  # in its home. A host without one can't be launched
    hooks_flag: str = ""  # passes hooks for one launch. Without it, the memory is passed in the prompt
    # Its arguments, from a text to add to its system prompt, a folder to let it write in, and the user's arguments.
    launch_args: Callable[[str, Path, Sequence[str]], list[str]] = lambda _text, _folder, args: list(args)
    after_install: tuple[str, ...] = ()  # what the user has to do then


def take_option(args: Sequence[str], *names: str, key: str = "") -> tuple[list[str], list[str]]:
    """The values that a command line gives an option, and its other arguments. With `key`, only `key=value` counts."""
    values, others, at = list[str](), list[str](), 0
    while at < len(args) and args[at] != "--":
        arg, width = args[at], 2 if args[at] in names else 1
        joined = (arg[len(n) :].removeprefix("=") for n in names if arg.startswith(n if len(n) == 2 else f"{n}="))
        value = next(iter(args[at + 1 : at + 2]) if width == 2 else joined, None)
        if value is None or (key and value.partition("=")[0].strip() != key):
            others += args[at : at + width]
        else:
            values.append(value.partition("=")[2].strip() if key else value)
        at += width
    return values, [*others, *args[at:]]
