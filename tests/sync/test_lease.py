"""The lease, which lets one body at a time rewrite memory."""

import json
import time

import pytest

from neonsoul.sync import events


def lease(remote, minutes):
    remote.push(
        {"locks/consolidation.json": json.dumps({"body": "phone", "until": int(1000 * (time.time() + 60 * minutes))})}
    )


@pytest.mark.slow
def test_without_the_lease_a_body_only_naps(remote, persona):
    desk = remote.body("desk")
    desk.earn_brief()
    persona.run("sync init", remote.path, "--body", "coder")
    persona.remember("We tag releases by date.", "--confidence", 0.8)
    lease(remote, 29)
    napped = desk.synthesize()
    assert (napped["status"], remote.server.bodies) == ("napping", [])
    assert "phone holds the lease" in napped["warnings"][0]
    assert (persona.json("consolidate")["status"], persona.items()) == ("napping", {})
    lease(remote, -1)
    assert persona.consolidate() == [("added", "We tag releases by date.")]
    assert "tag releases" in remote.history()
    assert "locks/consolidation.json" not in remote.files()


@pytest.mark.slow
def test_the_lease_is_held_while_the_engine_works(remote):
    desk, model, held = remote.body("desk"), remote.server.model, []
    desk.earn_brief()
    remote.server.model = lambda prompt: (
        held.append(json.loads(remote.read("locks/consolidation.json"))) or model(prompt)
    )
    desk.synthesize()
    assert {one["body"] for one in held} == {"desk"}
    assert 29 * 60 < held[0]["until"] / 1000 - time.time() <= 30 * 60
    assert "locks/consolidation.json" not in remote.files()


def test_an_offline_body_naps_unless_told_to_go_on(remote):
    desk = remote.body("desk")
    remote.go_offline()
    desk.earn_brief()
    assert desk.synthesize()["status"] == "napping"
    assert desk.synthesize("--no-lease")["status"] == "written"


def test_the_lease_is_renewed_during_a_long_run(remote, monkeypatch):
    desk, model, ends = remote.body("desk"), remote.server.model, set()
    monkeypatch.setattr(events, "RENEWAL_SECONDS", 0.2)

    def slow(prompt):
        deadline = time.time() + 30
        while len(ends) < 3 and time.time() < deadline:
            ends.add(json.loads(remote.read("locks/consolidation.json"))["until"])
            time.sleep(0.05)
        return model(prompt)

    desk.earn_brief()
    remote.server.model = slow
    assert desk.synthesize()["status"] == "written"
    assert len(ends) >= 3
    assert "locks/consolidation.json" not in remote.files()
