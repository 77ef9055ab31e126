"""The two CI jobs: checking a pull request, and proposing a regenerated soul."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from neonsoul.api.opening import in_workspace
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.markup import inert
from neonsoul.core.state import Reach, alias_of
from neonsoul.core.text import one_line
from neonsoul.hosts.forge import TOKEN_VARIABLE, Forge, ForgeError, PullRequest, git_credentials, this_forge
from neonsoul.reports.comment import find_site, render_comment
from neonsoul.reports.comparison import compare
from neonsoul.soul.result import Verification
from neonsoul.soul.snapshot import stored_state
from neonsoul.soul.verify import verify, verify_change
from neonsoul.sources.discover import private_among
from neonsoul.store.git import Git
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import DECISIONS, FOLDER, PROVENANCE_FILE, SOURCES, STATE, Workspace

BRANCH = "neon-soul/regenerate"
_TITLE = "Regenerate the soul"
_EMAIL = "neon-soul@noreply.invalid"
_AUTHOR = {"GIT_AUTHOR_NAME": "neon-soul", "GIT_AUTHOR_EMAIL": _EMAIL}
_AUTHOR |= {"GIT_COMMITTER_NAME": "neon-soul", "GIT_COMMITTER_EMAIL": _EMAIL}


@in_workspace
def check(workspace: Workspace, report_file: Path | None) -> tuple[Verification | None, str]:
    """The verdict, which is None if the repository has no soul yet, and a sentence on where the report went."""
    forge, git = this_forge(), Git.needed(workspace.root, "check the repository out first")
    pull = forge.pull_request()
    base = (git.text("merge-base", pull.base, "HEAD", ok=(0, 1, 128)) or pull.base) if pull else None
    verified = _without_private_names(workspace, verify_change(workspace, git, base))
    if verified.ok and not (workspace.folder / STATE).exists():
        _save("", report_file)
        return None, "This workspace has no soul yet, so there is nothing to verify."
    head = pull.head if pull and git.commit_of(pull.head) else "HEAD"
    try:
        report = render_comment(compare(workspace, base), git, find_site(git), verified, head)
    except WorkspaceError as error:  # an earlier comment must not go on saying that all is well
        cause = str(error) if verified.ok else f"{verified.problems[0].file}: {verified.problems[0].message}"
        report = f"## Soul report\n\n❌ **No report could be made.** {inert(cause)}\n"
    _save(report, report_file)
    return verified, _post(report, forge, pull, git)


def _post(report: str, forge: Forge, pull: PullRequest | None, git: Git) -> str:
    """Post or update this workspace's one comment on the pull request."""
    if pull is None or pull.number is None or pull.from_fork or not forge.api.token:
        why = (
            "a fork's pull request" if pull and pull.from_fork else "no pull request" if forge.api.token else "no token"
        )
        return f"No comment was posted ({why}); the report is in the job's summary."
    marker = f"<!-- neon-soul report {git.text('rev-parse', '--show-prefix').encode().hex()} -->\n"
    try:
        own = {number: body for number, body in forge.own_comments(pull.number) if body.startswith(marker)}
        if (marker + report).strip() not in map(str.strip, own.values()):
            forge.comment(pull.number, next(iter(own), None), marker + report)
    except ForgeError as error:  # a read-only token, as Dependabot's is, must not fail a sound soul
        return f"No comment was posted ({error}); the report is in the job's summary."
    return "The report comment is current."


def _without_private_names(workspace: Workspace, verified: Verification) -> Verification:
    """A job may run on a machine that has the private sources, and its findings are posted."""
    private = private_among(workspace, (problem.file for problem in verified.problems if problem.kind != "edited"))
    hidden = "a private source has changed; run `neon-soul synthesize`"
    problems = [
        replace(p, file=alias_of(p.file), message=hidden) if p.file in private else p for p in verified.problems
    ]
    return replace(verified, problems=problems)


@in_workspace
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
            return "The soul is up to date. Its pull request was closed."
        return "The soul is up to date."
    commit = pushed
    if not pushed or git.text("show", "-s", "--format=%T %P", pushed) != f"{tree} {git.commit_of('HEAD')}":
        commit = git.text("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", _TITLE, tree, env=_AUTHOR)
        lease = f"--force-with-lease=refs/heads/{branch}:{pushed}"
        git.run("push", "--quiet", "--no-verify", lease, forge.remote, f"{commit}:refs/heads/{branch}", env=credentials)
    report = render_comment(compare(workspace, "HEAD"), git, find_site(git), verified)
    _save(report)
    return f"Proposed {commit[:8]} in {forge.propose(number, branch, _TITLE, report)}"


def _regenerated_tree(workspace: Workspace, git: Git) -> str | None:
    """HEAD's tree with our files as they are now. None if no evidence changed, as noise needs no review."""
    state = stored_state(workspace)
    outputs = [state.saved.output, *(file.file for file in state.also if file.reach is Reach.SHARED)]
    edited = git.names("diff", "-z", "--name-only", "--relative", "--no-renames", "HEAD")
    outputs += [name for name in edited if _has_lost_the_soul(workspace, git, name)]
    telling = [*outputs, f"{FOLDER}/{STATE}"]
    names = [*telling, *(f"{FOLDER}/{name}" for name in (SOURCES, PROVENANCE_FILE, ".gitignore"))]
    names += git.names("ls-files", "-z", DECISIONS)  # a run may take words out of them
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git.run("read-tree", "HEAD", env=index)
        git.run("update-index", "--add", "--remove", "--", *names, env=index)
        changed = git.text("diff-index", "--cached", "--name-only", "HEAD", "--", *telling, env=index)
        return git.text("write-tree", env=index) if changed else None


def _has_lost_the_soul(workspace: Workspace, git: Git, name: str) -> bool:
    had = SoulFile.parse(git.read("HEAD", name) or b"").generated
    return bool(had) and not SoulFile.read(workspace.path(name)).generated


def _save(report: str, file: Path | None = None) -> None:
    """To the step's summary on GitHub, and to the file if one is named."""
    if report and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(report)
    if file:
        file.unlink(missing_ok=True)  # the checkout may have a link of that name
        file.write_text(report, encoding="utf-8")


@in_workspace
def annotations(workspace: Workspace, verified: Verification) -> Iterator[str]:
    """The problems as GitHub's workflow commands, whose paths are relative to the repository."""
    git = Git.around(workspace.root)
    prefix = git.text("rev-parse", "--show-prefix") if git else ""
    for problem in verified.problems:
        file = _escaped(prefix + problem.file).replace(":", "%3A").replace(",", "%2C")
        yield f"::error file={file},line={problem.line},title=neon-soul {problem.kind}::{_escaped(problem.message)}"
    for axiom in verified.unverified:
        level = "notice" if axiom.stands_without else "warning"
        yield f"::{level} title=neon-soul::{_escaped(f'{axiom.id} rests on evidence that was not read: {axiom.text}')}"


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25").replace("##[", "## [")
