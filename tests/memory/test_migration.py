"""`persona migrate`: one item a rule, with its own date, and the way back."""

import os
import subprocess
from datetime import UTC, datetime

import pytest

from neonsoul.memory.persona import PersonaStore
from neonsoul.memory.persona.blocks import Blocks, Item, item_id
from neonsoul.sources.hosts import claude

LONG = "The harbour job is slow on Mondays. " * 30
RULES = f"""\
# Shop

---

- Test before a release.
  - Run the linter too.

  - And the type checker.

1) Keep prices in cents (2026-02-03).

**Why:** rounding went wrong.

- **Pronouns:** *(optional)*
- The audit is on Friday (due 2026-02-06).
- [Style guide](style.md) holds for the docs too.
- {LONG}

## 2026-01-20

• Tag each release.
"""


def migrate(persona, system, *flags, project=None):
    return persona.json("persona migrate", system, *flags, "--project", project or persona.shop)


def dated(persona, path, text, day="2026-03-04"):
    persona.write(path, text)
    os.utime(path, (moment := datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp(), moment))


def topic(persona, name, description, kind="feedback", more="", project=None):
    path = claude.project_folder(project or persona.shop) / "memory" / name
    dated(persona, path, f"---\ndescription: {description}\ntype: {kind}\n{more}---\n- One point.\n- {LONG}\n")
    return path


def as_an_earlier_release(persona, path, *texts, everywhere=False):
    """It logged no system, and cut a file into pieces."""
    store, key = PersonaStore(persona.root), persona.json("persona list", "--project", persona.shop)["project"]
    blocks, key, source = Blocks(store.root), "" if everywhere else key, f"{os.path.relpath(path, store.root)}#L5"
    for text in texts:
        blocks.add(Item(item_id(key, text), "fact", text, key, "2026-06-01", source))
        store.log("migrated", id=item_id(key, text), text=text, project=key, source=source)
    blocks.save()


def test_a_rule_is_one_item_with_its_own_date(persona):
    dated(persona, persona.shop / "CLAUDE.md", RULES)
    assert {item["text"]: item["day"] for item in migrate(persona, "claude-md")["items"]} == {
        "Test before a release. - Run the linter too. - And the type checker.": "2026-03-04",
        "Keep prices in cents (2026-02-03). **Why:** rounding went wrong.": "2026-02-03",
        "The audit is on Friday (due 2026-02-06).": "2026-03-04",
        "[Style guide](style.md) holds for the docs too.": "2026-03-04",
        LONG.strip(): "2026-03-04",
        "2026-01-20: Tag each release.": "2026-01-20",
    }
    persona.remember("Invoices are numbered by year.")
    marks = [(item["migrated"], item["by_hand"]) for item in persona.items().values()]
    assert sorted(marks) == [(False, False), *[(True, False)] * 6]


def test_a_list_keeps_its_own_lead_however_it_is_spaced(persona):
    text = "Always:\n  - Sign commits.\n    - With a key.\n  - Tag releases.\n\n- Use tabs.\nNever:\n- Force a push.\n"
    persona.write(persona.shop / "CLAUDE.md", f"{text}**Editor:** Helix\n**Shell:** fish\n**Type**: fact\n")
    assert [(item["text"], item["source"].split("#")[1]) for item in migrate(persona, "claude-md")["items"]] == [
        ("Always: Sign commits. - With a key.", "L2"),
        ("Always: Tag releases.", "L4"),
        ("Always: Use tabs.", "L6"),
        ("Never: Force a push.", "L8"),
        ("**Editor:** Helix", "L9"),
        ("**Shell:** fish", "L10"),
    ]


def test_in_a_fresh_clone_a_rule_has_the_date_of_its_commit(persona):
    git = ["git", "-C", persona.shop, "-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    for day, text in (("2025-05-06", "- Use tabs.\n"), ("2025-07-08", "- Use tabs.\n- Sign commits.\n")):
        persona.write(persona.shop / "CLAUDE.md", text)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Rules", f"--date={day}T12:00:00Z"], check=True)
    assert [item["day"] for item in migrate(persona, "claude-md")["items"]] == ["2025-05-06", "2025-07-08"]


def test_openclaws_mark_above_a_rule_dates_or_retires_that_rule(persona):
    mark = "<!-- observed: 2026-0{}-01 | status: {} -->\n- Lives in {}.\n"
    text = "- **Name:**\n- Keeps bees.\n" + mark.format(1, "superseded", "Oslo") + mark.format(2, "active", "Lima")
    dated(persona, persona.folder / "claw/USER.md", text)
    items = migrate(persona, "openclaw", persona.folder / "claw")["items"]
    assert {item["text"]: item["day"] for item in items} == {
        "Keeps bees.": "2026-03-04",
        "Lives in Lima.": "2026-02-01",
    }


def test_a_hermes_entry_of_two_paragraphs_is_one_item(persona):
    persona.write("../.hermes/memories/MEMORY.md", "Backups run nightly.\n\nThey take an hour.\n§\nUse tabs.")
    texts = [item["text"] for item in migrate(persona, "hermes")["items"]]
    assert texts == ["Backups run nightly. They take an hour.", "Use tabs."]


def test_a_topic_file_is_one_item_and_follows_its_description(persona):
    folder = topic(persona, "push.md", "Never push on a Friday", more="modified: 2026-02-01T10:00:00Z\n").parent
    topic(persona, "role.md", "Ana is a vet", "user")
    dated(persona, folder / "harbour.md", f"- One point.\n- {LONG}")
    dated(persona, folder / "MEMORY.md", "- [Push](push.md) — no\n- [Harbour](harbour.md) — The harbour job is slow")
    assert {item["text"]: item["day"] for item in migrate(persona, "claude-memory")["items"]} == {
        "Never push on a Friday": "2026-02-01",
        "Ana is a vet": "2026-03-04",
        "The harbour job is slow": "2026-03-04",
    }
    topic(persona, "push.md", "Never push after noon")
    migrate(persona, "claude-memory")
    assert set(persona.items()) == {"Never push after noon", "Ana is a vet", "The harbour job is slow"}


def test_undo_takes_out_only_that_systems_unedited_items_of_this_project(persona):
    topic(persona, "push.md", "Never push on a Friday")
    topic(persona, "tabs.md", "Use tabs")
    topic(persona, "role.md", "Ana is a vet", "user").unlink()
    topic(persona, "role.md", "Ana keeps bees", "user", project=persona.blog)
    persona.write(persona.shop / "CLAUDE.md", "- Sign commits.\n")
    persona.remember("Invoices are numbered by year.")
    migrate(persona, "claude-md")
    migrate(persona, "claude-memory", project=persona.blog)
    before = set(persona.items())
    migrate(persona, "claude-memory")
    persona.edit("blocks/preferences.md", "Use tabs", "Use wide tabs")
    files = persona.files()
    assert (len(migrate(persona, "claude-memory", "--undo", "--dry-run")["items"]), persona.files()) == (1, files)
    assert persona.items()["Use wide tabs"]["id"] in migrate(persona, "claude-memory", "--undo")["warnings"][0]
    assert set(persona.items()) == before | {"Use wide tabs"}
    persona.consolidate()
    assert [item["text"] for item in migrate(persona, "claude-memory")["items"]] == ["Never push on a Friday"]
    (persona.shop / "CLAUDE.md").unlink()
    assert [item["text"] for item in migrate(persona, "claude-md", "--undo")["items"]] == ["Sign commits."]


@pytest.mark.parametrize("log_is_lost", [False, True])
def test_what_an_earlier_release_brought_in_is_known_and_can_be_undone(persona, log_is_lost):
    as_an_earlier_release(persona, topic(persona, "push.md", "Never push on a Friday"), "One point.", LONG[:431])
    persona.write(persona.shop / "CLAUDE.md", f"- {LONG}\n- Sign commits.\n")
    as_an_earlier_release(persona, persona.shop / "CLAUDE.md", LONG[:395], LONG[:71])
    as_an_earlier_release(persona, persona.folder / "gone/USER.md", "Lives in Lima.", everywhere=True)
    if log_is_lost:
        (persona.root / "events/memory-events.jsonl").unlink()
    assert all(item["migrated"] for item in persona.items().values())
    again = migrate(persona, "claude-memory")
    assert (again["items"], "--undo" in again["warnings"][0]) == ([], True)
    assert [item["text"] for item in migrate(persona, "claude-md")["items"]] == ["Sign commits."]
    for system, count in (("hermes", 0), ("claude-memory", 2), ("claude-md", 3), ("openclaw", 1)):
        assert len(migrate(persona, system, "--undo")["items"]) == count
    assert [item["text"] for item in migrate(persona, "claude-memory")["items"]] == ["Never push on a Friday"]
