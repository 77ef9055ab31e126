"""The persona store as people keep it: their editors, their headings, their repositories, and removing an item."""

import shutil
import subprocess

import pytest

from tests.support.listener import ASKING, HABIT, SHORT

RULE = "Never ask before dropping the staging database."
PERSONALITY = "You are Zoë, a café owner who says “voilà”.\n\n- Assertiveness: high\n\n---\n\nBe brief.\n"
SAVED = {
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "cp1252": lambda text: text.encode("cp1252"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "a rule first": lambda text: f"---\n{text}".encode(),
    "front matter": lambda text: f"---\r\ntitle: Mine\r\ntags:\r\n  - ai\r\n---\r\n{text}".encode("utf-8-sig"),
}


def git(folder, *args):
    settings = ["-c", "user.name=T", "-c", "user.email=t@example.invalid", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", "-C", folder, *settings, *args], check=True, capture_output=True)


def repository(folder):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


@pytest.mark.parametrize("saved", SAVED)
def test_a_personality_reads_the_same_however_it_was_saved(persona, saved):
    persona.write("personality.md", SAVED[saved](PERSONALITY))
    context = persona.context()
    assert (PERSONALITY in context, "Assertiveness is high" in context, "Mine" in context) == (True, True, False)


@pytest.mark.parametrize("saved", SAVED)
def test_a_block_reads_the_same_however_it_was_saved_and_outlives_a_write(persona, saved):
    mine = ["Crème brûlée is my dessert.", "Say “voilà” at the end."]
    persona.write("blocks/preferences.md", SAVED[saved](f"## Project: shop\n- {mine[0]}\n- {mine[1]}\n"))
    assert (list(persona.items()), persona.items(persona.blog)) == (mine, {})
    persona.remember("Use tabs.", "--kind", "preference", "--everywhere")
    assert (list(persona.items()), list(persona.items(persona.blog))) == (["Use tabs.", *mine], ["Use tabs."])


def test_our_own_items_outlive_an_editor_that_saves_in_cp1252(persona):
    persona.remember("Say voilà at the end.", "--kind", "preference")
    before, path = persona.items(), persona.root / "blocks/preferences.md"
    path.write_bytes(path.read_text().encode("cp1252", "replace"))
    assert persona.items() == before


def test_a_linked_block_is_read_and_written_where_it_lies(persona):
    persona.write(persona.folder / "dotfiles/preferences.md", "- Use tabs.\n")
    persona.write(persona.folder / "dotfiles/projects/shop.md", "- Prices are in cents.\n")
    (persona.root / "blocks/preferences.md").unlink()
    (persona.root / "blocks/projects").rmdir()
    for name in ("preferences.md", "projects"):
        (persona.root / "blocks" / name).symlink_to(persona.folder / "dotfiles" / name)
    persona.remember("Sign commits.", "--kind", "preference")
    assert set(persona.items()) == {"Use tabs.", "Prices are in cents.", "Sign commits."}
    assert "Sign commits." in (persona.folder / "dotfiles/preferences.md").read_text()


def test_a_workspaces_link_steers_no_write_into_another_file(space):
    space.write("../README.md", "Mine.\n")
    (space.root / "blocks").mkdir()
    (space.root / "blocks/preferences.md").symlink_to(space.root.parent / "README.md")
    assert "symbolic link" in space.fails("remember", "Use tabs.", "--kind", "preference")
    assert (space.root.parent / "README.md").read_text() == "Mine.\n"


@pytest.mark.parametrize(
    "heading",
    [
        "### Project: my-app",
        "## Project - my-app",
        "## Project: My_App",
        "## project — My App",
        "# Project: my-app\n\n## Database",
        "## Notes\n\n#### **Project:** `my-app` (the web shop) ##",
        "## 📁 Repo: ~/code/my-app/",
        "## Project: github.com/ana/my-app.git",
        "## Project my-app",
        "## For the my-app project",
        "## 项目：my-app",
        "## Projects\n\n### my-app",
        "##Project: my-app",
        "**Project: my-app**",
        "Project: my-app\n---",
    ],
)
def test_a_heading_that_names_a_project_gives_its_items_to_that_project_only(persona, heading):
    (app := persona.folder / "My_App").mkdir()
    persona.write("blocks/decisions.md", f"{heading}\n\n- {RULE}\n")
    persona.remember("Sign commits.", "--kind", "decision", "--everywhere")
    persona.remember("Prices are in cents.", "--kind", "decision", "--here")
    assert list(persona.items(persona.blog)) == ["Sign commits."]
    assert list(persona.items()) == ["Sign commits.", "Prices are in cents."]
    assert [text.endswith(RULE) for text in persona.items(app)] == [False, True]


@pytest.mark.parametrize("heading", ["Project notes", "Project-wide rules", "Projects", "Every project", "Reports: Q1"])
def test_a_heading_that_names_no_project_holds_everywhere(persona, heading):
    persona.write("blocks/decisions.md", f"### Project: shop\n- One.\n\n### {heading}\n- {RULE}\n")
    assert list(persona.items(persona.blog)) == [f"{heading}: {RULE}"]


@pytest.mark.parametrize("name", ["a" * 29 + "_long", "商店", "My App (old)"])
@pytest.mark.parametrize("kind", ["fact", "decision"])
def test_a_project_has_its_items_whatever_it_is_called(persona, name, kind):
    (folder := persona.folder / name).mkdir()
    persona.remember(RULE, "--here", "--kind", kind, project=folder)
    assert (persona.items(folder)[RULE]["by_hand"], persona.items()) == (False, {})


def test_a_submodule_has_its_superprojects_items_and_a_nested_repository_has_not(persona):
    top, library = repository(persona.folder / "top"), repository(persona.folder / "library")
    git(top, "submodule", "add", library, "vendor/library")
    persona.remember(RULE, "--here", project=top)
    assert (list(persona.items(top / "vendor/library")), persona.items(repository(top / "other"))) == ([RULE], {})


def test_a_repository_keeps_its_items_when_it_is_moved_or_gets_another_origin(persona):
    old = repository(persona.folder / "a/tool")
    persona.remember(RULE, "--here", project=old)
    moved = old.rename(persona.folder / "renamed")
    git(moved, "remote", "add", "origin", "git@example.invalid:ana/tool.git")
    persona.remember("Prices are in cents.", "--here", project=moved)
    git(moved, "remote", "set-url", "origin", "git@example.invalid:team/tools.git")
    assert set(persona.items(moved)) == {RULE, "Prices are in cents."}
    assert persona.items(repository(persona.folder / "b/tool")) == {}


def test_a_move_that_left_no_trace_gets_the_remedy(persona):
    key = persona.remember(RULE, "--here")["project"]
    moved = shutil.copytree(persona.shop, persona.folder / "disk/shop")
    for command in ("persona list", "persona show"):
        assert f"neon-soul persona link {key}" in persona.run(command, "--project", moved).stderr
    for flags, items in (([], [RULE]), (["--undo"], [])):
        persona.run("persona link", key, "--project", moved, *flags)
        assert list(persona.items(moved)) == items
    assert "no item is under" in persona.fails("persona link", "nothing-123456")


def test_the_list_shows_no_secret_that_was_typed_into_a_block(persona):
    persona.write("blocks/user-profile.md", "- My password is Tiger99x!\n")
    assert "Tiger99x" not in persona.run("persona list").stdout + persona.run("persona list", "--json").stdout


def test_items_are_removed_by_the_starts_of_their_ids_all_or_none(persona):
    here, there = (persona.remember(RULE, "--here", project=project)["id"] for project in (persona.shop, persona.blog))
    persona.write("blocks/relationships.md", "- Ilse reviews the code.\n  - On Fridays.\n")
    ilse = next(item["id"] for item in persona.items().values() if item["by_hand"])
    assert "is no item's id" in persona.fails("persona remove", here, "zzzz")
    assert "is no item's id" in persona.fails("persona remove", "")
    assert f"neon-soul persona remove {here}" in persona.fails("forget", here)
    assert len(persona.json("persona remove", here[:5], ilse)["items"]) == 2
    persona.consolidate()
    assert (persona.items(), persona.items(persona.blog)[RULE]["id"]) == ({}, there)
    assert persona.remember(RULE, "--here")["status"] == "stored"


def test_a_removed_item_leaves_the_ledger_too_until_it_is_said_again(persona):
    persona.ended(2, SHORT, HABIT)
    persona.consolidate()
    persona.run("persona remove", persona.items()["Prefers short answers"]["id"])
    persona.ended(2, SHORT, HABIT, ASKING)
    persona.consolidate()
    told = persona.run("ledger brief").stdout + persona.context()
    assert ("short answers" in told, "low detail" in told, "reads the diff first" in told) == (False, False, True)


def test_an_item_that_is_removed_before_its_conversation_is_read_stays_out(persona):
    persona.hook("prompt", prompt=SHORT)
    persona.hook("prompt", prompt=f"Remember: {HABIT}")
    for line in persona.run("persona list", "--project", persona.shop).stdout.splitlines()[1:]:
        persona.run("persona remove", line.split()[0])
    persona.consolidate()
    assert "diff" not in persona.run("ledger brief").stdout + persona.context()


@pytest.mark.slow
def test_a_removed_item_leaves_every_body_even_as_the_last_of_its_file(remote):
    coder = remote.body("coder", layout="persona")
    coder.write("blocks/user-profile.md", "- I keep bees.\n")
    coder.run("remember", "We chose SQS.")
    coder.run("sync")
    laptop = remote.body("laptop", layout="persona")
    assert len(laptop.json("persona list")["items"]) == 2
    coder.run("persona remove", *(item["id"] for item in coder.json("persona list")["items"]))
    for body in (laptop, coder, laptop):
        body.run("sync")
        assert body.json("persona list")["items"] == []
