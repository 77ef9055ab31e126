"""Three bodies under random edits, syncs, outages and kills. It prints what it counted, or fails an assertion.

python -m tests.support.simulation FOLDER SEED STEPS

Each sync is a fork with its own process group, so that a kill takes git with it. Some run at the same time.
"""

import itertools
import json
import os
import random
import re
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from neonsoul.memory.persona.store import Store
from neonsoul.store import homes
from neonsoul.store.workspace import Workspace
from neonsoul.sync import commands, events
from tests.support.bodies import git

FILES = {"desk": "MEMORY.md", "herm": "memories/MEMORY.md", "coder": "blocks/decisions.md"}
GRANTED = 7  # a lease holder's exit code


def forked(work, kill_at=None):
    if pid := os.fork():
        return pid
    code = 1
    try:
        os.setsid()
        countdown = itertools.count(-1 if kill_at is None else kill_at, -1)

        def hook(event, args):
            writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)  # or feeds a git that has just started
            if (writes or event in ("os.rename", "os.remove", "subprocess.Popen")) and next(countdown) == 0:
                os.killpg(0, signal.SIGKILL)

        sys.addaudithook(hook)
        code = work() or 0
    except BaseException as error:  # noqa: BLE001
        print(repr(error), file=sys.stderr)
    finally:
        os._exit(code)


class World:
    def __init__(self, folder, seed):
        self.folder, self.chance, self.counts = folder, random.Random(seed), Counter()
        self.added, self.deleted, self.versions, self.days = set(), set(), set(), set()
        self.gone_from = {name: set() for name in FILES}
        self.holders = set()
        git(folder, "init", "--bare", "-b", "main", "soul.git")
        (folder / "desk/memory").mkdir(parents=True)
        (folder / "herm/memories").mkdir(parents=True)
        (folder / "herm/config.yaml").write_text("memory:\n  memory_char_limit: 1000000\n")
        Store(folder / "coder").folder("jobs")
        (folder / "coder/personality.md").write_text("# Wren\n")
        for name in FILES:  # each has its own way to the remote, which an outage cuts
            (folder / f"{name}.line").mkdir()
            commands.make_key(self.body(name), str(folder / "soul.git"), name)
            commands.connect(
                self.body(name), str(folder / "soul.git"), name, None, "", include_private=False, take_over=False
            )
            state = homes.sync_folder(self.body(name).root) / "body.json"
            state.write_text(state.read_text().replace("/soul.git", f"/{name}.line/soul.git"))
            self.outage(name)

    def body(self, name):
        return Workspace.find(self.folder / name)

    def entries(self, name):
        path = self.folder / name / FILES[name]
        return re.findall(r"entry\d+", path.read_text()) if path.exists() else []

    def add(self, name):
        self.added.add(entry := f"entry{len(self.added)}")
        with (self.folder / name / FILES[name]).open("a") as file:
            file.write(f"\n§\n{entry}" if name == "herm" else f"- {entry}\n")

    def delete(self, name):
        if entries := self.entries(name):
            self.deleted.add(entry := self.chance.choice(entries[-6:]))
            self.gone_from[name].add(entry)
            path = self.folder / name / FILES[name]
            path.write_text(re.sub(rf"(?m)^.*{entry}\b.*\n?", "", path.read_text()))

    def write(self, name):
        notes, journal = ("memory/notes", "memory") if name == "desk" else ("notes", f"journal/{name}")
        number = self.counts["write"]
        self.days.add(f"day{number}")
        for file, mode in ((f"{notes}/n{number % 3}.md", "w"), ("SOUL.md", "w"), (f"{journal}/2026-03-01.md", "a")):
            (path := self.folder / name / file).parent.mkdir(parents=True, exist_ok=True)
            with path.open(mode) as opened:
                opened.write(f"day{number}\n")
            self.versions = {version for version in self.versions if version[0] != path.name} | {
                (path.name, f"day{number}\n")
            }

    def outage(self, name):
        line = self.folder / f"{name}.line/soul.git"
        line.unlink() if line.is_symlink() else line.symlink_to(self.folder / "soul.git")

    def online(self, name):
        if not (self.folder / f"{name}.line/soul.git").is_symlink():
            self.outage(name)

    def run(self, names, work, kill_at=None):
        running = {name: forked(lambda name=name: work(self.body(name)), kill_at) for name in names}
        codes = {name: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for name, pid in running.items()}
        assert set(codes.values()) <= {0, GRANTED, -signal.SIGKILL}, codes
        self.counts["killed"] += sum(code < 0 for code in codes.values())
        for stale in (self.folder / "soul.git").rglob("*.lock"):  # a real server would have outlived its client
            stale.unlink()
        for name, gone in self.gone_from.items():
            assert gone.isdisjoint(self.entries(name)), f"a deleted entry came back to {name}"
        return codes

    def sync(self, name, kill_at=None):
        self.holders.discard(name)  # its run is over, and this sync gives the lease up
        self.run([name], lambda body: commands.sync(body) and 0, kill_at)

    def kill(self, name):
        self.sync(name, self.chance.randrange(60))

    def race(self, _):
        """All that do not hold the lease ask for it at once. One that gets it holds it until its next sync."""

        def ask(body):
            with events.lease(body) as refusal:
                return 0 if refusal else GRANTED

        codes = self.run([name for name in FILES if name not in self.holders], ask)
        granted = {name for name, code in codes.items() if code == GRANTED}
        self.holders |= granted
        self.counts.update(granted=len(granted), refused=len(codes) - len(granted))
        assert len(self.holders) <= 1, self.holders

    def step(self):
        weights = {"add": 26, "delete": 13, "write": 8, "sync": 20, "kill": 15, "race": 4, "outage": 4, "online": 10}
        (act,) = self.chance.choices(list(weights), list(weights.values()))
        self.counts[act] += 1
        if act == "write":
            time.sleep(0.005)  # a file's time has a coarse clock
        getattr(self, act)(self.chance.choice(list(FILES)))

    def check(self):
        for name in [*FILES] * 2:
            self.online(name)
            self.sync(name)
        soul = self.folder / "soul.git"
        heads = {
            json.loads((homes.sync_folder(self.body(name).root) / "body.json").read_text())["head"] for name in FILES
        }
        assert heads == {git(soul, "rev-parse", "main").strip()}
        living = sorted(self.added - self.deleted)
        assert sorted(re.findall(r"entry\d+", git(soul, "show", "main:memories/MEMORY.md"))) == living
        for name in FILES:
            assert sorted(self.entries(name)) == living
            files = {path: path.read_text() for path in (self.folder / name).rglob("*.md")}
            assert self.days == {
                day for path, text in files.items() if path.name == "2026-03-01.md" for day in text.split()
            }
            assert {v for v in self.versions if v[0] != "2026-03-01.md"} <= {
                (path.name, text) for path, text in files.items()
            }
        assert "<<<<<<<" not in git(soul, "log", "-p", "-m", "main")
        git(soul, "fsck", "--strict")


if __name__ == "__main__":
    world = World(Path(sys.argv[1]), int(sys.argv[2]))
    for _ in range(int(sys.argv[3])):
        world.step()
    world.check()
    print(json.dumps(world.counts))
