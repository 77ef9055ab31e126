"""Time `local` on generated memory of growing size: `python -m benchmarks.scale [LINES...]`.

The memory follows what public workspaces show: daily notes and transcripts, a third of the lines templates that recur
with new numbers, archive copies of whole notes, and a value in about one line of a hundred. The other lines are the
training corpus's noise, a third of them naming a new job, so the number of different passages grows with the size.
"""

import json
import random
import statistics
import string
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from benchmarks.command import synthesize
from training.corpus import read_corpus

_LINES_A_NOTE = 400
_DIARIES = 6  # whose values this agent holds
_TEMPLATES = (
    "Heartbeat {0}:{1}, inbox checked, {2} unread, nothing urgent.",
    "Disk at {2}%, load {0}.{1}, backups verified.",
    "Digest sent at {0}:{1}. Accuracy first!",
    "Replied to {0} comments and upvoted {1} posts.",
    "Status: {2} tasks open, {0} closed today.",
)


class Writer:
    def __init__(self) -> None:
        corpus = read_corpus()
        self._chance = random.Random(0)
        self._noise = [
            line.text
            for line in corpus.lines
            if line.file.endswith("logs") and line.prefix == "n" and line.text.isascii()
        ]
        diaries = sorted({line.diary for line in corpus.lines if line.diary})[:_DIARIES]
        self._beliefs = [line.text for line in corpus.lines if line.diary in diaries and line.value]

    def line(self) -> str:
        chance, roll = self._chance, self._chance.random()
        if roll < 0.35:
            return chance.choice(_TEMPLATES).format(chance.randrange(24), chance.randrange(60), chance.randrange(99))
        if roll < 0.36:
            return chance.choice(self._beliefs)
        job = f"{''.join(chance.choices(string.ascii_lowercase, k=6))} | " * (roll > 0.79)
        return job + chance.choice(self._noise)

    def write(self, root: Path, lines: int) -> None:
        for folder in ("memory/archive", "sessions"):
            (root / folder).mkdir(parents=True)
        text = ""
        for number in range(lines // _LINES_A_NOTE):
            day = date(2019, 1, 1) + timedelta(number)
            if number % 10 == 4:
                (root / f"memory/archive/{day}.md").write_text(text)
            elif number % 10 == 9:
                turns = (
                    {"role": "assistant" if n % 20 else "user", "content": self.line()} for n in range(_LINES_A_NOTE)
                )
                records = ({"type": "message", "timestamp": str(day), "message": turn} for turn in turns)
                (root / f"sessions/{number}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
            else:
                rows = (
                    f"## {n // 20:02}:00" if n % 20 == 0 else "" if n % 10 == 9 else f"- {self.line()}"
                    for n in range(_LINES_A_NOTE)
                )
                (root / f"memory/{day}.md").write_text(text := "".join(f"{row}\n" for row in rows))


def main() -> None:
    for lines in map(int, sys.argv[1:] or ("10000", "100000", "1000000")):
        with tempfile.TemporaryDirectory() as scratch:
            home, root = Path(scratch), Path(scratch, "workspace")
            Writer().write(root, lines)
            time.sleep(2)  # a file that fresh is hashed on every run
            cold = synthesize(root, home)
            unchanged = statistics.median(synthesize(root, home).seconds for _ in range(7))
        sizes = ", ".join(f"{cold.result['metrics'][kind]:,} {kind}" for kind in ("passages", "signals", "axioms"))
        print(
            f"{lines:>9,} lines {cold.seconds:7.1f} s {cold.megabytes:6,} MB, unchanged {unchanged:.2f} s: {sizes}",
            flush=True,
        )


if __name__ == "__main__":
    main()
