"""Which project the headings of a block name. `## Project: KEY` is ours, and people write it in many ways."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from neonsoul.core import outline
from neonsoul.core.markup import plain
from neonsoul.core.outline import Heading
from neonsoul.memory.persona.projects import plain_name
from neonsoul.memory.persona.reading import legible, outlined

# Every hook loads this, so a pattern is compiled only for a line that has one of these words and is not ours.
_WORDS = ("project", "repo", "repository", "projekt", "projet", "proyecto", "projeto", "progetto", "проект")
_WORDS_OF_CJK = ("项目", "項目", "專案", "プロジェクト", "프로젝트")
_WORD = f"(?:{'|'.join((*_WORDS, *_WORDS_OF_CJK))})"
_OURS = re.compile(r"Project: ([a-z0-9-]+)")
_OPENING = rf"\W*(?:(?:only|for|in|the) )*{_WORD}"
_QUOTED = r"[`\"'“«(\[][^`\"'”»)\]]+[`\"'”»)\]]"
# "Project notes" names no project. So with no mark between them, the name must be quoted or be no ordinary word.
_NO_WORD = rf"{_QUOTED}|(?![\w-]*-(?:specific|wide|level|related)\b)\S*(?:\w[-_./]\w|[^\W\d]\d|(?-i:[a-z][A-Z]))\S*"
_TITLES = (
    rf"{_OPENING}(?: ?[:：=/|–—]| --?| ->|- ) *(.*)",
    rf"{_OPENING} ({_NO_WORD})(?: .*)?",
    rf"(?:(?:only|for|in|the) )*({_NO_WORD}) {_WORD}(?: only)?:?",
    rf"(.+) \({_WORD}\)",
)
_LIST_OF_PROJECTS = re.compile(r"\W*(?:(?:my|by|per)[ -])?(?:projects|repos|repositories)\W*")
_AFTER_NAME = r"(?i) [-–—|(].*|[,，:：（].*| (?:only|notes|rules|decisions|preferences|conventions)$"
_LOOSE_HEADING = rf"(?i)^ {{0,3}}(#{{1,6}})\t*(?= *\**{_WORD})"  # it is indented, or lacks its space
_LABEL = rf"(?i)^(?=[*_]*{_WORD}[*_]* ?[:：–—-][*_]* *\S+\s*$)"  # a line that only names a project


def with_headings(text: str) -> str:
    """Each line keeps its number."""
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if not line.startswith(("- ", "# ", "## ")) and _has_word(line):
            lines[number] = re.sub(_LABEL, "###### ", re.sub(_LOOSE_HEADING, r"\1 ", line))
    return "\n".join(lines)


@lru_cache(64)
def project_in(title: str) -> str:
    """Empty if the title names none."""
    if ours := _OURS.fullmatch(title):
        return plain_name(ours[1])
    title = plain(title[:300]).rstrip("# ")
    matches = (re.fullmatch(pattern, title, re.IGNORECASE) for pattern in _TITLES if _has_word(title))
    return next((_key_in(match[1]) for match in matches if match), "")


@lru_cache(64)
def project_over(headings: tuple[Heading, ...]) -> str:
    """The nearest one that is named, at any level. Each heading right under "Projects" names one."""
    project, listed = "", False
    for heading in headings:
        project = project_in(heading.title) or (_key_in(plain(heading.title)) if listed else project)
        listed = bool(_LIST_OF_PROJECTS.fullmatch(heading.title.lower()))
    return project


def projects_by_line(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The index of each heading, with the project that holds from there on."""
    above: tuple[Heading, ...] = ()
    for index, heading in outline.headings(with_headings(outlined(legible("\n".join(lines)))).split("\n")):
        above = (*(one for one in above if one.level < heading.level), heading)
        yield index, project_over(above)


def _has_word(text: str) -> bool:
    return any(word in text.lower() for word in (*_WORDS, *_WORDS_OF_CJK))


def _key_in(name: str) -> str:
    """Of a path or an address, its last part. Of a name with a remark after it, the name."""
    first = name.partition(" ")[0].rstrip(",:")
    name = first if re.search(r"\w[-_/\\]\w", first) else re.sub(_AFTER_NAME, "", name)
    return plain_name(re.split(r"[/\\]", name.strip("`\"' ").rstrip("/\\"))[-1].removesuffix(".git"))
