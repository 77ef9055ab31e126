"""The two jobs: checking a pull request, and proposing a regenerated soul."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.markup import inert
from neonsoul.core.state import alias_of
from neonsoul.hosts.forge import TOKEN_VARIABLE, ForgeError, git_credentials, this_forge
from neonsoul.reports.comment import render_comment
from neonsoul.reports.comparison import compare
from neonsoul.reports.permalinks import find_site
from neonsoul.soul.findings import Verification
from neonsoul.soul.snapshot import stored_state
from neonsoul.soul.verify import verify, verify_change
from neonsoul.sources.privacy import private_among
from neonsoul.store.git import Git
from neonsoul.store.workspace import DECISIONS, FOLDER, REPORT, SOURCES, STATE, Workspace

BRANCH = "neon-soul/regenerate"
_TITLE = "Regenerate the soul"
_EMAIL = "neon-soul@noreply.invalid"
_AUTHOR = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "neon-soul"), ("EMAIL", _EMAIL))
}


@dataclass(frozen=True)
class Checked:
    verified: Verification | None  # None when the repository has no soul yet
    report: str
    delivery: str


def check(workspace: Workspace) -> Checked:
    forge, git = this_forge(), Git.needed(workspace.root, "check the repository out first")
    pull = forge.pull_request()
    base = pull.base if pull else None
    verified = verify_change(workspace, git, base)
    verified = _without_private_names(workspace, verified)
    if verified.ok and not (workspace.folder / STATE).exists():
        return Checked(None, "", "This workspace has no soul yet, so there is nothing to verify.")
    head = pull.head if pull and git.commit_of(pull.head) else "HEAD"
    try:
        report = render_comment(compare(workspace, base), git, find_site(git), verified, head)
    except WorkspaceError as error:  # an earlier comment must not go on saying that all is well
        cause = str(error) if verified.ok else f"{verified.problems[0].file}: {verified.problems[0].message}"
        report = f"## Soul report\n\n❌ **No report could be made.** {inert(cause)}\n"
    _summarise(report)
    if pull is None or pull.from_fork or not forge.api.token:
        why = "no pull request" if pull is None else "a fork's pull request" if pull.from_fork else "no token"
        return Checked(verified, report, f"No comment was posted ({why}); the report is in the job's summary.")
    marker = f"<!-- neon-soul report {git.text('rev-parse', '--show-prefix').encode().hex()} -->\n"
    try:
        own = {number: body for number, body in forge.own_comments(pull.number) if body.startswith(marker)}
        if (marker + report).strip() not in map(str.strip, own.values()):
            forge.comment(pull.number, next(iter(own), None), marker + report)
    except ForgeError as error:  # a read-only token, as Dependabot's is, must not fail a sound soul
        return Checked(verified, report, f"No comment was posted ({error}); the report is in the job's summary.")
    return Checked(verified, report, "The report comment is current.")


def _without_private_names(workspace: Workspace, verified: Verification) -> Verification:
    """A job may run on a machine that has the private sources, and its findings are posted."""
    private = private_among(workspace, (problem.file for problem in verified.problems if problem.kind != "edited"))
    hidden = "a private source has changed; run `neon-soul synthesize`"
    problems = [
        replace(p, file=alias_of(p.file), message=hidden) if p.file in private else p for p in verified.problems
    ]
    return replace(verified, problems=problems)


def propose(workspace: Workspace) -> str:
    """Push what `synthesize` left in the checkout to our branch, with one pull request. Returns what was done."""
    forge, git = this_forge(), Git.needed(workspace.root, "check the repository out first")
    if not forge.api.token:
        raise ForgeError(f"{TOKEN_VARIABLE} is not set; give the job a token that may push and open pull requests")
    branch = f"{BRANCH}-{git.text('rev-parse', '--show-prefix')}".replace(" ", "-").rstrip("/-")
    if forge.branch == branch:
        return "This is the regenerated branch itself, so nothing is proposed."
    verified = verify(workspace)
    if not verified.ok:
        first = verified.problems[0]
        raise WorkspaceError(f"the regenerated soul fails verification at {first.file}:{first.line}: {first.message}")
    credentials, number = git_credentials(forge), forge.open_from(branch)
    pushed = git.text("ls-remote", forge.remote, f"refs/heads/{branch}", env=credentials).partition("\t")[0]
    if pushed:
        git.run("fetch", "--quiet", "--no-tags", forge.remote, f"refs/heads/{branch}", env=credentials)
        if number and set(git.text("log", "--format=%ae", f"HEAD..{pushed}").split()) - {_EMAIL}:
            return f"Someone has added commits to {branch}, so it is left alone until its pull request is closed."
    if not (tree := _regenerated_tree(workspace, git)):
        if number:
            forge.close(number)
        return "The soul is up to date." + " Its pull request was closed." * bool(number)
    commit = pushed
    if not pushed or git.text("show", "-s", "--format=%T %P", pushed) != f"{tree} {git.commit_of('HEAD')}":
        commit = git.text("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", _TITLE, tree, env=_AUTHOR)
        lease = f"--force-with-lease=refs/heads/{branch}:{pushed}"
        git.run("push", "--quiet", "--no-verify", lease, forge.remote, f"{commit}:refs/heads/{branch}", env=credentials)
    report = render_comment(compare(workspace, "HEAD"), git, find_site(git), verified)
    _summarise(report)
    return f"Proposed {commit[:8]} in {forge.propose(number, branch, _TITLE, report)}"


def _regenerated_tree(workspace: Workspace, git: Git) -> str | None:
    """HEAD's tree with our files as they are now. None if no evidence changed, as noise needs no review."""
    output = stored_state(workspace).saved.output
    telling = [output, f"{FOLDER}/{STATE}"]
    names = [*telling, *(f"{FOLDER}/{name}" for name in (SOURCES, REPORT, ".gitignore"))]
    names += git.names("ls-files", "-z", DECISIONS)  # a run may take words out of them
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git.run("read-tree", "HEAD", env=index)
        git.run("update-index", "--add", "--remove", "--", *names, env=index)
        changed = git.text("diff-index", "--cached", "--name-only", "HEAD", "--", *telling, env=index)
        return git.text("write-tree", env=index) if changed else None


def _summarise(report: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(report)
