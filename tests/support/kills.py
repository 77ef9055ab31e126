"""Kill a command before each change that it makes to the disk, and say what was left each time.

python -m tests.support.kills FOLDER SCENE...

It is a program of its own, so that each victim is a cheap fork of a process that has no threads.
"""

import itertools
import json
import os
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import neonsoul
from tests.conftest import BRIEF, FULL, Space, by_keyword
from tests.support.models import LabellingModel

MODEL = LabellingModel(by_keyword, opposed=(BRIEF, FULL))
NO_SERVER = SimpleNamespace(url="")


def synthesize(root, **options):
    while (result := neonsoul.synthesize(root, model="agent", **options)).status == "waiting":
        for request in map(Path, result.requests):
            request.with_suffix(".json").write_text(MODEL(request.read_text()))


def stage(scene, space):
    """Set the workspace up, and return the command."""
    space.write("SOUL.md", "My own words.\n")
    space.earn_brief()
    if scene != "first":
        synthesize(space.root)
    if scene == "also":
        space.write("AGENTS.md", "My own rules.\n")
        synthesize(space.root, also=["AGENTS.md", "GEMINI.md"])
    if scene in ("grown", "rollback", "forget", "also"):
        space.earn_backup()
    if scene in ("rollback", "forget"):
        synthesize(space.root)
    if scene == "fix":
        space.edit("memory/2026-03-03.md", "- Ana", "\n- Ana")
    options = {
        "replace": {"replace": True},
        "notation": {"format": "notation"},
        "also": {"also": ["AGENTS.md", "CLAUDE.md"], "no_also": True},
        "reset": {"reset": True, "format": "notation"},
    }
    commands = {
        "rollback": neonsoul.rollback,
        "forget": lambda root: neonsoul.forget(neonsoul.audit(root).axioms[0].id, root),
        "fix": lambda root: neonsoul.verify(root, fix=True),
    }
    return commands.get(scene, lambda root: synthesize(root, **options.get(scene, {})))


def killed_at(point, command, root):
    """Whether the command was still running at its so-manieth write, rename or removal of a folder."""
    if pid := os.fork():
        status = os.waitpid(pid, 0)[1]
        assert status == 0 or os.WTERMSIG(status) == signal.SIGKILL
        return status != 0
    countdown, fsync = itertools.count(point, -1), os.fsync

    def tick():
        if next(countdown) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def hook(event, args):
        ours = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and str(args[0]).startswith(str(root))
        if ours or event in ("os.rename", "os.rmdir"):
            tick()

    def torn(descriptor):
        size = os.fstat(descriptor).st_size
        if next(countdown) == 0:  # half of the file reached the disk
            os.ftruncate(descriptor, size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        fsync(descriptor)

    sys.addaudithook(hook)
    os.fsync = torn
    code = 1
    try:
        command(root)
        code = 0
    finally:
        os._exit(code)


def results(space):
    return space.results() | {path.name: path.read_bytes() for path in space.root.glob("*.md")}


def outcomes(scene, folder):
    space = Space(folder / scene, NO_SERVER)
    command = stage(scene, space)

    def copy(name):
        return Space(shutil.copytree(space.root, folder / f"{scene}-{name}"), NO_SERVER)

    old, done = results(space), copy("done")
    command(done.root)
    for point in itertools.count():
        victim = copy(point)
        if not killed_at(point, command, victim.root):
            return
        neonsoul.status(victim.root)
        left = "old" if results(victim) == old else "new" if results(victim) == results(done) else "torn"
        if left == "old":
            command(victim.root)
        yield left if results(victim) == results(done) else "stuck"


if __name__ == "__main__":
    print(json.dumps({scene: "".join(f"{x} " for x in outcomes(scene, Path(sys.argv[1]))) for scene in sys.argv[2:]}))
