"""What a user's sentence shows: a linear model over the plain encoder's vectors and hashed words."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from neonsoul.core.progress import Progress
from neonsoul.engines.local import screen
from neonsoul.engines.local.parts import READER, WEIGHTS
from neonsoul.engines.local.plain import plain_vectors
from neonsoul.engines.local.senses import Floats
from neonsoul.engines.observer import Kind

FILE = WEIGHTS / "remarks.safetensors"
KINDS = tuple(Kind)
BUCKETS = 2048


def features(texts: Sequence[str], progress: Progress) -> Floats:
    hashed = np.zeros((len(texts), BUCKETS), np.float32)
    for row, found in zip(hashed, map(screen.features, texts), strict=True):
        row[np.array(found) % BUCKETS] = len(found) ** -0.5
    return np.hstack([plain_vectors(READER, texts, progress).reshape(len(texts), -1), hashed])


def read(texts: Sequence[str], progress: Progress) -> tuple[Floats, Floats]:
    """For each text, the probability of each kind, and its valence."""
    weights, bias = _model()
    scores = features(texts, progress) @ weights.T + bias
    odds = np.exp(scores[:, :-1] - scores[:, :-1].max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True), scores[:, -1].clip(-1, 1)


@cache
def _model() -> tuple[Floats, Floats]:
    saved = load_file(FILE)
    return saved["weights"] * saved["rows"][:, None] * saved["columns"], saved["bias"]
