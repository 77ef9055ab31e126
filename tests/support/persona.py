"""A persona store, with its hooks run as a host runs them."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.marked import Talk
from neonsoul.core.clock import now
from neonsoul.memory.persona import HookRecord, PersonaStore, conversation_of, leave_record, project_of
from tests.conftest import Space
from tests.support.listener import listen

PROGRAM = str(Path(sys.executable).with_name("neon-soul"))


class Persona(Space):
    def __init__(self, folder, server):
        self.root, self.server, self.folder = folder / "home/.ai-memory", server, folder
        self.soul, self.model = self.root / "SOUL.md", ["--model", "openai/test", "--api-base", server.url]
        server.model = listen
        self.shop, self.blog = folder / "shop", folder / "blog"
        for project in (self.shop, self.blog):
            (project / ".git").mkdir(parents=True)
        self.run("persona init")

    def start_hook(self, *args, stdin, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([PROGRAM, "hook", *args], **pipes, **options)
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode())
        process.stdin = None
        return process

    def hook(self, event, session="s", project=None, **fields):
        """The context that it gives."""
        process = self.start_hook(event, stdin={"session_id": session, "cwd": str(project or self.shop), **fields})
        printed, errors = process.communicate()
        assert (process.returncode, errors) == (0, b"")
        return json.loads(printed)["hookSpecificOutput"]["additionalContext"] if printed else ""

    def conversation(self, day, *said):
        turns = [turn for text in said for turn in (("user", text), ("assistant", "Done, and the tests pass."))]
        return Talk(f"2026-03-{day:02}", "", turns).write(self.folder / f"transcripts/day{day}.jsonl")

    def ended(self, day, *said, project=None):
        """What the end hook leaves, without its job."""
        record = HookRecord(now(), project_of(project or self.shop).keys, str(self.conversation(day, *said)))
        leave_record(PersonaStore(self.root), conversation_of(f"day{day}"), "end", record)

    def consolidate(self):
        return [(change["what"], change["text"]) for change in self.json("consolidate", *self.model)["changes"]]

    def remember(self, text, *flags, project=None):
        return self.json("remember", text, "--project", project or self.shop, *flags)

    def items(self, project=None):
        return {item["text"]: item for item in self.json("persona list", "--project", project or self.shop)["items"]}

    def context(self, project=None):
        return self.json("persona show", "--project", project or self.shop)["context"]

    def events(self, kind):
        lines = (self.root / "events/memory-events.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["type"] == kind]

    def processes(self):
        """The ids of the background jobs that this store's hooks started."""
        ids = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if f"hosts.job\0{self.root}\0".encode() in path.read_bytes():
                    ids.append(int(path.parent.name))
        return ids

    def settle(self):
        """Wait until no background job is left."""
        deadline = time.monotonic() + 300
        while self.processes():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def settle_all(self):
        """Also for a last hook that outlives its host, and has yet to start its job."""
        deadline = time.monotonic() + 300
        while any(self.root.glob("jobs/*.json")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        self.settle()
