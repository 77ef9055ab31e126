"""status, audit, trace, the workspace's discovery and the Python API."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import neonsoul
from neonsoul.cli import main
from tests.conftest import BRIEF


def test_status_tells_what_changed(souled):
    assert "Up to date." in souled.run("status").stdout
    souled.note(9, "The printer is out of toner.")
    (souled.root / "memory/2026-03-01.md").unlink()
    status = souled.json("status")
    assert (status["changed_files"], status["removed_files"]) == (["memory/2026-03-09.md"], ["memory/2026-03-01.md"])
    assert "memory/2026-03-09.md" in souled.run("status", "-v").stdout


def test_audit_json_keeps_the_contract(souled):
    (axiom,) = souled.audit()["axioms"]
    assert axiom["id"].startswith("ax_")
    assert {"text": BRIEF, "dimension": "voice-presence", "tier": "domain", "n": 3}.items() <= axiom.items()
    assert {
        "file": "memory/2026-03-01.md",
        "line": 2,
        "end_line": 2,
        "quote": "A brief answer got read at once.",
        "provenance": "self",
        "stance": "assert",
        "counted": True,
    }.items() <= axiom["evidence"][0].items()


def test_audit_shows_only_the_part_that_is_asked_for(souled):
    listed, counted = souled.run("audit", "--list").stdout, souled.run("audit", "--stats").stdout
    assert (BRIEF in listed, BRIEF in counted) == (True, False)
    assert (
        "3 files → 4 passages → 3 signals → 1 principle → 0 instructions and 1 axiom (3.0 signals an axiom)" in counted
    )
    assert "2 self, 1 external" in counted


def test_trace_takes_any_name_in_the_chain(souled):
    (axiom,) = souled.audit()["axioms"]
    names = [axiom["id"], axiom["id"][:6], axiom["principle"], axiom["notation"][1], axiom["evidence"][0]["signal"]]
    for name in (*names, "memory/2026-03-01.md:2"):
        assert souled.json("trace", name)["axioms"] == [axiom]
    assert "memory/2026-03-03.md:1  external" in souled.run("audit", axiom["id"]).stdout
    assert "neon-soul audit" in souled.fails("trace", "ax_nothing")


def test_errors_name_the_remedy(space):
    assert "neon-soul synthesize" in space.fails("audit")
    assert "no backups" in space.fails("rollback")
    assert "--memory-path" in space.fails("synthesize", "--memory-path", "nowhere")
    assert "--format" in space.run("synthesize", "--format", "sonnet", code=2).stderr


def test_the_default_workspace_is_here_or_else_openclaws(space, tmp_path, monkeypatch):
    assert "--workspace" in CliRunner().invoke(main, ["status"]).stderr
    (usual := tmp_path / "home/.openclaw/workspace").mkdir(parents=True)
    assert json.loads(CliRunner().invoke(main, ["status", "--json"]).stdout)["workspace"] == str(usual)
    monkeypatch.chdir(space.root)
    assert neonsoul.status().workspace == str(space.root)


def test_starting_the_command_line_loads_no_topic_that_only_some_commands_need():
    script = "import sys, neonsoul.cli; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )
    topics = {f"neonsoul.api.{name}" for name in ("owner", "staged", "stores", "sync")}
    assert "neonsoul.api.soul" in loaded
    assert not {*topics, "neonsoul.hosts", "neonsoul.reports", "neonsoul.memory.persona.queue"} & loaded


def test_the_api_does_what_the_commands_do(space):
    space.earn_brief()
    stages = []
    result = neonsoul.synthesize(
        space.root, model="openai/test", api_base=space.server.url, progress=lambda stage, *_: stages.append(stage)
    )
    assert (result.status, result.metrics.axioms) == ("written", 1)
    assert "Judging passages" in stages
    (axiom,) = neonsoul.audit(space.root).axioms
    assert neonsoul.trace(axiom.id, space.root).axioms == [axiom]
    assert neonsoul.list_backups(space.root)[0].id == neonsoul.rollback(space.root).restored
    with pytest.raises(neonsoul.NeonSoulError, match="no soul yet"):
        neonsoul.audit(space.root)
