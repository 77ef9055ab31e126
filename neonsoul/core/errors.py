"""Errors. Each message is one line that names the cause and the remedy."""


class NeonSoulError(Exception):
    """The root of every error that neon-soul raises on purpose."""


class WorkspaceError(NeonSoulError):
    """A file, path or setting can't be used as it is."""


class BusyError(WorkspaceError):
    """Another process holds a lock."""


class EngineError(NeonSoulError):
    """The engine could not be used, or its answer could not."""


class UnreadableError(WorkspaceError):
    """One memory file can't be read. The run goes on without it."""


class RepliesPendingError(NeonSoulError):
    """The `agent` engine has written requests that have no reply yet."""

    def __init__(self, requests: list[str]) -> None:
        super().__init__(f"{len(requests)} requests wait for replies")
        self.requests = requests
