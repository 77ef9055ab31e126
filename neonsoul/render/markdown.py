"""Links, and the Jinja environment in which other people's text stays text."""

import posixpath
from functools import cache
from urllib.parse import quote

import jinja2

from neonsoul.core.markup import code, escape, inert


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
        autoescape=jinja2.select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"md": escape, "inert": inert, "code": code}
    return environment
