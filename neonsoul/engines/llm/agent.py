"""The `agent` transport: requests are files, and the calling agent writes the replies beside them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from neonsoul.core.decoding import decode
from neonsoul.core.errors import EngineError, RepliesPendingError, UnreadableError
from neonsoul.engines.llm.budget import Budget
from neonsoul.engines.llm.client import Request
from neonsoul.engines.llm.replies import GarbledError, parse
from neonsoul.store.atomic import read_if_present, write_atomically


class FileTransport:
    def __init__(self, folder: Path, budget: Budget) -> None:
        self._folder = folder
        self._budget = budget

    def ask(self, requests: Sequence[Request], accept: Callable[[Request, Any], None]) -> dict[Request, str]:
        waiting, faults = [], []
        for request in requests:
            path = self._folder / f"{request.id}.json"
            if (data := read_if_present(path)) is None:
                waiting.append(request)
                continue
            try:
                accept(request, parse(decode(data), request.shape))
            except (GarbledError, UnreadableError) as error:
                faults.append(f"{path} is not a valid reply ({error})")
        if faults:
            raise EngineError(f"{'; '.join(faults)}; follow the schema in the request beside it, then run again")
        if waiting:
            raise RepliesPendingError(self._post(waiting))
        return {}

    def _post(self, waiting: list[Request]) -> list[str]:
        """Write the requests, and clear away the earlier ones: their replies are in the cache, or not needed."""
        self._budget.check()
        waiting = waiting[: self._budget.remaining]
        wanted = {request.id for request in waiting}
        for path in self._folder.glob("*-*.*"):
            if path.stem not in wanted and path.suffix in (".md", ".json"):
                path.unlink()
        paths = []
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        for request in waiting:
            self._budget.spend()
            paths.append(self._folder / f"{request.id}.md")
            note = f"\nWrite that JSON to the file `{request.id}.json`, in the folder of this file.\n"
            write_atomically(paths[-1], (request.prompt + note).encode(), private=True)
        return list(map(str, paths))
