"""Writing a report to a file, where it costs no note and gives nothing private away."""

import os
from pathlib import Path

from neonsoul.core.errors import WorkspaceError
from neonsoul.sources.discover import ignored_by_git
from neonsoul.store.atomic import write_atomically
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace

_REPORT_STARTS = (b"## Soul report", b"<!doctype html>", b"flowchart LR", b"<?xml", b'{\n  "base":')


def save(workspace: Workspace, output: Path, report: str, *, private: bool) -> None:
    """Inside the workspace it overwrites only an earlier report, so that a slip can't cost a note or SOUL.md."""
    if output.is_file() and workspace.holds(output) and not output.read_bytes().startswith(_REPORT_STARTS):
        raise WorkspaceError(f"{output} is in the workspace and is no report; give --output another file")
    if not output.parent.is_dir():
        raise WorkspaceError(f"{output.parent} is not a folder; make it, or give --output another file")
    if not private:
        output.write_bytes(report.encode())
        return
    path = Path(os.path.realpath(output))
    if path.exists() and not path.is_file():
        raise WorkspaceError(f"{output} is not a regular file, so it can't be kept private; give --output another")
    if _git_would_take(workspace, path):
        raise WorkspaceError(
            f"git would take {output}, and it would quote private sources; "
            "give --output a file that git ignores, or one outside the workspace and any repository"
        )
    write_atomically(path, report.encode(), private=True)


def _git_would_take(workspace: Workspace, path: Path) -> bool:
    """A workspace that is no repository yet may become one."""
    if git := Git.around(path.parent):
        return not git.ignored([path.name])
    return workspace.holds(path) and not ignored_by_git(workspace, [workspace.name(path)], if_unknown=False)
