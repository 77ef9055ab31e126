"""The list of hosts, and what is asked of all of them. To add one, write a module like these and list it here."""

import os
import re
from pathlib import Path

from msgspec import Struct

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.settings import Consent
from neonsoul.sources.hosts import claude, codex, hermes, openclaw
from neonsoul.store.homes import persona_home
from neonsoul.store.soul_file import SoulFile
from neonsoul.store.workspace import FOLDER, Workspace

# Where two could take a transcript or give the default workspace, the earlier one does.
HOSTS = {host.name: host for host in (claude.PROFILE, codex.PROFILE, openclaw.PROFILE, hermes.PROFILE)}
SESSION_FORMATS = {host.name: host.sessions for host in HOSTS.values() if host.sessions}
_NEAR_LIMIT = 0.9


class MemoryOffer(Struct, frozen=True, kw_only=True):
    """Memory that a host keeps on this machine."""

    name: str  # as `init --add` takes it
    what: str
    paths: list[str]
    chosen: bool


def find_hosts(workspace: Workspace, consent: Consent) -> list[MemoryOffer]:
    """Those with memory outside the workspace. No file of theirs is opened."""
    offers = [offer for host in HOSTS.values() for offer in host.offers(workspace.root)]
    offers.append(("persona", "the persona-memory blocks that you wrote", [persona_home() / "blocks"]))
    hosts = []
    for name, what, places in offers:
        outside = [path for path in places if not workspace.holds(path)]
        if any(path.exists() for path in outside):  # the host may make the others later
            paths = [str(path.resolve()) for path in outside]
            hosts.append(MemoryOffer(name=name, what=what, paths=paths, chosen=set(paths) <= set(consent.sources)))
    return hosts


def find_workspace(given: str | os.PathLike[str] | None = None) -> Workspace:
    """The given folder, else this one if it holds memory, else a host's workspace, else the persona store."""
    if given is not None:
        return Workspace.find(given)
    if any(Path(name).exists() for name in ("memory", "memories", "MEMORY.md", "sessions", FOLDER)):
        return Workspace.find(".")
    candidates = [(host.workspace(), host.memory_folder) for host in HOSTS.values() if host.workspace]
    for root, folder in (*candidates, (persona_home(), "")):
        if (root / folder).is_dir():
            return Workspace.find(root)
    raise WorkspaceError(f"no memory here and no workspace at {candidates[0][0]}; pass --workspace DIR")


def host_warnings(soul: SoulFile, name: str) -> list[str]:
    """What in a SOUL.md would make a host cut it or refuse it."""
    text, warnings = (soul.before + soul.generated + soul.after).removeprefix("\ufeff"), []
    limit = min(host.soul_limit for host in HOSTS.values() if host.soul_limit)
    if len(text) >= _NEAR_LIMIT * limit:
        cutting = " and ".join(host.title for host in HOSTS.values() if host.soul_limit == limit)
        warnings.append(
            f"{name} has {len(text):,} characters, and {cutting} cut it at the limit of {limit:,}; "
            "shorten your own text or use --format notation"
        )
    for host in HOSTS.values():
        pattern = "|".join(host.refused_phrases).replace("[- ]", r"[-\s]").replace(" ", r"\s+")
        pattern = pattern.replace("…", r"(\w+\s+){0,8}")
        for match in re.finditer(pattern, text, re.IGNORECASE) if pattern else ():
            said, line = match[0], text.count("\n", 0, match.start()) + 1
            what = f'says "{said.strip()}"' if len(said) > 1 else f"has the invisible character U+{ord(said):04X}"
            remedy = "edit that line"
            if len(soul.before) <= match.start() < len(soul.before) + len(soul.generated):
                remedy = "use `neon-soul review --reword`"
                if re.search(r"\]\([^)\s]*\Z", text[max(match.start() - 500, 0) : match.start()]):
                    if not host.home().is_dir():  # a file's name is worth changing only where the host runs
                        continue
                    remedy = "rename the file that it links to"
            warnings.append(
                f"{name}:{line} {what}, which makes {host.title} up to {host.refuses_up_to} refuse the whole file; "
                f"later releases and other hosts load it. Update {host.title}, or {remedy}"
            )
            break
    return warnings
