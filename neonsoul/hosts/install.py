"""Connecting a host to the memory: for good with `install`, or for one conversation with `launch`.

Nothing that the user wrote is replaced. Claude Code and Codex keep hooks in JSON settings of the same shape.
OpenClaw and Hermes get a plugin.
"""

import copy
import json
import re
import shlex
import shutil
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.api.opening import explained
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import digest
from neonsoul.hosts import plugins, refresh, setup
from neonsoul.hosts.hooks import EVENTS, LAUNCHED
from neonsoul.memory.carried import carried_lines
from neonsoul.memory.context import personality, start_context
from neonsoul.memory.persona import PersonaStore, project_of
from neonsoul.sources.hosts import HOSTS
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace
from neonsoul.sync.events import on_event

SKILLS = ("persona-memory", "neon-soul")
_NOTED = re.compile(rb"\n?<!-- neon-soul:begin\b.*?<!-- neon-soul:finish -->\n?", re.DOTALL)
_LONGEST = 100_000  # bytes. Linux allows one argument 128 KiB
Json = dict[str, Any]
_OURS = re.compile(rf"neon-?soul'? hook (?:{'|'.join(EVENTS)})\b")


class Step(Struct, frozen=True):
    action: Literal["write", "remove", "keep"]  # a file of ours that the user has changed is kept
    path: str


class Installation(Struct, frozen=True, kw_only=True):
    host: str
    dry_run: bool
    steps: list[Step]
    to_do: list[str]
    refresh: bool  # whether souls are refreshed after a conversation


class _Record(Struct):
    """What was written to one host: our files with their digests, and the folders and shared files that were new."""

    files: dict[str, str] = {}
    made: list[str] = []


def install(
    host: str, store: PersonaStore, *, undo: bool, dry_run: bool, allow_refresh: bool | None = None
) -> Installation:
    """`allow_refresh` holds for every host on this machine, until the last is undone. None keeps the last answer."""
    path = homes.state_home() / f"installed-{host}-{digest(str(_skills_folder(host)), size=8)}.json"
    record = versioned.decode(path, data, _Record, "delete it") if (data := read_if_present(path)) else _Record()
    shipped = dict(_own_files(host, store))
    plan = dict(_shared_files(host, store, record, undo=undo))
    steps = []
    for file in dict.fromkeys([*shipped, *map(Path, record.files)]):
        present = read_if_present(file)
        if present not in (None, shipped.get(file)) and _digest(present) != record.files.get(str(file)):
            steps.append(Step("keep", str(file)))
        else:
            plan[file] = None if undo else shipped.get(file)
    plan = {file: data for file, data in plan.items() if data != read_if_present(file)}
    steps += [Step("remove" if data is None else "write", str(file)) for file, data in plan.items()]
    allowed = refresh.leave() if allow_refresh is None else allow_refresh
    if undo and {*homes.state_home().glob("installed-*.json")} <= {path}:
        allowed = None
    if not undo and not store.personality.exists():
        steps.append(Step("write", str(store.personality)))
    if not dry_run:
        if not undo:
            setup.prepare_store(store)
        _carry_out(plan, record, path, shipped, undo=undo)
        refresh.record_leave(allowed)
    to_do = [] if undo else list(_to_do(host, store, allowed))
    return Installation(host=host, dry_run=dry_run, steps=steps, to_do=to_do, refresh=bool(allowed))


@explained()
def pack_skills(folder: Path) -> list[Path]:
    """Write each skill as a .skill file, with the same bytes every time."""
    folder.mkdir(parents=True, exist_ok=True)
    for skill in SKILLS:
        with zipfile.ZipFile(folder / f"{skill}.skill", "w") as archive:
            for name, data in _skill_files(skill).items():
                member = zipfile.ZipInfo(f"{skill}/{name}")
                member.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
                archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return [folder / f"{skill}.skill" for skill in SKILLS]


def _skill_files(skill: str) -> dict[str, bytes]:
    """By their paths from the skill's folder."""
    folder = setup.shipped(f"skills/{skill}")
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _carry_out(
    plan: dict[Path, bytes | None], record: _Record, path: Path, shipped: dict[Path, bytes], *, undo: bool
) -> None:
    new = {str(place) for file in plan for place in (file, *file.parents) if not place.exists()}
    record.made = sorted({*record.made, *new})
    write_atomically(path, versioned.encode(asdict(record)))
    for file, data in plan.items():
        if data is None:
            file.unlink()
        else:
            write_atomically(file.resolve(), data)  # through a link, as into a dotfiles repository
            if data.startswith(b"#!"):
                file.chmod(0o755)
    if undo:
        for folder in map(Path, reversed(record.made)):
            if folder.name == plugins.NAME:
                shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            with suppress(OSError):
                folder.rmdir()
        path.unlink()
    else:
        record.files = {str(file): _digest(data) for file, data in shipped.items()}
        write_atomically(path, versioned.encode(asdict(record)))


def _skills_folder(host: str) -> Path:
    return (HOSTS[host].skills_home or HOSTS[host].home)().absolute() / "skills"


def _own_files(host: str, store: PersonaStore) -> Iterator[tuple[Path, bytes]]:
    if plugin := HOSTS[host].plugin:
        yield from plugins.files(host, plugin, [*program(), "hook", "--host", host, "--workspace", str(store.root)])
    for skill in SKILLS if HOSTS[host].hooks_file else ["neon-soul"]:
        for name, data in _skill_files(skill).items():
            yield _skills_folder(host) / skill / name, data
            if HOSTS[host].loads_agents and name.startswith("agents/"):
                yield _skills_folder(host).parent / name, data


def _shared_files(
    host: str, store: PersonaStore, record: _Record, *, undo: bool
) -> Iterator[tuple[Path, bytes | None]]:
    if HOSTS[host].hooks_file:
        before = read_settings(path := settings_path(host).absolute())
        after = without_hooks(before) if undo else with_hooks(before, store)
        if after != before:
            indent = match[1].decode() if (match := re.search(rb"\n([ \t]+)", read_if_present(path) or b"")) else "  "
            text = json.dumps(after, indent=indent, ensure_ascii=False) + "\n"
            yield path, None if not after and str(path) in record.made else text.encode(errors="backslashreplace")
    elif not undo and not (home := _skills_folder(host).parent).is_dir():
        raise WorkspaceError(f"{home} does not exist; run {host} once, so that it makes its folder")
    elif plugin := HOSTS[host].plugin:
        path, data = plugin.settings().absolute(), plugins.settings(plugin, undo=undo)
        ours_alone = data.strip() in (b"", b"{}") and (str(path) in record.made or not path.exists())
        yield path, None if ours_alone else data
    if (find_orders := HOSTS[host].standing_orders) and (orders := read_if_present(path := find_orders())):
        yield path, _NOTED.sub(b"", orders)  # the hooks do what the note asked of the agent


def _to_do(host: str, store: PersonaStore, refreshing: bool | None) -> Iterator[str]:
    yield from HOSTS[host].after_install
    if HOSTS[host].hooks_file:
        yield f"Give the agent its character in {store.personality}, or run `neon-soul persona init --persona bertram`."
        server = shlex.join([*program(), "mcp", "--workspace", str(store.root)])
        yield f"For memory as tools, if you want them: {host} mcp add neon-soul -- {server}"
    else:
        yield "If the agent has no soul yet, make one with `neon-soul synthesize`."
    if refreshing is None:
        yield f"To have the soul refreshed after each conversation: neon-soul install {host} --refresh"


def _digest(data: bytes | None) -> str:
    return digest((data or b"").decode(errors="replace"))


class Launch(Struct, frozen=True, kw_only=True):
    command: list[str]
    environment: dict[str, str]
    warnings: list[str]


def prepare_launch(host: str, store: PersonaStore, args: Sequence[str], *, dry_run: bool) -> Launch:
    warnings = []
    if not dry_run:
        if not shutil.which(host):
            raise WorkspaceError(f"{host} is not on the PATH; install it first")
        setup.prepare_store(store)
        warnings = on_event(Workspace.find(store.root))
    hooked, own = has_hooks(read_settings(settings_path(host))), personality(store)
    if len(own.encode()) > _LONGEST:
        raise WorkspaceError(f"{store.personality} is too long to pass on; keep it under {_LONGEST:,} bytes")
    flags, profile = [], HOSTS[host]
    if profile.hooks_flag:
        flags += [] if hooked else [profile.hooks_flag, json.dumps(with_hooks({}, store))]
    else:  # such a host skips hooks that are not trusted yet, so the memory goes in here
        project = project_of(Path())
        carried = carried_lines(Path.cwd(), [store.root, Path.cwd(), project.root], host)
        own += f"\n\n{start_context(store, project, with_personality=False, carried=carried)}"
        if not hooked:
            warnings.append(f"nothing is learned from this conversation until `neon-soul install {host}`")
    given = "personality" if profile.hooks_flag else "everything"
    return Launch(
        command=[host, *flags, *profile.launch_args(own, store.root, args)],
        environment={LAUNCHED: given, "AI_MEMORY_DIR": str(store.root)},
        warnings=warnings,
    )


def settings_path(host: str) -> Path:
    return HOSTS[host].home() / HOSTS[host].hooks_file


def program() -> list[str]:
    """This installation, by a path that holds without the user's PATH. `-P` keeps a project's modules out."""
    script = Path(sys.executable).with_name("neon-soul")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "neonsoul"]


def read_settings(path: Path) -> Json:
    try:
        settings: Json = json.loads((read_if_present(path) or b"").strip() or b"{}")
        has_hooks(settings)
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise WorkspaceError(f"{path} is not valid settings ({error}); put that right. Nothing was changed") from None
    return settings


def has_hooks(settings: Json) -> bool:
    groups = [group for name in EVENTS.values() for group in settings.get("hooks", {}).get(name, [])]
    # Every entry is looked at, so that a malformed one is met here.
    return bool([handler for group in groups for handler in group.get("hooks", ()) if _calls_us(handler)])


def with_hooks(settings: Json, store: PersonaStore) -> Json:
    """An entry of ours is changed where it stands, since Codex ties its trust to an entry's place."""
    settings, usual = copy.deepcopy(settings), store.root == (Path.home() / ".ai-memory").resolve()
    for event, name in EVENTS.items():
        command = shlex.join([*program(), "hook", event, *([] if usual else ["--workspace", str(store.root)])])
        groups = settings.setdefault("hooks", {}).setdefault(name, [])
        if ours := [handler for group in groups for handler in group.get("hooks", ()) if _is_ours(handler)]:
            ours[0]["command"] = command
        elif not any(_calls_us(handler) for group in groups for handler in group.get("hooks", ())):
            groups.append(
                {"hooks": [{"type": "command", "command": command, "timeout": 3 if event == "session-end" else 10}]}
            )
    return settings


def without_hooks(settings: Json) -> Json:
    """Whatever only our hooks filled goes with them."""
    settings = copy.deepcopy(settings)
    for name in EVENTS.values():
        groups = settings.get("hooks", {}).get(name, [])
        for group in [group for group in groups if any(map(_is_ours, group.get("hooks", ())))]:
            group["hooks"] = [handler for handler in group["hooks"] if not _is_ours(handler)]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del settings["hooks"][name]
            if not settings["hooks"]:
                del settings["hooks"]
    return settings


def _is_ours(handler: Json) -> bool:
    """A command of the user's that does more than call us is theirs."""
    return _calls_us(handler) and not re.search(r"[;&|<>`$\n]|^\w+=", re.sub(r"'[^']*'", "", str(handler["command"])))


def _calls_us(handler: Json) -> bool:
    return bool(_OURS.search(str(handler.get("command", ""))))
