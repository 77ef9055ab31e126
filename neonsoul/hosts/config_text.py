"""Adding our entry to a host's JSON5 or YAML settings, and taking it out, with every other byte left as it is.

An edit is made in the text, and counts only if the new text parses to the settings that were meant.
"""

import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import json5
import yaml

Keys = tuple[str, ...]
_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[][{}]|[^\s\][{}:,/"']+""", re.DOTALL)


@dataclass
class _Span:
    """Where a value stands. Its members are named by their keys, or by their own text in a list."""

    start: int  # of its key, if it has one
    opening: int
    end: int
    members: dict[str, "_Span"] = field(default_factory=dict)


@dataclass(frozen=True)
class ConfigText:
    text: str
    is_yaml: bool

    def parsed(self) -> dict[str, Any]:
        """Raises ValueError."""
        try:
            settings = (yaml.safe_load if self.is_yaml else json5.loads)(self.text.removeprefix("\ufeff"))
        except (yaml.YAMLError, RecursionError) as error:
            raise ValueError(" ".join(str(error).split())) from None
        if not isinstance(settings, dict | None):
            raise ValueError("it holds no mapping")
        return settings or {}

    def get(self, keys: Keys) -> object:
        return _at(self.parsed(), keys)

    def adding(self, keys: Keys, value: object) -> "ConfigText":
        """With a value under these keys, unless one is there. A list of one item is added to a list that is there."""
        wanted = self.parsed()
        span, depth = self._deepest(keys)
        present = _at(wanted, keys[:depth])
        for key in reversed(keys[depth:]):
            value = {key: value}
        if isinstance(present, list) and isinstance(value, list):
            if value[0] in present:
                return self
            present[:0] = value
        elif depth == len(keys) and present is not None:
            return self
        elif isinstance(present, dict) and isinstance(value, dict):
            present.update(value)
        elif present is None:
            _at(wanted, keys[: depth - 1])[keys[depth - 1]] = value
        else:
            raise ValueError(f"{'.'.join(keys[:depth])} is of another type than expected")
        return self._first_that_gives(wanted, self._insertions(span, value, at_top=not depth))

    def removing(self, keys: Keys) -> "ConfigText":
        """Without the member that the last key names. What only that filled goes with it, unless it has a comment."""
        span, depth = self._deepest(keys)
        if depth < len(keys):
            return self
        holder = _at(wanted := self.parsed(), keys[:-1])
        if isinstance(holder, list):
            holder.remove(keys[-1])
        else:
            del holder[keys[-1]]
        rest = self._first_that_gives(wanted, self._deletions(span))
        if len(keys) > 1 and not holder:
            emptied, _ = rest._deepest(keys[:-1])
            if re.match(r"[ \t]*\r?(?:\n|\Z)" if self.is_yaml else r"\{\s*\}", rest.text[emptied.opening :]):
                return rest.removing(keys[:-1])
        return rest

    def _insertions(self, span: _Span, value: object, *, at_top: bool) -> Iterator[str]:
        text, newline = self.text, "\r\n" if "\r\n" in self.text else "\n"
        first = next(iter(span.members.values()), None)
        if text[span.opening : span.opening + 1] in ("{", "["):
            inside = span.opening + 1
            gap = re.split(r"(?=\r?\n)|(?<=\S)", text[inside : first.start])[-1] if first else ""
            yield f"{text[:inside]}{gap}{json.dumps(value)[1:-1]}{',' if first else ''}{text[inside:]}"
        elif self.is_yaml:
            if at_top:
                place, indent = len(text), 0
            elif first:
                place, indent = _line_start(text, first.start), span.opening - _line_start(text, span.opening)
            else:
                place, indent = _line_end(text, span.start), span.start - _line_start(text, span.start) + 2
            lines = textwrap.indent(yaml.safe_dump(value), " " * indent).replace("\n", newline)
            yield f"{text[:place]}{newline if text[:place].rpartition(chr(10))[2] else ''}{lines}{text[place:]}"
        yield f"{text[: span.opening]}{json.dumps(value)}{text[span.end :]}"  # in place of a `null`

    def _deletions(self, span: _Span) -> Iterator[str]:
        before, after = self.text[: span.start], self.text[span.end :]
        if self.is_yaml:
            yield self.text[: _line_start(self.text, span.start)] + self.text[_line_end(self.text, span.end) :]
        if comma := re.match(r"\s*,", after):
            after = after[comma.end() :]
        else:
            yield before.rstrip().removesuffix(",") + after
        yield before.rstrip() + after
        yield before + after

    def _first_that_gives(self, wanted: dict[str, Any], texts: Iterator[str]) -> "ConfigText":
        for text in texts:
            with suppress(ValueError):
                if _plain((edited := ConfigText(text, self.is_yaml)).parsed()) == _plain(wanted):
                    return edited
        raise ValueError("it is laid out in a way that can't be edited safely")

    def _deepest(self, keys: Keys) -> tuple[_Span, int]:
        """The last value on the way that is there, and how many keys lead to it."""
        if self.is_yaml:
            root = yaml.compose(self.text, yaml.SafeLoader)
            span = _yaml_span(root, len(keys) + 1) if root else _Span(0, 0, 0)
        else:
            tokens = (token for token in _TOKEN.finditer(self.text) if token[0][0] not in "/\ufeff")
            span = _json_span(next(tokens), tokens)
        for depth, key in enumerate(keys):
            if key not in span.members:
                return span, depth
            span = span.members[key]
        return span, len(keys)


def _json_span(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Span:
    span = _Span(first.start(), first.start(), first.end())
    if first[0] in ("{", "["):
        while (token := next(tokens))[0] not in ("}", "]"):
            member = span.members[token[0].strip("\"'")] = _json_span(
                next(tokens) if first[0] == "{" else token, tokens
            )
            member.start = token.start()
        span.end = token.end()
    return span


def _yaml_span(node: yaml.Node, depth: int) -> _Span:
    span = _Span(node.start_mark.index, node.start_mark.index, node.end_mark.index)
    if depth and isinstance(node, yaml.CollectionNode):
        for name, value in node.value if isinstance(node, yaml.MappingNode) else zip(*[node.value] * 2, strict=True):
            member = span.members[name.value if isinstance(name.value, str) else ""] = _yaml_span(value, depth - 1)
            member.start = name.start_mark.index
    return span


def _at(settings: Any, keys: Keys) -> Any:  # noqa: ANN401 (JSON)
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _plain(value: object) -> object:
    """In YAML a collection that loses its last member becomes null."""
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()} or None
    return None if value == [] else value


def _line_start(text: str, place: int) -> int:
    return text.rfind("\n", 0, place) + 1


def _line_end(text: str, place: int) -> int:
    return text.find("\n", place) + 1 or len(text)
