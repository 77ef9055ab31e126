"""The two promises: what a release stored still opens, whole, and what it offered still exists."""

import json
import re
import shutil
from collections import defaultdict

import pytest

import neonsoul
from neonsoul.core.text import digest
from neonsoul.hosts import refresh
from neonsoul.memory.persona import PersonaStore, queue
from neonsoul.memory.persona.blocks import Blocks
from neonsoul.store import homes
from tests.conftest import BACKUP, BRIEF, FULL, REPOSITORY, Space, by_keyword
from tests.support import surface
from tests.support.bodies import git
from tests.support.listener import OWED, PAID, RABBIT, SQS, THERAPY, listen
from tests.support.models import Label, LabellingModel

SECOND = REPOSITORY / "fixtures/released/2"


@pytest.fixture
def second(tmp_path, server, monkeypatch):
    """The body `desk` and a persona store, each file where that release put it."""
    monkeypatch.setenv("SOUL_ALLOW_LOCAL_REMOTE", "1")
    shutil.copytree(SECOND, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.rglob("*.json"):
        path.write_text(path.read_text().replace("/TOP", str(tmp_path)).replace("http://SERVER", server.url))
    desk, home, state = tmp_path / "desk", tmp_path / "home", homes.state_home()
    places = {
        "ai-memory": home / ".ai-memory",
        "machine/hooks.json": home / ".codex/hooks.json",
        "machine/sync": state / "sync" / digest(str(desk)),
        "machine/consent.json": state / f"{digest(str(desk))}.json",
        "machine/installed-codex.json": state / f"installed-codex-{digest(str(home / '.agents/skills'), size=8)}.json",
    }
    for name, place in places.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).rename(place)
    for clone in (tmp_path / "wren.soul.git", places["machine/sync"] / "clone.git"):
        git(tmp_path, "clone", "--bare", "-b", "main", "machine/soul.bundle", clone)
    store = Space(home / ".ai-memory", server)
    (store.root / "memory").rmdir()
    return Space(desk, server), store


@pytest.fixture(scope="module")
def documented():
    return surface.documented()


@pytest.mark.slow
def test_every_released_name_and_flag_still_exists_and_is_documented(documented):
    assert {line for line in surface.released() if not {line, line.removesuffix(surface.NEEDED)} & documented} == set()


@pytest.mark.slow
def test_what_the_docs_newly_show_is_listed(documented):
    assert documented - surface.released() == set(), "if it is meant to be public for good, run `make docs`"


@pytest.mark.slow
def test_nothing_optional_has_become_required(documented):
    assert {f"{line}{surface.NEEDED}" for line in surface.released()} & documented == set()


def test_every_released_json_field_is_still_printed(second):
    spaces, wanted = {space.root.name: space for space in second}, defaultdict(set)
    for line in (SECOND / "json-fields.txt").read_text().splitlines():
        call, field = line.split(" -> ")
        wanted[tuple(call.split(": "))].add(field)
    assert len(wanted) == 20
    for (name, command), fields in wanted.items():
        flags = [] if command == "graph export" else ["--json"]  # that one prints nothing but JSON
        assert fields - surface.json_fields(json.loads(spaces[name].run(command, *flags).stdout)) == set(), command


@pytest.mark.slow
def test_a_body_of_the_second_release_goes_on_working(second):
    desk, _ = second
    soul = desk.soul.read_bytes()
    assert set(desk.axioms()) == {BRIEF, FULL}
    assert [decision["text"] for decision in desk.json("forget --list")["forgotten"]] == [BACKUP]
    assert desk.json("verify")["ok"]
    assert desk.json("synthesize")["status"] == "written"
    # The model picks each axiom's source line, and words it again. All else stays.
    anew = re.compile(rb"among \d|\]\(.*?\)|end \w+")
    assert anew.sub(b"", desk.soul.read_bytes()) == anew.sub(b"", soul)
    assert desk.json("synthesize")["status"] == "unchanged"
    assert desk.json("recall", "toner")["results"][0]["file"].endswith("exports/old.md")

    ledger = desk.json("ledger show")
    assert ledger == json.loads((SECOND / "desk/soul_ledger.json").read_text())
    assert "the full reasoning  [sessions/day70.jsonl:3]" in desk.run("ledger show").stdout
    assert desk.update("graph")["status"] == "unchanged"
    assert desk.json("graph list", "--emotion", "anxious")["memories"]
    desk.says(80, THERAPY)
    desk.update("ledger")
    assert "therapist" not in json.dumps(desk.json("ledger show"))

    standing = desk.json("sync status")
    assert (standing["bodies"], standing["timeline"][0]["body"]) == (["desk", "nas"], "nas")
    desk.write("MEMORY.md", "- The shop opens at ten.\n")
    assert desk.json("sync")["pushed"]
    assert git(desk.root.parent / "wren.soul.git", "show", "main:memories/MEMORY.md") == "The shop opens at ten.\n"


@pytest.mark.slow
def test_a_soul_of_the_second_release_gains_its_instructions_and_keeps_its_decisions(second):
    desk, _ = second
    decisions, axioms = desk.json("review")["decisions"], {a["id"]: text for text, a in desk.axioms().items()}
    rule = Label("Order toner early.", "external", instruction=3)
    desk.server.model = LabellingModel(lambda text: rule if "toner" in text else by_keyword(text))
    desk.run("synthesize")
    assert "Order toner early." in {**desk.instructions(), **desk.held()}
    *kept, erased = desk.json("review")["decisions"]  # what the ledger had forgotten
    assert (kept, erased["act"]) == (decisions, "erase")
    assert {axiom["id"]: text for text, axiom in desk.axioms().items()} == axioms
    assert BACKUP not in desk.soul.read_text()
    assert desk.json("verify")["ok"]


def test_a_soul_in_format_2_that_took_feedback_files_for_external_still_verifies(space):
    space.earn_brief()
    space.write("memory/tip.md", "---\ntype: feedback\nprovenance: external\n---\nA brief reply was praised.\n")
    space.synthesize()
    space.edit("memory/tip.md", "provenance: external", "name: tip")
    assert "miscounted" in {kind for kind, _, _ in space.problems()}
    space.edit(".neon-soul/soul.json", '"version": 5', '"version": 2')
    assert space.json("verify")["ok"]


def test_a_persona_store_of_the_second_release_goes_on_working(second, tmp_path):
    _, store = second

    def items():
        return {item["text"]: item for item in store.json("persona list", "--all-projects")["items"]}

    assert len(items()) == 3
    assert (items()[SQS]["replaces"].startswith(RABBIT), items()[OWED]["by_hand"]) == (True, False)
    assert store.json("recall", "blunt")["results"][0]["file"] == "blocks/preferences.md"
    assert store.json("persona assertiveness")["usual"] == "medium"
    store.server.model = listen
    changes = {(change["what"], change["text"]) for change in store.json("consolidate", *store.model)["changes"]}
    assert changes == {("added", "Invoices are numbered by year."), ("closed", PAID)}
    store.run("install codex --undo")
    assert not (tmp_path / "home/.codex/hooks.json").exists()


def test_a_persona_store_with_blocks_of_version_2_and_its_machines_files_open_whole(tmp_path, server):
    sample, state = REPOSITORY / "fixtures/released/persona-2", homes.state_home()
    store = Space(shutil.copytree(sample / "ai-memory", tmp_path / "home/.ai-memory"), server)
    shop, blog = Space(tmp_path / "shop", server), tmp_path / "blog"
    (blog / ".git").mkdir(parents=True)
    (state / "projects").mkdir(parents=True)
    places = {"project": f"projects/{digest(str(blog))}", "refresh": "refresh", "consent": digest(str(shop.root))}
    for name, place in places.items():
        text = (sample / f"machine/{name}.json").read_text()
        (state / f"{place}.json").write_text(text.replace("http://SERVER", server.url))

    context = store.json("persona show", "--project", blog)["context"]  # it is linked to the shop's key
    assert "No emoji, ever. (said 2 times, last on 2026-03-09); also said as: Lose the smileys." in context
    assert "I prefer spaces. (2026-03-09); in conflict with: I prefer tabs. (2026-03-02)" in context
    assert f"{SQS} (2026-03-09); this replaced: {RABBIT} (2026-03-02)" in context
    items = Blocks(store.root).read
    assert (len(items), any(item.by_hand for item in items)) == (9, False)
    assert [item.text for item in items if item.unsure] == ["Dates are written day first."]
    assert {item.text.split()[0] for item in items if item.asked} == {"Never", "Invoices"}
    (queued,) = queue.queued(PersonaStore(store.root))
    assert (queued.text, queued.asked, queued.stage) == ("Invoices are numbered by year.", True, "persisted")

    first, _ = json.loads((store.root / ".neon-soul/memory/ledger-versions.json").read_text())["marks"]
    stale = {"last_updated": first, "traits": [], "communication_style": {"responds_well_to": []}}
    neonsoul.write_soul_ledger(stale, workspace=store.root)
    ledger = store.json("ledger show")
    assert (ledger["traits"], ledger["communication_style"]["responds_well_to"]) == (["reads the diff first"], [])

    assert refresh.leave() is True
    shop.earn_brief()
    server.model = LabellingModel(by_keyword)
    assert shop.json("synthesize")["engine"] == "openai/test"


def test_a_workspace_in_format_1_gives_the_same_soul(tmp_path, server):
    space = Space(shutil.copytree(REPOSITORY / "fixtures/released/1", tmp_path / "old"), server)
    space.git("init")
    space.write(".gitignore", "/memory/diary.md\n")
    stored = space.results()
    assert list(space.axioms()) == [BACKUP, FULL, BRIEF]
    assert "Kept a private backup of the letters." in [e["quote"] for e in space.axioms()[BACKUP]["evidence"]]
    assert [axiom["unread"] for axiom in space.json("verify")["unverified"]] == [["sessions/gone.jsonl:2"]]
    result = space.json("synthesize", "--force")
    assert (result["model_requests"], "pass `--model openai/test` once" in result["warnings"][0]) == (0, True)
    assert space.soul.read_bytes() == stored["SOUL.md"]
    space.run("rollback", "--backup", space.json("rollback", "--list")["backups"][-1]["id"])
    assert not any(e["archived"] for e in space.axioms()[BACKUP]["evidence"])


def test_a_workspace_in_format_3_gives_the_same_soul(tmp_path, server):
    space = Space(shutil.copytree(REPOSITORY / "fixtures/released/3", tmp_path / "old"), server)
    space.git("init")
    stored = space.soul.read_bytes()
    assert list(space.axioms()) == [BRIEF]
    assert set(space.instructions()) == {
        "Order paper on Mondays.",
        "Quote prices with tax.",
        "Run the whole suite first.",
        "Show a draft of each email.",
    }
    held = {text: one["reason"] for text, one in space.held().items()}
    assert held == {"Never ring during a reading.": "private", "Write at length.": "withdrawn"}
    assert [decision["text"] for decision in space.json("forget --list")["forgotten"]] == ["Sign with a pun."]
    assert space.json("verify")["ok"]
    assert space.synthesize("--force")["model_requests"] == 0
    assert space.soul.read_bytes() == stored


def test_a_workspace_in_format_4_gives_the_same_soul(tmp_path, server):
    space = Space(shutil.copytree(REPOSITORY / "fixtures/released/4", tmp_path / "old"), server)
    space.git("init")
    stored = space.soul.read_bytes()
    assert set(space.instructions()) == {"Never ring during a reading.", "Order paper on Mondays."}
    assert space.instructions()["Never ring during a reading."]["evidence"][0]["file"] == "memory/diary.md"
    assert any(evidence["file"].startswith("@nas:private-") for evidence in space.axioms()[BRIEF]["evidence"])
    assert sorted(decision["act"] for decision in space.json("forget --list")["forgotten"]) == ["erase", "purge"]
    assert space.json("verify")["ok"]
    space.note(9, "Ana sees her therapist on Mondays.")
    assert space.synthesize()["model_requests"] == 0
    assert space.soul.read_bytes() == stored
    assert "short answers" in space.run("ledger show").stdout


def test_a_workspace_in_format_5_keeps_its_further_files_and_their_backups(tmp_path, server):
    space = Space(shutil.copytree(REPOSITORY / "fixtures/released/5", tmp_path / "old"), server)
    space.commit()
    stored = {path: data for path, data in space.files().items() if path.parent == space.root}
    assert space.json("status")["also"] == [".cursor/rules/soul.mdc", "AGENTS.md", "CLAUDE.local.md", "CLAUDE.md"]
    assert space.json("verify")["ok"]
    assert space.synthesize("--force")["model_requests"] == 0
    assert {path: path.read_bytes() for path in stored} == stored
    space.run("rollback", "--backup", space.json("rollback", "--list")["backups"][-1]["id"])
    assert (space.json("status")["also"], space.json("verify")["ok"]) == (["AGENTS.md"], True)
    space.synthesize("--no-also")
    assert (space.root / "AGENTS.md").read_text() == "Use tabs in the Makefile."
