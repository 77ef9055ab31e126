"""Run a command against a model server on loopback, and print the requests that the server got.

python -m tests.support.real_host COMMAND...

It refuses to run unless loopback is the only network interface, which is also why its port can be fixed. The model
answers our own prompts by keyword, and anything else with "Noted.". FAULT, if set, is the status that it gives.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from neonsoul.memory.values import strings_in
from tests.conftest import by_keyword
from tests.support.models import LabellingModel

PORT = 8611
URL = f"http://127.0.0.1:{PORT}"
MESSAGE = {"id": "m", "type": "message", "role": "assistant"}
USAGE = {"input_tokens": 1, "output_tokens": 1}
PROVIDER = {"baseUrl": f"{URL}/v1", "apiKey": "dummy", "api": "openai-completions"}
CONFIGS = {
    "codex": (
        ".codex/config.toml",
        f'model_provider = "test"\n\n[model_providers.test]\n'
        f'name = "test"\nbase_url = "{URL}/v1"\nenv_key = "DUMMY_KEY"\n',
    ),
    "hermes": (
        ".hermes/config.yaml",
        f"model:\n  provider: custom\n  default: test\n  base_url: {URL}/v1\n  api_key: dummy\n"
        "  context_length: 200000\n",
    ),
    "openclaw": (
        ".openclaw/openclaw.json",
        json.dumps(
            {"models": {"providers": {"loop": PROVIDER | {"models": [{"id": "test", "name": "test"}]}}}}
            | {"agents": {"defaults": {"model": {"primary": "loop/test"}}}}
        ),
    ),
}
bodies, labelling = [], LabellingModel(by_keyword)


def point_at_loopback(host, more=""):
    """Write the host's own configuration. Claude Code is steered by the environment alone."""
    if host in CONFIGS:
        (path := Path.home() / CONFIGS[host][0]).parent.mkdir(exist_ok=True)
        path.write_text(CONFIGS[host][1] + more)


def anthropic(text):
    return [
        {"type": "message_start", "message": MESSAGE | {"model": "test", "content": [], "usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
        {"type": "message_stop"},
    ]


def responses(text):
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": MESSAGE | {"content": [{"type": "output_text", "text": text}]}},
        {"type": "response.completed", "response": {"id": "r", "usage": USAGE | {"total_tokens": 2}}},
    ]


def chat(text, part):
    choice = {"index": 0, part: {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return json.dumps({"id": "c", "model": "test", "choices": [choice]})


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in body and "input" not in body:
            return self.send_error(404)
        bodies.append(body)
        if fault := os.environ.get("FAULT"):
            return self.send(int(fault), "application/json", json.dumps({"error": {"message": "No."}}))
        ours = re.search(r"<neon_soul_request>\n(.*)</neon_soul_request>", "\n".join(strings_in(body)), re.DOTALL)
        text = labelling(ours[1]) if ours else "Noted."
        if "completions" not in self.path:
            events = responses(text) if "responses" in self.path else anthropic(text)
            stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            return self.send(200, "text/event-stream", stream)
        if body.get("stream"):
            return self.send(200, "text/event-stream", f"data: {chat(text, 'delta')}\n\ndata: [DONE]\n\n")
        return self.send(200, "application/json", chat(text, "message"))

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ThreadingHTTPServer(("127.0.0.1", PORT), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {name: os.environ[name] for name in ("HOME", "PATH", "HF_HOME", "PYTHONPATH")}
        environment |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy", "DUMMY_KEY": "dummy"}
        environment |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        done = subprocess.run(sys.argv[1:], env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=400)
    print(json.dumps({"bodies": bodies, "code": done.returncode, "said": (done.stdout + done.stderr).decode()}))
