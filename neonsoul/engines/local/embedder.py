"""Loads and runs every encoder, for inference and for training, through sentence-transformers.

Importing this module takes seconds, so callers import it only when they have a text to encode.
"""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import transformers
from safetensors import safe_open
from sentence_transformers.base.modules import Transformer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from neonsoul.core.errors import EngineError
from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, one_line
from neonsoul.engines.local.rows import Floats, batches, unit
from neonsoul.engines.models import E5, model_folder

DEPTH = 12  # the number of layers in each of the base models
_MAX_TOKENS = 96
_BATCH = 16
_PROGRESS_EVERY = 128  # texts
_PROMPTS = {E5: "query: "}


class TokenStates(NamedTuple):
    tokens: Tensor  # token × depth × width
    ends: list[int]  # where each token ends in the text; the two that frame it end at 0


class Encoder:
    """A frozen base model. A depth is a number of layers from the input, and layers beyond `depth` are left out."""

    def __init__(self, base: str, folder: Path, depth: int = DEPTH) -> None:
        try:
            self._module = _load(folder, depth)
        except Exception as error:  # noqa: BLE001 (tokenizers raises a bare Exception)
            cause = clip(one_line(str(error)), 120)
            raise EngineError(f"{folder} holds no usable copy of {base} ({cause}); delete or replace it") from None
        self._prompt = _PROMPTS.get(base)
        self.width: int = self._module.config.hidden_size
        # Adapters are stored under these names, such as `encoder.layer.3.output.dense`.
        layers = self._module.model.encoder.layer.named_modules(prefix="encoder.layer")
        self.linears = {name: layer for name, layer in layers if isinstance(layer, torch.nn.Linear)}

    def add_adapters(self, saved: Mapping[str, Tensor]) -> None:
        """Merged into its layer, an adapter costs no time."""
        for name, layer in self.linears.items():
            if f"adapter/{name}/up" in saved:
                layer.weight.data = layer.weight.addmm(saved[f"adapter/{name}/up"], saved[f"adapter/{name}/down"])

    def token_states(self, texts: Sequence[str], depths: Sequence[int]) -> Iterator[tuple[str, TokenStates]]:
        """Each distinct text, shortest first, with its states at each of these depths."""
        for batch in batches(sorted(set(texts), key=lambda text: (len(text), text)), _BATCH):
            features = self._module.preprocess(batch, prompt=self._prompt)
            ends, mask = features.pop("offset_mapping")[..., 1], features["attention_mask"].bool()
            with torch.no_grad():
                layers = self._module(features)["all_layer_embeddings"]
            states = torch.stack([layers[depth] for depth in depths], 2)
            for row, text in enumerate(batch):
                yield text, TokenStates(states[row, mask[row]], ends[row, mask[row]].tolist())

    def run_from(self, depth: int, states: Sequence[Tensor]) -> list[Tensor]:
        """Each text's final states, given those at a depth. Training uses it to run the frozen layers only once."""
        upper = copy.copy(self._module.model.encoder)
        upper._modules = upper._modules | {"layer": upper.layer[depth:]}
        final: dict[int, Tensor] = {}
        for batch in batches(sorted(range(len(states)), key=lambda index: len(states[index])), _BATCH):
            tokens, mask = padded([states[index] for index in batch])
            padding = torch.zeros(mask.shape).masked_fill(~mask, -1e4)[:, None, None]
            output = upper(tokens, attention_mask=padding)[0]
            final |= {index: output[row, mask[row]] for row, index in enumerate(batch)}
        return [final[index] for index in range(len(states))]


shared_encoder = cache(Encoder)  # for callers that add no adapters


def sentence_vectors(base: str, texts: Sequence[str], progress: Progress) -> tuple[Floats, Floats]:
    """Each text's mean state at half depth and at full depth, at length one. The first shows more of its form."""
    encoder, means, total = shared_encoder(base, model_folder(base, progress), DEPTH), {}, len(set(texts))
    for text, states in encoder.token_states(texts, (DEPTH // 2, DEPTH)):
        means[text] = states.tokens.mean(0).numpy()
        if total > _PROGRESS_EVERY and (len(means) % _PROGRESS_EVERY == 0 or len(means) == total):
            progress("Reading conversations", len(means), total)
    vectors = unit(np.array([means[text] for text in texts], np.float32).reshape(-1, 2, encoder.width))
    return vectors[:, 0], vectors[:, 1]


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The rows as one tensor in single precision, and a mask that is true for real tokens."""
    mask = pad_sequence([torch.ones(len(row), dtype=torch.bool) for row in rows], batch_first=True)
    return pad_sequence(list(rows), batch_first=True).float(), mask


def _load(folder: Path, depth: int) -> Transformer:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # otherwise a later fork prints a warning
    module = Transformer(
        str(folder),
        config_kwargs={"output_hidden_states": True, "num_hidden_layers": depth},
        processing_kwargs={"text": {"max_length": _MAX_TOKENS, "return_offsets_mapping": True}},
        # A folder may lack tokenizer_config.json, and the library then guesses the wrong tokenizer for MiniLM.
        # So it builds an empty one here, which the next statement replaces.
        processor_kwargs={"tokenizer_type": "bert", "tokenizer_file": ""},
    )
    module.processor = _tokenizer(folder)
    with safe_open(folder / "model.safetensors", "pt") as saved:  # the library would fill a gap with random numbers
        if missing := module.model.state_dict().keys() - saved.keys():
            raise ValueError(f"it lacks {min(missing)}")
    return module.eval().requires_grad_(False)


@cache
def _tokenizer(folder: Path) -> transformers.PreTrainedTokenizerFast:
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.convert_ids_to_tokens(0)
    return tokenizer
