"""The hooks, as real processes with their real background jobs."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from tests.support.listener import RABBIT, SQS
from tests.support.persona import PROGRAM

pytestmark = pytest.mark.slow
EVENTS = ("session-start", "prompt", "session-end")


def play(persona, day, *said):
    session, transcript = f"day{day}", str(persona.conversation(day, *said))
    told = persona.hook("session-start", session, transcript_path=transcript)
    for text in said:
        persona.hook("prompt", session, transcript_path=transcript, prompt=text)
    persona.hook("session-end", session, transcript_path=transcript)
    persona.settle()
    return told


def failures(persona):
    return "\n".join(json.loads(persona.run("doctor", "--json").stdout)["hook_failures"])


def test_with_no_key_the_third_conversation_knows_the_firsts_decision_and_the_seconds_reversal(persona):
    first = "We decided to keep the sessions in Redis."
    second = "Change of plan, we are dropping Redis and the sessions go in Postgres."
    play(persona, 2, "Why does the login test fail?", first, "Thanks, run the linter again.")
    told = play(persona, 5, f"{persona.context()}\n{second}")
    assert f"Decisions:\n- {first} (2026-03-02)" in told
    third = persona.hook("session-start", "day9")
    assert f"Decisions:\n- {second} (2026-03-05); this replaced: {first} (2026-03-02)\n</" in third
    assert third.startswith("<persona_context>\n# Teammate")
    assert list(persona.items()) == [second]
    assert "Redis" not in persona.hook("session-start", "day9", persona.blog)
    assert len(persona.json("graph list")["memories"]) >= 2
    assert len(persona.json("ledger show")["interaction_history"]) == 2
    assert (failures(persona), list(persona.root.glob("jobs/*.json"))) == ("", [])


def test_a_prompt_is_noticed_before_any_job_has_run(persona):
    persona.hook("prompt", prompt=f"Remember that staging is reset every night. {RABBIT} Should we use Kafka?")
    assert list(persona.items()) == ["staging is reset every night."]
    assert f"not yet consolidated:\n- {RABBIT}" in persona.hook("session-start", "next")
    assert "Kafka" not in persona.context()
    persona.consolidate()  # Codex may give no transcript
    assert set(persona.items()) == {"staging is reset every night.", RABBIT}


def test_twenty_hooks_at_once_lose_nothing(persona):
    def together(event, fields):
        calls = [{"session_id": f"s{n}", "cwd": str(persona.shop), **fields(n)} for n in range(20)]
        for process in [persona.start_hook(event, stdin=call) for call in calls]:
            assert (process.communicate()[1], process.returncode) == (b"", 0)

    persona.consolidate()  # the jobs keep to its engine
    together("prompt", lambda n: {"prompt": f"Remember that shelf {n} is blue. We chose plan {n} for good."})
    assert len(persona.items()) == 20
    together("session-end", lambda _: {})
    persona.settle()
    assert len(persona.items()) == len(persona.events("stored")) == 40
    assert failures(persona) == ""


def test_the_next_start_finishes_a_dead_jobs_work_within_the_budget(persona):
    persona.consolidate()
    persona.write(".neon-soul/settings.toml", "daily_requests = 0")
    persona.hook("session-end", transcript_path=str(persona.conversation(2, "We decided to use SQS for the queue.")))
    while not list(persona.root.glob("jobs/*.try.json")):
        time.sleep(0.01)
    os.kill(*persona.processes(), signal.SIGKILL)
    persona.settle()
    assert persona.items() == {}
    persona.hook("session-start", "next")
    persona.settle()
    assert (len(persona.items()), persona.server.bodies) == (1, [])
    assert "Trying `local`" in failures(persona)


def test_a_conversation_that_never_ended_is_heard_once_it_is_idle(persona):
    persona.consolidate()
    persona.hook("prompt", prompt=SQS)
    (record,) = persona.root.glob("jobs/*.json")
    record.rename(record.with_name(record.name.replace(record.name.split(".")[1], "1")))
    persona.hook("session-start", "next")
    persona.settle()
    assert list(persona.items()) == [SQS]


@pytest.mark.parametrize("event", EVENTS)
def test_a_hook_exits_0_whatever_it_is_given(persona, event):
    odd = {"cwd": "/no/such\0place", "session_id": "../../x", "prompt": "Remember that \ud800 " + "x" * 10**6}
    shutil.rmtree(persona.root)
    persona.root.write_text("a file in place of the store")
    inputs = (b"", b"\xff\xfe{", b"[1]", b"[" * 10**5, {"cwd": 3, "prompt": None}, odd)
    calls = [((event,), stdin) for stdin in inputs]
    calls += [(args, {}) for args in ((), (f"{event}-x",), (event, "--stale", "x"), (event, "--workspace"))]
    for args, stdin in calls:
        process = persona.start_hook(*args, stdin=stdin)
        assert (process.communicate(), process.returncode) == ((b"", b""), 0)
    assert "names no event" in (persona.folder / "home/.local/state/neon-soul/hooks.log").read_text()


def test_a_hook_survives_input_that_never_ends_and_output_that_nobody_reads(persona):
    with subprocess.Popen([PROGRAM, "hook", "prompt"], stdin=subprocess.PIPE) as waiting:
        deaf = persona.start_hook("session-start", stdin={})
        deaf.stdout.close()
        assert (deaf.wait(), waiting.wait()) == (0, 0)
    assert "its input never ended" in failures(persona)


def test_a_damaged_part_is_logged_and_the_rest_is_still_told(persona):
    persona.remember(RABBIT)
    for name in ("soul_ledger.json", "index/assertiveness.json", "queue/x.json"):
        persona.write(name, "{")
    assert RABBIT in persona.hook("session-start")
    assert "assertiveness.json is damaged" in persona.run("doctor").stdout


def test_hooks_do_nothing_inside_the_job(persona, monkeypatch):
    monkeypatch.setenv("NEON_SOUL_IN_JOB", "1")
    before = persona.files()
    assert [persona.hook(event, prompt=RABBIT) for event in EVENTS] == [""] * 3
    assert persona.files() == before


def test_hooks_load_nothing_heavy(persona):
    for event in EVENTS[:2]:
        process = persona.start_hook(
            event, stdin={"prompt": RABBIT}, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
        )
        loaded = {line.split()[-1] for line in process.communicate()[1].decode().splitlines()}
        assert "neonsoul.hosts.hooks" in loaded
        assert not {"click", "neonsoul.api", "numpy", "jinja2", "torch", "litellm"} & loaded
