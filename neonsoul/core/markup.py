"""Keeping other people's text plain text in Markdown."""

import re

from neonsoul.core.text import one_line

_SPECIAL = re.compile(r"[\\`*\[\]<|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=-]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])|&lt;")
# What GitHub or GitLab would turn into a mention, a reference, a link, an emoji or a quick action, escaped or not.
_LIVE = re.compile(r"@|[#!%&^~$][\w\"]|://|www\.|^/|:[\w+-]+:|\bGH-\d|\b[A-Z]+-\d|\b[0-9a-f]{7,}\b", re.IGNORECASE)
_EMPHASIS = re.compile(
    r"\*\*|(?<!\w)__|__(?!\w)|(?<![\w*])[*_](?=\w)(?=[^*_]*\w[.!?]?[*_](?!\w))|(?<=[\w.!?])[*_](?!\S)"
)
_LINK = re.compile(r"\[([^\]\n]*)\]\([^)\s]*\)")


def plain(text: str) -> str:
    """Without Markdown's emphasis and link targets. What is in backticks stays as it is."""
    parts = re.split(r"(`[^`]*`)", text)
    return one_line("".join(p if p.startswith("`") else _EMPHASIS.sub("", _LINK.sub(r"\1", p)) for p in parts))


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: "&lt;" if match[0] == "<" else f"\\{match[0]}", one_line(text))


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: match[1] or "<", text)


def code(text: str) -> str:
    """The text as a code span, whatever backticks it holds."""
    text = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def inert(text: str) -> str:
    """Escaped for a forge's comment. Only a code span stops a forge from acting on a word."""
    runs = re.split(r"([!-~]+)", one_line(text))
    return "".join(code(run) if _LIVE.search(run) else escape(run) if i % 2 else run for i, run in enumerate(runs))
