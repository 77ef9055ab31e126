"""Each host's memory, through the real commands. Every line says "brief", so whatever is read becomes evidence."""

import json
import os
import pty
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import zstandard

import neonsoul
from neonsoul.sources import layout
from tests.conftest import BRIEF
from tests.support import hosts
from tests.support.hosts import claude, codex, jsonl, openclaw
from tests.support.loopback import Reply

ASKED, AGREED, NEVER = "Please keep it brief for me.", "A brief reply it shall be.", "This brief text is no evidence."


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def evidence(space):
    space.synthesize()
    return [e for kind in ("axioms", "blocked", "emerging") for item in space.audit()[kind] for e in item["evidence"]]


def said(space):
    return [(e["line"], e["provenance"], e["quote"]) for e in evidence(space)]


def test_openclaw_gives_only_what_the_owner_and_the_agent_said(space):
    envelope = (
        f'Conversation info (untrusted metadata):\n```json\n{{"note": "{NEVER}"}}\n```\n\n[Sun 2026-03-01 09:30 UTC] '
    )
    jsonl(
        space.root / "sessions/a.jsonl",
        openclaw(" User", f"{envelope}\x1b[1m{ASKED}\x1b[0m"),
        openclaw("assistant", AGREED),
        openclaw("toolResult", NEVER),
        openclaw("assistant", NEVER, model="delivery-mirror"),
        {"type": "compaction", "summary": NEVER},
        openclaw("user", f"[cron:1 digest] {NEVER}"),
        openclaw("assistant", NEVER),
        openclaw("user", NEVER, __openclaw={"senderIsOwner": False}),
        openclaw("user", f"What do you think of this post:\n\n{NEVER}"),
        openclaw("user", NEVER, provenance={"kind": "inter_session"}),
    )
    assert said(space) == [(1, "external", ASKED), (2, "self", AGREED)]
    dropped = {"tool output": 1, "derived text": 2, "automated turns": 3, "not the owner": 1, "pasted text": 1}
    assert space.audit()["metrics"]["dropped"] == dropped


def test_openclaws_archives_are_read_and_are_the_conversation_that_they_were(space):
    space.transcript("a", ("user", ASKED))
    (before,) = evidence(space)
    live, name = space.root / "sessions/a.jsonl", "sessions/a.jsonl.reset.2026-03-21T09-30-00.000Z.zst"
    space.write(name, zstandard.compress(live.read_bytes()))
    live.unlink()
    for skipped in ("b.jsonl.deleted.2026-03-21T09-30-00.000Z", "b.jsonl.bak.1", "b.checkpoint.1.jsonl"):
        jsonl(space.root / "sessions" / skipped, openclaw("user", NEVER))
    assert evidence(space) == [before | {"file": name}]
    assert len(space.synthesize()["skipped"]) == 3


def test_the_note_that_openclaw_saves_of_a_session_is_that_same_occasion(space):
    space.transcript("abc", ("user", ASKED), ("assistant", AGREED))
    space.write("memory/2026-03-20-0930.md", f"# Session: 2026-03-20\n\n- **Session ID**: abc\n\nassistant: {AGREED}\n")
    assert len({e["occasion"] for e in evidence(space)}) == 1


def test_openclaws_database_is_read_by_row_and_left_untouched(space, home):
    path = home / ".openclaw/agents/main/agent/openclaw-agent.sqlite"
    hosts.openclaw_session(path, "s/1", [{"type": "session", "id": "s/1"}, openclaw("user", ASKED, padding="x" * 2000)])
    hosts.openclaw_session(path, "nightly", [openclaw("user", NEVER)], key="cron:digest")
    hosts.openclaw_session(path, "club", [openclaw("user", NEVER)], key="agent:main:chat:group:7")
    with closing(sqlite3.connect(path)) as database:  # the real table has a check that an older SQLite can't run
        database.executescript(
            "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, 'event_zstd BLOB', "
            "'event_zstd BLOB CHECK (octet_length(event_zstd) > 0)')"
        )
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    space.run("init", "--add", "openclaw")
    (found,) = evidence(space)
    assert (found["file"].rpartition("/")[2], found["line"], found["quote"]) == (
        "openclaw-agent.sqlite#s%2F1",
        1,
        ASKED,
    )
    assert space.json("verify")["lines_checked"] == 1
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_session_in_a_live_database_grows_is_reset_and_expires(space):
    path = hosts.openclaw_session(space.root / "openclaw-agent.sqlite", "s", [openclaw("user", ASKED)])
    with closing(sqlite3.connect(path)) as host:
        host.execute("SELECT * FROM transcript_events").fetchall()  # keeps the write-ahead log open
        space.synthesize()
        hosts.openclaw_session(path, "s", [{"type": "reset", "id": "r"}, openclaw("assistant", AGREED)], first=1)
        assert len({e["occasion"] for e in evidence(space)}) == 2
        host.executescript("DELETE FROM transcript_events")
    assert [(e["archived"], e["private"]) for e in evidence(space)] == [(True, True)] * 2
    space.write("openclaw-agent.sqlite", "not a database" * 100)
    assert "SQLite can't read it" in space.synthesize()["warnings"][0]


def test_claude_code_gives_what_was_typed_and_a_fork_is_the_same_occasion(space, home):
    project = home / ".claude/projects/-work-shop"
    records = [
        claude("u1", "user", f"<system-reminder>{NEVER}</system-reminder>{ASKED}"),
        claude("a1", "assistant", [{"type": "thinking", "thinking": NEVER}, {"type": "text", "text": AGREED}]),
        claude("u2", "user", [{"type": "tool_result", "content": NEVER}, {"type": "text", "text": NEVER}]),
        *(claude(flag, "user", NEVER, **{flag: True}) for flag in ("isMeta", "isSidechain", "isCompactSummary")),
        claude("u3", "user", f"<command-name>/x</command-name><local-command-stdout>{NEVER}</local-command-stdout>"),
        {"type": "summary", "summary": NEVER},
        {
            "type": "attachment",
            "uuid": "q",
            "attachment": {"type": "queued_command", "prompt": "And be brief in commits."},
        },
        claude("u1", "user", NEVER),
        claude("u4", "user", f"<task-notification>{NEVER}</task-notification>"),
        claude("a4", "assistant", NEVER),
    ]
    jsonl(project / "one.jsonl", *records)
    jsonl(project / "one/subagents/agent-1.jsonl", claude("s1", "user", NEVER))
    space.run("init", "--add", "claude")
    assert said(space) == [(1, "external", ASKED), (2, "self", AGREED), (9, "external", "And be brief in commits.")]

    jsonl(project / "0-resumed.jsonl", records[0] | {"sessionId": "other"})
    fork = claude("f1", "user", ASKED, forkedFrom={"messageUuid": "u1"})
    jsonl(project / "0-forked.jsonl", fork, claude("f2", "user", "Stay brief in this branch too."))
    assert len({e["occasion"] for e in evidence(space)}) == 1

    space.write(project / "memory/MEMORY.md", f"- [Style](style.md) — {NEVER}\n")
    space.write(
        project / "memory/style.md",
        "---\nname: s\ndescription: d\ntype: feedback\nmodified: 2026-03-02\n---\nWants brief summaries only.\n",
    )
    found = evidence(space)
    assert (found[0]["line"], found[0]["date"], found[0]["provenance"]) == (7, "2026-03-02", "self")
    assert NEVER not in json.dumps(found)


@pytest.mark.parametrize(("mode", "lines"), [("legacy", (5, 7)), ("paginated", (5, 7)), ("no events", (4, 5))])
def test_codex_gives_each_message_once_and_no_sub_agents(space, home, mode, lines):
    injected = [
        hosts.codex_message("user", text, mode)[0]
        for text in (f"# AGENTS.md instructions for /p\n{NEVER}", f"<environment_context>{NEVER}</environment_context>")
    ]
    talk = [*hosts.codex_message("user", ASKED, mode), *hosts.codex_message("assistant", AGREED, mode)]
    folder = home / ".codex/sessions/2026/03/20"
    records = [codex("session_meta", id="t", source="cli"), *injected, *talk[:: 2 if mode == "no events" else 1]]
    jsonl(
        folder / "rollout-a.jsonl",
        *records,
        codex("compacted", message=NEVER),
        codex("response_item", type="function_call_output", output=NEVER),
    )
    jsonl(
        folder / "rollout-b.jsonl",
        codex("session_meta", id="u", source={"subagent": "review"}),
        *hosts.codex_message("user", NEVER, mode),
    )
    space.run("init", "--add", "codex")
    assert said(space) == [(lines[0], "external", ASKED), (lines[1], "self", AGREED)]


def test_hermes_home_is_a_workspace_as_it_stands(space):
    space.write("memories/MEMORY.md", "Brief notes get read.\n§\nA long answer failed, so\nnow I stay brief.")
    structured = "\0json:" + json.dumps([{"type": "text", "text": AGREED}])
    rows = [("user", ASKED, 0, 1), ("tool", NEVER), ("user", NEVER, 0, 0), ("user", f"[CONTEXT SUMMARY]: {NEVER}")]
    hosts.hermes_session(path := space.root / "state.db", "one", rows)
    hosts.hermes_session(path, "two", [("assistant", structured)], parent="one")
    hosts.hermes_session(path, "job", [("user", NEVER)], source="cron")
    assert {(e["file"], e["line"], e["end_line"]) for e in evidence(space)} == {
        ("state.db#one", 1, 1),
        ("state.db#two", 5, 5),
        ("memories/MEMORY.md", 1, 1),
        ("memories/MEMORY.md", 3, 4),
    }
    assert space.axioms()[BRIEF]["n"] == 3
    with closing(sqlite3.connect(path)) as host:
        host.executescript("UPDATE messages SET compacted = 0 WHERE id = 1")  # the user took the turn back
    assert ASKED not in json.dumps(evidence(space))


def test_only_the_users_own_persona_blocks_count(space, home):
    store = home / ".ai-memory"
    space.write(store / "personality.md", NEVER)
    space.write(store / "blocks/preferences.md", f"- {ASKED}\n- {NEVER}\n- {AGREED} <!-- neon-soul:item 1 -->\n")
    jsonl(store / "events/memory-events.jsonl", {"type": "remember", "item": {"text": NEVER}})
    space.run("init", "--add", "persona")
    assert said(space) == [(1, "external", ASKED)]


def test_a_soul_repository_gives_its_journal_and_notes(space):
    space.write(".soul-spec.json", '{"spec": "soul-repo", "version": 14}')
    space.write("journal/desk/2026-03-01.md", f"# 2026-03-01 · desk\n\n## 09:30 Mail\n{AGREED}\n")
    space.write("notes/style.md", "# Style\n\nBrief beats long every time.\n")
    space.write("notes/style.incoming.md", NEVER)
    space.write("skills/x/SKILL.md", NEVER)
    assert [(e["file"], e["line"]) for e in evidence(space)] == [
        ("journal/desk/2026-03-01.md", 4),
        ("notes/style.md", 3),
    ]


def test_a_plain_folder_gives_its_notes_but_not_its_instructions(space):
    (space.root / "memory").rmdir()
    for name, text in {"monday.TXT": ASKED, "old/été 日記.MD": AGREED, "README.md": NEVER, "AGENTS.md": NEVER}.items():
        space.write(name, text)
    assert [e["file"] for e in evidence(space)] == ["monday.TXT", "old/été 日記.MD"]
    assert space.synthesize()["status"] == "unchanged"


def test_a_growing_transcript_is_read_from_where_it_stopped(space, tmp_path):
    path = jsonl(space.root / "sessions/a.jsonl", {"type": "session", "id": "a"}, openclaw("user", ASKED))
    with path.open("a") as file:
        file.write("not json\n" + json.dumps(openclaw("user", "[cron:1 x] Run it.")) + "\n")
    assert "line 3" in space.synthesize()["warnings"][0]
    rest = "".join(
        json.dumps(r) + "\n" for r in (openclaw("assistant", NEVER), openclaw("user", "Still brief, I hope."))
    )
    for part in (rest[:40], rest[40:-1], rest[-1:] + json.dumps(openclaw("assistant", AGREED))):
        with path.open("a") as file:
            file.write(part)
        assert space.synthesize()["warnings"] == []  # so line 3 was not read again
    assert [line for line, _, _ in said(space)] == [2, 6, 7]
    in_steps = space.results()
    assert space.synthesize("--reset")["warnings"]
    assert space.results() == in_steps
    space.edit("sessions/a.jsonl", ASKED, "Please keep it plain for me.")
    assert [line for line, _, _ in said(space)] == [6, 7]


@pytest.mark.slow
def test_transcripts_outside_are_read_once_chosen_and_no_word_of_theirs_is_committed(space, home):
    private = "Keep it brief, my zygote quokka harpsichord marmalade obelisk cannot wait."
    jsonl(home / ".claude/projects/-p/a.jsonl", claude("u", "user", private))
    hosts.hermes_session(home / ".hermes/state.db", "s", [("user", "Such brief xylophone answers please me.")])
    space.note(1, "A brief answer got read at once.")
    answer = space.server.model

    def parroting(prompt):  # a model that would word the principle in the user's own words
        return answer(prompt).replace(BRIEF, private) if prompt.startswith("# Group") else answer(prompt)

    space.server.model = parroting
    assert [(h["name"], h["chosen"]) for h in space.json("init")["hosts"]] == [("claude", False), ("hermes", False)]
    assert "neon-soul init --add claude" in space.run("doctor", *space.model).stdout
    assert "zygote" not in "".join(space.server.prompts)
    ours, theirs = pty.openpty()
    os.write(ours, b"y\ny\nn\nn\n")  # read both hosts, and keep the soul in no further file
    subprocess.run([sys.executable, "-m", "neonsoul", "init"], stdin=theirs, cwd=space.root, check=True, timeout=60)
    space.synthesize()
    assert space.axioms()[BRIEF]["n"] == 3
    space.run("review", "--confirm", space.axioms()[BRIEF]["id"])
    space.synthesize()
    clone = space.clone()
    committed = space.git("log", "--all", "--patch") + space.run("report").stdout
    assert not [word for word in ("zygote", "quokka", "harpsichord", "obelisk", "xylophone") if word in committed]
    assert clone.json("synthesize")["status"] == "unchanged"
    space.run("init", "--remove", "claude", "--remove", "hermes")
    assert not any(e["private"] for e in evidence(space))
    assert "no host" in space.fails("init", "--add", "codex")


def test_the_default_workspace_follows_the_hosts_settings(space, home):
    (home / ".hermes/memories").mkdir(parents=True)
    assert neonsoul.status().workspace == str(home / ".hermes")
    space.write(home / ".openclaw/openclaw.json", f"// mine\n{{agents: {{defaults: {{workspace: '{space.root}',}}}}}}")
    assert neonsoul.status().workspace == str(space.root)


def test_openclaws_folders_follow_its_variables_and_its_settings_come_first(space, home, monkeypatch):
    def found(*folders, **variables):
        for folder in folders:
            (home / folder).mkdir(parents=True)
        for name, value in variables.items():
            monkeypatch.setenv(f"OPENCLAW_{name}", value)
        return os.path.relpath(neonsoul.status().workspace, home)

    assert found("svc/.openclaw/workspace", HOME="~/svc") == "svc/.openclaw/workspace"
    assert found("named", WORKSPACE_DIR=str(home / "named")) == "named"
    space.write(home / "svc/claw.json", "{agents: {entries: {pike: {workspace: '~/set'}}}}")
    assert found("svc/set", CONFIG_PATH="~/claw.json") == "svc/set"


def test_hermes_home_is_that_of_the_active_profile(space, home, monkeypatch):
    for folder in ("", "profiles/work", "profiles/play"):
        (home / ".hermes" / folder / "memories").mkdir(parents=True)
    for active, folder in (("work\n", "profiles/work"), ("default", ""), ("..", ""), ("gone", "")):
        space.write(home / ".hermes/active_profile", active)
        assert neonsoul.status().workspace == str(home / ".hermes" / folder)
    space.write(home / ".hermes/active_profile", "work")
    monkeypatch.setenv("HERMES_HOME", str(home / ".hermes/profiles/play"))
    assert neonsoul.status().workspace == str(home / ".hermes/profiles/play")


def test_openclaws_cold_storage_is_read_as_the_session_that_it_was(space, home):
    agent = home / ".openclaw/agents/main"
    for key, text in (("main", ASKED), ("cron:digest", NEVER), ("hook:1", NEVER), ("chat:group:7", NEVER)):
        hosts.openclaw_session(agent / "agent/openclaw-agent.sqlite", key, [], key=f"agent:main:{key}")
        row = {"seq": 1, "event_json": json.dumps(openclaw("user", text)), "created_at": 1774000000000}
        records = [{"kind": "header", "version": 1, "sessionId": key, "generation": "g"}, {"kind": "event", "row": row}]
        records.append({"kind": "fts", "row": {"text": NEVER, "role": "user"}})
        lines = "".join(f"{json.dumps(record)}\n" for record in records)
        space.write(agent / f"sessions/cold/{len(key)}.jsonl.zst", zstandard.compress(lines.encode()))
    space.run("init", "--add", "openclaw")
    assert said(space) == [(2, "external", ASKED)]
    hosts.openclaw_session(agent / "agent/openclaw-agent.sqlite", "main", [openclaw("user", ASKED)])  # restored
    assert len({e["occasion"] for e in evidence(space)}) == 1


def test_a_session_of_hermes_that_a_tool_began_is_never_read(space):
    path = space.root / "state.db"
    hosts.hermes_session(path, "one", [("user", NEVER), ("assistant", NEVER)], source="tool")
    hosts.hermes_session(path, "two", [("user", NEVER), ("assistant", NEVER)], parent="one")
    hosts.hermes_session(path, "three", [("user", NEVER)], parent="two")
    hosts.hermes_export(space.root / "sessions/all.jsonl", "four", [("user", NEVER)], source="tool")
    hosts.hermes_session(path, "own", [("user", ASKED)])
    assert [quote for *_, quote in said(space)] == [ASKED]


def test_a_links_file_name_draws_hermes_warning_only_where_hermes_is(space, home):
    space.earn_brief()
    for note in list(space.root.glob("memory/*.md")):
        note.rename(note.with_stem(f"{note.stem}-havoc"))
    assert space.synthesize()["warnings"] == []
    (home / ".hermes").mkdir()
    (warning,) = space.synthesize("--force")["warnings"]
    assert "Hermes up to 0.19" in warning
    assert warning.endswith("rename the file that it links to")


def test_doctor_says_what_it_found_and_tries_the_model_with_no_memory(souled):
    souled.write("memory/DREAMS.md", NEVER)
    souled.write("memory/photo.png", b"\x89PNG")
    before, found = souled.files(), souled.json("doctor")
    assert found["found"] == [{"place": "memory", "kind": "note", "sources": 3, "passages": 4, "private": False}]
    assert found["skipped"] == {
        "memory/DREAMS.md": "derived by the host",
        "memory/photo.png": "no reader takes its kind",
    }
    assert found["engine_says"].startswith("answered in")
    assert ("brief" in souled.server.prompts[0], souled.files()) == (False, before)
    souled.write("memory/bad.md", bytes(range(256)))
    souled.server.queued.append(Reply("bad key", 401))
    problems = souled.json("doctor", code=1)["problems"]
    assert ("memory/bad.md" in problems[0], "set its key" in problems[1]) == (True, True)


PLUGIN = """
from neonsoul import Turn

class Chat:
    patterns = ("*.chat",)

    def turns(self, path):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            speaker, text = line.split("> ")
            yield Turn(line=number, speaker=speaker, text=text)
"""


def test_another_package_adds_a_reader_by_an_entry_point(space, tmp_path, monkeypatch, request):
    space.write(tmp_path / "site/chat_reader.py", PLUGIN)
    space.write(tmp_path / "site/chat-1.dist-info/METADATA", "Name: chat\nVersion: 1\n")
    space.write(
        tmp_path / "site/chat-1.dist-info/entry_points.txt",
        "[neonsoul.readers]\nchat = chat_reader:Chat\nlost = nowhere:X\n",
    )
    space.write("memory/a.chat", f"user> {ASKED} My password is hunter22x.\nagent> {AGREED}")
    space.write("memory/b.chat", "robot> beep")
    request.addfinalizer(layout.installed_readers.cache_clear)
    with monkeypatch.context() as installed:
        installed.syspath_prepend(tmp_path / "site")
        layout.installed_readers.cache_clear()
        assert "memory/b.chat was not read (its reader failed" in space.synthesize()["warnings"][0]
        assert said(space) == [(1, "external", f"{ASKED} My password is [redacted]."), (2, "self", AGREED)]
        assert "the reader lost can't be loaded" in space.run("doctor", code=1).stdout
    layout.installed_readers.cache_clear()
    assert "not installed" in space.synthesize()["warnings"][0]
    assert len(said(space)) == 2


@pytest.mark.parametrize(
    ("typed", "own"),
    [
        (f"Stop pasting logs at me.\n{ASKED}", True),
        (f"You got this wrong\n{ASKED}", True),
        (f"Read this carefully:\n{ASKED}", True),
        (f"The <goal> element is unused here. {ASKED}", True),
        (f"What do you think of this: {ASKED}", False),
        (f"{ASKED}\n\nWhat do you make of this?", False),
        (f"I got this email from Bo:\n{ASKED}", False),
        (f"Hello there, friend.\n<goal>{ASKED}", False),
    ],
)
def test_a_correction_is_told_from_a_paste(space, typed, own):
    jsonl(space.root / "sessions/a.jsonl", claude("u1", "user", typed))
    assert any(ASKED in quote for *_, quote in said(space)) == own


def test_openclaws_groups_and_sub_agents_are_known_from_the_index_the_envelope_or_the_saved_note(space):
    index = {"agent:main:chat:group:1": {"sessionId": "a"}, "agent:main:x": {"sessionId": "b", "spawnedBy": "y"}}
    space.write("sessions/sessions.json", json.dumps(index))
    envelope = 'Conversation info (untrusted metadata):\n```json\n{"is_group_chat": %s, "note": "brief"}\n```\n\n'
    for name, text in (("a", NEVER), ("b", NEVER), ("c", envelope % "true" + NEVER)):
        jsonl(space.root / f"sessions/{name}.jsonl", openclaw("user", text))
    head = "# Session: 2026-03-20\n\n- **Session Key**: agent:main:%s\n- **Session ID**: d\n\n"
    space.write("memory/group.md", head % "chat:group:1" + f"user: {NEVER}\n")
    space.write(
        "memory/own.md", head % "main" + f"user: {envelope % 'false'}{ASKED}\nuser: Thoughts on this:\n{NEVER}\n"
    )
    assert said(space) == [(11, "external", ASKED)]


def test_a_damaged_row_costs_only_itself(space):
    path = hosts.openclaw_session(
        space.root / "openclaw-agent.sqlite", "s", [openclaw("user", "x " * 900), openclaw("user", ASKED)]
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE transcript_events SET event_zstd = x'28b52ffdffffffff' WHERE seq = 0")
    assert said(space) == [(1, "external", ASKED)]


def test_a_chosen_place_may_come_later_or_be_away_and_removing_it_takes_its_archive_too(space, home):
    (home / ".codex/sessions").mkdir(parents=True)
    space.write(home / "notes/2026-03-01.md", AGREED)
    assert f"Reads {home}/notes" in space.run("init", "--add", "codex", "--add", home / "notes").stdout
    later = jsonl(home / ".codex/archived_sessions/a.jsonl", *hosts.codex_message("user", ASKED, "legacy"))
    assert len(evidence(space)) == 2
    later.unlink()
    (home / "notes").rename(home / "unmounted")
    assert len(evidence(space)) == 2
    (inner := home / ".codex/sessions/2026").mkdir()
    assert "read whole" in space.fails("init", "--remove", inner)
    space.run("init", "--remove", home / ".codex", "--remove", home / "notes")
    assert evidence(space) == []
