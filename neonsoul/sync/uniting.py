"""Our history and the remote's into one, with no person needed."""

from neonsoul.core.errors import WorkspaceError
from neonsoul.sync import spec
from neonsoul.sync.body import Body
from neonsoul.sync.merging import merged, merges
from neonsoul.sync.repository import Repository


def unite(repository: Repository, body: Body, theirs: str, author: str, *, seed: bool) -> str:
    """Our new head. `seed` says that our identity was only generated, and may give way."""
    ours, base = body.head, repository.common(body.head, theirs)
    _guard(repository, body, theirs, seed=seed)
    if base in (ours, theirs):
        return theirs if base == ours else ours
    was, here, there = map(repository.tree, (base, ours, theirs))
    changed = sorted(path for path in {*was, *here} if here.get(path) not in (was.get(path), there.get(path)))
    repository.load(here.get(path) for path in changed)
    changes, lost = {}, {}
    for path in changed:
        mine = repository.read(ours, path)
        if there.get(path) == was.get(path):
            changes[path] = mine
        elif merges(path) and not (seed and path == spec.AGENT):
            changes[path] = merged(path, repository.read(base, path), mine, repository.read(theirs, path))
        elif _ours_wins(repository, body, theirs, path, first=not base):
            changes[path] = mine
        elif mine and path.endswith(".md") and path not in spec.FIXED and not spec.is_seed_soul(mine):
            lost[path] = mine
    if base:
        return repository.commit([theirs, ours], changes, author, f"Merge ({body.name})")
    # A body that began alone must not bring a second root, which would stop other programs' bodies.
    edited = {path: repository.edited(ours, path) for path in changes if path.startswith("notes/")}
    if lost:
        changes |= {path: repository.read(theirs, path) for path in lost}
        edited |= {path: repository.edited(theirs, path) for path in lost}
        theirs = repository.commit([theirs], lost, author, f"Keep what was here before joining ({body.name})")
    return repository.commit([theirs], changes, author, f"Join ({body.name})", edited)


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
