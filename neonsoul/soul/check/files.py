"""The files that are checked, and the rules in them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.decoding import cleaned, decode
from neonsoul.core.errors import UnreadableError, WorkspaceError
from neonsoul.core.markup import plain, unescape
from neonsoul.core.redact import redact
from neonsoul.core.sentences import BREAK, Piece, split
from neonsoul.core.text import blank_lines, clip, one_line, stems, words
from neonsoul.core.vocabulary import FileRole
from neonsoul.engines.checker import WrittenRule
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources.discover import private_among
from neonsoul.sources.hand_written import HAND_WRITTEN_FILES
from neonsoul.sources.hosts import HOSTS
from neonsoul.sources.layout import role_of
from neonsoul.sources.loaded import LoadedFile, repository_of
from neonsoul.sources.markdown import Block, blocks, split_front_matter
from neonsoul.sources.source import read_bytes
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace

_LONGEST = 500_000  # characters of a file
_LONGEST_HEADING = 100
_IMPORT = re.compile(r"@\S+")
# Words of a heading that leave the rules under it general. Any other word may narrow them.
_GENERAL = stems(
    "rules guidelines instructions conventions preferences principles standards notes general core important critical "
    "project style voice tone vibe communication behavior behaviour boundaries safety workflow truths values"
)
_AFTER_STATEMENT = re.compile(r" \(×\d+\)| \[↗\]\(.*")


@dataclass(frozen=True)
class RuleFile:
    name: str  # relative to the workspace
    path: Path
    text: str
    private: bool
    memory: bool  # it is read as memory too, as MEMORY.md is
    hosts: dict[str, list[str]]  # its lines as each host that loads it gets them
    presumed_loaded: bool  # by a host that we don't know of
    wanted: bool  # the others are read only to see what they carry
    may_be_sent: bool  # to a language model

    def loaded_by(self, rule: WrittenRule) -> set[str]:
        return {host for host, lines in self.hosts.items() if "".join(lines[rule.line - 1 : rule.end_line]).strip()}

    def carries(self, rule: WrittenRule) -> bool:
        return self.presumed_loaded or bool(self.loaded_by(rule))


def find_files(
    snapshot: Snapshot, loaded: dict[str, list[LoadedFile]], given: Sequence[Path], warnings: list[str]
) -> dict[str, RuleFile]:
    """By name: what the hosts load, the workspace's usual files, and the given ones."""
    workspace, config = snapshot.workspace, snapshot.config
    named = [_named(workspace, path) for path in given]
    usual = [Path(os.path.realpath(path)) for path in (*map(workspace.path, HAND_WRITTEN_FILES), config.output)]
    hosts: dict[Path, dict[str, list[str]]] = {}
    for host, files in loaded.items():
        for file in files:
            hosts.setdefault(file.path, {})[host] = file.text.split("\n")
    paths = {workspace.name(p): p for p in (*hosts, *(p for p in usual if p.is_file() and workspace.holds(p)), *named)}
    sources = {source.name for source in snapshot.listing.sources}
    private = private_among(workspace, paths) - (sources if config.consent.quote_private else set())
    no_host_here = not any(map(workspace.holds, hosts))
    found, agreed = {}, [*named, *_agreed_places(snapshot)]
    for name, path in paths.items():
        if config.settings.excludes(name) and path not in named:
            continue
        try:
            text = _text_of(path)
        except UnreadableError as error:
            if path in named:
                raise WorkspaceError(f"{name} can't be checked: {error}") from None
            warnings.append(f"{name} is not checked: {error}")
            continue
        # Nobody writes rules by hand for no host to load. A file that only we wrote may well lie unread.
        by_hand = bool(SoulFile.parse(text.encode()).own_text.strip())
        memory = name in sources and role_of(name, "") is not FileRole.OTHER
        presumed = path not in hosts and (by_hand or no_host_here or path in named)
        wanted = path in named or not named
        sent = any(map(path.is_relative_to, agreed))
        found[name] = RuleFile(name, path, text, name in private, memory, hosts.get(path, {}), presumed, wanted, sent)
    return found


def _agreed_places(snapshot: Snapshot) -> list[Path]:
    """A model is named for one workspace, which may be a stranger's. That gives it none of the user's other files."""
    root, consent = snapshot.workspace.root, snapshot.config.consent
    homes = (host.home().resolve() for host in HOSTS.values())
    chosen = [home for home in homes if any(Path(source).is_relative_to(home) for source in consent.sources)]
    return [repository_of(root) or root, *chosen, *map(Path, (*consent.paths, *consent.sources))]


def _named(workspace: Workspace, path: Path) -> Path:
    """A relative name is the workspace's file, unless the command is run inside the workspace."""
    here, there = path.expanduser(), workspace.root / path
    for found in (here, there) if workspace.holds(Path.cwd()) else (there, here):
        if not found.exists():
            continue
        if Path(os.path.abspath(found)).is_relative_to(workspace.root) and not workspace.holds(found):  # noqa: PTH100
            raise WorkspaceError(f"{path} is a link that leads outside the workspace; name the file that it leads to")
        return found.resolve()
    raise WorkspaceError(f"{path} does not exist; name a file of rules, such as AGENTS.md")


def _text_of(path: Path) -> str:
    data = read_bytes(path)
    if len(text := decode(data) if data else "") > _LONGEST:
        raise UnreadableError(f"it has more than {_LONGEST:,} characters; split it")
    return text


def rules_in(file: RuleFile) -> list[WrittenRule]:
    """The hand-written ones, with secrets redacted, and then the statements of our own part."""
    parts = SoulFile.parse(file.text.encode())
    _, text = split_front_matter(redact(cleaned(parts.own_lines)), [])
    rules, above, title = [], dict[int, str](), ""
    for block in (block for block in blocks(text) if not block.dropped):
        if block.heading:
            above = {level: title for level, title in above.items() if level < block.heading}
        headings = " > ".join(above.values())
        scope = frozenset(stems(" ".join([*(one for one in above.values() if one != title), block.lead])) - _GENERAL)
        rules += [
            WrittenRule(
                file.name, piece.line, piece.end_line, piece.text, headings, block.lead, block.heading, scope=scope
            )
            for piece in _whole_lines(block)
            if any(map(str.isalpha, piece.text)) and not _IMPORT.fullmatch(piece.text)
        ]
        if block.heading:
            above[block.heading] = clip(one_line(block.lines[0][1].replace(BREAK, " ")), _LONGEST_HEADING)
        if block.heading == 1 and not title and file.path.name in HAND_WRITTEN_FILES:
            title = above[1]  # it names the project or the agent
    for number, line in enumerate((blank_lines(parts.before) + parts.generated).split("\n"), 1):
        statement = _AFTER_STATEMENT.sub("", line.removeprefix("- "))
        if words(statement) and not line.startswith(("#", "<!--", "[Provenance")):
            rules.append(WrittenRule(file.name, number, number, redact(unescape(plain(statement))), generated=True))
    return rules


def _whole_lines(block: Block) -> Iterator[Piece]:
    """A line is never split between two rules, so that each can be cited and taken out alone."""
    last = None
    for piece in split(block.lines):
        if last and piece.line <= last.end_line:
            last = Piece(f"{last.text} {piece.text}", last.line, piece.end_line)
            continue
        if last:
            yield last
        last = piece
    if last:
        yield last
