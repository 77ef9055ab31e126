"""However a line goes, its words leave all that we wrote: state, backups, caches, ledger, graph, persona and recall."""

import json
import sqlite3
from contextlib import closing

import pytest

from neonsoul.soul import config
from neonsoul.sources import notes, passages
from tests.conftest import BRIEF, Space, by_keyword
from tests.support import hosts
from tests.support.listener import HABIT, SHORT, THERAPY, listen
from tests.support.models import Label, LabellingModel, kind_of

pytestmark = pytest.mark.slow
SOURCES = ("memory", "sessions", "state.db")
VOCABULARY = "tokenizer.json"  # the recall index keeps the word list of its model
ARCHIVED = "sessions/day2.jsonl.reset.2026-03-01T10-00-00.000Z"
RULE = "Book nothing over the therapist."
_SOUL = LabellingModel(lambda text: Label(RULE, "external", instruction=3) if "therap" in text else by_keyword(text))


def either(prompt):
    return listen(prompt) if kind_of(prompt) in ("observe", "relate") else _SOUL(prompt)


def learn(space):
    space.server.model = either
    space.synthesize()
    for view in ("ledger", "graph"):
        space.json(f"{view} update", *space.model)


def holders(space, word=b"therap"):
    """The files of ours that have the word, even in a free page."""
    ours = {space.root.joinpath(path).relative_to(space.root): data for path, data in space.files().items()}
    return {path.name for path, data in ours.items() if path.parts[0] not in SOURCES and word in data.lower()} - {
        VOCABULARY
    }


def recalled(space):
    return [found["text"] for found in space.json("recall", "therapist Monday")["results"] if "therap" in found["text"]]


def cited_files(space):
    """By the ledger, and by the graph."""
    entries = space.json("ledger show", "--sources")["entries"]
    sources = space.json("graph list")["sources"].values()
    lines = [line for entry in entries for line in entry["evidence"]], [line for own in sources for line in own]
    return [{line["file"] for line in own if "therap" in line["quote"]} for own in lines]


def in_git(space):
    """The files of ours with the word that the next commit would have, after `git add -A`."""
    space.git("add", "-A")
    names = space.git("ls-files", "soul_ledger*", "SOUL.md", ".neon-soul").split()
    return [name for name in names if "therap" in space.git("show", f":{name}")]


def _made(folder):
    folder.mkdir()
    return folder


def refused(space):
    return {problem["file"] for problem in space.json("verify --staged", code=None)["problems"]}


@pytest.fixture
def known(space):
    space.earn_brief()
    space.says(1, SHORT)
    space.says(2, HABIT, THERAPY)
    learn(space)
    space.earn_backup()
    space.synthesize()
    assert {"SOUL.md", "soul.json", "cache.db", "soul_ledger.json", "graph.sqlite", "index.sqlite"} < holders(space)
    return space


def _edit(space):
    space.edit("sessions/day2.jsonl", THERAPY, "I water the plants every Monday.")
    space.synthesize()


def _exclude(space):
    space.write(".neon-soul/settings.toml", 'exclude = ["day2.jsonl"]')
    space.synthesize()


def _purge(space):
    assert space.json("forget", space.instructions()[RULE]["id"], "--purge")["other_files"] == []


def _ledger_forget(space):
    assert space.json("ledger forget", "that I see a therapist")["passages"] == 1


@pytest.mark.parametrize("expired", [False, True])
@pytest.mark.parametrize("way", [_exclude, _purge, _ledger_forget])
def test_each_way_reaches_all_that_we_wrote(known, way, expired):
    if expired:
        (known.root / "sessions/day2.jsonl").unlink()
        learn(known)
        assert RULE in known.instructions()
        assert "therapist" in known.run("ledger show").stdout
    way(known)
    assert (holders(known), recalled(known)) == (set(), [])
    learn(known)
    known.synthesize("--reset")
    known.run("rollback", "--backup", known.json("rollback", "--list")["backups"][-2]["id"])
    learn(known)
    assert (holders(known), recalled(known)) == (set(), [])
    assert BRIEF in known.axioms()
    assert "short answers" in known.run("ledger show").stdout
    assert known.json("verify")["ok"]


def test_an_edit_takes_out_only_what_the_line_said(known):
    _edit(known)
    assert (holders(known), recalled(known)) == (set(), [])
    learn(known)
    assert known.json("ledger show")["traits"] == ["reads the diff first"]
    assert "reads the diff first" in known.run("graph export").stdout


def test_recall_needs_no_other_command_to_follow_an_exclusion(known):
    known.write(".neon-soul/settings.toml", 'exclude = ["day2.jsonl"]')
    assert recalled(known) == []


def test_a_source_that_is_let_back_in_is_learned_again(known):
    _exclude(known)
    known.write(".neon-soul/settings.toml", "")
    learn(known)
    assert {"SOUL.md", "soul_ledger.json", "graph.sqlite"} < holders(known)


def test_a_deleted_note_leaves_the_backups(space):
    space.earn_brief()
    space.write("memory/talk.md", f"User: {THERAPY}\n\nAssistant: Noted, and thank you.\n")
    learn(space)
    space.earn_backup()
    space.synthesize()
    assert "soul_ledger.json" in holders(space)
    (space.root / "memory/talk.md").unlink()
    space.synthesize()
    assert holders(space) == set()
    space.run("rollback")
    assert list(space.axioms()) != []


def test_an_edited_database_row_is_noticed(space):
    hosts.hermes_session(space.root / "state.db", "one", [("user", THERAPY)])
    learn(space)
    assert recalled(space)
    with closing(sqlite3.connect(space.root / "state.db")) as database, database:
        database.execute("UPDATE messages SET content = replace(content, 'therapist', 'neighbour')")
    space.synthesize()
    assert (holders(space), recalled(space)) == (set(), [])


def test_init_remove_withdraws_at_once(space, tmp_path):
    chats = Space(tmp_path / "chats", space.server)
    chats.says(2, THERAPY)
    space.run("init", "--add", chats.root)
    learn(space)
    assert "private.json" in holders(space)
    space.run("init", "--remove", chats.root)
    assert (holders(space), holders(space, b"chats/")) == (set(), set())


def test_a_forgotten_thing_reaches_no_engine_when_it_comes_up_again(known):
    _ledger_forget(known)
    known.note(9, "Ana sees her therapist on Mondays, so keep those free.", "The printer is out of toner.")
    known.server.bodies.clear()
    assert "something forgotten" in known.synthesize()["warnings"][0]
    assert ("toner" in str(known.server.bodies), "therap" in str(known.server.bodies)) == (True, False)
    assert (holders(known), recalled(known)) == (set(), [])
    (erased,) = known.json("forget --list")["forgotten"]
    known.run("forget", "--undo", erased["id"])
    known.synthesize()
    assert RULE in known.instructions()


def test_a_purged_belief_stays_out_when_its_lines_are_deleted_and_it_is_said_anew(known):
    _purge(known)
    _edit(known)
    known.says(9, "Never book anything over the therapist.")
    known.server.bodies.clear()
    known.synthesize()
    assert (holders(known), "therap" in str(known.server.bodies)) == (set(), False)


def test_one_user_of_several_can_erase_only_their_own_conversations(space):
    space.says(1, THERAPY, name="ana")
    space.update("ledger", "--user", "ana")
    space.says(2, "My therapist moved to Tuesdays.", name="bo")
    space.update("ledger", "--user", "bo")
    space.run("ledger forget", "that I see a therapist", "--user", "bo")
    assert recalled(space) == [THERAPY]


def test_a_persona_item_goes_with_its_line(persona):
    persona.ended(1, THERAPY, SHORT)
    persona.consolidate()
    assert "therapist" in persona.context()
    path = persona.folder / "transcripts/day1.jsonl"
    path.write_text(path.read_text().replace(THERAPY, "I water the plants every Monday."))
    persona.consolidate()
    assert (holders(persona), "short answers" in persona.context()) == (set(), True)


def test_stored_secrets_are_cleaned_when_the_rules_widen(space, monkeypatch):
    rule = "rule: Log in with the password Tiger99x only."
    with monkeypatch.context() as earlier:
        earlier.setattr(config, "READERS_VERSION", "0")
        for reader in (notes, passages):
            earlier.setattr(reader, "redact", lambda text: text)
        earlier.setattr("neonsoul.memory.source_check.redact", lambda text: text)
        earlier.setattr("neonsoul.soul.leftovers.redact", lambda text: text)
        space.note(1, "rule: The database password is Zebra77q, so never print it.")
        space.says(2, rule, "My aim is to remember that the password is Tiger99x")
        learn(space)
        space.run("review", "--confirm", next(iter(space.instructions().values()))["id"])
        (space.root / "sessions/day2.jsonl").unlink()
        space.synthesize()
    assert {"soul.json", "soul_ledger.json"} < holders(space, b"tiger99x")
    space.synthesize()
    assert (holders(space, b"tiger99x"), holders(space, b"zebra77q")) == (set(), set())
    assert any("Log in with" in text for text in {**space.instructions(), **space.held()})
    assert space.json("verify")["ok"]


def test_a_synthesis_leaves_the_requests_of_another_job(space):
    space.says(1, SHORT)
    (request,) = json.loads(space.run("ledger update", "--model", "agent", "--json", code=75).stdout)["requests"]
    space.synthesize()
    assert SHORT in (space.root / request).read_text()


def test_a_renamed_note_keeps_its_entries_and_is_not_learned_twice(space):
    space.write("memory/talk.md", f"User: {THERAPY}\n\nAssistant: Noted, and thank you.\n")
    learn(space)
    before = space.json("ledger show")["traits"]
    (space.root / "memory/talk.md").rename(space.root / "memory/later.md")
    space.synthesize()
    assert cited_files(space) == [{"memory/later.md"}] * 2
    learn(space)
    assert space.json("ledger show")["traits"] == before != []
    assert len(space.json("graph list")["memories"]) == 1
    assert {result["file"] for result in space.json("recall", "therapist")["results"]} == {"memory/later.md"}


def test_a_line_that_moves_within_its_file_is_cited_where_it_is(space):
    space.write("memory/talk.md", talk := f"User: {THERAPY}\n\nAssistant: Noted, and thank you.\n")
    learn(space)
    space.write("memory/talk.md", f"# Monday\n\n{talk}")
    space.synthesize()
    assert "[memory/talk.md:3]" in space.run("ledger show").stdout


@pytest.mark.parametrize("way", ["edit", "exclude"])
@pytest.mark.parametrize("name", [ARCHIVED, "sessions/renamed.jsonl"])
def test_a_renamed_transcript_can_be_withdrawn_under_its_new_name(known, name, way):
    (known.root / "sessions/day2.jsonl").rename(known.root / name)
    learn(known)
    assert cited_files(known) == [{name}] * 2
    if way == "edit":
        known.edit(name, THERAPY, "I water the plants every Monday.")
    else:
        known.write(".neon-soul/settings.toml", f'exclude = ["{name}"]')
    learn(known)
    assert holders(known) == set()


@pytest.mark.parametrize(
    ("file", "rule"), [(".gitignore", "private/"), (".neon-soul/settings.toml", 'exclude = ["private/"]')]
)
def test_a_transcript_that_moves_to_an_ignored_or_excluded_folder_is_not_committed(known, file, rule):
    known.git("init")
    known.write(file, rule)
    (known.root / "sessions/day2.jsonl").rename(_made(known.root / "sessions/private") / "day2.jsonl")
    learn(known)
    assert in_git(known) == []


def test_the_same_words_in_a_new_conversation_are_no_move(known):
    (known.root / "sessions/day2.jsonl").unlink()
    known.says(9, THERAPY)
    learn(known)
    assert cited_files(known) == [{"sessions/day2.jsonl", "sessions/day9.jsonl"}] * 2


def test_init_remove_works_after_the_workspace_has_moved(space, tmp_path):
    chats = Space(tmp_path / "chats", space.server)
    chats.says(2, THERAPY)
    space.run("init", "--add", chats.root)
    learn(space)
    moved = Space(space.root.rename(_made(tmp_path / "deep") / "agent"), space.server)
    moved.run("init", "--add", chats.root)
    learn(moved)
    moved.run("init", "--remove", chats.root)
    assert holders(moved) == set()


def test_a_persona_item_follows_its_transcript(persona):
    persona.ended(1, THERAPY, SHORT)
    persona.consolidate()
    order, old = list(persona.items()), persona.folder / "transcripts/day1.jsonl"
    new = old.rename(old.with_name("day1.jsonl.reset.2026-03-02"))
    persona.run("init", "--add", old.parent)
    persona.consolidate()
    assert list(persona.items()) == order
    assert {item["source"].partition("#")[0] for item in persona.items().values()} == {f"../../transcripts/{new.name}"}
    new.write_text(new.read_text().replace(THERAPY, "I water the plants every Monday."))
    persona.consolidate()
    assert list(persona.items()) == ["Prefers short answers"]


def test_a_tracked_ledger_that_gains_private_words_is_untracked_and_that_is_said_once(known, caplog):
    known.write(".gitignore", "day3.jsonl\n")
    known.commit()
    known.git("update-index", "--skip-worktree", "soul_ledger.json")
    known.says(3, "I habitually hum.")
    learn(known)
    _ledger_forget(known)
    assert (in_git(known), known.git("ls-files", "soul_ledger*"), refused(known)) == ([], "", set())
    assert caplog.text.count("git no longer tracks") == 1


@pytest.mark.parametrize("way", [_exclude, _purge, _ledger_forget])
def test_the_hook_refuses_a_staged_ledger_that_still_has_the_words(known, way):
    known.commit()
    assert refused(known) == set()
    way(known)
    known.git("add", "SOUL.md", ".neon-soul")
    assert refused(known) == {"soul_ledger.json", "soul_ledger.provenance"}
    known.git("add", "soul_ledger.provenance")
    assert "soul_ledger.json" in refused(known)
    assert (in_git(known), refused(known)) == ([], set())


@pytest.mark.parametrize("way", [_exclude, _purge, _ledger_forget])
@pytest.mark.parametrize("cut_short", [False, True])
def test_a_corrupt_ledger_stays_out_of_git_and_loses_the_words(known, way, cut_short):
    known.git("init")
    text = (known.root / "soul_ledger.json").read_text()
    known.write("soul_ledger.json", text[: text.index("therap") + 7] if cut_short else f"{text},")
    (known.root / "soul_ledger.json").chmod(0o644)
    way(known)
    (copy,) = known.root.glob("soul_ledger.json.corrupt-*")
    assert (copy.name in in_git(known), copy.stat().st_mode & 0o077) == (False, 0)
    assert ("therap" in copy.read_text(), '"display_name"' in copy.read_text()) == (False, True)
    assert not any(name.startswith("soul_ledger") for name in holders(known))


def test_forgetting_says_what_is_left_to_do_when_the_soul_was_edited_by_hand(known):
    known.edit("SOUL.md", BRIEF, "I keep replies very brief.")
    error = known.fails("ledger forget", "that I see a therapist")
    assert "forgotten everywhere but in the soul; to finish, run `neon-soul synthesize`" in error
    assert "therapist" not in known.run("ledger show").stdout
    known.synthesize("--discard-edits")
    assert "therapist" not in known.soul.read_text()


@pytest.mark.slow
def test_the_owners_name_in_the_thing_takes_no_other_line_about_them(space):
    others = ["Forwarded from Ivor this morning.", "Ivor reviews and approves the plan.", "Ivor has a trip coming up."]
    space.write("USER.md", "- Name: Ivor\n")
    space.note(1, "The loan must be paid back by June.", *others)
    assert space.json("ledger forget", "that Ivor has a loan to pay back")["passages"] == 1
    assert set(others) <= {found["text"] for found in space.json("recall", "Ivor")["results"]}
