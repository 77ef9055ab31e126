"""What soul sync keeps at home: secrets, private files, and names that another system can't hold."""

import pytest

from tests.support.bodies import git, settle, text

TOKEN, OTHER = ("ghp_" + letters * 3 + "F6g7H8" for letters in ("a1B2c3D4e5", "z9Y8x7W6v5"))


@pytest.mark.parametrize("line", [f"Deploy with {TOKEN}", "postgres://wren:Tiger99x@db.example/shop"])
def test_a_note_with_a_secret_is_held_back_and_named_until_the_secret_goes(remote, line):
    desk = remote.body("desk", {"memory/notes/db.md": f"The walrus.\n{line}\n", "memory/notes/open.md": "Open.\n"})
    assert "memory/notes/db.md is held back" in desk.run("sync", "--event").stderr
    assert "memory/notes/db.md is held back" in desk.run("sync status").stdout
    assert ("walrus" in remote.history(), "notes/open.md" in remote.files()) == (False, True)
    desk.edit("memory/notes/db.md", f"{line}\n", "")
    assert desk.json("sync")["warnings"] == []
    assert (remote.read("notes/db.md"), line in remote.history()) == ("The walrus.\n", False)


@pytest.mark.slow
def test_an_allowed_secret_travels_and_blocks_no_body_but_a_new_one_does(remote):
    desk, nas = remote.body("desk", {"memory/notes/db.md": f"Deploy with {TOKEN}\n"}), remote.body("nas")
    assert "no such file" in desk.fails("sync allow", "memory/notes/none.md")
    desk.run("sync allow", "memory/notes/db.md")
    nas.run("sync")
    nas.edit("memory/notes/db.md", "Deploy", "Release")
    nas.write("MEMORY.md", f"- We use {TOKEN}\n")
    assert nas.json("sync")["skipped"] == {}
    desk.run("sync")
    desk.write("memory/notes/db.md", f"{text(desk, 'memory/notes/db.md')}Or {OTHER}\n")
    assert list(desk.json("sync")["skipped"]) == ["memory/notes/db.md"]
    assert (remote.read("notes/db.md"), OTHER in remote.history()) == (f"Release with {TOKEN}\n", False)


@pytest.mark.slow
@pytest.mark.parametrize("file", ["MEMORY.md", "SOUL.md", "memory/notes/a.md"])
def test_a_held_file_takes_the_others_edits_and_later_sends_its_own(remote, file):
    desk, nas = remote.body("desk", {file: "- One.\n- Two.\n- Three.\n"}), remote.body("nas")
    remote.go_offline()
    desk.write(file, f"- Two.\n- Three.\n- Desk.\n- {TOKEN}\n")
    desk.run("sync")
    remote.come_back()
    nas.edit(file, "Three", "Three, or four")
    settle(nas, desk)
    assert text(desk, file) == f"- Two.\n- Three, or four.\n- Desk.\n- {TOKEN}\n"
    assert "Desk." not in remote.history()
    desk.edit(file, f"- {TOKEN}\n", "")
    settle(desk, nas)
    assert (text(nas, file), TOKEN in remote.history()) == ("- Two.\n- Three, or four.\n- Desk.\n", False)


def test_what_hermes_has_no_room_for_is_no_deletion_while_its_file_is_held(remote):
    desk = remote.body("desk", {"MEMORY.md": f"- {'Lengthy. ' * 20}\n- Short.\n- Wrong.\n"})
    herm = remote.body("herm", {"config.yaml": "memory:\n  memory_char_limit: 100\n"}, layout="hermes")
    herm.write("memories/MEMORY.md", f"Short.\n§\n{TOKEN}\n§\nOwn.")
    desk.write("MEMORY.md", f"{text(desk, 'MEMORY.md')}- New.\n")
    settle(desk, herm)
    herm.edit("memories/MEMORY.md", f"{TOKEN}\n§\n", "")
    settle(herm, desk)
    assert text(herm, "memories/MEMORY.md") == "Short.\n§\nOwn.\n§\nNew."
    assert text(desk, "MEMORY.md") == f"- {'Lengthy. ' * 20}\n- Short.\n- New.\n- Own.\n"


@pytest.mark.parametrize(
    "rule", [(".gitignore", "walrus*\n"), (".neon-soul/settings.toml", 'exclude = ["**/walrus*"]')]
)
def test_a_note_that_turns_private_before_its_push_leaves_no_trace(remote, rule):
    desk = remote.body("desk")
    git(desk.root, "init")
    remote.go_offline()
    desk.write("memory/notes/walrus.md", "The walrus.\n")
    desk.run("sync")
    remote.come_back()
    desk.write(*rule)
    desk.write("MEMORY.md", "- Open.\n")
    assert desk.json("sync")["pushed"]
    assert "walrus" not in remote.history()


def test_a_private_file_does_not_name_the_agent(remote):
    remote.body(
        "desk", {".gitignore": "IDENTITY.md\nSOUL.md\n", "IDENTITY.md": "- Name: Walrus", "SOUL.md": "# Walrus\n"}
    )
    assert "walrus" not in remote.history().lower()


def test_a_shared_note_that_is_later_ignored_draws_a_notice_and_is_never_deleted_here(remote):
    desk, nas = remote.body("desk", {"memory/notes/a.md": "Open.\n"}), remote.body("nas")
    git(desk.root, "init")
    desk.write(".gitignore", "a.md\n")
    assert "no more is sent from memory/notes/a.md" in desk.run("sync").stderr
    assert desk.json("sync")["warnings"] == []
    (nas.root / "memory/notes/a.md").unlink()
    settle(nas, desk)
    desk.run("sync")
    assert (text(desk, "memory/notes/a.md"), "notes/a.md" in remote.files()) == ("Open.\n", False)


def test_names_that_differ_only_in_case_are_refused_before_the_push(remote):
    desk, nas = remote.body("desk"), remote.body("nas")
    for file in ("Plan.md", "plan.md", "Work/a.md"):
        desk.write(f"memory/notes/{file}", "Desk.\n")
    for file in ("PLAN.md", "work/b.md"):
        nas.write(f"memory/notes/{file}", "Nas.\n")
    assert "memory/notes/plan.md is held back" in desk.run("sync").stderr
    assert set(nas.json("sync")["skipped"]) == {"memory/notes/PLAN.md", "memory/notes/work/b.md"}
    assert [file for file in remote.files() if file.startswith("notes/") and file.endswith(".md")] == [
        "notes/Plan.md",
        "notes/Work/a.md",
    ]
    assert text(nas, "memory/notes/PLAN.md") == "Nas.\n"
    (desk.root / "memory/notes/Plan.md").unlink()
    assert desk.json("sync")["skipped"] == {}
    assert {"notes/Plan.md", "notes/plan.md"} & set(remote.files()) == {"notes/plan.md"}
