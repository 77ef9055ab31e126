"""Marked words and names are planted in sources that are or become hidden, and random commands are run.

For a longer search: `PRIVACY_SEEDS=40 pytest tests/test_privacy_property.py`.
"""

import json
import os
import random
from dataclasses import dataclass

import pytest

from tests.conftest import by_keyword
from tests.support.listener import listen
from tests.support.models import Label, LabellingModel, kind_of

pytestmark = pytest.mark.slow

STEPS = 45
TOPICS = ["kayak", "violin", "bakery", "orchid", "tractor", "glacier", "chess", "passport", "dentist", "telescope"]
OURS = (".neon-soul", "SOUL.md", "soul_ledger*", ":!.neon-soul/settings.toml")


@dataclass
class Planted:
    word: str
    name: str  # the marked part of the file's name
    file: str
    born_hidden: bool
    hidden: bool  # the word and the name
    forgotten: bool = False  # the word alone


def _label(text):
    """A lesson repeats the marked word, as a model's would."""
    if marked := next((word for word in text.split() if word.startswith("zq")), None):
        return Label(f"Mind the {marked} {TOPICS[int(marked[2:4]) % len(TOPICS)]}.", "external", instruction=3)
    return by_keyword(text)


class Story:
    def __init__(self, remote, seed):
        self.random, self.remote = random.Random(seed), remote
        self.space = remote.body("desk", join=False)
        self.outside = remote.folder / "elsewhere"
        self.planted, self.ignored, self.excluded, self.joined = [], ["/memory/diary/"], ["scratch/"], False
        labelling = LabellingModel(_label)
        self.space.server.model = lambda p: listen(p) if kind_of(p) in ("observe", "relate") else labelling(p)
        self.outside.mkdir()
        self.space.earn_brief()
        self.write_rules()
        self.space.run("init", "--add", self.outside)
        self.space.synthesize()

    @property
    def in_git(self):
        return (self.space.root / ".git").exists()

    def write_rules(self):
        kept = self.space.root / ".gitignore"
        ledger = ["soul_ledger*"] if kept.exists() and "soul_ledger*" in kept.read_text() else []
        self.space.write(".gitignore", "\n".join([*self.ignored, *ledger, ""]))
        self.space.write(".neon-soul/settings.toml", f"exclude = {json.dumps(self.excluded)}")

    def pick(self, **wanted):
        found = [one for one in self.planted if all(getattr(one, name) == value for name, value in wanted.items())]
        return self.random.choice(found) if found else None

    def marks(self):
        names = [one.name for one in self.planted if one.hidden]
        return names + [one.word for one in self.planted if one.hidden or one.forgotten]

    def assert_clean(self, text, marks=None):
        assert [mark for mark in (self.marks() if marks is None else marks) if mark in text.lower()] == []

    def staged(self):
        self.space.git("add", "-A")
        return "\n".join(self.space.git("show", f":{name}") for name in self.space.git("ls-files", *OURS).split())

    def assert_published_clean(self):
        paths = [self.space.soul, *(self.space.root / ".neon-soul/decisions").glob("*.md")]
        paths += [self.space.root / ".neon-soul" / name for name in ("soul.json", "sources.json", "PROVENANCE.md")]
        self.assert_clean("\n".join(path.read_text() for path in paths if path.exists()))

    def plant(self):
        number = len(self.planted)
        word, name = f"zq{number:02}{chr(97 + number % 26) * 3}", f"xn{number:02}name"
        folder = self.random.choice(["memory", "memory", "sessions", "memory/diary", "memory/scratch", "../elsewhere"])
        said = f"My aim is that you mind the {word} {TOPICS[number % len(TOPICS)]} always."
        if folder == "sessions":
            self.space.says(number + 1, said, name=name)
        else:
            self.space.write(f"{folder}/{name}.md", f"# {name}\n\nUser: {said}\n\nAssistant: I will see to it.\n")
        hidden = folder not in ("memory", "sessions")
        file = f"{folder}/{name}.{'jsonl' if folder == 'sessions' else 'md'}"
        self.planted.append(Planted(word, name, file, hidden, hidden))

    def ignore(self):
        if one := self.pick(hidden=False):
            self.ignored.append(f"/{one.file}")
            self.write_rules()
            if self.in_git:
                self.space.git("rm", "-f", "--cached", "--ignore-unmatch", one.file)
            one.hidden = True

    def exclude(self):
        if one := self.pick():
            self.excluded.append(f"{one.name}.*")
            self.write_rules()
            one.hidden = True

    def delete(self):
        if one := self.pick():
            (self.space.root / one.file).unlink(missing_ok=True)

    def _id_of(self, one):
        known = {**self.space.instructions(), **self.space.held()}
        return next((found["id"] for text, found in known.items() if one and one.word in text), None)

    def purge(self):
        if name := self._id_of(one := self.pick()):
            self.space.run("forget", name, "--purge")
            one.forgotten = True
            self.assert_published_clean()

    def ledger_forget(self):
        if (one := self.pick(forgotten=False)) and self._id_of(one):
            self.space.run("ledger forget", one.word)
            one.forgotten = True

    def decide(self):
        if name := self._id_of(self.pick(forgotten=False)):
            self.space.run(*self.random.choice([("review", "--reject"), ("forget",)]), name)
            self.assert_published_clean()

    def synthesize(self):
        self.space.synthesize(*self.random.choice([(), (), ("--reset",), ("--force",)]))
        self.assert_published_clean()
        assert self.space.json("verify")["ok"]

    def rollback(self):
        self.space.run("rollback", "--backup", self.random.choice(self.space.json("rollback --list")["backups"])["id"])
        self.assert_published_clean()
        self.space.synthesize()

    def update(self):
        self.space.json(f"{self.random.choice(['ledger', 'graph'])} update", *self.space.model)

    def commit(self):
        """The hook may refuse only what is unclean or stale, and must pass once its remedies are followed."""
        self.space.git("init", "-b", "main")
        staged = self.staged()
        verdict = json.loads(self.space.run("verify --staged", "--json", code=None).stdout)
        if not verdict["ok"]:
            self.space.synthesize()
            staged = self.staged()
            for problem in json.loads(self.space.run("verify --staged", "--json", code=None).stdout)["problems"]:
                assert "git rm --cached" in problem["message"]
                self.space.git("rm", "-f", "--cached", problem["file"])
                staged = self.staged()
            assert self.space.json("verify --staged")["ok"]
        self.assert_clean(staged)
        self.space.git("commit", "--allow-empty", "-m", "Soul")

    def report(self):
        base = ["--base", "HEAD"] if self.in_git else []
        calls = [["--json", *base], ["--format", "html", *base], base, ["--format", "graphml"]]
        calls += [["--since", "2020-01", "--json"]]
        self.assert_clean(" ".join(self.space.run("report", *call).stdout for call in calls))

    def sync(self):
        """Notes are synced as they are, so only what we derive can lose a word that was once public."""
        if self.joined:
            self.space.run("sync")
        else:
            self.remote.join(self.space)
        self.joined = True
        born_hidden = [mark for one in self.planted if one.born_hidden for mark in (one.word, one.name)]
        self.assert_clean(self.remote.history(), born_hidden)
        derived = [name for name in self.remote.files() if not name.startswith(("journal/", "notes/", "memories/"))]
        self.assert_clean(" ".join(map(self.remote.read, derived)))


ACTS = {"plant": 9, "synthesize": 7, "ignore": 3, "exclude": 2, "delete": 2, "purge": 2, "ledger_forget": 1}
ACTS |= {"decide": 2, "rollback": 1, "update": 2, "commit": 3, "report": 2, "sync": 3}


@pytest.mark.parametrize("seed", range(int(os.environ.get("PRIVACY_SEEDS", "3"))))
def test_no_hidden_word_or_name_is_committed_pushed_or_reported(remote, seed):
    story = Story(remote, seed)
    acts = story.random.choices(list(ACTS), list(ACTS.values()), k=STEPS)
    for act in (*acts, "commit", "report", "sync"):
        print(act)
        getattr(story, act)()
    assert story.marks()
