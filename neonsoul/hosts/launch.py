"""The command that starts Claude Code or Codex with the personality and the store attached."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from neonsoul.core.errors import WorkspaceError
from neonsoul.hosts import skills, wiring
from neonsoul.hosts.hooks import LAUNCHED
from neonsoul.memory.context import personality, start_context
from neonsoul.memory.persona import PersonaStore, project_of
from neonsoul.sources.hosts import HOSTS
from neonsoul.store.workspace import Workspace
from neonsoul.sync.events import on_event

_LONGEST = 100_000  # bytes. Linux allows one argument 128 KiB


class Launch(Struct, frozen=True, kw_only=True):
    command: list[str]
    environment: dict[str, str]
    warnings: list[str]


def prepare(host: str, store: PersonaStore, args: Sequence[str], *, dry_run: bool) -> Launch:
    warnings = []
    if not dry_run:
        if not shutil.which(host):
            raise WorkspaceError(f"{host} is not on the PATH; install it first")
        skills.prepare_store(store)
        warnings = on_event(Workspace.find(store.root))
    hooked, own = wiring.has_hooks(wiring.read_settings(wiring.settings_path(host))), personality(store)
    if len(own.encode()) > _LONGEST:
        raise WorkspaceError(f"{store.personality} is too long to pass on; keep it under {_LONGEST:,} bytes")
    # `--add-dir` takes many values, so another flag must follow it before the user's prompt does.
    flags = ["--add-dir", str(store.root)]
    profile = HOSTS[host]
    if profile.hooks_flag:
        flags += [] if hooked else [profile.hooks_flag, json.dumps(wiring.with_hooks({}, store))]
        flags += profile.prompt_flags(own)
    else:  # such a host skips hooks that are not trusted yet, so the memory goes in here
        flags += profile.prompt_flags(f"{own}\n\n{start_context(store, project_of(Path()), with_personality=False)}")
        if not hooked:
            warnings.append(f"nothing is learned from this conversation until `neon-soul install {host}`")
    given = "personality" if profile.hooks_flag else "everything"
    return Launch(
        command=[host, *flags, *args],
        environment={LAUNCHED: given, "AI_MEMORY_DIR": str(store.root)},
        warnings=warnings,
    )
