"""Bodies and a soul repository as each version of the body's state left them.

In both samples `nas` has edited a note, `herm` has room for only some entries, and `desk` has synced while offline: it
changed an entry, edited a note, deleted another, and wrote a password into a third.
"""

import itertools
import json
import shutil

import pytest

from neonsoul.store import homes
from tests.conftest import REPOSITORY, Space
from tests.support.bodies import git, settle, text

ENTRIES = [
    "Never: Push to main.",
    "Never: Skip the tests.",
    "People: Ana\n- keeps bees\n- likes tea",
    "People: | Day | Task |\n|---|---|\n| Mon | Paper |",
    "Toner is upstairs.",
]


def restored(remote, version):
    sample, bodies = REPOSITORY / f"fixtures/released/sync-{version}", {}
    git(remote.path, "fetch", sample / "machine/soul.bundle", "main:main")
    for name in ("desk", "nas", "herm"):
        bodies[name] = Space(shutil.copytree(sample / name, remote.folder / name), remote.server)
        (folder := homes.sync_folder(bodies[name].root)).mkdir(parents=True)
        git(folder, "clone", "--mirror", sample / f"machine/{name}.bundle", "clone.git")
        state = (sample / f"machine/{name}.json").read_text()
        assert json.loads(state)["version"] == version
        (folder / "body.json").write_text(state.replace("/TOP", str(remote.folder)))
    return bodies


def entries(remote):
    return sorted(remote.read("memories/MEMORY.md").strip().split("\n§\n"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "order"),
    [
        (1, ("desk", "nas", "herm")),
        (1, ("herm", "nas", "desk")),
        (2, ("desk", "nas", "herm")),
        (3, ("desk", "nas", "herm")),
    ],
)
def test_no_entry_or_offline_edit_is_lost_or_doubled(remote, version, order):
    bodies = restored(remote, version)
    before, structured = entries(remote), text(bodies["desk"], "MEMORY.md")
    assert bodies["desk"].json("sync status")["unpushed"]
    for name in itertools.takewhile(lambda name: name != "desk", order):
        bodies[name].run("sync")
        assert entries(remote) == before
    assert list(bodies["desk"].json("sync")["skipped"]) == ["memory/notes/db.md"]
    assert entries(remote) == ENTRIES
    settle(*(bodies[name] for name in order))
    assert entries(remote) == ENTRIES
    for body in (bodies["desk"], bodies["nas"]):
        assert text(body, "MEMORY.md") == structured
        assert text(body, "memory/notes/shop.md") == "Opens at ten.\n\nShut on Mondays.\n"
    assert not [*remote.folder.rglob("old.md"), *remote.folder.rglob("*.incoming*")]
    assert "Tiger99x" not in remote.history()


@pytest.mark.slow
def test_an_edit_to_a_flat_list_from_before_the_upgrade_lands_in_the_structure(remote):
    desk, nas, _ = restored(remote, 1).values()
    nas.run("sync")
    nas.write("MEMORY.md", text(nas, "MEMORY.md").replace("- Never: Push to main.\n", "") + "- Paper is low.\n")
    settle(desk, nas)
    assert entries(remote) == sorted([*ENTRIES[1:], "Paper is low."])
    assert text(desk, "MEMORY.md") == text(nas, "MEMORY.md")
