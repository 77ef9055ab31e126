"""Settling a run's choices: the user's, else the recorded ones, as far as a state from elsewhere can be trusted."""

import os
from dataclasses import dataclass
from pathlib import Path

from neonsoul.core.aliases import alias_of, is_alias
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.settings import Consent, Options, Settings
from neonsoul.core.state import AGENT, LOCAL, SOUL_NAME, Recipe
from neonsoul.sources.layout import is_plain_folder
from neonsoul.store import state_files
from neonsoul.store.workspace import FOLDER, Workspace


@dataclass(frozen=True)
class Choices:
    recipe: Recipe  # what the state will record
    judge: str  # the engine that works in this run: the recipe's, or `local` standing in for it
    api_base: str | None
    permitted: bool  # whether this machine's user has named that engine
    memory: list[Path]
    output: Path  # with links followed
    consent: Consent  # with what this run names added


def choose(workspace: Workspace, options: Options, recorded: Recipe, settings: Settings, consent: Consent) -> Choices:
    judge = options.model or recorded.engine
    engine = recorded.engine if judge == LOCAL and not options.reset else judge
    models = dict(consent.models)
    if judge not in (LOCAL, AGENT) and (options.model or (options.api_base and judge in models)):
        models[judge] = options.api_base or models.get(judge, "")
    named = [_named_memory(workspace, path) for path in options.memory_paths]
    output = _output(workspace, options, recorded)
    outside = [str(path) for path in (*named, output) if not workspace.holds(path)]
    paths = tuple(sorted({*consent.paths, *outside}))
    memory = tuple(map(workspace.name, named)) or settings.memory or _with_names(workspace, recorded.memory, paths)
    quoting = consent.quote_private if options.quote_private is None else options.quote_private
    return Choices(
        recipe=Recipe(
            engine=engine,
            include_soul=recorded.include_soul if options.include_soul is None else options.include_soul,
            format=options.format or recorded.format,
            memory=memory,
            output=workspace.name(output),
        ),
        judge=judge,
        api_base=models.get(judge) or None,
        permitted=judge in (LOCAL, AGENT) or judge in models,
        memory=[
            path for path in map(workspace.path, memory) if path.is_relative_to(workspace.root) or str(path) in paths
        ]
        + list(map(Path, consent.sources)),
        output=output,
        consent=Consent(models, paths, consent.sources, consent.removed, quoting),
    )


def _with_names(workspace: Workspace, memory: tuple[str, ...], outside: tuple[str, ...]) -> tuple[str, ...]:
    """A private folder is recorded by its alias, and private.json may be gone."""
    if not any(map(is_alias, memory)):
        return memory
    paths = (*map(Path, outside), *workspace.root.glob("*"), *workspace.root.glob("*/*"))
    names = {alias_of(name): name for name in map(workspace.name, paths)}
    return tuple(names.get(name, name) for name in memory)


def first_recipe(workspace: Workspace) -> Recipe:
    return Recipe(memory=(".",)) if is_plain_folder(workspace.root) else Recipe()


def recorded_recipe(workspace: Workspace) -> Recipe:
    return state_files.load_recipe(workspace.folder) or first_recipe(workspace)


def recorded_output(workspace: Workspace, name: str, consent: Consent) -> Path:
    """A stored output path, if it is one that we may write to."""
    path = Path(os.path.realpath(workspace.path(name)))
    if not _may_hold_soul(workspace, path) and str(path) not in consent.paths:
        raise WorkspaceError(f"{name} leads to {path}; to write the soul there, pass that path with --output-path")
    return path


def _may_hold_soul(workspace: Workspace, path: Path) -> bool:
    return workspace.holds(path) and not {".git", FOLDER} & set(path.relative_to(workspace.root).parts)


def _output(workspace: Workspace, options: Options, recorded: Recipe) -> Path:
    if options.output_path is None:
        # An output outside the workspace holds for one run, and a state from elsewhere can name only a Markdown file.
        kept = workspace.holds(workspace.path(recorded.output)) and recorded.output.lower().endswith(".md")
        path = recorded_output(workspace, recorded.output if kept else SOUL_NAME, Consent())
    else:
        path = Path(os.path.realpath(options.output_path.expanduser()))
        if path.is_relative_to(workspace.folder):
            raise WorkspaceError(f"{FOLDER} holds the state; pass --output-path a file outside it")
    if path.is_dir():
        raise WorkspaceError(f"{path} is a folder; pass --output-path a file")
    return path


def _named_memory(workspace: Workspace, path: Path) -> Path:
    for found in (path.expanduser(), workspace.root / path):
        if found.exists():
            return found.resolve()
    raise WorkspaceError(f"{path} does not exist; pass --memory-path a folder of notes")
