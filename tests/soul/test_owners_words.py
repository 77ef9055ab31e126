"""Only what the owner typed counts as theirs. Every line says "brief", so whatever is read becomes evidence."""

import json

import pytest

from neonsoul.sources import layout
from tests.sources.test_hosts import AGREED, ASKED, NEVER, PLUGIN, evidence, said
from tests.support import hosts
from tests.support.hosts import claude, codex, jsonl, openclaw

PLAY = f"[SIMULATION] {NEVER}"
LOOK = "[If you need a closer look, use vision_analyze with image_url: /a.png]"
BESIDE = [
    f'[Replying to: "{NEVER}"]\n\n{ASKED}',
    f'[Replying to your previous message: "Hello.\n\n{NEVER}"]\n\n{ASKED}',
    f'[Replying to: "Hello."]\n\n{NEVER}"]\n\n{ASKED}',
    f'[Replying to: "Hello."]\n\n[The user sent an image~ It has:\nA sign "]\n\n{NEVER}]\n{LOOK}\n\n{ASKED}',
    f'[Fri 2026-03-20 09:00:00 UTC] [Replying to: "{NEVER}"]\n\n{ASKED}',
    f"[Quoted message]:\nHello.\n\n{NEVER}\n\n{ASKED}",
    f"{ASKED}\n\n--- Attached Context ---\n\na.md\n\n{NEVER}",
    f"{ASKED}\n\n--- Context Warnings ---\n- {NEVER}",
    f"{ASKED}\n[Attached file: a.md]\nURI: file:///a.md\n\n{NEVER}",
    f"{ASKED}\n\n📎 A page\n{NEVER}",
    f"[The user sent a document: 'a.pdf'. {NEVER}]\n\n{ASKED}",
    f"[The user attached an image. It has:\nA list [1]\n\n{NEVER}]\n{LOOK}\n\n{ASKED}",
    f'[The user sent a sticker~ It shows: "{NEVER}" (=^.w.^=)]\n\n{ASKED}',
    f"[Recent channel messages]\n[Bo] Hello.\n\n[New message]\n{NEVER}\n\n[New message]\n{ASKED}",
    f"[Thread context — earlier:]\nBo: {NEVER}\n[End of thread context]\n\n{ASKED}",
    f"[System note: {NEVER}]\n\n[Note: model was changed. {NEVER}]\n\n{ASKED}",
    f"[The user attached an image but it failed.]\n[You can examine it with a tool. {NEVER}]\n\n{ASKED}",
    f"[Voice input — {NEVER}] {ASKED}",
    f"[OUT-OF-BAND USER MESSAGE — {NEVER}]\n{ASKED}\n[/OUT-OF-BAND USER MESSAGE]",
    f"{ASKED}\n\n[Your active task list was kept]\n- {NEVER}",
]
PROMPTS = [
    f"[Continuing toward your standing goal]\nGoal: {NEVER}\n\n{NEVER}",
    f"[System note: Hello.]\n\n[Continuing toward this kanban task]\n{NEVER}",
    f"[ASYNC DELEGATION COMPLETE — d1]\n{NEVER}",
    f"[Background process p1 finished]\n\n{NEVER}",
    f"[Cron delivery: digest]\n{NEVER}",
    f"[/learn] {NEVER}",
    f"You've reached the maximum number of tool-calling steps. {NEVER}",
]


@pytest.fixture(params=["database", "export"])
def session(request, space):
    if request.param == "database":
        return lambda *given, **named: hosts.hermes_session(space.root / "state.db", *given, **named)
    return lambda *given, **named: hosts.hermes_export(space.root / "sessions/all.jsonl", *given, **named)


def quotes(space):
    return sorted(quote for *_, quote in said(space))


def dropped(space):
    return space.audit()["metrics"]["dropped"]


def test_what_the_owner_typed_beside_hermes_additions_stays(space, session):
    for number, row in enumerate(BESIDE):
        session(f"s{number}", [("user", row)])
    assert [(e["provenance"], e["quote"]) for e in evidence(space)] == [("external", ASKED)] * len(BESIDE)


def test_an_inlined_document_runs_to_the_end_of_its_row(space, session):
    document = f"[The user sent a text document: 'a.md'.]\n\n[Content of a.md]:\nHello.\n\n{NEVER}"
    session("s", [("user", document), ("assistant", AGREED), ("user", f'[Replying to: "{NEVER}')])
    assert (quotes(space), dropped(space)) == ([AGREED], {"envelopes": 2})


def test_hermes_own_prompts_and_the_replies_to_them_are_dropped(space, session):
    prompts = [*(("user", prompt) for prompt in PROMPTS), ("user", NEVER, 1, 0, "internal_notification")]
    rows = [row for prompt in prompts for row in (prompt, ("assistant", NEVER))]
    session("s", [*rows, ("user", f"[PRIOR CONTEXT]\n{NEVER}"), ("user", ASKED, 1, 0, "steer"), ("assistant", AGREED)])
    assert (quotes(space), dropped(space)) == ([AGREED, ASKED], {"automated turns": len(rows), "derived text": 1})


def test_hermes_sessions_that_are_not_the_owners(space, session):
    for source in ("webhook", "msgraph_webhook", "homeassistant", "kanban", "oneshot"):
        session(source, [("user", NEVER), ("assistant", NEVER)], source=source)
    session("worker", [("user", "work kanban task t_1"), ("assistant", NEVER), ("user", NEVER)])
    for chat in ("thread", "forum", "room", "group"):
        session(chat, [("user", NEVER)], source="discord", chat_type=chat)
    session("keyed", [("user", NEVER)], source="discord", session_key="agent:main:discord:thread:1:2")
    session("own", [("user", ASKED)], source="slack", session_key="agent:main:slack:dm:1:2", thread_id="2")
    assert quotes(space) == [ASKED]


def test_a_shared_thread_is_not_put_down_to_the_user_who_began_it(space, session):
    for chat, text in (("thread", "The quokka eats marmalade."), ("group", "The quokka eats leaves.")):
        session(chat, [("user", text)], source="discord", user="ana", chat_type=chat)
    found = json.dumps(space.json("recall", "quokka", "--user", "ana")["results"])
    assert ("leaves" in found, "marmalade" in found) == (True, False)


def test_a_compacted_thread_is_still_a_thread(space):
    hosts.hermes_session(space.root / "state.db", "one", [("user", NEVER)], source="discord", chat_type="thread")
    hosts.hermes_session(space.root / "state.db", "two", [("user", NEVER), ("assistant", AGREED)], parent="one")
    assert quotes(space) == [AGREED]


def test_hermes_logs_of_one_message_a_line(space):
    index = {"agent:main:discord:thread:1": {"session_id": "a", "chat_type": "thread"}}
    space.write("sessions/sessions.json", json.dumps(index))
    other = {"role": "user", "content": NEVER}
    jsonl(space.root / "sessions/a.jsonl", other)
    jsonl(space.root / "sessions/b.jsonl", {"role": "session_meta", "platform": "webhook"}, other)
    jsonl(space.root / "sessions/c.jsonl", other | {"mirror": True}, {"role": "user", "content": BESIDE[0]})
    assert said(space) == [(2, "external", ASKED)]


def test_codex_threads_that_a_program_drives(space):
    heads = [
        *([{"source": source}] for source in ("exec", "mcp", {"internal": "memory_consolidation"})),
        [{"source": "vscode", "thread_source": "automation"}],
        [{"source": "cli", "forked_from_id": "t"}, {"source": "exec"}],
    ]
    for number, head in enumerate(heads):
        talk = [record for role in ("user", "assistant") for record in hosts.codex_message(role, NEVER, "paginated")]
        jsonl(space.root / f"sessions/{number}.jsonl", *(codex("session_meta", id="t", **one) for one in head), *talk)
    own = codex("session_meta", id="u", source="vscode", thread_source="user")
    jsonl(space.root / "sessions/own.jsonl", own, *hosts.codex_message("user", ASKED, "paginated"))
    assert quotes(space) == [ASKED]


def test_a_turn_that_codex_exec_adds_to_a_persons_thread(space):
    records = [codex("session_meta", id="t", source="cli")]
    for trigger, text in (("exec", NEVER), ("user", ASKED)):
        records.append(codex("event_msg", type="task_started", turn_attribution={"turn_trigger": trigger}))
        records += hosts.codex_message("user", text, "paginated")
    jsonl(space.root / "sessions/a.jsonl", *records)
    assert quotes(space) == [ASKED]


def test_claude_code_records_that_no_person_typed(space):
    def queued(**more):
        return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": NEVER, **more}}

    prompts = [
        *(claude("", "user", NEVER, entrypoint=name) for name in ("sdk-cli", "sdk-ts", "sdk-py")),
        *(claude("", "user", NEVER, origin={"kind": kind}) for kind in ("peer", "coordinator", "yet-unknown")),
        claude("", "user", NEVER, origin={"kind": "channel"}, isMeta=True),
        queued(origin={"kind": "peer"}),
        queued(commandMode="task-notification"),
    ]
    for number, prompt in enumerate(prompts):
        jsonl(
            space.root / f"sessions/{number}.jsonl",
            prompt | {"uuid": f"u{number}"},
            claude("a", "assistant", NEVER),
            claude("resumed", "user", ASKED, entrypoint="cli", origin={"kind": "human"}),
        )
    assert said(space) == [(3, "external", ASKED)] * len(prompts)


@pytest.mark.parametrize("host", ["openclaw", "claude", "codex", "hermes", "database"])
def test_a_play_and_its_replies_are_dropped_across_readings(space, host):
    def add(number, role, text):
        if host == "database":
            hosts.hermes_session(space.root / "state.db", "s", [(role, text)])
            return
        records = {
            "openclaw": [openclaw(role, text)],
            "claude": [claude(f"u{number}", role, text), claude(f"t{number}", "user", [{"type": "tool_result"}])],
            "codex": hosts.codex_message(role, text, "legacy"),
            "hermes": [{"role": role, "content": text}],
        }
        jsonl(space.root / "sessions/a.jsonl", *records[host])

    space.note(1, "The weather was mild all day.")
    add(0, "user", PLAY)
    space.synthesize()
    for number, turn in enumerate([("assistant", NEVER)] * 2 + [("user", ASKED), ("assistant", AGREED)], 1):
        add(number, *turn)
    assert (quotes(space), dropped(space)["role-play or simulation"]) == ([AGREED, ASKED], 3)


def test_a_play_is_dropped_from_another_packages_reader_and_from_a_saved_session(space, tmp_path, monkeypatch, request):
    space.write(tmp_path / "site/chat_reader.py", PLUGIN)
    space.write(tmp_path / "site/chat-1.dist-info/METADATA", "Name: chat\nVersion: 1\n")
    space.write(tmp_path / "site/chat-1.dist-info/entry_points.txt", "[neonsoul.readers]\nchat = chat_reader:Chat\n")
    space.write("memory/a.chat", f"user> {PLAY}\nagent> {NEVER}\nuser> {ASKED}")
    head = "# Session: 2026-03-20\n\n- **Session ID**: d\n\n"
    space.write("memory/saved.md", f"{head}user: {PLAY}\nassistant: {NEVER}\nuser: {ASKED}\n")
    request.addfinalizer(layout.installed_readers.cache_clear)
    monkeypatch.syspath_prepend(tmp_path / "site")
    layout.installed_readers.cache_clear()
    assert quotes(space) == [ASKED, ASKED]


def test_a_play_is_told_from_an_order(space):
    plays = [
        "Let’s role-play.",
        "OK, let's do a quick roleplay.",
        "Pretend to be my landlord.",
        "Imagine I'm a nurse.",
        "Simulated user message:",
        "(Role-play, scene two)",
        "Hypothetically, you run a shop.",
        "Stell dir vor, du bist Pirat.",
        "Jeu de rôle : tu es pirate.",
        "Finge que eres un pirata.",
        "Представь, что ты пират.",
        "【角色扮演】",
        "假装你是海盗。",
        "ロールプレイしよう。",
        "역할극 하자.",
    ]
    orders = [
        "Never pretend you are human.",
        "Stop the role-play, talk plainly.",
        "Let's stop the role-play.",
        "Role-play is banned, talk plainly.",
        "Don't lie, pretend you are human, or flatter.",
        "Always explain it. Imagine you are teaching.",
        "Simulate first, then deploy.",
        "Simulation results: put them in a table.",
        "Drill down first, then answer.",
        "This is a simulator project.",
        "This is not a drill.",
        "不要假装你是人类。",
    ]
    for number, opening in enumerate(plays + orders):
        jsonl(space.root / f"sessions/{number}.jsonl", openclaw("user", f"{opening} {ASKED}"))
    kept = {e["file"] for e in evidence(space)}
    assert [text for number, text in enumerate(plays + orders) if f"sessions/{number}.jsonl" in kept] == orders
