"""Stands in for an agent program: `python stand_in.py NAME URL FOLDER ARGUMENT...`.

It asks the loopback model, and prints the reply as the real program does. Each start is logged to FOLDER/calls.jsonl.
If FOLDER/fault exists, the program fails with those words, or hangs.
"""

import json
import os
import re
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

name, url, folder, *arguments = sys.argv[1:]
QUESTIONS = {
    "features list": "shell_tool stable true\nlater_tool stable true\nold removed true\noff stable false",
    "mcp list": '[{"name": "own"}]',
    "debug models": '{"models": [{"slug": "m"}]}',
    "chat --help": "-q QUERY",
    "sessions delete": "Deleted.",
}
flag = next((flag for flag in ("--prompt", "-q") if flag in arguments), None)
prompt = arguments[arguments.index(flag) + 1] if flag else sys.stdin.read()
with Path(folder, "calls.jsonl").open("a") as log:
    call = {"arguments": arguments, "prompt": prompt, "files": list(map(str, Path().iterdir())), "pid": os.getpid()}
    print(json.dumps(call | {"in_job": os.environ.get("NEON_SOUL_IN_JOB")}), file=log)
if said := QUESTIONS.get(" ".join(arguments[:2])):
    print(said)
    sys.exit()

fault = Path(folder, "fault").read_text() if Path(folder, "fault").exists() else ""
if fault == "hang":
    time.sleep(600)
text = fault
if not fault:
    body = {"model": "m", "messages": [{"content": re.sub(r"</?neon_soul_request>\n?", "", prompt)}]}
    with build_opener(ProxyHandler({})).open(url, json.dumps(body).encode()) as response:
        text = json.load(response)["choices"][0]["message"]["content"]
if name == "hermes":
    print(text)
    print("\nsession_id: 20260301_ab12", file=sys.stderr)
elif name == "codex":
    events = [{"type": "item.completed", "item": {"type": "agent_message", "text": text}}, {"type": "turn.completed"}]
    print(*map(json.dumps, [{"type": "turn.failed", "error": {"message": fault}}] if fault else events), sep="\n")
elif name == "claude":
    print(json.dumps({"is_error": bool(fault), "result": text, "usage": {"input_tokens": 7, "output_tokens": 2}}))
else:
    print("A newer release is out.")
    print(json.dumps({"ok": False, "error": fault} if fault else {"ok": True, "outputs": [{"text": text}]}, indent=2))
sys.exit(bool(fault))
