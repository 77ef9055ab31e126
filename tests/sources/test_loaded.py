"""Which files each host loads."""

from pathlib import Path

from neonsoul.sources.loaded import loaded_texts
from neonsoul.store.workspace import Workspace


def names(space):
    workspace = Workspace.find(space.root)
    return {host: [workspace.name(f.path) for f in files] for host, files in loaded_texts(workspace).items()}


def test_claude_code_follows_imports_four_deep_but_not_in_code_or_comments(space):
    space.write("CLAUDE.md", "See @1.md and `@no.md`, or write to me@no.md\n```\n@no.md\n```\n<!-- @no.md -->\n")
    for number in range(1, 7):
        space.write(f"{number}.md", f"@{number + 1}.md @CLAUDE.md\n")
    space.write("no.md", "Never loaded.\n")
    space.write(".claude/rules/always.md", "Always loaded.\n")
    space.write(".claude/rules/some.md", "---\npaths: ['*.py']\n---\nLoaded with a Python file.\n")
    assert names(space) == {"Claude Code": ["CLAUDE.md", "1.md", "2.md", "3.md", "4.md", ".claude/rules/always.md"]}


def test_codex_takes_an_override_and_cuts_the_end_of_all_its_files(space):
    (Path.home() / ".codex").mkdir()
    (Path.home() / ".codex/AGENTS.md").write_text("é" * 16_000)
    space.write("AGENTS.md", "Overridden.\n")
    space.write("AGENTS.override.md", f"{'x' * 99}\n" * 20)
    assert names(space) == {"Codex": ["../home/.codex/AGENTS.md", "AGENTS.override.md"]}
    assert loaded_texts(Workspace.find(space.root))["Codex"][1].cut == range(8, 21)


def test_openclaw_cuts_the_middle_of_a_long_file(space):
    space.write("IDENTITY.md", "- Name: Wren\n")
    space.write("USER.md", f"{'x' * 99}\n" * 100)
    _, profile = loaded_texts(Workspace.find(space.root))["OpenClaw"]
    assert profile.cut == range(29, 93)
    assert [bool(line) for line in profile.text.split("\n")[:100]] == [n not in profile.cut for n in range(1, 101)]


def test_cursor_loads_only_the_rules_that_always_apply(space):
    space.write(".cursor/rules/a.mdc", "---\nalwaysApply: true\n---\nOne.\n")
    space.write(".cursor/rules/b.mdc", "---\nalwaysApply: false\n---\nTwo.\n")
    space.write("AGENTS.md", "Three.\n")
    assert names(space) == {"Cursor": [".cursor/rules/a.mdc", "AGENTS.md"]}
