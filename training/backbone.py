"""A hub encoder cut in two for training on a CPU.

The lower layers are frozen, so their output is computed once and kept. The upper ones get low-rank adapters.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from neonsoul.core.progress import silent
from neonsoul.core.text import digest
from neonsoul.engines.local.hub import model_folder
from neonsoul.engines.local.parts import Part
from neonsoul.engines.local.transformer import Transformer

WORK = Path(__file__).with_name("work")
_SCALE = 2.0
_PRECISION = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32  # twice as fast where native
_ROWS = 128  # oneDNN builds a kernel for each shape, so shapes are made to recur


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
    def __init__(self, weight: Tensor, bias: Tensor, rank: int) -> None:
        super().__init__()
        self.frozen = weight, bias, weight.T.contiguous()
        self.down = nn.Parameter(torch.randn(rank, weight.shape[1]) / (3 * weight.shape[1]) ** 0.5)
        self.up = nn.Parameter(torch.zeros(len(weight), rank))

    def forward(self, x: Tensor) -> Tensor:
        x, down, up = (tensor.to(_PRECISION) for tensor in (x, self.down, self.up))
        return torch.addmm(_Frozen.apply(x, *self.frozen), x @ down.T, up.T, alpha=_SCALE)  # type: ignore[no-untyped-call]


class Backbone(nn.Module):
    def __init__(self, part: Part, trained_layers: int, rank: int) -> None:
        super().__init__()
        self.part = part
        self._base = base = Transformer(model_folder(part.base, silent))
        self.width, self._cut = base.width, base.depth - trained_layers
        self._layers = {
            name: (base.weights[f"{name}.weight"].to(_PRECISION), base.weights[f"{name}.bias"].to(_PRECISION))
            for layer in range(base.depth)
            for name in base.linears(layer)
        }
        trained = [name for layer in range(self._cut, base.depth) for name in base.linears(layer)]
        self._adapters = {name: _Adapted(*self._layers[name], rank) for name in trained}
        self.parts = nn.ModuleList(self._adapters.values())  # so that the optimizer finds them

    def frozen_states(self, texts: Sequence[str]) -> list[Tensor]:
        """The lower layers' output for each text, kept on disk between runs."""
        path = WORK / f"{self.part.name}-{self._cut}-{digest(*texts)}.safetensors"
        if not path.exists():
            states = []
            for start in range(0, len(texts), 48):
                embedded = [self._base.embed(self.part.prefix + text) for text in texts[start : start + 48]]
                output, mask = self._base.run(embedded, range(self._cut), self._linear, _ROWS)
                states += [row[real].half() for row, real in zip(output, mask, strict=True)]
            WORK.mkdir(exist_ok=True)
            save_file({"states": torch.cat(states), "lengths": torch.tensor([len(row) for row in states])}, path)
        saved = load_file(path)
        return list(torch.split(saved["states"], saved["lengths"].tolist()))

    def forward(self, states: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        return self._base.run(states, range(self._cut, self._base.depth), self._linear, _ROWS)

    def exported(self) -> dict[str, Tensor]:
        """The adapters by the name of the layer that each adds `up @ down` to."""
        return {
            f"adapter/{path}/{name}": tensor.detach()
            for path, adapter in self._adapters.items()
            for name, tensor in (("down", adapter.down), ("up", adapter.up * _SCALE))
        }

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return self._adapters[name].forward(x) if name in self._adapters else _multiply(x, *self._layers[name])
