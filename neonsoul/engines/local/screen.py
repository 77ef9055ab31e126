"""The cheap first look at every passage: a linear model over hashed words and word pairs. It needs no torch."""

import re
import zlib
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from neonsoul.core.evidence import Passage, People
from neonsoul.core.text import CJK
from neonsoul.core.vocabulary import Speaker
from neonsoul.engines.local.languages import is_known_language
from neonsoul.engines.local.masking import masked
from neonsoul.engines.local.parts import WEIGHTS
from neonsoul.engines.local.whose import owner_corrects

FILE = WEIGHTS / "screen.safetensors"
BUCKETS = 2**18
FOR_LANGUAGE_MODEL = -2.5  # scores are log-odds
FOR_READER = -1.2
_TOKEN = re.compile(rf"[{CJK}]|[^\W\d_{CJK}]+(?:'\w+)?|\d+|\S")


def features(text: str) -> list[int]:
    tokens = ["0" if token.isdigit() else token for token in _TOKEN.findall(masked(text).replace("’", "'").lower())]
    grams = {*tokens, *(f"{a} {b}" for a, b in pairwise(["<", *tokens, ">"])), f"#{min(len(tokens) // 4, 12)}"}
    grams |= {f"{token[:5]}-" for token in tokens if len(token) > 5}
    return sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in grams})


def scores(texts: Sequence[str]) -> list[float]:
    weights, bias = _model()
    return [bias + float(weights[found].sum()) / len(found) ** 0.5 for found in map(features, texts)]


def survivors(passages: Sequence[Passage], lowest: float, people: People) -> list[Passage]:
    """All but the obvious noise. What a person typed, the owner's corrections, and unknown languages pass."""
    return [
        passage
        for passage, score in zip(passages, scores([passage.text for passage in passages]), strict=True)
        if score >= lowest
        or passage.speaker is Speaker.USER
        or not is_known_language(passage.text)
        or owner_corrects(passage.text, people)
    ]


@cache
def _model() -> tuple[NDArray[np.float32], float]:
    saved = load_file(FILE)
    return saved["weights"].astype(np.float32), float(saved["bias"][0])
