"""Time the local engine: `python -m benchmarks.speed [WORKSPACE]`. A named workspace is copied, never changed."""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.command import Run, synthesize
from benchmarks.score import unpack

_LESSON = "- Lesson: I guessed at a figure instead of checking it. From now on I check before I say a number.\n"


def report(name: str, runs: list[Run]) -> None:
    seconds, result = statistics.median(run.seconds for run in runs), runs[0].result
    sizes = ", ".join(f"{result['metrics'][kind]:,} {kind}" for kind in ("passages", "signals", "axioms"))
    print(f"{name:18}{seconds:7.2f} s {max(run.megabytes for run in runs):6,} MB  {result['status']}: {sizes}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, root = Path(scratch), Path(scratch, "workspace")
        if sys.argv[1:]:
            shutil.copytree(sys.argv[1], root, symlinks=True, ignore=shutil.ignore_patterns(".git", ".neon-soul"))
        else:
            unpack(Path(__file__).with_name("quality") / "harbor", root)
        report("cold", [synthesize(root, home)])
        report("unchanged", [synthesize(root, home) for _ in range(9)])
        with max(root.glob("memory/2*.md")).open("a", encoding="utf-8") as note:
            note.write(f"\n{_LESSON}")
        report("one appended line", [synthesize(root, home)])


if __name__ == "__main__":
    main()
