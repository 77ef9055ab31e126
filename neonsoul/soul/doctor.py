"""What was found, what was skipped and why, and whether the model answers. Nothing is written."""

from collections import Counter

from msgspec import Struct

from neonsoul.core.errors import NeonSoulError
from neonsoul.core.progress import Progress
from neonsoul.core.settings import Options
from neonsoul.engines.session import probe
from neonsoul.soul.changes import find_changes
from neonsoul.soul.outputs import writable_soul
from neonsoul.soul.read import read
from neonsoul.soul.result import idle_patterns
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.sources.hosts import MemoryOffer, find_hosts, host_warnings
from neonsoul.sources.layout import installed_readers
from neonsoul.store import hook_log
from neonsoul.store.commit import settle
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace


class Found(Struct, frozen=True, kw_only=True):
    """The sources of one kind in one place."""

    place: str
    kind: str
    sources: int
    passages: int
    private: bool


class Diagnosis(Struct, frozen=True, kw_only=True):
    ok: bool
    workspace: str
    owners: list[str]
    found: list[Found]
    hosts: list[MemoryOffer]
    readers: list[str]  # from other packages
    dropped: dict[str, int]
    skipped: dict[str, str]
    engine: str
    engine_says: str
    warnings: list[str]
    problems: list[str]
    hook_failures: list[str]  # of the last week


def diagnose(workspace: Workspace, options: Options, progress: Progress) -> Diagnosis:
    settle(workspace)
    snapshot = take_snapshot(workspace, options)
    memory, listing, (readers, broken) = (
        read(snapshot, find_changes(snapshot), progress),
        snapshot.listing,
        installed_readers(),
    )
    problems = [f"{name} can't be read: {why}" for name, why in sorted(listing.unreadable.items())]
    problems += [f"the reader {name} can't be loaded: {why}" for name, why in broken.items()]
    if not listing.sources:
        problems.append("no memory was found; name its folder with `neon-soul init --add`")
    try:
        writable_soul(snapshot)
    except NeonSoulError as error:
        problems.append(str(error))
    try:
        says = probe(workspace, snapshot.config.engine, options)
    except NeonSoulError as error:
        says = "does not answer"
        problems.append(str(error))
    records = {record.file: record for record in memory.state.sources}
    starts = sorted(map(workspace.name, snapshot.config.memory), key=len)
    groups: dict[tuple[str, str, bool], list[int]] = {}
    for source in (source for source in listing.sources if source.name in records):
        file = source.name.partition("#")[0] if source.session else source.name
        place = next((start for start in starts if f"{file}/".startswith(f"{start}/")), file.partition("/")[0])
        groups.setdefault((place, source.kind, source.private), []).append(len(records[source.name].passages.split()))
    return Diagnosis(
        ok=not problems,
        workspace=str(workspace.root),
        owners=list(memory.people.owners),
        found=[
            Found(place=place, kind=str(kind), sources=len(sizes), passages=sum(sizes), private=private)
            for (place, kind, private), sizes in sorted(groups.items())
        ],
        hosts=find_hosts(workspace, snapshot.config.consent),
        readers=list(readers),
        dropped=dict(sorted(sum((Counter(record.dropped) for record in records.values()), Counter()).items())),
        skipped=dict(sorted((listing.skipped | dict.fromkeys(listing.unclaimed, "no reader takes its kind")).items())),
        engine=snapshot.config.engine.name,
        engine_says=says,
        warnings=memory.warnings
        + idle_patterns(snapshot)
        + host_warnings(SoulFile.read(snapshot.config.output), snapshot.config.saved.output),
        problems=problems,
        hook_failures=hook_log.recent(),
    )
