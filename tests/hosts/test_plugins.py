"""OpenClaw's and Hermes' plugins: their settings, whose turns count, and the installed files in a stand-in host."""

import json
import os
import subprocess
import sys
from pathlib import Path

import json5
import pytest
import yaml

from neonsoul.sources.hosts import HOSTS
from neonsoul.store import hook_log
from tests.conftest import Space, program
from tests.support.bodies import Remote
from tests.support.listener import RABBIT, SQS

ENTRY = {"enabled": True, "hooks": {"allowConversationAccess": True}}
KNOWN, OWN = "Invoices are numbered by year.", "The user lives in Leeds."
OTHERS = "We chose to publish the address."


@pytest.mark.parametrize(
    "text",
    [
        "{}\n",
        '{\n  "gateway": {"token": "a//b }"}\n}\n',
        "\ufeff// mine {\r\n{ // first\r\n\tplugins: { /* none, yet */ },\r\n}",
        "{plugins: {allow: ['voice', /* ok */], entries: {voice: {enabled: true}} // mine\n}}",
        "{plugins: {allow: [], $include: './more.json5'}, note: 'it\\'s {'}",
    ],
)
def test_openclaws_settings_gain_our_entry_and_keep_every_other_byte(persona, text):
    persona.write(path := Path.home() / ".openclaw/openclaw.json", text)
    path.chmod(0o600)
    persona.run("install", "openclaw")
    wanted = json5.loads(text.lstrip("\ufeff"))
    wanted.setdefault("plugins", {}).setdefault("entries", {})["neon-soul"] = ENTRY
    if wanted["plugins"].get("allow"):
        wanted["plugins"]["allow"].insert(0, "neon-soul")
    assert (json5.loads(path.read_text("utf-8-sig")), path.stat().st_mode & 0o777) == (wanted, 0o600)
    persona.run("install", "openclaw", "--undo")
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment\n",
        "model: x  # mine 🙂\r\n\r\n# the end\r\n",
        "plugins:\n    # why\n    enabled:\n    - voice  # mine\n    disabled: []\nmodel: x\n",
        "plugins:\n  enabled:\n    - voice\n",
        "plugins:\n  enabled: []  # none\nmodel: x\n",
        "plugins: {enabled: [voice]}\n",
        "plugins:\n  disabled:\n    - voice\nmodel: x\n",
    ],
)
def test_hermes_settings_gain_our_name_and_keep_every_other_byte(persona, text):
    persona.write(path := Path.home() / ".hermes/config.yaml", text)
    persona.run("install", "hermes")
    wanted = yaml.safe_load(text) or {}
    wanted.setdefault("plugins", {}).setdefault("enabled", []).insert(0, "neon-soul")
    assert yaml.safe_load(path.read_text()) == wanted
    persona.run("install", "hermes", "--undo")
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize("text", ["plugins:\nmodel: x", "plugins: null\n", "plugins:\n  enabled:  # none\n", "a: 1"])
def test_hermes_settings_with_an_empty_value_or_no_last_newline(persona, text):
    persona.write(path := Path.home() / ".hermes/config.yaml", text)
    persona.run("install", "hermes")
    assert yaml.safe_load(path.read_text()) == yaml.safe_load(text) | {"plugins": {"enabled": ["neon-soul"]}}
    persona.run("install", "hermes", "--undo")
    assert "neon-soul" not in path.read_text()
    assert ("# none" in path.read_text()) == ("# none" in text)


def test_our_entry_is_found_after_the_host_has_rewritten_its_settings(persona):
    theirs = {"plugins": {"entries": {"voice": {"enabled": True}}, "allow": ["voice"]}}
    ours = {"plugins": {"entries": {"voice": {"enabled": True}, "neon-soul": ENTRY}, "allow": ["voice", "neon-soul"]}}
    persona.write(path := Path.home() / ".openclaw/openclaw.json", json.dumps(ours, indent=2))
    persona.run("install", "openclaw", "--undo")
    assert path.read_text() == json.dumps(theirs, indent=2)


def test_an_old_openclaw_gets_no_key_that_it_refuses_and_an_earlier_installs_note_goes(persona):
    persona.write(path := Path.home() / ".openclaw/openclaw.json", '{"meta": {"lastTouchedVersion": "2026.3.2"}}')
    note = "\n<!-- neon-soul:begin (x) -->\n## Memory\n<!-- neon-soul:finish -->\n"
    persona.write(orders := path.with_name("workspace") / "AGENTS.md", f"# Rules\n{note}")
    persona.run("install", "openclaw")
    assert json.loads(path.read_text())["plugins"]["entries"]["neon-soul"] == {"enabled": True}
    assert orders.read_text() == "# Rules\n"


@pytest.mark.parametrize(
    ("host", "text"),
    [
        *(("openclaw", text) for text in ("{a: ", "[]", "{plugins: 3}", "// nothing", "[" * 5000)),
        *(("hermes", text) for text in ("a: [", "- a", "plugins: [a]", "a: &x {enabled: []}\nplugins: *y")),
    ],
    ids=lambda text: text[:12],
)
def test_settings_that_cannot_be_edited_are_left_alone(persona, host, text):
    persona.write(path := HOSTS[host].plugin.settings(), text)
    assert "Nothing was changed" in persona.fails("install", host)
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], text)


CLAW = {"trigger": "user", "session_key": "agent:main:main", "channel": "telegram", "sender": "7", "chat": "7"}
CLAW |= {"owners": ["telegram:7", "*"], "message": f"[Sun 2026-03-01 09:30 UTC] {RABBIT}"}
HERMES = {"platform": "telegram", "session_key": "agent:main:telegram:dm:7", "sender": "7", "chat": "7"}
HERMES |= {"allowed_users": "7", "message": f'[Replying to: "{OTHERS}"]\n\n{RABBIT}'}
TERMINAL = {"platform": "cli", "session_key": "", "sender": "", "interactive": True}


@pytest.mark.parametrize(
    ("host", "turn"),
    [
        ("openclaw", CLAW),
        ("openclaw", CLAW | {"session_key": "agent:main:telegram:direct:7:thread:2", "owners": [7]}),
        ("openclaw", CLAW | {"channel": "webchat", "sender": None, "session_key": "agent:main:dashboard:1"}),
        ("hermes", HERMES),
        ("hermes", HERMES | {"allowed_users": "8, 7", "home_chat": "7"}),
        ("hermes", HERMES | TERMINAL | {"message": [{"type": "text", "text": RABBIT}]}),
    ],
)
def test_the_owners_private_turn_gives_what_they_typed(host, turn):
    assert HOSTS[host].plugin.owners_words(turn) == RABBIT


@pytest.mark.parametrize(
    "change",
    [
        *({"session_key": f"agent:main:{key}"} for key in ("telegram:group:1", "slack:channel:1", "cron:a", "hook:1")),
        *({"session_key": f"agent:main:{key}"} for key in ("subagent:1", "openai:1", "dashboard:incognito-1", "acp:1")),
        *({"trigger": trigger} for trigger in ("cron", "heartbeat", "memory", None)),
        *({"sender": sender} for sender in ("8", None)),
        {"session_key": None},
        {"channel": "discord"},
        {"owners": None},
        {"provenance": "inter_session"},
        {"groups_in_main": True, "chat": "-100"},
        {"channel": "webchat", "many_operators": True},
        {"message": "[cron:1 digest] We chose tea."},
    ],
    ids=str,
)
def test_openclaws_other_turns_are_not_the_owners(change):
    assert HOSTS["openclaw"].plugin.owners_words(CLAW | change) is None


@pytest.mark.parametrize(
    "change",
    [
        *({"session_key": f"agent:main:telegram:{chat}:1:7"} for chat in ("group", "thread", "channel")),
        *({"platform": platform} for platform in ("cron", "webhook", "subagent", "curator", "email")),
        *({"allowed_users": users} for users in (None, "*", "8", "7,8")),
        {"platform": "api_server", "session_key": ""},
        {"origin": "background_review"},
        {"message": "[Continuing toward your standing goal] We chose tea."},
        TERMINAL | {"source": "tool"},
        TERMINAL | {"interactive": False},
        TERMINAL | {"delegated": True},
    ],
    ids=str,
)
def test_hermes_other_turns_are_not_the_owners(change):
    assert HOSTS["hermes"].plugin.owners_words(HERMES | change) is None


def test_what_openclaws_own_agent_types_in_its_shell_is_not_the_owners(monkeypatch):
    monkeypatch.setenv("OPENCLAW_SHELL", "exec")
    assert HOSTS["openclaw"].plugin.owners_words(CLAW | {"channel": None}) is None
    assert HOSTS["openclaw"].plugin.owners_words(CLAW) == RABBIT  # through a gateway that the agent restarted


# Each stand-in takes its turns as JSON, and prints what the plugin added to each. `null` ends the conversation.
OPENCLAW_HOST = """
const plugin = (await import(`${process.env.HOME}/.openclaw/extensions/neon-soul/index.js`)).default;
const hooks = {}, added = [], workspaceDir = `${process.env.HOME}/.openclaw/workspace`;
plugin.register({on: (name, hook) => hooks[name] = hook, config: {commands: {ownerAllowFrom: ["telegram:7"]}}});
for (const turn of JSON.parse(process.argv[1])) {
  if (!turn) { hooks.session_end({sessionId: "s"}); continue; }
  const ctx = {sessionId: "s", sessionKey: "agent:main:main", trigger: "user", channel: "telegram", workspaceDir};
  const reply = await hooks.before_prompt_build({prompt: turn[1]}, {...ctx, senderId: turn[0]});
  added.push(reply?.appendSystemContext ?? "");
}
console.log(JSON.stringify(added));
"""
HERMES_HOST = """
import json, os, runpy, sys
from types import SimpleNamespace as Module
home, hooks, added, history, session = os.path.expanduser("~/.hermes"), {}, [], [], {}
sys.modules["hermes_constants"] = Module(get_hermes_home=lambda: home)
sys.modules["gateway.session_context"] = Module(get_session_env=lambda name: session.get(name, ""))
sys.modules["tools.skill_provenance"] = Module(get_current_write_origin=lambda: "assistant_tool")
os.environ["TELEGRAM_ALLOWED_USERS"] = "7"
sys.path.insert(0, f"{home}/plugins")
__import__("neon-soul").register(Module(register_hook=hooks.__setitem__))
for turn in json.loads(sys.argv[1]):
    if not turn:
        hooks["on_session_finalize"](session_id="7", reason="new_session")
        continue
    session["HERMES_SESSION_KEY"] = f"agent:main:telegram:dm:{turn[0]}"
    given = {"user_message": turn[1], "conversation_history": history, "sender_id": turn[0]}
    added.append((hooks["pre_llm_call"](session_id=turn[0], platform="telegram", **given) or {}).get("context", ""))
    history.append({"role": "user", "content": turn[1], "api_content": turn[1] + added[-1]})
print(json.dumps(added))
"""


def talk(persona, host, *turns, **variables):
    command = [sys.executable, "-c", HERMES_HOST]
    if host == "openclaw":
        command = [program("node"), "--input-type=module", "-e", OPENCLAW_HOST]
    done = subprocess.run([*command, json.dumps(turns)], env=os.environ | variables, stdout=subprocess.PIPE, check=True)
    persona.settle_all()
    assert hook_log.recent() == []
    return json.loads(done.stdout)


@pytest.mark.slow
@pytest.mark.parametrize(("host", "ending"), [("openclaw", [None]), ("openclaw", []), ("hermes", [None])], ids=str)
def test_the_owner_is_told_once_and_learned_from_and_the_workspace_is_synced(persona, monkeypatch, host, ending):
    monkeypatch.setenv("SOUL_ALLOW_LOCAL_REMOTE", "1")
    remote = Remote(persona.folder, persona.server)
    workspace = Space(HOSTS[host].workspace(), persona.server)
    memory = "memories/MEMORY.md" if host == "hermes" else "MEMORY.md"
    workspace.write(memory, f"- {OWN}\n" if host == "openclaw" else OWN)
    workspace.run("sync init", remote.path, "--body", host)
    workspace.write("SOUL.md", "I am Pike.\n")
    persona.write("SOUL.md", "I am another agent.\n")
    persona.consolidate()  # the jobs keep to its engine
    persona.run("persona migrate", host)
    persona.remember(KNOWN, "--everywhere")
    before = set(persona.items(workspace.root))
    assert len(before) == 2
    persona.run("install", host)
    assert talk(persona, host, ["7", SQS], *ending, NEON_SOUL_IN_JOB="1") == [""]

    first, strangers, second = talk(persona, host, ["7", RABBIT], ["8", OTHERS], ["7", "Thank you for that."], *ending)
    assert first.count(KNOWN) == 1
    assert not any(text in first for text in (OWN, "Pike", "another agent", "Teammate", RABBIT))
    assert (strangers, second) == ("", first if host == "openclaw" else "")  # only Hermes saves it with the turn
    assert set(persona.items(workspace.root)) == {*before, RABBIT}
    assert OTHERS not in json.dumps(persona.server.bodies)
    assert "I am Pike." in remote.history()
    persona.run("install", host, "--undo")
    assert not HOSTS[host].plugin.folder().exists()


@pytest.mark.parametrize("mark", ["OPENCLAW_CLI", "HERMES_SESSION_ID"])
def test_a_coding_agent_that_answers_for_one_of_these_hosts_is_told_nothing(persona, monkeypatch, mark):
    monkeypatch.setenv(mark, "1")
    assert persona.hook("session-start") + persona.hook("prompt", prompt=f"Remember that {OTHERS}") == ""
    assert persona.items() == {}
