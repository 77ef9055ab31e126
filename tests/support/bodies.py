"""Bodies of one agent, and the soul repository between them."""

import subprocess

from tests.conftest import Space


def git(folder, *args):
    identity = ["-c", "user.name=Wren (phone)", "-c", "user.email=wren@phone.local"]
    return subprocess.run(
        ["git", *identity, *map(str, args)], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


class Remote:
    def __init__(self, folder, server):
        self.folder, self.server, self.path = folder, server, folder / "wren.soul.git"
        git(folder, "init", "--bare", "-b", "main", self.path)

    def body(self, name, files=None, *, layout="openclaw", join=True):
        body = Space(self.folder / name, self.server)
        if layout != "openclaw":
            (body.root / "memory").rmdir()
        marks = {"hermes": {"config.yaml": "model: x\n", "memories/MEMORY.md": ""}}.get(layout, {})
        for file, text in (marks | (files or {})).items():
            body.write(file, text)
        if layout == "persona":
            body.run("persona init")
        if join:
            self.join(body)
        return body

    def join(self, body, *flags):
        return body.json("sync init", self.path, "--body", body.root.name, *flags)

    def read(self, path):
        return git(self.path, "show", f"main:{path}")

    def files(self):
        return git(self.path, "-c", "core.quotePath=false", "ls-tree", "-r", "--name-only", "main").splitlines()

    def history(self):
        return git(self.path, "log", "-p", "-m", "main")

    def push(self, files):
        """As another program's body would, with plain git."""
        if not (clone := self.folder / "phone").exists():
            git(self.folder, "clone", self.path, clone)
        elif git(self.path, "branch"):
            git(clone, "pull")
        for name, text in files.items():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            (clone / name).write_text(text)
        git(clone, "add", "-A")
        git(clone, "commit", "-m", "记忆（phone）")
        git(clone, "push", "origin", "HEAD:main")

    def go_offline(self):
        self.path.rename(self.path.with_suffix(".away"))

    def come_back(self):
        self.path.with_suffix(".away").rename(self.path)


def settle(*bodies):
    for body in (*bodies, *bodies[:-1]):
        body.run("sync")


def text(body, name):
    return (body.root / name).read_text(encoding="utf-8")
