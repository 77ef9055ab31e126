"""install, launch, the skills and the MCP server."""

import asyncio
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
import skills_ref
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from neonsoul.cli import main
from tests.conftest import BRIEF
from tests.support.listener import RABBIT
from tests.support.persona import PROGRAM

THEIRS = {
    "model": "opus",
    "hooks": {"SessionStart": [{"matcher": "", "hooks": [{"type": "command", "command": "date"}]}]},
}


def host_files(persona):
    home = persona.folder / "home"
    paths = (path for path in home.rglob("*") if path.relative_to(home).parts[0] not in (".local", ".ai-memory"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize("host", ["claude", "codex", "openclaw", "hermes"])
def test_install_does_what_it_planned_once_and_can_be_undone(persona, host):
    persona.write("../.claude/settings.json", json.dumps(THEIRS, indent=4) + "\n")
    persona.write("../.openclaw/workspace/AGENTS.md", "# Rules\nBe kind.")
    persona.write("../.hermes/config.yaml", "model: x\n")
    before = host_files(persona)
    planned = persona.json("install", host, "--dry-run")["steps"]
    assert host_files(persona) == before
    assert persona.json("install", host)["steps"] == planned
    assert [path for path in host_files(persona) if path.match("skills/neon-soul/SKILL.md")]
    assert persona.json("install", host)["steps"] == []
    persona.run("install", host, "--undo")
    assert host_files(persona) == before


def test_the_installed_hooks_run_beside_the_users(persona):
    persona.write("../dotfiles/settings.json", json.dumps(THEIRS))
    (claude := persona.folder / "home/.claude").mkdir()
    (claude / "settings.json").symlink_to("../dotfiles/settings.json")
    persona.run("install", "claude")
    theirs, ours = json.loads((claude / "../dotfiles/settings.json").read_text())["hooks"]["SessionStart"]
    assert theirs == THEIRS["hooks"]["SessionStart"][0]
    told = subprocess.run(
        ours["hooks"][0]["command"], shell=True, input="{}", capture_output=True, text=True, check=True
    )
    assert "# Teammate" in told.stdout


def test_an_installed_file_that_the_user_changed_is_kept(persona):
    persona.run("install", "claude")
    (mine := persona.folder / "home/.claude/agents/persona-recall.md").write_text("Mine now.")
    for flags in ((), ("--undo",)):
        assert {"action": "keep", "path": str(mine)} in persona.json("install", "claude", *flags)["steps"]
    assert mine.read_text() == "Mine now."


@pytest.mark.parametrize("text", ['{"model": ', "[]", '{"hooks": {"SessionEnd": 3}}'])
def test_settings_that_cannot_be_read_are_left_alone(persona, text):
    persona.write("../.claude/settings.json", text)
    before = host_files(persona)
    assert "settings.json is not valid" in persona.fails("install", "claude")
    assert host_files(persona) == before


def launched(persona, host, *args):
    fake = persona.folder / "bin" / host
    persona.write(fake, f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\nsys.exit(7)")
    fake.chmod(0o755)
    environment = {**os.environ, "PATH": str(fake.parent)}
    done = subprocess.run(
        [PROGRAM, "launch", host, *args], env=environment, cwd=persona.shop, capture_output=True, check=False
    )
    assert done.returncode == 7
    return json.loads(done.stdout)


@pytest.mark.slow
def test_launch_attaches_the_personality_and_the_store(persona):
    persona.write("personality.md", odd := 'I say "hi" \\ $(and) 🙂\nmore.')
    persona.remember(RABBIT)
    _, wired, *flags, _, own, option, prompt = launched(persona, "claude", "-p", "Hello there")
    assert (flags, own, option, prompt) == (["--add-dir", str(persona.root)], odd, "-p", "Hello there")
    assert set(json.loads(wired)["hooks"]) == {"SessionStart", "UserPromptSubmit", "SessionEnd"}
    persona.run("install", "claude")
    assert "--settings" not in launched(persona, "claude")
    told = tomllib.loads(launched(persona, "codex")[-1])["developer_instructions"]
    assert told.startswith(odd)
    assert RABBIT in told


def test_launch_says_when_the_host_is_not_installed(persona):
    assert "not on the PATH" in persona.run("launch", "codex", code=1, env={"PATH": ""}).stderr


@pytest.fixture
def unpacked(tmp_path):
    assert CliRunner().invoke(main, ["persona", "pack", "out"]).exit_code == 0
    for name in ("persona-memory", "neon-soul"):
        with zipfile.ZipFile(tmp_path / f"out/{name}.skill") as archive:
            assert {member.split("/")[0] for member in archive.namelist()} == {name}
            archive.extractall(tmp_path)


@pytest.mark.parametrize("name", ["persona-memory", "neon-soul"])
def test_a_packed_skill_is_valid(unpacked, tmp_path, name):
    assert skills_ref.validate(tmp_path / name) == []


@pytest.mark.slow
def test_the_packed_skills_script_sets_up_a_store_and_a_host(unpacked, tmp_path):
    environment = {**os.environ, "PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
    subprocess.run(["sh", "persona-memory/scripts/bootstrap.sh", "codex", "bertram"], env=environment, check=True)
    assert "# Bertram" in (tmp_path / "home/.ai-memory/personality.md").read_text()
    installed = (tmp_path / "home/.codex/hooks.json").read_text().replace(PROGRAM, "neon-soul")
    assert installed == (tmp_path / "persona-memory/references/hooks.json").read_text()


@pytest.mark.slow
def test_every_mcp_tool_answers_the_sdks_client(souled):
    souled.run("review", "--add", "Sign off as Wren")

    async def talk():
        server = StdioServerParameters(
            command=PROGRAM, args=["mcp", "--workspace", str(souled.root)], env=dict(os.environ)
        )
        async with Client(server) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            assert client.server_info.version == version("neon-soul")
            assert len((await client.list_tools()).tools) == 7
            assert (await call("remember", text=RABBIT))["status"] == "stored"
            assert (await call("recall", query="order queue"))["results"][0]["text"] == RABBIT
            soul = await call("soul")
            assert BRIEF in soul["text"]
            assert [given["text"] for given in soul["instructions"]] == ["Sign off as Wren."]
            assert "memory/2026-03-03.md" in json.dumps(await call("trace", query=soul["axioms"][0]["id"]))
            assert (await call("check"))["status"] == "checked"
            ledger = await call("read_soul_ledger", user="ana")
            assert await call("write_soul_ledger", ledger=ledger | {"traits": ["hums"]}) == {"written": True}
            assert (await call("read_soul_ledger", user="ana"))["traits"] == ["hums"]
            assert "that is no ledger" in await call("write_soul_ledger", ledger={"traits": 3})

    asyncio.run(talk())
