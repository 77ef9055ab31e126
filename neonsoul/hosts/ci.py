"""CI: the files that `init` writes into a user's repository, and the two jobs that those files run."""

import json
import os
import re
import shlex
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import jinja2
from msgspec.structs import replace

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.markup import inert
from neonsoul.core.state import AGENT, LOCAL, alias_of
from neonsoul.hosts.forge import TOKEN_VARIABLE, ForgeError, git_credentials, this_forge
from neonsoul.reports.comment import render_comment
from neonsoul.reports.comparison import compare
from neonsoul.reports.permalinks import find_site
from neonsoul.soul.findings import Verification
from neonsoul.soul.snapshot import stored_state
from neonsoul.soul.verify import verify, verify_change
from neonsoul.sources.privacy import private_among
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.git import Git
from neonsoul.store.workspace import DECISIONS, FOLDER, REPORT, SOURCES, STATE, Workspace

_PACKAGE = Path(__file__).parents[1]
_PLAIN = re.compile(r"[\w./@:+=#~ -]+")  # nothing that YAML, a shell or a workflow's expression would act on
_GITLAB = ".gitlab/neon-soul.yml"
_INCLUDE = f"include:\n  - local: {_GITLAB}\n"
_STEPS = {
    "github": [
        "In the repository's settings, under Actions, allow workflows to create pull requests.",
        "Check that {branch} is the default branch; the workflow regenerates only there.",
    ],
    "gitlab": [
        "Add a masked, protected variable NEON_SOUL_PUSH_TOKEN: a project token, Developer role, scope api.",
        "For comments, add a masked variable NEON_SOUL_COMMENT_TOKEN: a project token, Reporter role, scope api.",
    ],
}
BRANCH = "neon-soul/regenerate"
_TITLE = "Regenerate the soul"
_EMAIL = "neon-soul@noreply.invalid"
_AUTHOR = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "neon-soul"), ("EMAIL", _EMAIL))
}


def ci_files(
    workspace: Workspace, forge: str, model: str | None, source: str | None
) -> tuple[dict[Path, str], list[str]]:
    """The files' contents, and what the user must still do."""
    git = Git.needed(workspace.root, "run `git init` there first")
    top, folder = Path(git.text("rev-parse", "--show-toplevel")), git.text("rev-parse", "--show-prefix").rstrip("/")
    model, source, branch = model or LOCAL, source or _installed_from(), _default_branch(git)
    if model == AGENT:
        raise WorkspaceError("no agent answers requests in CI; name local or a litellm model with --model")
    for name, value in {"--model": model, "--source": source, "the branch": branch, "the folder": folder}.items():
        if value and not _PLAIN.fullmatch(value):
            raise WorkspaceError(
                f"{name} has a character that a workflow can't hold safely; use letters, digits and ./@:+-"
            )
    key = "" if model == LOCAL else f"{re.sub(r'[^A-Z0-9]', '_', _provider(model).upper())}_API_KEY"
    values = {"folder": folder, "model": model, "source": source, "branch": branch, "key": key}
    steps = [
        *(step.format(branch=branch) for step in _STEPS[forge]),
        *[f"Add the model's key as the secret {key}."] * bool(key),
    ]
    if not source:
        steps.insert(0, "Set the CI variable NEON_SOUL_SOURCE to what pip should install, such as git+URL@COMMIT.")
    if forge == "github":
        action = next(path for path in (_PACKAGE / "action.yml", _PACKAGE.parent / "action.yml") if path.exists())
        files = {
            ".github/actions/neon-soul/action.yml": action.read_text(encoding="utf-8"),
            ".github/workflows/neon-soul.yml": _render("github.yml.j2", values),
        }
    else:
        files = {_GITLAB: _render("gitlab.yml.j2", values)}
        if (main := read_if_present(top / ".gitlab-ci.yml")) is None:
            files[".gitlab-ci.yml"] = _INCLUDE
        elif _GITLAB.encode() not in main:
            steps.insert(0, f"Add `- local: {_GITLAB}` under `include:` in .gitlab-ci.yml.")
    return {top / name: text for name, text in files.items()}, steps


def hook_file(workspace: Workspace) -> dict[Path, str]:
    git = Git.needed(workspace.root, "run `git init` there first")
    command = [sys.executable, "-m", "neonsoul", "verify", "--staged", "--workspace"]
    line = shlex.join([*command, f"./{git.text('rev-parse', '--show-prefix')}"])
    path = (workspace.root / git.text("rev-parse", "--git-path", "hooks/pre-commit")).resolve()
    return {path: f"#!/bin/sh\n# Written by `neon-soul init --pre-commit`.\n{line}\n"}


def write(files: dict[Path, str], *, force: bool) -> None:
    """All of them or none: a file that holds something else is replaced only with `force`."""
    for path, text in files.items():
        if not force and read_if_present(path) not in (None, text.encode()):
            advice = f"add `{text.splitlines()[-1]}` to it" if text.startswith("#!") else "move it away"
            raise WorkspaceError(f"{path} exists and differs; {advice}, or pass --force to replace it")
    for path, text in files.items():
        write_atomically(path, text.encode())
        if text.startswith("#!"):
            path.chmod(0o755)


def _render(name: str, values: dict[str, str]) -> str:
    # Workflows have braces of their own.
    environment = jinja2.Environment(
        "<%",
        "%>",
        "<<",
        ">>",
        loader=jinja2.PackageLoader("neonsoul.hosts"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(name).render(values)


def _provider(model: str) -> str:
    prefix, slash, _ = model.partition("/")
    return prefix if slash else "anthropic" if model.startswith("claude") else "openai"


def _default_branch(git: Git) -> str:
    remote, current = (
        git.text("symbolic-ref", "-q", "--short", ref, ok=(0, 1)) for ref in ("refs/remotes/origin/HEAD", "HEAD")
    )
    usual = next((name for name in ("main", "master") if git.commit_of(f"refs/heads/{name}")), None)
    return remote.removeprefix("origin/") or usual or current or "main"


def _installed_from() -> str:
    """A requirement for the very commit that is running, if it came from a repository that CI can name."""
    origin = json.loads(distribution("neon-soul").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if "vcs_info" in origin and url.scheme == "https":
        return f"git+https://{url.netloc.rpartition('@')[2]}{url.path}@{origin['vcs_info']['commit_id']}"
    if "dir_info" in origin and ((folder := Path(url2pathname(url.path))) / ".git").exists():
        address = Git(folder).text("config", "remote.origin.url", ok=(0, 1))
        if address.startswith(("https://", "git@")) and (site := find_site(Git(folder), address)):
            return f"git+{site.url}@{Git(folder).commit_of('HEAD')}"
    return ""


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
