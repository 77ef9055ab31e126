"""Replacing secrets with `[redacted]` before anything else sees the text. Line numbers are kept."""

from collections.abc import Iterable
from typing import Any

from neonsoul.core.text import REDACTED

RULES_VERSION = "3"  # raised when the rules or weights widen, so that what was stored under the old ones is cleaned
_MOST_PASSES = 8


def redact(text: str) -> str:
    """Redacting the result again changes nothing."""
    from neonsoul.core.redact.model import secrets_in_prose  # a hook that has no text compiles no pattern

    for _ in range(_MOST_PASSES):  # a redaction changes what stands near the other values
        exact = redact_by_rules(text)
        if (cleaned := replaced(exact, secrets_in_prose(exact))) == text:
            break
        text = cleaned
    return text


def redact_by_rules(text: str) -> str:
    """The text as the model gets it."""
    from neonsoul.core.redact import issued, syntax

    text = replaced(text, syntax.secrets_in_syntax(text))
    return replaced(text, issued.issued_keys(text))


def replaced(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Spans may overlap and cross lines."""
    pieces, end = [], 0
    for start, stop in sorted(spans):
        if start >= end:
            pieces += [text[end:start], REDACTED]
        pieces.append("\n" * text.count("\n", max(start, end), stop))
        end = max(end, stop)
    return "".join(pieces) + text[end:]


def redact_json(value: Any) -> Any:  # noqa: ANN401
    """A copy of plain JSON with every text redacted. A key such as "password" counts as a word before its value."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [redact_json(item) for item in value]
    if isinstance(value, dict):
        return {redact(key): _redact_field(key, item) for key, item in value.items()}
    return value


def _redact_field(key: str, value: object) -> object:
    if isinstance(value, str):
        opening = f'"{key}": "'
        field = redact(f'{opening}{value}"')
        if field.startswith(opening) and field.endswith('"'):
            value = field[len(opening) : -1]
    return redact_json(value)
