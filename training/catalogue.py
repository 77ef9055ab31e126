"""The known values as the product ships them: each one's centre, sentences, notation and opposites."""

import json
import random

import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from neonsoul.core.vocabulary import Dimension
from neonsoul.engines.local.parts import CATALOGUE, CENTRES, READER, READER_SHARE, VALUES
from training.corpus import Corpus
from training.encoders import PLANS, SEED, Model

_LINES_A_CENTRE = 12


def build_catalogue(corpus: Corpus) -> None:
    """Write the catalogue, its centres and the dimension head."""
    numbers = {name: number for number, name in enumerate(corpus.values)}
    shown: dict[str, list[str]] = {name: [] for name in corpus.values}
    for line in random.Random(SEED).sample(corpus.lines, len(corpus.lines)):
        if line.value and not line.chinese and len(shown[line.value]) < _LINES_A_CENTRE:
            shown[line.value].append(line.text)
    halves = []
    for part, share in ((VALUES, 1 - READER_SHARE), (READER, READER_SHARE)):
        model = Model(PLANS[part.name])
        model.restore()
        lines = list(filter(model.plan.takes, corpus.lines))
        chosen = [(x.value, s) for x, s in zip(lines, model.states_of(lines), strict=True) if x.value and x.text in shown[x.value]]
        halves.append(model.vectors([states for _, states in chosen]) * share**0.5)
    vectors, owners = torch.cat(halves, 1), torch.tensor([numbers[value] for value, _ in chosen])
    centres = functional.normalize(torch.zeros(len(numbers), vectors.shape[1]).index_add(0, owners, vectors), dim=-1)

    dimensions = torch.tensor([list(Dimension).index(v.dimension or Dimension.CHARACTER) for v in corpus.values.values()])
    head = LogisticRegression(C=2, max_iter=300).fit(vectors.numpy(), dimensions[owners].numpy())
    weights = {"dimension_weight": torch.tensor(head.coef_), "dimension_bias": torch.tensor(head.intercept_)}
    save_file({name: tensor.half().contiguous() for name, tensor in {"centres": centres, **weights}.items()}, CENTRES)
    CATALOGUE.write_text("".join(_entry(corpus, name) + "\n" for name in corpus.values), encoding="utf-8")


def _entry(corpus: Corpus, name: str) -> str:
    value, names = corpus.values[name], list(corpus.values)
    opposed = value.opposed | {other.id for other in corpus.values.values() if name in other.opposed}
    entry = {
        "english": value.statement,
        "chinese": value.chinese,
        "notation": value.notation,
        "opposed": sorted(names.index(other) for other in opposed if other in corpus.values),
    }
    return json.dumps(entry, ensure_ascii=False)
