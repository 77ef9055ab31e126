"""A base encoder with low-rank adapters on its upper layers.

The lower layers are frozen, so their output is computed once and kept on disk.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from neonsoul.core.progress import silent
from neonsoul.core.text import digest
from neonsoul.engines.local.embedder import DEPTH, Encoder, padded
from neonsoul.engines.models import TrainedModel, model_folder

T = TypeVar("T")
WORK = Path(__file__).with_name("work")
_SCALE = 2.0
_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()  # it is slower where the processor lacks it


class _Adapter(nn.Module):
    """Adds `up @ down`, scaled, to a frozen linear layer."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / (3 * layer.in_features) ** 0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))
        layer.register_forward_hook(lambda _, inputs, output: output + inputs[0] @ self.down.T @ (_SCALE * self.up.T))


class AdaptedEncoder(nn.Module):
    def __init__(self, model: TrainedModel, trained_layers: int, rank: int) -> None:
        super().__init__()
        self._name, self._frozen_depth, folder = model.name, DEPTH - trained_layers, model_folder(model.base, silent)
        self._lower, self._encoder = Encoder(model.base, folder, self._frozen_depth), Encoder(model.base, folder)
        self.width = self._encoder.width
        upper = tuple(f"encoder.layer.{number}." for number in range(self._frozen_depth, DEPTH))
        linears = self._encoder.linears.items()
        self._adapters = {name: _Adapter(layer, rank) for name, layer in linears if name.startswith(upper)}
        self.trained = nn.ModuleList(self._adapters.values())  # so that the optimizer finds them

    def frozen_states(self, texts: Sequence[str]) -> list[Tensor]:
        """The lower layers' output for each text."""
        path = WORK / f"{self._name}-{self._frozen_depth}-{digest(*texts)}.safetensors"
        if not path.exists():
            by_text = dict(self._lower.token_states(texts, [self._frozen_depth]))
            states = [by_text[text].tokens[:, 0].half() for text in texts]
            WORK.mkdir(exist_ok=True)
            save_file({"states": torch.cat(states), "lengths": torch.tensor([len(row) for row in states])}, path)
        saved = load_file(path)
        return list(torch.split(saved["states"], saved["lengths"].tolist()))

    def forward(self, states: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The final states, padded, and their mask."""
        with (
            torch.autocast("cpu", torch.bfloat16, enabled=_BFLOAT16),
            sdpa_kernel(SDPBackend.MATH),
        ):  # faster on short texts
            return padded(self._encoder.run_from(self._frozen_depth, states))

    def restore(self, saved: dict[str, Tensor]) -> None:
        for layer, adapter in self._adapters.items():
            adapter.down.data = saved[f"adapter/{layer}/down"].float()
            adapter.up.data = saved[f"adapter/{layer}/up"].float() / _SCALE

    def exported(self) -> dict[str, Tensor]:
        """The adapters by the name of the layer that each adds `up @ down` to."""
        return {
            f"adapter/{layer}/{name}": tensor.detach()
            for layer, adapter in self._adapters.items()
            for name, tensor in (("down", adapter.down), ("up", adapter.up * _SCALE))
        }


def fit(
    model: TrainedModel,
    encoder: AdaptedEncoder,
    head: nn.Module,
    batches: Sequence[T],
    loss_of: Callable[[T], Tensor],
    *,
    resume: bool,
) -> None:
    """Train the adapters and one head on each batch in turn, and save them. `resume` starts from the saved ones."""
    if resume:
        saved = load_file(model.weights)
        encoder.restore(saved)
        head.load_state_dict({n.removeprefix("head/"): t for n, t in saved.items() if n.startswith("head/")})
    parameters, losses, started = [*encoder.parameters(), *head.parameters()], [], time.monotonic()
    optimizer = torch.optim.AdamW(parameters, lr=7e-4 if resume else 1.5e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 40, 1.02 - n / len(batches)))
    for step, batch in enumerate(batches, 1):
        loss = loss_of(batch)
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 100 == 0 or step == len(batches):
            figures = f"loss {sum(losses[-100:]) / len(losses[-100:]):.2f}, {time.monotonic() - started:.0f} s"
            print(f"{model.name}: step {step} of {len(batches)}, {figures}", flush=True)
    tensors = encoder.exported() | {f"head/{name}": tensor for name, tensor in head.state_dict().items()}
    save_file({name: tensor.half().contiguous() for name, tensor in tensors.items()}, model.weights)
