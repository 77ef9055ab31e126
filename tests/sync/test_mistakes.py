"""Soul sync where a person's mistake, or a workspace that comes back, could cost memory."""

import json
import shutil

import pytest

from neonsoul.store import commit
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import Workspace
from neonsoul.sync import cycle
from tests.conftest import Space
from tests.support.bodies import git, settle, text


@pytest.mark.slow
@pytest.mark.parametrize(("layout", "mirror"), [("openclaw", "memory/bodies"), ("hermes", "journal")])
def test_a_workspace_that_comes_back_brings_only_what_is_new(remote, layout, mirror):
    files = {"MEMORY.md": "- Kept.\n- Wrong.\n", "SOUL.md": "Old.\n", "memory/2026-03-01.md": "A day.\n"}
    desk = remote.body("desk", files | {"memory/notes/gone.md": "Gone.\n", "memory/notes/a.md": "Old.\n"})
    nas = remote.body("nas", layout=layout)
    nas.run("sync leave")
    for name, new in {"MEMORY.md": "- Kept.\n", "SOUL.md": "New.\n", "memory/notes/a.md": "New.\n"}.items():
        desk.write(name, new)
    desk.write("memory/2026-03-01.md", "A day. And a night.\n")
    (desk.root / "memory/notes/gone.md").unlink()
    assert "From here: 4 files changed, 1 deleted." in desk.run("sync").stdout
    memory = "MEMORY.md" if layout == "openclaw" else "memories/MEMORY.md"
    nas.write(memory, text(nas, memory) + ("- Away.\n" if layout == "openclaw" else "\n§\nAway."))
    remote.join(nas)
    assert [name for name in remote.files() if name.startswith(("notes/", "journal/"))] == [
        "journal/desk/2026-03-01.md",
        "notes/a.md",
    ]
    assert [remote.read(name) for name in ("memories/MEMORY.md", "SOUL.md", "notes/a.md")] == [
        "Kept.\n§\nAway.\n",
        "New.\n",
        "New.\n",
    ]
    assert text(nas, f"{mirror}/desk/2026-03-01.md") == "A day. And a night.\n"
    assert not [*nas.root.rglob("*.incoming*"), *nas.root.rglob("gone.md")]


def test_an_agent_of_another_name_joins_only_when_told_to_and_keeps_its_old_soul(remote):
    remote.body("desk", {"IDENTITY.md": "- Name: Wren", "SOUL.md": "Wren's.\n"})
    files = {"IDENTITY.md": "- Name: Otto", "SOUL.md": "Otto's.\n", "MEMORY.md": "- Otto knows.\n"}
    nas = remote.body("nas", files, join=False)
    assert "--adopt" in nas.fails("sync init", remote.path, "--body", "nas")
    assert "Otto" not in remote.history()
    assert "SOUL.incoming.md" in remote.join(nas, "--adopt")["warnings"][-1]
    assert (text(nas, "SOUL.md"), text(nas, "SOUL.incoming.md")) == ("Wren's.\n", "Otto's.\n")
    (join,) = [one for one in nas.json("sync log")["commits"] if one["subject"] == "Join (nas)"]
    nas.run("sync revert", join["commit"])
    assert (remote.read("SOUL.md"), remote.read("memories/MEMORY.md")) == ("Wren's.\n", "")
    assert set(git(remote.path, "log", "--format=%an", "main").splitlines()) == {"Wren (desk)", "Wren (nas)"}


def test_a_lost_folder_or_an_emptied_soul_is_put_back(remote):
    files = {f"memory/2026-03-0{day}.md": f"Day {day}.\n" for day in range(1, 6)} | {"SOUL.md": "Be kind.\n"}
    desk = remote.body("desk", files)
    shutil.rmtree(desk.root / "memory")
    desk.write("SOUL.md", "")
    assert "memory/ was missing" in desk.run("sync").stderr
    assert {name: text(desk, name) for name in files} == files
    for page in desk.root.glob("memory/*.md"):
        page.unlink()
    assert "5 deleted" in desk.run("sync").stdout


def test_a_shared_file_that_turns_private_or_huge_sends_no_more(remote):
    files = {"memory/notes/a.md": "Open.\n", "memory/notes/b.md": "Small.\n", "sessions/talk.md": "unshared"}
    desk = remote.body("desk", files | {"memory/key.txt": "-----BEGIN OPENSSH PRIVATE KEY-----\nunshared"})
    desk.write(".gitignore", "a.md\n")
    git(desk.root, "init")
    desk.write("memory/notes/a.md", "unshared")
    desk.write("memory/notes/b.md", "unshared " * 2**17)
    assert set(desk.json("sync")["skipped"]) == {"memory/notes/a.md", "memory/notes/b.md", "memory/key.txt"}
    assert "unshared" not in remote.history()
    assert (remote.read("notes/a.md"), text(desk, "memory/notes/a.md")) == ("Open.\n", "unshared")


def test_every_edit_to_another_bodys_journal_is_set_aside(remote):
    remote.body("desk", {"memory/2026-03-01.md": "A day.\n"})
    nas = remote.body("nas", {"memory/bodies/desk/2026-01-01.md": "Only here.\n"})
    for edit in ("First.\n", "Second.\n"):
        nas.write("memory/bodies/desk/2026-03-01.md", edit)
        assert "another body's journal" in nas.run("sync").stderr
    assert {path.name: path.read_text() for path in nas.root.glob("memory/bodies/desk/*")} == {
        "2026-01-01.md": "Only here.\n",
        "2026-03-01.md": "A day.\n",
        "2026-03-01.incoming.md": "First.\n",
        "2026-03-01.incoming-2.md": "Second.\n",
    }


def test_an_entry_keeps_its_heading_and_never_lands_under_another(remote):
    desk = remote.body("desk", {"MEMORY.md": "# Memory\n\n## Never\n- Push to main.\n\n## People\n- Ana.\n"})
    herm = remote.body("herm", layout="hermes")
    assert text(herm, "memories/MEMORY.md") == "Never: Push to main.\n§\nPeople: Ana."
    added = ["Never: Skip tests.", "**Water the plants**", "**Pronouns:**"]
    herm.write("memories/MEMORY.md", "\n§\n".join([text(herm, "memories/MEMORY.md"), *added]))
    settle(herm, desk)
    assert desk.json("sync")["files"] == []
    assert text(desk, "MEMORY.md") == (
        "# Memory\n\n- **Water the plants**\n\n## Never\n- Push to main.\n- Skip tests.\n\n## People\n- Ana.\n"
    )
    assert remote.read("memories/MEMORY.md").count("§") == 4


def test_older_entries_leave_hermes_room_to_write(remote):
    desk = remote.body("desk", {"MEMORY.md": "".join(f"- Jotting no. {n}.\n" for n in range(300))})
    herm = remote.body("herm", layout="hermes")
    assert 1600 < len(text(herm, "memories/MEMORY.md")) <= 1650
    desk.write("MEMORY.md", f"{text(desk, 'MEMORY.md')}- {'Tidings. ' * 27}\n")
    settle(desk, herm)
    assert text(herm, "memories/MEMORY.md").endswith("Tidings.")


def test_an_afterword_stays_below_the_generated_part(remote):
    soul = SoulFile("One. Two.\n\n", after="Yours, Wren.\n").with_body("Generated.\n").to_bytes().decode()
    desk, nas = remote.body("desk", {"SOUL.md": soul}), remote.body("nas")
    nas.edit("SOUL.md", "One. ", "One.\n\n")
    settle(nas, desk)
    assert text(desk, "SOUL.md") == soul.replace("One. ", "One.\n\n")


@pytest.mark.slow
def test_a_sync_finishes_an_interrupted_commit_before_it_writes(remote, monkeypatch):
    desk, nas = remote.body("desk", {"SOUL.md": "Kind.\n"}), remote.body("nas")
    desk.earn_brief()
    desk.synthesize()
    state = desk.root / ".neon-soul/PROVENANCE.md"
    files = {name: data for name, data in desk.results().items() if name != "SOUL.md"} | {state.name: b"Staged."}
    with monkeypatch.context() as killed:
        killed.setattr(commit, "recover", lambda workspace: None)
        commit.commit(Workspace(desk.root), desk.soul, desk.soul.read_bytes(), files)
    monkeypatch.setattr(cycle, "catch_up", lambda workspace: None)  # it would recover too, but only afterwards
    nas.edit("SOUL.md", "Kind", "Very kind")
    settle(nas, desk)
    assert (state.read_text(), text(desk, "SOUL.md").startswith("Very kind.")) == ("Staged.", True)


def test_an_identity_keeps_to_the_format(remote):
    desk = remote.body("desk")
    assert "#3366AA" in desk.fails("sync identity", "color", "blue")
    desk.run("sync identity", "language", "zh-Hans")
    assert json.loads(remote.read("agent.json"))["language"] == "zh-Hans"


@pytest.mark.parametrize(("layout", "file"), [("openclaw", "MEMORY.md"), ("hermes", "memories/MEMORY.md")])
def test_an_emptied_memory_is_put_back_with_a_notice(remote, layout, file):
    remote.body("desk", {"MEMORY.md": "# Memory\n\n- One.\n- Two.\n"})
    nas = remote.body("nas", layout=layout)
    before = text(nas, file)
    nas.write(file, "")
    assert f"{file} was emptied, and is put back" in nas.run("sync").stderr
    assert (text(nas, file), remote.read("memories/MEMORY.md")) == (before, "One.\n§\nTwo.\n")
    nas.write(file, "# Memory\n" if layout == "openclaw" else "§\n")
    nas.run("sync")
    assert remote.read("memories/MEMORY.md") == ""


@pytest.mark.parametrize("copied_after_joining", [False, True])
@pytest.mark.parametrize(("layout", "own"), [("openclaw", "memory"), ("hermes", "journal")])
def test_a_copy_of_a_workspace_brings_each_daily_note_once(remote, layout, own, copied_after_joining):
    files = {f"{own}/2026-03-01.md": "One.\n", f"{own}/2026-03-02.md": "# Monday\nTwo.\n", "SOUL.md": "Kind.\n"}
    desk = remote.body("desk", files, layout=layout, join=copied_after_joining)
    nas = Space(shutil.copytree(desk.root, remote.folder / "nas"), remote.server)
    nas.edit(f"{own}/2026-03-02.md", "Two.\n", "Two.\nThree.\n")
    remote.join(desk)
    remote.join(nas)
    settle(desk, nas)
    for body in (desk, nas):
        pages = "".join(path.read_text() for path in body.root.rglob("2026-*.md"))
        assert [pages.count(word) for word in ("One.", "Two.", "Three.")] == [1, 1, 1]
    assert remote.read("journal/nas/2026-03-02.md") == "# Monday\nThree.\n"


@pytest.mark.parametrize("moved", [False, True])
def test_what_a_workspace_deleted_while_away_stays_deleted(remote, moved):
    files = {"MEMORY.md": "- Kept.\n- Wrong.\n", "SOUL.md": "Kind.\nRude.\n", "memory/notes/gone.md": "Gone.\n"}
    desk, nas = remote.body("desk", files), remote.body("nas")
    if moved:
        nas = Space(nas.root.rename(remote.folder / "moved"), remote.server)
    else:
        nas.run("sync leave")
    nas.edit("MEMORY.md", "- Wrong.\n", "")
    nas.edit("SOUL.md", "Rude.\n", "")
    (nas.root / "memory/notes/gone.md").unlink()
    desk.edit("MEMORY.md", "- Kept.\n", "- New.\n- Kept.\n")
    desk.run("sync")
    nas.run("sync init", remote.path, "--body", "nas", *(["--take-over"] if moved else []))
    desk.run("sync")
    for body in (desk, nas):
        assert (text(body, "MEMORY.md"), text(body, "SOUL.md")) == ("- New.\n- Kept.\n", "Kind.\n")
        assert not (body.root / "memory/notes/gone.md").exists()


def test_reverting_an_edit_of_the_soul_leaves_the_days_journal_and_later_edits(remote):
    desk = remote.body("desk", {"SOUL.md": "Kind.\nCalm.\n", "MEMORY.md": "## Never\n- Push.\n"})
    desk.edit("SOUL.md", "Kind", "Rude")
    desk.edit("MEMORY.md", "Never", "Always")
    desk.note(1, "A day.")
    desk.run("sync")
    commits = desk.json("sync log", "--limit", 3)["commits"]
    desk.edit("SOUL.md", "Calm", "Very calm")
    for one in commits:
        if one["files"] in (["SOUL.md"], ["memories/MEMORY.md"]):
            desk.run("sync revert", one["commit"])
    assert [text(desk, file) for file in ("SOUL.md", "MEMORY.md", "memory/2026-03-01.md")] == [
        "Kind.\nVery calm.\n",
        "## Never\n- Push.\n",
        "- A day.\n",
    ]


def test_a_seed_soul_gives_way_to_a_real_one_which_then_stays(remote):
    seed = {"id": "3f2b8c1e-5a47-4d09-9b6e-1c2d3e4f5a6b", "name": "newborn", "displayName": "Newborn", "seed": True}
    remote.push({"agent.json": json.dumps(seed), "SOUL.md": "# Newborn\n\nI woke up. I am new. I will learn.\n"})
    desk = remote.body("desk", {"SOUL.md": "# Wren\n\nReal.\n", "IDENTITY.md": "- Name: Wren"})
    nas = remote.body("nas", {"SOUL.md": "Another.\n"})
    assert text(desk, "SOUL.md") == text(nas, "SOUL.md") == remote.read("SOUL.md") == "# Wren\n\nReal.\n"


def test_a_repository_in_a_newer_format_is_refused(remote):
    desk = remote.body("desk")
    remote.push({".soul-spec.json": '{"spec": "soul-repo", "version": 99}'})
    desk.write("MEMORY.md", "- Unsent.\n")
    assert "version 99" in desk.fails("sync")
    assert "version 99" in remote.body("nas", join=False).fails("sync init", remote.path, "--body", "nas")
    assert "Unsent" not in remote.history()


def test_a_body_takes_its_history_to_a_new_remote_and_changes_its_identity_offline(remote, tmp_path):
    desk = remote.body("desk", {"MEMORY.md": "- Kept.\n"})
    old = git(remote.path, "rev-parse", "main")
    remote.go_offline()
    assert desk.json("sync identity", "pronouns", "it")["status"] == "offline"
    git(tmp_path, "init", "--bare", "-b", "main", "new.git")
    desk.run("sync init", new := tmp_path / "new.git", "--body", "desk")
    assert old in git(new, "rev-list", "main")
    assert json.loads(git(new, "show", "main:agent.json"))["pronouns"] == "it"
    assert text(desk, "MEMORY.md") == "- Kept.\n"
