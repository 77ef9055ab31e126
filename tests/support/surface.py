"""The public surface, one fact a line: `python -m tests.support.surface` adds what is new to the stored list."""

import asyncio
import dataclasses
import inspect
import re
import typing
from pathlib import Path

import click
import msgspec

import neonsoul
from neonsoul.cli import main
from tests.support.reference import walk

LIST = Path(__file__).parents[2] / "fixtures/released/surface.txt"
NEEDED = " (required)"


def surface():
    return {*_commands(), *_python(), *_tools()}


def released():
    return set(LIST.read_text().splitlines())


def json_fields(value, path=""):
    """The paths of a command's JSON. A key that is data, such as an id or a file's name, is `*`."""
    if isinstance(value, list):
        return {field for item in value for field in json_fields(item, path)}
    found = set()
    for key, item in value.items() if isinstance(value, dict) else ():
        below = f"{path}.{key if re.fullmatch('[a-zA-Z_]+', key) else '*'}"
        found |= {below, *json_fields(item, below)}
    return found


def _commands():
    for context in walk(main):
        yield (path := context.command_path)
        arguments = [param for param in context.command.params if isinstance(param, click.Argument)]
        for param in context.command.params:
            names = [f"<{arguments.index(param) + 1}>"] if param in arguments else param.opts + param.secondary_opts
            for name in names:
                yield f"{path} {name}{NEEDED * param.required}"
                yield from (f"{path} {name} = {choice}" for choice in getattr(param.type, "choices", ()))
            yield from [f"{path} {names[0]} from ${param.envvar}"] * bool(param.envvar)


def _python():
    for name in neonsoul.__all__:
        yield (path := f"neonsoul.{name}")
        if inspect.isfunction(thing := getattr(neonsoul, name)):
            for place, param in enumerate(inspect.signature(thing).parameters.values(), 1):
                position = f" at {place}" * (param.kind != param.KEYWORD_ONLY)
                yield f"{path}({param.name}{position}){NEEDED * (param.default is param.empty)}"
        elif issubclass(thing, Exception):
            yield from (f"{path} is {base.__name__}" for base in thing.__mro__[1:-2])
        else:
            yield from _fields(path, thing)


def _fields(path, kind):
    """Also of the types inside it that have no public name."""
    if dataclasses.is_dataclass(kind) or (isinstance(kind, type) and issubclass(kind, msgspec.Struct)):
        for name, hint in typing.get_type_hints(kind).items():
            yield f"{path}.{name}"
            if getattr(hint, "__name__", "") not in neonsoul.__all__:
                yield from _fields(f"{path}.{name}", hint)
    for inner in typing.get_args(kind):
        if isinstance(inner, str):
            yield f"{path} = {inner}"
        elif getattr(inner, "__name__", "") not in neonsoul.__all__:
            yield from _fields(path, inner)


def _tools():
    from neonsoul.hosts.server import build

    for tool in asyncio.run(build(None).list_tools()):
        yield f"mcp {tool.name}"
        needed = tool.input_schema.get("required", ())
        yield from (f"mcp {tool.name}({name}){NEEDED * (name in needed)}" for name in tool.input_schema["properties"])


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in sorted(surface() | released())))
