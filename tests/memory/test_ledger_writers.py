"""A ledger with several writers and readers, and ids that differ only in case."""

import asyncio
import json
import subprocess
import sys

import pytest
from mcp import Client

import neonsoul
from neonsoul.hosts.server import build
from tests.support import hosts
from tests.support.listener import ASKING, HABIT, LONG, SHORT, listen

STYLE = "communication_style"
TRAILING_COMMA = '{\n "user_id": "ana",\n "traits": [\n  "says \\"a, ]\\" often",\n\n ]\n}'
MISSING_COMMA = '{\n "user_id": "ana",\n "traits": ["hums"]\n "core_drives": []\n}'


def read(space, **options):
    return neonsoul.read_soul_ledger(space.root, **options)


def write(space, ledger, **options):
    assert neonsoul.write_soul_ledger(ledger, space.root, **options)


@pytest.mark.parametrize("start", [None, ["hums"]])
@pytest.mark.parametrize("version", [{}, {"last_updated": "2026-05-05T10:00:00Z"}, {"last_updated": ""}])
def test_two_readers_each_add_a_trait_and_both_stay(space, start, version):
    if start:
        write(space, {"traits": start})
    for ledger, trait in [(read(space), "sings"), (read(space), "whistles")]:
        ledger["traits"].append(trait)
        write(space, ledger | version)
    assert read(space)["traits"] == [*(start or []), "sings", "whistles"]


def test_a_stale_write_keeps_every_kind_of_change_and_makes_its_own(space):
    write(space, {"traits": ["hums", "sings", "paces"], STYLE: {"detail_level": "low"}, "own": {"a": 1}, "old": 1})
    first, second = read(space), read(space)
    first["traits"].remove("hums")
    first[STYLE]["detail_level"], first["own"]["b"] = "high", 2
    first["interaction_history"].append({"timestamp": "2026-01-01T00:00:00Z", "summary": "Bees."})
    write(space, first)
    second["traits"].remove("sings")
    second[STYLE]["preferred_tone"], second["own"]["c"] = "dry", 3
    del second["old"]
    write(space, second)
    ledger = read(space)
    assert (ledger["traits"], ledger["own"], "old" in ledger) == (["paces"], {"a": 1, "b": 2, "c": 3}, False)
    assert (ledger[STYLE]["detail_level"], ledger[STYLE]["preferred_tone"]) == ("high", "dry")
    assert ledger["interaction_history"] == first["interaction_history"]


def test_a_field_that_is_left_out_stays_and_so_does_what_was_never_read(space):
    space.write("soul_ledger.json", json.dumps({"display_name": "Ana", "traits": ["hums"], "mood": 7}))
    write(space, {"traits": ["sings"], "display_name": "User"})
    read(space)
    write(space, {"core_drives": ["calm"]})
    assert [read(space)[key] for key in ("display_name", "traits", "mood")] == ["Ana", ["hums", "sings"], 7]


def test_a_name_that_was_given_to_the_read_is_written(space):
    write(space, read(space, user="ana", name="Ana"))
    assert read(space)["display_name"] == "Ana"


@pytest.mark.slow
def test_a_read_in_one_process_is_merged_by_a_write_in_another(space):
    space.says(1, SHORT, HABIT)
    space.update("ledger")
    stale = read(space) | {"traits": ["hums"]}
    space.says(2, LONG)
    space.update("ledger")
    code = "import json, sys, neonsoul; neonsoul.write_soul_ledger(json.load(sys.stdin), '.')"
    subprocess.run([sys.executable, "-c", code], input=json.dumps(stale).encode(), cwd=space.root, check=True)
    ledger = read(space)
    assert (ledger["traits"], ledger[STYLE]["responds_well_to"]) == (["hums"], ["the full reasoning"])


def test_an_edit_by_hand_outlives_a_stale_write_and_a_running_update(space):
    write(space, {"traits": ["hums"]})
    stale = read(space)
    space.edit("soul_ledger.json", '"hums"', '"hums", "sings"')
    write(space, stale)

    def model(prompt):
        if "paces" not in (space.root / "soul_ledger.json").read_text():
            space.edit("soul_ledger.json", '"hums"', '"hums", "paces"')
        return listen(prompt)

    space.says(1, HABIT)
    space.server.model = model
    space.run("ledger update", *space.model)
    assert set(read(space)["traits"]) == {"hums", "sings", "paces", "reads the diff first"}


def test_two_mcp_clients_merge_and_a_flaw_is_named_to_them(space):
    async def talk():
        async with Client(build(space.root)) as one, Client(build(space.root)) as other:
            reads = [(await client.call_tool("read_soul_ledger", {})).structured_content for client in (one, other)]
            for client, ledger, trait in zip((one, other), reads, ("hums", "sings"), strict=True):
                await client.call_tool("write_soul_ledger", {"ledger": ledger | {"traits": [trait]}})
            assert read(space)["traits"] == ["hums", "sings"]
            space.write("soul_ledger.json", TRAILING_COMMA)
            assert "line 4" in (await one.call_tool("read_soul_ledger", {})).content[0].text

    asyncio.run(talk())


@pytest.mark.parametrize("text", [TRAILING_COMMA, MISSING_COMMA])
@pytest.mark.parametrize(
    "command", [["ledger brief"], ["ledger show"], ["ledger show", "--user", "bo"], ["graph list"]]
)
def test_a_read_changes_nothing_and_names_the_line(space, caplog, text, command):
    space.write("soul_ledger.json", text)
    before = sorted(space.root.rglob("*")), space.files()
    space.run(*command)
    assert (sorted(space.root.rglob("*")), space.files()) == before
    assert ("line 4" in caplog.text) == (command in (["ledger brief"], ["ledger show"]))


def test_a_trailing_comma_costs_no_entry(space):
    space.write("soul_ledger.json", TRAILING_COMMA)
    assert 'says "a, ]" often' in neonsoul.ledger_brief(space.root)
    space.says(1, HABIT)
    space.update("ledger")
    assert json.loads((space.root / "soul_ledger.json").read_text())["traits"][0] == 'says "a, ]" often'
    assert not list(space.root.glob("*.corrupt-*"))


def test_a_secret_that_was_typed_into_the_file_is_not_given_out_or_doubled(space):
    space.write("soul_ledger.json", json.dumps({"traits": ["Her password is Tiger99x!"]}))
    assert "Tiger99x" not in space.run("ledger show").stdout + space.run("ledger show", "--json").stdout
    ledger = read(space)
    assert "Tiger99x" not in str(ledger)
    write(space, ledger)
    assert len(read(space)["traits"]) == 1


@pytest.mark.parametrize(("first", "second"), [("Ana", "ana"), ("ana", "ANA "), ("José", "JOSE\u0301")])
def test_an_id_in_another_case_is_the_same_user(space, first, second):
    space.says(1, HABIT)
    space.update("ledger", "--user", first)
    space.says(2, ASKING)
    assert list(space.update("ledger", "--user", second)["users"]) == [first]
    space.update("graph", "--user", second)
    write(space, {"user_id": second, "core_drives": ["calm"]}, user=first)
    ledger = read(space, user=second)
    assert (ledger["user_id"], ledger["traits"], ledger["core_drives"]) == (first, ["reads the diff first"], ["calm"])
    assert space.json("graph list", "--user", second)["user"] == first
    assert len(list(space.root.glob("soul_ledger*.json"))) == 1


def test_a_hosts_ids_are_never_folded_and_a_third_spelling_is_a_question(space):
    for user, text in (("Ana", HABIT), ("ana", ASKING)):
        hosts.hermes_session(space.root / "state.db", text, [("user", text)], source="telegram", user=user)
    space.update("ledger")
    assert (read(space, user="Ana")["traits"], read(space, user="ana")["traits"]) == (["reads the diff first"], [])
    assert "'Ana' or 'ana'" in space.fails("ledger brief", "--user", "ANA")


def test_a_sender_is_found_in_another_case_before_any_update(space):
    hosts.hermes_session(space.root / "state.db", "s", [("user", HABIT)], source="telegram", user="Ana")
    assert space.json("recall", "diff", "--user", "ana")["results"]
    assert space.update("ledger", "--user", "ana")["users"] == {"Ana": 1}
