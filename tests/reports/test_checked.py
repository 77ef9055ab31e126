"""The check of the loaded files, on the page."""

import pytest

from tests.conftest import by_keyword
from tests.reports.test_contents import page_of, part, text_of
from tests.reports.test_private_page import private_page
from tests.soul.test_check import TABS, commit_on
from tests.soul.test_instructions import DRAFT, LONG, SHORT, SUITE
from tests.support.models import LabellingModel


@pytest.fixture
def ruled(space):
    space.server.model = LabellingModel(by_keyword, opposed=(LONG, SHORT))
    space.write("AGENTS.md", f"# Rules\n\n- {SUITE}\n- {LONG}\n- {TABS}\n")
    commit_on(space, "01-10")
    space.note(1, f"Ana's rule: {SUITE}")
    space.note(2, f"Ana's rule: {SHORT}")
    space.synthesize()
    return space


def shown(page):
    return text_of(part(page, "check"))


def test_the_page_shows_the_last_check_and_asks_no_model(ruled):
    assert "No check is up to date." in shown(page_of(ruled))
    ruled.run("check", *ruled.model)
    ruled.server.bodies.clear()
    check = shown(page_of(ruled))
    assert f"Contradicted (1) The memory goes against these rules. {LONG} AGENTS.md:4" in check
    assert f"2026-03-02 · memory/2026-03-02.md:1 · against it Ana's rule: {SHORT}" in check
    assert f"{SUITE} loaded since 2026-01-10" in check.partition("Not working (1)")[2]
    assert TABS in check.partition("Unbacked (1)")[2]
    assert "tokens" in check.partition("Hosts")[2]
    assert ruled.server.bodies == []


def test_a_check_of_files_that_have_changed_since_is_not_shown(ruled):
    ruled.run("check", *ruled.model)
    ruled.edit("AGENTS.md", f"- {LONG}\n", "")
    assert "No check is up to date." in shown(page_of(ruled))


def test_private_rules_and_lines_of_the_check_are_only_on_the_owners_page(ruled, tmp_path):
    ruled.write(".gitignore", "CLAUDE.local.md\n/memory/2026-03-05.md\n")
    ruled.write("CLAUDE.local.md", "- Never mention the clinic in a commit.\n")
    ruled.note(5, f"Over a sherry she gave me the rule: {DRAFT}", f"After the funeral, her rule: {SUITE}")
    ruled.synthesize()
    ruled.run("check", *ruled.model)
    words = ["clinic", "CLAUDE.local.md", "sherry", "funeral", "2026-03-05.md", DRAFT]
    public, own = page_of(ruled), shown(private_page(ruled, tmp_path / "mine.html"))
    assert "Contradicted" in shown(public)
    assert [word for word in words if word in public] == []
    assert [word for word in words if word in own] == words
