"""Putting hooks, skills and agents into a host, and taking them out. Nothing that the user wrote is replaced."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.text import digest
from neonsoul.hosts import skills, wiring
from neonsoul.memory.persona import PersonaStore
from neonsoul.sources.hosts import HOSTS
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import read_if_present, write_atomically

_NOTE = """\
<!-- neon-soul:begin (`neon-soul install {host} --undo` removes this) -->
## Memory
Follow "Around a conversation" in the neon-soul skill when a conversation with the owner starts and when it ends.
<!-- neon-soul:finish -->
"""
_NOTED = re.compile(rb"\n?<!-- neon-soul:begin\b.*?<!-- neon-soul:finish -->\n?", re.DOTALL)


class Step(Struct, frozen=True):
    action: Literal["write", "remove", "keep"]  # a file of ours that the user has changed is kept
    path: str


class Installation(Struct, frozen=True, kw_only=True):
    host: str
    dry_run: bool
    steps: list[Step]
    to_do: list[str]


class _Record(Struct):
    """What was written to one host: our files with their digests, and the folders and shared files that were new."""

    files: dict[str, str] = {}
    made: list[str] = []


def install(host: str, store: PersonaStore, *, undo: bool, dry_run: bool) -> Installation:
    path = homes.state_home() / f"installed-{host}-{digest(str(_skills_folder(host)), size=8)}.json"
    record = versioned.decode(path, data, _Record, "delete it") if (data := read_if_present(path)) else _Record()
    shipped = dict(_own_files(host))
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
    hooked = bool(HOSTS[host].hooks_file) and not undo
    steps += [Step("write", str(store.personality))] * (hooked and not store.personality.exists())
    if not dry_run:
        if hooked:
            skills.prepare_store(store)
        _carry_out(plan, record, path, shipped, undo=undo)
    return Installation(host=host, dry_run=dry_run, steps=steps, to_do=[] if undo else list(_to_do(host, store)))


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
            with suppress(OSError):
                folder.rmdir()
        path.unlink()
    else:
        record.files = {str(file): _digest(data) for file, data in shipped.items()}
        write_atomically(path, versioned.encode(asdict(record)))


def _skills_folder(host: str) -> Path:
    return (HOSTS[host].skills_home or HOSTS[host].home)().absolute() / "skills"


def _own_files(host: str) -> Iterator[tuple[Path, bytes]]:
    for skill in skills.NAMES if HOSTS[host].hooks_file else ["neon-soul"]:
        for name, data in skills.files_of(skill).items():
            yield _skills_folder(host) / skill / name, data
            if HOSTS[host].loads_agents and name.startswith("agents/"):
                yield _skills_folder(host).parent / name, data


def _shared_files(
    host: str, store: PersonaStore, record: _Record, *, undo: bool
) -> Iterator[tuple[Path, bytes | None]]:
    if HOSTS[host].hooks_file:
        before = wiring.read_settings(path := wiring.settings_path(host).absolute())
        after = wiring.without_hooks(before) if undo else wiring.with_hooks(before, store)
        if after != before:
            indent = found[1].decode() if (found := re.search(rb"\n([ \t]+)", read_if_present(path) or b"")) else "  "
            text = json.dumps(after, indent=indent, ensure_ascii=False) + "\n"
            yield path, None if not after and str(path) in record.made else text.encode(errors="backslashreplace")
    elif not undo and not (home := _skills_folder(host).parent).is_dir():
        raise WorkspaceError(f"{home} does not exist; run {host} once, so that it makes its folder")
    elif (find_orders := HOSTS[host].standing_orders) and (orders := read_if_present(path := find_orders())):
        note = b"" if _NOTED.search(orders) else f"\n{_NOTE.format(host=host)}".encode()
        yield path, _NOTED.sub(b"", orders) if undo else orders + note


def _to_do(host: str, store: PersonaStore) -> Iterator[str]:
    yield from HOSTS[host].after_install
    if HOSTS[host].hooks_file:
        yield f"Give the agent its character in {store.personality}, or run `neon-soul persona init --persona bertram`."
        server = shlex.join([*wiring.program(), "mcp", "--workspace", str(store.root)])
        yield f"For memory as tools, if you want them: {host} mcp add neon-soul -- {server}"
    else:
        yield "Ask the agent to run `/neon-soul synthesize`."


def _digest(data: bytes | None) -> str:
    return digest((data or b"").decode(errors="replace"))
