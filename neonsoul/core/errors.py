"""Errors. Each message is one line that names the cause and the remedy."""


class NeonSoulError(Exception):
    """The root of every error that neon-soul raises on purpose."""


class WorkspaceError(NeonSoulError):
    """A file, path or setting can't be used as it is."""


class BusyError(WorkspaceError):
    """Another process holds a lock."""


class EngineError(NeonSoulError):
    """The engine could not be used, or its answer could not."""


class LimitError(EngineError):
    """The user's limit, or the provider's, allows no more requests for now."""


class JudgingStoppedError(LimitError):
    """A limit was reached while passages were judged. `judged` has the keys of those that are done and cached."""

    def __init__(self, message: str, judged: set[str]) -> None:
        super().__init__(message)
        self.judged = judged


class UnreadableError(WorkspaceError):
    """One memory file can't be read. The run goes on without it."""


class RepliesPendingError(NeonSoulError):
    """The `agent` engine has written requests that have no reply yet."""

    def __init__(self, requests: list[str]) -> None:
        super().__init__(f"{len(requests)} requests wait for replies")
        self.requests = requests
