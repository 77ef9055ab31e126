"""Run one real host against a model server on loopback, and print the requests that the server got.

python -m tests.support.real_host claude|codex COMMAND...

It refuses to run unless loopback is the only network interface.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MESSAGE = {"id": "m", "type": "message", "role": "assistant"}
USAGE = {"input_tokens": 1, "output_tokens": 1}
ANTHROPIC = [
    {"type": "message_start", "message": MESSAGE | {"model": "test", "content": [], "usage": USAGE}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Noted."}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
    {"type": "message_stop"},
]
RESPONSES = [
    {"type": "response.created", "response": {"id": "r"}},
    {"type": "response.output_item.done", "item": MESSAGE | {"content": [{"type": "output_text", "text": "Noted."}]}},
    {"type": "response.completed", "response": {"id": "r", "usage": USAGE | {"total_tokens": 2}}},
]
CODEX = """\
model = "test"
model_provider = "test"

[model_providers.test]
name = "test"
base_url = "{}/v1"
env_key = "DUMMY_KEY"
"""
bodies = []


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        bodies.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in RESPONSES if "responses" in self.path else ANTHROPIC:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        if sys.argv[1] == "codex":
            (home := Path.home() / ".codex").mkdir(exist_ok=True)
            (home / "config.toml").write_text(CODEX.format(url))
        environment = {name: os.environ[name] for name in ("HOME", "PATH", "HF_HOME")}
        environment |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "DUMMY_KEY": "dummy"}
        environment |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        subprocess.run(
            sys.argv[2:], env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True, timeout=120
        )
    print(json.dumps(bodies))
