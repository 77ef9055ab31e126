"""Count a language model's requests: `python -m benchmarks.requests`.

The real command runs through litellm against a loopback model that answers from the workspace's labels.
"""

import json
import random
import re
import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path

from benchmarks.command import synthesize
from benchmarks.score import unpack
from tests.support.loopback import serve
from tests.support.models import Label, LabellingModel
from training.tuning import labelled_passages

QUALITY = Path(__file__).with_name("quality")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MARK = re.compile(r" ?\bzq[a-z]{6}\b")


def multiply(root: Path, times: int) -> None:
    """Add copies of the memory in later years. Nonsense words keep every copied line from being a repeat."""
    rng = random.Random(0)

    def marked(text: str) -> str:
        return re.sub(r"(?<=[a-z]) (?=[a-z])", lambda _: mark() if rng.random() < 0.35 else " ", text)

    def mark() -> str:
        return f" zq{''.join(rng.choices('abcdefghijklmnopqrstuvwxyz', k=6))} "

    paths = [*root.glob("memory/**/*.md"), *root.glob("sessions/*.jsonl"), *root.glob("[MU]*.md")]
    for copy in range(1, times):
        for path in sorted(paths):
            name = _DAY.sub(lambda day, n=copy: str(date.fromisoformat(day[0]) + timedelta(365 * n)), path.name)  # type: ignore[misc]
            folder = root / "memory" if path.parent == root else path.parent
            (folder / f"{copy}-{name}").write_text(marked(path.read_text(encoding="utf-8")), encoding="utf-8")


def theme_labels() -> dict[str, Label]:
    return {
        row.passage.text: Label(f"I hold to {row.theme}.", row.tags["p"], row.tags["s"])
        for row in labelled_passages(QUALITY)
        if row.theme
    }


def main() -> None:
    labels = theme_labels()
    added = ["I rewrote the long note so that it could be read at a glance.", "Printer toner was replaced at noon."]
    labels[added[0]] = next(iter(labels.values()))
    model = LabellingModel(lambda text: labels.get(_MARK.sub("", text)))
    counts = {}
    with tempfile.TemporaryDirectory() as scratch, serve(model) as server:
        small, large, clone = (Path(scratch, name) for name in ("small", "large", "clone"))

        def count(root: Path, *flags: str) -> int:
            server.bodies.clear()
            synthesize(root, Path(scratch), "--model", "openai/labels", "--api-base", server.url, *flags)
            return len(server.bodies)

        for root in (small, large):
            unpack(QUALITY / "harbor", root)
        multiply(large, 10)
        counts["cold"] = count(small)
        counts["cold, ten times the memory"] = count(large)
        counts["the same, --no-screen"] = count(large, "--reset", "--no-screen")
        for kind, line in zip(("signal", "noise"), added, strict=True):
            with max(small.glob("memory/2*.md")).open("a", encoding="utf-8") as note:
                note.write(f"\n- {line}\n")
            counts[f"one appended line of {kind}"] = count(small)
        counts["--force"] = count(small, "--force")
        shutil.copytree(small, clone, ignore=shutil.ignore_patterns("cache", "backups"))
        counts["fresh clone, empty cache, --force"] = count(clone, "--force")
    print(json.dumps(counts, indent=2))


if __name__ == "__main__":
    main()
