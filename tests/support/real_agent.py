"""Run the real OpenClaw or Hermes against a model on loopback, and print the requests that the model got.

python -m tests.support.real_agent COMMANDS    # a JSON list of command lines; `openclaw gateway` is left running

It refuses to run unless loopback is the only network interface, which is also why its ports can be fixed.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL_PORT, GATEWAY_PORT = 8611, 8612
URL = f"http://127.0.0.1:{MODEL_PORT}/v1"
WRITE, WRITTEN = "Write that down, please.", "Ana wants every invoice checked twice before it is sent."
TOOLS = {
    "memory": {"action": "add", "target": "user", "content": WRITTEN},
    "write": {"path": "memory/2026-03-04.md", "content": f"- {WRITTEN}\n"},
}
bodies = []


def reply_to(body):
    """Asked to write something down, it calls the host's own tool for that, once."""
    offered = [tool["function"]["name"] for tool in body.get("tools", ())]
    name = next((name for name in TOOLS if name in offered), None)
    if name and WRITE in json.dumps(body) and all(message["role"] != "tool" for message in body["messages"]):
        function = {"name": name, "arguments": json.dumps(TOOLS[name])}
        return {"tool_calls": [{"index": 0, "id": "call1", "type": "function", "function": function}]}, "tool_calls"
    return {"content": "I have taken note of all that."}, "stop"


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in body:
            self.send_error(404)
            return
        bodies.append(body)
        message, reason = reply_to(body)
        choice = {"index": 0, "delta" if body.get("stream") else "message": {"role": "assistant", **message}}
        text = json.dumps({"id": "c", "model": "test", "choices": [choice | {"finish_reason": reason}]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if body.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {text}\n\ndata: [DONE]\n\n" if body.get("stream") else text).encode())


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
    options = {"env": environment | {"HF_HUB_OFFLINE": "1"}, "stdin": subprocess.DEVNULL, "stdout": sys.stderr}
    with ThreadingHTTPServer(("127.0.0.1", MODEL_PORT), Model) as server, ExitStack() as stack:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for command in json.loads(sys.argv[1]):
            if command == ["openclaw", "gateway"]:
                gateway = stack.enter_context(subprocess.Popen(command, **options))
                stack.callback(gateway.terminate)
                wait_for_gateway(gateway)
            else:
                subprocess.run(command, check=True, timeout=400, **options)
    print(json.dumps(bodies))
