"""Time `recall` on 100,000 indexed passages: `python -m benchmarks.recall`. The memory is that of `scale`."""

import random
import statistics
import tempfile
import time
from pathlib import Path

import neonsoul
from benchmarks.command import run
from benchmarks.scale import Writer


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, root, writer = Path(scratch), Path(scratch, "workspace"), Writer()
        writer.write(root, 125_000)
        time.sleep(2)  # a file that fresh is hashed on every run
        first = run(root, home, "recall", "backup")
        chance = random.Random(1)
        queries = [" ".join(writer.line().split()[: chance.randrange(2, 12)]) for _ in range(200)]
        cold = [run(root, home, "recall", query).seconds for query in queries[:15]]
        warm = []
        for query in [queries[0], *queries]:
            started = time.perf_counter()
            neonsoul.recall(query, root)
            warm.append(1000 * (time.perf_counter() - started))
    print(f"{first.result['passages']:,} passages, indexed in {first.seconds:.0f} s")
    print(f"command: median {statistics.median(cold):.2f} s, slowest {max(cold):.2f} s")
    print(f"in process: median {statistics.median(warm):.0f} ms, 95% {statistics.quantiles(warm, n=20)[-1]:.0f} ms")


if __name__ == "__main__":
    main()
