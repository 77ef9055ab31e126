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
from neonsoul.core.vocabulary import FileRole, Speaker
from neonsoul.engines.local.languages import is_known_language
from neonsoul.engines.local.masking import masked
from neonsoul.engines.local.parts import WEIGHTS
from neonsoul.engines.local.rules import screen as rule_screen
from neonsoul.engines.local.rules.showing import names_owner, show
from neonsoul.engines.local.whose import owner_corrects

FILE = WEIGHTS / "screen.safetensors"
BUCKETS = 2**18
# Scores are log-odds.
_FOR_VALUES = -1.2, 0.2  # the lowest bar, and the usual one
_AFFORDED = 40  # passages
_VALUES_FOR_LANGUAGE_MODEL = -2.5
_FOR_RULES, _RULES_FOR_LANGUAGE_MODEL = -1.4, -3.5
_TOKEN = re.compile(rf"[{CJK}]|[^\W\d_{CJK}]+(?:'\w+)?|\d+|\S")


def features(text: str) -> list[int]:
    tokens = ["0" if token.isdigit() else token for token in _TOKEN.findall(masked(text).replace("’", "'").lower())]
    grams = {*tokens, *(f"{a} {b}" for a, b in pairwise(["<", *tokens, ">"])), f"#{min(len(tokens) // 4, 12)}"}
    grams |= {f"{token[:5]}-" for token in tokens if len(token) > 5}
    return sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in grams})


def scores(texts: Sequence[str]) -> list[float]:
    weights, bias = _model()
    return [bias + float(weights[found].sum()) / len(found) ** 0.5 for found in map(features, texts)]


def for_values(passages: Sequence[Passage], people: People) -> list[Passage]:
    """What the value reader is to see: the owner's corrections, and what looks like a signal in its languages."""
    known = [passage for passage in passages if is_known_language(passage.text)]
    found = scores([passage.text for passage in known])
    lowest = bar(found, *_FOR_VALUES)
    return [p for p, score in zip(known, found, strict=True) if score >= lowest or owner_corrects(p.text, people)]


def bar(found: Sequence[float], lowest: float, usual: float) -> float:
    """The usual one, unless so few reach it that there is time for weaker ones too."""
    best = sorted(found, reverse=True)[:_AFFORDED]
    return min(usual, max(lowest, best[-1])) if best else usual


def for_rules(passages: Sequence[Passage], people: People, lowest: float = _FOR_RULES) -> list[Passage]:
    """What the rule reader is to see. The owner's own files and turns, and lines that name the owner, always pass."""
    own = [passage for passage in passages if not passage.setting.reply]
    shown = [show(passage, people) for passage in own]
    return [
        passage
        for passage, one, score in zip(own, shown, rule_screen.scores(shown), strict=True)
        if score >= lowest
        or passage.speaker is Speaker.USER
        or passage.setting.role in (FileRole.PROFILE, FileRole.FEEDBACK)
        or names_owner(one.text)
    ]


def for_language_model(passages: Sequence[Passage], people: People) -> list[Passage]:
    """All but the obvious noise. An item is kept or dropped whole."""
    kept = {passage.key for passage in for_rules(passages, people, _RULES_FOR_LANGUAGE_MODEL)}
    for passage, score in zip(passages, scores([passage.text for passage in passages]), strict=True):
        unsure = not is_known_language(passage.text) or passage.setting.role is FileRole.LONG_TERM
        if unsure or score >= _VALUES_FOR_LANGUAGE_MODEL:
            kept.add(passage.key)
    items = {passage.setting.item for passage in passages if passage.key in kept} - {""}
    return [passage for passage in passages if passage.key in kept or passage.setting.item in items]


@cache
def _model() -> tuple[NDArray[np.float32], float]:
    saved = load_file(FILE)
    return saved["weights"].astype(np.float32), float(saved["bias"][0])
