"""The help, shell completion, and what keeps the docs true."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from neonsoul.cli import main
from tests.conftest import REPOSITORY, program
from tests.support.reference import reference, walk

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("skills/**/*.md")]
ASK = {
    "bash": 'eval "$(neon-soul completion bash)"; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); '
    '_neon_soul_completion neon-soul; echo "${{COMPREPLY[@]}}"',
    "zsh": 'autoload -U compinit; compinit -u -D; eval "$(neon-soul completion zsh)"; '
    "_describe() {{ echo ${{(P)3}}; }}; compadd() {{ echo ${{(P)@[-1]}}; }}; "
    "words=({line}); CURRENT=$#words; $_comps[neon-soul]",
    "fish": "neon-soul completion fish | source; complete --do-complete '{line}'",
}


def test_the_help_starts_with_synthesize():
    assert re.search(r"Start here:\n  synthesize .*\n\n", CliRunner().invoke(main, ["--help"]).stdout)


def test_the_help_lists_every_command():
    listed = re.findall(r"^  ([a-z]+)  ", CliRunner().invoke(main, ["--help"]).stdout, re.MULTILINE)
    assert sorted(listed) == sorted(main.commands)


@pytest.mark.slow
@pytest.mark.parametrize("shell", list(ASK))
def test_a_real_shell_completes(shell):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for line, wanted in (("synth", "synthesize"), ("sync rev", "revert"), ("report --format gr", "graphml")):
        command = [program(shell), "-c", ASK[shell].format(line=f"neon-soul {line}")]
        printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
        assert re.match(r"\w*", printed)[0] == wanted


def test_the_reference_is_what_the_commands_say():
    assert (REPOSITORY / "docs/reference.md").read_text(encoding="utf-8") == reference(), "run `make docs`"


def test_every_command_and_flag_in_the_docs_exists():
    commands = {context.command_path: context.command for context in walk(main)}
    calls = [
        (page.name, call)
        for page in PAGES
        for call in re.findall(r"(?:^|`|\$ )(neon-soul [a-z][^`#&\n]*)", _code(page), re.MULTILINE)
    ]
    assert len(calls) > 100
    for page, call in calls:
        words = re.findall(r"[\w-]+", call)
        path = next((path for size in (3, 2) if (path := " ".join(words[:size])) in commands), None)
        assert path, (page, call)
        command = commands[path]
        command = next(iter(command.commands.values())) if isinstance(command, click.Group) else command
        flags = {flag for param in command.params for flag in param.opts + param.secondary_opts}
        if not command.context_settings.get("ignore_unknown_options") or command.name == "recall":
            assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, (page, call)


def test_every_link_in_the_docs_leads_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor and not re.fullmatch(r"L\d+", anchor):
                titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles], (page, anchor)


def _code(page):
    return "\n".join(re.findall(r"```.*?```|`[^`\n]*`", page.read_text(encoding="utf-8"), re.DOTALL))
