"""The refresh after a conversation: the user's leave, the engine, and the day's budget."""

import os
import pty
import subprocess

import pytest

from neonsoul.hosts import job, refresh
from neonsoul.memory.persona import PersonaStore
from neonsoul.store import hook_log
from neonsoul.store.settings_files import load_consent, save_consent
from neonsoul.store.workspace import Workspace
from tests.conftest import BACKUP, BRIEF, Space
from tests.support.loopback import Reply
from tests.support.persona import PROGRAM


@pytest.fixture
def shop(server, request):
    """A project with a soul, and with notes that would earn a second axiom."""
    judge, persona = server.model, request.getfixturevalue("persona")
    server.model = judge
    shop = Space(persona.shop, server)
    shop.earn_brief()
    shop.synthesize("--quote-private")
    shop.earn_backup()
    server.bodies.clear()
    return shop


@pytest.fixture
def ended(shop, persona):
    """What the end hook leaves for a refresh, and the job's work on it. Gives the day's requests."""

    def ended():
        store = PersonaStore(persona.root.resolve())
        refresh.note_workspace(store, "talk", shop.root)
        job.work(store)
        assert refresh.due_notes(store) == []
        return sum(store.bookkeeping().spent.values())

    persona.run("install", "claude", "--refresh")
    return ended


@pytest.mark.slow
def test_a_conversation_refreshes_its_workspace_only_with_leave(shop, persona):
    persona.run("consolidate", *persona.model)
    for flags, axioms in (((), {BRIEF}), (("--refresh",), {BRIEF, BACKUP})):
        persona.run("install", "codex", *flags)
        persona.hook("session-end", project=shop.root / "memory")
        persona.settle()
        assert set(shop.axioms()) == axioms
    assert (hook_log.recent(), persona.soul.exists()) == ([], False)


def test_its_requests_are_counted_and_the_last_runs_choices_hold(shop, ended):
    assert ended() == len(shop.server.bodies) > 0
    assert BACKUP in shop.soul.read_text()
    assert load_consent(Workspace.find(shop.root)).quote_private
    spent = len(shop.server.bodies)
    assert ended() == len(shop.server.bodies) == spent


@pytest.mark.parametrize("budget", [0, 1])
def test_it_keeps_to_the_stores_budget_and_local_does_not_stand_in(shop, persona, ended, budget):
    persona.write(".neon-soul/settings.toml", f"daily_requests = {budget}")
    shop.write(".neon-soul/settings.toml", "daily_requests = 1000")
    assert ended() == ended() == len(shop.server.bodies) == budget
    assert shop.json("status")["engine"] == "openai/test"
    assert set(shop.axioms()) == {BRIEF}


def test_a_model_that_nobody_named_here_is_sent_nothing(shop, ended):
    workspace, before = Workspace.find(shop.root), shop.results()
    save_consent(workspace, type(load_consent(workspace))())
    assert (ended(), shop.server.bodies, shop.results()) == (0, [], before)
    assert "--model openai/test" in hook_log.recent()[0]


def test_a_soul_of_the_agent_engine_is_left_alone(shop, ended):
    shop.edit(".neon-soul/soul.json", '"engine": "openai/test"', '"engine": "agent"')
    before = shop.files()
    assert (ended(), shop.files(), hook_log.recent()) == (0, before, [])


def test_an_edited_soul_costs_nothing_and_a_failing_model_its_allowance(shop, ended):
    soul = shop.soul.read_text()
    shop.edit("SOUL.md", BRIEF, "I ramble.")
    assert (ended(), len(hook_log.recent())) == (0, 1)
    shop.write("SOUL.md", soul)
    shop.server.model = lambda _: Reply("no such key", status=401)
    assert (ended(), len(hook_log.recent()), shop.soul.read_text()) == (15, 2, soul)


def test_it_waits_for_the_conversations_end_and_for_leave_that_still_holds(shop, persona, ended):
    store = PersonaStore(persona.root.resolve())
    persona.hook("prompt", prompt="Please look at the invoices.")
    job.work(store)
    assert len(list(persona.root.glob("jobs/*.refresh"))) == 1
    persona.run("install", "claude", "--no-refresh")
    for record in persona.root.glob("jobs/*.json"):
        record.unlink()
    assert (ended(), shop.server.bodies) == (0, [])


def test_the_leave_is_asked_for_once_and_goes_with_the_last_host(persona):
    def asked(host):
        ours, theirs = pty.openpty()
        os.write(ours, b"y\n")
        subprocess.run([PROGRAM, "install", host], stdin=theirs, stdout=theirs, stderr=theirs, check=True)
        shown = os.read(ours, 100_000)
        for end in (ours, theirs):
            os.close(end)
        return b"Refresh the soul" in shown

    assert persona.json("install", "claude", "--refresh", "--dry-run")["refresh"]
    assert (asked("claude"), asked("codex"), refresh.leave()) == (True, False, True)
    assert [persona.json("install", host, "--undo")["refresh"] for host in ("claude", "codex")] == [True, False]
    assert refresh.leave() is None
