"""What the screen keeps for a language model: `python -m benchmarks.screen`."""

from pathlib import Path

from neonsoul.core.evidence import People
from neonsoul.engines.local.screen import for_language_model
from training.tuning import TUNE, labelled_passages


def main() -> None:
    for folder in (TUNE, TUNE.with_name("unseen"), Path(__file__).with_name("quality")):
        rows = [row for row in labelled_passages(folder) if "trap" not in row.tags]
        kept = {passage.key for passage in for_language_model([row.passage for row in rows], People())}
        for name, shown in (("evidence", True), ("noise", False)):
            found = [row.passage.key in kept for row in rows if bool(row.theme) is shown]
            print(f"{folder.name:8}{name:9}{sum(found):5} of {len(found):5} kept ({sum(found) / len(found):.1%})")


if __name__ == "__main__":
    main()
