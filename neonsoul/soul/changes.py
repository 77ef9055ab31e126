"""What has changed since the last run. This is all that an unchanged run does, so it imports nothing heavy."""

import os
from dataclasses import dataclass

from neonsoul.core.state import LOCAL, Reach, SavedOptions
from neonsoul.soul.config import Config
from neonsoul.soul.further import in_every_clone
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources import hand_written
from neonsoul.sources.discover import ignored_by_git
from neonsoul.sources.source import Source
from neonsoul.store import state_files
from neonsoul.store.atomic import read_if_present
from neonsoul.store.soul_file import SoulFile, seal_of
from neonsoul.store.workspace import PROVENANCE_FILE, Workspace


@dataclass(frozen=True)
class SourceChanges:
    changed: list[Source]  # to be read
    grown: set[str]  # those of them that were read before under the same rules, and may only have grown
    withdrawn: set[str]  # files whose evidence goes
    expired: set[str]  # transcripts that are gone; their evidence is archived
    written: dict[str, str]  # the hand-written files that a host loads, by name
    rejudge: bool  # every stored judgement is set aside
    outdated: bool  # the passages were judged before the soul had instructions, and are judged again
    provisional: set[str]  # passages that `local` judged in place of the language model, which now redoes them


def find_changes(snapshot: Snapshot) -> SourceChanges:
    config, stored, state = snapshot.config, snapshot.stored, snapshot.state
    before_instructions, by_model = stored.exists and state.owners is None, config.engine.is_language_model
    # What `local` made of the memory gives way to a language model, and to a `local` that knows instructions.
    rejudge = config.options.reset or (state.saved.engine == LOCAL and (by_model or before_instructions))
    provisional = set(state.provisional) if by_model and config.engine.permitted else set()
    records = {record.file: record for record in state.sources}

    def stands(source: Source) -> bool:
        """Whether what was stored of the source is good for as much of it as was read."""
        record = records.get(source.name)
        if record is None or rejudge or snapshot.scan.rules != state.rules:
            return False
        if provisional and not provisional.isdisjoint(record.passages.split()):
            return False
        return record.private == source.private and (not source.private or source.name in stored.read_here)

    changed = [s for s in snapshot.listing.sources if not stands(s) or records[s.name].digest != s.digest]
    withdrawn, expired = _gone(snapshot)
    return SourceChanges(
        changed,
        {source.name for source in changed if stands(source)},
        withdrawn,
        expired,
        _hand_written(config, snapshot.restrictions.output_ignored),
        rejudge,
        before_instructions and config.may_rejudge,
        provisional,
    )


def is_up_to_date(snapshot: Snapshot, changes: SourceChanges) -> bool:
    state, file = snapshot.state, SoulFile.read(snapshot.config.output)
    if not snapshot.stored.exists or changes.rejudge or changes.outdated or changes.provisional or snapshot.exposed:
        return False
    return (
        not (changes.changed or changes.withdrawn or changes.expired)
        and (state.saved, state.rules) == (snapshot.config.saved, snapshot.scan.rules)
        and (state.decisions, state.written)
        == (snapshot.outside_digest, hand_written.hand_written_digest(changes.written))
        and seal_of(file.body) == state.seal
        and not (file.edited or file.stray_marker)
        and (snapshot.workspace.folder / PROVENANCE_FILE).exists()
        and _further_files_are_current(snapshot)
    )


def _further_files_are_current(snapshot: Snapshot) -> bool:
    """A source that git has taken in since gets its link from the next run that writes, so that a clone is current."""
    workspace, state, further = snapshot.workspace, snapshot.state, snapshot.config.further
    if {(f.file, f.through) for f in snapshot.also} != {(f.file, f.through) for f in state.also}:
        return False
    for record in state.also:
        file = SoulFile.read(workspace.path(record.file))
        if seal_of(file.body) != record.seal or file.edited or file.stray_marker:
            return False
        if record.reach is not Reach.SHARED and record.made_from != state.edition:
            return False
    return further.wanted == further.recorded and in_every_clone(workspace, state.linked) == set(state.linked)


def has_conflicts(workspace: Workspace) -> bool:
    """Whether a merge has left git's markers in what we generate."""
    if state_files.has_conflicts(lambda name: read_if_present(workspace.folder / name)):
        return True
    state = state_files.load_choices(workspace.folder, SavedOptions)
    paths = map(workspace.path, [state.saved.output, *(file.file for file in state.also)])
    return any(os.path.isfile(path) and workspace.holds(path) and SoulFile.read(path).conflicted for path in paths)  # noqa: PTH113 (it never raises)


def can_skip(snapshot: Snapshot, changes: SourceChanges) -> bool:
    """Whether a synthesis has nothing to do."""
    options = snapshot.config.options
    if options.force or (options.replace and SoulFile.read(snapshot.config.output).own_text):
        return False
    return is_up_to_date(snapshot, changes)


def _hand_written(config: Config, output_ignored: bool) -> dict[str, str]:
    """A committed soul can't lean on a file that a clone lacks."""
    workspace, output = config.workspace, config.saved.output
    names = [name for name in dict.fromkeys([*hand_written.HAND_WRITTEN_FILES, output]) if not name.startswith("../")]
    names = [
        name for name in names if not (config.settings.excludes(name) or (config.options.replace and name == output))
    ]
    texts = hand_written.read_hand_written(workspace, names)
    ignored = () if output_ignored else ignored_by_git(workspace, [n for n in texts if n != output], if_unknown=False)
    return {name: text for name, text in texts.items() if name not in ignored}


def _gone(snapshot: Snapshot) -> tuple[set[str], set[str]]:
    """The files whose evidence goes, and the transcripts that expired. Any other missing file keeps its evidence."""
    listing, state = snapshot.listing, snapshot.state
    present = {source.name for source in listing.sources}
    withdrawn, expired = set(snapshot.restrictions.excluded), set()
    for record in state.sources:
        name = record.file
        if name in present or name in withdrawn or listing.holds_back(name):
            continue
        if record.private and name not in snapshot.stored.read_here:
            continue  # another machine's
        if record.transcript and not _only_unlisted(snapshot.workspace, name, listing.databases):
            expired.add(name)
        else:
            withdrawn.add(name)
    archived = {place.file for signal in state.signals for place in signal.places if place.archived}
    withdrawn |= set(filter(snapshot.config.was_removed, expired | archived))
    return withdrawn, expired - withdrawn


def _only_unlisted(workspace: Workspace, name: str, databases: set[str]) -> bool:
    """Whether a transcript is still there and the user has stopped choosing it, as against its host removing it."""
    file = name if workspace.path(name).exists() else name.rpartition("#")[0]
    return bool(file) and file not in databases and workspace.path(file).exists()
