"""Seeded properties of whole runs, and of the readers on mangled files."""

import json
import os
import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import Space
from tests.support import fuzz

pytestmark = pytest.mark.slow

FILLERS = [first + last for first in ("bir", "lar", "mar", "per") for last in ("ch", "sh", "k", "d")]
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["user", "text", "9999-12-31T23:59-23:00", "٣"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["type", "text", "content", "role", "id"]), inner, max_size=3)
    ),
    max_leaves=5,
)


def memory(seed):
    chance = random.Random(seed)

    def line():
        voice = chance.choice(
            ["", "", "Ana says", "The handbook says", "I wonder if", "Maybe Ana says", "Ana says stop"]
        )
        return f"{voice} {chance.choice(['brief', 'backup', 'detail', 'noise'])} {' '.join(chance.sample(FILLERS, 5))}."

    files = {
        f"memory/2026-03-{day:02}.md": "".join(f"- {line()}\n" for _ in range(chance.randint(1, 3)))
        for day in range(1, 7)
    }
    files["memory/lessons.md"] = "".join(f"## {word}\n{line()}\n" for word in FILLERS[:3])
    turns = ({"role": chance.choice(["user", "assistant"]), "content": line()} for _ in range(4))
    return files | {"sessions/talk.jsonl": "".join(json.dumps(turn) + "\n" for turn in turns)}


def counts(space):
    space.synthesize()
    return {text: item["n"] for text, item in (space.axioms() | space.held()).items()}


@pytest.mark.parametrize("seed", range(12))
def test_quotes_the_gate_file_order_and_copies(seed, tmp_path, server, monkeypatch):
    files, (space, shuffled) = memory(seed), (Space(tmp_path / name, server) for name in "ab")
    for name, text in files.items():
        space.write(name, text)
    before = counts(space)
    for item in (space.axioms() | space.held()).values():
        assert all(e["quote"] in files[e["file"]].split("\n")[e["line"] - 1] for e in item["evidence"])
    for axiom in space.axioms().values():
        counted = [e for e in axiom["evidence"] if e["counted"]]
        kinds, stances = {e["provenance"] for e in counted}, {e["stance"] for e in counted}
        assert len({e["occasion"] for e in counted}) == axiom["n"] >= 3
        assert (len(kinds) > 1, "external" in kinds or "question" in stances, "deny" in stances) == (True, True, False)
    assert space.json("verify")["ok"]

    for name, text in reversed(files.items()):
        shuffled.write(name, text)
    with monkeypatch.context() as patch:
        listed = os.scandir
        patch.setattr("neonsoul.sources.discover.os.scandir", lambda path: _reversed(listed, path))
        shuffled.synthesize()
    assert shuffled.results() == space.results()

    for number, (name, text) in enumerate(random.Random(seed).sample(sorted(files.items()), 3)):
        for copy in (f"memory/2026-02-0{number + 1}", f"memory/archive/{number}", f"memory/2026-04-0{number + 1}"):
            space.write(copy + Path(name).suffix, text)
            assert all(n <= before[text] for text, n in counts(space).items())


def _reversed(scandir, path):
    ours = isinstance(path, str) and "/.neon-soul" not in path
    return sorted(scandir(path), key=lambda entry: entry.name, reverse=True) if ours else scandir(path)


@settings(max_examples=300)
@given(
    st.sampled_from(fuzz.SEEDS),
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 9), st.binary(max_size=6)), max_size=5),
)
def test_no_mangled_bytes_make_a_reader_fail(seed, edits):
    data = seed.encode()
    for start, length, inserted in edits:
        data = data[:start] + inserted + data[start + length :]
    with tempfile.TemporaryDirectory() as folder:
        fuzz.check(data, Path(folder))


@settings(max_examples=300)
@given(st.sampled_from(fuzz.SEEDS[1:]), json_values, st.randoms())
def test_no_field_of_the_wrong_type_makes_a_reader_fail(seed, value, chance):
    records = [json.loads(line) for line in seed.split("\n")]
    node = chance.choice(records)
    while (
        isinstance(node[key := chance.choice(list(node) if isinstance(node, dict) else [0])], dict | list)
        and chance.random() < 0.7
    ):
        node = node[key]
    node[key] = value
    with tempfile.TemporaryDirectory() as folder:
        fuzz.check("\n".join(map(json.dumps, records)).encode(), Path(folder))
