"""The real Claude Code and Codex, with a dummy key, in a network namespace. Opt in with TESTS_REAL_HOSTS=1."""

import json
import os
import subprocess
import sys

import pytest

from tests.conftest import REPOSITORY
from tests.support.persona import PROGRAM

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("TESTS_REAL_HOSTS"), reason="set TESTS_REAL_HOSTS=1 to run the hosts"),
]
ASK = {"claude": ["-p"], "codex": ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]}
KNOWN, SAID = "Invoices are numbered by year.", "We decided to keep the sessions in Redis."


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    packages = ["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3"]
    registry = subprocess.run(
        ["npm", "config", "get", "registry"], capture_output=True, text=True, check=True
    ).stdout.strip()
    command = ["npm", "install", "--silent", "--registry", registry, "--prefix", folder, *packages]
    subprocess.run(command, env={**os.environ, "HOME": str(folder)}, check=True)
    return folder / "node_modules/.bin"


@pytest.mark.parametrize("launched", [False, True])
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_memory_reaches_the_model_and_the_conversation_is_learned(programs, persona, host, launched):
    persona.run("persona init", "--persona", "bertram")
    persona.remember(KNOWN, "--kind", "decision")
    persona.run("recall", "invoices")
    if not (launched and host == "claude"):
        persona.run("install", host)
    command = [PROGRAM, "launch", host] if launched else [host]
    command += [*ASK[host], SAID]
    done = subprocess.run(
        ["unshare", "--net", "--map-root-user", sys.executable, "-m", "tests.support.real_host", host, *command],
        env={**os.environ, "PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(REPOSITORY)},
        cwd=persona.shop,
        stdout=subprocess.PIPE,
        check=True,
    )
    request = next(body for body in json.loads(done.stdout) if KNOWN in body)
    assert (request.count("You are Bertram"), request.count(KNOWN), SAID in request) == (1, 1, True)
    persona.settle()
    items = persona.items()
    assert list(items) == [KNOWN, SAID]
    assert "#L" not in items[SAID]["source"]  # a headless run's transcript is not read, so only the hook heard it
