"""The soul repository's address, the body's deploy key, and whether strangers can read the repository."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from neonsoul.core.errors import WorkspaceError

_HOST = r"(?:\w[\w.-]*@)?(?P<host>[A-Za-z0-9][\w.-]*|\[[0-9a-fA-F:]+\])"
_PATH = r"(?P<path>[\w~/.][\w~/.@+-]*)"
_ADDRESSES = (re.compile(rf"ssh://{_HOST}(?::\d{{1,5}})?/{_PATH}"), re.compile(rf"(?!\w+://|[A-Za-z]:){_HOST}:{_PATH}"))
_FORGES = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org", "gitee.com")


def checked_address(given: str) -> str:
    if is_ssh(given):
        return given
    local = "://" not in given.removeprefix("file://") and "::" not in given
    if not local or os.environ.get("SOUL_ALLOW_LOCAL_REMOTE") != "1":
        remedy = "set SOUL_ALLOW_LOCAL_REMOTE=1 for a local path, or " * local
        raise WorkspaceError(f"the remote is no SSH address; {remedy}give one such as git@host:you/agent.soul.git")
    return str(Path(given.removeprefix("file://")).expanduser().resolve())


def is_ssh(address: str) -> bool:
    return any(pattern.fullmatch(address) for pattern in _ADDRESSES)


def public_key(folder: Path, comment: str) -> str:
    """The key is made if there is none."""
    if not (folder / "key").exists():
        for name in ("new-key", "new-key.pub"):
            (folder / name).unlink(missing_ok=True)
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", comment, "-f", str(folder / "new-key")]
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise WorkspaceError(f"ssh-keygen could not make the deploy key ({error}); install OpenSSH") from None
        (folder / "new-key.pub").replace(folder / "key.pub")
        (folder / "new-key").replace(folder / "key")
    return (folder / "key.pub").read_text(encoding="utf-8").strip()


def ssh_command(folder: Path) -> str:
    """This body's key and no other. A new host's key is accepted once, and a changed one never."""
    known = " ".join(
        f'"{path}"'.replace("%", "%%") for path in (folder / "known_hosts", Path.home() / ".ssh/known_hosts")
    )
    options = [
        f'IdentityFile="{folder / "key"}"'.replace("%", "%%"),
        "IdentitiesOnly=yes",
        "IdentityAgent=none",
        "BatchMode=yes",
    ]
    options += [
        "StrictHostKeyChecking=accept-new",
        f"UserKnownHostsFile={known}",
        "ConnectTimeout=10",
        "ServerAliveInterval=10",
    ]
    return shlex.join(["ssh", "-F", os.devnull, *(part for option in options for part in ("-o", option))])


def web_address(address: str) -> str:
    """Where a known forge would let anyone clone it."""
    found = next(filter(None, (pattern.fullmatch(address) for pattern in _ADDRESSES)), None)
    host = found["host"].lower().removeprefix("ssh.").removeprefix("altssh.") if found else ""
    return f"https://{host}/{found['path'].lstrip('/')}" if found and host in _FORGES else ""


def is_public(web_url: str) -> bool | None:
    """By asking as a stranger's `git clone` would. None if that can't be told."""
    import http.client
    import urllib.error
    import urllib.request

    if not web_url.startswith(("https://", "http://")):
        return None
    try:
        with urllib.request.urlopen(f"{web_url.rstrip('/')}/info/refs?service=git-upload-pack", timeout=10) as reply:
            return "git-upload-pack" in reply.headers.get("Content-Type", "") or None
    except urllib.error.HTTPError as error:
        return False if error.code in (401, 404) else None
    except (OSError, ValueError, http.client.HTTPException):
        return None
