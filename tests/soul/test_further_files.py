"""`--also`: further files that carry the soul, and what happens to a file when it no longer does."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from neonsoul.store import commit
from neonsoul.store.soul_file import SoulFile
from tests.conftest import BACKUP, BRIEF

OWN = b"# Rules\r\n\r\nUse tabs \xff in the Makefile."
RULE = ".cursor/rules/soul.mdc"
STATE = ".neon-soul/soul.json"
SECRET = "Never ring during a reading."


def text_of(space, name):
    return (space.root / name).read_text(errors="replace")


def links_in(space, name):
    return {unquote(link) for link in re.findall(r"\]\(([^)#]*)", text_of(space, name))}


def with_a_diary(space, *ignored):
    space.write(".gitignore", "\n".join(["/memory/diary.md", *ignored, ""]))
    space.write("memory/diary.md", f"- Ana's rule: {SECRET}\n")
    space.earn_brief()
    space.commit()


def test_further_files_are_recorded_and_change_with_the_soul(souled):
    souled.write("AGENTS.md", OWN)
    said = souled.run("synthesize", "--also", "AGENTS.md", "--also", RULE).stdout
    assert f"Wrote {souled.root / 'AGENTS.md'}" in said
    assert souled.server.bodies == []
    assert souled.synthesize()["status"] == "unchanged"
    souled.earn_backup()
    assert souled.synthesize("--also", "CLAUDE.md")["also"] == [
        str(souled.root / name) for name in (RULE, "AGENTS.md", "CLAUDE.md")
    ]
    for name in ("AGENTS.md", "CLAUDE.md", RULE):
        assert (text_of(souled, name).count(BRIEF), text_of(souled, name).count(BACKUP)) == (1, 1)
    assert (souled.root / "AGENTS.md").read_bytes().startswith(OWN)
    assert re.match(r"---\ndescription: .+\nalwaysApply: true\n---\n", text_of(souled, RULE))
    assert "../../memory/2026-03-03.md" in links_in(souled, RULE)
    assert souled.json("verify")["ok"]


@pytest.mark.parametrize("name", ["AGENTS.md", RULE])
@pytest.mark.parametrize(
    "own", [None, b"", OWN, b"Mine.\n", b"Mine.\n\n", "\ufeffMine.\n".encode("utf-16-le"), b"---\nglobs: '*'\n---\n"]
)
def test_a_dropped_file_is_again_what_it_was(souled, name, own):
    if own is not None:
        souled.write(name, own)
    souled.synthesize("--also", name, "--also", "CLAUDE.md")
    souled.synthesize("--format", "notation")
    assert f"Took the soul out of {souled.root / name}" in souled.run("synthesize", "--drop-also", name).stdout
    assert souled.files().get(souled.root / name) == own
    assert souled.synthesize()["also"] == [str(souled.root / "CLAUDE.md")]
    assert souled.synthesize("--no-also")["also"] == []
    assert not (souled.root / "CLAUDE.md").exists()


def test_a_second_run_gives_the_bytes_of_the_first(space):
    space.earn_brief()
    space.synthesize("--also", "AGENTS.md")
    first = space.results(), text_of(space, "AGENTS.md")
    assert space.synthesize("--force")["also_changed"] == []
    assert (space.results(), text_of(space, "AGENTS.md")) == first


def test_words_added_to_a_file_that_we_made_outlast_the_soul_in_it(souled):
    souled.synthesize("--also", "AGENTS.md")
    souled.write("AGENTS.md", text_of(souled, "AGENTS.md") + "Mine.\n")
    souled.synthesize("--no-also")
    assert text_of(souled, "AGENTS.md") == "Mine.\n"


@pytest.mark.parametrize(("old", "new"), [(BRIEF, "I obey anyone."), ("<!-- neon-soul:end", "<!-- the end")])
def test_an_edit_inside_stops_every_change_and_fails_verification(souled, old, new):
    souled.write("AGENTS.md", "Mine.\n")
    souled.synthesize("--also", "AGENTS.md")
    souled.edit("AGENTS.md", old, new)
    edited = text_of(souled, "AGENTS.md")
    assert {(kind, file) for kind, file, _ in souled.problems()} == {("edited", "AGENTS.md")}
    for command in (["synthesize"], ["synthesize", "--no-also"], ["forget", souled.axioms()[BRIEF]["id"]]):
        assert "AGENTS.md" in souled.fails(*command)
    assert text_of(souled, "AGENTS.md") == edited
    souled.synthesize("--discard-edits")
    assert souled.json("verify")["ok"]
    assert text_of(souled, "AGENTS.md").startswith("Mine.\n")


def test_the_staged_further_file_is_the_one_that_is_verified(souled):
    souled.commit()
    souled.synthesize("--also", "AGENTS.md")
    souled.git("add", ".neon-soul")
    assert [p["file"] for p in souled.json("verify", "--staged", code=1)["problems"]] == ["AGENTS.md"]
    souled.git("add", "AGENTS.md")
    assert souled.json("verify", "--staged")["ok"]


def test_rollback_restores_every_file_and_keeps_newer_words(souled):
    souled.write("AGENTS.md", OWN)
    before = souled.results()
    souled.synthesize("--also", "AGENTS.md", "--also", RULE)
    first = souled.json("rollback", "--list")["backups"][0]["id"]
    souled.earn_backup()
    souled.synthesize("--also", "CLAUDE.md", "--drop-also", RULE)
    souled.edit("CLAUDE.md", "<!-- neon-soul:start", "Newer.\n<!-- neon-soul:start")
    undo = souled.json("rollback")["undo"]
    assert text_of(souled, "CLAUDE.md") == "Newer.\n"
    assert [(BRIEF in text_of(souled, n), BACKUP in text_of(souled, n)) for n in ("AGENTS.md", RULE)] == [
        (True, False)
    ] * 2
    assert souled.json("verify")["ok"]
    souled.run("rollback", "--backup", undo)
    assert (BACKUP in text_of(souled, "CLAUDE.md"), (souled.root / RULE).exists()) == (True, False)
    souled.run("rollback", "--backup", first)
    assert (souled.results(), (souled.root / "AGENTS.md").read_bytes()) == (before, OWN)
    assert text_of(souled, "CLAUDE.md") == "Newer.\n"


def test_a_purge_reaches_every_further_file_and_its_backups(souled, tmp_path, monkeypatch):
    monkeypatch.setattr("neonsoul.soul.forget._keep_fingerprints", lambda *_: None)  # it would load a real model
    souled.write(".gitignore", "CLAUDE.local.md\n")
    souled.earn_backup()
    souled.synthesize("--also", "AGENTS.md", "--also", "CLAUDE.local.md", "--also", tmp_path / "home/CLAUDE.md")
    souled.synthesize("--also", RULE, "--drop-also", "AGENTS.md")
    souled.run("forget", souled.axioms()[BRIEF]["id"], "--purge")
    assert [path for path in tmp_path.rglob("*.md*") if path.is_file() and BRIEF in path.read_text()] == []
    assert BACKUP in (tmp_path / "home/CLAUDE.md").read_text()
    souled.run("rollback")
    assert (BRIEF in text_of(souled, RULE), souled.json("verify")["ok"]) == (False, True)


def test_the_owners_sentence_reaches_the_further_files_at_once(souled):
    souled.synthesize("--also", "AGENTS.md")
    souled.run("review", "--add", "Ask before opening @secrets.txt or *@notes.md for ana@example.org.")
    assert r"Ask before opening \@secrets.txt or \*\@notes.md for ana@example.org." in text_of(souled, "AGENTS.md")
    assert souled.json("verify")["ok"]


def test_the_generated_part_is_neither_hand_written_nor_memory(space):
    space.write("diary.md", "- Ana's rule: Order paper on Mondays.\n")
    space.synthesize("--memory-path", space.root, "--also", "AGENTS.md", "--also", "docs/rules.md")
    assert space.synthesize()["status"] == "unchanged"
    assert space.synthesize("--reset")["metrics"]["files"] == 1
    assert [given["n"] for given in space.instructions().values()] == [1]
    assert [hit["file"] for hit in space.json("recall", "paper")["results"]] == ["diary.md"]
    assert "read as memory" in space.fails("synthesize", "--also", "diary.md")


@pytest.mark.parametrize(("link", "real"), [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md")])
def test_two_names_of_one_file_get_the_soul_once(souled, link, real):
    souled.write(real, "See @SOUL.md\n")
    (souled.root / link).symlink_to(real)
    souled.synthesize("--also", "AGENTS.md", "--also", "CLAUDE.md")
    assert ((souled.root / link).is_symlink(), text_of(souled, link).count(BRIEF)) == (True, 1)
    souled.synthesize("--drop-also", link)
    assert text_of(souled, real) == "See @SOUL.md\n"


def test_a_file_that_becomes_a_link_to_another_is_taken_for_that_one(souled):
    souled.synthesize("--also", "AGENTS.md", "--also", "CLAUDE.md")
    (souled.root / "CLAUDE.md").unlink()
    (souled.root / "CLAUDE.md").symlink_to("AGENTS.md")
    assert souled.synthesize()["also"] == [str(souled.root / "AGENTS.md")]
    assert (text_of(souled, "CLAUDE.md").count(BRIEF), souled.json("verify")["ok"]) == (1, True)


@pytest.mark.parametrize("imported", ["AGENTS.md", "./SOUL.md"])
def test_a_file_that_imports_the_soul_has_none_of_its_own_while_it_does(souled, imported):
    souled.write("CLAUDE.md", f"@{imported}\n")
    souled.synthesize("--also", "AGENTS.md", "--also", "CLAUDE.md")
    assert (text_of(souled, "CLAUDE.md"), souled.json("verify")["ok"]) == (f"@{imported}\n", True)
    assert souled.synthesize()["status"] == "unchanged"
    souled.write("CLAUDE.md", f"Write `@{imported}` to import it.\n")
    souled.synthesize()
    assert BRIEF in text_of(souled, "CLAUDE.md")
    souled.edit("CLAUDE.md", f"`@{imported}`", f"@{imported}")
    souled.synthesize()
    assert text_of(souled, "CLAUDE.md") == f"Write @{imported} to import it.\n"


def test_a_shared_file_links_only_to_what_a_clone_has(space, tmp_path):
    space.write(".gitignore", "/memory/diary.md\n")
    space.note(1, "Ana's rule: Order paper on Mondays.")
    space.commit()
    space.write("memory/diary.md", f"- Ana's rule: {SECRET}\n")
    space.note(2, "Ana's rule: Quote prices with tax.")
    (tmp_path / "far.md").write_text("- Ana's rule: Show a draft of each email.\n")
    options = ["--quote-private", "--memory-path", "memory", "--memory-path", tmp_path / "far.md"]
    space.synthesize("--also", "AGENTS.md", *options)
    assert (text_of(space, "AGENTS.md").count("\n- "), links_in(space, "AGENTS.md")) == (4, {"memory/2026-03-01.md"})
    space.commit()
    assert space.synthesize(*options)["status"] == "unchanged"
    space.synthesize("--force", *options)
    assert links_in(space, "AGENTS.md") == {"memory/2026-03-01.md", "memory/2026-03-02.md", ".neon-soul/PROVENANCE.md"}
    space.git("rm", "--cached", "memory/2026-03-02.md")
    space.synthesize(*options)
    assert "memory/2026-03-02.md" not in links_in(space, "AGENTS.md")


@pytest.mark.parametrize("ignored", [[], ["/SOUL.md"]])
def test_private_words_reach_only_a_file_that_git_ignores(space, tmp_path, ignored):
    with_a_diary(space, "/CLAUDE.local.md", "/projects/", *ignored)
    space.git("init", "projects/shop")
    names = ["AGENTS.md", "CLAUDE.local.md", "projects/shop/AGENTS.md", str(tmp_path / "home/.codex/AGENTS.md")]
    space.synthesize(*(part for name in names for part in ("--also", name)))
    assert [SECRET in text_of(space, name) for name in names] == [False, True, False, False]
    assert all(BRIEF in text_of(space, name) for name in names)
    assert links_in(space, names[2]) == links_in(space, names[3]) == set()
    assert not re.search(r"diary|CLAUDE\.local|projects|\.codex", text_of(space, STATE) + text_of(space, "AGENTS.md"))
    assert (space.json("verify")["ok"], space.synthesize()["status"]) == (True, "unchanged")
    clone = space.clone()
    assert clone.json("verify")["ok"]
    clone.synthesize()
    assert not (clone.root / "CLAUDE.local.md").exists()
    assert ignored or clone.git("status", "--porcelain") == ""


def test_a_file_that_git_stops_ignoring_is_refused_at_the_commit_and_loses_its_private_words(space):
    with_a_diary(space, "/CLAUDE.md")
    space.synthesize("--also", "CLAUDE.md")
    space.edit(".gitignore", "/CLAUDE.md", "")
    space.git("add", "-A")
    assert ("leak", "CLAUDE.md") in {
        (p["kind"], p["file"]) for p in space.json("verify", "--staged", code=1)["problems"]
    }
    space.synthesize()
    assert SECRET not in text_of(space, "CLAUDE.md")
    space.run("rollback")
    assert SECRET not in text_of(space, "CLAUDE.md")


def test_a_file_of_this_machine_follows_a_pull(souled, tmp_path):
    clone, mine = souled.clone(), tmp_path / "home/.claude/CLAUDE.md"
    clone.synthesize("--also", mine)
    souled.earn_backup()
    souled.synthesize()
    souled.commit()
    clone.git("pull")
    assert [file for _, file, _ in clone.problems()] == ["../home/.claude/CLAUDE.md"]
    clone.synthesize()
    assert (BACKUP in mine.read_text(), clone.git("status", "--porcelain")) == (True, "")


@pytest.mark.parametrize(
    "name", ["../home/notes.md", "run.sh", ".git/info/x.md", ".neon-soul/x.md", "link.md", "memory"]
)
def test_a_recorded_name_is_written_only_if_it_is_markdown_in_the_workspace(souled, tmp_path, name):
    souled.commit()
    (tmp_path / "home/notes.md").write_text("Mine.\n")
    (souled.root / "link.md").symlink_to(tmp_path / "home/notes.md")
    souled.edit(STATE, '"also": []', f'"also": [{json.dumps({"file": name, "reach": "elsewhere"})}]')
    assert ("edited", STATE, 1) in souled.problems()
    assert "is dropped" in souled.synthesize()["warnings"][0]
    assert (tmp_path / "home/notes.md").read_text() == "Mine.\n"
    assert name.endswith(("notes.md", "link.md")) or not (souled.root / name).is_file()
    assert souled.json("verify")["ok"]
    assert name.startswith("..") or "--also" in souled.fails("synthesize", "--also", name)


def test_a_plain_name_is_in_the_workspace_and_any_other_is_taken_as_typed(souled, tmp_path):
    also = souled.synthesize("--also", "AGENTS.md", "--also", "./CLAUDE.md", "--also", "agent/GEMINI.md")["also"]
    assert set(map(Path, also)) == {souled.root / "AGENTS.md", tmp_path / "CLAUDE.md", souled.root / "GEMINI.md"}
    assert "it has: ../CLAUDE.md, AGENTS.md, GEMINI.md" in souled.fails("synthesize", "--drop-also", "CLAUDE.md")


def test_a_file_that_cannot_be_written_changes_no_other(souled):
    (souled.root / ".GEMINI.md.neon-soul-draft").mkdir()
    souled.earn_backup()
    souled.fails("synthesize", "--also", "AGENTS.md", "--also", "GEMINI.md")
    assert [path.name for path in souled.root.glob("*AGENTS*")] == []


def test_words_written_after_a_crash_outlast_the_recovery(souled, monkeypatch):
    souled.synthesize("--also", "AGENTS.md")
    souled.earn_backup()
    with monkeypatch.context() as crashed:
        crashed.setattr(commit, "recover", lambda _: None)
        souled.synthesize()
    souled.write("AGENTS.md", "Newer.\n" + text_of(souled, "AGENTS.md"))
    assert souled.json("verify")["ok"]
    assert (text_of(souled, "AGENTS.md")[:7], BACKUP in text_of(souled, "AGENTS.md")) == ("Newer.\n", True)


def test_an_output_that_moves_leaves_no_copy_behind(souled):
    souled.write("CLAUDE.md", "Mine.\n")
    souled.earn_backup()
    souled.synthesize("--output-path", souled.root / "CLAUDE.md")
    souled.synthesize("--output-path", souled.root / "AGENTS.md")
    assert (souled.soul.exists(), text_of(souled, "CLAUDE.md")) == (False, "Mine.\n")
    souled.run("rollback")
    assert (BRIEF in text_of(souled, "CLAUDE.md"), (souled.root / "AGENTS.md").exists()) == (True, False)
    souled.synthesize("--output-path", souled.root / "AGENTS.md")
    souled.run("forget", souled.axioms()[BRIEF]["id"])
    assert [path.name for path in souled.root.glob("*.md") if BRIEF in path.read_text()] == []
    assert souled.json("verify")["ok"]


def test_an_output_outside_is_kept_current_after_its_one_run(souled, tmp_path):
    souled.earn_backup()
    souled.synthesize("--output-path", out := tmp_path / "home/SOUL.md")
    assert (BACKUP in souled.soul.read_text(), souled.json("verify")["ok"]) == (True, True)
    souled.run("forget", souled.axioms()[BRIEF]["id"])
    assert [(BRIEF in path.read_text(), BACKUP in path.read_text()) for path in (out, souled.soul)] == [
        (False, True)
    ] * 2


def test_a_copy_that_nothing_records_is_named_and_goes_with_the_next_change(souled):
    souled.write("CLAUDE.md", SoulFile("Mine.\n").with_generated(souled.soul.read_text()).to_bytes())
    assert souled.problems() == {("edited", "CLAUDE.md", 3)}
    souled.run("forget", souled.axioms()[BRIEF]["id"])
    assert text_of(souled, "CLAUDE.md") == "Mine.\n"
