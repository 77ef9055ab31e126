"""`neon-soul verify`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from neonsoul import api
from neonsoul.cli.shared import json_option, print_json, print_lines, workspace_option
from neonsoul.core.text import counted, one_line
from neonsoul.soul.findings import Verification
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace


@click.command()
@workspace_option
@click.option("--fix", is_flag=True, help="Re-anchor lines that only moved.")
@click.option("--staged", is_flag=True, help="Verify what is staged in git, as a pre-commit hook must.")
@click.option("--annotations", is_flag=True, help="Print each problem as a GitHub Actions annotation too.")
@json_option
def verify(workspace: Path | None, fix: bool, staged: bool, annotations: bool, as_json: bool) -> None:
    """Prove, with no model, that SOUL.md still follows from the memory."""
    if fix and staged:
        raise click.UsageError("--fix changes the working files, so it can't go with --staged")
    with api.opened(workspace) as opened:
        from neonsoul.hosts.pre_commit import verify_staged

        found = verify_staged(opened) if staged else api.verify(opened.root, fix=fix)
    if annotations:
        print_lines(annotate(found, opened), err=as_json)
    if as_json:
        print_json(found)
    else:
        print_lines(describe(found))
        moved = sum(problem.kind == "moved" for problem in found.problems)
        asking = moved and not staged and sys.stdin.isatty() and sys.stdout.isatty()
        if asking and click.confirm(f"Re-anchor {counted(moved, 'moved line')} now?"):
            print_lines(describe(found := api.verify(opened.root, fix=True)))
    raise SystemExit(not found.ok)


def describe(found: Verification) -> Iterator[str]:
    if found.reanchored:
        yield f"Re-anchored {counted(found.reanchored, 'moved line')}."
    yield from (one_line(f"{p.file}:{p.line}: {p.kind}: {p.message}") for p in found.problems)
    if found.ok:
        said = f"{counted(found.instructions, 'instruction')} and {counted(found.axioms, 'axiom')}"
        yield f"Verified: {said}, {counted(found.lines_checked, 'cited line')} read again."
    else:
        yield f"Verification failed: {counted(len(found.problems), 'problem')}."
    if found.unverified:
        yield "These rest on private or archived evidence that can't be read here:"
    for axiom in found.unverified:
        yield f"  {one_line(axiom.id)}  {one_line(axiom.text)}"
        needed = "stands without" if axiom.stands_without else "needs"
        yield f"      {needed} {one_line(', '.join(axiom.unread))}"
    if found.changed_files:
        yield f"Not judged yet: new text in {counted(len(found.changed_files), 'file')}. That is no failure."


def annotate(found: Verification, workspace: Workspace) -> Iterator[str]:
    """Workflow commands, whose paths are relative to the repository."""
    git = Git.around(workspace.root)
    prefix = git.text("rev-parse", "--show-prefix") if git else ""
    for problem in found.problems:
        file = _data(prefix + problem.file).replace(":", "%3A").replace(",", "%2C")
        yield f"::error file={file},line={problem.line},title=neon-soul {problem.kind}::{_data(problem.message)}"
    for axiom in found.unverified:
        level = "notice" if axiom.stands_without else "warning"
        yield f"::{level} title=neon-soul::{_data(f'{axiom.id} rests on evidence that was not read: {axiom.text}')}"


def _data(text: str) -> str:
    return one_line(text).replace("%", "%25").replace("##[", "## [")
