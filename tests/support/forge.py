"""A loopback stand-in for GitHub and GitLab: the few API calls that the jobs make, and real git over HTTP."""

import base64
import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN, READ_ONLY = "writing-token", "reading-token"
BOT = {"login": "actions[bot]", "type": "Bot", "id": 1}
_ROUTE = re.compile(
    r"/api/(?:repos/ana/pip|projects/7)/(?:pulls|issues|merge_requests)(?:/(\d+))?(/comments|/notes)?(?:/(\d+))?"
)


@dataclass
class Forge:
    folder: str  # holds ana/pip.git
    gitlab: bool
    url: str = ""
    pulls: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    writes: int = 0

    def api(self, method, path, query, body, token):
        if path == "/api/user":
            return (200, BOT) if self.gitlab else (403, {})
        if token != TOKEN and (method != "GET" or token != READ_ONLY):
            return 403, {}
        number, comments, comment = _ROUTE.fullmatch(path).groups()
        if method == "GET":
            last = int(query["page"]) * int(query["per_page"])
            items = self.comments if comments else [pull for pull in self.pulls if pull["state"] == "open"]
            return 200, items[last - int(query["per_page"]) : last]
        self.writes += 1
        if method == "POST":
            items, new = (self.comments if comments else self.pulls), {"user": BOT, "author": BOT, "state": "open"}
            new |= dict.fromkeys(("id", "iid", "number"), len(items) + 1) | {"source_project_id": 7}
            items.append(new | body | dict.fromkeys(("html_url", "web_url"), f"{self.url}/pull/{new['id']}"))
            return 201, items[-1]
        assert method == ("PUT" if self.gitlab else "PATCH")
        item = self.comments[int(comment) - 1] if comments else self.pulls[int(number) - 1]
        item |= body | ({"state": "closed"} if body.get("state_event") == "close" else {})
        return 200, item

    def git(self, request, address, data):
        if (
            base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode().partition(":")[2]
            != TOKEN
        ):
            return b"HTTP/1.0 403 Forbidden\r\n\r\n"
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "job",
            "REQUEST_METHOD": request.command,
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        return (
            b"HTTP/1.0 200 OK\r\n"
            + subprocess.run(["git", "http-backend"], input=data, env=env, capture_output=True, check=True).stdout
        )


@contextmanager
def serve_forge(folder, gitlab):
    forge = Forge(str(folder), gitlab)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            address, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not address.path.startswith("/api/"):
                self.wfile.write(forge.git(self, address, data))
                return
            token = self.headers["Authorization"].removeprefix("Bearer ")
            status, reply = forge.api(
                self.command, address.path, dict(parse_qsl(address.query)), json.loads(data or "{}"), token
            )
            self.wfile.write(f"HTTP/1.0 {status} -\r\n\r\n{json.dumps(reply)}".encode())

        do_GET = do_POST = do_PUT = do_PATCH = answer  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        forge.url = f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield forge
        finally:
            http.shutdown()
