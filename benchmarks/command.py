"""Running the real command in a throwaway home, and what that cost."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Run:
    result: dict[str, Any]
    seconds: float
    megabytes: int  # the peak resident size


def throwaway(home: Path) -> dict[str, str]:
    """An environment in which nothing leads to this machine's own agents."""
    models = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
    others = ("XDG_", "OLLAMA_", "NEON_SOUL_", "AI_MEMORY_", "CLAUDE", "CODEX_", "HERMES_", "OPENCLAW_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(others)}
    return kept | {"HOME": str(home), "HF_HOME": models}


def synthesize(root: Path, home: Path, *flags: str) -> Run:
    return run(root, home, "synthesize", *flags)


def run(root: Path, home: Path, *args: str) -> Run:
    command = [sys.executable, "-m", "neonsoul", *args, "--json", "--workspace", str(root)]
    started = time.perf_counter()
    with subprocess.Popen(command, env=throwaway(home), stdout=subprocess.PIPE) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 75):
        sys.exit(f"{args[0]} failed in {root}")
    megabytes = usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
    return Run(json.loads(printed), time.perf_counter() - started, megabytes)
