"""The Jinja environment for Markdown, in which other people's text stays text."""

import posixpath
import re
from functools import cache
from urllib.parse import quote

import jinja2

from neonsoul.core.text import one_line

_SPECIAL = re.compile(r"[\\`*\[\]<|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=-]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: "&lt;" if match[0] == "<" else f"\\{match[0]}", one_line(text))


def href(file: str, origin: str) -> str:
    """A link from one file to another, both named relative to the workspace or both absolute."""
    return quote(posixpath.relpath(file, posixpath.dirname(origin) or "."))


def fragment(line: int, end_line: int) -> str:
    return f"#L{line}" + (f"-L{end_line}" if end_line > line else "")


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("neonsoul.render"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["md"] = escape
    return environment
