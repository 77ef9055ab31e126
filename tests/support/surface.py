"""The public surface, one fact a line: `python -m tests.support.surface` adds what the docs newly show to the list."""

import asyncio
import inspect
import re
from pathlib import Path

import click

import neonsoul
from neonsoul.cli import main
from tests.support.reference import walk

REPOSITORY = Path(__file__).parents[2]
LIST = REPOSITORY / "fixtures/released/surface.txt"
NEEDED = " (required)"


def released():
    return set(LIST.read_text().splitlines())


def documented():
    """The commands of the reference, and what the tables of docs/api.md name. Each must exist."""
    return {*_commands(), *_python(), *_tools()}


def json_fields(value, path=""):
    """The paths of a command's JSON. A key that is data, such as an id or a file's name, is `*`."""
    if isinstance(value, list):
        return {field for item in value for field in json_fields(item, path)}
    fields = set()
    for key, item in value.items() if isinstance(value, dict) else ():
        below = f"{path}.{key if re.fullmatch('[a-zA-Z_]+', key) else '*'}"
        fields |= {below, *json_fields(item, below)}
    return fields


def _commands():
    """The reference is written from these. The one hidden flag, `rollback --force`, is in docs/commands.md."""
    for context in walk(main):
        yield (path := context.command_path)
        arguments = [param for param in context.command.params if isinstance(param, click.Argument)]
        for param in context.command.params:
            names = [f"<{arguments.index(param) + 1}>"] if param in arguments else param.opts + param.secondary_opts
            for name in names:
                yield _marked(f"{path} {name}", param.required)
                yield from (f"{path} {name} = {choice}" for choice in getattr(param.type, "choices", ()))
            if param.envvar:
                yield f"{path} {names[0]} from ${param.envvar}"


def _python():
    yield from (f"neonsoul.{name}" for name in neonsoul.__all__)
    for name, shown in _calls("Functions"):
        params = inspect.signature(getattr(neonsoul, name)).parameters
        for param in (params[word] for word in shown):
            position = "" if param.kind == param.KEYWORD_ONLY else f" at {list(params).index(param.name) + 1}"
            yield _marked(f"neonsoul.{name}({param.name}{position})", param.default is param.empty)
    for name, fields in re.findall(r"^\| `(\w+)` \|(.*)", _section("Types"), re.MULTILINE):
        for field in re.findall(r"`(\w+)`", fields):
            assert field in getattr(neonsoul, name).__struct_fields__, (name, field)
            yield f"neonsoul.{name}.{field}"


def _tools():
    from neonsoul.hosts.server import build

    schemas = {tool.name: tool.input_schema for tool in asyncio.run(build(None).list_tools())}
    for name, shown in _calls("MCP tools"):
        assert set(shown) <= set(schemas[name]["properties"]), name
        yield f"mcp {name}"
        yield from (_marked(f"mcp {name}({word})", word in schemas[name].get("required", ())) for word in shown)


def _section(title):
    return (REPOSITORY / "docs/api.md").read_text(encoding="utf-8").partition(f"## {title}\n")[2].partition("\n## ")[0]


def _calls(title):
    calls = re.findall(r"^\| `(\w+)\((.*?)\)`", _section(title), re.MULTILINE)
    return [(name, re.findall(r"\w+", params)) for name, params in calls]


def _marked(line, required):
    return line + NEEDED if required else line


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in sorted(documented() | released())))
