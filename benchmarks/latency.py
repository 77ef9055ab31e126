"""Time a language model's cold run, and count the requests to the first soul: `python -m benchmarks.latency [LOG]`.

The real command runs through litellm against a loopback model that answers from labels, and takes 5 s a request. LOG is
a large workspace, of which a copy is used. There the model answers at once, and one passage in four is a signal.
"""

import shutil
import sys
import tempfile
import time
import zlib
from itertools import pairwise
from pathlib import Path

from benchmarks.command import synthesize
from benchmarks.requests import QUALITY, theme_labels
from benchmarks.score import unpack
from tests.support.loopback import serve
from tests.support.models import Label, LabellingModel

_SECONDS = 5.0


def cold_run(name: str) -> str:
    answer, starts = LabellingModel(theme_labels().get), []

    def slow(prompt: str) -> str:
        starts.append(time.monotonic())
        time.sleep(_SECONDS)
        return answer(prompt)

    with tempfile.TemporaryDirectory() as scratch, serve(slow) as server:
        unpack(QUALITY / name, root := Path(scratch, name))
        whole = synthesize(root, Path(scratch), "--model", "openai/labels", "--api-base", server.url).seconds
    waited = _SECONDS + sum(min(later - earlier, _SECONDS) for earlier, later in pairwise(sorted(starts)))
    return f"{name}: {len(starts)} requests, {whole:.1f} s in all, {whole - waited:.1f} s with no request open"


def first_soul(log: Path) -> str:
    def label(text: str) -> Label | None:
        number = zlib.crc32(text.encode()) % 120
        if number >= 30:
            return None
        return Label(
            f"Keep to rule {number}.", "external" if number < 5 else "self", instruction=3 if number < 2 else 0
        )

    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(log, root := Path(scratch, "log"), ignore=shutil.ignore_patterns(".git", ".neon-soul"))
        answer, before = LabellingModel(label), []

        def watching(prompt: str) -> str:
            if not (root / ".neon-soul/soul.json").exists():
                before.append(prompt)
            return answer(prompt)

        with serve(watching) as server:
            run = synthesize(root, Path(scratch), "--model", "openai/labels", "--api-base", server.url)
    passages, requests = run.result["metrics"]["passages"], run.result["model_requests"]
    return f"{passages:,} passages: a first soul after {len(before)} of {requests} requests; {run.seconds:.0f} s in all"


if __name__ == "__main__":
    print(first_soul(Path(sys.argv[1])) if sys.argv[1:] else "\n".join(map(cold_run, ("harbor", "juniper"))))
