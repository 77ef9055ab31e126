"""A host is its profile."""

import subprocess
import sys

import pytest

from neonsoul.core.settings import Settings
from neonsoul.sources.hosts import HOSTS, find_hosts
from neonsoul.sources.hosts.profile import HostProfile
from neonsoul.sources.read import passages_of
from neonsoul.sources.source import Source, SourceKind
from neonsoul.store.settings_files import load_consent
from neonsoul.store.workspace import Workspace
from tests.support.hosts import jsonl


def test_a_host_that_is_put_in_the_list_is_offered_and_read(space, tmp_path, monkeypatch):
    path = jsonl(tmp_path / "finch/a.jsonl", {"who": "user", "chirp": "Please keep it brief for me."})
    finch = HostProfile(
        name="finch",
        title="Finch",
        shell_marks=(),
        home=lambda: path.parent,
        offers=lambda _: [("finch", "Finch's chats", [path.parent])],
        claims=lambda record: "chirp" in record,
        read=lambda state, line, record: state.make_turn(line, record["who"], record["chirp"]),
    )
    monkeypatch.setitem(HOSTS, "finch", finch)
    workspace = Workspace.find(space.root)
    assert [host.name for host in find_hosts(workspace, load_consent(workspace))] == ["finch"]
    (passage,) = passages_of(Source("a.jsonl", path, SourceKind.JSONL, "", path.stat().st_size, True), Settings())
    assert (passage.speaker, passage.text) == ("user", "Please keep it brief for me.")


@pytest.mark.parametrize("host", [host for host in HOSTS.values() if host.hooks_file], ids=lambda host: host.name)
def test_a_host_that_can_be_launched_is_given_the_personality(host, tmp_path):
    assert "Be kind." in " ".join(host.launch_args("Be kind.", tmp_path, []))


def test_the_profiles_import_no_parser():
    script = "import sys, neonsoul.sources.hosts; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "neonsoul.sources.hosts.hermes" in loaded
    assert not {"chardet", "json5", "markdown_it", "sqlite3", "yaml", "zstandard"} & set(loaded)
