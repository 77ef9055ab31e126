"""Replacing secrets with `[redacted]` before anything else sees the text. Line numbers are kept."""

from typing import Any

RULES_VERSION = "2"  # raised when the rules widen, so that what was stored under the old ones is cleaned


def redact(text: str) -> str:
    """Redacting the result again changes nothing."""
    from neonsoul.sources.redact.finding import without_secrets  # a hook that has no text compiles no pattern

    return without_secrets(text)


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
