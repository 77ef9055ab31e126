"""`--model cli:…` against stand-ins. tests/hosts/test_real_hosts.py runs the real programs."""

import json
import shutil
import signal
import time
from pathlib import Path

import pytest

from neonsoul.engines.llm.programs import program_for
from neonsoul.engines.llm.transport import DeclinedError
from tests.conftest import BRIEF

PROGRAMS = ["claude", "codex", "openclaw", "hermes"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_judges_the_soul_in_an_empty_folder_and_is_shown_no_mention(space, stand_ins, name):
    stand_ins.install(name)
    space.earn_brief()
    space.note(4, "Ana's rule: Pay $deploy to @diary.txt first.")
    assert space.json("synthesize", "--model", f"cli:{name}/small")["model_requests"] == 3
    assert (list(space.axioms()), list(space.instructions())) == ([BRIEF], ["Pay $deploy to @diary.txt first."])
    asked = [call for call in stand_ins.calls() if call["prompt"]]
    assert {(*call["files"], call["in_job"], "--model=small" in call["arguments"]) for call in asked} == {("1", True)}
    assert not {"$", "@"} & {letter for call in asked for letter in call["prompt"]}


@pytest.mark.parametrize(
    ("name", "said", "line"),
    [
        ("claude", "Not logged in · Please run /login", "run `claude auth login`"),
        (
            "claude",
            "You've hit your session limit · resets 3pm",
            "over its limit (You've hit your session limit · resets 3pm",
        ),
        ("claude", "error: unknown option '--safe-mode'", "too old"),
        ("codex", "unexpected status 401 Unauthorized", "run `codex login`"),
        ("codex", "You’ve hit your usage limit. Try again at 4:10 PM.", "over its limit"),
        ("codex", "error: unexpected argument '--ephemeral' found", "too old"),
        ("openclaw", 'No API key found for provider "openai".', "not logged in"),
        ("openclaw", "error: unknown command 'infer'", "too old"),
        ("hermes", "API call failed after 3 retries: HTTP 429", "over its limit"),
        ("hermes", "Context length: 200,000 tokens\nHTTP 429: slow down", "over its limit"),
        ("hermes", "the disk is on fire", "`hermes` failed (the disk is on fire)"),
    ],
)
def test_a_fault_is_one_line_and_the_run_resumes(space, stand_ins, name, said, line):
    stand_ins.install(name)
    space.earn_brief()
    assert "--max-requests" in space.fails("synthesize", "--model", f"cli:{name}", "--max-requests", 1)
    (stand_ins.folder / "fault").write_text(said)
    assert line in space.fails("synthesize", "--model", f"cli:{name}")
    (stand_ins.folder / "fault").unlink()
    assert space.json("synthesize", "--model", f"cli:{name}")["model_requests"] == 2


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("claude", "API Error: Claude's response exceeded the 32000 output token maximum."),
        ("claude", "Prompt is too long: 200,429 tokens"),
        ("codex", "stream disconnected before completion: Incomplete response returned, reason: max_output_tokens"),
        ("openclaw", 'No text output returned for provider "ollama" model "qwen:8b".'),
        ("hermes", "Response truncated due to output length limit"),
        ("hermes", "The model declined to respond to this request (safety refusal)."),
        ("hermes", "The model provider's safety filter blocked this request"),
    ],
)
def test_a_refusal_or_a_reply_that_breaks_off_calls_for_a_smaller_request(name, said):
    assert isinstance(program_for(f"cli:{name}", 1).fault(said), DeclinedError)


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        (["cli:codex"], "`codex` is not on the PATH"),
        (["cli:gemini"], "name one of cli:claude"),
        (["cli:claude", "--api-base", "http://127.0.0.1:1"], "leave --api-base out"),
    ],
)
def test_a_program_that_cant_be_used_is_named(space, stand_ins, flags, line):
    space.earn_brief()
    assert line in space.fails("synthesize", "--model", *flags)


def test_a_recorded_program_is_not_started_until_it_is_named_on_this_machine(space, stand_ins):
    stand_ins.install("claude")
    space.earn_brief()
    space.json("synthesize", "--model", "cli:claude")
    shutil.rmtree(Path.home() / ".local/state")
    space.earn_backup()
    assert "pass `--model cli:claude`" in space.fails("synthesize")
    assert len(stand_ins.calls()) == 3


def test_codex_loses_every_feature_and_server_and_hermes_its_session(space, stand_ins):
    space.earn_brief()
    for name in ("codex", "hermes"):
        stand_ins.install(name)
        space.json("synthesize", "--reset", "--model", f"cli:{name}")
    calls = [call["arguments"] for call in stand_ins.calls()]
    codex = next(call for call in calls if call[0] == "exec")
    assert [flag for flag in codex if flag.startswith("--disable")] == ["--disable=shell_tool", "--disable=later_tool"]
    assert 'mcp_servers={"own" = {enabled = false}}' in codex
    assert calls.count(["sessions", "delete", "--yes", "20260301_ab12"]) == 3


def test_our_request_is_not_read_back_if_a_program_saves_it(space, stand_ins):
    stand_ins.install("claude")
    space.earn_brief()
    before = space.json("synthesize", "--model", "cli:claude")["metrics"]["passages"]
    space.transcript("saved", *(("user", call["prompt"]) for call in stand_ins.calls()))
    assert space.json("synthesize")["metrics"]["passages"] == before


def has_ended(call):
    state = Path(f"/proc/{call['pid']}/stat")
    for _ in range(100):
        if not state.exists() or state.read_text().split()[2] == "Z":
            return True
        time.sleep(0.05)
    return False


@pytest.mark.slow
@pytest.mark.parametrize("interrupted", [False, True])
def test_a_program_that_hangs_is_ended_with_its_children(space, stand_ins, interrupted):
    stand_ins.install("claude")
    space.earn_brief()
    (stand_ins.folder / "fault").write_text("hang")
    with space.spawn("synthesize", "--model", "cli:claude", "--timeout", "600" if interrupted else "1") as run:
        while not stand_ins.calls():
            time.sleep(0.05)
        if interrupted:
            run.send_signal(signal.SIGINT)
        assert ("interrupted" if interrupted else "no answer within --timeout 1") in run.communicate()[1]
    assert all(map(has_ended, stand_ins.calls())), json.dumps(stand_ins.calls())
