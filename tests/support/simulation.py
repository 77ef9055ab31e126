"""Three bodies under random edits, syncs, outages and kills. It prints what it counted, and exits 1 on any fault.

python -m tests.support.simulation FOLDER SEED STEPS

Every line that is written carries a word of its own, such as `w17`. To change a line is to delete its word and add
another. An even seed has two OpenClaw bodies and a Hermes; an odd one has an OpenClaw, a Hermes and a persona store.
Each sync is a fork with its own process group, so that a kill takes git with it. Some run at the same time.
"""

import itertools
import json
import os
import random
import re
import signal
import sys
from collections import Counter
from pathlib import Path

from neonsoul.memory.persona import PersonaStore
from neonsoul.store import homes
from neonsoul.store.workspace import Workspace
from neonsoul.sync import commands, events
from tests.support.bodies import git

MEMORY = {"desk": "MEMORY.md", "nas": "MEMORY.md", "herm": "memories/MEMORY.md", "coder": "blocks/decisions.md"}
GRANTED = 7  # a lease holder's exit code
WORD = re.compile(r"\bw\d+\b")
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
FILLING = "bees tea ferns toner paper walrus ladder kettle garden letters".split()  # noqa: SIM905
FAULTS = ("lost", "returned", "doubled", "misplaced", "leaked")
START = {
    "SOUL.md": "# Wren\n\nI am curious.\n\n## Boundaries\n\nI ask first.\n\n## Voice\n\nI am plain.\n",
    "MEMORY.md": "# Memory\n\n## Plans\n\n- topic0\n- topic1\n\n## People\n\n- topic2\n",
    "memory/notes/n0.md": "# First\n",
}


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
        self.names = ["desk", "herm", "coder" if seed % 2 else "nas"]
        self.authors, self.topics, self.deleters = {}, {}, {}  # of each word
        self.returned, self.holders = set(), set()
        git(folder, "init", "--bare", "-b", "main", "soul.git")
        for name in ("desk/memory/notes", "nas/memory", "herm/memories"):
            (folder / name).mkdir(parents=True)
        for file, text in START.items():
            (folder / "desk" / file).write_text(text)
        (folder / "herm/config.yaml").write_text("memory:\n  memory_char_limit: 1000000\n")
        PersonaStore(folder / "coder").folder("jobs")
        (folder / "coder/personality.md").write_text("# Wren\n")
        for name in self.names:  # each has its own way to the remote, which an outage cuts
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

    def texts(self, name, *, copies=False):
        paths = (path for path in (self.folder / name).rglob("*.md") if (".incoming" in path.name) == copies)
        return {path: path.read_text() for path in sorted(paths)}

    def words(self, name):
        return Counter(word for text in self.texts(name).values() for word in WORD.findall(text))

    def new_word(self, name):
        self.authors[word := f"w{len(self.authors)}"] = name
        return word

    def sentence(self, name):
        return " ".join([*self.chance.sample(FILLING, 3), self.new_word(name)])

    def pick(self, name):
        """A file to edit, and its lines."""
        note = f"{'memory/' if MEMORY[name] == 'MEMORY.md' else ''}notes/n{self.chance.randrange(2)}.md"
        path = self.folder / name / self.chance.choice(["SOUL.md", note, MEMORY[name], MEMORY[name]])
        path.parent.mkdir(exist_ok=True)
        return path, path.read_text().splitlines() if path.exists() else []

    def save(self, path, lines):
        path.write_text("".join(f"{line}\n" for line in lines))

    def insert(self, name):
        (path, lines), line = self.pick(name), self.sentence(name)
        nested = [(n, found[0]) for n, old in enumerate(lines) if (found := re.search(r"topic\d", old))]
        if path != self.folder / name / MEMORY[name]:
            lines.insert(self.chance.randint(min(1, len(lines)), len(lines)), line)
        elif name != "coder" and nested and self.chance.random() < 0.7:
            place, topic = self.chance.choice(nested)
            self.topics[line.split()[-1]] = topic
            lines.insert(place + 1, f"{'' if name == 'herm' else '  '}- {line} for {topic}")
        else:
            lines += ["§", line] if name == "herm" else [f"- {line}"]
        self.save(path, lines)

    def delete(self, name, *, change=False):
        path, lines = self.pick(name)
        whole = name == "coder"  # a persona store shows a nested item as one line
        places = [n for n, line in enumerate(lines) if WORD.search(line) and not (whole and "topic" in line)]
        if places:
            place = self.chance.choice(places[-5:] if self.chance.random() < 0.5 else places)
            self.deleters[word := WORD.search(lines[place])[0]] = name
            if change:
                lines[place] = WORD.sub(new := self.new_word(name), lines[place])
                self.topics |= {new: self.topics[word]} if word in self.topics else {}
            else:
                del lines[place]
            self.save(path, lines)

    def change(self, name):
        self.delete(name, change=True)

    def journal(self, name):
        folder = self.folder / name / ("memory" if MEMORY[name] == "MEMORY.md" else f"journal/{name}")
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "2026-03-01.md").open("a") as page:
            page.write(f"{self.sentence(name)}\n")

    def secret(self, name):
        """It holds its file back until `tidy`."""
        path, lines = self.pick(name)
        self.save(path, [*lines, *(["§"] if path == self.folder / "herm" / MEMORY["herm"] else []), f"- {SECRET}"])

    def tidy(self, name):
        for path, text in self.texts(name).items():
            if SECRET in text:
                self.save(path, [line for line in text.splitlines() if SECRET not in line])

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
        for name in names:
            self.returned |= {word for word in self.words(name) if self.deleters.get(word) == name}
        return codes

    def sync(self, name, kill_at=None):
        def work(body):
            with (self.folder / f"{name}.told").open("a") as told:
                told.writelines(f"{warning}\n" for warning in commands.sync(body).warnings)

        self.holders.discard(name)  # its run is over, and this sync gives the lease up
        self.run([name], work, kill_at)

    def kill(self, name):
        self.sync(name, self.chance.randrange(70))

    def race(self, _):
        """All that do not hold the lease ask for it at once. One that gets it holds it until its next sync."""

        def ask(body):
            with events.lease(body) as refusal:
                return 0 if refusal else GRANTED

        codes = self.run([name for name in self.names if name not in self.holders], ask)
        granted = {name for name, code in codes.items() if code == GRANTED}
        self.holders |= granted
        self.counts.update(granted=len(granted), refused=len(codes) - len(granted))
        assert len(self.holders) <= 1, self.holders

    def step(self):
        weights = {"insert": 26, "change": 12, "delete": 9, "journal": 3, "secret": 1, "tidy": 3}
        weights |= {"sync": 20, "kill": 10, "race": 3, "outage": 4, "online": 9}
        (act,) = self.chance.choices(list(weights), list(weights.values()))
        self.counts[act] += 1
        getattr(self, act)(self.chance.choice(self.names))

    def copied(self, name):
        """The words in the copies that the body was told of."""
        told, root = (self.folder / f"{name}.told").read_text(), self.folder / name
        texts = (text for path, text in self.texts(name, copies=True).items() if str(path.relative_to(root)) in told)
        return {word for text in texts for word in WORD.findall(text)}

    def misplaced(self):
        """The nested lines that are not under their own item."""
        topic = None
        for line in (self.folder / "desk/MEMORY.md").read_text().splitlines():
            topic = topic if line.startswith("  ") else line.removeprefix("- ")
            yield from (word for word in WORD.findall(line) if self.topics.get(word, topic) != topic)

    def check(self):
        for name in self.names * 2:
            self.tidy(name)
            self.online(name)
            self.sync(name)
        soul, held = self.folder / "soul.git", [self.words(name) for name in self.names]
        states = (json.loads((homes.sync_folder(self.body(n).root) / "body.json").read_text()) for n in self.names)
        assert {state["head"] for state in states} == {git(soul, "rev-parse", "main").strip()}
        history = git(soul, "log", "-p", "-m", "main")
        assert "<<<<<<<" not in history
        git(soul, "fsck", "--strict")
        living, copied = self.authors.keys() - self.deleters.keys(), {name: self.copied(name) for name in self.names}
        everywhere = {word for word in living if all(word in words for words in held)}
        in_copies = {word for word in living - everywhere if word in copied[self.authors[word]]}
        return {
            "written": len(self.authors),
            "removed": len(self.deleters),
            "everywhere": len(everywhere),
            "in_copies": len(in_copies),
            "lost": sorted(living - everywhere - in_copies),
            "returned": sorted(
                self.returned | {word for word in self.deleters if any(word in words for words in held)}
            ),
            "doubled": sorted({word for words in held for word, count in words.items() if count > 1}),
            "misplaced": sorted(self.misplaced()),
            "leaked": [SECRET] if SECRET in history else [],
        }


if __name__ == "__main__":
    os.environ |= {"SOUL_ALLOW_LOCAL_REMOTE": "1", "XDG_STATE_HOME": str(Path(sys.argv[1], "state").resolve())}
    Path(sys.argv[1]).mkdir(exist_ok=True)
    world = World(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
    for _ in range(int(sys.argv[3])):
        world.step()
    found = world.check()
    print(json.dumps({**world.counts, **found}))
    sys.exit(any(found[fault] for fault in FAULTS))
