"""The first look for instructions: a linear model over the hashed words of a passage and of what stands around it."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from neonsoul.engines.local.parts import WEIGHTS
from neonsoul.engines.local.rules.showing import Shown

FILE = WEIGHTS / "rule-screen.safetensors"
BUCKETS = 2**18
_UNSPACED = re.compile("[\u3040-\ud7af]")
_CONTEXT_WEIGHTS = (("file", 0.4), ("outer", 0.3), ("near", 0.6), ("near", 0.6))
_FACT_WEIGHT = 0.3


def features(shown: Shown) -> dict[int, float]:
    found: dict[int, float] = defaultdict(float)
    for (name, weight), text in ((("text", 1.0), shown.text), *zip(_CONTEXT_WEIGHTS, shown.context, strict=True)):
        grams = _grams(text)
        for gram in grams:
            found[zlib.crc32(f"{name} {gram}".encode()) % BUCKETS] += weight / len(grams) ** 0.5
    return found | {number: _FACT_WEIGHT for number, holds in enumerate(shown.facts) if holds}


def scores(shown: Sequence[Shown]) -> list[float]:
    """The log-odds that each is an instruction."""
    weights, bias = _model()
    return [bias + float(weights[list(found)] @ np.array(list(found.values()))) for found in map(features, shown)]


def _grams(text: str) -> list[str]:
    """Words, pairs of words, and runs of characters, which carry endings and the scripts that have no spaces."""
    text = f" {re.sub('[0-9]+', '0', text.lower())} "
    words, sizes = text.split(), (1, 2, 4) if _UNSPACED.search(text) else (4,)
    runs = {text[start : start + size] for size in sizes for start in range(len(text) - size + 1)}
    return sorted({*runs, *words, *(f"{a} {b}" for a, b in zip(["<", *words], words, strict=False))})


@cache
def _model() -> tuple[NDArray[np.float32], float]:
    saved = load_file(FILE)
    return saved["weights"].astype(np.float32), float(saved["bias"][0])
