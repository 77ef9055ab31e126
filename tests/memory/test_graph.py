"""The memory graph: soulgraph's shapes, and the rule by which traits evolve."""

import json
import sqlite3
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import hosts
from tests.support.listener import ASKING, HABIT, LONG, MATHS, SHORT

DAY = 86_400_000


def memory(name, time=DAY, importance=0.9, intensity=0.7, text=None):
    fragment = {"type": "observation", "content": text or f"User spoke of {name}", "timestamp": time, "importance": 0.8}
    return {
        "id": name,
        "core_memory": f"About {name}",
        "fragments": [fragment | {"emotional_valence": -0.2, "context": {"user_state": "anxious"}}],
        "connections": ["mem_elsewhere"],
        "emotional_signature": {"valence": 0.3, "intensity": intensity},
        "importance_score": importance,
        "creation_date": time,
        "last_accessed": time + 1,
        "metadata": {"topic_tags": ["kites"], "personality_influence": ["empathy"], "memory_type": "relationship"},
    }


def bring(space, *memories, user="unknown", code=0, **more):
    space.write("in.json", json.dumps({"memories": {one["id"]: one for one in memories}, **more}))
    return space.run("graph import", space.root / "in.json", "--user", user, code=code)


def test_a_conversation_becomes_an_observation_a_reflection_and_a_memory(space):
    space.says(1, "Open the worksheet for me.", MATHS)
    assert space.update("graph")["users"] == {"unknown": 1}
    exported = json.loads(space.run("graph export").stdout)
    ((name, found),) = exported["memories"].items()
    observation, reflection = found["fragments"]
    source, time = {"source": "sessions/day1.jsonl:5"}, 1767258000000
    assert observation == {
        "type": "observation",
        "content": "User is anxious about fractions",
        "timestamp": time,
        "importance": 0.54,
        "emotional_valence": -0.8,
        "context": {"user_state": "anxious", "agent_state": "empathetic", "topic": "mathematics"}
        | {"interaction_type": "emotional_moment", **source},
    }
    assert (reflection["type"], reflection["content"]) == ("reflection", "They trust me with this.")
    assert (
        reflection["context"] == {"insight_type": "relationship_development", "personality_trait": "empathy"} | source
    )
    assert found["emotional_signature"] == {"valence": -0.8, "intensity": 0.72}
    assert found["metadata"] == {
        "topic_tags": ["mathematics", "anxious"],
        "personality_influence": ["empathy", "patience"],
        "memory_type": "relationship",
    }
    assert exported["indices"] == {
        "temporal": {name: time},
        "emotional": {name: -0.8},
        "semantic": {"mathematics": [name], "anxious": [name]},
    }
    assert exported["personality_state"]["base_traits"]["last_evolution"] == time
    assert exported["stats"]["total_memories"] == 1
    assert exported["stats"]["last_consolidation"] > time
    assert f"sessions/day1.jsonl:5  {MATHS}" in space.run("graph show", name[:9]).stdout


def test_the_personality_shapes_the_reflection(space):
    space.write(".neon-soul/settings.toml", "[evolution.traits]\npatience = 0.9")
    space.says(1, MATHS)
    space.update("graph")
    (found,) = space.json("graph list")["memories"]
    assert found["fragments"][1]["context"]["personality_trait"] == "patience"
    assert '"agent_traits":["patience"' in space.server.prompts[0]


def test_memories_connect_filter_and_never_change(space):
    for day, text in ((1, SHORT), (5, MATHS), (9, LONG)):
        space.says(day, text)
        space.update("graph")
    short, maths, long = space.json("graph list")["memories"]
    assert (short["connections"], maths["connections"], long["connections"]) == ([long["id"]], [], [short["id"]])

    def listed(*flags):
        return space.json("graph list", *flags)["memories"]

    assert listed("--since", "2026-01-02", "--until", "2026-01-05") == [maths]
    assert listed("--emotion", "negative") == listed("--emotion", "anxious") == [maths]
    assert listed("--topic", "Length") == [short, long]
    assert listed("--limit", 1) == [long]
    with (
        closing(sqlite3.connect(space.root / ".neon-soul/memory/graph.sqlite")) as database,
        pytest.raises(sqlite3.IntegrityError, match="immutable"),
    ):
        database.execute("UPDATE fragments SET json = ''")


def test_each_change_of_a_trait_names_its_memory_and_repeats_change_nothing(space):
    for day in range(1, 6):
        space.says(day, ASKING)
    space.update("graph")
    (change,) = space.json("graph traits", "patience")["changes"]
    assert change["memory"] == space.json("graph list")["memories"][0]["id"]
    assert (change["source"], change["change"]) == ("sessions/day1.jsonl:3", 0.013)
    space.write(".neon-soul/settings.toml", "[evolution]\nrate = 0.01")
    assert space.json("graph traits")["traits"]["patience"] == 0.5065
    assert "no trait" in space.fails("graph traits", "valour")


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 30), st.floats(0, 1), st.floats(0, 1)), max_size=60))
def test_traits_stay_bounded_and_slow(space, moments):
    user = uuid.uuid4()
    space.write(".neon-soul/settings.toml", "[evolution]\nrate = 0.5\nbound = 0.1")
    names = ("".join("abcdefghij"[int(digit)] for digit in f"{n:02}") for n in range(60))
    bring(space, *(memory(next(names), day * DAY, *rest) for day, *rest in moments), user=user)
    found = space.json("graph traits", "--user", user)
    assert 0.5 <= found["traits"]["empathy"] <= 0.6
    assert found["traits"]["empathy"] == pytest.approx(0.5 + sum(step["change"] for step in found["changes"]))
    for time in {step["time"] for step in found["changes"]}:
        assert sum(step["change"] for step in found["changes"] if step["time"] == time) <= 0.02 + 1e-9


def test_the_mood_follows_intensity_and_fades(space):
    bring(space, memory("mem_a", intensity=0.8))
    moods = [space.json("graph traits", "--at", f"1970-01-02T{hour:02}:00")["mood"] for hour in (0, 6)]
    assert moods == [{"valence": 0.24, "intensity": 0.8}, {"valence": 0.12, "intensity": 0.4}]
    assert space.json("graph traits")["mood"]["intensity"] == 0


def test_each_user_has_a_graph_and_traits_of_their_own(space):
    for user, text in (("ana", MATHS), ("bo", HABIT)):
        hosts.hermes_session(space.root / "state.db", user, [("user", text)], source="telegram", user=user)
    space.update("graph")
    ana, bo = (space.json("graph traits", "--user", user)["traits"] for user in ("ana", "bo"))
    assert ana["empathy"] > bo["empathy"] == 0.5 == ana["curiosity"] < bo["curiosity"]
    assert space.json("recall", "anxious fractions", "--user", "ana")["results"]
    assert not space.json("recall", "anxious fractions", "--user", "bo")["results"]


def test_an_import_comes_back_out_as_it_went_in(space):
    state = {"base_traits": {"empathy": 0.8, "wit": 0.3, "last_evolution": DAY}}
    bring(space, memory("mem_a"), personality_state=state, stats={"total_memories": 1, "last_consolidation": 5})
    exported = json.loads(space.run("graph export").stdout)
    assert (exported["memories"], exported["personality_state"]) == ({"mem_a": memory("mem_a")}, state)
    assert exported["stats"] == {"total_memories": 1, "last_consolidation": 5}
    space.write("in.json", f"// with a comment\n{json.dumps(exported)[:-1]},}}")
    assert space.json("graph import", space.root / "in.json")["imported"] == 0
    assert space.json("graph import", space.root / "in.json", "--user", "bo")["imported"] == 1
    assert json.loads(space.run("graph export", "--user", "bo").stdout) == exported


def test_an_imported_memory_keeps_its_unknown_keys_but_not_their_secrets(space):
    theirs = memory("mem_a") | {"colour": "red", "note": f"The token is ghp_{'a1B2c3' * 6} here."}
    theirs["fragments"][0]["channel"] = {"kind": "voice"}
    theirs["metadata"]["pinned"] = True
    bring(space, theirs)
    exported = json.loads(space.run("graph export").stdout)
    assert exported["memories"]["mem_a"] == theirs | {"note": "The token is [redacted] here."}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (memory("mem_b", importance=1.2), "importance_score"),
        (memory("mem_b", intensity=-0.1), "intensity"),
        (memory("mem_a", text="Something else"), "never change"),
    ],
)
def test_a_bad_import_is_refused_whole(space, bad, cause):
    bring(space, memory("mem_a"))
    assert cause in bring(space, memory("mem_c"), bad, code=1).stderr
    assert list(json.loads(space.run("graph export").stdout)["memories"]) == ["mem_a"]


def test_recall_prefers_the_important_memory_and_notes_the_access(space):
    bring(space, memory("mem_a", importance=0.1), memory("mem_b", importance=0.9))
    assert [found["memory"] for found in space.json("recall", "kites", "--limit", 1)["results"]] == ["mem_b"]
    assert [found["last_accessed"] > DAY + 1 for found in space.json("graph list")["memories"]] == [False, True]


@pytest.mark.slow
def test_the_local_engine_forms_a_memory_with_its_feeling(space):
    space.says(1, "Please open the log file.", "I am so sick of you rewriting my comments, never do that again.")
    space.run("graph update")
    (found,) = space.json("graph list", "--emotion", "frustrated")["memories"]
    assert found["metadata"]["memory_type"] == "preference"
