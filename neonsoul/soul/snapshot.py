"""The stored soul, the owner's decisions and the list of memory files, as they are on disk at one moment."""

import dataclasses
from dataclasses import dataclass

from msgspec.structs import replace

from neonsoul.core.decisions import Decision, erased_passages, fingerprint, standing
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.restrictions import Restrictions
from neonsoul.core.settings import Options
from neonsoul.core.state import AGENT, FurtherFile, SavedOptions, State, is_alias
from neonsoul.soul import further
from neonsoul.soul.config import Config, load_config, rules_of
from neonsoul.sources.discover import Listing, discover, ignored_by_git, private_among
from neonsoul.sources.hand_written import NAMING_FILES, stand_ins
from neonsoul.sources.source import Source, SourceKind
from neonsoul.store import decision_files, shared_evidence, state_files
from neonsoul.store import scan as scans
from neonsoul.store.commit import settle
from neonsoul.store.requests import Job, RequestFolder
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.state_files import Stored
from neonsoul.store.workspace import Workspace


@dataclass(frozen=True)
class Snapshot:
    config: Config
    stored: Stored
    decisions: tuple[Decision, ...]  # those that stand
    listing: Listing
    scan: scans.Scan
    restrictions: Restrictions
    also: tuple[FurtherFile, ...]  # the further files that are wanted, as git and their imports now have them

    @property
    def workspace(self) -> Workspace:
        return self.config.workspace

    @property
    def state(self) -> State:
        return self.stored.state

    @property
    def outside_digest(self) -> str:
        """Of what bears on the soul besides memory: the owner's decisions, and other bodies' evidence."""
        return fingerprint(self.decisions) + shared_evidence.fingerprint(self.workspace)

    @property
    def exposed(self) -> bool:
        """Whether the committed files hold something that they may no longer hold."""
        state, now = self.state, self.restrictions
        outdated = (now.folders, now.output_ignored) != (state.private_folders, state.output_ignored)
        reach = {file.file: file.reach for file in state.also}
        outdated |= any(reach.get(file.file, file.reach) is not file.reach for file in self.also)
        return bool(outdated or now.broken_by(state) or now.names_in(state))

    def leaves_out(self, name: str) -> bool:
        """Whether a source is excluded, or lies in a place that was passed to `init --remove`."""
        return self.listing.excludes(name, self.config.settings) or self.config.was_removed(name)


def take_snapshot(workspace: Workspace, options: Options | None = None, job: Job = "soul") -> Snapshot:
    config, stored = load_config(workspace, options), state_files.load(workspace.folder)
    decisions = standing(decision_files.load(workspace))
    rules = rules_of(config.settings, erased_passages(decisions))
    scan = scans.Scan(rules=rules) if config.options.reset else scans.load(workspace.scan, rules)
    pin = RequestFolder.of(workspace, job).pinned() if config.engine.name == AGENT else None
    sizes, carrying = pin.sizes if pin else None, config.further.recorded
    listing = discover(workspace, config.memory, config.settings, config.output, sizes, scan, further=carrying)
    _refuse_memory(config, listing)
    if any(map(is_alias, stored.state.files)):  # as when private.json was deleted, or this is a second checkout
        names = [*(source.name for source in listing.sources), *listing.skipped, *listing.unreadable]
        stored = replace(stored, state=state_files.with_names(stored.state, names))
    _hold_back_refused(listing, scan, stored.state)
    _hold_back_absent(listing, config, stored.state)
    listing.sources += _own_soul(config)
    if config.consent.quote_private:
        listing.sources = [dataclasses.replace(source, private=False) for source in listing.sources]
    restrictions = restrictions_on(stored.state, config, listing)
    also = tuple(further.describe(workspace, config.further.wanted, config.output, restrictions.output_ignored))
    return Snapshot(config, stored, decisions, listing, scan, restrictions, also)


def stored_state(workspace: Workspace) -> State:
    """For a command that needs a soul, and does not look at the memory."""
    settle(workspace)
    if not (stored := state_files.load(workspace.folder)).exists:
        raise WorkspaceError(f"{workspace.root} has no soul yet; run `neon-soul synthesize`")
    return stored.state


def existing_snapshot(workspace: Workspace) -> Snapshot:
    """For a command that needs a soul, and takes no lock."""
    stored_state(workspace)
    return take_snapshot(workspace)


def restrictions_on(state: State, config: Config, listing: Listing) -> Restrictions:
    """For the listed sources, and for any other that the state names."""
    workspace, settings, output = config.workspace, config.settings, config.saved.output
    listed, files = {source.name: source.private for source in listing.sources}, state.files
    unlisted = [name for name in files if name not in listed and not is_alias(name)]
    excluded = frozenset(name for name in unlisted if listing.excludes(name, settings))
    output_ignored = workspace.holds(config.output) and bool(ignored_by_git(workspace, [output], if_unknown=False))
    if config.consent.quote_private:
        return Restrictions(excluded=excluded, output_ignored=output_ignored)
    naming = [name for name in NAMING_FILES if (workspace.root / name).exists()]
    folders = [name for name in config.saved.memory if name not in SavedOptions().memory]
    public = [name for name in unlisted if not files[name] and not listing.is_missing(name)]
    private = private_among(workspace, [*public, *(name for name in naming if name not in listed), *folders])
    private |= {name for name, is_private in listed.items() if is_private}
    return Restrictions(
        frozenset(private),
        excluded,
        output_ignored,
        tuple(name for name in folders if name in private or is_alias(name)),
        stand_ins(workspace, (name for name in naming if name in private or settings.excludes(name))),
    )


def _refuse_memory(config: Config, listing: Listing) -> None:
    """Memory is only read, and a file that carries the soul is not read."""
    if new := set(config.further.wanted) - set(config.further.recorded):
        for source in listing.sources:
            if source.path.resolve() in new:
                raise WorkspaceError(
                    f"{source.name} is read as memory; pass --also another file, or `exclude` it in the settings"
                )


def _own_soul(config: Config) -> list[Source]:
    """With `--include-soul`, the hand-written part of SOUL.md is a source."""
    if not config.saved.include_soul or config.options.replace:
        return []
    if not (file := SoulFile.read(config.output)).own_text.strip():
        return []
    name = config.saved.output
    private = bool(private_among(config.workspace, [name]))
    return [Source(name, config.output, SourceKind.NOTE, file.own_digest, 0, private, text=file.own_lines)]


def _hold_back_refused(listing: Listing, scan: scans.Scan, state: State) -> None:
    """Keep the evidence of a file that was refused and is unchanged, or whose reader is not installed here."""
    for source in listing.sources:
        if source.name in scan.refused and scan.refused[source.name][0] == source.digest:
            listing.unreadable[source.name] = scan.refused[source.name][1]
    listing.sources = [source for source in listing.sources if source.name not in listing.unreadable]
    orphans = (record.file for record in state.sources if record.transcript and record.file in listing.unclaimed)
    listing.unreadable |= dict.fromkeys(orphans, "the package that reads it is not installed")


def _hold_back_absent(listing: Listing, config: Config, state: State) -> None:
    """A memory folder that is not there may be on a disk that is not mounted, or may have moved to a vault."""
    for path in config.memory:
        name = config.workspace.name(path)
        if not path.exists() and str(path) in config.consent.sources:
            why = "it is gone; if for good, pass it to `neon-soul init --remove`"
        elif not path.exists():
            why = "it is gone; if for good, make an empty folder there"
        elif name in listing.skipped and path.is_dir() and path.resolve() not in config.memory:
            why = f"it is a link that leads outside the workspace; to read it, run `neon-soul init --add {path}`"
        else:
            continue
        if any(f"{record.file}/".startswith(f"{name}/") and not record.transcript for record in state.sources):
            listing.unreadable[name] = why
            listing.missing.add(name)
