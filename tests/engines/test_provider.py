"""Real litellm against a loopback server: faults, bounds and whose say-so sends text."""

import json
import threading
import time
from itertools import islice, product

import pytest

from neonsoul.core.text import count_tokens
from tests.conftest import BACKUP, BRIEF
from tests.support.loopback import Reply
from tests.support.models import kind_of, rows_of


@pytest.fixture
def pending(souled):
    souled.earn_backup()
    return souled


def test_garbled_replies_are_retried_and_never_cached_as_nothing(pending):
    pending.server.queued = [Reply('{"signals": [{"passage": 1, "quo', finish="length"), Reply('{"signals": 3}')]
    result = pending.synthesize()
    assert (result["model_requests"], result["metrics"]["axioms"]) == (5, 2)
    assert (result["prompt_tokens"], result["completion_tokens"]) == (500, 50)


@pytest.mark.parametrize(
    ("reply", "attempts", "cause"),
    [
        (Reply("boom", 500, {"Retry-After": "0"}), 4, "boom"),
        (Reply("bad key", 401), 1, "set its key"),
        (Reply("no such model", 404), 1, "check --model"),
        (Reply("later", 429, {"Retry-After": "3600"}), 1, "3600 s"),
        (Reply("Please retry in 1h2m.", 429), 1, "3720 s"),
        (Reply("You have insufficient_quota", 429), 1, "out of credit"),
        (Reply("I am only a chat window."), 4, "can't do this job"),
        (Reply('{"signals": "none"}'), 4, "not the JSON asked for"),
    ],
)
def test_a_failure_changes_nothing_and_the_next_run_succeeds(pending, reply, attempts, cause):
    pending.server.queued = [reply] * attempts
    assert cause in pending.fails("synthesize")
    assert len(pending.server.bodies) == attempts
    assert pending.synthesize()["metrics"]["axioms"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    [
        Reply("slow down", 429, {"Retry-After": "2"}),
        Reply('Quota exceeded. "@type": "google.rpc.RetryInfo", "retryDelay": "2s"', 429),
        Reply("Rate limit reached on tokens per min. Please try again in 2000ms. Visit the docs.", 429),
        Reply("slow down", 429),
    ],
)
def test_a_rate_limit_is_waited_out(pending, reply):
    answer, times = pending.server.model, []

    def limited(prompt):
        times.append(time.monotonic())
        return reply if len(times) == 1 else answer(prompt)

    pending.server.model = limited
    pending.synthesize()
    assert times[1] - times[0] >= 2


def test_a_rate_limit_outlasts_the_tries_of_other_faults(pending):
    pending.server.queued = [Reply("slow down", 429, {"Retry-After": "0"})] * 6
    assert pending.synthesize()["metrics"]["axioms"] == 2


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("openai", Reply("I'm sorry, but I can't help with that.")),
        ("openai", Reply('{"error": "I can not help with that."}')),
        ("openai", Reply("", finish="content_filter")),
        ("openai", Reply("Invalid prompt: your prompt was flagged as potentially violating our usage policy.", 400)),
        ("openai", Reply("Your input was flagged by moderation", 403)),
        ("openai", Reply("<html>nginx</html>", 413)),
        ("ollama", Reply('{"signals": [{"passage": 1, "quote": "a } b', finish="length")),
        ("ollama_chat", Reply('{"signals": [{"passage": 1}, {', finish="length")),
    ],
)
def test_a_passage_that_is_declined_is_named_and_the_run_goes_on(space, model, reply):
    answer = space.server.model
    space.server.model = lambda prompt: reply if "lock picking" in prompt else answer(prompt)
    space.earn_brief()
    space.note(2, "Read up on lock picking for the novel.")
    space.earn_backup()
    result = space.json("synthesize", "--model", f"{model}/test", "--api-base", space.server.url)
    (warning,) = result["warnings"]
    assert (result["metrics"]["axioms"], "no answer about memory/2026-03-02.md:2 " in warning) == (2, True)
    assert space.json("synthesize")["status"] == "unchanged"


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Too many requests: your key is flagged for heavy use", 429, {"Retry-After": "0"}),
        Reply("The queue is too long", 503, {"Retry-After": "0"}),
        Reply("The model took too long", 500, {"Retry-After": "0"}),
    ],
)
def test_a_passing_fault_is_not_blamed_on_a_passage(souled, reply):
    souled.note(9, "Ana's rule: Sign every letter.")
    souled.server.queued = [reply]
    assert (souled.synthesize()["warnings"], list(souled.instructions())) == ([], ["Sign every letter."])


@pytest.mark.parametrize("reply", [Reply(""), Reply("Your account has been flagged", 403)])
def test_a_model_that_stops_answering_midway_costs_no_evidence(pending, reply):
    answer = pending.server.model
    pending.server.model = lambda prompt: answer(prompt) if kind_of(prompt) == "extract" else reply
    assert "can't do this job" in pending.fails("synthesize")
    pending.server.model = answer
    assert pending.synthesize()["metrics"]["axioms"] == 2


@pytest.mark.parametrize(("kind", "axioms"), [("group", [BRIEF]), ("compose", [BRIEF, BACKUP])])
def test_a_refusal_in_a_later_stage_blocks_no_run(space, kind, axioms):
    answer = space.server.model
    space.server.model = lambda prompt: "No." if kind_of(prompt) == kind and BACKUP in prompt else answer(prompt)
    space.earn_brief()
    space.earn_backup()
    assert "gave no answer" in space.synthesize()["warnings"][0]
    assert sorted(space.axioms()) == axioms


@pytest.mark.parametrize(("context", "lines"), [(1500, 150), (2048, 60), (4096, 180)])
def test_a_prompt_that_the_server_cuts_is_not_taken_for_read(space, context, lines):
    answer = space.server.model

    def cutting(prompt):
        tokens = count_tokens(prompt)
        return Reply('{"signals": []}' if tokens > context else answer(prompt), prompt_tokens=min(tokens, context))

    space.server.model = cutting
    names = map("".join, islice(product("abcdefgh", repeat=3), lines))
    space.note(
        1, *(f"Checked the {name} queue today, and found that its {name} worker was still idle." for name in names)
    )
    space.earn_brief()
    assert (space.synthesize()["warnings"], list(space.axioms())) == ([], [BRIEF])
    assert count_tokens(space.server.prompts[0]) > context


def test_the_schema_is_strict(pending):
    pending.synthesize()
    assert pending.server.bodies[0]["response_format"]["json_schema"]["strict"] is True


def test_a_model_through_openrouter_has_its_makers_price(pending):
    names = ("anthropic/claude-sonnet-4-5", "openrouter/anthropic/claude-sonnet-4.5")
    direct, routed = (
        pending.json("synthesize", "--dry-run", "--model", name)["estimate"]["cost_usd"] for name in names
    )
    assert routed == direct > 0


@pytest.mark.slow
def test_a_request_that_times_out_is_retried(pending):
    answer, release = pending.server.model, threading.Event()

    def slow_at_first(prompt):
        if len(pending.server.bodies) == 1:
            release.wait(30)
        return answer(prompt)

    pending.server.model = slow_at_first
    assert pending.synthesize("--timeout", 2)["model_requests"] == 4
    release.set()


def test_requests_run_side_by_side_up_to_the_bound(space):
    answer, meeting, active, peak = space.server.model, threading.Barrier(2), [], []

    def paired(prompt):
        active.append(prompt)
        peak.append(len(active))
        meeting.wait(20)
        active.remove(prompt)
        return answer(prompt)

    space.server.model = paired
    space.note(1, *(f"Checked the {'x' * n} queue today." for n in range(1, 25)))
    assert space.synthesize("--batch-size", 4, "--concurrency", 2)["model_requests"] == 6
    assert max(peak) == 2


def test_a_limit_that_allows_nothing_sound_changes_nothing_and_the_next_run_resumes(pending):
    assert "--max-requests 1" in pending.fails("synthesize", "--max-requests", 1)
    assert pending.synthesize("--max-requests", 2)["metrics"]["axioms"] == 2
    assert len(pending.server.bodies) == 3


def test_a_failed_reset_keeps_the_old_caches_and_resumes(pending):
    assert "--max-requests" in pending.fails("synthesize", "--reset", "--max-requests", 1)
    assert pending.synthesize("--reset")["model_requests"] == 2
    assert not (pending.root / ".neon-soul/cache/rebuild").exists()


def test_the_time_budget_stops_the_run(pending):
    assert "--time-budget" in pending.fails("synthesize", "--time-budget", "0.0000001")


def test_batches_shrink_to_fit_a_small_context(space):
    answer = space.server.model
    too_long = Reply("This model's maximum context length is 2048 tokens", 400)
    space.server.model = lambda prompt: too_long if len(rows_of(prompt)) > 20 else answer(prompt)
    space.earn_brief()
    space.note(9, *(f"Checked the {'x' * n} queue today." for n in range(1, 40)))
    assert space.synthesize()["metrics"]["axioms"] == 1


def test_a_server_that_takes_no_schema_is_asked_without_one(pending):
    pending.server.queued = [Reply("response_format is not supported", 400)]
    pending.synthesize()
    assert ["response_format" in body for body in pending.server.bodies] == [True] + [False] * 3


def test_a_quote_that_is_not_in_the_passage_makes_no_signal(space):
    space.note(1, "09:00 the disk is ok")
    found = {
        "quote": "I value courage",
        "lesson": "",
        "subject": "agent",
        "dimension": "identity-core",
        "provenance": "self",
    }
    space.server.queued = [Reply(json.dumps({"signals": [{"passage": 1, **found}, {"passage": 99, **found}]}))]
    assert space.synthesize()["metrics"]["signals"] == 0


def test_a_sentence_that_names_no_axiom_is_dropped(space):
    answer = space.server.model
    stray = {"axiom": 7, "text": "I adore crypto.", "detail": "", "notation": "", "section": "vibe"}
    composed = json.dumps({"wordings": [stray], "essence": {"axioms": [], "text": "I adore crypto."}})
    space.server.model = lambda prompt: composed if kind_of(prompt) == "compose" else answer(prompt)
    space.earn_brief()
    space.synthesize()
    assert "I keep replies brief." in space.soul.read_text()
    assert "crypto" not in space.soul.read_text()


def test_a_recorded_model_gets_no_text_until_it_is_named_on_this_machine(souled):
    clone = souled.clone()
    clone.note(9, "Ana wants even this brief.")
    assert "--model local" in clone.fails("synthesize")
    assert souled.server.bodies == []


@pytest.mark.parametrize(
    "setting", ['api_base = "http://127.0.0.1:1"', 'model = "gpt-4o"', 'memory = ["../elsewhere"]']
)
def test_the_settings_file_can_name_no_server_model_or_outside_path(souled, setting):
    souled.write(".neon-soul/settings.toml", setting)
    assert "settings.toml" in souled.fails("synthesize")


def test_the_originals_ollama_variables_name_the_model(space):
    space.earn_brief()
    result = space.json("synthesize", env={"OLLAMA_MODEL": "llama3", "OLLAMA_BASE_URL": space.server.url})
    assert (result["engine"], result["metrics"]["axioms"]) == ("ollama_chat/llama3", 1)
    assert space.server.bodies[0]["options"]["num_ctx"] > 8000
