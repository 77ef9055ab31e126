"""A note's Markdown: its front matter, and its blocks of prose with each line under its true number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from neonsoul.core.outline import FENCE
from neonsoul.core.sentences import BREAK
from neonsoul.core.text import blank_lines
from neonsoul.sources import filters
from neonsoul.sources.hosts import HOSTS
from neonsoul.sources.source import YAML_DEPTH, refuse_past

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(?=[\w\"'-]+ ?:|#.*\n[\w-]+:)(.{0,20000}?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_UNCLOSED_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:[a-z][\w-]{0,30}:.*\n){1,50})")
LABEL_FIELDS = ("title", "name", "alias", "aliases", "tag", "tags", "keywords")
_LONGEST_LEAD = 300  # characters
_PLAIN_FENCES = ("", "text", "txt", "plain", "plaintext", "markdown", "md")
_OUR_BLOCK = r"<!--\s*neon-soul:start.*?(?:<!--\s*neon-soul:end[^>]*>|\Z)"
_DERIVED = "|".join([_OUR_BLOCK, *(pattern for host in HOSTS.values() for pattern in host.derived_blocks)])
_SUPERSEDED = re.compile(r"<!--[^<>\n]{0,200}status: superseded")
_DEEP_LIST = re.compile(r"^(?:[-*+>] ){20,}", re.MULTILINE)  # the parser goes over the line once for each level
_COMMENT = re.compile(r"<!--(?:(?!<!--).){0,5000}?-->", re.DOTALL)
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_INTRODUCES = re.compile(r"[:：][*_\s]*$|^\*\*[^*]+\*\*\s*$")
_CONTAINERS = ("bullet_list", "ordered_list", "blockquote")
_CHECKBOX = re.compile(r"^\[[ xX]\]\s+")
_CODE_LINE = re.compile(
    r"""\s*(?:[$#>{}\[\]<"]|//|\w+\s?=|\d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT)|.*(?:[{};\\]$|\s--?\w|\w\()"""
)


@dataclass(frozen=True)
class Block:
    lines: list[tuple[int, str]]
    heading: int = 0  # its level, or 0 for body text
    quoted: bool = False  # in a block quote or a fence
    dropped: str | None = None  # the filter that removed it
    lead: str = ""  # the line that introduces it, the item that it is nested in, or its table's header


def split_front_matter(text: str, warnings: list[str]) -> tuple[dict[str, str], str]:
    """Its plain fields, with those under `metadata`, and the text with blank lines in its place."""
    if not (match := _FRONT_MATTER.match(text)) or re.search(r"\n\n(?:#+|[-*]) ", match[1]):
        if not (match := _UNCLOSED_FRONT_MATTER.match(text)):
            return {}, text
        warnings.append("its front matter is never closed, so it is taken to end with its `key: value` lines")
    import yaml  # hooks and most notes do without it

    try:
        depth = 0
        for event in yaml.parse(match[1], yaml.BaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                refuse_past(depth := depth + 1, YAML_DEPTH, "the nesting of its front matter")
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
        loaded = yaml.load(match[1], yaml.BaseLoader)  # builds only strings, lists and dictionaries
    except (yaml.YAMLError, ValueError):
        warnings.append("its front matter is not valid YAML, so only its simple `key: value` lines are used")
        loaded = dict(re.findall(r"^(\w+): *[\"']?([^\"'\n]*)", match[1], re.MULTILINE))
    loaded = loaded if isinstance(loaded, dict) else {}
    pairs = (loaded["metadata"] | loaded if isinstance(loaded.get("metadata"), dict) else loaded).items()
    fields = {}
    for key, value in pairs:
        if isinstance(value, str):
            fields[key.lower()] = value.strip()
        elif isinstance(value, list) and key.lower() in LABEL_FIELDS:
            fields[key.lower()] = ", ".join(one for one in value if isinstance(one, str))
    return fields, blank_lines(match[0]) + text[match.end() :]


def lines_of_field(name: str, text: str) -> tuple[int, int]:
    """The first and last line of a field in the front matter of this text, which has it."""
    match = re.search(rf"^( *)[\"']?{name}[\"']? ?:.*(?:\n\1 +\S.*)*", text, re.MULTILINE | re.IGNORECASE)
    if not match:  # it stands in a one-line mapping
        return 1, 1
    first = text.count("\n", 0, match.start()) + 1
    return first, first + match[0].count("\n")


def without_our_block(text: str) -> str:
    """The text with blank lines in the place of a generated soul."""
    return re.sub(_OUR_BLOCK, lambda block: blank_lines(block[0]), text, flags=re.DOTALL)


def blocks(text: str) -> Iterator[Block]:
    if "<!--" in text:
        text, derived = re.subn(_DERIVED, lambda block: blank_lines(block[0]), text, flags=re.DOTALL)
        yield from [Block([], dropped=filters.DERIVED)] * derived
        if "status: superseded" in text:
            text = "\n".join(_without_superseded(text.split("\n")))
        text = _COMMENT.sub(lambda comment: BREAK + blank_lines(comment[0]), text)
    lines = _without_unclosed_fences(_DEEP_LIST.sub("- ", text).split("\n"))
    yield from _parsed("\n".join(lines))


def _parsed(text: str) -> Iterator[Block]:
    quotes, items, heading = 0, 0, 0
    leads, last = [""], ""  # the lead of each open list or quote, and the last line that could become one
    for token in _parser().parse(text):
        first, kind = token.map[0] + 1 if token.map else 0, token.type.rpartition("_")[0]
        if kind in _CONTAINERS:
            if token.nesting > 0:
                leads.append(last if last and (items or _INTRODUCES.search(last)) else leads[-1])
            else:
                leads.pop()
            quotes += token.nesting if kind == "blockquote" else 0
            last = ""
        elif kind == "list_item":
            items, last = items + token.nesting, ""
        elif kind == "heading":
            heading, last = int(token.tag[1]) if token.nesting > 0 else 0, ""
        elif token.type == "fence":
            yield replace(_fenced(token, first), lead=last if _INTRODUCES.search(last) else leads[-1])
        elif token.type == "inline":
            lines = list(enumerate(_CHECKBOX.sub("", token.content).split("\n"), first))
            yield from _paragraph(Block(lines, heading, quotes > 0, lead=leads[-1]))
            last = lines[-1][1].replace(BREAK, " ").strip()[-_LONGEST_LEAD:]


@cache
def _parser() -> MarkdownIt:
    # People indent prose, and a rule of dashes under a note doesn't make it a heading. Inline markup stays verbatim.
    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(
        ["code", "html_block", "lheading", "reference", "inline", "text_join"]
    )


def _without_superseded(lines: list[str]) -> Iterator[str]:
    """The mark stands on an obsolete entry's line, or alone above it."""
    above = False
    for line in lines:
        marked = bool(_SUPERSEDED.search(line))
        yield "" if marked or above else line
        above = (marked and line.lstrip().startswith("<!--") and line.rstrip().endswith(">")) or (
            above and not line.strip()
        )


def _paragraph(block: Block) -> Iterator[Block]:
    """A paragraph is one block, but each row of a table is its own."""
    if not any(line.lstrip().startswith("|") or "-|-" in line.replace(" ", "") for _, line in block.lines):
        yield block
        return
    rules, lead = {number for number, line in block.lines if "-" in line and not line.strip("|-: \t")}, block.lead
    for number, line in block.lines:
        if number + 1 in rules:
            lead = line.strip("| \t")[:_LONGEST_LEAD]
        elif number not in rules:
            yield Block([(number, line.strip().strip("|"))], quoted=block.quoted, lead=lead)


def _fenced(token: Token, first: int) -> Block:
    lines = list(enumerate(token.content.split("\n"), first + 1))
    filled = [line for _, line in lines if line.strip()]
    code = sum(bool(_CODE_LINE.match(line)) for line in filled)
    if token.info.strip().lower() not in _PLAIN_FENCES or 2 * code > len(filled):
        return Block(lines, dropped=filters.CODE)
    return Block(
        [(n, BREAK + line[m.end() :] if (m := _BULLET.match(line)) else line) for n, line in lines], quoted=True
    )


def _without_unclosed_fences(lines: list[str]) -> list[str]:
    """Blank each opening fence that is never closed, or that meets another opening first, so it hides nothing."""
    opened: tuple[int, str] | None = None
    for index, line in enumerate(lines):
        if not (fence := FENCE.match(line)):
            continue
        if opened is None:
            opened = index, fence[1]
        elif fence[1].startswith(opened[1]):
            if fence[2].strip():
                lines[opened[0]] = ""
            opened = (index, fence[1]) if fence[2].strip() else None
    if opened:
        lines[opened[0]] = ""
    return lines
