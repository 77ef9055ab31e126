"""The questions that a run asks at a terminal, through a real one."""

import os
import pty
import subprocess
import sys
from contextlib import suppress
from itertools import islice, product

import pytest

from tests.conftest import BRIEF

pytestmark = pytest.mark.slow


def at_terminal(space, typed, *args):
    """The exit code, and all that was shown. A question beyond those that `typed` answers meets the end of input."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "neonsoul", *map(str, args), "--workspace", space.root]
    os.write(ours, f"{typed}\x04".encode())
    with (
        subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as run,
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while part := screen.read(4096):
                shown += part
    return run.returncode, shown.decode()


def test_one_command_and_one_answer_give_a_soul_and_the_answer_is_kept(space, stand_ins, monkeypatch):
    stand_ins.install("claude")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    space.earn_brief()
    code, shown = at_terminal(space, "", "synthesize")
    assert (code, stand_ins.calls(), space.soul.exists()) == (1, [], False)
    expected = ("about 3 requests", "1  cli:claude", "to Anthropic, with ANTHROPIC_API_KEY. Estimate: $0.0", "3  local")
    assert [part for part in expected if part not in shown] == []
    assert (at_terminal(space, "1\n", "synthesize")[0], list(space.axioms())) == (0, [BRIEF])
    space.earn_backup()
    code, shown = at_terminal(space, "", "synthesize")
    assert (code, "Which" in shown, len(space.axioms())) == (0, False, 2)


def test_init_asks_and_sends_nothing_and_synthesize_remembers(space, stand_ins, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", space.server.url.removeprefix("http://"))
    names = {"small:1b": 1, "nomic-embed-text": 5, "big:30b": 9, "huge:120b-cloud": 99}
    space.server.installed = [{"name": name, "size": size} for name, size in names.items()]
    space.earn_brief()
    code, shown = at_terminal(space, "1\n", "init")
    assert (code, "2  ollama_chat/small:1b" in shown, "3  local" in shown, space.server.bodies) == (0, True, True, [])
    assert (space.json("synthesize")["engine"], list(space.axioms())) == ("ollama_chat/big:30b", [BRIEF])


def test_without_a_terminal_local_is_used_and_the_better_command_is_named(space, stand_ins, cache):
    stand_ins.install("codex")
    space.earn_brief()
    assert "--model cli:codex" in space.run("init").stdout
    assert "neon-soul synthesize --model cli:codex" in space.run("synthesize", "--cache-dir", cache).stderr
    assert (space.json("status")["engine"], stand_ins.calls()) == ("local", [])


def test_a_large_run_shows_its_estimate_and_asks(space):
    names = map("".join, islice(product("abcdefgh", repeat=3), 104))
    space.note(1, *(f"Checked the {name} queue today." for name in names))
    command = ["synthesize", *space.model, "--batch-size", 4]
    code, shown = at_terminal(space, "n\n", *command)
    assert (code, "This memory is large. openai/test would get about 33 requests" in shown) == (1, True)
    assert space.server.bodies == []
    assert (at_terminal(space, "y\n", *command)[0], len(space.server.bodies)) == (0, 26)
