"""Each agent program's command line for one reply with no tools, hooks, skills, memory or saved session."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from neonsoul.core.errors import EngineError
from neonsoul.core.state import PROGRAM
from neonsoul.engines.llm.client import Request
from neonsoul.engines.llm.program import SYSTEM, Program
from neonsoul.engines.llm.replies import schema_of
from neonsoul.engines.llm.transport import Completion


class Claude(Program):
    """Its `--json-schema` works through a tool, so the schema is only in the prompt. `--bare` would drop the login."""

    name, login = "claude", "claude auth login"
    variables = {  # noqa: RUF012
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
        "CLAUDE_CODE_MAX_RETRIES": "3",
    }
    unset = ("CLAUDECODE",)

    def answer(self, prompt: str, request: Request, folder: Path) -> Completion:
        arguments = ["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"]
        arguments += ["--no-session-persistence", "--system-prompt", SYSTEM, "--effort", "low"]
        done = self.run([*arguments, "--output-format", "json", *self.model_flag], folder, prompt)
        reply = next((record for record in _records(done.stdout) if "is_error" in record or "result" in record), {})
        if reply.get("stop_reason") == "refusal":
            return Completion("", fault="it refused")
        if done.returncode or reply.get("is_error") or not reply:
            raise self.fault(
                f"{reply.get('result') or done.stderr or done.stdout} {reply.get('api_error_status') or ''}"
            )
        usage = reply.get("usage") or {}
        read = sum(usage.get(f"{part}input_tokens") or 0 for part in ("", "cache_creation_", "cache_read_"))
        return Completion(str(reply.get("result") or ""), read, usage.get("output_tokens") or 0)


class Codex(Program):
    """Its configuration stays in force, as it names the provider that the user trusts. All else in it is turned off."""

    name, login = "codex", "codex login"
    _NEEDED_FEATURES = re.compile("auth|proxy|keyring")
    _SETTINGS = (
        'approval_policy="never"',
        'model_reasoning_effort="low"',
        'web_search="disabled"',
        'developer_instructions=""',
        'history.persistence="none"',
        "notify=[]",
        "project_doc_max_bytes=0",
        "skills.include_instructions=false",
        "agents.enabled=false",
        "include_environment_context=false",
        "include_permissions_instructions=false",
        "tools.experimental_request_user_input.enabled=false",
        "tools.update_plan.enabled=false",
    )

    def learn(self, folder: Path) -> None:
        """Every feature goes, so that a tool of a later release does too. The catalogue gives each model some more."""
        rows = [line.split() for line in self.output(["features", "list"], folder).splitlines()]
        enabled = [row[0] for row in rows if row[-1:] == ["true"] and "removed" not in row]
        self._off = [f"--disable={name}" for name in enabled if not self._NEEDED_FEATURES.search(name)]
        servers = json.loads(self.output(["mcp", "list", "--json", *self._off], folder))
        tables = ", ".join(f"{json.dumps(server['name'])} = {{enabled = false}}" for server in servers)
        self._off += ["-c", f"mcp_servers={{{tables}}}"]
        toolless: dict[str, object] = {
            "tool_mode": "direct",
            "apply_patch_tool_type": None,
            "experimental_supported_tools": [],
        }
        models = json.loads(self.output(["debug", "models", "--bundled"], folder))["models"]
        self._catalogue = json.dumps({"models": [model | toolless for model in models]})

    def answer(self, prompt: str, request: Request, folder: Path) -> Completion:
        settings = list(self._SETTINGS)
        for key, text in {"model_catalog_json": self._catalogue, "model_instructions_file": SYSTEM}.items():
            (folder / key).write_text(text, encoding="utf-8")
            settings.append(f"{key}={json.dumps(str(folder / key), ensure_ascii=False)}")
        (schema := folder / "schema.json").write_text(json.dumps(schema_of(request.shape)), encoding="utf-8")
        arguments = ["exec", "--json", "--ephemeral", "--ignore-rules", "--skip-git-repo-check", "--sandbox=read-only"]
        arguments += [part for setting in settings for part in ("-c", setting)]
        done = self.run([*arguments, *self._off, "--output-schema", str(schema), *self.model_flag, "-"], folder, prompt)
        events = {event.get("type"): event for event in _records(done.stdout)}
        if done.returncode or "turn.completed" not in events:
            raise self.fault(events.get("turn.failed", {}).get("error", {}).get("message") or done.stderr)
        items = [event["item"] for event in _records(done.stdout) if event.get("type") == "item.completed"]
        texts = [item.get("text", "") for item in items if item.get("type") == "agent_message"]
        usage = events["turn.completed"].get("usage") or {}
        return Completion(texts[-1] if texts else "", usage.get("input_tokens", 0), usage.get("output_tokens", 0))


class OpenClaw(Program):
    """`infer` is a bare completion. It takes its prompt only as an argument."""

    name, login = "openclaw", "openclaw models auth login"

    def answer(self, prompt: str, request: Request, folder: Path) -> Completion:
        done = self.run(["infer", "model", "run", "--local", "--json", *self.model_flag, "--prompt", prompt], folder)
        reply = next((record for record in _records(done.stdout) if "ok" in record), {})
        if done.returncode or not reply.get("outputs"):
            raise self.fault(str(reply.get("error") or done.stderr or done.stdout))
        return Completion(reply["outputs"][0].get("text") or "")


class Hermes(Program):
    """Its `--safe-mode` would drop the provider too. The variable drops only plugins, hooks and MCP servers.

    It has no switch for no tools, but `context_engine` is a toolset that only plugins fill. It always saves the
    session, which is deleted afterwards. If that fails, the tag `tool` keeps our reader from it.
    """

    name, login = "hermes", "hermes model"
    variables = {"HERMES_SAFE_MODE": "1"}  # noqa: RUF012
    unset = ("HERMES_KANBAN_TASK", "HERMES_SESSION_ID")

    def learn(self, folder: Path) -> None:
        self._reads_stdin = "--query-file" in self.output(["chat", "--help"], folder)

    def answer(self, prompt: str, request: Request, folder: Path) -> Completion:
        arguments = ["chat", "-Q", "--ignore-rules", "--source", "tool", "-t", "context_engine", "--max-turns", "1"]
        query = ["--oneshot", "--query-file", "-"] if self._reads_stdin else ["-q", prompt]
        done = self.run([*arguments, *self.model_flag, *query], folder, prompt if self._reads_stdin else "")
        session = re.search(r"^session_id: (\w[\w-]*)$", done.stderr, re.MULTILINE)
        if session:
            self.run(["sessions", "delete", "--yes", session[1]], folder)
        if done.returncode:
            raise self.fault(done.stdout + done.stderr.replace(session[0] if session else "", ""))
        return Completion(done.stdout)


PROGRAMS = {program.name: program for program in (Claude, Codex, OpenClaw, Hermes)}


def program_for(engine: str, timeout: float) -> Program:
    """From `cli:NAME` or `cli:NAME/MODEL`."""
    name, _, model = engine.removeprefix(PROGRAM).partition("/")
    if name not in PROGRAMS:
        known = ", ".join(PROGRAM + name for name in PROGRAMS)
        raise EngineError(f"{engine} is no program that can be started without tools; name one of {known}")
    return PROGRAMS[name](model, timeout)


def _records(output: str) -> list[dict[str, Any]]:
    """The JSON objects, or lists of them, that start a line. Programs print notices between them."""
    records = []
    for start in re.finditer(r"^[{\[]", output, re.MULTILINE):
        with suppress(ValueError):
            value, _ = json.JSONDecoder().raw_decode(output, start.start())
            records += value if isinstance(value, list) else [value]
    return [record for record in records if isinstance(record, dict)]
