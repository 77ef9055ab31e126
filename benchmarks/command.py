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


def synthesize(root: Path, home: Path, *flags: str) -> Run:
    models = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "OLLAMA_"))}
    environment |= {"HOME": str(home), "HF_HOME": models, "NEON_SOUL_MODEL": ""}
    command = [sys.executable, "-m", "neonsoul", "synthesize", "--json", "--workspace", str(root), *flags]
    started = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"synthesize failed in {root}")
    megabytes = usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
    return Run(json.loads(printed), time.perf_counter() - started, megabytes)
