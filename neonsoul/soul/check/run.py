"""One check, from the files to the findings, and the last one that was made."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.errors import RepliesPendingError, WorkspaceError
from neonsoul.core.progress import Progress
from neonsoul.core.settings import Options
from neonsoul.core.text import digest
from neonsoul.engines.protocol import Usage
from neonsoul.engines.session import open_session
from neonsoul.soul.changes import find_changes
from neonsoul.soul.check.beliefs import current_state, known_in
from neonsoul.soul.check.files import RuleFile, find_files
from neonsoul.soul.check.findings import findings_of, loads_of
from neonsoul.soul.check.matching import match
from neonsoul.soul.check.result import Check
from neonsoul.soul.read import read
from neonsoul.soul.snapshot import Snapshot, take_snapshot
from neonsoul.sources.loaded import loaded_texts
from neonsoul.store.cache import open_caches
from neonsoul.store.commit import recovered
from neonsoul.store.requests import Pin, RequestFolder
from neonsoul.store.workspace import Workspace

_LAST = "the last check"  # its key in the cache, which is emptied when any words must go


def check(workspace: Workspace, given: Sequence[Path], options: Options, progress: Progress) -> Check:
    usage, warnings, loaded = Usage(), list[str](), loaded_texts(workspace)
    with recovered(workspace):
        snapshot = take_snapshot(workspace, options, "check")
        choice, files = snapshot.config.engine, find_files(snapshot, loaded, given, warnings)
        fingerprint = _fingerprint(snapshot, files)
        if choice.is_language_model and (held := [name for name, file in files.items() if not file.may_be_sent]):
            files = {name: file for name, file in files.items() if file.may_be_sent}
            warnings.append(
                f"your own files outside this project were not sent to {choice.name}, so what they say is not counted; "
                f"to check them too, name them: {', '.join(str(workspace.path(name)) for name in held)}"
            )
        if not files:
            raise WorkspaceError(
                f"{warnings[0] if warnings else f'no host loads a file in {workspace.root}'}; "
                "name a file to check, or write a first one with `neon-soul synthesize`"
            )
        snapshot.config.record_consent()
        memory = read(snapshot, changes := find_changes(snapshot), progress)
        try:
            with open_session(workspace, choice, options, "check", progress, usage) as session:
                known = known_in(current_state(snapshot, changes, memory, session, progress))
                matches = match(files.values(), known, snapshot.state, session.checker(memory.people))
                result = findings_of(snapshot, loaded, files, known, matches)
                warnings += [*memory.warnings, *_about_memory(snapshot), *usage.declined, *result.warnings]
                result = replace(result, warnings=warnings)
                if not given:
                    session.caches.compression.put({_LAST: (fingerprint, result)})
                return result
        except RepliesPendingError as pending:
            sizes = {source.name: source.size for source in snapshot.listing.sources if source.transcript}
            RequestFolder.of(workspace, "check").pin(Pin(sizes))
            hosts = loads_of(snapshot, loaded, [])
            return Check(status="waiting", engine=choice.name, hosts=hosts, requests=pending.requests)


def _about_memory(snapshot: Snapshot) -> list[str]:
    warnings = [f"{name} was not read: {why}" for name, why in snapshot.listing.unreadable.items()]
    if not snapshot.listing.sources and not snapshot.state.signals:
        warnings.append("there is no memory here to check against; `neon-soul init` shows what a host has kept")
    return warnings


def last_check(workspace: Workspace) -> Check | None:
    if not (workspace.cache / "compression").is_dir():
        return None
    with open_caches(workspace.cache, rebuild=False) as caches:
        if not (last := caches.compression.get(_LAST, tuple[str, Check])):
            return None
    snapshot = take_snapshot(workspace)
    return last[1] if last[0] == _fingerprint(snapshot, find_files(snapshot, loaded_texts(workspace), (), [])) else None


def _fingerprint(snapshot: Snapshot, files: Mapping[str, RuleFile]) -> str:
    """Private transcripts are left out, since one grows while the agent that asked is still at work."""
    config, sources = snapshot.config, snapshot.listing.sources
    memory = [(s.name, s.digest, s.private) for s in sources if not (s.transcript and s.private)]
    rules = [(file.name, file.text, file.private, list(file.hosts)) for file in files.values()]
    return digest(repr((memory, rules, config.settings, config.consent.sources)), snapshot.outside_digest)
