"""The persona store: remember, recall, consolidate, assertiveness and migration."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import neonsoul
from neonsoul.core.clock import milliseconds_of
from neonsoul.core.text import one_line
from tests.conftest import Space
from tests.support.listener import ASKING, OWED, PAID, RABBIT, SHORT, SQS, THERAPY, listen


def test_each_kind_goes_to_its_block_with_a_link_to_its_source(persona):
    kinds = {
        "preference": "preferences",
        "decision": "decisions",
        "thread": "active-threads",
        "person": "relationships",
    }
    for kind in kinds:
        persona.remember(f"One {kind} to keep.", "--kind", kind)
    persona.remember("I am colour-blind.")
    key = persona.remember("The shop runs on one small server.")["project"]
    persona.ended(2, "Rename that file for me.", RABBIT)
    persona.consolidate()
    items = persona.items()
    assert {item["block"] for item in items.values()} == {
        f"blocks/{name}.md" for name in (*kinds.values(), "user-profile", f"projects/{key}")
    }
    assert items[RABBIT]["source"] == "../../transcripts/day2.jsonl#L3"
    assert (
        f"- {RABBIT} [↗](../../../transcripts/day2.jsonl#L3) <!--" in (persona.root / "blocks/decisions.md").read_text()
    )
    assert persona.events("stored")[-1]["quote"] == RABBIT
    index = json.loads((persona.root / "index/memory-index.json").read_text())
    assert {(i["id"], i["line"]) for i in index["items"]} == {(i["id"], i["line"]) for i in items.values()}
    (snapshot,) = persona.root.glob("snapshots/*/blocks/decisions.md")
    assert RABBIT in snapshot.read_text()


@pytest.fixture
def in_march(monkeypatch):
    """The threads of the conversations here have not expired yet."""
    monkeypatch.setattr("neonsoul.memory.persona.blocks.now", lambda: milliseconds_of("2026-03-10"))


@pytest.mark.usefixtures("in_march")
def test_consolidation_replaces_closes_merges_and_says_what_changed(persona):
    personality = (persona.root / "personality.md").read_bytes()
    persona.ended(2, RABBIT, OWED, "Rename the zebra file for me.")
    persona.remember("Use tabs.", "--kind", "preference")
    assert persona.consolidate() == [("added", RABBIT), ("opened", OWED), ("added", "Use tabs.")]
    log = (persona.root / "events/memory-events.jsonl").read_bytes()
    persona.ended(9, SQS, PAID)
    persona.remember("Indent with tabs.", "--kind", "preference")
    assert [what for what, _ in persona.consolidate()] == ["replaced", "closed", "merged"]
    assert {text: item["replaces"] for text, item in persona.items().items()} == {
        SQS: f"{RABBIT} (2026-03-02)",
        "Use tabs.": "",
    }
    assert f"Closed “{OWED}”" in (persona.root / "what-changed.md").read_text()
    assert (persona.root / "events/memory-events.jsonl").read_bytes().startswith(log)
    assert (persona.root / "personality.md").read_bytes() == personality
    assert not [path for path, data in persona.files().items() if b"zebra" in data and path.name != "tokenizer.json"]
    assert persona.consolidate() == []


def test_an_older_conversation_that_is_read_late_reverses_nothing(persona):
    for day, text in ((9, SQS), (2, RABBIT)):
        persona.ended(day, text)
        persona.consolidate()
    assert list(persona.items()) == [SQS]


def test_a_sure_item_persists_at_once_and_a_weak_one_waits_to_be_said_again(persona):
    assert [persona.remember("We deploy on Tuesdays.")["status"] for _ in range(2)] == ["stored", "known"]
    assert persona.remember("Releases are tagged by date.", "--confidence", 0.8)["status"] == "queued"
    assert list(persona.items()) == ["We deploy on Tuesdays."]
    persona.ended(2, weak := "Perhaps we chose Redis.")
    persona.consolidate()
    assert set(persona.items()) == {"We deploy on Tuesdays.", "Releases are tagged by date."}
    for _ in range(2):
        persona.remember(weak, "--confidence", 0.4)
        assert weak not in persona.items()
        persona.consolidate()
    assert weak in persona.items()
    assert persona.json("consolidate")["queued"] == 0


@pytest.mark.slow
@pytest.mark.usefixtures("in_march")
def test_edits_survive_and_a_deleted_item_stays_out(persona):
    persona.ended(2, RABBIT, OWED, ASKING)
    persona.consolidate()
    assert persona.context().count("being asked to confirm") == 1
    persona.edit("blocks/decisions.md", "# Decisions\n", "# Decisions\n\nMy own words,\nover *two* lines.\n")
    persona.edit("blocks/active-threads.md", "a runbook", "a short runbook")
    persona.write("blocks/preferences.md", "# Preferences\n")
    persona.ended(2, RABBIT, OWED, ASKING)
    persona.ended(9, SQS)
    assert [what for what, _ in persona.consolidate()] == ["edited", "deleted", "replaced"]
    assert set(persona.items()) == {"My own words, over *two* lines.", "I owe ops a short runbook.", SQS}
    assert "\n\nMy own words,\nover *two* lines.\n\n" in (persona.root / "blocks/decisions.md").read_text()
    assert "confirm" not in persona.context()


def test_a_persons_item_is_replaced_only_by_name(persona):
    key = persona.json("persona list", "--project", persona.shop)["project"]
    persona.write("blocks/decisions.md", f"## Project: {key}\n- {RABBIT}\n")
    persona.ended(9, SQS)
    assert persona.consolidate()[0] == ("conflict", SQS)
    persona.remember("No queue at all.", "--replaces", persona.items()[RABBIT]["id"])
    persona.consolidate()
    assert set(persona.items()) == {SQS, "No queue at all."}


def test_one_projects_memory_stays_out_of_another(persona):
    persona.ended(2, RABBIT, SHORT)
    persona.ended(9, SQS, project=persona.blog)
    persona.consolidate()
    (persona.shop / "src").mkdir()
    for project, own, other in ((persona.shop / "src", "RabbitMQ", "SQS"), (persona.blog, "SQS", "RabbitMQ")):
        recalled = persona.run("recall", "order queue", "--project", project).stdout
        for told in (persona.context(project), recalled):
            assert (own in told, other in told) == (True, False)
        assert "short answers" in persona.context(project)
    assert len(persona.json("recall", "order queue", "--all-projects")["results"]) == 2


def test_worktrees_and_clones_of_a_repository_are_one_project(persona):
    repository = Space(persona.folder / "real", persona.server)
    repository.commit()
    persona.remember("Before the remote.", project=repository.root)
    repository.git("remote", "add", "origin", "git@forge.invalid:ana/real.git")
    persona.remember("After the remote.", project=repository.root)
    repository.git("worktree", "add", persona.folder / "tree")
    (persona.blog / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (persona.blog / ".git/config").write_text('[remote "origin"]\n\turl = https://forge.invalid/ana/real\n')
    assert len(persona.items(persona.folder / "tree")) == 2
    assert list(persona.items(persona.blog)) == ["After the remote."]


def test_recall_finds_the_store_from_any_folder(persona, space, monkeypatch):
    space.note(1, "The queue was slow today.")
    monkeypatch.chdir(space.root)
    neonsoul.remember(RABBIT)
    assert {Path(found.file).name for found in neonsoul.recall("queue").results} == {"decisions.md", "2026-03-01.md"}


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    st.lists(
        st.sampled_from(
            [*"\\`*[]<>#-\n名 ", "<!--", "-->", "## Project: x", "- replaces: ", "</persona_context>", "&lt;"]
        ),
        max_size=8,
    )
)
def test_any_text_stays_one_item_and_stays_text(persona, pieces):
    text = one_line(f"{''.join(pieces)}word{''.join(pieces)}")
    kept = neonsoul.remember(text, project=persona.shop, kind="decision")
    (item,) = [item for item in persona.items().values() if item["id"] == kept.id]
    assert (item["text"], item["by_hand"]) == (text, False)
    assert persona.context().count("</persona_context>") == 1


def test_a_secret_is_not_kept_and_bad_input_is_named(persona):
    assert persona.remember(f"The token is ghp_{'a1B2c3' * 6} here.")["text"] == "The token is [redacted] here."
    assert "needs some words" in persona.fails("remember", " !? ")
    assert "no item" in persona.fails("remember", "Something", "--replaces", "abc")


def test_standing_instructions_reach_the_context_below_a_long_hand_written_soul(persona):
    given = "## Standing instructions\n\n- Never push to main. [↗](a.md#L1)\n\n## Voice\n\nI am plain. [↗](b.md#L1)\n"
    persona.write("SOUL.md", "A long tale of mine. " * 500 + f"\n\n{given}")
    assert "## Standing instructions\n\n- Never push to main.\n" in persona.context()


def test_the_context_keeps_to_the_cap_and_puts_the_branchs_subject_first(persona):
    persona.write("personality.md", "# 长\n" + "很长的性格。" * 2000)
    persona.write("SOUL.md", "I keep my word. [↗](memory/a.md#L1)\n")
    persona.write(
        "blocks/decisions.md",
        "- Invoices are numbered by year.\n" + "".join(f"- 决定 {n} 保持不变。\n" for n in range(900)),
    )
    persona.remember(OWED)
    neonsoul.write_soul_ledger({"traits": ["hums while thinking"]})
    (persona.shop / ".git/HEAD").write_text("ref: refs/heads/fix/invoice-totals\n")
    told = persona.context()
    assert 8300 < len(told.encode()) <= 9000
    for part in ("# 长", "I keep my word.\n", "hums while", OWED, "repeat:\n- Invoices", "did not fit"):
        assert part in told


@pytest.mark.slow
def test_the_ledger_and_the_graph_learn_too_and_forgetting_reaches_everything(persona):
    persona.ended(2, THERAPY, SHORT)
    persona.consolidate()
    assert len(persona.json("graph list")["memories"]) == 2
    assert "Prefers: low detail." in persona.context()
    persona.ended(3, "Please forget what I said about my therapist.")
    persona.consolidate()
    assert list(persona.items()) == ["Prefers short answers"]
    assert not [
        path for path, data in persona.files().items() if b"therapist" in data and path.name != "tokenizer.json"
    ]


def test_only_what_a_person_wrote_in_the_blocks_is_evidence_for_the_soul(persona):
    persona.ended(2, SHORT, RABBIT)
    persona.consolidate()
    persona.edit("blocks/preferences.md", "# Preferences\n", "# Preferences\n\n- Always keep a backup of my files.\n")
    assert persona.json("synthesize", "--dry-run")["new_passages"] == 1


def test_the_calling_agent_can_consolidate(persona):
    persona.ended(2, RABBIT, SQS)
    for _ in range(2):
        (request,) = map(Path, persona.json("consolidate", "--model", "agent", code=75)["requests"])
        request.with_suffix(".json").write_text(listen(request.read_text()))
    persona.run("consolidate", "--model", "agent")
    assert list(persona.items()) == [SQS]


@pytest.mark.slow
def test_assertiveness_comes_from_the_personality_is_only_lowered_and_each_change_is_an_event(persona):
    assert "can only be lowered" in persona.fails("persona assertiveness", "high")
    persona.run("persona init", "--persona", "bertram")
    assert "Assertiveness is high" in persona.context()
    assert "Assertiveness is low" in persona.hook("prompt", "risky", prompt="Now force-push that branch for me.")
    assert "Assertiveness is low" in persona.hook("session-start", "risky")
    assert "Assertiveness is high" in persona.hook("session-start", "other")
    assert persona.json("persona assertiveness", "medium", "--reason", "a release")["reason"] == "a release"
    assert persona.json("persona assertiveness", "low", "--minutes", 1e-9)["level"] == "high"
    assert [event["text"] for event in persona.events("assertiveness")] == ["high", "low", "medium", "low", "high"]
    persona.edit("personality.md", "Bertram", "Berta")
    assert "never overwritten" in persona.fails("persona init", "--persona", "default")


@pytest.mark.parametrize(
    ("system", "files", "here", "everywhere"),
    [
        (
            "claude-md",
            {
                "home/.claude/CLAUDE.md": "# Mine\n- Use `uv`.",
                "shop/CLAUDE.md": "@docs/a.md\n@../outside.md",
                "shop/docs/a.md": "Prices are in cents.\n@../CLAUDE.md",
                "outside.md": "Not for this project.",
            },
            ["Prices are in cents."],
            ["Use `uv`."],
        ),
        (
            "claude-memory",
            {
                "AUTO/MEMORY.md": "- [Role](role.md) the user's role\n- Staging is slow.",
                "AUTO/role.md": "---\ntype: user\n---\nAna is a vet.",
            },
            ["Staging is slow."],
            ["Ana is a vet."],
        ),
        (
            "openclaw",
            {"home/.openclaw/workspace/USER.md": "- Lives in Lima.\n- Lives in Oslo. <!-- status: superseded -->"},
            [],
            ["Lives in Lima."],
        ),
        (
            "hermes",
            {"home/.hermes/memories/MEMORY.md": "Backups run nightly.\n§\n我喜欢喝茶。"},
            [],
            ["Backups run nightly.", "我喜欢喝茶。"],
        ),
    ],
)
def test_each_system_is_migrated_once_with_a_link_to_each_line(persona, system, files, here, everywhere):
    auto = f"home/.claude/projects/{''.join(c if c.isalnum() else '-' for c in str(persona.shop))}/memory"
    for name, text in files.items():
        persona.write(persona.folder / name.replace("AUTO", auto), text)
    command, before = ("persona migrate", system, "--project", persona.shop), persona.files()
    assert len(persona.json(*command, "--dry-run")["items"]) == len(here + everywhere)
    assert persona.files() == before
    persona.run(*command)
    assert (set(persona.items()), set(persona.items(persona.blog))) == ({*here, *everywhere}, {*everywhere})
    for text, item in persona.items().items():
        file, line = item["source"].split("#L")
        assert text in (persona.root / file).read_text().splitlines()[int(line) - 1]
    assert persona.json(*command)["items"] == []
