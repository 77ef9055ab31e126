"""Nothing of a private or excluded source is in a committed file: no quote, no wording, no path and no name."""

import json
import shutil

import pytest

from tests.conftest import BRIEF, Space, by_keyword, spread
from tests.support.listener import SHORT
from tests.support.models import Label, LabellingModel

RULE, DIARY = "Never mention Zanzibar at work.", "memory/diary/divorce-lawyer.md"


def committed(space):
    """All that `git add -A` stages of what we write."""
    space.git("init")
    space.git("add", "-A")
    names = space.git("ls-files", ".neon-soul", "SOUL.md", "soul_ledger*", ":!.neon-soul/settings.toml").split()
    return "\n".join(space.git("show", f":{name}") for name in names).lower()


def leaks(space):
    space.git("add", "-A")
    return [p["message"] for p in space.json("verify --staged", code=1)["problems"] if p["kind"] == "leak"]


@pytest.fixture
def diary(space):
    space.earn_brief()
    space.write(DIARY, f"- rule: {RULE}\n- Ana was brief about zanzibar.\n")
    space.git("init")
    return space


def test_a_private_source_is_known_by_name_only_on_its_own_machine(diary):
    diary.write(".gitignore", "diary/\n")
    diary.synthesize()
    assert DIARY in [evidence["file"] for evidence in diary.axioms()[BRIEF]["evidence"]]
    assert [word for word in ("zanzibar", "divorce", "diary") if word in committed(diary)] == []
    assert diary.json("verify --staged")["ok"]


def test_an_allowed_statement_links_to_its_place_in_the_report(diary):
    diary.write(".gitignore", "diary/\n")
    diary.synthesize()
    diary.run("review --allow-private")
    name = diary.instructions()[RULE]["principle"]
    assert f"{RULE} [↗](.neon-soul/PROVENANCE.md#{name})" in diary.soul.read_text()
    assert f'<a id="{name}">' in committed(diary)
    assert "divorce" not in committed(diary)
    diary.synthesize()
    clone = diary.clone()
    assert (clone.json("synthesize", "--force")["soul_changed"], clone.git("status", "--porcelain")) == (False, "")


def test_undoing_the_leave_takes_the_sentence_out_of_the_decisions(diary):
    diary.write(".gitignore", "diary/\n")
    diary.synthesize()
    diary.run("review --allow-private")
    diary.run("review", "--undo", diary.instructions()[RULE]["id"])
    assert "zanzibar" not in committed(diary)
    assert diary.held()[RULE]["reason"] == "private"
    assert diary.json("verify --staged")["ok"]


def test_a_second_checkout_knows_its_private_sources_without_private_json(diary):
    diary.write(".gitignore", "diary/\n")
    diary.synthesize()
    before = committed(diary)
    (diary.root / ".neon-soul/private.json").unlink()
    assert diary.synthesize()["model_requests"] == 0
    assert committed(diary) == before
    assert DIARY in [evidence["file"] for evidence in diary.axioms()[BRIEF]["evidence"]]


def test_a_folder_outside_is_not_named(space, tmp_path):
    space.earn_brief()
    outside = (space.root / "memory").rename(tmp_path / "zanzibar")
    space.synthesize("--memory-path", outside)
    assert "zanzibar" not in committed(space)
    assert space.json("recall", "kinder")["results"][0]["file"] == "../zanzibar/2026-03-02.md"


@pytest.mark.parametrize("command", ["synthesize", "rollback", "review"])
def test_whatever_publishes_next_hides_a_source_that_turned_private(diary, command):
    diary.synthesize()
    diary.note(9, "The printer is out of toner.")
    diary.synthesize()
    assert RULE in diary.soul.read_text()
    diary.write(".gitignore", "diary/\n")
    assert any(DIARY in message for message in leaks(diary))
    diary.run(command, *(("--add", "Use tabs.") if command == "review" else ()))
    assert [word for word in ("zanzibar", "divorce") if word in committed(diary)] == []
    assert diary.held()[RULE]["reason"] == "private"


@pytest.mark.parametrize("decision", [("review", "--reject"), ("forget",)])
@pytest.mark.parametrize("file", [".gitignore", ".neon-soul/settings.toml"])
def test_a_decision_loses_its_sentence_with_its_source(diary, decision, file):
    diary.synthesize()
    diary.run(*decision, diary.instructions()[RULE]["id"])
    diary.write(file, "diary/\n" if file == ".gitignore" else 'exclude = ["diary/"]')
    diary.synthesize()
    assert "zanzibar" not in committed(diary)
    assert (diary.instructions(), diary.json("synthesize")["status"]) == ({}, "unchanged")
    assert diary.json("verify")["ok"]


def test_a_transcript_that_is_ignored_and_deleted_is_not_committed(space):
    space.git("init")
    space.transcript("zanzibar", ("user", f"rule: {RULE}"))
    space.synthesize()
    (space.root / "sessions/zanzibar.jsonl").unlink()
    space.synthesize()
    space.write(".gitignore", "sessions/\n")
    assert leaks(space)
    space.synthesize()
    assert "zanzibar" not in committed(space)
    assert space.held()[RULE]["evidence"][0]["file"] == "sessions/zanzibar.jsonl"


@pytest.mark.parametrize("ignore", [(".gitignore", "/sessions/\n"), ("sessions/.gitignore", "*\n!keep.jsonl\n")])
def test_a_gitignore_counts_before_git_init(space, ignore):
    space.write(*ignore)
    space.transcript("zanzibar", ("user", f"rule: {RULE}"), ("user", SHORT))
    space.synthesize()
    space.update("ledger")
    assert [word for word in ("zanzibar", "short answers") if word in committed(space)] == []


def test_a_models_sentence_waits_if_only_private_lines_back_it(space):
    space.write(".gitignore", "memory/\n")
    space.earn_brief()
    space.synthesize()
    assert ("brief" in committed(space), space.held()[BRIEF]["reason"]) == (False, "private")
    space.run("review --allow-private")
    assert BRIEF in space.soul.read_text()


def test_a_models_sentence_takes_no_word_from_a_private_line(space):
    space.write(".gitignore", "2026-03-01.md\n")
    spread(space, ["Was brief with Zanzibar.", "Brief is kinder.", "Ana wants it brief."])
    labelling = LabellingModel(by_keyword)
    space.server.model = lambda prompt: labelling(prompt).replace(
        f'"text": "{BRIEF}"', '"text": "I am brief with Zanzibar."'
    )
    space.synthesize()
    assert ("zanzibar" in committed(space), list(space.axioms())) == (False, [BRIEF])


def test_a_name_from_an_ignored_file_is_in_no_wording(space):
    space.write("IDENTITY.md", "- Name: Quillon\n")
    space.write("USER.md", "- Name: Ottoline Vance\n- Lives by the sea.\n")
    space.note(1, "Was told to ask first.")
    space.server.model = LabellingModel(
        lambda text: "ask first" in text and Label("Quillon asks Ottoline first.", "external", instruction=3)
    )
    space.synthesize()
    space.write(".gitignore", "IDENTITY.md\nUSER.md\n")
    space.git("init")
    assert leaks(space)
    space.synthesize()
    assert list(space.instructions()) == ["The agent asks the owner first."]
    assert [word for word in ("quillon", "ottoline") if word in committed(space)] == []
    clone = space.clone()
    assert (clone.synthesize("--force")["model_requests"], clone.git("status", "--porcelain")) == (0, "")


def test_a_soul_that_git_no_longer_ignores_is_refused_until_it_is_written_again(diary):
    diary.write(".gitignore", "diary/\nSOUL.md\n")
    diary.synthesize()
    assert f"{RULE} [↗]({DIARY}#L1)" in diary.soul.read_text()
    diary.write(".gitignore", "diary/\n")
    assert leaks(diary)
    diary.synthesize()
    assert "zanzibar" not in committed(diary)


def test_the_hook_refuses_working_files_that_were_added_by_force(diary):
    diary.write(".gitignore", "diary/\n")
    diary.synthesize()
    diary.git("add", "-f", ".neon-soul/private.json")
    assert "git rm --cached" in leaks(diary)[0]


def test_the_hook_passes_what_the_owner_chose_to_quote(diary):
    diary.write(".gitignore", "diary/\n")
    diary.synthesize("--quote-private")
    assert "zanzibar" in committed(diary)
    assert diary.json("verify --staged")["ok"]


def test_a_tracked_ledger_gains_no_private_words_in_git(space):
    space.write(".gitignore", "sessions/\n")
    space.update("ledger")
    space.commit()
    space.says(1, SHORT)
    space.update("ledger")
    assert "short answers" in (space.root / "soul_ledger.json").read_text()
    assert "short answers" not in committed(space)


@pytest.mark.parametrize("hide", ["ignore", "exclude"])
def test_a_comparison_quotes_nothing_from_git_that_is_now_hidden(diary, hide):
    diary.synthesize()
    diary.commit()
    diary.git("rm", "--cached", DIARY)
    diary.write(
        *{"ignore": (".gitignore", "diary/"), "exclude": (".neon-soul/settings.toml", 'exclude = ["diary"]')}[hide]
    )
    for _ in ("before the next run", "after it"):
        reports = (diary.run("report", "--base", "HEAD", "--format", form).stdout for form in ("markdown", "html"))
        shown = " ".join(reports).lower()
        assert ("removed" in shown, "zanzibar" in shown, "divorce" in shown) == (True, False, False)
        diary.synthesize()


@pytest.mark.parametrize(
    "pattern", ["memory/diary/", "diary/", "./memory/diary/*", "divorce-lawyer.md", "memory\\diary", "**/div*"]
)
def test_exclude_follows_gitignore(diary, pattern):
    diary.write(".neon-soul/settings.toml", f"exclude = [{json.dumps(pattern)}]")
    result = diary.synthesize()
    assert (list(result["skipped"]), result["warnings"], result["instructions"]) == ([DIARY], [], [])


def test_a_pattern_that_matches_nothing_is_named(diary):
    diary.write(".neon-soul/settings.toml", 'exclude = ["dairy/"]')
    assert diary.synthesize()["warnings"] == ["the pattern 'dairy/' of `exclude` matches no file"]
    diary.write(".neon-soul/settings.toml", 'exclude = ["!"]')
    assert "`exclude`" in diary.fails("synthesize")


def test_a_link_to_an_excluded_file_is_excluded(diary):
    diary.write(".neon-soul/settings.toml", 'exclude = ["diary/"]')
    (diary.root / "memory/latest.md").symlink_to(diary.root / DIARY)
    assert diary.synthesize()["instructions"] == []


def test_only_the_owner_can_read_files_with_private_words(space, tmp_path):
    chats = Space(tmp_path / "chats", space.server)
    chats.says(1, SHORT, f"rule: {RULE}")
    space.run("init", "--add", chats.root / "sessions")
    space.synthesize()
    space.synthesize("--reset", "--format", "notation")
    space.update("ledger")
    space.update("graph")
    space.run("synthesize", "--model", "agent", "--reset", code=75)
    holders = [path for path, data in space.files().items() if b"anzibar" in data or b"answers short" in data]
    assert {"private.json", "graph.sqlite", "index.sqlite", "cache.db", "soul_ledger.provenance"} < {
        p.name for p in holders
    }
    assert [path for path in holders if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("how", ["gone", "linked"])
def test_the_soul_stays_while_the_memory_folder_is_away(souled, tmp_path, how):
    soul, vault = souled.soul.read_bytes(), shutil.move(souled.root / "memory", tmp_path / "vault")
    souled.git("init")
    if how == "linked":
        (souled.root / "memory").symlink_to(vault)
    (warning,) = souled.synthesize("--force")["warnings"]
    assert ("init --add" if how == "linked" else "empty folder") in warning
    assert souled.soul.read_bytes() == soul
    if how == "linked":
        souled.run("init", "--add", souled.root / "memory")
        assert (souled.synthesize()["warnings"], souled.held()[BRIEF]["reason"]) == ([], "private")
    else:
        assert souled.problems()
        (souled.root / "memory").mkdir()
        assert souled.synthesize()["axioms"] == []


@pytest.mark.parametrize(
    ("moved", "pattern"),
    [("chat.jsonl.reset.2026", "chat.jsonl"), ("chat.jsonl.deleted.2026", "*.deleted.*"), ("old/chat.jsonl", "old/")],
)
def test_a_transcript_is_excluded_under_either_of_its_names(space, moved, pattern):
    space.transcript("chat", ("user", f"rule: {RULE}"))
    space.synthesize()
    (space.root / "sessions/old").mkdir()
    (space.root / "sessions/chat.jsonl").rename(space.root / "sessions" / moved)
    assert space.synthesize()["instructions"]
    space.write(".neon-soul/settings.toml", f'exclude = ["{pattern}"]')
    assert (space.synthesize()["warnings"], "zanzibar" in committed(space)) == ([], False)


def test_an_instruction_from_a_transcript_stays_on_its_body(remote):
    desk = remote.body("desk")
    desk.transcript("chat", ("user", f"rule: {RULE}"))
    assert desk.synthesize()["instructions"]
    assert "Zanzibar" not in remote.history()


@pytest.fixture
def nas(remote):
    """A body that has another body's words for a note and for a journal."""
    notes = {"memory/notes/work.md": f"- rule: {RULE}\n", "memory/2026-01-05.md": "- rule: Never fly to Timbuktu.\n"}
    remote.body("desk", notes).synthesize()
    nas = remote.body("nas")
    nas.synthesize()
    return nas


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize(
    ("file", "text", "word"),
    [
        (".gitignore", "memory/notes/\n", "zanzibar"),
        (".gitignore", "memory/bodies/\n", "timbuktu"),
        (".neon-soul/settings.toml", 'exclude = ["work.md"]', "zanzibar"),
    ],
)
def test_another_bodys_words_for_a_note_that_is_kept_back_here_are_not_committed(nas, tracked, file, text, word):
    if tracked:
        assert word in committed(nas)
        assert nas.git("ls-files", ".neon-soul/bodies").split() == [".neon-soul/bodies/desk.json"]
        nas.git("rm", "-r", "--cached", "memory")
    nas.write(file, text)
    nas.synthesize()
    assert (word in committed(nas), nas.json("verify --staged")["ok"]) == (False, True)
    nas.synthesize()
    assert (nas.root / ".neon-soul/bodies/desk.json").exists()
    assert word not in committed(nas)
    assert nas.clone().json("verify")["ok"]


def test_the_hook_refuses_another_bodys_words_for_a_note_that_is_ignored_here(nas):
    nas.git("init")
    nas.write(".gitignore", "memory/notes/\n")
    nas.synthesize()
    nas.git("add", "--force", ".neon-soul/bodies/desk.json")
    assert "private here" in leaks(nas)[0]
    nas.write(".gitignore", "memory/notes/\n.neon-soul/bodies/\n")
    nas.git("rm", "--cached", ".neon-soul/bodies/desk.json")
    assert ("zanzibar" in committed(nas), nas.json("verify --staged")["ok"]) == (False, True)
