"""Writing the CI files and the pre-commit hook into a user's repository."""

import json
import re
import shlex
import sys
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import jinja2

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.state import AGENT, LOCAL
from neonsoul.reports.permalinks import find_site
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace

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
