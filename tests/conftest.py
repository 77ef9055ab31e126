import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from neonsoul.cli import main
from tests.support import hosts
from tests.support.listener import listen
from tests.support.loopback import serve
from tests.support.models import Label, LabellingModel

REPOSITORY = Path(__file__).parents[1]
MODEL_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
BRIEF, FULL, BACKUP = "I keep replies brief.", "I give the full detail.", "I make a backup first."

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the workers share the cores
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def by_keyword(text):
    """The test model's whole mind: a keyword names the principle, and others the provenance and the stance.

    What follows "rule:" is the owner's instruction, word for word.
    """
    if given := re.search(r"(rule|tip|guess|drops|permits): (.*)", text):
        stance, weight = "deny" if given[1] == "drops" else "assert", {"tip": 2, "guess": 1}.get(given[1], 3)
        marks = {"instruction": weight, "widens": given[1] == "permits"}
        return [Label(rule, "external", stance, **marks) for rule in given[2].split(" | ")]
    words = text.lower()
    habit = next((word for word in words.replace(".", " ").split() if word.startswith("habit")), None)
    principles = {"brief": BRIEF, "detail": FULL, "backup": BACKUP, "简短": BRIEF, "habit": f"I keep {habit}."}
    if principle := next((said for keyword, said in principles.items() if keyword in words), None):
        return Label(
            principle,
            provenance="external" if "ana " in words else "curated" if "handbook" in words else "self",
            stance="deny" if "stop" in words else "question" if "wonder" in words else "assert",
            sure="maybe" not in words,
            dimension="voice-presence" if principle == BRIEF else "character-traits",
            subject="user" if "hiking" in words else "agent",
        )
    return None


class Space:
    """A workspace, and the real command run in it against the loopback model."""

    def __init__(self, root, server):
        self.root, self.server = root, server
        self.soul = root / "SOUL.md"
        self.model = ["--model", "openai/test", "--api-base", server.url]
        (root / "memory").mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def note(self, day, *lines):
        with (self.root / f"memory/2026-03-{day:02}.md").open("a", encoding="utf-8") as file:
            file.writelines(f"- {line}\n" for line in lines)

    def transcript(self, name, *turns, day=20):
        records = [{"type": "session", "id": name, "timestamp": f"2026-03-{day}T09:00:00Z"}] + [
            {"type": "message", "message": {"role": role, "content": [{"type": "text", "text": text}]}}
            for role, text in turns
        ]
        self.write(f"sessions/{name}.jsonl", "".join(json.dumps(record) + "\n" for record in records))

    def says(self, day, *sentences, name=None):
        """A conversation on that day of 2026, in which the user's turns are the odd lines from 3."""
        stamp = f"{date(2025, 12, 31) + timedelta(day)}T09:00:00Z"
        turns = [turn for text in sentences for turn in (("assistant", "Go on, I am with you."), ("user", text))]
        records = [{"type": "session", "id": name or f"day{day}", "timestamp": stamp}]
        records += [hosts.openclaw(role, text) | {"timestamp": stamp} for role, text in turns]
        hosts.jsonl(self.root / f"sessions/{name or f'day{day}'}.jsonl", *records)

    def update(self, view, *args):
        self.server.model = listen
        return self.json(f"{view} update", *self.model, *args)

    def earn_brief(self):
        self.note(1, "Disk usage is at forty percent.", "A brief answer got read at once.")
        self.note(2, "Cut the summary down, since brief is kinder.")
        self.note(3, 'Ana said: "Please be brief with me."')

    def earn_backup(self):
        self.note(4, "Took a backup before the migration.")
        self.note(5, "No risky change without a backup from now on.")
        self.note(6, "Ana thanked me for that backup.")

    def run(self, *args, code=0, env=None):
        command = [*args[0].split(), "--workspace", str(self.root), *map(str, args[1:])]
        result = CliRunner().invoke(main, command, env=env, catch_exceptions=False)
        assert code is None or result.exit_code == code, result.output
        return result

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def synthesize(self, *args):
        return self.json("synthesize", *self.model, *args)

    def fails(self, *args):
        """The one line of a run that fails and changes nothing."""
        before = self.results()
        result = self.run(*args, code=1)
        assert self.results() == before
        (line,) = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
        assert result.stderr.endswith(line + "\n")
        return line

    def audit(self):
        return self.json("audit")

    def results(self):
        paths = [self.soul, *(self.root / ".neon-soul").glob("*.json"), self.root / ".neon-soul/PROVENANCE.md"]
        return {path.name: path.read_bytes() for path in paths if path.exists()}

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def spawn(self, *args):
        command = [sys.executable, "-m", "neonsoul", *args, "--workspace", str(self.root)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def git(self, *args):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *map(str, args)]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self):
        self.git("init", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Soul")
        return self.git("rev-parse", "HEAD").strip()

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new, 1))

    def axioms(self):
        return {axiom["text"]: axiom for axiom in self.audit()["axioms"]}

    def instructions(self):
        return {given["text"]: given for given in self.audit()["instructions"]}

    def held(self):
        audit, lists = self.audit(), ("waiting", "capped", "covered", "withdrawn", "blocked", "emerging")
        return {held["text"]: held for name in lists for held in audit[name]}

    def problems(self):
        return {(p["kind"], p["file"], p["line"]) for p in self.json("verify", code=1)["problems"]}

    def echo_detail(self):
        self.note(7, "Every detail went into the report.")
        self.note(8, "Left no detail out of the minutes.")
        self.note(9, "One more detail never hurts.")

    def clone(self):
        self.commit()
        self.git("clone", ".", self.root.with_name("clone"))
        return Space(self.root.with_name("clone"), self.server)


def spread(space, lines, first=1):
    for day, line in enumerate(lines, first):
        space.note(day, line)


def program(*names):
    """The path of a program that only some tests need. `.ci/run` installs them all, and lets none be skipped."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    return (pytest.fail if os.environ.get("TESTS_NEED_ALL_PROGRAMS") else pytest.skip)(f"{names[0]} is not installed")


@pytest.fixture(autouse=True)
def throwaway_home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(
            (
                "AI_MEMORY_",
                "SOUL_",
                "NEON_SOUL_",
                "OLLAMA_",
                "OPENCLAW_",
                "OPENAI_",
                "ANTHROPIC_",
                "GEMINI_",
                "OPENROUTER_",
                "XDG_",
                "CLAUDE",
                "CODEX_",
                "HERMES_",
                "GITHUB_",
                "GITLAB_",
                "CI_",
                "GIT_",
            )
        ):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HOME", MODEL_CACHE)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with serve(LabellingModel(by_keyword, opposed=(BRIEF, FULL))) as running:
        yield running


@pytest.fixture
def space(tmp_path, server):
    return Space(tmp_path / "agent", server)


@pytest.fixture
def souled(space):
    """A workspace with one axiom, already synthesized."""
    space.earn_brief()
    space.synthesize()
    space.server.bodies.clear()
    return space


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def local(space, cache):
    """Run the local engine and return the audit."""
    space.write("USER.md", "- Name: Ana\n")

    def run(*args):
        space.json("synthesize", "--cache-dir", cache, *args)
        return space.audit()

    return run


@pytest.fixture
def persona(tmp_path, server):
    from tests.support.persona import Persona

    yield (store := Persona(tmp_path, server))
    store.settle()


@pytest.fixture
def remote(tmp_path, server, monkeypatch):
    from tests.support.bodies import Remote

    monkeypatch.setenv("SOUL_ALLOW_LOCAL_REMOTE", "1")
    return Remote(tmp_path, server)


class StandIns:
    """A PATH with only git, the shell and the agent programs that a test installs."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        folder.mkdir()
        for name in ("git", "sh"):
            (folder / name).symlink_to(shutil.which(name))

    def install(self, name):
        command = [sys.executable, "-S", REPOSITORY / "tests/support/stand_in.py", name, self.server.url, self.folder]
        (self.folder / name).write_text(f'#!/bin/sh\n{shlex.join(map(str, command))} "$@"\n')
        (self.folder / name).chmod(0o755)

    def calls(self):
        log = self.folder / "calls.jsonl"
        return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []


@pytest.fixture
def stand_ins(tmp_path, server, monkeypatch):
    programs = StandIns(tmp_path / "bin", server)
    monkeypatch.setenv("PATH", str(programs.folder))
    return programs
