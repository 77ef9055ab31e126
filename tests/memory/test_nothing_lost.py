"""The newest word and the user's own rules survive, and reach only the project and the user that they belong to."""

import os

import pytest

from neonsoul.memory.persona.blocks import Blocks
from neonsoul.sync import entries, spec
from neonsoul.sync.merging import key_of
from tests.memory.test_keeping_up import EMOJI, SPACES, TABS, say
from tests.support import listener
from tests.support.listener import HABIT, RABBIT, SHORT


def either_way(monkeypatch, first, second):
    monkeypatch.setitem(listener.RELATED, (first, second), "reverses")


def arrives(persona, path, *texts):
    """The store's side of a sync after which the repository has just these entries."""
    for name, data in entries.blocks_with(persona.root, {path: {key_of(text): text for text in texts}}).items():
        persona.write(name, data)


def test_what_is_remembered_again_after_its_reversal_holds(persona, monkeypatch):
    either_way(monkeypatch, TABS, SPACES)
    assert [persona.remember(text)["status"] for text in (TABS, SPACES, TABS)] == ["stored", "stored", "known"]
    persona.consolidate()
    assert list(persona.items()) == [TABS]


def test_going_back_in_the_same_words_within_a_conversation_holds(persona, told):
    told(TABS)
    told(SPACES, TABS, "reverses")
    say(persona, 2, TABS, SPACES, TABS)
    assert list(persona.items()) == [TABS]


def test_each_item_that_a_statement_may_reverse_is_marked(persona, told, monkeypatch):
    told(TABS)
    told(width := "A tab is four wide.")
    told(SPACES, TABS, "conflict")
    monkeypatch.setitem(listener.RELATED, (width, SPACES), "conflict")
    say(persona, 2, TABS, width)
    say(persona, 3, SPACES)
    assert persona.context().count(f"in conflict with: {SPACES}") == 2
    persona.run("persona remove", persona.items()[TABS]["id"])
    assert persona.items()[SPACES]["conflict"] == persona.items()[width]["id"]


@pytest.mark.parametrize(
    ("written", "said", "is_kept"),
    [
        ("I prefer rebase over merge.", "I prefer merge over rebase.", True),
        ("Do not use tabs.", "Use tabs.", True),
        ("I prefer short answers.", "The user prefers short answers", False),
    ],
)
def test_a_repeat_of_a_hand_written_item_is_dropped_only_if_it_has_its_words(persona, told, written, said, is_kept):
    persona.write("blocks/user-profile.md", f"- {written}\n")
    told(said, written, "same")
    say(persona, 2, said)
    assert (written in persona.items(), said in persona.items()) == (True, is_kept)


def test_a_standing_rule_with_the_words_of_a_thread_never_expires(persona, tmp_path):
    rule = "Never merge on the day of a deadline."
    (old := tmp_path / "CLAUDE.md").write_text(f"- {rule}\n")
    os.utime(old, (1.7e9, 1.7e9))
    persona.run("persona migrate", "claude-md", old, "--project", persona.shop)
    persona.consolidate()
    assert rule in persona.context()
    assert persona.remember("Always remind me to run the tests.")["kind"] == "preference"


def test_a_topic_files_new_description_leaves_an_item_that_the_user_asked_for(persona, tmp_path):
    for description in ("Invoices go by year.", "Invoices are sent by post."):
        (topic := tmp_path / "invoices.md").write_text(f"---\ndescription: {description}\n---\nMore.\n")
        persona.run("persona migrate", "claude-memory", topic, "--project", persona.shop)
        if "year" in description:
            persona.remember(description)
    assert set(persona.items()) == {"Invoices go by year.", "Invoices are sent by post."}


@pytest.mark.parametrize(
    ("said", "fields"),
    [
        ("Staging darfst du jederzeit leeren.", {"kind": "taste", "permits": True}),
        ("The Falcon launch notes have no emoji.", {"kind": "decision", "scope": "project"}),
    ],
)
def test_a_projects_words_are_not_shown_elsewhere_as_the_repeat_of_a_general_item(
    persona, told, monkeypatch, said, fields
):
    told(EMOJI)
    told(said, EMOJI, "same", **fields)
    monkeypatch.setitem(listener.RELATED, (EMOJI, f"The user {said}"), "same")
    say(persona, 2, EMOJI)
    say(persona, 3, said)
    assert (said in persona.context(), said in persona.context(persona.blog)) == (True, False)


def test_a_general_item_does_not_name_the_projects_item_that_it_replaced(persona, monkeypatch):
    either_way(monkeypatch, RABBIT, general := "I always use SQS, in every project.")
    say(persona, 2, RABBIT)
    persona.remember(general)
    persona.consolidate()
    assert (list(persona.items()), "RabbitMQ" in persona.context(persona.blog)) == ([general], False)


def test_a_permission_stays_out_of_the_stores_ledger(persona, told):
    told(leave := "Staging darfst du jederzeit leeren.", kind="like", permits=True)
    say(persona, 2, leave, SHORT)
    assert persona.json("ledger show")["communication_style"]["responds_well_to"] == ["short answers"]


def test_removing_an_item_that_has_left_its_project_clears_the_ledger_too(persona, told, monkeypatch):
    told(first := "I swim before work.", kind="habit", statement="swims before work", scope="unsure")
    told(again := "Mornings, I am in the pool.", kind="habit", statement="is in the pool early", scope="unsure")
    monkeypatch.setitem(listener.RELATED, ("The user swims before work", "The user is in the pool early"), "same")
    say(persona, 2, first)
    say(persona, 3, again, project=persona.blog)
    (item,) = persona.items().values()
    persona.run("persona remove", item["id"])
    assert persona.json("ledger show")["traits"] == []


def test_the_words_of_a_repeat_can_be_recalled(persona, told):
    told(EMOJI)
    told(again := "Lose the Quimby glyphs.", EMOJI, "same")
    say(persona, 2, EMOJI)
    say(persona, 3, again)
    assert [result["text"] for result in persona.json("recall", "Quimby")["results"]] == [EMOJI]


def test_an_item_that_arrived_after_a_reversal_was_said_does_not_outdate_it(persona, told):
    told(SPACES, TABS, "reverses")
    arrives(persona, spec.USER, TABS)
    say(persona, 2, SPACES)
    assert persona.items()[SPACES]["conflict"] == persona.items()[TABS]["id"]


def test_another_bodys_entry_is_never_deleted_for_its_age(persona):
    arrives(persona, spec.MEMORY, entry := "The deadline for grants is in each March.")
    day = persona.items()[entry]["day"]
    persona.edit("blocks/active-threads.md", day, "2026-01-01")
    persona.consolidate()
    assert (entry in persona.items(), entry in persona.context()) == (True, False)


def test_a_sync_keeps_the_marks_of_an_item_and_an_own_rule_that_another_body_reworded(persona, told):
    told(EMOJI)
    told(again := "Lose the smileys.", EMOJI, "same")
    say(persona, 2, EMOJI)
    say(persona, 3, again)
    persona.remember(rule := "Never touch the payroll database.", "--everywhere")
    before = persona.items()[EMOJI]
    arrives(persona, spec.USER, EMOJI, reworded := rule.replace("database", "database at night"), TABS)
    assert persona.items()[EMOJI] == before
    assert {item.text for item in Blocks(persona.root).read if item.is_own_rule} == {EMOJI, reworded}


def test_a_users_own_folder_feeds_only_that_users_ledger(space):
    space.write("USER.md", f"- Name: Ana\n- {SHORT}\n")
    space.write("users/bob/USER.md", f"- {HABIT}\n")
    space.update("ledger")
    owners, bobs = space.json("ledger show"), space.json("ledger show", "--user", "bob")
    assert (owners["traits"], owners["communication_style"]["responds_well_to"]) == ([], ["short answers"])
    assert (bobs["traits"], bobs["communication_style"]["responds_well_to"]) == (["reads the diff first"], [])


def test_the_owners_notes_do_not_go_to_the_default_user_who_is_somebody_else(space):
    space.write("soul_ledger.json", '{"user_id": "bob"}')
    space.write("soul_ledger_ana.json", '{"user_id": "ana"}')
    space.write("USER.md", f"- Name: Ana\n- {HABIT}\n")
    for user in ("bob", "ana"):
        space.update("ledger", "--user", user)
    traits = [space.json("ledger show", "--user", user)["traits"] for user in ("bob", "ana")]
    assert traits == [[], ["reads the diff first"]]
