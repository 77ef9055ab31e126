"""Which project the headings of a block name. `## Project: KEY` is ours, and people write it in many ways."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from neonsoul.core import outline
from neonsoul.core.markup import plain
from neonsoul.core.outline import Heading
from neonsoul.memory.persona.projects import plain_name
from neonsoul.memory.persona.reading import legible, outlined

_WORD = (
    "(?:project|repo|repository|projekt|projet|proyecto|projeto|progetto|проект|项目|項目|專案|プロジェクト|프로젝트)"
)
_OPENING = rf"\W*(?:(?:only|for|in|the) )*{_WORD}"
_QUOTED = r"[`\"'“«(\[][^`\"'”»)\]]+[`\"'”»)\]]"
# "Project notes" names no project. So with no mark between them, the name must be quoted or be no ordinary word.
_NO_WORD = rf"{_QUOTED}|(?![\w-]*-(?:specific|wide|level|related)\b)\S*(?:\w[-_./]\w|[^\W\d]\d|(?-i:[a-z][A-Z]))\S*"
_TITLES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_OPENING}(?: ?[:：=/|–—]| --?| ->|- ) *(.*)",
        rf"{_OPENING} ({_NO_WORD})(?: .*)?",
        rf"(?:(?:only|for|in|the) )*({_NO_WORD}) {_WORD}(?: only)?:?",
        rf"(.+) \({_WORD}\)",
    )
]
_LIST_OF_PROJECTS = re.compile(r"\W*(?:(?:my|by|per)[ -])?(?:projects|repos|repositories)\W*", re.IGNORECASE)
_AFTER_NAME = re.compile(
    r" [-–—|(].*|[,，:：（].*| (?:only|notes|rules|decisions|preferences|conventions)$", re.IGNORECASE
)
# A heading that is indented or lacks its space, and a line that only names a project.
_LOOSE_HEADING = re.compile(rf"^ {{0,3}}(#{{1,6}})\t*(?= *\**{_WORD})", re.IGNORECASE | re.MULTILINE)
_LABEL = re.compile(rf"^(?=[*_]*{_WORD}[*_]* ?[:：–—-][*_]* *\S+[ \r]*$)", re.IGNORECASE | re.MULTILINE)


def with_headings(text: str) -> str:
    """Each line keeps its number."""
    return _LABEL.sub("###### ", _LOOSE_HEADING.sub(r"\1 ", text))


@lru_cache(64)
def project_in(title: str) -> str:
    """Empty if the title names none."""
    title = plain(title[:300]).rstrip("# ")
    match = next(filter(None, (pattern.fullmatch(title) for pattern in _TITLES)), None)
    return _key_in(match[1]) if match else ""


@lru_cache(64)
def project_over(headings: tuple[Heading, ...]) -> str:
    """The nearest one that is named, at any level. Each heading right under "Projects" names one."""
    project, listed = "", False
    for heading in headings:
        project = project_in(heading.title) or (_key_in(plain(heading.title)) if listed else project)
        listed = bool(_LIST_OF_PROJECTS.fullmatch(heading.title))
    return project


def projects_by_line(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The index of each heading, with the project that holds from there on."""
    above: tuple[Heading, ...] = ()
    for index, heading in outline.headings(with_headings(outlined(legible("\n".join(lines)))).split("\n")):
        above = (*(one for one in above if one.level < heading.level), heading)
        yield index, project_over(above)


def _key_in(name: str) -> str:
    """Of a path or an address, its last part. Of a name with a remark after it, the name."""
    first = name.partition(" ")[0].rstrip(",:")
    name = first if re.search(r"\w[-_/\\]\w", first) else _AFTER_NAME.sub("", name)
    return plain_name(re.split(r"[/\\]", name.strip("`\"' ").rstrip("/\\"))[-1].removesuffix(".git"))
