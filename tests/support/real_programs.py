"""The hosts' own programs, from their published packages. Run them only in a network namespace with only loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

_NPM = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "openclaw": "openclaw@2026.9.6",
}
_HERMES = "hermes-agent==0.19.0"
_NODE = "nodejs>=24.16,<25"  # for OpenClaw


def program_folders(name: str, folder: Path) -> list[Path]:
    """What to put first on the PATH to run a host, which is installed under `folder` unless it is there already.

    TESTS_HOST_PROGRAMS, a list like PATH, names folders that have the programs, and Node, from an earlier install.
    """
    given = [Path(path) for path in os.environ.get("TESTS_HOST_PROGRAMS", "").split(os.pathsep) if path]
    if any((path / name).exists() for path in given):
        return [path for path in given if (path / name).exists() or (path / "node").exists()]
    prefix = folder / name
    programs = prefix / ("bin" if name == "hermes" else "node_modules/.bin")
    node = _node_folders(folder / "node") if name == "openclaw" else []
    if not (programs / name).exists():
        if name == "hermes":
            subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
            subprocess.run([programs / "pip", "install", "--quiet", _HERMES], check=True)
        else:
            _npm_install(_NPM[name], prefix, node)
    return [programs, *node]


def _node_folders(prefix: Path) -> list[Path]:
    """None if the machine's own Node is new enough."""
    if shutil.which("node") and _output("node", "--version") >= "v24.16":
        return []
    if not prefix.exists():
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", _NODE], check=True)
    return [prefix / "bin"]


def _npm_install(package: str, prefix: Path, node: list[Path]) -> None:
    prefix.mkdir(parents=True, exist_ok=True)
    command = ["npm", "install", "--silent", "--registry", _output("npm", "config", "get", "registry")]
    path = os.pathsep.join([*map(str, node), os.environ["PATH"]])
    environment = {**os.environ, "HOME": str(prefix), "PATH": path}
    subprocess.run([*command, "--prefix", prefix, package], env=environment, check=True)


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
