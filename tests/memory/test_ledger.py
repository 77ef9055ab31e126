"""The user ledger: Soul Ledger's schema, procedure, edge cases and decision points."""

import errno
import json
import os
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import neonsoul
from tests.support import hosts
from tests.support.listener import ASKING, ASKING_AGAIN, BLUNT, HABIT, LONG, SHORT, THERAPY, listen

STYLE = "communication_style"


def stored(space, name="soul_ledger.json"):
    return json.loads((space.root / name).read_text(encoding="utf-8"))


def test_an_update_fills_every_field_of_the_schema_and_no_other(space):
    space.says(1, "Rename that file for me.", SHORT, BLUNT, ASKING, HABIT, "My aim is a calm clinic.")
    assert space.update("ledger", "--name", "Ana")["status"] == "written"
    ledger = stored(space)
    assert datetime.fromisoformat(ledger.pop("last_updated")).tzinfo
    (interaction,) = ledger.pop("interaction_history")
    assert ledger == {
        "user_id": "unknown",
        "display_name": "Ana",
        "traits": ["reads the diff first"],
        "core_drives": ["My aim is a calm clinic."],
        STYLE: {
            "preferred_tone": "direct",
            "detail_level": "low",
            "dislikes": ["being asked to confirm"],
            "responds_well_to": ["short answers", "bluntness"],
        },
        "growth_notes": [],
    }
    assert list(interaction) == ["timestamp", "summary", "delta"]
    assert interaction["timestamp"] == "2026-01-01T09:00:00Z"
    assert interaction["summary"].count(".") == 3
    assert "detail_level is now low" in interaction["delta"]


def test_every_entry_leads_to_the_line_that_it_came_from(space):
    space.says(1, SHORT, HABIT)
    space.update("ledger")
    entries = space.json("ledger show", "--sources")["entries"]
    assert {entry["field"] for entry in entries} == {
        "traits",
        "responds_well_to",
        "detail_level",
        "interaction_history",
    }
    for entry in entries:
        for cited in entry["evidence"]:
            assert cited["quote"] in (space.root / cited["file"]).read_text().splitlines()[cited["line"] - 1]
    assert "reads the diff first  [sessions/day1.jsonl:5]" in space.run("ledger show").stdout


def test_without_a_file_there_is_a_skeleton_that_is_not_written(space):
    ledger = neonsoul.read_soul_ledger(space.root)
    assert (ledger["user_id"], ledger["display_name"], ledger["traits"]) == ("unknown", "User", [])
    assert ledger[STYLE] == {"preferred_tone": "", "detail_level": "", "dislikes": [], "responds_well_to": []}
    named = neonsoul.read_soul_ledger(space.root, user="ana", name="Ana")
    assert (named["user_id"], named["display_name"]) == ("ana", "Ana")
    assert neonsoul.ledger_brief(space.root) == ""
    assert not list(space.root.glob("soul_ledger*"))


def test_chatter_leaves_no_history_and_a_repeat_no_second_entry(space):
    space.says(1, ASKING)
    space.says(2, "What time is it in Lima?")
    space.says(3, ASKING_AGAIN)
    space.update("ledger")
    ledger = stored(space)
    assert ledger[STYLE]["dislikes"] == ["check-ins"]
    assert ["delta" in interaction for interaction in ledger["interaction_history"]] == [True, False]
    space.server.bodies.clear()
    assert space.update("ledger")["status"] == "unchanged"
    assert (stored(space), space.server.bodies) == (ledger, [])


def test_recent_evidence_wins_with_a_growth_note_whatever_order_it_is_found_in(space):
    space.says(10, SHORT)
    space.update("ledger")
    space.says(20, LONG)
    space.update("ledger")
    space.says(5, SHORT)
    space.update("ledger")
    ledger = stored(space)
    assert (ledger[STYLE]["responds_well_to"], ledger[STYLE]["detail_level"]) == (["the full reasoning"], "high")
    assert "2026-01-20: detail level shifted from low to high" in ledger["growth_notes"]
    brief = space.run("ledger brief").stdout
    assert "Prefers: high detail." in brief
    assert "Responds well to: the full reasoning\n" in brief


@pytest.mark.slow
def test_drives_past_five_and_history_past_fifty_are_folded_in(space):
    for day in range(1, 54):
        space.says(day, f"My aim is goal {day}." if day <= 7 else f"I habitually water plant {day}.")
    space.update("ledger")
    ledger = stored(space)
    assert ledger["core_drives"] == [f"My aim is goal {day}." for day in range(3, 8)]
    assert len(ledger["interaction_history"]) == 50
    assert ledger["interaction_history"][0]["timestamp"].startswith("2026-01-04")
    notes = "\n".join(ledger["growth_notes"])
    assert "earlier drive: My aim is goal 1." in notes
    assert "3 earlier interactions, 2026-01-01 to 2026-01-03, turned on: goal" in notes


def test_another_programs_history_is_folded_in_too(space):
    ledger = neonsoul.read_soul_ledger(space.root)
    ledger["interaction_history"] = [
        {"timestamp": f"2026-01-01T00:{n:02}:00Z", "summary": "We talked of bees.", "delta": f"learned {n}"}
        for n in range(51)
    ]
    assert neonsoul.write_soul_ledger(ledger, space.root)
    assert len(stored(space)["interaction_history"]) == 50
    assert "2026-01-01: learned 0" in stored(space)["growth_notes"]


def test_what_somebody_else_wrote_survives(space):
    theirs = {"traits": ["hums while thinking"], "mood": 7, STYLE: {"dislikes": ["puns"], "language": "cy"}}
    space.write("soul_ledger.json", json.dumps(theirs))
    space.says(1, HABIT, ASKING)
    space.update("ledger")
    ledger = stored(space)
    assert ledger["traits"] == ["hums while thinking", "reads the diff first"]
    assert (ledger["mood"], ledger[STYLE]["language"], ledger[STYLE]["dislikes"][0]) == (7, "cy", "puns")


def test_users_are_never_merged_and_an_unprefixed_ledger_is_migrated(space):
    neonsoul.write_soul_ledger({"user_id": "ana", "traits": ["hums"]}, space.root)
    assert stored(space)["user_id"] == "ana"
    for user, text in (("ana", HABIT), ("bo", ASKING)):
        hosts.hermes_session(space.root / "state.db", user, [("user", text)], source="telegram", user=user)
    assert set(space.update("ledger")["users"]) == {"ana", "bo"}
    ana, bo = (stored(space, f"soul_ledger_{user}.json") for user in ("ana", "bo"))
    assert (ana["traits"], ana[STYLE]["dislikes"]) == (["hums", "reads the diff first"], [])
    assert (bo["traits"], bo[STYLE]["dislikes"]) == ([], ["being asked to confirm"])
    assert not (space.root / "soul_ledger.json").exists()
    with pytest.raises(neonsoul.WorkspaceError, match="never merged"):
        neonsoul.write_soul_ledger(ana, space.root, user="bo")


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.text("./\\%~: aA名", min_size=1, max_size=8).filter(str.strip) | st.text("x名", min_size=1, max_size=23))
def test_no_user_id_leads_out_of_the_folder(space, user):
    neonsoul.write_soul_ledger({"traits": [user]}, space.root, user=user)
    assert neonsoul.read_soul_ledger(space.root, user=user)["traits"].count(user) == 1
    assert {path.parent for path in space.root.parent.rglob("*.json")} <= {space.root, space.root / ".neon-soul/memory"}


@pytest.mark.parametrize("user", [" ", "a\0b", "a\nb", "名" * 24])
def test_a_blank_unprintable_or_overlong_user_id_is_refused(space, user):
    with pytest.raises(neonsoul.WorkspaceError, match="no user id"):
        neonsoul.write_soul_ledger({}, space.root, user=user)


def test_the_graph_follows_when_the_unnamed_user_gets_an_id(space):
    space.says(1, HABIT)
    space.update("graph")
    neonsoul.write_soul_ledger({"user_id": "ana"}, space.root)
    assert space.update("graph")["sentences"] == 0
    assert len(space.json("graph list", "--user", "ana")["memories"]) == 1


def test_an_interaction_keeps_its_unknown_keys_even_when_it_is_folded(space):
    history = [{"timestamp": f"2026-01-01T00:{n:02}:00Z", "summary": "Bees.", "hive": n} for n in range(51)]
    for interactions in (history, history[1:]):
        neonsoul.write_soul_ledger({"interaction_history": interactions}, space.root)
    assert stored(space)["interaction_history"] == history[1:]
    assert stored(space, "soul_ledger.provenance")["folded"] == history[:1]


@pytest.mark.parametrize("data", [b'{"traits": ["cut', b'{"traits": "one"}', b"[]", b"\xff\x00\xfe", b""])
def test_a_corrupt_ledger_reads_as_a_skeleton_and_is_set_aside_by_the_next_write(space, data, caplog):
    space.write("soul_ledger.json", data)
    ledger = neonsoul.read_soul_ledger(space.root)
    assert (ledger["traits"], space.files()) == ([], {space.root / "soul_ledger.json": data})
    neonsoul.write_soul_ledger(ledger | {"traits": ["hums"]}, space.root)
    (aside,) = space.root.glob("soul_ledger.json.corrupt-*")
    assert (aside.read_bytes(), stored(space)["traits"]) == (data, ["hums"])
    assert aside.name in caplog.text


def test_a_value_that_is_no_ledger_is_not_written(space):
    with pytest.raises(neonsoul.WorkspaceError, match=r"\$\.core_drives"):
        neonsoul.write_soul_ledger({"core_drives": "one"}, space.root)
    assert not (space.root / "soul_ledger.json").exists()


def test_a_failing_write_is_retried_then_held_and_the_old_file_stays_whole(space, monkeypatch, caplog):
    neonsoul.write_soul_ledger({"traits": ["old"]}, space.root)
    waits = []

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        patch.setattr("time.sleep", waits.append)
        assert not neonsoul.write_soul_ledger({"traits": ["new"]}, space.root)
    assert waits == [1, 2, 4, 8]
    assert "held in memory" in caplog.text
    assert stored(space)["traits"] == ["old"]
    held = neonsoul.read_soul_ledger(space.root)
    assert held["traits"] == ["old", "new"]
    assert neonsoul.write_soul_ledger(held, space.root)
    assert stored(space)["traits"] == ["old", "new"]


@pytest.mark.slow
def test_forgetting_takes_paraphrases_and_holds_for_good(space):
    space.write("soul_ledger.json", json.dumps({"traits": ["attends weekly counselling sessions"]}))
    space.says(1, THERAPY, HABIT)
    space.update("ledger")
    space.update("graph")
    assert space.json("ledger forget", "seeing a therapist")["entries"] == 2
    space.says(2, THERAPY)
    space.update("ledger")
    space.update("graph")
    assert stored(space)["traits"] == ["reads the diff first"]
    assert "asked for something to be forgotten" in stored(space)["growth_notes"][0]
    kept = [*space.root.glob("soul_ledger*"), *(space.root / ".neon-soul/memory").iterdir()]
    assert not [path for path in kept if b"therapist" in path.read_bytes() or b"counsel" in path.read_bytes()]


@pytest.mark.slow
def test_a_request_to_forget_in_a_conversation_is_obeyed_and_never_sent(space):
    space.says(1, THERAPY, HABIT)
    space.says(2, "Please forget what I said about my therapist.")
    space.update("ledger")
    assert stored(space)["traits"] == ["reads the diff first"]
    assert not any("Please forget" in prompt for prompt in space.server.prompts)


def test_the_calling_agent_can_be_the_engine(space):
    space.says(1, SHORT, LONG)
    for _ in range(2):
        (request,) = map(Path, space.json("ledger update", "--model", "agent", code=75)["requests"])
        request.with_suffix(".json").write_text(listen(request.read_text()))
        space.says(2, f"I habitually answer {request.stem}.")
    space.run("ledger update", "--model", "agent")
    assert stored(space)[STYLE]["responds_well_to"] == ["the full reasoning"]


@pytest.mark.slow
def test_the_local_engine_learns_a_style_in_english_and_chinese(space):
    space.says(1, "Can you rename that file?", "From now on, keep your replies short.", "以后不要在回复里用表情符号。")
    space.says(9, "I always want long, detailed explanations from you from now on.")
    assert space.json("ledger update")["engine"] == "local"
    style = stored(space)[STYLE]
    assert style["detail_level"] == "high"
    assert style["dislikes"] == ["“以后不要在回复里用表情符号。”"]
    assert ["detailed" in text for text in style["responds_well_to"]] == [True]


def test_neither_the_ledger_nor_the_graph_is_evidence_for_the_soul(souled):
    model = souled.server.model
    souled.says(1, "I habitually ask for a backup.")
    souled.synthesize()
    before = souled.results()
    souled.update("ledger")
    souled.update("graph")
    souled.run("recall", "backup")
    souled.server.model = model
    assert souled.synthesize()["status"] == "unchanged"
    assert souled.results() == before


@pytest.mark.slow
def test_a_forgotten_thing_that_a_program_writes_back_goes_again(space):
    space.run("ledger forget", "seeing a therapist")
    back = {"traits": ["sees a therapist", "hums"], "notes": {"health": ["is seeing a therapist", "runs"]}}
    neonsoul.write_soul_ledger(back, space.root)
    written = neonsoul.read_soul_ledger(space.root)
    assert (written["traits"], written["notes"]) == (["hums"], {"health": ["runs"]})
    space.write("soul_ledger.json", json.dumps(written | back))
    space.update("ledger")
    assert "therapist" not in (space.root / "soul_ledger.json").read_text()


@pytest.mark.slow
def test_with_several_users_nothing_is_guessed(space):
    for user in ("ana", "bo"):
        neonsoul.write_soul_ledger({"traits": ["hums"]}, space.root, user=user)
        space.write(f"users/{user}/USER.md", f"- {user} is being treated for asthma.\n")
    for flags in ([], ["--user", "anna"]):
        assert "one of: ana, bo" in space.fails("ledger forget", "humming", *flags)
    assert [found["file"] for found in space.json("recall", "asthma", "--user", "bo")["results"]] == [
        "users/bo/USER.md"
    ]
    space.says(1, SHORT)
    space.update("ledger", "--user", "ana")
    space.says(2, BLUNT)
    space.says(3, HABIT)
    assert "day2.jsonl, sessions/day3.jsonl" in space.update("ledger", "--user", "bo")["warnings"][0]


@pytest.mark.slow
def test_with_no_key_a_taste_in_answers_is_reversed_too(space):
    space.says(1, "I prefer short answers without preamble.")
    space.says(2, "Actually I want long, detailed answers from now on.")
    space.run("ledger update")
    assert "short" not in space.run("ledger brief").stdout.partition("Lately")[0]
    assert space.json("ledger show")["growth_notes"]
