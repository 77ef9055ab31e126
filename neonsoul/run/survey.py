"""What has changed since the last run. This is all that an unchanged run does, so it imports nothing heavy."""

from dataclasses import dataclass, replace

import msgspec

from neonsoul.core.decisions import Decision, fingerprint, standing
from neonsoul.core.settings import Options, Settings
from neonsoul.core.state import LOCAL, State
from neonsoul.core.text import digest
from neonsoul.run.recipe import Choices, choose
from neonsoul.sources.discover import Listing, Source, discover, ignored_by_git
from neonsoul.store import decision_files, rounds, state_files
from neonsoul.store.settings_files import load_consent, load_settings
from neonsoul.store.soul_file import SoulFile, seal_of
from neonsoul.store.state_files import Stored
from neonsoul.store.workspace import REPORT, Workspace

READERS_VERSION = "1"  # raise it when a reader would cut the same file into other passages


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
    rules: str
    rejudge: bool  # whether every stored judgement is set aside
    changed: list[Source]  # to be read
    withdrawn: set[str]  # files whose evidence goes
    expired: set[str]  # transcripts that are gone; their evidence is archived

    @property
    def state(self) -> State:
        return self.stored.state

    @property
    def redo_provisional(self) -> bool:
        return _redo_provisional(self.state, self.choices)

    @property
    def up_to_date(self) -> bool:
        return (
            self.stored.exists
            and not (self.rejudge or self.changed or self.withdrawn or self.expired or self.redo_provisional)
            and (self.state.recipe, self.state.rules) == (self.choices.recipe, self.rules)
            and self.state.decisions == fingerprint(self.decisions)
            and seal_of(self.soul_file.body) == self.state.seal
            and not (self.soul_file.edited or self.soul_file.stray_marker)
            and (self.workspace.folder / REPORT).exists()
        )


def survey(workspace: Workspace, options: Options) -> Survey:
    settings, stored = load_settings(workspace), state_files.load(workspace.folder)
    state, decisions = stored.state, standing(decision_files.load(workspace))
    choices = choose(workspace, options, state.recipe, settings, load_consent(workspace))
    soul_file = SoulFile.read(choices.output)
    sizes = rounds.pinned_sizes(workspace, choices.judge)
    listing = discover(workspace, choices.memory, settings, choices.output, sizes)
    if choices.recipe.include_soul and not options.replace and soul_file.own_text.strip():
        listing.sources.append(_own_soul(workspace, choices, soul_file))
    if options.quote_private:
        listing.sources = [replace(source, private=False) for source in listing.sources]
    rules = digest(READERS_VERSION, msgspec.json.encode(settings.provenance).decode())
    rejudge = options.reset or (state.recipe.engine == LOCAL and choices.judge != LOCAL)
    records = {record.file: record for record in state.sources}
    redo = set(state.provisional) if _redo_provisional(state, choices) else set()

    def is_changed(source: Source) -> bool:
        record = records.get(source.name)
        if record is None or rejudge or rules != state.rules or (redo and not redo.isdisjoint(record.passages.split())):
            return True
        unquoted = source.private and source.name not in stored.read_here
        return (record.digest, record.private) != (source.digest, source.private) or unquoted

    withdrawn, expired = _missing(stored, listing, settings)
    changed = list(filter(is_changed, listing.sources))
    return Survey(
        workspace,
        options,
        settings,
        choices,
        stored,
        decisions,
        soul_file,
        listing,
        rules,
        rejudge,
        changed,
        withdrawn,
        expired,
    )


def _redo_provisional(state: State, choices: Choices) -> bool:
    return bool(state.provisional) and choices.judge != LOCAL and choices.permitted


def _own_soul(workspace: Workspace, choices: Choices, soul_file: SoulFile) -> Source:
    name = choices.recipe.output
    private = not workspace.holds(choices.output) or name in ignored_by_git(workspace, [name])
    text = soul_file.own_lines
    return Source(name, choices.output, digest(text.replace("\r", "").rstrip()), 0, private, False, text)


def _missing(stored: Stored, listing: Listing, settings: Settings) -> tuple[set[str], set[str]]:
    """The files whose evidence goes, and the transcripts that expired. Any other missing file keeps its evidence."""
    present = {source.name for source in listing.sources}
    withdrawn, expired = set(), set()
    for record in stored.state.sources:
        name = record.file
        if name in present or any(name == path or name.startswith(f"{path}/") for path in listing.unreadable):
            continue
        if settings.excludes(name):
            withdrawn.add(name)
        elif record.private and name not in stored.read_here:
            continue  # another machine's
        elif record.transcript:
            expired.add(name)
        else:
            withdrawn.add(name)
    archived = {place.file for signal in stored.state.signals for place in signal.places if place.archived}
    return withdrawn | {name for name in archived if settings.excludes(name)}, expired
