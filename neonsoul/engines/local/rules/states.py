"""The multilingual encoder's token states, as it comes from the hub. The rule reader's heads sit on them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from neonsoul.engines.local.transformer import Transformer

_BATCH = 32


class States(NamedTuple):
    tokens: Tensor  # token × level × width, in half precision, as training keeps them
    ends: list[int]  # where each token ends in the text


def states_of(model: Transformer, texts: Sequence[str], levels: Sequence[int]) -> Iterator[tuple[str, States]]:
    """Each distinct text with its states after each of these numbers of layers."""
    ordered = sorted(set(texts), key=lambda text: (len(text), text))
    for start in range(0, len(ordered), _BATCH):
        batch, kept = ordered[start : start + _BATCH], []
        with torch.no_grad():
            states = [model.embed(text) for text in batch]
            for first, last in pairwise((0, *levels)):
                padded, mask = model.run(states, range(first, last), model.linear)
                states = [row[real] for row, real in zip(padded, mask, strict=True)]
                kept.append(states)
        for text, *each in zip(batch, *kept, strict=True):
            yield text, States(torch.stack(each, 1).half(), model.token_ends(text))
