"""`--model agent`: the same requests, as files."""

from pathlib import Path

import neonsoul


def answer(space, requests):
    for path in map(Path, requests):
        path.with_suffix(".json").write_text(f"```json\n{space.server.model(path.read_text())}\n```")


def finish(space, between=lambda: None, **options):
    for rounds in range(8):
        result = neonsoul.synthesize(space.root, model="agent", **options)
        if result.status != "waiting":
            return rounds
        answer(space, result.requests)
        between()
    raise AssertionError("the run never ended")


def test_a_run_waits_with_exit_75_and_says_what_to_do(space):
    space.earn_brief()
    shown = space.run("synthesize", "--model", "agent", code=75).stdout
    (request,) = (space.root / ".neon-soul/requests").glob("*.md")
    assert str(request) in shown
    assert '"required":["signals"]' in request.read_text()
    assert space.json("synthesize", "--model", "agent", code=75)["requests"] == [str(request)]
    assert space.json("status")["waiting_requests"] == 1
    assert space.results() == {}


def test_three_rounds_give_the_soul_that_a_provider_gives(space):
    space.earn_brief()
    space.earn_backup()
    assert finish(space) == 3
    by_agent = space.soul.read_bytes()
    assert not (space.root / ".neon-soul/requests").exists()
    space.synthesize("--reset")
    assert space.soul.read_bytes() == by_agent


def test_rounds_do_not_restart_a_reset(souled):
    assert finish(souled, reset=True) == 3


def test_a_transcript_that_grows_with_each_round_does_not_keep_the_run_going(space):
    space.earn_brief()
    turns = []

    def talk():
        turns.append(("assistant", f"I answered the {'x' * len(turns)} brief request."))
        space.transcript("main", *turns)

    talk()
    assert finish(space, talk) == 3
    assert neonsoul.status(space.root).changed_files == ["sessions/main.jsonl"]


def test_answering_some_requests_keeps_the_others(space):
    space.note(1, *(f"Checked the {'x' * n} queue today." for n in range(1, 13)))
    limits = neonsoul.Limits(batch_size=4)
    first = neonsoul.synthesize(space.root, model="agent", limits=limits).requests
    answer(space, first[1:2])
    assert neonsoul.synthesize(space.root, model="agent", limits=limits).requests == [first[0], first[2]]


def test_a_bad_reply_is_named(space):
    space.earn_brief()
    reply = Path(neonsoul.synthesize(space.root, model="agent").requests[0]).with_suffix(".json")
    reply.write_text('{"signals": [{"passage": 1}]}')
    error = space.fails("synthesize", "--model", "agent")
    assert reply.name in error
    assert "quote" in error
