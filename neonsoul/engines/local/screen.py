"""The cheap first look at every passage: linear models over hashed words, one for values and one for instructions.

They need no torch. The weights were trained on these very features, so a change to the features needs retraining.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from neonsoul.core.evidence import Passage, People
from neonsoul.core.text import CJK
from neonsoul.core.vocabulary import FileRole, Speaker
from neonsoul.engines.cues import mentions_user
from neonsoul.engines.local.lexicon import is_known_language, masked
from neonsoul.engines.local.rows import load_arrays
from neonsoul.engines.local.rules.inputs import RuleInput, rule_input
from neonsoul.engines.local.values.provenance import owner_corrects
from neonsoul.engines.models import WEIGHTS

VALUE_SCREEN, RULE_SCREEN = WEIGHTS / "screen.safetensors", WEIGHTS / "rule-screen.safetensors"
BUCKETS = 2**18
Features = dict[int, float]  # by bucket

# Thresholds, as log-odds.
_FOR_VALUES = -1.2, 0.2  # the lowest, and the usual one
_FOR_RULES = -1.4
_VALUES_FOR_LANGUAGE_MODEL, _RULES_FOR_LANGUAGE_MODEL = -2.5, -3.5
_AFFORDED = 40  # passages that there is always time to read
_TOKEN = re.compile(rf"[{CJK}]|[^\W\d_{CJK}]+(?:'\w+)?|\d+|\S")
_UNSPACED = re.compile("[\u3040-\ud7af]")
_CONTEXT_WEIGHTS = (("file", 0.4), ("outer", 0.3), ("near", 0.6), ("near", 0.6))
_FACT_WEIGHT = 0.3


def for_values(passages: Sequence[Passage], people: People) -> list[Passage]:
    """What the value reader is to see: the owner's corrections, and what looks like a signal in its languages."""
    known = [passage for passage in passages if is_known_language(passage.text)]
    scores = [value_score(passage.text) for passage in known]
    lowest = threshold(scores, *_FOR_VALUES)
    return [p for p, score in zip(known, scores, strict=True) if score >= lowest or owner_corrects(p.text, people)]


def for_rules(passages: Sequence[Passage], people: People, lowest: float = _FOR_RULES) -> list[Passage]:
    """What the rule reader is to see. The owner's own files and turns, and lines that name the owner, always pass."""

    def passes(passage: Passage) -> bool:
        if passage.speaker is Speaker.USER or passage.setting.role in (FileRole.PROFILE, FileRole.FEEDBACK):
            return True
        entry = rule_input(passage, people)
        return mentions_user(entry.text) or rule_score(entry) >= lowest

    return [passage for passage in passages if not passage.setting.reply and passes(passage)]


def for_language_model(passages: Sequence[Passage], people: People) -> list[Passage]:
    """All but the obvious noise. A list item is kept or dropped whole."""
    kept = {passage.key for passage in for_rules(passages, people, _RULES_FOR_LANGUAGE_MODEL)}
    for passage in passages:
        unsure = not is_known_language(passage.text) or passage.setting.role is FileRole.LONG_TERM
        if unsure or value_score(passage.text) >= _VALUES_FOR_LANGUAGE_MODEL:
            kept.add(passage.key)
    items = {passage.setting.item for passage in passages if passage.key in kept} - {""}
    return [passage for passage in passages if passage.key in kept or passage.setting.item in items]


def threshold(scores: Sequence[float], lowest: float, usual: float) -> float:
    """The usual threshold, or a lower one if so few scores reach it that there is time to read weaker passages."""
    best = sorted(scores, reverse=True)[:_AFFORDED]
    return min(usual, max(lowest, best[-1])) if best else usual


def value_score(text: str) -> float:
    """The log-odds that the text is a signal."""
    return _score(VALUE_SCREEN, value_features(text))


def rule_score(entry: RuleInput) -> float:
    """The log-odds that the passage is an instruction."""
    return _score(RULE_SCREEN, rule_features(entry))


def value_features(text: str) -> Features:
    tokens = ["0" if token.isdigit() else token for token in _TOKEN.findall(masked(text).replace("’", "'").lower())]
    grams = {*tokens, *(f"{a} {b}" for a, b in pairwise(["<", *tokens, ">"])), f"#{min(len(tokens) // 4, 12)}"}
    grams |= {f"{token[:5]}-" for token in tokens if len(token) > 5}
    buckets = sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in grams})
    return dict.fromkeys(buckets, len(buckets) ** -0.5)


def rule_features(entry: RuleInput) -> Features:
    features: Features = defaultdict(float)
    for (name, weight), text in ((("text", 1.0), entry.text), *zip(_CONTEXT_WEIGHTS, entry.context, strict=True)):
        grams = _grams(text)
        for gram in grams:
            features[zlib.crc32(f"{name} {gram}".encode()) % BUCKETS] += weight / len(grams) ** 0.5
    return features | {number: _FACT_WEIGHT for number, holds in enumerate(entry.facts) if holds}


def _grams(text: str) -> list[str]:
    """Words, pairs of words, and runs of characters, which carry endings and the scripts that have no spaces."""
    text = f" {re.sub('[0-9]+', '0', text.lower())} "
    words, sizes = text.split(), (1, 2, 4) if _UNSPACED.search(text) else (4,)
    runs = {text[start : start + size] for size in sizes for start in range(len(text) - size + 1)}
    return sorted({*runs, *words, *(f"{a} {b}" for a, b in zip(["<", *words], words, strict=False))})


def _score(path: Path, features: Features) -> float:
    model = load_arrays(path)
    return float(model["bias"][0] + model["weights"][list(features)] @ np.array(list(features.values())))
