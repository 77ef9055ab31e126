"""The forward pass of a BERT or MPNet encoder, which synthesis and training share.

It stands in for the one in `transformers`, whose import alone takes three times as long as that of torch. Tokens of
all texts are packed side by side, so that no multiplication is spent on padding.
"""

import json
import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

MAX_TOKENS = 96
Linear = Callable[[str, Tensor], Tensor]  # applies the layer of that name

# The query, key, value and output layers of the attention, and its norm.
_ATTENTION = {
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
}


class Transformer:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.width: int = config["hidden_size"]
        self.depth: int = config["num_hidden_layers"]
        self.weights = load_file(folder / "model.safetensors")
        self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        *self._attention, self._attention_norm = (f"attention.{name}" for name in _ATTENTION[config["model_type"]])
        self._positions = self.weights["embeddings.position_embeddings.weight"]
        if config["model_type"] == "mpnet":
            self._positions = self._positions[config["pad_token_id"] + 1 :]
            self._bias = self.weights["encoder.relative_attention_bias.weight"][_distance_buckets()].permute(2, 0, 1)
        else:
            self._positions = self._positions + self.weights["embeddings.token_type_embeddings.weight"][0]
            self._bias = torch.zeros(1, MAX_TOKENS, MAX_TOKENS)
        self._tokenizer = _tokenizer(folder)

    def embed(self, text: str) -> Tensor:
        """A row for each of the text's tokens."""
        rows = self.weights["embeddings.word_embeddings.weight"][torch.tensor(self._tokenizer.encode(text).ids)]
        return self._norm("embeddings.LayerNorm", rows + self._positions[: len(rows)])

    def token_ends(self, text: str) -> list[int]:
        """Where each token ends in the text. The tokens that frame it end at 0."""
        return [end for _, end in self._tokenizer.encode(text).offsets]

    def linears(self, layer: int) -> list[str]:
        return [f"encoder.layer.{layer}.{name}" for name in (*self._attention, "intermediate.dense", "output.dense")]

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def run(self, states: Sequence[Tensor], layers: range, linear: Linear, multiple: int = 1) -> tuple[Tensor, Tensor]:
        """The texts' states after the layers, padded, and their mask. Packed rows are made up to a `multiple`."""
        packing = _Packing([len(row) for row in states], self._bias, multiple)
        x = functional.pad(torch.cat(list(states)).float(), (0, 0, 0, packing.spare))
        for layer in layers:
            *projections, out, up, down = self.linears(layer)
            mixed = packing.attend([linear(name, x) for name in projections], self._heads)
            x = self._norm(f"encoder.layer.{layer}.{self._attention_norm}", x + linear(out, mixed))
            x = self._norm(f"encoder.layer.{layer}.output.LayerNorm", x + linear(down, functional.gelu(linear(up, x))))
        return packing.padded(x)

    def _norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(x, (self.width,), weight, bias, self._epsilon)


@cache
def _tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer


def _distance_buckets() -> Tensor:
    """MPNet's 16 buckets each way: one for each distance under 8, then on a log scale up to 128."""
    ahead = torch.arange(MAX_TOKENS)[None] - torch.arange(MAX_TOKENS)[:, None]
    far = 8 + (torch.log(ahead.abs().clamp(min=8) / 8) / math.log(128 / 8) * 8).long()
    return 16 * (ahead > 0) + torch.where(ahead.abs() < 8, ahead.abs(), far)


class _Packing:
    """Where each text's tokens stand among the packed ones. Attention runs on texts of about one length at a time."""

    def __init__(self, lengths: list[int], position_bias: Tensor, multiple: int) -> None:
        self._lengths = torch.tensor(lengths)
        self._starts = self._lengths.cumsum(0) - self._lengths
        self.spare = -sum(lengths) % multiple
        widths = (self._lengths + 15) // 16 * 16
        rows, masks, self._biases = [], [], []
        for width in sorted(set(widths.tolist())):
            slots, mask = self._slots(widths == width, width)
            padding = torch.zeros(mask.shape).masked_fill(~mask, -1e4)[:, None, None]
            self._biases.append(padding + position_bias[:, :width, :width])
            rows.append(slots.flatten())
            masks.append(mask.flatten())
        self._sizes, self._out, real = [len(row) for row in rows], torch.cat(rows), torch.cat(masks)
        self._back = torch.zeros(sum(lengths) + self.spare, dtype=torch.long)
        self._back[self._out[real]] = real.nonzero()[:, 0]

    def attend(self, projections: list[Tensor], heads: int) -> Tensor:
        parts = [torch.split(tensor.index_select(0, self._out), self._sizes) for tensor in projections]
        mixed = []
        for bias, *flat in zip(self._biases, *parts, strict=True):
            q, k, v = (part.view(len(bias), bias.shape[-1], heads, -1).transpose(1, 2) for part in flat)
            weights = (q @ k.transpose(2, 3) * q.shape[-1] ** -0.5 + bias).softmax(-1).to(v.dtype)
            mixed.append((weights @ v).transpose(1, 2).reshape(flat[0].shape))
        return torch.cat(mixed).index_select(0, self._back)

    def padded(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        slots, mask = self._slots(self._lengths > 0, int(self._lengths.max()))
        return packed.index_select(0, slots.flatten()).view(*mask.shape, -1), mask

    def _slots(self, texts: Tensor, width: int) -> tuple[Tensor, Tensor]:
        mask = torch.arange(width)[None] < self._lengths[texts, None]
        return (self._starts[texts, None] + torch.arange(width)[None]) * mask, mask
