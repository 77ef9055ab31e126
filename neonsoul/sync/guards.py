"""What makes a repository the wrong one to sync with."""

from collections.abc import Iterable

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import clip
from neonsoul.sync import spec
from neonsoul.sync.body import Body
from neonsoul.sync.repository import Repository


def check_repository(repository: Repository, body: Body, theirs: str) -> None:
    tree, remote = repository.tree(theirs), body.remote
    version = spec.loaded(repository.read(theirs, spec.FORMAT)).get("version", spec.VERSION)
    if not str(version).isdecimal() or int(version) > spec.VERSION:
        raise WorkspaceError(
            f"{remote} is in version {clip(str(version), 20)} of the soul repository format, and this neon-soul knows "
            f"it up to version {spec.VERSION}, so nothing was sent; upgrade neon-soul"
        )
    if spec.AGENT in tree:
        spec.check_identity(spec.loaded(repository.read(theirs, spec.AGENT)), f"agent.json in {remote}")
    elif foreign := sorted({path.partition("/")[0] for path in tree} - spec.KNOWN_TOPS):
        raise WorkspaceError(
            f"{remote} has {foreign[0]} and no agent.json, so it is no soul repository; use an empty one"
        )
    if body.seen and not repository.contains(theirs, body.seen):
        raise WorkspaceError(
            f"the history of {remote} was rewritten; to join it anew, run `neon-soul sync leave`, then `sync init`"
        )
    registered = spec.loaded(repository.read(theirs, f"bodies/{body.name}.json"))
    if registered and not body.agent and not body.taking_over and registered.get("uuid") != body.uuid:
        raise WorkspaceError(
            f"another body is called {body.name}; choose another name, or pass --take-over if it is gone"
        )


def refuse_another_id(own: str, agent: spec.Json, remote: str) -> None:
    if own and agent and agent["id"] != own:
        raise WorkspaceError(
            f"{remote} is the repository of another agent, {agent['displayName']} ({agent['id']}), and this is "
            f"{own}; give each agent a repository of its own"
        )


def refuse_another_name(called: str, agent: spec.Json, remote: str) -> None:
    """A workspace with no agent.json can only be told from another agent's by the name in its IDENTITY.md."""
    theirs = {str(agent.get(field) or "").casefold() for field in ("displayName", "name")} - {"", "agent"}
    if called and theirs and not any(name in called.casefold() or called.casefold() in name for name in theirs):
        raise WorkspaceError(
            f"{remote} is the repository of {agent.get('displayName')}, but IDENTITY.md calls this agent {called}; "
            "give each agent a repository of its own, or pass --adopt to `sync init` if they are one"
        )


def case_clashes(present: Iterable[str], new: Iterable[str]) -> dict[str, str]:
    """Each new path that macOS and Windows would mistake for another, with that other file or folder."""
    spellings = {name.casefold(): name for path in present for name in _with_folders(path)}
    clashes = {}
    for path in new:
        names = _with_folders(path)
        if other := next((spellings[n.casefold()] for n in names if spellings.get(n.casefold(), n) != n), None):
            clashes[path] = other
        else:
            spellings |= {name.casefold(): name for name in names}
    return clashes


def _with_folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[: number + 1]) for number in range(len(parts))]
