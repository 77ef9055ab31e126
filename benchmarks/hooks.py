"""Time the hooks with 10,000 memories, all in the project at hand: `python -m benchmarks.hooks`."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from filelock import FileLock

from benchmarks.command import run, throwaway
from benchmarks.marked import read_talks
from benchmarks.scale import Writer
from neonsoul.hosts.setup import prepare_store
from neonsoul.memory.persona import EVENTS, PersonaStore
from neonsoul.memory.persona.blocks import FILES, Blocks, Item, item_id
from neonsoul.memory.persona.projects import project_of

_SESSIONS = Path(__file__).parents[1] / "training" / "sessions" / "tune"


def fill(store: PersonaStore, project: str) -> None:
    prepare_store(store)
    blocks, writer, kinds = Blocks(store.root), Writer(), list(FILES)
    for number in range(10_000):
        text = f"{writer.line()} (case {number})"
        blocks.add(
            Item(item_id(project, text), kinds[number % 5], text, project, f"2025-{number % 12 + 1:02}-01", EVENTS)
        )
    blocks.save()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        store, times = PersonaStore(home / ".ai-memory"), dict[str, list[float]]()
        fill(store, project_of(home).keys[0])
        first = run(store.root, home, "recall", "backup").seconds
        for number, talk in enumerate(read_talks(min(_SESSIONS.iterdir()))):
            call = {
                "session_id": str(number),
                "cwd": scratch,
                "transcript_path": str(talk.write(home / f"{number}.jsonl")),
            }
            calls = [
                ("session-start", ""),
                *(("prompt", text) for role, text in talk.turns if role == "user"),
                ("session-end", ""),
            ]
            with FileLock(store.folder("jobs") / "lock"):  # the job gives way, so that its work can be timed below
                for event, prompt in calls:
                    started, given = time.perf_counter(), json.dumps(call | {"prompt": prompt}).encode()
                    command = [sys.executable, "-m", "neonsoul", "hook", event]
                    subprocess.run(command, input=given, env=throwaway(home), capture_output=True, check=True)
                    times.setdefault(event, []).append(time.perf_counter() - started)
                time.sleep(2)
            times.setdefault("consolidate", []).append(run(store.root, home, "consolidate").seconds)
    print(f"first recall, which builds the index: {first:.1f} s")
    for name, found in times.items():
        print(f"{name}: median {statistics.median(found):.2f} s, slowest {max(found):.2f} s of {len(found)}")


if __name__ == "__main__":
    main()
