"""The real OpenClaw and Hermes, with a dummy key, in a network namespace. Opt in with TESTS_REAL_HOSTS=1."""

import json
import os
from pathlib import Path

import pytest

from neonsoul.core.settings import Settings
from neonsoul.sources.discover import discover
from neonsoul.sources.read import passages_of
from neonsoul.store import hook_log
from neonsoul.store.scan import Scan
from neonsoul.store.workspace import Workspace
from tests.conftest import Space
from tests.support.real_host import GATEWAY_PORT, URL, WRITE, WRITTEN

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("TESTS_REAL_HOSTS"), reason="set TESTS_REAL_HOSTS=1 to run the hosts"),
]
KNOWN, OWN = "Invoices are numbered by year.", "I am Pike, and I keep the books."
SAID, OTHERS = "We decided to keep the sessions in Redis.", "We decided to publish the quokka's address."
NOT_PRIVATE, IN_CLIENT = "We decided to meet the club on Fridays.", "We decided to use SQS for the queue."
HERMES = f"""\
# Mine.
model:
  provider: custom
  default: test
  base_url: {URL}/v1
  api_key: dummy
  context_length: 200000
"""
OPENCLAW = f"""\
// Mine.
{{
  gateway: {{mode: "local", port: {GATEWAY_PORT}, bind: "loopback", auth: {{mode: "token", token: "dummy"}}}},
  agents: {{defaults: {{model: {{primary: "loop/test"}}, skipBootstrap: true, heartbeat: {{every: "0m"}}}}}},
  hooks: {{enabled: true, token: "hook-dummy", path: "/hooks"}},
  models: {{providers: {{loop: {{
    baseUrl: "{URL}/v1", apiKey: "dummy", api: "openai-completions",
    models: [{{id: "test", name: "Test", contextWindow: 200000}}],
  }}}}}},
}}
"""


@pytest.fixture
def run(persona, isolated):
    """Gives the requests of the agent's turns, as text."""

    def run(host, first, *commands):
        done = isolated(host, first, persona.shop, then=commands)
        assert done["code"] == 0, done["said"]
        persona.settle_all()
        assert hook_log.recent() == []
        return [json.dumps(body["messages"]) for body in done["bodies"] if body.get("tools")]

    persona.remember(KNOWN, "--everywhere")
    persona.run("recall", "invoices")
    return run


def check_requests(requests):
    owners = [text for text in requests if OTHERS not in text and NOT_PRIVATE not in text]
    assert len(owners) >= 3
    assert {(text.count(KNOWN), text.count(OWN), "Teammate" in text) for text in owners} == {(1, 1, False)}
    assert {KNOWN in text for text in requests if text not in owners} == {False}


def read_back(root, *folders):
    workspace = Workspace.find(root)
    listing = discover(workspace, [root / "memory", *folders], Settings(), root / "SOUL.md", None, Scan())
    assert listing.unreadable == {}
    passages = [passage for source in listing.sources for passage in passages_of(source, Settings())]
    assert not [passage for passage in passages if KNOWN in passage.text or OTHERS in passage.text]
    return {(str(passage.speaker), passage.text) for passage in passages}


def test_hermes_is_told_once_and_its_conversation_is_learned_and_read_back(persona, run):
    home = Space(Path.home() / ".hermes", persona.server)
    home.write("config.yaml", HERMES)
    home.write("SOUL.md", OWN)
    persona.run("install", "hermes")
    chat = ["hermes", "chat", "-Q", "-t", "memory"]
    turns = [*chat, "-q", SAID], [*chat, "--continue", "-q", WRITE], [*chat, "--source", "tool", "-q", OTHERS]
    check_requests(run("hermes", *turns, ["hermes", "-t", "memory", "-z", NOT_PRIVATE]))
    assert set(persona.items()) == {KNOWN, SAID}
    read = read_back(home.root)
    assert {("user", SAID), ("user", WRITE)} <= read
    assert WRITTEN in {text for _, text in read}


@pytest.mark.parametrize("gateway", [False, True], ids=["local", "gateway"])
def test_openclaw_is_told_once_and_its_conversation_is_learned_and_read_back(persona, run, gateway):
    workspace = Space(Path.home() / ".openclaw/workspace", persona.server)
    workspace.write("../openclaw.json", OPENCLAW)
    workspace.write("SOUL.md", OWN)
    persona.run("install", "openclaw")
    agent = ["openclaw", "agent", "--agent", "main", *([] if gateway else ["--local"])]
    turns = [[*agent, "-m", SAID], [*agent, "-m", WRITE]]
    turns.append([*agent, "--session-key", "agent:main:telegram:group:7", "-m", NOT_PRIVATE])
    if gateway:
        typed = json.dumps({"sessionKey": "agent:main:main", "message": IN_CLIENT, "idempotencyKey": "1"})
        webhook = [
            "curl",
            "-fsS",
            f"http://127.0.0.1:{GATEWAY_PORT}/hooks/agent",
            "-H",
            "Authorization: Bearer hook-dummy",
        ]
        webhook += ["--json", json.dumps({"message": OTHERS, "deliver": False, "waitForCompletion": True})]
        turns = [
            ["openclaw", "gateway"],
            ["openclaw", "gateway", "call", "chat.send", "--params", typed],
            *turns,
            webhook,
        ]
    requests = run("openclaw", *turns)
    check_requests(requests)
    assert any(OTHERS in text for text in requests) == gateway
    assert set(persona.items(workspace.root)) == {KNOWN, SAID, *([IN_CLIENT] if gateway else [])}
    read = read_back(workspace.root, Path.home() / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    assert {("user", SAID), ("user", WRITE)} <= read
    assert WRITTEN in {text for _, text in read}
