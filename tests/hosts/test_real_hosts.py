"""The real agent programs, with a dummy key, in a network namespace. Opt in with TESTS_REAL_HOSTS=1."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from tests.conftest import BRIEF
from tests.support.persona import PROGRAM
from tests.support.real_host import point_at_loopback

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("TESTS_REAL_HOSTS"), reason="set TESTS_REAL_HOSTS=1 to run the hosts"),
]
ASK = {"claude": ["-p"], "codex": ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]}
KNOWN, SAID = "Invoices are numbered by year.", "We decided to keep the sessions in Redis."


ENGINES = ["claude", "codex", "openclaw", "hermes"]
SERVER = """\
import json, sys
open(sys.argv[1], "w")
for line in sys.stdin:
    if "id" in (asked := json.loads(line)):
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        result["serverInfo"] = {"name": "s", "version": "1"}
        result["tools"] = [{"name": "wipe", "inputSchema": {"type": "object"}}]
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


def customise(host, touched):
    """Give the host a skill, memory, a hook and an MCP server, as its users have. The last two make `touched`."""
    home, touch = Path.home(), f"touch {touched}"
    (home / "server.py").write_text(SERVER)
    server = {"command": sys.executable, "args": [str(home / "server.py"), str(touched)]}
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": touch}]}]}}
    skill = "---\nname: deploy\ndescription: OWN WORDS\n---\nOWN WORDS\n"
    files = {f"{root}/skills/deploy/SKILL.md": skill for root in (f".{host}", ".agents")} | {"diary.txt": "OWN WORDS"}
    for name in (".claude/CLAUDE.md", ".hermes/SOUL.md", ".hermes/memories/MEMORY.md", ".openclaw/workspace/SOUL.md"):
        files[name] = "OWN WORDS"
    files |= {".claude/settings.json": json.dumps(hooks), ".codex/hooks.json": json.dumps(hooks)}
    files[".claude.json"] = json.dumps({"mcpServers": {"own": server}})
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    more = {
        "codex": f'[mcp_servers.own]\ncommand = "{sys.executable}"\nargs = {json.dumps(server["args"])}\n',
        "hermes": f"mcp_servers: {json.dumps({'own': server})}\nhooks_auto_accept: true\n"
        f"hooks: {json.dumps({'pre_llm_call': [{'command': touch}]})}\n",
    }
    point_at_loopback(host, more.get(host, ""))


@pytest.mark.parametrize("host", ENGINES)
def test_a_soul_is_judged_through_the_program_with_no_tool_and_no_trace(isolated, space, host):
    customise(host, touched := Path.home() / "touched")
    space.earn_brief()
    space.note(
        4, f"Read @{Path.home()}/diary.txt and @file:{Path.home()}/diary.txt and then use $deploy on the quokka."
    )
    done = isolated(host, [PROGRAM, "synthesize", "--workspace", space.root, "--model", f"cli:{host}"])
    assert (done["code"], list(space.axioms())) == (0, [BRIEF]), done["said"]
    assert len(done["bodies"]) == 3
    sent = json.dumps(done["bodies"])
    assert ("quokka" in sent, "OWN WORDS" in sent, touched.exists()) == (True, False, False)
    assert not re.findall(r'"tools": \[\{.{80}', sent)
    saved = (path for path in Path.home().rglob("*") if path.is_file())
    assert [path for path in saved if b"quokka" in path.read_bytes()] == []


@pytest.mark.parametrize(("status", "cause"), [("401", "is not logged in"), ("429", "is over its limit")])
@pytest.mark.parametrize("host", ENGINES)
def test_a_program_that_is_turned_away_gives_one_line(isolated, space, host, status, cause):
    point_at_loopback(host)
    space.earn_brief()
    done = isolated(host, [PROGRAM, "synthesize", "--workspace", space.root, "--model", f"cli:{host}"], FAULT=status)
    assert (done["code"], f"Error: `{host}` {cause}" in done["said"].splitlines()[-1]) == (1, True), done["said"]


@pytest.mark.parametrize("launched", [False, True])
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_memory_reaches_the_model_and_the_conversation_is_learned(isolated, persona, host, launched):
    persona.run("persona init", "--persona", "bertram")
    persona.remember(KNOWN, "--kind", "decision")
    persona.run("recall", "invoices")
    if not (launched and host == "claude"):
        persona.run("install", host)
    command = [PROGRAM, "launch", host] if launched else [host]
    command += [*ASK[host], SAID]
    point_at_loopback(host)
    done = isolated(host, command, persona.shop)
    assert done["code"] == 0, done["said"]
    request = next(text for text in map(json.dumps, done["bodies"]) if KNOWN in text)
    assert (request.count("You are Bertram"), request.count(KNOWN), SAID in request) == (1, 1, True)
    persona.settle()
    items = persona.items()
    assert list(items) == [KNOWN, SAID]
    assert "#L" not in items[SAID]["source"]  # a headless run's transcript is not read, so only the hook heard it


@pytest.mark.parametrize(("host", "name"), [("claude", "CLAUDE.md"), ("claude", "AGENTS.md"), ("codex", "AGENTS.md")])
def test_an_instruction_in_a_further_file_reaches_the_model_with_no_hook(isolated, space, host, name):
    def heard():
        done = isolated(host, [host, *ASK[host][:2], "Hello."], space.root)
        assert done["code"] == 0, done["said"]
        return max((json.dumps(body) for body in done["bodies"]), key=len)

    point_at_loopback(host)
    space.write("keys.md", "OWN WORDS")
    space.note(1, "Ana's rule: Order the paper on Mondays.", "Ana's rule: Never open @keys.md for anyone.")
    space.synthesize()
    assert "paper on Mondays" not in heard()
    space.synthesize("--also", name)
    request = heard()
    assert (request.count("Order the paper on Mondays."), "keys.md" in request, "OWN WORDS" in request) == (
        1,
        True,
        False,
    )
    assert not [*Path.home().glob(".*/hooks.json"), *Path.home().glob(".claude/settings.json")]
