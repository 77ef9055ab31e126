"""The hooks. Whatever happens they exit 0, and soon: a host blocks a prompt on exit 2, and waits for the rest."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neonsoul.core.clock import now
from neonsoul.core.text import visible
from neonsoul.hosts import refresh
from neonsoul.memory.persona import (
    HookRecord,
    PersonaStore,
    Project,
    conversation_of,
    due_jobs,
    leave_record,
    project_of,
    waiting_jobs,
)
from neonsoul.store import homes, hook_log

EVENTS = {"session-start": "SessionStart", "prompt": "UserPromptSubmit", "session-end": "SessionEnd"}
IN_JOB = "NEON_SOUL_IN_JOB"  # set for the background job, so that nothing which it starts can call the hooks
LAUNCHED = "NEON_SOUL_LAUNCHED"  # what `launch` has given the agent already: `personality` or `everything`
# OpenClaw and Hermes set these for the programs that they start, such as a Claude Code that answers a group chat.
_RUN_BY_AN_AGENT = ("OPENCLAW_CLI", "HERMES_SESSION_ID")
_SECONDS = 5
_USAGE = f"""Usage: neon-soul hook {"|".join(EVENTS)} [--workspace DIR] [--host openclaw|hermes]

  What a host calls, with its JSON on stdin. It always exits 0; `neon-soul doctor` shows any failure."""


class _OvertimeError(BaseException):
    """No handler on the way up may take this for one part's failure."""


@dataclass(frozen=True)
class _Call:
    store: PersonaStore
    project: Project
    conversation: str
    fields: dict[str, str]
    given: dict[str, Any]  # all of its input

    @property
    def workspace(self) -> Path | None:
        """The agent's own, which a plugin names."""
        return Path(self.fields["workspace"]).resolve() if self.fields.get("workspace") else None

    def note_workspace(self) -> None:
        folders = [self.workspace] if self.workspace else [Path(self.fields.get("cwd") or "."), self.project.root]
        refresh.note_workspace(self.store, self.conversation, *folders)

    @property
    def record(self) -> HookRecord:
        transcript = self.fields.get("transcript_path", "")
        return HookRecord(now(), self.project.keys, transcript and str(Path(transcript).expanduser().absolute()))


def main(args: Sequence[str]) -> None:
    event = next((arg for arg in args if arg in EVENTS), "hook")
    try:
        if {"-h", "--help"} & {*args}:
            print(_USAGE)
        elif event not in EVENTS:
            raise ValueError(f"{' '.join(args)!r} names no event; they are {', '.join(EVENTS)}")
        elif not os.environ.get(IN_JOB):
            with _deadline():
                if reply := _reply(args, event):
                    print(json.dumps(reply), flush=True)
    except BaseException as error:  # noqa: BLE001
        hook_log.record(event, error)


def _reply(args: Sequence[str], event: str) -> dict[str, object] | None:
    host = _option(args, "--host")
    if host and event == "prompt":
        return _plugin_turn(_call(args, event), host)
    if not host and any(map(os.environ.get, _RUN_BY_AN_AGENT)):
        return None
    context = _HANDLERS[event](_call(args, event))
    return {"hookSpecificOutput": {"hookEventName": EVENTS[event], "additionalContext": context}} if context else None


def start_job(store: PersonaStore, workspace: Path | None = None) -> None:
    """With none of our streams, since a host waits until those are closed. The job syncs `workspace` too."""
    command = [sys.executable, "-P", "-m", "neonsoul.hosts.job", str(store.root)]
    command += [str(workspace)] if workspace else []
    silent = subprocess.DEVNULL
    environment = {**os.environ, IN_JOB: "1"}
    subprocess.Popen(
        command, stdin=silent, stdout=silent, stderr=silent, cwd=store.root, env=environment, start_new_session=True
    )


def _session_start(call: _Call) -> str:
    from neonsoul.memory.carried import carried_lines
    from neonsoul.memory.context import start_context

    if not call.store.root.is_dir():
        return ""
    launched, hints = os.environ.get(LAUNCHED), call.fields.get("session_title", "")
    folder = Path(call.fields.get("cwd") or ".").resolve()
    carried = carried_lines(folder, [call.store.root, folder, call.project.root], transcript=call.record.transcript)
    context = (
        ""
        if launched == "everything"
        else start_context(
            call.store, call.project, call.conversation, hints, with_personality=not launched, carried=carried
        )
    )
    if due_jobs(call.store) or homes.is_body(call.store.root):
        start_job(call.store)
    return context


def _prompt(call: _Call) -> str:
    from neonsoul.memory import sync_news
    from neonsoul.memory.persona.queue import take_prompt

    told = [take_prompt(call.store, call.fields.get("prompt", ""), call.conversation, call.record)]
    call.note_workspace()
    news = sync_news.is_news(call.store.root)  # the start hook did not wait for the pull
    if not (news or told[0]):
        return ""
    from neonsoul.memory.context import CAP, memory_section, wrapped

    if news:
        told += [sync_news.section(call.store.root), memory_section(call.store, call.project, "", CAP // 2)]
    return wrapped(*told)


def _plugin_turn(call: _Call, host: str) -> dict[str, object] | None:
    """Nothing, unless the turn is the owner's. The first one starts the conversation, as only it says who speaks."""
    from neonsoul.memory import sync_news
    from neonsoul.memory.persona.queue import take_prompt
    from neonsoul.sources.hosts import HOSTS

    plugin, store, workspace = HOSTS[host].plugin, call.store, call.workspace
    if not (plugin and workspace and store.root.is_dir()) or (said := plugin.owners_words(call.given)) is None:
        return None
    roots, context = (store.root, workspace), ""
    first = all(job.conversation != call.conversation for job in waiting_jobs(store))
    if not call.given.get("told") or any(map(sync_news.is_news, roots)):
        from neonsoul.memory.context import context_beside

        context = context_beside(store, call.project, workspace, plugin.loaded_files)
    take_prompt(store, visible(said), call.conversation, call.record)
    call.note_workspace()
    if first and (due_jobs(store) or any(map(homes.is_body, roots))):
        start_job(store, workspace)
    return {"context": context}


def _session_end(call: _Call) -> str:
    leave_record(call.store, call.conversation, "end", call.record)
    call.note_workspace()
    start_job(call.store, call.workspace)
    return ""


_HANDLERS: dict[str, Callable[[_Call], str]] = {
    "session-start": _session_start,
    "prompt": _prompt,
    "session-end": _session_end,
}


def _option(args: Sequence[str], name: str) -> str | None:
    parts = [part for arg in args for part in (arg.split("=", 1) if arg.startswith(f"{name}=") else [arg])]
    return parts[parts.index(name) + 1] if name in parts else None


def _call(args: Sequence[str], event: str) -> _Call:
    store = PersonaStore.at(_option(args, "--workspace"))
    given, fields = {}, {}
    try:
        data = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode("utf-8-sig", "replace")
        given = dict(json.loads(data or "{}").items())
        fields = {name: visible(value) for name, value in given.items() if isinstance(value, str)}
    except (ValueError, AttributeError, RecursionError) as error:
        hook_log.record(event, f"its input is no JSON object ({error})")
    project = project_of(Path(fields.get("cwd") or "."))
    session = fields.get("session_id") or fields.get("transcript_path") or project.keys[0]
    return _Call(store, project, conversation_of(session), fields, given)


@contextmanager
def _deadline() -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise _OvertimeError(f"it took more than {_SECONDS} s, or its input never ended")

    with suppress(AttributeError, ValueError):  # Windows has no alarm
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(_SECONDS)
    try:
        yield
    finally:
        with suppress(AttributeError):
            signal.alarm(0)
