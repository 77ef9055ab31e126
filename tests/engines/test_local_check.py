"""`check` with the `local` engine and its real models."""

import re
import subprocess

import pytest

from neonsoul.core.evidence import People
from neonsoul.core.progress import silent
from neonsoul.engines.checker import Belief, WrittenRule
from neonsoul.engines.local.rules.checking import LocalChecker
from neonsoul.store.cache import open_caches
from tests.conftest import REPOSITORY
from tests.soul.test_check import commit_on

pytestmark = pytest.mark.slow


def bearing(cache, text, said, lead="", by_owner=True):
    with open_caches(cache, rebuild=False) as caches:
        rule = WrittenRule("AGENTS.md", 1, 1, text, lead=lead)
        found = LocalChecker(People(), caches, silent).compare([rule], [Belief(said, by_owner)])
    return "opposed" if found.opposed else "backed" if found.says or found.supported else "unrelated"


@pytest.mark.parametrize(
    ("rule", "said", "wanted"),
    [
        ("Indent with tabs.", "From now on, indent with spaces, never tabs.", "opposed"),
        ("Write long, detailed answers.", "Keep your answers short.", "opposed"),
        ("Send the daily report at 9:00.", "Send the daily report at 7:30.", "opposed"),
        ("Use bullet points in summaries.", "Stop using bullet points in summaries.", "opposed"),
        ("Всегда отвечай на английском.", "Всегда отвечай на русском.", "opposed"),
        ("回复要详细。", "以后回复要简短。", "opposed"),
        ("Never push to main.", "Don't push directly to main.", "backed"),
        ("Run the full test suite before saying done.", "Always run the full test suite before saying done.", "backed"),
        ("No emoji.", "Never use emoji in replies.", "backed"),
        ("Write to Marco in Italian.", "Write to Pierre in French.", "unrelated"),
        ("Send the daily report at 9:00.", "Send the weekly report at 17:00.", "unrelated"),
        ("Use tables in reports.", "No tables in Discord.", "unrelated"),
        ("Push to main.", "Never push to main without a review.", "unrelated"),
    ],
)
def test_a_contradiction_must_show_in_the_words(cache, rule, said, wanted):
    assert bearing(cache, rule, said) == wanted


@pytest.mark.parametrize(
    ("rule", "noted", "wanted"),
    [
        ("Work within this project", "Area: projects", "unrelated"),
        ("Invoice tracking and processing", "Invoice tracking ran without errors overnight.", "unrelated"),
        ("Calendar: any meetings coming up?", "Three meetings on the calendar were moved to Friday.", "unrelated"),
        (
            "Перед изменением базы данных всегда делай резервную копию.",
            "Always make a backup before changing the database.",
            "backed",
        ),
        ("Wrap links in angle brackets to hide previews.", "Links: wrap in angle brackets to hide previews", "backed"),
    ],
)
def test_a_shared_topic_backs_no_rule(cache, rule, noted, wanted):
    assert bearing(cache, rule, noted, by_owner=False) == wanted


def test_an_item_is_read_with_a_lead_in_that_forbids_it(cache):
    assert bearing(cache, "Push directly to main.", "Never push directly to main.") == "opposed"
    assert bearing(cache, "Push directly to main.", "Never push directly to main.", "Never do these:") != "opposed"


@pytest.mark.parametrize(("heading", "goes"), [("Style", True), ("Makefiles", False)])
def test_the_patch_keeps_a_rule_that_its_heading_may_make_an_exception(space, cache, heading, goes):
    space.write("USER.md", "- Name: Ana\n")
    space.write("AGENTS.md", f"# Atlas\n\n## {heading}\n\n- Indent with tabs.\n")
    space.note(1, 'Ana said: "From now on, indent with spaces, never tabs."')
    result = space.json("check", "--cache-dir", cache)
    assert (result["lines"][0]["status"], bool(result["patch"])) == ("contradicted", goes)


def test_the_walk_in_the_docs_prints_what_it_shows(space, cache, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    page = (REPOSITORY / "docs/check.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"^`([\w./-]+\.md)`.*\n\n```markdown\n((?:.*\n)*?)```", page, re.MULTILINE):
        space.write(name, text)
    commit_on(space, "02-02")
    runs = re.findall(r"```console\n\$ neon-soul (.*)\n((?:.*\n)*?)```", page)
    assert len(runs) == 3
    for call, shown in runs:
        printed = space.run(*call.split(), "--cache-dir", cache).stdout
        assert printed.split() == shown.split()
        if "--diff" in call:
            subprocess.run(["git", "apply"], cwd=space.root, input=printed.encode(), check=True)
            space.run("synthesize", "--also", "CLAUDE.md", "--cache-dir", cache)
