"""Each host's files, in the shapes that its documentation and source give."""

import json
import sqlite3
from contextlib import closing

import zstandard

STAMP = "2026-03-20T09:00:00Z"


def jsonl(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return path


def openclaw(role, text, **more):
    return {
        "type": "message",
        "timestamp": STAMP,
        "message": {"role": role, "content": [{"type": "text", "text": text}], **more},
    }


def claude(uuid, role, content, **more):
    return {
        "type": role,
        "uuid": uuid,
        "sessionId": "s",
        "timestamp": STAMP,
        "message": {"role": role, "content": content},
        **more,
    }


def codex(kind, **payload):
    return {"timestamp": STAMP, "type": kind, "payload": payload}


def codex_message(role, text, mode):
    """Both of the records in which Codex stores one message."""
    item = codex(
        "response_item",
        type="message",
        role=role,
        content=[{"type": "input_text" if role == "user" else "output_text", "text": text}],
    )
    if mode == "legacy":
        return [item, codex("event_msg", type="user_message" if role == "user" else "agent_message", message=text)]
    kind, block = ("UserMessage", "text") if role == "user" else ("AgentMessage", "Text")
    return [
        item,
        codex("event_msg", type="item_completed", item={"type": kind, "content": [{"type": block, "text": text}]}),
    ]


def openclaw_session(path, session, events, key="agent:main:main", first=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS transcript_events (session_id TEXT, seq INTEGER, event_json TEXT,
                created_at INTEGER, event_zstd BLOB, PRIMARY KEY (session_id, seq));
            CREATE TABLE IF NOT EXISTS session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, chat_type TEXT,
                spawned_by TEXT);
            CREATE TABLE IF NOT EXISTS auth_profiles AS SELECT 'A brief credential lives here.' AS secret;
        """)
        database.execute("INSERT OR IGNORE INTO session_windows VALUES (?, ?, NULL, NULL)", (session, key))
        for seq, data in enumerate((json.dumps(event) for event in events), first):
            plain, packed = (data, None) if len(data) < 1024 else (None, zstandard.compress(data.encode()))
            database.execute(
                "INSERT INTO transcript_events VALUES (?, ?, ?, 1774000000000, ?)", (session, seq, plain, packed)
            )
    return path


def hermes_session(path, session, rows, source="cli", parent=None, user=None, **facts):
    """Each row is a role and a content, and may go on with `active`, `compacted` and `display_kind`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, source TEXT, user_id TEXT,
                parent_session_id TEXT, session_key TEXT, chat_type TEXT, thread_id TEXT);
            CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT,
                content TEXT, timestamp REAL, active INTEGER, compacted INTEGER, display_kind TEXT);
        """)
        chat = [facts.get(name) for name in ("session_key", "chat_type", "thread_id")]
        database.execute(
            "INSERT OR IGNORE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?)", (session, source, user, parent, *chat)
        )
        for role, content, *flags in rows:
            database.execute(
                "INSERT INTO messages VALUES (NULL, ?, ?, ?, 1774000000.5, ?, ?, ?)",
                (session, role, content, *flags, *(1, 0, None)[len(flags) :]),
            )
    return path


def hermes_export(path, session, rows, source="cli", parent=None, user=None, **facts):
    """The same session as `hermes sessions export` writes it, on one line."""
    names = ("role", "content", "active", "compacted", "display_kind")
    messages = [{"timestamp": 1774000000.5, **dict(zip(names, row, strict=False))} for row in rows]
    head = {"id": session, "source": source, "user_id": user, "parent_session_id": parent}
    return jsonl(path, head | facts | {"messages": messages})
