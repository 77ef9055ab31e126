"""The file in which each host loads the soul: the offer, the run's figures, and the hooks' silence about it."""

import json
from pathlib import Path

import pytest

from neonsoul.core.text import count_tokens
from tests.cli.test_first_run import at_terminal
from tests.conftest import BRIEF, by_keyword
from tests.support.bodies import settle, text
from tests.support.models import LabellingModel

PAPER = "Order paper on Mondays."


def have(*folders):
    for folder in folders:
        (Path.home() / folder).mkdir()


@pytest.mark.parametrize(
    ("hosts", "present", "offered"),
    [
        ([], [], []),
        ([".claude"], [], ["CLAUDE.md"]),
        ([".claude"], ["AGENTS.md"], ["AGENTS.md"]),  # a new CLAUDE.md would hide it
        ([".claude"], ["AGENTS.md", "../CLAUDE.md"], ["CLAUDE.md"]),  # which is hidden already
        ([".claude", ".codex", ".cursor"], [], ["CLAUDE.md", "AGENTS.md"]),
        ([".claude", ".codex"], ["AGENTS.md"], ["AGENTS.md"]),
        ([".codex"], ["AGENTS.md", "AGENTS.override.md"], ["AGENTS.override.md"]),
        ([".cursor", ".gemini"], [], ["GEMINI.md", ".cursor/rules/soul.mdc"]),
        ([".claude", ".codex"], ["IDENTITY.md", "AGENTS.md"], []),  # OpenClaw's workspace
    ],
)
def test_init_names_the_command_that_gets_the_soul_loaded(souled, hosts, present, offered):
    have(*hosts)
    for name in present:
        souled.write(name, "Mine.\n")

    def named():
        return [step.split("--also ")[1].rstrip("`.") for step in souled.json("init")["to_do"] if "--also" in step]

    assert named() == offered
    loaded = souled.synthesize("--force", *(part for name in offered for part in ("--also", name)))["loaded"]
    assert [len(host["files"]) for host in loaded] == [1] * (len(hosts) if offered else len(present[:1]))
    assert named() == []


@pytest.mark.slow
@pytest.mark.parametrize("first", [True, False])
def test_a_yes_at_the_terminal_holds_with_or_without_a_soul(space, first):
    have(".codex")
    space.earn_brief()
    if first:
        space.run("synthesize", *space.model, "--dry-run")
    else:
        space.synthesize()
    code, shown = at_terminal(space, "y\n1\n", "init")
    assert (code, "Keep the soul in AGENTS.md too?" in shown, (space.root / "AGENTS.md").exists()) == (
        0,
        True,
        not first,
    )
    space.synthesize()
    assert (BRIEF in text(space, "AGENTS.md"), "AGENTS.md" in text(space, ".neon-soul/soul.json")) == (True, True)


def test_install_names_the_file_of_its_host_only(souled, persona, monkeypatch):
    have(".claude")
    assert "--also AGENTS.md` in that project" in persona.run("install", "codex").stdout
    monkeypatch.chdir(souled.root)
    steps = [step for step in persona.json("install", "codex")["to_do"] if "--also" in step]
    assert steps == ["To have Codex load the soul, run `neon-soul synthesize --also AGENTS.md`."]


def test_the_figures_say_what_each_host_loads(souled):
    have(".claude", ".codex")
    souled.write("CLAUDE.md", "Mine.\n")
    souled.write("AGENTS.md", "Ours.\n")
    said = souled.run("synthesize", "--also", "AGENTS.md").stdout
    whole = text(souled, "AGENTS.md")
    soul = "\n".join(whole.splitlines()[3:-1]).strip()
    assert "Claude Code: 2 tokens at the start, and none of the soul. To change that: --also CLAUDE.md" in said
    assert (
        f"Codex: {count_tokens(whole)} tokens at the start, {count_tokens(soul)} of them the soul, in AGENTS.md\n"
        in said
    )
    souled.edit("AGENTS.md", "Ours.\n", "Ours.\n" * 6000)
    codex = souled.synthesize("--force")["loaded"][1]
    assert (codex["soul_tokens"], codex["cut"]) == (0, True)


def test_a_new_file_that_hides_the_owners_rules_from_claude_code_is_named_once(souled):
    souled.write("AGENTS.md", "Mine.\n")
    assert "add the line @AGENTS.md to CLAUDE.md" in souled.synthesize("--also", "CLAUDE.md")["warnings"][0]
    assert souled.synthesize("--force")["warnings"] == []


@pytest.mark.slow
def test_a_hook_tells_only_the_host_that_has_not_loaded_the_soul(persona):
    persona.server.model = LabellingModel(by_keyword)
    persona.write("memory/2026-03-01.md", f"- Ana's rule: {PAPER}\n")
    persona.write("SOUL.md", "My own words.\n")
    persona.synthesize("--also", Path.home() / ".claude/CLAUDE.md")
    persona.remember(PAPER, "--kind", "preference")
    claude, codex = (
        persona.hook("session-start", transcript_path=str(Path.home() / host / "s.jsonl"))
        for host in (".claude", ".codex")
    )
    assert (claude.count(PAPER), "Standing instructions" in claude, "My own words." in claude) == (0, False, True)
    assert f"## Standing instructions\n\n- {PAPER}" in codex


def test_migration_takes_only_the_hand_written_text(souled, persona):
    souled.write("CLAUDE.md", "- Use tabs in the Makefile.\n\n@SOUL.md\n")
    souled.write("CLAUDE.local.md", souled.soul.read_text())
    found = json.dumps(persona.json("persona migrate", "claude-md", "--project", souled.root))
    assert ("Use tabs" in found, "brief" in found, "Provenance" in found) == (True, False, False)


@pytest.mark.slow
def test_sync_brings_evidence_to_a_further_file_and_never_sends_the_file(remote):
    desk, nas = remote.body("desk"), remote.body("nas")
    nas.earn_brief()
    nas.synthesize("--also", "AGENTS.md", "--also", "memory/rules.md")
    nas.synthesize("--output-path", nas.root / "CLAUDE.md")
    desk.note(9, f"Ana's rule: {PAPER}")
    desk.synthesize()
    settle(desk, nas)
    assert [text(nas, name).count(PAPER) for name in ("AGENTS.md", "CLAUDE.md", "memory/rules.md")] == [1, 1, 1]
    assert ("neon-soul:start" in remote.history(), (desk.root / "AGENTS.md").exists()) == (False, False)
    assert (nas.json("verify")["ok"], desk.json("verify")["ok"]) == (True, True)
