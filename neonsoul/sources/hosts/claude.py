"""Claude Code: its files, and the reader of its transcripts."""

import re
from collections.abc import Iterator
from pathlib import Path

from neonsoul.sources import filters
from neonsoul.sources.filters import is_automated, strip_tags
from neonsoul.sources.hosts.profile import HostProfile, Loading, Offer, any_exists, front_matter
from neonsoul.sources.turns import ReaderState, Record, Turn, field, speaker_of, text_of
from neonsoul.store.homes import folder_from

# A line of its auto memory's MEMORY.md, which only sums up a topic file beside it.
INDEX_LINE = r"(?m)^[-*] \[[^\]\n]{0,200}\]\([^)/\n]{1,200}\.md\).*$"
_PROGRAMS = ("sdk-", "mcp", "claude-code-github-action")  # `claude -p` is sdk-cli

PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")  # with none of these it loads AGENTS.md


def home() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def project_folder(root: Path) -> Path:
    """Where it keeps the transcripts and the auto memory of one project."""
    return home() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root))


def _offers(root: Path) -> Iterator[Offer]:
    yield "claude:here", "Claude Code's transcripts and auto memory of this folder", [project_folder(root)]
    yield "claude", "Claude Code's transcripts and auto memory of every project", [home() / "projects"]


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
    prompt_flags=lambda text: ["--append-system-prompt", text],
)
