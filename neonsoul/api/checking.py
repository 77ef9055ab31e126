"""Checking the files that hosts load."""

from neonsoul.api.opening import in_workspace
from neonsoul.soul.check.result import Check
from neonsoul.store.workspace import Workspace


@in_workspace
def last_check(workspace: Workspace) -> Check | None:
    """The last check of all loaded files, unless they or the memory have changed since. It asks no engine."""
    return None
