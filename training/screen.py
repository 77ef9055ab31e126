"""Training the two screens."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from neonsoul.engines.local.rules.inputs import RuleKind
from neonsoul.engines.local.screen import BUCKETS, RULE_SCREEN, VALUE_SCREEN, Features, rule_features, value_features
from training.corpus import Corpus
from training.rule_examples import Example


def train_value_screen(corpus: Corpus) -> None:
    """It keeps whatever may be a signal, about the agent, the user or the project."""
    model = LogisticRegression(C=6, class_weight="balanced", solver="liblinear", random_state=0)
    wanted = [line.prefix not in "ni" for line in corpus.lines]
    _fit(model, [value_features(line.text) for line in corpus.lines], wanted, VALUE_SCREEN)


def train_rule_screen(examples: Sequence[Example]) -> None:
    model = LogisticRegression(C=8, solver="liblinear", random_state=0)
    known = [e for e in examples if not e.held_out and (len(e.kinds) == 1 or RuleKind.INSTRUCTION not in e.kinds)]
    wanted = [example.kinds[0] in (RuleKind.INSTRUCTION, RuleKind.WITHDRAWAL) for example in known]
    _fit(model, [rule_features(example.entry) for example in known], wanted, RULE_SCREEN)


def _fit(model: LogisticRegression, rows: Sequence[Features], wanted: Sequence[bool], path: Path) -> None:
    values, columns = [value for row in rows for value in row.values()], [column for row in rows for column in row]
    model.fit(csr_matrix((values, columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), BUCKETS)), wanted)
    save_file({"weights": model.coef_[0].astype(np.float16), "bias": model.intercept_.astype(np.float32)}, path)
