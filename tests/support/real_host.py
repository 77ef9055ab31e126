"""Run commands against a model server on loopback, and print the requests that the server got.

python -m tests.support.real_host COMMANDS    # a JSON list of command lines; `openclaw gateway` is left running

It refuses to run unless loopback is the only network interface, which is also why its port can be fixed. The model
answers our own prompts by keyword, and anything else with a nod. FAULT, if set, is the status that it gives.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from neonsoul.memory.values import strings_in
from tests.conftest import by_keyword
from tests.support.models import LabellingModel

PORT, GATEWAY_PORT = 8611, 8612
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
WRITE, WRITTEN = "Write that down, please.", "Ana wants every invoice checked twice before it is sent."
TOOLS = {
    "memory": {"action": "add", "target": "user", "content": WRITTEN},
    "write": {"path": "memory/2026-03-04.md", "content": f"- {WRITTEN}\n"},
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


def chat(body, text):
    """Asked to write something down, it calls the host's own tool for that, once."""
    message, reason = {"role": "assistant", "content": text}, "stop"
    name = next((tool["function"]["name"] for tool in body.get("tools", ()) if tool["function"]["name"] in TOOLS), None)
    if name and WRITE in json.dumps(body) and all(said["role"] != "tool" for said in body["messages"]):
        call = {
            "index": 0,
            "id": "c",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(TOOLS[name])},
        }
        message, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    choice = {"index": 0, "delta" if body.get("stream") else "message": message, "finish_reason": reason}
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
        text = labelling(ours[1]) if ours else "I have taken note of all that."
        if "completions" not in self.path:
            events = responses(text) if "responses" in self.path else anthropic(text)
            stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            return self.send(200, "text/event-stream", stream)
        if body.get("stream"):
            return self.send(200, "text/event-stream", f"data: {chat(body, text)}\n\ndata: [DONE]\n\n")
        return self.send(200, "application/json", chat(body, text))

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def wait_for_gateway(process):
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", GATEWAY_PORT)) == 0:
                return
        time.sleep(0.2)
    raise SystemExit("the gateway stopped")


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    environment = {name: os.environ[name] for name in ("HOME", "PATH", "HF_HOME", "PYTHONPATH")}
    environment |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy", "DUMMY_KEY": "dummy"}
    environment |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "HF_HUB_OFFLINE": "1"}
    options, code, said = {"env": environment, "stdin": subprocess.DEVNULL}, 0, ""
    with ThreadingHTTPServer(("127.0.0.1", PORT), Model) as server, ExitStack() as stack:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for command in json.loads(sys.argv[1]):
            if command == ["openclaw", "gateway"]:
                gateway = stack.enter_context(subprocess.Popen(command, stdout=sys.stderr, **options))
                stack.callback(gateway.terminate)
                wait_for_gateway(gateway)
            else:
                done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
                code, said = code or done.returncode, said + done.stdout + done.stderr
    print(json.dumps({"bodies": bodies, "code": code, "said": said}))
