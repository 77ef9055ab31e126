"""Soul sync with real git: joining, mapping, conflicts, perception and history."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neonsoul.sync import entries, merging, spec
from tests.support.bodies import Remote, git, settle, text

PHONE = {"id": "3f2b8c1e-5a47-4d09-9b6e-1c2d3e4f5a6b", "name": "wren", "displayName": "Wren"}


@pytest.mark.slow
def test_the_first_body_sends_its_memory_and_nothing_else(remote):
    files = {"IDENTITY.md": "- Name: Wren", "SOUL.md": "Be kind.\n", "MEMORY.md": "# Memory\n\n- See § 4.\n- Tea.\n"}
    files |= {
        "memory/2026-03-01.md": "- A day.\r\n",
        "memory/what: why?.md": "Odd name.",
        "memory/.env": "KEY=unshared",
    }
    files |= {"memory/2026-03-02-0900.md": "# Session: x\n- **Session ID**: 1\nuser: unshared"}
    files |= {".gitignore": "memory/private.md", "memory/private.md": "unshared", "id_ed25519": "unshared"}
    desk = remote.body("desk", files, join=False)
    desk.transcript("main", ("user", "An unshared turn of talk."))
    desk.commit()
    desk.run("recall", "tea")
    joined = remote.join(desk)
    assert joined["public_key"].startswith("ssh-ed25519 ")
    assert "can't be checked" in joined["warnings"][0]
    assert set(joined["skipped"]) == {"memory/private.md", "memory/2026-03-02-0900.md"}
    assert set(remote.files()) == {
        *(".soul-spec.json", ".gitattributes", ".gitignore", "README.md", "agent.json", "SOUL.md", "bodies/desk.json"),
        *("memories/MEMORY.md", "memories/USER.md", "journal/desk/2026-03-01.md", "notes/what- why-.md"),
        "markdown/MEMORY.md",
    }
    assert (remote.read("memories/MEMORY.md"), remote.read("journal/desk/2026-03-01.md")) == (
        "See Sec. 4.\n§\nTea.\n",
        "- A day.\n",
    )
    assert json.loads(remote.read("bodies/desk.json"))["framework"] == "openclaw"
    assert git(remote.path, "log", "-1", "--format=%an %ae %s") == "Wren (desk) wren@desk.local Check in (desk)\n"
    assert "unshared" not in remote.history()
    assert not any(b"PRIVATE KEY" in data for data in desk.files().values())
    assert desk.json("sync") | {"skipped": {}} == {
        "status": "synced",
        "body": "desk",
        "pulled": {},
        "pushed": False,
        "changed": 0,
        "deleted": 0,
        "files": [],
        "skipped": {},
        "warnings": [],
    }
    assert text(desk, "MEMORY.md") == files["MEMORY.md"]
    remote.join(desk, "--include-private")
    assert "notes/private.md" in remote.files()


def test_a_joining_body_becomes_the_repositorys_agent(remote):
    remote.push(
        {
            "agent.json": json.dumps(PHONE),
            "SOUL.md": "# Wren\n\nCurious.\n",
            "memories/MEMORY.md": "Theirs.\n",
            "extra/x.txt": "left alone",
        }
    )
    desk = remote.body("desk", {"SOUL.md": "My earlier self.\n", "MEMORY.md": "- Ours.\n"})
    assert (text(desk, "SOUL.md"), text(desk, "MEMORY.md")) == ("# Wren\n\nCurious.\n", "- Ours.\n- Theirs.\n")
    assert json.loads(text(desk, "agent.json")) == json.loads(remote.read("agent.json")) == PHONE
    assert text(desk, "SOUL.incoming.md") == "My earlier self.\n"
    assert len(git(remote.path, "rev-list", "--max-parents=0", "main").split()) == 1
    assert remote.read("extra/x.txt") == "left alone"
    git(remote.path, "fsck", "--strict")


def test_the_wrong_repository_is_refused_and_nothing_moves(remote, tmp_path):
    desk = remote.body("desk", {"MEMORY.md": "- Ours.\n"})
    for name, files, cause in (
        ("agent", {"agent.json": json.dumps(PHONE), "memories/MEMORY.md": "Theirs."}, "another agent, Wren"),
        ("code", {"main.py": ""}, "no soul repository"),
    ):
        (tmp_path / name).mkdir()
        (other := Remote(tmp_path / name, remote.server)).push(files)
        assert cause in desk.fails("sync init", other.path, "--body", "desk")
        assert (set(other.files()), text(desk, "MEMORY.md")) == (set(files), "- Ours.\n")
    assert desk.json("sync status")["remote"] == str(remote.path)
    assert desk.json("sync")["status"] == "synced"


def test_a_name_that_is_taken_needs_take_over(remote):
    remote.body("desk")
    twin = remote.body("twin", join=False)
    assert "another body is called desk" in twin.fails("sync init", remote.path, "--body", "desk")
    assert "not connected" in twin.fails("sync")
    twin.run("sync init", remote.path, "--body", "desk", "--take-over")


@pytest.mark.parametrize(
    "address",
    [
        "https://forge.invalid/a/b.git",
        "git://forge.invalid/b",
        "ext::sh -c id",
        "-oProxyCommand=id:x",
        "/tmp/local.git",
        "ssh://-x/y",
    ],
)
def test_only_an_ssh_address_is_taken(space, address):
    assert "no SSH address" in space.fails("sync init", "--body", "desk", "--", address)


@pytest.mark.parametrize("status", [200, 401])
def test_a_public_repository_is_refused(remote, status):
    class Forge(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", "application/x-git-upload-pack-advertisement")
            self.end_headers()

    desk = remote.body("desk", join=False)
    with HTTPServer(("127.0.0.1", 0), Forge) as forge:
        threading.Thread(target=forge.handle_request).start()
        flags = ("--body", "desk", "--web-url", f"http://127.0.0.1:{forge.server_port}/wren.soul.git")
        said = desk.run("sync init", remote.path, *flags, code=int(status == 200)).stderr
    assert ("make it private" in said, "can't be checked" in said) == (status == 200, False)
    assert bool(git(remote.path, "branch")) == (status == 401)


@pytest.mark.slow
def test_every_layout_maps_to_the_others(remote, tmp_path):
    desk = remote.body(
        "desk", {"USER.md": "# Ana\n\n- **Pronouns:**\n\nShe keeps bees.\n", "memory/2026-03-01.md": "A day.\n"}
    )
    herm = remote.body("herm", {"memories/USER.md": "Prefers tea,\nnever coffee."}, layout="hermes")
    plain = remote.body("plain", {"ideas.md": "An idea.\n"}, layout="plain")
    coder = remote.body("coder", layout="persona")
    coder.run("remember", "I am colour-blind.")
    coder.run("remember", "We chose SQS.", "--project", tmp_path)
    laptop = remote.body("laptop", layout="persona")
    settle(coder, desk, herm, plain, laptop)
    assert [body.json("sync status")["layout"] for body in (desk, herm, plain, coder)] == [
        "openclaw",
        "hermes",
        "plain",
        "persona",
    ]
    assert text(desk, "USER.md").endswith("bees.\n\n- Prefers tea,\n  never coffee.\n- I am colour-blind.\n")
    assert text(herm, "memories/USER.md") == "Prefers tea,\nnever coffee.\n§\nShe keeps bees.\n§\nI am colour-blind."
    assert text(herm, "journal/desk/2026-03-01.md") == "A day.\n"
    assert text(desk, "memory/notes/ideas.md") == text(herm, "notes/ideas.md") == "An idea.\n"
    here, elsewhere = (laptop.run("persona show", "--project", folder).stdout for folder in (tmp_path, desk.root))
    assert ("Decisions:\n- We chose SQS." in here, "SQS" in elsewhere, "keeps bees" in elsewhere) == (True, False, True)
    desk.edit("memory/notes/ideas.md", "An", "A better")
    desk.edit("USER.md", "- I am colour-blind.\n", "")
    settle(desk, plain, coder)
    assert text(plain, "ideas.md") == "A better idea.\n"
    assert "colour-blind" not in text(coder, "blocks/user-profile.md")
    assert not any(body.json("sync")["pushed"] for body in (desk, herm, plain, coder, laptop))


@pytest.mark.slow
def test_an_entry_that_a_host_merely_lacks_is_not_deleted(remote):
    desk = remote.body("desk", {"MEMORY.md": "- The first long entry.\n- The second long entry.\n"})
    herm = remote.body("herm", {"config.yaml": "memory:\n  memory_char_limit: 30\n"}, layout="hermes")
    assert text(herm, "memories/MEMORY.md") == "The second long entry."
    herm.write("memories/MEMORY.md", "")
    (desk.root / "MEMORY.md").unlink()
    settle(herm, desk)
    assert (text(herm, "memories/MEMORY.md"), text(desk, "MEMORY.md")) == (
        "The first long entry.",
        "- The first long entry.\n",
    )


@pytest.mark.slow
def test_conflicting_edits_end_the_same_on_both_bodies(remote):
    desk = remote.body(
        "desk",
        {
            "MEMORY.md": "- One.\n- Two.\n",
            "SOUL.md": "Old.\n",
            "memory/notes/a.md": "Old.\n",
            "memory/notes/b.md": "Old.\n",
        },
    )
    nas = remote.body("nas")
    agent = json.loads(text(desk, "agent.json"))
    for body, memory, fields in (
        (desk, "- Two.\n- Desk.\n", {"color": "#000000", "pronouns": "it"}),
        (nas, "- One.\n- Two.\n- Nas.\n", {"color": "#FFFFFF"}),
    ):
        body.write("MEMORY.md", memory)
        body.write("agent.json", json.dumps(agent | fields))
        for name in ("SOUL.md", "memory/notes/a.md"):
            body.write(name, f"From {body.root.name}.\n")
    os.utime(desk.root / "SOUL.md", (1, 1))
    os.utime(nas.root / "memory/notes/a.md", (1, 1))  # it is committed later, but was written earlier
    (desk.root / "memory/notes/b.md").unlink()
    nas.write("memory/notes/b.md", "Still wanted.\n")
    settle(desk, nas)
    for body in (desk, nas):
        assert sorted(text(body, "MEMORY.md").splitlines()) == ["- Desk.", "- Nas.", "- Two."]
        assert json.loads(text(body, "agent.json")) == agent | {"color": "#FFFFFF", "pronouns": "it"}
        assert [text(body, name) for name in ("SOUL.md", "memory/notes/a.md", "memory/notes/b.md")] == [
            "From nas.\n",
            "From desk.\n",
            "Still wanted.\n",
        ]
    assert "+From desk.\n" in git(remote.path, "log", "-p", "--full-history", "main", "--", "SOUL.md")
    assert "<<<<" not in remote.history()


def test_a_changed_id_is_refused(remote):
    desk = remote.body("desk")
    agent = json.loads(text(desk, "agent.json"))
    desk.write("agent.json", json.dumps(agent | {"id": PHONE["id"]}))
    assert f"put {agent['id']} back" in desk.fails("sync")


def test_offline_work_is_pushed_later(remote):
    desk = remote.body("desk")
    remote.go_offline()
    desk.write("MEMORY.md", "- Offline.\n")
    assert desk.json("sync")["status"] == "offline"
    assert desk.json("sync status")["unpushed"]
    remote.come_back()
    desk.run("sync identity", "displayName", "Wren <3")
    assert (remote.read("memories/MEMORY.md"), json.loads(remote.read("agent.json"))["displayName"]) == (
        "Offline.\n",
        "Wren <3",
    )


def test_nothing_from_the_repository_lands_outside_its_place(remote, tmp_path):
    desk = remote.body("desk", {"top.md": "Mine."}, layout="plain")
    (tmp_path / "outside").mkdir()
    (desk.root / "journal").symlink_to(tmp_path / "outside")
    remote.push(
        {"notes/AGENTS.md": "x", "notes/.hidden.md": "x", "notes/run.sh": "x", "journal/phone/2026-03-01.md": "x"}
    )
    assert desk.json("sync")["files"] == ["notes/AGENTS.md"]
    (tmp_path / "phone/notes/link.md").symlink_to("../agent.json")
    remote.push({})
    assert "symbolic link" in desk.fails("sync")


@pytest.mark.slow
def test_hooks_sync_in_the_background_and_tell_the_agent_at_the_next_prompt(remote, persona):
    desk = remote.body("desk")
    persona.run("sync init", remote.path, "--body", "coder")
    for memory in ("- Bees swarm in May.\n", "- Bees swarm in June.\n"):
        desk.write("MEMORY.md", memory)
        desk.run("sync")
    assert "June" not in persona.hook("session-start")
    persona.settle()
    told = persona.hook("prompt", prompt="Hello")
    assert all(part in told for part in ("soul sync: 2 changes from desk", "curiosity +0.10, longing +0.06", "June"))
    assert persona.hook("prompt", prompt="Hello") == ""
    assert "Soul sync (perception)" in persona.context()
    assert persona.json("graph traits")["after_sync"] == {
        "curiosity": 0.1,
        "longing": 0.06,
    }  # with what it found on joining
    persona.consolidate()
    persona.hook("prompt", prompt="We chose SQS for good.")
    persona.hook("session-end")
    persona.settle()
    assert "+decision: We chose SQS for good." in remote.history()


@pytest.mark.slow
def test_a_commit_from_the_log_is_reverted_on_every_body(remote):
    desk, nas = remote.body("desk", {"MEMORY.md": "- Kept.\n"}), remote.body("nas")
    remote.push({"memories/MEMORY.md": "Wrong.\n"})
    nas.write("MEMORY.md", "- Kept.\n- Later.\n")
    settle(nas, desk)
    (wrong,) = [commit for commit in desk.json("sync log")["commits"] if commit["body"] == "phone"]
    assert "-Kept.\n+Wrong." in wrong["diff"]
    assert f"{wrong['commit'][:8]}  {wrong['time']}  phone" in desk.run("sync log").stdout
    desk.run("sync revert", wrong["commit"][:7])
    nas.run("sync")
    assert sorted(text(nas, "MEMORY.md").splitlines()) == ["- Kept.", "- Later."]
    (page,) = nas.root.glob("memory/bodies/desk/*.md")
    assert "Someone reverted a memory change" in page.read_text()
    assert wrong["commit"] in remote.history()
    assert "is left to revert" in desk.fails("sync revert", wrong["commit"])
    assert "no commit" in desk.fails("sync revert", "HEAD")


def test_a_body_that_has_left_no_longer_syncs(remote):
    desk = remote.body("desk")
    desk.run("sync leave")
    assert "not connected" in desk.fails("sync")


ENTRIES = st.lists(st.text("ab #-`§\n\t<!>*", min_size=1, max_size=12), max_size=5)


@given(ENTRIES, ENTRIES)
def test_any_entries_come_back_from_a_hosts_file(first, second):
    file, plain = "# Memory\n", ""
    for listed in (first, first[1:] + second):
        wanted = merging.entries_of(merging.join_entries(listed))
        file, plain = entries.markdown_with(file, wanted), entries.list_with(plain, wanted, None)
        assert set(map(merging.key_of, entries.markdown_entries(file))) == set(wanted)
        assert set(map(merging.key_of, entries.list_entries(plain))) == set(wanted)


@pytest.mark.slow
@given(
    st.lists(
        st.text(min_size=1, max_size=80).filter(lambda part: "/" not in part) | st.just("con"), min_size=1, max_size=7
    )
)
def test_any_notes_name_becomes_portable(parts):
    name = spec.portable("/".join(parts))
    assert spec.is_portable(name)
    assert name.endswith(".md")
    assert name.count("/") < 4
    assert max(map(len, name.split("/"))) <= 60
