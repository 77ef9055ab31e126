"""An OpenAI- and Ollama-compatible server on loopback, with faults on demand."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Reply:
    text: str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    finish: str = "stop"
    prompt_tokens: int = 100


@dataclass
class Server:
    model: Callable[[str], str | Reply]
    url: str = ""
    queued: list[Reply] = field(default_factory=list)  # sent first, in order
    bodies: list[dict[str, Any]] = field(default_factory=list)
    installed: list[dict[str, Any]] = field(default_factory=list)  # Ollama's models

    @property
    def prompts(self) -> list[str]:
        return [body["messages"][-1]["content"] for body in self.bodies]

    def answer(self, path: str, body: dict[str, Any]) -> tuple[Reply, dict[str, Any]]:
        if path.endswith("/api/generate"):
            body["messages"] = [{"content": body["prompt"].removeprefix("### User:\n")}]
        if "messages" not in body:
            return Reply(status=404), {"error": "not found"}
        self.bodies.append(body)
        reply = self.queued.pop(0) if self.queued else self.model(body["messages"][-1]["content"])
        reply = Reply(reply) if isinstance(reply, str) else reply
        message = {"role": "assistant", "content": reply.text}
        if reply.status != 200:
            return reply, {"error": {"message": reply.text}}
        if path.endswith("/api/generate"):
            return reply, {"model": body["model"], "response": reply.text, "done": True, "done_reason": reply.finish}
        if path.endswith("/api/chat"):
            return reply, {"model": body["model"], "message": message, "done": True}
        return reply, {
            "id": "1",
            "object": "chat.completion",
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": reply.finish}],
            "usage": {"prompt_tokens": reply.prompt_tokens, "completion_tokens": 10},
        }


@contextmanager
def serve(model: Callable[[str], str | Reply]) -> Iterator[Server]:
    server = Server(model)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send(Reply(), {"models": server.installed})

        def do_POST(self) -> None:
            self.send(*server.answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

        def send(self, reply: Reply, payload: dict[str, Any]) -> None:
            data = json.dumps(payload).encode()
            with suppress(ConnectionError):  # the client may have timed out or been killed
                self.send_response(reply.status)
                for name, value in {"Content-Type": "application/json", **reply.headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        server.url = f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            http.shutdown()
