"""Setting up: a workspace's sources, CI files and git hook (`init`), and a persona store (`persona init`)."""

import json
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import jinja2
from msgspec import Struct

from neonsoul.api.opening import open_store, open_workspace
from neonsoul.api.soul import sweep_if_needed
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.progress import silent
from neonsoul.core.state import AGENT, LOCAL, ON_THIS_MACHINE, PROGRAM
from neonsoul.engines.offers import find_programs_and_keys
from neonsoul.hosts.loaded_soul import Confirm, offer_files
from neonsoul.memory.persona import PersonaStore
from neonsoul.memory.persona.blocks import Blocks
from neonsoul.reports.comment import find_site
from neonsoul.soul.config import choose_sources, has_engine, write_settings
from neonsoul.soul.pipeline import catch_up
from neonsoul.sources.hosts import MemoryOffer, find_workspace
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace
from neonsoul.sync.events import on_event

PERSONAS = ("default", "bertram")
_PLAIN = re.compile(r"[\w./@:+=#~ -]+")  # nothing that YAML, a shell or a workflow's expression would act on
_GITLAB = ".gitlab/neon-soul.yml"
_STEPS = {
    "github": [
        "In the repository's settings, under Actions, allow workflows to create pull requests.",
        "Check that {branch} is the default branch; the workflow regenerates only there.",
    ],
    "gitlab": [
        "Add a masked, protected variable NEON_SOUL_PUSH_TOKEN: a project token, Developer role, scope api.",
        "For comments, add a masked variable NEON_SOUL_COMMENT_TOKEN: a project token, Reporter role, scope api.",
        "GitLab.com's free plan has no project tokens. Use personal access tokens of spare accounts in those roles.",
    ],
}


class Setup(Struct, kw_only=True):
    workspace: str
    written: list[str] = []
    hosts: list[MemoryOffer] = []
    to_do: list[str] = []


def init(
    folder: Path | None,
    *,
    add: Sequence[str],
    remove: Sequence[str],
    wants: Callable[[MemoryOffer], bool] | None,
    confirm: Confirm | None = None,
    forge: str | None,
    model: str | None,
    source: str | None,
    pre_commit: bool,
    force: bool,
) -> Setup:
    """Write the CI files and the git hook that are asked for. With neither, or with sources named, set the sources up.

    If no source is named, `wants` is asked about each host on this machine that is not read yet.
    `confirm` is asked about each file in which a host here would load the soul.
    """
    with open_workspace(folder or _default_workspace()) as workspace:
        files, to_do = _ci_files(workspace, forge, model, source) if forge else ({}, [])
        if pre_commit:
            files |= _hook_file(workspace)
        _write_all(files, force=force)
        done = Setup(workspace=str(workspace.root), written=list(map(str, files)), to_do=to_do)
        if files and not (add or remove):
            return done
        done.hosts = choose_sources(workspace, add, remove)
        if remove:  # take what came from there out of all that we wrote
            sweep_if_needed(workspace, silent)
            catch_up(workspace)
        elif wants and not add:
            wanted = [host.name for host in done.hosts if not host.chosen and wants(host)]
            done.hosts = choose_sources(workspace, wanted, ())
        if settings := write_settings(workspace):
            done.written.append(str(settings))
        done.to_do.append("Run `neon-soul doctor` to see what is read, then `neon-soul synthesize`.")
        if not remove:
            offered = offer_files(workspace, confirm)
            done.written += offered.written
            done.to_do += offered.to_do
        if not (wants or has_engine(workspace)) and (offers := find_programs_and_keys()):
            done.to_do.append(f"That uses `local`. For a much better soul, add `--model {offers[0].model}`.")
        return done


def init_store(folder: Path | None, persona: str | None) -> tuple[PersonaStore, bool, list[str]]:
    """The store, whether its personality was written, and the warnings of the sync that follows."""
    with open_store(folder) as store:
        return store, prepare_store(store, persona), on_event(Workspace.find(store.root))


def prepare_store(store: PersonaStore, persona: str | None = None) -> bool:
    """Make what is missing. Returns whether the personality was written; one that a person edited never is."""
    present, wanted = read_if_present(store.personality), _persona_text(persona or PERSONAS[0])
    if persona and present not in (None, wanted, *map(_persona_text, PERSONAS)):
        raise WorkspaceError(f"{store.personality} is your own, and is never overwritten; move it away first")
    with store.locked():
        Blocks(store.root).save()
        store.folder("snapshots")
        (store.root / "blocks" / "projects").mkdir(exist_ok=True)
        if writing := present is None or (persona is not None and present != wanted):
            write_atomically(store.personality, wanted)
            store.log("personality", reason=f"written from {Path(persona or PERSONAS[0]).name}")
    return writing


def shipped(name: str) -> Path:
    """A file or folder that a wheel holds inside the package, and a checkout beside it."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).exists() else package.parent / name


def _persona_text(persona: str) -> bytes:
    """A shipped persona by its name, or a file by its path."""
    path = Path(persona).expanduser()
    if persona in PERSONAS:
        path = shipped(f"skills/persona-memory/references/{persona}.md")
    if not path.is_file():
        raise WorkspaceError(f"{persona} is no file, and no shipped persona ({', '.join(PERSONAS)})")
    return path.read_bytes()


def _default_workspace() -> Path:
    """Where the other commands would look, or else here."""
    try:
        return find_workspace().root
    except WorkspaceError:
        return Path()


def _ci_files(
    workspace: Workspace, forge: str, model: str | None, source: str | None
) -> tuple[dict[Path, str], list[str]]:
    """The files' contents, and what the user must still do."""
    git = Git.needed(workspace.root, "run `git init` there first")
    top, folder = Path(git.text("rev-parse", "--show-toplevel")), git.text("rev-parse", "--show-prefix").rstrip("/")
    model, source, branch = model or LOCAL, source or _installed_from(), _default_branch(git)
    if model == AGENT or model.startswith(PROGRAM):
        raise WorkspaceError("no agent answers requests in CI; name local or a litellm model with --model")
    for name, value in {"--model": model, "--source": source, "the branch": branch, "the folder": folder}.items():
        if value and not _PLAIN.fullmatch(value):
            raise WorkspaceError(
                f"{name} has a character that a workflow can't hold safely; use letters, digits and ./@:+-"
            )
    key = "" if model in ON_THIS_MACHINE else f"{re.sub(r'[^A-Z0-9]', '_', _provider(model).upper())}_API_KEY"
    values = {"folder": folder, "model": model, "source": source, "branch": branch, "key": key}
    steps = [step.format(branch=branch) for step in _STEPS[forge]]
    if key:
        steps.append(f"Add the model's key as the secret {key}.")
    if not source:
        steps.insert(0, "Set the CI variable NEON_SOUL_SOURCE to what pip should install, such as git+URL@COMMIT.")
    if forge == "github":
        files = {
            ".github/actions/neon-soul/action.yml": shipped("action.yml").read_text(encoding="utf-8"),
            ".github/workflows/neon-soul.yml": _render("github.yml.j2", values),
        }
    else:
        files = {_GITLAB: _render("gitlab.yml.j2", values)}
        if (main := read_if_present(top / ".gitlab-ci.yml")) is None:
            files[".gitlab-ci.yml"] = _render("gitlab-ci.yml.j2", {"included": _GITLAB})
        elif _GITLAB.encode() not in main:
            steps.insert(0, f"Add `- local: {_GITLAB}` under `include:` in .gitlab-ci.yml.")
    return {top / name: text for name, text in files.items()}, steps


def _hook_file(workspace: Workspace) -> dict[Path, str]:
    git = Git.needed(workspace.root, "run `git init` there first")
    command = [sys.executable, "-m", "neonsoul", "verify", "--staged", "--workspace"]
    line = shlex.join([*command, f"./{git.text('rev-parse', '--show-prefix')}"])
    path = (workspace.root / git.text("rev-parse", "--git-path", "hooks/pre-commit")).resolve()
    return {path: f"#!/bin/sh\n# Written by `neon-soul init --pre-commit`.\n{line}\n"}


def _write_all(files: dict[Path, str], *, force: bool) -> None:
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
    marks = ("<%", "%>", "<<", ">>")  # workflows have braces of their own
    loader = jinja2.PackageLoader("neonsoul.hosts")
    environment = jinja2.Environment(*marks, loader=loader, trim_blocks=True, keep_trailing_newline=True)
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
