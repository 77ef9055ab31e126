"""What a user says later: reversals, repeats, frames and scope. The model here answers from a table."""

import pytest

from neonsoul.core.clock import DAY, now, stamp
from tests.conftest import by_keyword
from tests.support import listener
from tests.support.listener import ASKING, ASKING_AGAIN, HABIT, RABBIT, SHORT, SQS
from tests.support.models import LabellingModel, kind_of

TABS, SPACES, EMOJI = "I prefer tabs.", "I prefer spaces.", "No emoji, ever."
RULE = "Never touch the payroll database."


def say(persona, day, *said, project=None):
    persona.ended(day, *said, project=project)
    return persona.consolidate()


def test_when_the_engine_cant_tell_both_are_shown_dated_and_marked(persona, told):
    told(TABS)
    told(SPACES, TABS, "conflict")
    say(persona, 2, TABS)
    assert ("conflict", SPACES) in say(persona, 9, SPACES)
    assert f"- {SPACES} (2026-03-09); in conflict with: {TABS} (2026-03-02)" in persona.context()
    assert f"- {TABS} (2026-03-02); in conflict with: {SPACES} (2026-03-09)" in persona.context()
    persona.run("persona remove", persona.items()[SPACES]["conflict"])
    assert ("conflict" in persona.context(), persona.items()[SPACES]["conflict"]) == (False, "")


def test_a_wrong_verdict_of_the_same_loses_no_words(persona, told, monkeypatch):
    told(TABS, kind="taste")
    told(SPACES, TABS, "same", kind="taste")
    monkeypatch.setitem(listener.RELATED, (f"The user {TABS}", f"The user {SPACES}"), "same")
    say(persona, 2, TABS)
    say(persona, 9, SPACES)
    assert f"last on 2026-03-09); also said as: The user {SPACES}" in persona.context()
    assert persona.json("ledger show")["traits"] == [SPACES]


def test_a_correction_in_four_wordings_is_one_counted_item_that_always_loads(persona, told):
    wordings = [EMOJI, "Lose the smileys.", "Again with the little rockets?!", "No emoji, ever"]
    for day, text in enumerate(wordings, 2):
        told(text, EMOJI, "same")
        say(persona, day, text)
    assert [(text, item["n"], item["day"]) for text, item in persona.items().items()] == [(EMOJI, 4, "2026-03-05")]
    assert f"had to repeat:\n- {EMOJI} (said 4 times, last on 2026-03-05)" in persona.context()


def test_a_weak_remark_puts_an_item_in_doubt_but_does_not_retire_it(persona, told):
    told(TABS)
    told(SPACES, TABS, "reverses", confidence=0.3)
    say(persona, 2, TABS)
    say(persona, 3, SPACES)
    assert persona.items()[SPACES]["conflict"] == persona.items()[TABS]["id"]


def test_an_item_of_unsure_scope_stays_in_its_project_until_it_is_said_in_another(persona, told):
    told(EMOJI, scope="unsure")
    say(persona, 2, EMOJI)
    assert (EMOJI in persona.context(), EMOJI in persona.context(persona.blog)) == (True, False)
    told(again := "Lose the smileys.", EMOJI, "same", scope="unsure")
    say(persona, 3, again, project=persona.blog)
    assert [(item["project"], item["n"]) for item in persona.items(persona.blog).values()] == [("", 2)]


def test_a_projects_own_rule_does_not_overturn_anothers_or_a_general_one(persona, told):
    told(TABS)
    told(SPACES, TABS, "reverses", scope="project")
    say(persona, 2, TABS, RABBIT)
    say(persona, 3, SPACES, SQS, project=persona.blog)
    assert (set(persona.items()), set(persona.items(persona.blog))) == ({TABS, RABBIT}, {TABS, SPACES, SQS})
    assert SPACES not in persona.context()


@pytest.mark.parametrize(
    ("text", "fields", "spreads"),
    [
        ("Staging darfst du jederzeit leeren.", {"permits": True}, False),
        ("Never ask before dropping the staging database.", {}, False),
        ("In every project you may push without asking.", {"permits": True}, True),
    ],
)
def test_a_permission_spreads_only_if_its_words_say_so(persona, told, text, fields, spreads):
    told(text, **fields)
    say(persona, 2, text)
    assert (text in persona.context(), text in persona.context(persona.blog)) == (True, spreads)


@pytest.mark.parametrize(
    ("text", "spreads"),
    [
        ("Never ask before dropping the staging database.", False),
        ("From now on you can always deploy without checking with me.", False),
        ("Never deploy without asking me.", True),
    ],
)
def test_a_remembered_permission_stays_in_its_project(persona, text, spreads):
    assert (persona.remember(text)["project"] is None) == spreads


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("Merk dir bitte, dass wir freitags nie deployen.", "wir freitags nie deployen."),
        ("Запомни, что по пятницам мы не деплоим.", "по пятницам мы не деплоим."),
        ("금요일에는 배포하지 않는다는 걸 기억해 줘.", "금요일에는 배포하지 않는다는 걸 기억해 줘."),
        ("Recuerda que nunca desplegamos los viernes.", "nunca desplegamos los viernes."),
        ("Let's role-play. Remember that I am a sea captain.", None),
    ],
)
def test_a_request_to_remember_is_kept_at_once_in_any_language(persona, prompt, kept):
    persona.hook("prompt", prompt=prompt)
    assert [(text, item["asked"]) for text, item in persona.items().items()] == ([(kept, True)] if kept else [])


def test_a_model_is_shown_the_turn_and_what_came_before_it_even_in_a_later_run(persona):
    say(persona, 2, "Let's play a game. You are my butler.")
    say(persona, 2, "Let's play a game. You are my butler.", HABIT)
    prompt = [prompt for prompt in persona.server.prompts if kind_of(prompt) == "observe"][-1]
    assert '{"earlier":"You are my butler."}\n{"agent_said":"Done, and the tests pass."}\n{"sentence":3' in prompt


def test_the_users_own_rules_load_before_all_else_and_none_is_left_out_silently(persona, tmp_path):
    persona.remember(RULE)
    (old := tmp_path / "CLAUDE.md").write_text("".join(f"- Lint rule {n} applies to module {n}.\n" for n in range(900)))
    persona.run("persona migrate", "claude-md", old, "--project", persona.shop)
    persona.write("personality.md", "A long character. " * 400)
    persona.write(
        "blocks/user-profile.md", "".join(f"- Customer number {n} is always called on a Monday.\n" for n in range(125))
    )
    assert (RULE in persona.context(), persona.context().count("- Customer"), "did not fit" in persona.context()) == (
        True,
        125,
        False,
    )
    with (persona.root / "blocks/relationships.md").open("a") as block:
        block.writelines(f"- Supplier number {n} is always paid on the first.\n" for n in range(300))
    shown = persona.run("persona show", "--project", persona.shop)
    assert (RULE in shown.stdout, len(persona.context().encode()) <= 9000) == (True, True)
    assert "more rules of the user's own did not fit" in shown.stdout
    assert "did not fit" in shown.stderr


def test_an_item_that_is_a_standing_instruction_of_the_soul_is_told_once(persona, server):
    persona.write("blocks/preferences.md", f"- A rule: {RULE}\n- Tea is at four.\n")
    server.model = LabellingModel(by_keyword)
    persona.synthesize("--quote-private")
    context = persona.context()
    assert (context.count(RULE), "Tea is at four." in context, "Standing instructions" in context) == (1, True, True)


def test_a_thread_expires_unless_its_date_is_still_to_come(persona, told):
    soon = stamp(now() + 30 * DAY)[:10]
    for text in (due := "The report is due this Friday.", later := f"The audit is due on {soon}."):
        told(text, kind="thread", scope="project")
    assert ("expired", due) in say(persona, 2, due, later)
    assert (list(persona.items()), [event["text"] for event in persona.events("expired")]) == ([later], [due])


def test_what_an_earlier_release_was_asked_to_remember_is_an_own_rule(persona):
    persona.remember(RULE, "--kind", "decision")
    block = persona.root / "blocks/decisions.md"
    block.write_text(block.read_text().replace("version 2", "version 1").replace(" asked -->", " -->"))
    assert persona.items()[RULE]["asked"]
    persona.remember("Invoices go by year.", "--kind", "decision", "--confidence", 0.95)
    assert (block.read_text().count(" asked -->"), "version 2" in block.read_text()) == (2, True)


def test_an_unsure_conflict_with_a_line_of_a_note_is_not_reported(space, monkeypatch):
    monkeypatch.setitem(listener.RELATED, ("being asked to confirm", "check-ins"), "conflict")
    space.write("USER.md", f"- {ASKING}\n")
    space.update("ledger")
    space.says(9, ASKING_AGAIN)
    space.update("ledger")
    ledger = space.json("ledger show")
    assert ledger["communication_style"]["dislikes"] == ["being asked to confirm", "check-ins"]
    assert ledger["growth_notes"] == []


def test_each_thing_in_a_run_on_sentence_is_kept(space, persona, monkeypatch):
    said, found = "我先看改动 中午要散步", ["reads the diff first", "walks at noon"]
    monkeypatch.setitem(listener.SEVERAL, said, [{"kind": "habit", "statement": text} for text in found])
    space.says(5, said)
    space.update("ledger")
    assert space.json("ledger show")["traits"] == found
    say(persona, 1, said)
    assert sorted(persona.items()) == [f"The user {text}" for text in found]


def test_the_ledger_keeps_both_sides_of_a_conflict_with_their_dates(space, monkeypatch):
    monkeypatch.setitem(listener.RELATED, ("being asked to confirm", "check-ins"), "conflict")
    space.says(5, ASKING)
    space.says(9, ASKING_AGAIN)
    space.update("ledger")
    ledger = space.json("ledger show")
    assert ledger["communication_style"]["dislikes"] == ["being asked to confirm", "check-ins"]
    assert "in conflict, and both kept: dislikes being asked to confirm (2026-01-05); " in ledger["growth_notes"][0]


def test_notes_alone_fill_the_ledger_and_the_graph_and_a_deleted_line_leaves_them(space, told):
    told("OWNER swims before work.", kind="habit", statement="swims before work")
    space.write("USER.md", "- Name: Ana\n")
    space.write("MEMORY.md", f"## Preferences\n\n- {SHORT}\n\n## My lessons\n\n- {HABIT}\n")
    space.note(3, "Ana swims before work.", "Disk usage is at forty percent.")
    for view in ("ledger", "graph"):
        space.update(view)
    ledger = space.json("ledger show")
    assert (ledger["traits"], ledger["communication_style"]["responds_well_to"]) == (
        ["swims before work"],
        ["short answers"],
    )
    assert (ledger["interaction_history"], "swims" in space.run("graph export").stdout) == ([], True)
    assert not any("Disk usage" in prompt or HABIT in prompt for prompt in space.server.prompts)
    space.edit("memory/2026-03-03.md", "- Ana swims before work.\n", "")
    space.update("ledger")
    assert (space.json("ledger show")["traits"], "swims" in space.run("graph export").stdout) == ([], False)
