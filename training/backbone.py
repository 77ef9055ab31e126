"""A hub encoder cut in two for training on a CPU.

The lower layers are frozen, so their output is computed once and kept. The upper ones get low-rank adapters. Tokens
of all texts are packed side by side, so that no multiplication is spent on padding.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from neonsoul.core.text import digest
from neonsoul.engines.local.heads import MAX_TOKENS
from neonsoul.engines.local.parts import Part

WORK = Path(__file__).with_name("work")
_SCALE = 2.0
_PRECISION = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32  # twice as fast where native
_NAMES = {
    "mpnet": ("attention.attn.q", "attention.attn.k", "attention.attn.v", "attention.attn.o", "attention.LayerNorm"),
    "bert": (
        *(f"attention.self.{name}" for name in ("query", "key", "value")),
        "attention.output.dense",
        "attention.output.LayerNorm",
    ),
}


def _multiply(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    x = x.to(_PRECISION)
    if torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")  # type: ignore[no-any-return]
    return functional.linear(x, weight, bias)


class _Frozen(torch.autograd.Function):
    """A linear layer that needs no gradient of its own, on oneDNN, which is faster than the default."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, transposed: Tensor) -> Tensor:  # noqa: ANN401
        ctx.transposed = transposed
        return _multiply(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:  # noqa: ANN401
        return _multiply(gradient, ctx.transposed), None, None, None


class _Adapted(nn.Module):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = base.weight.detach(), base.bias.detach(), base.weight.detach().T.contiguous()
        self.down = nn.Parameter(torch.randn(rank, base.in_features) / (3 * base.in_features) ** 0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        x, down, up = (tensor.to(_PRECISION) for tensor in (x, self.down, self.up))
        return torch.addmm(_Frozen.apply(x, *self.frozen), x @ down.T, up.T, alpha=_SCALE)  # type: ignore[no-untyped-call]


class _Packing:
    """Where each text's tokens stand among the packed ones. Attention runs on texts of about one length at a time."""

    def __init__(self, lengths: list[int], position_bias: Callable[[Tensor], Tensor] | None) -> None:
        self._lengths = torch.tensor(lengths)
        self._starts = self._lengths.cumsum(0) - self._lengths
        self.spare = -sum(lengths) % 128  # oneDNN builds a kernel for each shape, so shapes are made to recur
        widths = (self._lengths + 15) // 16 * 16
        rows, masks, self._biases = [], [], []
        for width in widths.unique().tolist():
            slots, mask = self._slots(widths == width, width)
            bias = torch.zeros(mask.shape).masked_fill(~mask, -1e4)[:, None, None]
            self._biases.append(bias + position_bias(torch.zeros(1, width, 1)) if position_bias else bias)
            rows.append(slots.flatten())
            masks.append(mask.flatten())
        self._sizes, self._out, real = [len(row) for row in rows], torch.cat(rows), torch.cat(masks)
        self._back = torch.zeros(sum(lengths) + self.spare, dtype=torch.long)
        self._back[self._out[real]] = real.nonzero()[:, 0]

    def attend(self, projections: list[Tensor], heads: int) -> Tensor:
        parts = [tensor.index_select(0, self._out).split(self._sizes) for tensor in projections]  # type: ignore[no-untyped-call]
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


class Backbone(nn.Module):
    def __init__(self, part: Part, trained_layers: int, rank: int) -> None:
        super().__init__()
        self.part = part
        self._tokenizer = AutoTokenizer.from_pretrained(part.location)
        self._base = [AutoModel.from_pretrained(part.location).eval().requires_grad_(False)]  # a list hides it from nn
        for module in self._base[0].encoder.modules():
            if isinstance(module, nn.Linear):
                module.to(_PRECISION)
        config = self._base[0].config
        self.width: int = config.hidden_size
        self._depth, self._heads = config.num_hidden_layers, config.num_attention_heads
        self._cut = self._depth - trained_layers
        *attention, self._norm = _NAMES[config.model_type]
        self._linears = (*attention, "intermediate.dense", "output.dense")
        self._paths = [f"encoder.layer.{n}.{name}" for n in range(self._cut, self._depth) for name in self._linears]
        self.adapters = nn.ModuleList(_Adapted(self._base[0].get_submodule(path), rank) for path in self._paths)

    def frozen_states(self, texts: Sequence[str]) -> list[Tensor]:
        """The lower layers' output for each text, kept on disk between runs."""
        path = WORK / f"{self.part.name}-{self._cut}-{digest(*texts)}.safetensors"
        if not path.exists():
            tokens = self._tokenizer([self.part.prefix + t for t in texts], truncation=True, max_length=MAX_TOKENS)
            ids = [torch.tensor(row) for row in tokens["input_ids"]]
            order = sorted(range(len(ids)), key=lambda index: len(ids[index]))
            states = {}
            with torch.no_grad():
                for batch in (order[start : start + 48] for start in range(0, len(order), 48)):
                    embedded = [self._base[0].embeddings(input_ids=ids[index][None])[0] for index in batch]
                    output, _ = self._run(embedded, range(self._cut))
                    states |= {index: row[: len(ids[index])].half() for index, row in zip(batch, output, strict=True)}
            WORK.mkdir(exist_ok=True)
            packed = torch.cat([states[index] for index in range(len(ids))])
            save_file({"states": packed, "lengths": torch.tensor([len(row) for row in ids])}, path)
        saved = load_file(path)
        return list(saved["states"].split(saved["lengths"].tolist()))  # type: ignore[no-untyped-call]

    def forward(self, states: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        return self._run(states, range(self._cut, self._depth))

    def exported(self) -> dict[str, Tensor]:
        """The adapters by the name of the layer that each adds `up @ down` to."""
        return {
            f"adapter/{path}/{name}": tensor.detach()
            for path, adapter in zip(self._paths, self.adapters, strict=True)
            for name, tensor in (("down", adapter.get_parameter("down")), ("up", adapter.get_parameter("up") * _SCALE))
        }

    @torch.no_grad()
    def restore(self, saved: dict[str, Tensor]) -> None:
        for path, adapter in zip(self._paths, self.adapters, strict=True):
            adapter.get_parameter("down").copy_(saved[f"adapter/{path}/down"])
            adapter.get_parameter("up").copy_(saved[f"adapter/{path}/up"] / _SCALE)

    def _run(self, states: Sequence[Tensor], layers: range) -> tuple[Tensor, Tensor]:
        encoder = self._base[0].encoder
        packing = _Packing([len(row) for row in states], getattr(encoder, "compute_position_bias", None))
        x = functional.pad(torch.cat(list(states)).float(), (0, 0, 0, packing.spare))
        for number in layers:
            layer, low = encoder.layer[number], x.to(_PRECISION)
            mixed = packing.attend([self._linear(number, n, low) for n in range(3)], self._heads)
            x = layer.get_submodule(self._norm)(x + self._linear(number, 3, mixed))
            x = layer.output.LayerNorm(x + self._linear(number, 5, functional.gelu(self._linear(number, 4, x))))
        return packing.padded(x)

    def _linear(self, layer: int, index: int, x: Tensor) -> Tensor:
        if layer >= self._cut:
            return self.adapters[(layer - self._cut) * len(self._linears) + index](x)  # type: ignore[no-any-return]
        base = self._base[0].encoder.layer[layer].get_submodule(self._linears[index])
        return _multiply(x, base.weight, base.bias)
