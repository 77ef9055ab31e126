"""`neon-soul check`, through the real command and a loopback model."""

import json
import os
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

import neonsoul
from neonsoul.api.checking import last_check
from neonsoul.cli import main
from tests.conftest import by_keyword
from tests.soul.test_instructions import DRAFT, LONG, SHORT, SUITE
from tests.support.models import LabellingModel, kind_of

TABS = "Indent all the code with tabs."
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture(autouse=True)
def opposing(space, monkeypatch):
    space.server.model = LabellingModel(by_keyword, opposed=(LONG, SHORT))
    monkeypatch.delenv("CI", raising=False)


def check(space, *args, **options):
    return space.json("check", *space.model, *args, **options)


def statuses(result):
    return {(line["file"], line["line"]): line["status"] for line in result["lines"]}


def cited(item):
    return [(e["file"], e["line"], e["date"], e["stance"]) for e in item["evidence"]]


def texts(items):
    return [item["text"] for item in items]


def asked(space):
    kinds = [kind_of(body["messages"][-1]["content"]) for body in space.server.bodies]
    space.server.bodies.clear()
    return kinds


def commit_on(space, day):
    space.git("init", "-b", "main")
    space.git("add", "-A")
    space.git("commit", "--allow-empty", "-m", "Work", f"--date=2026-{day}T12:00:00")


def touch(path, day):
    moment = datetime.fromisoformat(f"2026-{day}T12:00:00").timestamp()
    os.utime(path, (moment, moment))


def apply_patch(space):
    patch = space.run("check", *space.model, "--diff").stdout_bytes
    subprocess.run(["git", "apply"], cwd=space.root, input=patch, check=True)


@pytest.fixture
def ruled(space):
    space.write("AGENTS.md", f"# Rules\n\n- {SUITE}\n- {LONG}\n- {TABS}\n")
    space.note(1, f"Ana's rule: {SUITE}")
    space.note(2, f"Ana's rule: {SHORT}")
    return space


def test_the_story_of_a_rule_that_is_overruled_and_then_ignored(space):
    space.write("AGENTS.md", f"# Rules\n\n- {LONG}\n- {TABS}\n")
    space.write("SOUL.md", "I am Wren.\n")
    commit_on(space, "01-10")
    space.says(45, f"New rule: {SHORT}")
    commit_on(space, "02-14")
    result = check(space, "--fail-on", "contradicted", code=1)
    (flagged,) = [line for line in result["lines"] if line["status"] == "contradicted"]
    assert (flagged["text"], cited(flagged)) == (LONG, [("sessions/day45.jsonl", 3, "2026-02-14", "deny")])
    assert texts(result["missing"]) == [SHORT]

    apply_patch(space)
    assert (space.root / "AGENTS.md").read_text() == f"# Rules\n\n- {TABS}\n"
    space.synthesize("--also", "AGENTS.md")
    assert SHORT in space.soul.read_text()
    assert SHORT in (space.root / "AGENTS.md").read_text()
    commit_on(space, "02-15")
    result = check(space, "--fail-on", "contradicted", "--fail-on", "missing", "--fail-on", "not-working")
    assert texts(result["lines"]) == [TABS, "I am Wren."]

    space.says(75, f"I told you this rule: {SHORT}")
    for _ in ("before the soul counts the repeat", "and after"):
        (ignored,) = check(space, "--fail-on", "not-working", code=1)["not_working"]
        assert (ignored["file"], ignored["text"], ignored["since"]) == ("AGENTS.md", SHORT, "2026-02-15")
        assert cited(ignored) == [("sessions/day75.jsonl", 3, "2026-03-16", "assert")]
        space.synthesize()
        commit_on(space, "03-17")


def test_each_rule_gets_a_status_and_dated_lines_and_no_file_changes(ruled):
    before = ruled.files()
    result = check(ruled)
    assert [(line["line"], line["status"], cited(line)) for line in result["lines"]] == [
        (3, "backed", [("memory/2026-03-01.md", 1, "2026-03-01", "assert")]),
        (4, "contradicted", [("memory/2026-03-02.md", 1, "2026-03-02", "deny")]),
        (5, "unbacked", []),
    ]
    assert {path: data for path, data in ruled.files().items() if ".neon-soul" not in path.parts} == before
    assert sorted(path.name for path in (ruled.root / ".neon-soul").glob("[!l]*")) == [".gitignore", "cache"]
    printed = ruled.run("check", *ruled.model).stdout
    assert f"  AGENTS.md:4  {LONG}\n      against  2026-03-02  memory/2026-03-02.md:1  Ana's rule: {SHORT}\n" in printed


def test_judgements_are_cached_and_shared_with_synthesize(ruled):
    first = check(ruled)
    assert asked(ruled) == ["extract", "group", "check"]
    assert check(ruled) == first
    ruled.synthesize()
    assert asked(ruled) == []
    stored = ruled.results()
    ruled.note(3, f"Ana's rule: {DRAFT}")
    assert DRAFT in texts(ruled.json("check")["missing"])
    assert ruled.results() == stored


def test_the_owners_newest_word_decides(space):
    space.write("AGENTS.md", f"- {SUITE}\n- {LONG}\n")
    space.note(1, f"Ana's rule: {SUITE}", f"Ana's rule: {SHORT}")
    space.note(5, f"Ana drops: {SUITE}", f"Ana's rule: {LONG}")
    result = check(space)
    assert statuses(result) == {("AGENTS.md", 1): "contradicted", ("AGENTS.md", 2): "backed"}
    assert cited(result["lines"][0]) == [("memory/2026-03-05.md", 1, "2026-03-05", "deny")]


@pytest.mark.parametrize("said", ["guess", "permits"])
def test_a_doubtful_instruction_or_one_report_of_a_permission_overrules_nothing(space, said):
    space.write("AGENTS.md", f"- {LONG}\n")
    space.note(1, f"Ana {said}: {SHORT}")
    result = check(space)
    assert (statuses(result), result["missing"], result["patch"]) == ({("AGENTS.md", 1): "unbacked"}, [], "")


def test_a_contradiction_needs_a_known_belief_and_words_of_the_rule(ruled):
    honest = ruled.server.model
    wrong = [(3, "not there", 1), (4, "tabs", 99), (99, "tabs", 1)]
    reply = {"backed": [], "contradicted": [{"rule": r, "quote": q, "belief": b} for r, q, b in wrong]}
    ruled.server.model = lambda prompt: json.dumps(reply) if kind_of(prompt) == "check" else honest(prompt)
    assert set(statuses(check(ruled)).values()) == {"unbacked"}


def test_a_file_is_no_evidence_for_itself_but_carries_what_it_says(space):
    space.write("IDENTITY.md", "- Name: Wren\n")
    space.write("MEMORY.md", f"- Ana's rule: {SUITE}\n- The disk has two partitions.\n- Ana's rule: {DRAFT}\n")
    space.note(1, f"She said it today, her rule: {DRAFT}")
    result = check(space, "MEMORY.md")
    assert statuses(result) == {("MEMORY.md", 1): "unbacked", ("MEMORY.md", 3): "backed"}
    assert result["missing"] == []


def test_a_fact_in_the_long_term_memory_backs_a_rule(ruled):
    ruled.write("MEMORY.md", f"- {TABS}\n")
    for _ in ("with no soul", "and with one that has read the file"):
        assert cited(check(ruled)["lines"][2]) == [("MEMORY.md", 1, None, "assert")]
        ruled.synthesize()


def test_a_forgotten_belief_is_neither_evidence_nor_missing(ruled):
    ruled.synthesize()
    ruled.run("forget", ruled.instructions()[SHORT]["id"], "--purge")
    asked(ruled)
    result = check(ruled)
    assert statuses(result)["AGENTS.md", 4] == "unbacked"
    assert SHORT not in json.dumps([result, ruled.server.bodies])


def test_a_soul_that_no_host_loads_carries_nothing(ruled):
    ruled.synthesize()
    assert texts(check(ruled)["missing"]) == [SHORT]


def test_repeats_and_conflicts_between_files_that_one_host_loads(space):
    space.write("CLAUDE.md", f"@docs/style.md\n\n- {TABS}\n- {LONG}\n- {SUITE} Then report.\n")
    space.write("docs/style.md", f"# Style\n\n{TABS}\n\n- {SHORT}\n- {SUITE}\n")
    space.write("GEMINI.md", f"- {TABS}\n")
    result = check(space)

    def places(pairs):
        return [tuple(f"{rule['file']}:{rule['line']}" for rule in pair.values()) for pair in pairs]

    assert places(result["repeated"]) == [("CLAUDE.md:3", "docs/style.md:3"), ("CLAUDE.md:5", "docs/style.md:6")]
    assert places(result["conflicts"]) == [("CLAUDE.md:4", "docs/style.md:5")]
    claude, gemini = result["hosts"]
    assert [(file["file"], file["spare_tokens"] > 0) for file in claude["files"]] == [
        ("CLAUDE.md", False),
        ("docs/style.md", True),
    ]
    assert claude["tokens"] == sum(file["tokens"] for file in claude["files"]) > gemini["tokens"] > 0
    apply_patch(space)
    assert (space.root / "docs/style.md").read_text() == f"# Style\n\n- {SHORT}\n"


def test_a_shared_rule_is_not_dropped_for_a_personal_copy(space):
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/CLAUDE.md").write_text(f"- {TABS}\n")
    space.write("CLAUDE.md", f"- {TABS}\n")
    result = check(space, "CLAUDE.md", Path.home() / ".claude/CLAUDE.md")
    assert (len(result["repeated"]), result["could_go"]) == (1, [])


def in_home(name, text):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_model_gets_the_users_own_files_only_with_their_leave(ruled):
    claude = in_home(".claude/CLAUDE.md", "- Never mention the clinic.\n")
    in_home(".hermes/memories/USER.md", "Her cat is Marigold.\n")
    result = check(ruled)
    assert not [word for word in ("clinic", "Marigold") if word in json.dumps(ruled.server.bodies)]
    assert str(claude) in result["warnings"][0]
    assert ruled.root / result["hosts"][0]["files"][0]["file"] == ruled.root / os.path.relpath(claude, ruled.root)
    assert last_check(ruled.root) is not None
    assert texts(check(ruled, claude)["lines"]) == ["Never mention the clinic."]
    ruled.run("init", "--add", in_home(".claude/projects/agent/memory/a.md", "A note.\n").parent)
    assert "Never mention the clinic." in texts(check(ruled)["lines"])
    assert "Marigold" not in json.dumps(ruled.server.bodies)


def test_leave_to_quote_private_sources_lets_out_no_private_rule(ruled):
    ruled.write(".gitignore", "CLAUDE.local.md\n")
    ruled.write("CLAUDE.local.md", f"- {LONG} Marigold.\n")
    ruled.synthesize("--quote-private")
    assert "Marigold" in ruled.run("check").stdout
    assert (
        "Marigold" not in ruled.run("check", env={"CI": "true"}).output + ruled.run("report", "--format", "html").output
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"\ufeff- {TABS}\r\n- {LONG}\r\n", f"\ufeff- {TABS}\r\n"),
        (f"- {TABS}\n- {LONG}", f"- {TABS}\n"),
        (
            f"---\ntitle: x\n---\nOne thing.\n\n{LONG}\n\nTwo things.\n",
            "---\ntitle: x\n---\nOne thing.\n\nTwo things.\n",
        ),
    ],
)
def test_the_patch_applies_to_the_bytes_as_they_are(ruled, before, after):
    ruled.write("AGENTS.md", before)
    apply_patch(ruled)
    assert (ruled.root / "AGENTS.md").read_bytes() == after.encode()


@pytest.mark.parametrize("text", [f"- {LONG} {TABS}\n", f"- {LONG}\n  - {TABS}\n", f"- {LONG}\n- token = {KEY}\n"])
def test_the_patch_takes_no_other_rule_along_and_shows_no_secret(ruled, text):
    ruled.write("AGENTS.md", text)
    result = check(ruled)
    assert (statuses(result)["AGENTS.md", 1], result["patch"]) == ("contradicted", "")
    assert KEY not in json.dumps([result, ruled.server.bodies])


@pytest.mark.parametrize("new_file", [False, True])
@pytest.mark.parametrize(
    ("note", "added", "goes"),
    [
        ("2026-03-02", "04-01", False),
        ("2026-03-02", "03-02", False),
        ("habits", "02-01", False),
        ("2026-03-02", "02-01", True),
    ],
)
def test_the_patch_keeps_a_rule_that_may_be_newer_than_the_memory(space, new_file, note, added, goes):
    space.write("README.md" if new_file else "AGENTS.md", f"- {TABS}\n")
    commit_on(space, "01-01")
    space.write("AGENTS.md", f"- {TABS}\n- {LONG}\n")
    space.write(f"memory/{note}.md", f"- Ana's rule: {SHORT}\n")
    commit_on(space, added)
    result = check(space)
    assert (statuses(result)["AGENTS.md", 2], bool(result["patch"])) == ("contradicted", goes)


@pytest.mark.parametrize(
    ("own", "imported", "goes"),
    [
        ("# Atlas\n\n## Style", ("docs/go.md", "# Go"), True),
        ("# Atlas\n\n## Python", ("docs/go.md", "# Go"), False),
        ("# Atlas\n\n## Makefiles", ("docs/all.md", "# Rules"), False),
        ("# Atlas", ("AGENTS.md", "# Atlas"), False),
    ],
)
def test_a_copy_goes_only_if_the_other_reaches_as_far(space, own, imported, goes):
    name, heading = imported
    space.write("CLAUDE.md", f"@{name}\n\n{own}\n\n- {TABS}\n")
    space.write(name, f"{heading}\n\n- {TABS}\n")
    result = check(space)
    assert (len(result["repeated"]), bool(result["patch"])) == (1, goes)


@pytest.mark.parametrize(("added", "since"), [("02-01", ["2026-02-01"]), ("03-01", []), ("03-09", [])])
@pytest.mark.parametrize("in_git", [True, False])
def test_a_hand_written_rule_fails_only_if_it_was_there_before_the_repeat(ruled, added, since, in_git):
    if in_git:
        rules = (ruled.root / "AGENTS.md").read_text()
        for text, day in (
            (rules, "01-01"),
            ("# Rules\n", "01-02"),
            (rules, added),
            (rules.replace("- ", "* "), "05-05"),
        ):
            ruled.write("AGENTS.md", text)
            commit_on(ruled, day)
    touch(ruled.root / "AGENTS.md", "06-01" if in_git else added)
    assert [rule["since"] for rule in check(ruled)["not_working"]] == since


def test_without_git_our_backups_date_an_instruction(space):
    space.says(45, f"New rule: {SHORT}")
    space.synthesize("--also", "AGENTS.md")
    (backup,) = (space.root / ".neon-soul/backups").iterdir()
    backup.rename(backup.with_name("2026-02-15T10-00-00-000Z"))
    space.says(75, f"I told you this rule: {SHORT}")
    space.synthesize()
    touch(space.root / "AGENTS.md", "06-01")
    assert [(rule["since"], rule["generated"]) for rule in check(space)["not_working"]] == [("2026-02-15", True)]


def test_annotations_and_logs_hold_nothing_private(ruled):
    ruled.write(".gitignore", "memory/\nCLAUDE.local.md\n")
    ruled.write("CLAUDE.local.md", f"- {LONG} Marigold.\n")
    ruled.commit()
    printed = ruled.run("check", *ruled.model, "--github", "--fail-on", "contradicted", code=1).output
    assert (
        "::error title=neon-soul check%3A contradicted,file=agent/AGENTS.md,line=4,endLine=4"
        "::The owner said otherwise on 2026-03-02, in a private source\n"
    ) in printed
    for flags in (["--json"], ["--diff"], ["-v"]):
        printed += ruled.run("check", *ruled.model, *flags, env={"CI": "true"}).output
    assert not [words for words in (SHORT, "Marigold", "memory/2026", "CLAUDE.local") if words in printed]
    assert SHORT in ruled.run("check", *ruled.model).stdout


def test_a_finding_that_a_log_may_not_show_still_fails_the_job(ruled):
    ruled.write(".gitignore", "AGENTS.md\n")
    printed = ruled.run("check", *ruled.model, "--github", "--fail-on", "contradicted", code=1).output
    assert "1 failing finding" in printed
    assert "AGENTS.md" not in printed


def test_a_repository_leads_the_check_to_no_file_outside_it(ruled, tmp_path):
    (tmp_path / "diary.md").write_text("Marigold is my cat.\n")
    ruled.write("CLAUDE.md", f"@../diary.md @{tmp_path}/diary.md\n")
    (ruled.root / "GEMINI.md").symlink_to(tmp_path / "diary.md")
    assert "Marigold" not in json.dumps([check(ruled), ruled.server.bodies])
    assert "leads outside the workspace" in ruled.fails("check", "GEMINI.md", *ruled.model)


def test_the_calling_agent_answers_in_rounds(ruled):
    rounds = 0
    while (done := ruled.run("check", "--model", "agent", "--json", code=None)).exit_code == 75:
        rounds += 1
        for request in map(Path, json.loads(done.stdout)["requests"]):
            request.with_suffix(".json").write_text(ruled.server.model(request.read_text()))
        ruled.says(90, *[f"Still talking, about part {word}." for word in "abc"[:rounds]])
    assert (rounds, done.exit_code) == (3, 0)
    assert statuses(json.loads(done.stdout))["AGENTS.md", 4] == "contradicted"
    assert not list((ruled.root / ".neon-soul/requests").rglob("*.md"))


def test_limits_and_consent_hold(ruled):
    assert "--max-requests" in ruled.fails("check", *ruled.model, "--max-requests", 1)
    assert asked(ruled) == ["extract"]
    ruled.synthesize()
    clone = ruled.clone()
    asked(ruled)
    assert "nobody has named on this machine" in clone.fails("check")
    assert asked(ruled) == []


def test_bad_input_gets_one_clear_line(space):
    assert "no host loads a file" in space.fails("check")
    assert "does not exist" in space.fails("check", "RULES.md")
    space.write("RULES.md", "word " * 200_000)
    assert "split it" in space.fails("check", "RULES.md")
    assert "not a regular file" in space.fails("check", "memory")


def test_a_project_with_rules_and_no_memory_is_the_default_workspace(space):
    Path("CLAUDE.md").write_text(f"- {TABS}\n")
    done = CliRunner().invoke(main, ["check", *space.model], catch_exceptions=False)
    assert "CLAUDE.md: 1 unbacked" in done.stdout
    assert "there is no memory here" in done.stderr


def test_the_api_gives_the_last_check_until_something_changes(ruled):
    assert last_check(ruled.root) is None
    result = neonsoul.check(ruled.root, model="openai/test", api_base=ruled.server.url)
    assert [rule.status for rule in result.lines] == ["backed", "contradicted", "unbacked"]
    assert last_check(ruled.root) == result
    ruled.write(".gitignore", "memory/\n")
    assert last_check(ruled.root) is None
