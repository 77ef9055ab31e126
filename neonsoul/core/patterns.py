"""Matching file names by gitignore's rules."""

import re
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_WINDOWS_SEPARATOR = re.compile(r"\\(?=\w|$)")


def matches(patterns: tuple[str, ...], name: str) -> bool:
    """As in git, nothing inside a matching folder can be let back in."""
    *folders, _ = accumulate(name.split("/"), lambda folder, part: f"{folder}/{part}")
    return any(_matches_folder(patterns, folder) for folder in folders) or compiled(patterns).match_file(name)


@cache
def _matches_folder(patterns: tuple[str, ...], folder: str) -> bool:
    return compiled(patterns).match_file(f"{folder}/")


@cache
def compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    """People also write `./memory` and `memory\\private`, which git would match with nothing."""
    from pathspec import GitIgnoreSpec

    lines = (re.sub(r"^(!?)\./", r"\1/", _WINDOWS_SEPARATOR.sub("/", pattern)) for pattern in patterns)
    return GitIgnoreSpec.from_lines(lines)
