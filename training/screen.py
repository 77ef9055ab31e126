"""Training the screen."""

import numpy as np
from safetensors.numpy import save_file
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from neonsoul.engines.local.screen import BUCKETS, FILE, features
from training.corpus import Corpus


def train_screen(corpus: Corpus) -> None:
    """It keeps whatever may be a signal, about the agent, the user or the project."""
    rows = [features(line.text) for line in corpus.lines]
    ends = np.cumsum([0, *map(len, rows)])
    values = np.concatenate([np.full(len(row), len(row) ** -0.5) for row in rows])
    matrix = csr_matrix((values, np.concatenate(rows), ends), shape=(len(rows), BUCKETS))
    wanted = [line.prefix not in "ni" for line in corpus.lines]
    model = LogisticRegression(C=6, class_weight="balanced", solver="liblinear", random_state=0).fit(matrix, wanted)
    save_file({"weights": model.coef_[0].astype(np.float16), "bias": model.intercept_.astype(np.float32)}, FILE)
