"""Hosts of which only the standing instructions are known, and not the memory."""

import re
from pathlib import Path

from neonsoul.sources.hosts.profile import Loading, any_exists, from_git_root, front_matter


def _gemini_loads(root: Path) -> list[Path]:
    return [folder / "GEMINI.md" for folder in (Path.home() / ".gemini", *from_git_root(root))]


def _cursor_loads(root: Path) -> list[Path]:
    rules = sorted(root.glob(".cursor/rules/**/*.mdc"))
    always = [path for path in rules if re.search(r"(?m)^alwaysApply: *true\b", front_matter(path))]
    return [*always, root / "AGENTS.md", root / ".cursorrules"]


OTHER_HOSTS = {
    "Gemini CLI": Loading(
        files=_gemini_loads,
        is_used=lambda root: any_exists(Path.home(), ".gemini") or any_exists(root, "GEMINI.md", ".gemini"),
        rule_files=("GEMINI.md",),
        import_depth=5,
    ),
    "Cursor": Loading(
        files=_cursor_loads,
        is_used=lambda root: any_exists(Path.home(), ".cursor") or any_exists(root, ".cursor", ".cursorrules"),
        rule_files=(".cursor/rules/soul.mdc",),
    ),
}
