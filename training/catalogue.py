"""The known values as the product ships them: each one's centre."""

import random

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from neonsoul.core.progress import silent
from neonsoul.core.vocabulary import Dimension
from neonsoul.engines.local.parts import CENTRES
from neonsoul.engines.local.row_cache import RowCache
from neonsoul.engines.local.senses import Senses, unit
from neonsoul.store.cache import open_caches
from training.backbone import WORK
from training.corpus import Corpus
from training.encoders import SEED

_LINES_A_CENTRE = 5


def build_catalogue(corpus: Corpus) -> None:
    """Write the centres and the dimension head."""
    shown = {name: [value.statement] for name, value in corpus.values.items()}
    for line in random.Random(SEED).sample(corpus.lines, len(corpus.lines)):
        if line.value and not line.chinese and len(shown[line.value]) < _LINES_A_CENTRE and line.prefix != "a":
            shown[line.value].append(line.text)
    with open_caches(WORK / "cache", rebuild=False) as caches:
        vectors = Senses(RowCache(caches.generalization, silent)).vectors(
            [text for texts in shown.values() for text in texts]
        )
    owners = np.repeat(np.arange(len(shown)), [len(texts) for texts in shown.values()])
    centres = np.zeros((len(shown), vectors.shape[1]), np.float32)
    np.add.at(centres, owners, vectors)

    dimensions = np.array([list(Dimension).index(v.dimension or Dimension.CHARACTER) for v in corpus.values.values()])
    head = LogisticRegression(C=2, max_iter=300).fit(vectors, dimensions[owners])
    arrays = {
        "centres": unit(centres),
        "dimension_weight": head.coef_,
        "dimension_bias": head.intercept_,
    }
    save_file({name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}, CENTRES)
