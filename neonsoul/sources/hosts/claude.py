"""Claude Code: its files, and the reader of its transcripts."""

import json
import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from neonsoul.sources import filters
from neonsoul.sources.filters import is_automated, strip_tags
from neonsoul.sources.hosts.profile import HostProfile, Loading, Offer, any_exists, front_matter, take_option
from neonsoul.sources.turns import ReaderState, Record, Turn, field, speaker_of, text_of
from neonsoul.store.homes import folder_from

# A line of its auto memory's MEMORY.md, which only sums up a topic file beside it.
INDEX_LINE = r"(?m)^[-*] \[[^\]\n]{0,200}\]\([^)/\n]{1,200}\.md\).*$"
_PROGRAMS = ("sdk-", "mcp", "claude-code-github-action")  # `claude -p` is sdk-cli
_LONGEST_NAME = 200  # of a project's folder
_LOCAL_SETTINGS = ".claude/settings.local.json"
_MANAGED_SETTINGS = (
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
)

PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")  # with none of these it loads AGENTS.md


def home() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def project_folder(root: Path) -> Path:
    """Where it keeps the transcripts of conversations that began in this folder."""
    units = array("H", unicodedata.normalize("NFC", str(root)).encode("utf-16", "surrogatepass"))[1:]  # as JavaScript
    name = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    return home() / "projects" / (name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{_hash(units)}")


def _hash(units: Sequence[int]) -> str:
    """Java's hash of a string, without its sign, in base 36."""
    number, digits = 0, ""
    for unit in units:
        number = (31 * number + unit) % 2**32
    number = min(number, 2**32 - number)
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits or "0"


def memory_folder(folder: Path) -> Path:
    """The auto memory that it uses in this folder. A repository's subfolders and worktrees share one."""
    from neonsoul.store.git import checkouts_of

    main = checkouts_of(folder)[1]
    local = [place / _LOCAL_SETTINGS for place in (folder, main) if _has_own_settings(place)]
    for file in (*map(Path, _MANAGED_SETTINGS), *local, home() / "settings.json"):
        with suppress(OSError, ValueError, LookupError, TypeError, RuntimeError):
            moved = Path(json.loads(file.read_bytes())["autoMemoryDirectory"]).expanduser()
            if moved.is_absolute() and not Path.home().is_relative_to(moved.resolve()):
                return moved
    return project_folder(main) / "memory"


def _has_own_settings(folder: Path) -> bool:
    """Settings that came with a repository may be a stranger's, and must not choose what is read on this machine."""
    from neonsoul.store.git import Git, GitError

    path = folder / _LOCAL_SETTINGS
    if not path.is_file() or path.parent.is_symlink():
        return False
    try:
        return not (Git.around(path.parent) and Git(path.parent).text("ls-files", path.name))
    except GitError:
        return False


def may_be_index(file: str) -> bool:
    """By a source's name. Outside the workspace, the auto memory's folder may have any name."""
    return file.endswith("/MEMORY.md" if file.startswith("../") else "memory/MEMORY.md")


def _offers(root: Path) -> Iterator[Offer]:
    memory = memory_folder(root)
    for name, whose, folder in (
        ("claude:here", "this folder", project_folder(root)),
        ("claude", "every project", home() / "projects"),
    ):
        paths = [folder] if memory.is_relative_to(folder) else [folder, memory]
        yield name, f"Claude Code's transcripts and auto memory of {whose}", paths


def _launch_args(text: str, folder: Path, args: Sequence[str]) -> list[str]:
    own, others = take_option(args, "--append-system-prompt")  # it keeps only the last
    # `--add-dir` takes many values, so another flag must follow it before the user's prompt does.
    return ["--add-dir", str(folder), "--append-system-prompt", "\n\n".join([*own[-1:], text]), *others]


def _loads(root: Path) -> Iterator[Path]:
    yield home() / "CLAUDE.md"
    yield from _rules(home())
    for folder in (*reversed(root.parents), root):
        yield from (folder / "CLAUDE.md", folder / ".claude" / "CLAUDE.md", *_rules(folder / ".claude"))
        yield folder / "CLAUDE.local.md"
    own = (folder / name for folder in (root, *root.parents) for name in PROJECT_FILES)
    if not any(path.is_file() and path != home() / "CLAUDE.md" for path in own):
        yield from (folder / "AGENTS.md" for folder in (*reversed(root.parents), root))


def _rules(folder: Path) -> list[Path]:
    """One that names `paths` is loaded only when such a file is opened."""
    return [path for path in sorted(folder.glob("rules/**/*.md")) if not re.search("(?m)^paths:", front_matter(path))]


def _claims(record: Record) -> bool:
    chained = speaker_of(record.get("type")) or record.get("type") in ("attachment", "system")
    return bool(chained) and ("uuid" in record or isinstance(record.get("message"), dict))


def _read(state: ReaderState, line: int, record: Record) -> Turn | None:
    state.note_time(record.get("timestamp"))
    # A resumed or forked session replays its parent's records under a new id. The first record names them all.
    first = field(record, "forkedFrom", "messageUuid") or record.get("uuid")
    state.conversation = state.conversation or str(first or "")
    role, content = record.get("type"), field(record, "message", "content")
    if role == "attachment" and field(record, "attachment", "type") == "queued_command":
        role, content = "user", field(record, "attachment", "prompt")
    if not speaker_of(role):
        return None
    said = text_of(content)
    dropped = _why_dropped(record, content)
    if dropped in (None, filters.AUTOMATED) and _from_machine(record):
        state.automated, dropped = True, filters.AUTOMATED
    if dropped:
        return state.make_turn(line, role, said, dropped)
    if speaker_of(role) == "user":
        typed = strip_tags(said)
        state.automated = is_automated(typed) or (
            not typed and said.lstrip().startswith(("<task-notification", "<tick"))
        )
        return state.make_turn(line, role, typed, filters.ENVELOPE if said.strip() and not typed else None)
    return state.make_turn(line, role, said)


def _from_machine(record: Record) -> bool:
    """Each record says so for itself, since a person may resume a session that a script began."""
    origin = field(record, "origin", "kind") or field(record, "attachment", "origin", "kind")
    return (
        str(record.get("entrypoint")).startswith(_PROGRAMS)
        or origin not in (None, "human")
        or field(record, "attachment", "commandMode") not in (None, "prompt")
        or bool(field(record, "attachment", "isMeta"))
    )


def _why_dropped(record: Record, content: object) -> str | None:
    if "toolUseResult" in record or (
        isinstance(content, list) and any(field(b, "type") == "tool_result" for b in content)
    ):
        return filters.TOOL_OUTPUT
    if record.get("forkedFrom"):
        return filters.REPLAY
    if record.get("isCompactSummary") or field(record, "message", "model") == "<synthetic>":
        return filters.DERIVED
    return filters.AUTOMATED if record.get("isMeta") or record.get("isSidechain") or record.get("teamName") else None


PROFILE = HostProfile(
    name="claude",
    title="Claude Code",
    shell_marks=("CLAUDECODE",),
    home=home,
    offers=_offers,
    instruction_files=("CLAUDE.md", ".claude/CLAUDE.md"),
    claims=_claims,
    read=_read,
    loading=Loading(
        files=_loads,
        is_used=lambda root: home().is_dir() or any_exists(root, "CLAUDE.md", "CLAUDE.local.md", ".claude"),
        rule_files=(*PROJECT_FILES, "AGENTS.md", "CLAUDE.md"),
        import_depth=4,
        drops_comments=True,
    ),
    loads_agents=True,
    hooks_file="settings.json",
    hooks_flag="--settings",
    launch_args=_launch_args,
)
