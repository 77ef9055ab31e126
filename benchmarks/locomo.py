"""Evidence-turn recall at 10 on LoCoMo: `python -m benchmarks.locomo PATH/locomo10.json`.

Each session is a dated note and each turn a line of it, with its speaker and any photo's caption. For each question of
categories 1 to 4 whose evidence turns exist, the score is the share of them among the first ten results.
"""

import json
import re
import statistics
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import neonsoul

_TUNED_ON = 3


def scores(sample: dict[str, Any], root: Path) -> list[float]:
    talk, turn_at = sample["conversation"], {}
    (root / "memory").mkdir()
    for name in (name for name in talk if re.fullmatch(r"session_\d+", name)):
        day = datetime.strptime(f"{talk[f'{name}_date_time']} +0000", "%I:%M %p on %d %B, %Y %z").date()
        file, lines = f"memory/{day}-{name}.md", []
        for turn in talk[name]:
            photo = f" (shares {turn['blip_caption']})" if turn.get("blip_caption") else ""
            lines.append(f"- {turn['speaker']}: {' '.join(turn['text'].split())}{photo}\n")
            turn_at[file, len(lines)] = turn["dia_id"]
        (root / file).write_text("".join(lines), encoding="utf-8")
    found = []
    for question in sample["qa"]:
        evidence = set(question.get("evidence", ()))
        if question["category"] <= 4 and evidence and evidence <= set(turn_at.values()):
            results = neonsoul.recall(question["question"], root, limit=10, budget=10**6).results
            found.append(len(evidence & {turn_at[result.file, result.line] for result in results}) / len(evidence))
    return found


def main() -> None:
    each = []
    for sample in json.loads(Path(sys.argv[1]).read_bytes()):
        with tempfile.TemporaryDirectory() as scratch:
            each.append(scores(sample, Path(scratch)))
    for name, part in (("tuning", each[:_TUNED_ON]), ("held out", each[_TUNED_ON:])):
        found = [score for sample in part for score in sample]
        print(f"{name}: {len(part)} conversations, {len(found):,} questions, recall at 10 {statistics.mean(found):.3f}")


if __name__ == "__main__":
    main()
