"""Claude Code's and Codex's own settings: where the auto memory is, and what `launch` must keep."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from neonsoul.sources.hosts import claude
from tests.conftest import Space

FACT = "The staging server is slow on Mondays."


@pytest.fixture
def project(tmp_path, server):
    """A repository with the subfolder `sub`, and the worktree `tree` beside it."""
    project = Space(tmp_path / "repo", server)
    project.write("sub/a.txt", "a")
    project.commit()
    project.git("worktree", "add", tmp_path / "tree")
    return project


def offered(folder, server):
    return {host["name"]: host["paths"] for host in Space(folder, server).json("init")["hosts"]}


def move_memory(project, file, to):
    project.write(file, json.dumps({"autoMemoryDirectory": to}))


@pytest.mark.parametrize("start", ["repo", "repo/sub", "tree"])
@pytest.mark.parametrize("settings", [None, "../home/.claude/settings.json", ".claude/settings.local.json"])
def test_the_auto_memory_is_found_from_anywhere_in_the_repository(project, persona, tmp_path, start, settings):
    memory = tmp_path / "home/.claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project.root)) / "memory"
    if settings:
        move_memory(project, settings, "~/kept")
        memory = tmp_path / "home/kept"
    project.write(memory / "MEMORY.md", "- [Staging](staging.md) what staging is like on some days")
    project.write(memory / "staging.md", FACT)
    here = Space(tmp_path / start, project.server)
    here.run("init", "--add", "claude:here")
    assert [result["text"] for result in here.json("recall", "staging")["results"]] == [FACT]
    items = persona.json("persona migrate", "claude-memory", "--project", here.root, "--dry-run")["items"]
    assert [item["text"] for item in items] == [FACT]


@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
def test_committed_settings_do_not_choose_what_is_read(project, tmp_path, file):
    project.write("../home/diary/MEMORY.md", FACT)
    move_memory(project, f".claude/{file}", "~/diary")
    project.commit()
    assert offered(project.root, project.server) == {}


@pytest.mark.parametrize("value", ["~", "/", "relative", "", 3, None])
def test_a_value_that_is_no_folder_of_its_own_is_ignored(project, value):
    move_memory(project, "../home/.claude/settings.json", value)
    assert claude.memory_folder(project.root) == claude.project_folder(project.root) / "memory"


def test_a_long_path_is_named_as_claude_code_names_it():
    """The ending is the one that release 2.1.358 gave this folder."""
    name = claude.project_folder(Path(f"/srv/{'long' * 50}/é🙂x")).name
    assert name == f"-srv-{'long' * 50}"[:200] + "-qjb3ei"


def launch_codex(persona, *args):
    """The settings that are passed, and the other arguments."""
    command = shlex.split(persona.run("launch", "codex", "--dry-run", "--", *args).stdout)
    assert "--add-dir" not in command  # with it, Codex refuses to start in a folder that is not trusted
    return tomllib.loads(f"{command[2]}\n{command[4]}"), command[5:]


@pytest.mark.parametrize(
    ("trust", "args", "kept"),
    [
        ("untrusted", [], "Mine."),
        ("untrusted", ["-p", "work"], "The profile's."),
        ("untrusted", ["--profile=work"], "The profile's."),
        ("trusted", ["-p", "work"], "The project's."),
    ],
)
@pytest.mark.parametrize("start", ["repo/sub", "tree"])
def test_launch_keeps_the_settings_that_codex_would_use(persona, project, tmp_path, start, trust, args, kept):
    own = 'developer_instructions = "Mine."\nsandbox_workspace_write.writable_roots = ["/data", "~/scratch"]\n'
    project.write("../home/.codex/config.toml", f'{own}[projects."{project.root}"]\ntrust_level = "{trust}"')
    project.write("../home/.codex/work.config.toml", """developer_instructions = "The profile's." """)
    for checkout in ("repo", "tree"):
        project.write(f"../{checkout}/.codex/config.toml", """developer_instructions = "The project's." """)
    persona.write("personality.md", "I am Wren.")
    args = [*args, "-C", str(tmp_path / start)]
    settings, others = launch_codex(persona, *args)
    assert settings["developer_instructions"].startswith(f"{kept}\n\nI am Wren.")
    roots = ["/data", str(tmp_path / "home/scratch"), str(persona.root)]
    assert (settings["sandbox_workspace_write"]["writable_roots"], others) == (roots, args)


def test_launch_joins_instructions_on_the_command_line_to_its_own(persona):
    persona.write("personality.md", "I am Wren.")
    settings, others = launch_codex(persona, "exec", "-c", "developer_instructions=Be terse.", "-c", "model=x", "Hi")
    assert settings["developer_instructions"].startswith("Be terse.\n\nI am Wren.")
    assert others == ["exec", "-c", "model=x", "Hi"]
    printed = persona.run("launch", "claude", "--dry-run", "--append-system-prompt", "Be terse.", "Hi").stdout
    assert shlex.split(printed)[-3:] == ["--append-system-prompt", "Be terse.\n\nI am Wren.", "Hi"]
