"""Our history and the remote's into one, with no person needed."""

from neonsoul.core.errors import WorkspaceError
from neonsoul.sync import spec
from neonsoul.sync.body import Body
from neonsoul.sync.merging import entries_of, has_entries, joined, merged, merges
from neonsoul.sync.repository import Repository


def unite(repository: Repository, body: Body, theirs: str, *, seed: bool) -> tuple[str, dict[str, bytes]]:
    """Our new head, and our texts that lost. `seed` says that our identity was only generated, and may give way."""
    ours, base = body.head, repository.common(body.head, theirs)
    _guard(repository, body, theirs, seed=seed)
    if base in (ours, theirs):
        return theirs if base == ours else ours, {}
    was, here, there = map(repository.tree, (base, ours, theirs))
    past = {} if base else repository.versions(theirs)  # a workspace that comes back holds old copies, not edits
    changed = sorted(
        path for path in {*was, *here} if here.get(path) not in (was.get(path), there.get(path), *past.get(path, ()))
    )
    repository.load(here.get(path) for path in changed)
    changes, lost = {}, {}
    for path in changed:
        mine = repository.read(ours, path)
        if there.get(path) == was.get(path):
            changes[path] = mine
        elif merges(path) and not (seed and path == spec.AGENT):
            other = repository.read(theirs, path)
            common = repository.read(base, path) if base else _deleted(repository, path, past[path], other)
            changes[path] = merged(path, common, mine, other)
        elif _ours_wins(repository, body, theirs, path, first=not base):
            changes[path] = mine
        elif mine and path.endswith(".md") and path not in spec.FIXED and not spec.is_seed_soul(mine):
            lost[path] = mine
    author = spec.author(spec.loaded(repository.read(theirs if spec.AGENT in there else ours, spec.AGENT)), body.name)
    if base:
        return repository.commit([theirs, ours], changes, author, f"Merge ({body.name})"), lost
    # A body that began alone must not bring a second root, which would stop other programs' bodies.
    head = theirs
    if lost:  # in commits of their own, so that to revert the joining leaves the personality alone
        kept = {path: repository.read(theirs, path) for path in lost}
        head = repository.commit([head], lost, author, f"Keep what was here before joining ({body.name})")
        edited = {path: repository.edited(theirs, path) for path in lost}
        head = repository.commit([head], kept, author, f"Adopt the agent's own ({body.name})", edited)
    edited = {path: repository.edited(ours, path) for path in changes if path.startswith("notes/")}
    return repository.commit([head], changes, author, f"Join ({body.name})", edited), lost


def _deleted(repository: Repository, path: str, versions: set[str], now: bytes | None) -> bytes | None:
    """The entries that the file once had. With these as the base, none of them comes back."""
    if not has_entries(path):
        return None
    repository.load(versions)
    ever = {key for blob in versions for key in entries_of(repository.blob(blob))}
    return joined(ever - entries_of(now).keys())


def _ours_wins(repository: Repository, body: Body, theirs: str, path: str, *, first: bool) -> bool:
    mine, other = repository.read(body.head, path), repository.read(theirs, path)
    if path == f"bodies/{body.name}.json" or path.startswith(f"{spec.PROVENANCE}{body.name}/"):
        return True
    if path in (spec.LEASE, spec.AGENT, *spec.FIXED) or not mine or (path == spec.SOUL and spec.is_seed_soul(mine)):
        return False
    if not other or (path == spec.SOUL and spec.is_seed_soul(other)):
        return True
    if first and path in (spec.SOUL, spec.PERSONALITY):
        return False
    return repository.edited(body.head, path) >= repository.edited(theirs, path)


def _guard(repository: Repository, body: Body, theirs: str, *, seed: bool) -> None:
    tree, remote = repository.tree(theirs), body.remote
    if spec.AGENT in tree:
        spec.check_identity(agent := spec.loaded(repository.read(theirs, spec.AGENT)), f"agent.json in {remote}")
        own = spec.loaded(repository.read(body.head, spec.AGENT))["id"]
        if agent["id"] != own and not seed:
            raise WorkspaceError(
                f"{remote} is the repository of another agent, {agent['displayName']} ({agent['id']}), and this is "
                f"{own}; give each agent a repository of its own"
            )
    elif foreign := sorted({path.partition("/")[0] for path in tree} - spec.KNOWN_TOPS):
        raise WorkspaceError(
            f"{remote} has {foreign[0]} and no agent.json, so it is no soul repository; use an empty one"
        )
    if body.seen and repository.common(body.seen, theirs) != body.seen:
        raise WorkspaceError(
            f"the history of {remote} was rewritten; to join it anew, run `neon-soul sync leave`, then `sync init`"
        )
    registered = spec.loaded(repository.read(theirs, f"bodies/{body.name}.json"))
    if registered and not body.agent and not body.taking_over and registered.get("uuid") != body.uuid:
        raise WorkspaceError(
            f"another body is called {body.name}; choose another name, or pass --take-over if it is gone"
        )


def refuse_another_name(called: str, agent: spec.Json, remote: str) -> None:
    """A workspace with no agent.json can only be told from another agent's by the name in its IDENTITY.md."""
    theirs = {str(agent.get(field) or "").casefold() for field in ("displayName", "name")} - {"", "agent"}
    if called and theirs and not any(name in called.casefold() or called.casefold() in name for name in theirs):
        raise WorkspaceError(
            f"{remote} is the repository of {agent.get('displayName')}, but IDENTITY.md calls this agent {called}; "
            "give each agent a repository of its own, or pass --adopt to `sync init` if they are one"
        )
