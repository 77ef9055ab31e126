"""Score the ledger: `python -m benchmarks.ledger CONVERSATIONS WORK [--model M]`.

Each file of CONVERSATIONS is one user. With `--model agent`, answer the requests under WORK and run it again.
A preference is captured if an entry cites its sentence, and an entry is right if it cites a marked sentence.
"""

import sys
from pathlib import Path

from benchmarks.command import run
from benchmarks.marked import read_talks, share
from neonsoul.memory.ledger import LISTS


def main() -> None:
    folder, work, *flags = sys.argv[1:]
    captured, right, waiting = [], [], []
    for path in sorted(Path(folder).glob("*.txt")):
        talks, root = read_talks(path), Path(work, path.stem)
        for number, talk in enumerate(talks):
            talk.write(root / "sessions" / f"{number}.jsonl")
        waiting += run(root, Path(work), "ledger", "update", *flags).result["requests"]
        found = run(root, Path(work), "ledger", "show", "--sources").result["entries"]
        marks = [mark for talk in talks for mark in talk.marks]
        # A preference that was reversed later is kept in the growth note of that shift.
        quotes = [
            c["quote"] for entry in found if entry["field"] in (*LISTS, "growth_notes") for c in entry["evidence"]
        ]
        captured += [any(map(mark.covers, quotes)) for mark in marks if not mark.optional]
        right += [
            any(mark.covers(citation["quote"]) for mark in marks for citation in entry["evidence"])
            for entry in found
            if entry["field"] in LISTS
        ]
    if waiting:
        sys.exit("\n".join(["Waiting for replies to:", *waiting]))
    print(f"captured {share(sum(captured), len(captured))}, precision {share(sum(right), len(right))}")


if __name__ == "__main__":
    main()
