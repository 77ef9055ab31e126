"""Feed the readers mangled files. The tests run a few hundred seeded ones; with atheris installed,

python -m tests.support.fuzz -max_total_time=120

runs the same check under coverage guidance.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests.support import hosts

SEEDS = [
    "---\ndate: 3/14/26\ntype: feedback\n---\n# 1 March 2026\n- user: One two three.\n§\n"
    "> 四五六七八九。\n```\na b c d\n```\n| a b c | d |\n<!-- x -->",
    *(
        "\n".join(map(json.dumps, records))
        for records in (
            [
                {"type": "session", "id": "a"},
                hosts.openclaw("user", "One two three.", timestamp=1774000000000),
                {"type": "reset"},
            ],
            [
                hosts.claude("u", "user", "<tick>a</tick> One two three."),
                hosts.claude("a", "assistant", [{"type": "text", "text": "a b c"}]),
            ],
            [hosts.codex("session_meta", id="t"), *hosts.codex_message("user", "One two three.", "paginated")],
            [{"role": "user", "content": "One two three.", "timestamp": "2026-03-01T09:00"}],
        )
    ),
]


def check(data: bytes, folder: Path) -> None:
    """A reader may refuse a file for a reason of its own, but may not fail, and each quote stands on its lines."""
    from neonsoul.core.decoding import cleaned, decode
    from neonsoul.core.errors import UnreadableError
    from neonsoul.core.settings import Settings
    from neonsoul.sources.read import passages_of
    from neonsoul.sources.source import Source, SourceKind

    (path := folder / "file").write_bytes(data)
    for kind in (SourceKind.NOTE, SourceKind.JSONL):
        try:
            passages = passages_of(Source("memory/a", path, kind, "", len(data), False), Settings())
        except UnreadableError as error:
            if error.__cause__:
                raise
            continue
        for place in (passage.place for passage in passages):
            place.quote.encode()
            if kind is SourceKind.NOTE:
                cited = re.sub(r"\W", "", "".join(cleaned(decode(data)).split("\n")[place.line - 1 : place.end_line]))
                assert all(re.sub(r"\W", "", piece) in cited for piece in place.quote.split("[redacted]")), place


if __name__ == "__main__":
    import atheris

    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        check(b"", Path(scratch))
        for name, module in list(sys.modules.items()):
            for value in vars(module).values() if name.startswith("neonsoul.sources") else ():
                if getattr(value, "__module__", None) == name and hasattr(value, "__code__"):
                    atheris.instrument_func(value)
        atheris.Setup([*sys.argv, corpus], lambda data: check(data, Path(scratch)))
        atheris.Fuzz()
