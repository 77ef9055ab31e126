"""Which rules could go, and the patch that takes them out. It only deletes, so it puts no one's words anywhere."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Literal

from neonsoul.core.outline import BULLET
from neonsoul.core.redact import redact
from neonsoul.soul.check.files import RuleFile
from neonsoul.soul.check.matching import Matched, Matches
from neonsoul.sources.source import read_bytes
from neonsoul.store.workspace import Workspace

Reason = Literal["contradicted", "repeated"]
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NO_NEWLINE = "\n\\ No newline at end of file\n"


def spare_rules(matches: Matches, is_newer: Callable[[Matched], bool]) -> dict[Matched, Reason]:
    """`is_newer` says whether a contradicted rule may have been written after the words that go against it."""
    spare: dict[Matched, Reason] = {
        one: "contradicted" for one in matches.rules if one.is_overruled and _can_go(one) and not is_newer(one)
    }
    kept = set()
    for first, second in matches.repeated:
        if first in spare or first.against or second in kept or not _can_go(second):
            continue
        if _stands_in_for(first, second):
            spare.setdefault(second, "repeated")
            kept.add(first)
    return {one: spare[one] for one in matches.rules if one in spare}


def _stands_in_for(kept: Matched, copy: Matched) -> bool:
    """Whether it applies wherever the copy does, and reaches every host and every teammate that the copy does."""
    if not kept.rule.scope <= copy.rule.scope or not copy.file.loaded_by(copy.rule) <= kept.file.loaded_by(kept.rule):
        return False
    if kept.file is copy.file:
        return True
    for_other_hosts = copy.file.path.name == "AGENTS.md" or not copy.file.hosts
    return not for_other_hosts and (copy.file.private or not kept.file.private)


def _can_go(one: Matched) -> bool:
    """Not if other lines hang on it."""
    rule, lines = one.rule, one.file.text.split("\n")
    if (
        rule.generated
        or rule.level
        or one.file.memory
        or not one.file.wanted
        or rule.text.rstrip("*_").endswith((":", "："))
    ):
        return False
    first, after = lines[rule.line - 1], next(filter(str.strip, lines[rule.end_line :]), "")
    if any(mark in line for line in lines[rule.line - 1 : rule.end_line] for mark in ("<!--", "-->")):
        return False
    if _indent(after) > _indent(first):
        return False
    follows = lines[rule.end_line : rule.end_line + 1] == [after]
    return not (follows and BULLET.match(after.lstrip()) and not BULLET.match(first.lstrip()))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def patch_for(workspace: Workspace, spare: Mapping[Matched, Reason], warnings: list[str]) -> str:
    """For `git apply` or `patch -p1`, run in the workspace."""
    parts = []
    for file in {one.file.name: one.file for one in spare}.values():
        numbers = {n for one in spare if one.file is file for n in range(one.rule.line, one.rule.end_line + 1)}
        try:
            parts.append("".join(_diff(workspace, file, numbers)))
        except ValueError as error:
            warnings.append(f"the patch leaves out {file.name}, as {error}; edit it by hand")
    return "".join(parts)


def _diff(workspace: Workspace, file: RuleFile, numbers: set[int]) -> Iterator[str]:
    if not workspace.holds(file.path):
        raise ValueError("it is outside the workspace")
    try:
        text = read_bytes(file.path).decode()
    except UnicodeDecodeError:
        raise ValueError("it is not in UTF-8") from None
    if text.removeprefix("\ufeff").replace("\r\n", "\n") != file.text or not file.name.isprintable():
        raise ValueError("a patch can't hold its name or its lines as they are")
    old, safe = _LINE.findall(text), set(_LINE.findall(redact(text)))
    new: list[str] = []
    for number, line in enumerate(old, 1):
        doubles_a_gap = number - 1 in numbers and not line.strip() and not (new and new[-1].strip())
        if number not in numbers and not doubles_a_gap:
            new.append(line)
    tab = "\t" if " " in file.name else ""  # it tells `patch` where the name ends
    yield f"--- a/{file.name}{tab}\n+++ b/{file.name}{tab}\n"
    for line in list(difflib.unified_diff(old, new))[2:]:
        if not line.startswith("@@") and line[1:] not in safe:
            raise ValueError("the patch would show a secret")
        yield line if line.endswith("\n") else line + _NO_NEWLINE
