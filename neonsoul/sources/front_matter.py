"""A note's YAML front matter."""

import re

import yaml

from neonsoul.sources import limits

_BLOCK = re.compile(
    r"\s*---[ \t]*\n(?=[\w\"'-]+ ?:|#.*\n[\w-]+:)(.{0,20000}?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_UNCLOSED = re.compile(r"\s*---[ \t]*\n((?:[a-z][\w-]{0,30}:.*\n){1,50})")


def split_front_matter(text: str, warnings: list[str]) -> tuple[dict[str, str], str]:
    """Its plain fields, with those under `metadata`, and the text with blank lines in its place."""
    if not (match := _BLOCK.match(text)) or re.search(r"\n\n(?:#+|[-*]) ", match[1]):
        if not (match := _UNCLOSED.match(text)):
            return {}, text
        warnings.append("its front matter is never closed, so it is taken to end with its `key: value` lines")
    try:
        _check_depth(match[1])
        loaded = yaml.load(match[1], yaml.BaseLoader)  # builds only strings, lists and dictionaries
    except (yaml.YAMLError, ValueError):
        warnings.append("its front matter is not valid YAML, so only its simple `key: value` lines are used")
        loaded = dict(re.findall(r"^(\w+): *[\"']?([^\"'\n]*)", match[1], re.MULTILINE))
    loaded = loaded if isinstance(loaded, dict) else {}
    pairs = (loaded["metadata"] | loaded if isinstance(loaded.get("metadata"), dict) else loaded).items()
    fields = {key.lower(): value.strip() for key, value in pairs if isinstance(value, str)}
    return fields, "\n" * match[0].count("\n") + text[match.end() :]


def lines_of_field(name: str, text: str) -> tuple[int, int]:
    """The first and last line of a field in the front matter of this text, which has it."""
    found = re.search(rf"^( *)[\"']?{name}[\"']? ?:.*(?:\n\1 +\S.*)*", text, re.MULTILINE | re.IGNORECASE)
    if not found:  # it stands in a one-line mapping
        return 1, 1
    first = text.count("\n", 0, found.start()) + 1
    return first, first + found[0].count("\n")


def _check_depth(source: str) -> None:
    depth = 0
    for event in yaml.parse(source, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        limits.refuse_past(depth, limits.YAML_DEPTH, "the nesting of its front matter")
