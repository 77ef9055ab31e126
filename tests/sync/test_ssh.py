"""Soul sync over a real sshd on loopback, with a deploy key for each body."""

import getpass
import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.conftest import program
from tests.support.bodies import Remote, settle, text


@pytest.fixture
def sshd(tmp_path):
    """Its port, and the file of the keys that may use git there."""
    daemon, keys = program("/usr/sbin/sshd"), tmp_path / "deploy_keys"
    keys.touch()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "host_key"], check=True)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # as root it wants an empty folder to confine itself to
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {"ListenAddress": f"127.0.0.1:{port}", "HostKey": tmp_path / "host_key", "AuthorizedKeysFile": keys}
    options |= {
        "StrictModes": "no",
        "PasswordAuthentication": "no",
        "KbdInteractiveAuthentication": "no",
        "PidFile": "none",
    }
    options |= {
        "ForceCommand": 'git-shell -c "$SSH_ORIGINAL_COMMAND"',
        "SetEnv": f"HOME={tmp_path}/home",
        "UsePAM": "no",
    }
    (tmp_path / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in options.items()))
    with subprocess.Popen([daemon, "-D", "-e", "-f", tmp_path / "sshd_config"]) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.02)
        yield port, keys
        process.terminate()


@pytest.mark.slow
def test_two_bodies_sync_with_their_own_keys_until_one_is_revoked(sshd, tmp_path, server):
    (port, keys), remote = sshd, Remote(tmp_path, server)
    address, public = f"ssh://{getpass.getuser()}@127.0.0.1:{port}{remote.path}", {}
    desk, nas = bodies = [remote.body(name, {"MEMORY.md": f"- From {name}.\n"}, join=False) for name in ("desk", "nas")]
    for body in bodies:
        refused = body.run("sync init", address, "--body", body.root.name, code=1)
        assert "deploy key with write access" in refused.stderr
        public[body] = refused.stdout.splitlines()[1]
        keys.write_text("".join(f"restrict {key}\n" for key in public.values()))
        body.run("sync")
    settle(desk, nas)
    assert public[desk] != public[nas]
    assert text(desk, "MEMORY.md") == "- From desk.\n- From nas.\n"
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("home/.local/state/neon-soul/sync/*/key")} == {0o600}

    keys.write_text(f"{public[desk]}\n")
    for body in bodies:
        body.write("MEMORY.md", text(body, "MEMORY.md") + f"- Later on {body.root.name}.\n")
    desk.run("sync")
    assert "refused this body" in nas.fails("sync")
    assert ("Later on desk" in remote.history(), "Later on nas" in remote.history()) == (True, False)
    assert text(nas, "MEMORY.md") == "- From desk.\n- From nas.\n- Later on nas.\n"
