"""Sentence vectors from a base encoder as it comes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from neonsoul.core.progress import Progress
from neonsoul.engines.local.hub import model_folder
from neonsoul.engines.local.parts import Part
from neonsoul.engines.local.senses import Floats, unit
from neonsoul.engines.local.transformer import Transformer

_BATCH = 32


def plain_vectors(part: Part, texts: Sequence[str], progress: Progress) -> Floats:
    """For each text, its mean state halfway up and at the top, each of length one. The first shows more of its form."""
    model = _loaded(model_folder(part.base, progress))
    rows, half = np.zeros((len(texts), 2, model.width), np.float32), model.depth // 2
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        with torch.inference_mode():
            states = [model.embed(part.prefix + texts[index]) for index in batch]
            for level, layers in enumerate((range(half), range(half, model.depth))):
                padded, mask = model.run(states, layers, model.linear)
                states = [row[kept] for row, kept in zip(padded, mask, strict=True)]
                rows[batch, level] = torch.stack([state.mean(0) for state in states]).numpy()
        if len(order) > 4 * _BATCH:
            progress("Reading conversations", start + len(batch), len(order))
    return unit(rows)


@cache
def _loaded(folder: Path) -> Transformer:
    return Transformer(folder)
