"""Asking with a cache in front, and with progress."""

from collections.abc import Sequence
from typing import Any

from neonsoul.core.progress import Progress
from neonsoul.core.text import digest
from neonsoul.engines.llm.requests import Request, Transport
from neonsoul.store.cache import Caches, Layer


class Asker:
    def __init__(self, model: str, transport: Transport, caches: Caches, progress: Progress) -> None:
        self.model = model
        self.transport = transport
        self.caches = caches
        self.progress = progress

    def replies(self, stage: str, requests: Sequence[Request]) -> list[Any]:
        """One reply for each request, in order. Each is cached as it arrives."""
        cached = {request.id: self._layer(request).get(self._key(request), request.shape) for request in requests}
        known: dict[str, object] = {key: reply for key, reply in cached.items() if reply is not None}
        missing = list({request.id: request for request in requests if request.id not in known}.values())

        def accept(request: Request, reply: object) -> None:
            self._layer(request).put({self._key(request): reply})
            known[request.id] = reply
            self.progress(stage, len(known), len(requests))

        if missing:
            self.progress(stage, len(known), len(requests))
            self.transport.ask(missing, accept)
        return [known[request.id] for request in requests]

    def _layer(self, request: Request) -> Layer:
        return self.caches.tension if request.kind == "compose" else self.caches.compression

    def _key(self, request: Request) -> str:
        return digest(self.model, request.prompt, size=32)
