"""Fitting the model that reads a user's sentences, on `training/remarks`."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression, Ridge

from neonsoul.core.progress import silent
from neonsoul.engines.local.observer import REMARK_BUCKETS, REMARK_MODEL, remark_features
from neonsoul.engines.observer import RemarkKind


def train_remarks() -> None:
    files = sorted(Path(__file__).with_name("remarks").glob("*.tsv"))
    rows = [line.split("\t") for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    features = remark_features([text for *_, text in rows], silent)
    dense = features.shape[1] - REMARK_BUCKETS
    mean, columns = features.mean(0), np.ones(features.shape[1], np.float16)
    columns[:dense] = 1 / (features[:, :dense].std(0) * dense**0.5)
    scaled = (features - mean) * columns
    kinds = LogisticRegression(C=4, max_iter=1000).fit(
        scaled, [list(RemarkKind).index(RemarkKind(row[0])) for row in rows]
    )
    valence = Ridge(alpha=1).fit(scaled, [int(row[1]) / 2 for row in rows])
    exact = np.vstack([kinds.coef_, valence.coef_])
    steps = (np.abs(exact).max(1) / 127).astype(np.float32)
    weights = np.round(exact / steps[:, None]).astype(np.int8, order="C")
    bias = np.append(kinds.intercept_, valence.intercept_) - (weights * steps[:, None] * columns) @ mean
    save_file({"weights": weights, "rows": steps, "columns": columns, "bias": bias.astype(np.float32)}, REMARK_MODEL)
