"""A hub encoder with its trained adapters and heads. Only this module and `heads` import torch."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from transformers.utils import logging as transformers_logging

from neonsoul.core.errors import EngineError
from neonsoul.core.text import clip, one_line
from neonsoul.engines.local.heads import MAX_TOKENS, Heads
from neonsoul.engines.local.parts import HEADS, MODELS_VARIABLE, Part

_BATCH = 32


class Encoder:
    def __init__(self, part: Part, location: str) -> None:
        saved = {name: tensor.float() for name, tensor in load_file(part.weights).items()}
        base = _base_model(part, location)
        self._prefix, self._tokenizer, self._model = part.prefix, base.tokenizer, base[0].auto_model.float().eval()
        with torch.no_grad():
            for name in (name.removesuffix("/up") for name in saved if name.endswith("/up")):
                layer = self._model.get_submodule(name.removeprefix("adapter/"))
                layer.weight += saved[f"{name}/up"] @ saved[f"{name}/down"]
        value_width, width = saved["heads/value.weight"].shape
        self._heads = Heads(width, value_width)
        self._heads.load_state_dict({n.removeprefix("heads/"): t for n, t in saved.items() if n.startswith("heads/")})

    def encode(self, texts: Sequence[str]) -> Iterator[tuple[Sequence[str], NDArray[np.float32]]]:
        """Batches of texts, with a row for each: the probabilities of its labels, then its value vector."""
        ordered = sorted(texts, key=lambda text: (len(text), text))
        for batch in (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)):
            prefixed = [self._prefix + text for text in batch]
            tokens = self._tokenizer(prefixed, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
            with torch.inference_mode():
                vectors, logits = self._heads(self._model(**tokens)[0], tokens["attention_mask"].bool())
                odds = [head.softmax(1) for head in logits.split(list(HEADS.values()), 1)]
            yield batch, torch.cat([*odds, vectors], 1).numpy()


@cache
def load_encoder(part: Part, location: str) -> Encoder:
    return Encoder(part, location)


def _base_model(part: Part, location: str) -> SentenceTransformer:
    """The copy on this machine if there is one, so that the hub is asked only once."""
    transformers_logging.disable_progress_bar()
    transformers_logging.set_verbosity_error()
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    try:
        return SentenceTransformer(location, device="cpu", local_files_only=True)
    except (OSError, ValueError) as error:
        if location != part.base:
            raise EngineError(f"{location} holds no usable copy of {part.base} ({_cause(error)})") from None
    try:
        return SentenceTransformer(location, device="cpu")
    except Exception as error:  # noqa: BLE001 (the hub's client raises its HTTP library's errors too)
        raise EngineError(
            f"{part.base} could not be downloaded ({_cause(error)}); "
            f"connect once, or set {MODELS_VARIABLE} to a folder that holds it"
        ) from None


def _cause(error: Exception) -> str:
    return clip(one_line(str(error)), 120)
