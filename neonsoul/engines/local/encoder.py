"""A hub encoder with its trained adapters and heads."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from neonsoul.core.errors import EngineError
from neonsoul.core.text import clip, one_line
from neonsoul.engines.local.heads import Heads
from neonsoul.engines.local.parts import HEADS, Part
from neonsoul.engines.local.transformer import Transformer

_BATCH = 24


def base_model(part: Part, folder: Path) -> Transformer:
    try:
        return Transformer(folder)
    except Exception as error:  # noqa: BLE001 (tokenizers raises a bare Exception)
        cause = clip(one_line(str(error)), 120)
        raise EngineError(f"{folder} holds no usable copy of {part.base} ({cause}); delete or replace it") from None


class Encoder:
    def __init__(self, part: Part, folder: Path) -> None:
        saved = {name: tensor.float() for name, tensor in load_file(part.weights).items()}
        self._prefix, self._model = part.prefix, base_model(part, folder)
        for name in (name.removesuffix("/up") for name in saved if name.endswith("/up")):
            layer = f"{name.removeprefix('adapter/')}.weight"
            self._model.weights[layer] = self._model.weights[layer].addmm(saved[f"{name}/up"], saved[f"{name}/down"])
        value_width, width = saved["heads/value.weight"].shape
        self._heads = Heads(width, value_width)
        self._heads.load_state_dict({n.removeprefix("heads/"): t for n, t in saved.items() if n.startswith("heads/")})

    def encode(self, texts: Sequence[str]) -> Iterator[dict[str, NDArray[np.float32]]]:
        """Batches of texts, with a row for each: the probabilities of its labels, then its value vector."""
        model, ordered = self._model, sorted(texts, key=lambda text: (len(text), text))
        for batch in (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)):
            with torch.inference_mode():
                states = [model.embed(self._prefix + text) for text in batch]
                vectors, logits = self._heads(*model.run(states, range(model.depth), model.linear))
                odds = [head.softmax(1) for head in logits.split(list(HEADS.values()), 1)]
            yield dict(zip(batch, torch.cat([*odds, vectors], 1).numpy(), strict=True))


@cache
def load_encoder(part: Part, folder: Path) -> Encoder:
    return Encoder(part, folder)
