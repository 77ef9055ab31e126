"""The known values as the product ships them: each one's centre."""

import random

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from neonsoul.core.progress import silent
from neonsoul.core.vocabulary import Dimension
from neonsoul.engines.local.rows import RowCache, unit
from neonsoul.engines.local.values.reader import CATALOGUE, ValueReader
from neonsoul.store.cache import open_caches
from training.adapters import WORK
from training.corpus import Corpus
from training.encoders import SEED

_LINES_A_CENTRE = 5


def build_catalogue(corpus: Corpus) -> None:
    """Write the centres and the dimension head."""
    examples = {name: [value.statement] for name, value in corpus.values.items()}
    for line in random.Random(SEED).sample(corpus.lines, len(corpus.lines)):
        if line.value and not line.chinese and len(examples[line.value]) < _LINES_A_CENTRE and line.prefix != "a":
            examples[line.value].append(line.text)
    with open_caches(WORK / "cache", rebuild=False) as caches:
        vectors = ValueReader(RowCache(caches.generalization, silent)).vectors(
            [text for texts in examples.values() for text in texts]
        )
    value_of_row = np.repeat(np.arange(len(examples)), [len(texts) for texts in examples.values()])
    centres = np.zeros((len(examples), vectors.shape[1]), np.float32)
    np.add.at(centres, value_of_row, vectors)

    dimensions = np.array([list(Dimension).index(v.dimension or Dimension.CHARACTER) for v in corpus.values.values()])
    head = LogisticRegression(C=2, max_iter=300).fit(vectors, dimensions[value_of_row])
    arrays = {
        "centres": unit(centres),
        "dimension_weight": head.coef_,
        "dimension_bias": head.intercept_,
    }
    save_file({name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}, CATALOGUE)
