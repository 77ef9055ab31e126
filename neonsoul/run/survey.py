"""What has changed since the last run. This is all that an unchanged run does, so it imports nothing heavy."""

from collections.abc import Set
from dataclasses import dataclass, replace

import msgspec

from neonsoul.core.aliases import is_alias
from neonsoul.core.decisions import Decision, erased_passages, fingerprint, standing
from neonsoul.core.patterns import matches
from neonsoul.core.restrictions import Restrictions
from neonsoul.core.settings import Consent, Options, Settings
from neonsoul.core.state import LOCAL, State
from neonsoul.core.text import digest
from neonsoul.run.recipe import Choices, choose, first_recipe
from neonsoul.run.restrictions import restrictions_on
from neonsoul.sources import redact, written
from neonsoul.sources.discover import Listing, discover
from neonsoul.sources.privacy import ignored_by_git
from neonsoul.sources.source import Kind, Source
from neonsoul.store import decision_files, rounds, shared_evidence, state_files
from neonsoul.store import scan as scans
from neonsoul.store.settings_files import load_consent, load_settings
from neonsoul.store.soul_file import SoulFile, seal_of
from neonsoul.store.state_files import Stored
from neonsoul.store.workspace import REPORT, Workspace

READERS_VERSION = "4"  # raise it when a reader would cut the same file into other passages


@dataclass(frozen=True)
class Survey:
    workspace: Workspace
    options: Options
    settings: Settings
    choices: Choices
    stored: Stored
    decisions: tuple[Decision, ...]  # those that stand
    soul_file: SoulFile
    listing: Listing
    scan: scans.Scan
    rules: str
    rejudge: bool  # whether every stored judgement is set aside
    changed: list[Source]  # to be read
    grown: set[str]  # those of them whose stored evidence stands, if text was only added
    withdrawn: set[str]  # files whose evidence goes
    expired: set[str]  # transcripts that are gone; their evidence is archived
    restrictions: Restrictions
    written: dict[str, str]  # the hand-written files that a host loads, by name
    output_ignored: bool

    @property
    def state(self) -> State:
        return self.stored.state

    @property
    def redo_provisional(self) -> bool:
        return _redo_provisional(self.state, self.choices)

    @property
    def standing_in(self) -> bool:
        """Whether `local` works in place of the recorded language model, whose judgements it leaves alone."""
        return self.choices.judge != self.choices.recipe.engine

    @property
    def may_rejudge(self) -> bool:
        return self.choices.permitted and not self.standing_in

    @property
    def outdated(self) -> bool:
        """Whether the stored passages were judged before the soul had instructions, and are to be judged again."""
        return self.stored.exists and self.state.owners is None and self.may_rejudge

    @property
    def outside(self) -> str:
        """A fingerprint of what bears on the soul besides memory: the owner's decisions, and other bodies' evidence."""
        return fingerprint(self.decisions) + shared_evidence.fingerprint(self.workspace)

    @property
    def idle_patterns(self) -> list[str]:
        """A warning for each pattern of `exclude` that matches no file, as it may be mistyped."""
        if not self.settings.exclude:
            return []
        listing, tops = (
            self.listing,
            (f"{path.name}/" if path.is_dir() else path.name for path in self.workspace.root.iterdir()),
        )
        names = [*listing.skipped, *listing.unclaimed, *tops, *(source.name for source in listing.sources)]
        idle = (p for p in self.settings.exclude if not any(matches((p.removeprefix("!"),), name) for name in names))
        return [f"the pattern {pattern!r} of `exclude` matches no file" for pattern in idle]

    @property
    def exposed(self) -> bool:
        """Whether the committed files hold something that they may no longer hold."""
        state, restrictions = self.state, self.restrictions
        unmarked = restrictions.broken_by(state) or restrictions.folders != state.private_folders
        return bool(unmarked or restrictions.names_in(state))

    @property
    def up_to_date(self) -> bool:
        return (
            self.stored.exists
            and not (self.rejudge or self.changed or self.withdrawn or self.expired or self.redo_provisional)
            and (self.state.recipe, self.state.rules) == (self.choices.recipe, self.rules)
            and self.state.decisions == self.outside
            and not (self.outdated or self.exposed)
            and (self.state.written, self.state.output_ignored)
            == (written.written_digest(self.written), self.output_ignored)
            and seal_of(self.soul_file.body) == self.state.seal
            and not (self.soul_file.edited or self.soul_file.stray_marker)
            and (self.workspace.folder / REPORT).exists()
        )


def survey(workspace: Workspace, options: Options) -> Survey:
    settings, stored = load_settings(workspace), state_files.load(workspace.folder)
    state, decisions = stored.state, standing(decision_files.load(workspace))
    recorded = state.recipe if stored.exists else first_recipe(workspace)
    choices = choose(workspace, options, recorded, settings, load_consent(workspace))
    soul_file = SoulFile.read(choices.output)
    sizes = rounds.pinned_sizes(workspace, choices.judge)
    rules = rules_of(settings, erased_passages(decisions))
    scan = scans.Scan(rules=rules) if options.reset else scans.load(workspace.scan, rules)
    listing = discover(workspace, choices.memory, settings, choices.output, sizes, scan)
    if any(map(is_alias, state.files)):  # as when private.json was deleted, or this is a second checkout
        state = state_files.with_names(
            state, [*(s.name for s in listing.sources), *listing.skipped, *listing.unreadable]
        )
        stored = Stored(state, stored.read_here)
    _hold_back(listing, scan, state)
    _hold_back_absent(workspace, listing, choices, state)
    if choices.recipe.include_soul and not options.replace and soul_file.own_text.strip():
        listing.sources.append(_own_soul(workspace, choices, soul_file))
    if choices.consent.quote_private:
        listing.sources = [replace(source, private=False) for source in listing.sources]
    # What `local` made of the memory gives way to a language model, and to a `local` that knows instructions.
    superseded = choices.judge != LOCAL or (stored.exists and state.owners is None)
    rejudge = options.reset or (state.recipe.engine == LOCAL and superseded)
    records = {record.file: record for record in state.sources}
    redo = set(state.provisional) if _redo_provisional(state, choices) else set()

    def stands(source: Source) -> bool:
        """Whether what was stored of the source is good for as much of it as was read."""
        record = records.get(source.name)
        if record is None or rejudge or rules != state.rules or (redo and not redo.isdisjoint(record.passages.split())):
            return False
        return record.private == source.private and (not source.private or source.name in stored.read_here)

    restrictions = restrictions_on(state, workspace, settings, choices, listing)
    withdrawn, expired = _missing(workspace, stored, listing, restrictions.excluded)
    withdrawn |= _no_longer_chosen(workspace, choices.consent, state, expired)
    expired -= withdrawn
    changed = [
        source for source in listing.sources if not stands(source) or records[source.name].digest != source.digest
    ]
    grown = {source.name for source in changed if stands(source)}
    return Survey(
        workspace,
        options,
        settings,
        choices,
        stored,
        decisions,
        soul_file,
        listing,
        scan,
        rules,
        rejudge,
        changed,
        grown,
        withdrawn,
        expired,
        restrictions,
        *_hand_written(workspace, options, settings, choices.recipe.output),
    )


def _hand_written(
    workspace: Workspace, options: Options, settings: Settings, output: str
) -> tuple[dict[str, str], bool]:
    """With whether git ignores the output. A committed soul can't lean on a file that a clone lacks."""
    names = [name for name in dict.fromkeys([*written.NAMES, output]) if not name.startswith("../")]
    ignored = ignored_by_git(workspace, names, if_unknown=False)
    usable = [name for name in names if not settings.excludes(name) and (output in ignored or name not in ignored)]
    texts = written.hand_written(workspace, (name for name in usable if not (options.replace and name == output)))
    return texts, output in ignored


def rules_of(settings: Settings, left_out: Set[str]) -> str:
    """It changes when the same file would give other passages, or they would be judged otherwise."""
    shaping = msgspec.json.encode([settings.provenance, settings.dates, settings.owners]).decode()
    return digest(READERS_VERSION, redact.RULES_VERSION, shaping, *sorted(left_out))


def _redo_provisional(state: State, choices: Choices) -> bool:
    return bool(state.provisional) and choices.judge != LOCAL and choices.permitted


def _own_soul(workspace: Workspace, choices: Choices, soul_file: SoulFile) -> Source:
    name = choices.recipe.output
    private = not workspace.holds(choices.output) or name in ignored_by_git(workspace, [name])
    return Source(name, choices.output, Kind.NOTE, soul_file.own_digest, 0, private, text=soul_file.own_lines)


def _hold_back(listing: Listing, scan: scans.Scan, state: State) -> None:
    """Keep the evidence of a file that was refused and is unchanged, or whose reader is not installed here."""
    for source in listing.sources:
        if source.name in scan.refused and scan.refused[source.name][0] == source.digest:
            listing.unreadable[source.name] = scan.refused[source.name][1]
    listing.sources = [source for source in listing.sources if source.name not in listing.unreadable]
    orphans = (record.file for record in state.sources if record.transcript and record.file in listing.unclaimed)
    listing.unreadable |= dict.fromkeys(orphans, "the package that reads it is not installed")


def _hold_back_absent(workspace: Workspace, listing: Listing, choices: Choices, state: State) -> None:
    """A memory folder that is not there may be on a disk that is not mounted, or may have moved to a vault."""
    for path in choices.memory:
        name = workspace.name(path)
        if not path.exists() and str(path) in choices.consent.sources:
            why = "it is gone; if for good, pass it to `neon-soul init --remove`"
        elif not path.exists():
            why = "it is gone; if for good, make an empty folder there"
        elif name in listing.skipped and path.is_dir() and path.resolve() not in choices.memory:
            why = f"it is a link that leads outside the workspace; to read it, run `neon-soul init --add {path}`"
        else:
            continue
        if any(f"{record.file}/".startswith(f"{name}/") and not record.transcript for record in state.sources):
            listing.unreadable[name] = why
            listing.missing.add(name)


def _no_longer_chosen(workspace: Workspace, consent: Consent, state: State, expired: set[str]) -> set[str]:
    """The archived transcripts in places that the user has removed."""
    archived = expired | {place.file for signal in state.signals for place in signal.places if place.archived}
    return {name for name in archived if was_removed(workspace, consent, name)}


def was_removed(workspace: Workspace, consent: Consent, name: str) -> bool:
    """Whether the source lies in a place that was passed to `init --remove`."""
    path = workspace.path(name.partition("#")[0])
    return any(map(path.is_relative_to, consent.removed)) and not any(map(path.is_relative_to, consent.sources))


def _missing(workspace: Workspace, stored: Stored, listing: Listing, excluded: Set[str]) -> tuple[set[str], set[str]]:
    """The files whose evidence goes, and the transcripts that expired. Any other missing file keeps its evidence."""
    present = {source.name for source in listing.sources}
    withdrawn, expired = set(), set()
    for record in stored.state.sources:
        name = record.file
        if name in present or name in excluded or listing.holds_back(name):
            continue
        if record.private and name not in stored.read_here:
            continue  # another machine's
        if record.transcript and not _only_unlisted(workspace, name, listing.databases):
            expired.add(name)
        else:
            withdrawn.add(name)
    return withdrawn | excluded, expired


def _only_unlisted(workspace: Workspace, name: str, databases: set[str]) -> bool:
    """Whether a transcript is still there and the user has stopped choosing it, as against its host removing it."""
    file = name if workspace.path(name).exists() else name.rpartition("#")[0]
    return bool(file) and file not in databases and workspace.path(file).exists()
