"""The choices of one command, and what `init` records for later ones.

The user's choices come first, then the saved ones, as far as a state from elsewhere can be trusted.
"""

import json
import os
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from neonsoul.core import redact
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.settings import Consent, Options, Settings
from neonsoul.core.state import LOCAL, SOUL_NAME, SavedOptions, State, alias_of, is_alias
from neonsoul.core.text import digest
from neonsoul.engines.choice import EngineChoice, choose_engine
from neonsoul.soul.further import Further, choose_further
from neonsoul.soul.gate import GATE_VERSION
from neonsoul.sources import layout
from neonsoul.sources.hosts import MemoryOffer, find_hosts
from neonsoul.sources.layout import is_plain_folder
from neonsoul.store import state_files
from neonsoul.store.atomic import write_atomically
from neonsoul.store.settings_files import SETTINGS, load_consent, load_settings, save_consent
from neonsoul.store.workspace import FOLDER, STATE, Workspace

READERS_VERSION = "5"  # raise it when a reader would cut the same file into other passages
_NOTE_FOLDERS = ("memory", "notes", "journal", "diary", "reflections", "content/notes", "content/reflections")
_TEMPLATE = """\
version = 1
{memory}
# exclude = ["memory/scratch/*"]
# owners = ["Ana"]    # whose words are instructions, beside the name in USER.md
# dates = "dmy"       # how to read 01/02/2026
"""


@dataclass(frozen=True)
class Config:
    workspace: Workspace
    options: Options
    settings: Settings
    saved: SavedOptions  # what the state will record
    engine: EngineChoice  # the saved one, or `local` standing in for it
    memory: list[Path]
    output: Path  # with links followed
    consent: Consent  # with what this command names added
    further: Further

    @property
    def standing_in(self) -> bool:
        """Whether `local` works in place of the saved language model, whose judgements it leaves alone."""
        return self.engine.name != self.saved.engine

    @property
    def may_rejudge(self) -> bool:
        return self.engine.permitted and not self.standing_in

    def record_consent(self) -> None:
        if self.consent != load_consent(self.workspace):
            save_consent(self.workspace, self.consent)

    def was_removed(self, name: str) -> bool:
        """Whether the source lies in a place that was passed to `init --remove`."""
        path, consent = self.workspace.path(name.partition("#")[0]), self.consent
        return any(map(path.is_relative_to, consent.removed)) and not any(map(path.is_relative_to, consent.sources))


def load_config(workspace: Workspace, options: Options | None = None, *, choices: State | None = None) -> Config:
    """`choices` is the state whose saved options count, if not the stored one."""
    options, settings = options or Options(), load_settings(workspace)
    consent = load_consent(workspace)
    choices = choices or state_files.load_choices(workspace.folder, lambda: _first_saved_options(workspace, consent))
    recorded = choices.saved
    engine, consent = choose_engine(options, recorded.engine, consent)
    named = [_named_memory(workspace, path) for path in options.memory_paths]
    output = _output(workspace, options, recorded)
    further = choose_further(workspace, options, choices, output, consent)
    given = (*named, output, *further.wanted)
    outside = tuple(sorted({*consent.paths, *(str(path) for path in given if not workspace.holds(path))}))
    consent = replace(consent, paths=outside)
    if options.quote_private is not None:
        consent = replace(consent, quote_private=options.quote_private)
    saved = SavedOptions(
        engine=recorded.engine if engine.name == LOCAL and not options.reset else engine.name,
        include_soul=recorded.include_soul if options.include_soul is None else options.include_soul,
        format=options.format or recorded.format,
        memory=tuple(map(workspace.name, named)) or settings.memory or _with_names(workspace, recorded.memory, outside),
        output=workspace.name(output),
    )
    folders = map(workspace.path, saved.memory)
    allowed = [path for path in folders if path.is_relative_to(workspace.root) or str(path) in outside]
    memory = [*allowed, *map(Path, consent.sources)]
    return Config(workspace, options, settings, saved, engine, memory, output, consent, further)


def rules_of(settings: Settings, left_out: Set[str]) -> str:
    """A digest that changes when the same file would give other passages, or they would be judged otherwise."""
    shaping = msgspec.json.encode([settings.provenance, settings.dates, settings.owners]).decode()
    return digest(READERS_VERSION, GATE_VERSION, redact.RULES_VERSION, shaping, *sorted(left_out))


def _with_names(workspace: Workspace, memory: tuple[str, ...], outside: tuple[str, ...]) -> tuple[str, ...]:
    """A private folder is recorded by its alias, and private.json may be gone."""
    if not any(map(is_alias, memory)):
        return memory
    paths = (*map(Path, outside), *workspace.root.glob("*"), *workspace.root.glob("*/*"))
    names = {alias_of(name): name for name in map(workspace.name, paths)}
    return tuple(names.get(name, name) for name in memory)


def _first_saved_options(workspace: Workspace, consent: Consent) -> SavedOptions:
    saved = SavedOptions(engine=consent.engine or LOCAL)
    return replace(saved, memory=(".",)) if is_plain_folder(workspace.root) else saved


def has_engine(workspace: Workspace) -> bool:
    """Whether a soul records one, or this machine's user has chosen one for the first soul."""
    return (workspace.folder / STATE).exists() or bool(load_consent(workspace).engine)


def record_engine(workspace: Workspace, model: str, api_base: str | None) -> None:
    _, consent = choose_engine(Options(model=model, api_base=api_base), LOCAL, load_consent(workspace))
    save_consent(workspace, replace(consent, engine=model))


def recorded_output(workspace: Workspace, name: str, consent: Consent) -> Path:
    """A stored output path, if it is one that we may write to."""
    path = Path(os.path.realpath(workspace.path(name)))
    if not workspace.may_hold_soul(path) and str(path) not in consent.paths:
        raise WorkspaceError(f"{name} leads to {path}; to write the soul there, pass that path with --output-path")
    return path


def _output(workspace: Workspace, options: Options, recorded: SavedOptions) -> Path:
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


def write_settings(workspace: Workspace) -> Path | None:
    """Write the file if there is none. It names the folders of notes, where they are not the usual one."""
    if (path := workspace.folder / SETTINGS).exists():
        load_settings(workspace)
        return None
    folders = [
        name for name in _NOTE_FOLDERS if (workspace.root / name).is_dir() and workspace.holds(workspace.root / name)
    ]
    folders = ["."] if layout.is_plain_folder(workspace.root) else folders
    unusual = folders and "memory" not in folders and not (workspace.folder / "soul.json").exists()
    workspace.prepare()
    line = f"memory = {json.dumps(folders or ['memory'])}"
    write_atomically(path, _TEMPLATE.format(memory=line if unusual else f"# {line}").encode())
    return path


def choose_sources(workspace: Workspace, add: Sequence[str], remove: Sequence[str]) -> list[MemoryOffer]:
    """Each name is a host's or a path. Returns the hosts as they then stand."""
    consent = load_consent(workspace)
    hosts = {host.name: host.paths for host in find_hosts(workspace, consent)}

    def paths(name: str) -> list[str]:
        path = Path(name).expanduser().resolve()
        if name not in hosts and not path.exists() and str(path) not in consent.sources:
            raise WorkspaceError(f"{name} is no path and no host on this machine (found: {', '.join(hosts) or 'none'})")
        return hosts.get(name) or [str(path)]

    chosen = {*consent.sources, *(path for name in add for path in paths(name))}
    for name, path in ((given, Path(found)) for given in remove for found in paths(given)):
        chosen = {source for source in chosen if not Path(source).is_relative_to(path)}
        if around := next((source for source in chosen if path.is_relative_to(source)), None):
            raise WorkspaceError(
                f"{name} lies in {around}, which is read whole; remove that, or `exclude` it in the settings"
            )
    if chosen != set(consent.sources):
        removed = tuple(sorted({*consent.removed, *consent.sources} - chosen))
        save_consent(workspace, consent := replace(consent, sources=tuple(sorted(chosen)), removed=removed))
    return find_hosts(workspace, consent)
