"""What sits on an encoder's token states. Training and synthesis share it."""

import torch
from torch import Tensor, nn

from neonsoul.engines.local.parts import HEADS


class _Pool(nn.Module):
    """A weighted mean that learns which tokens carry the lesson. It starts as the plain mean."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, 64)
        self.score = nn.Linear(64, 1, bias=False)
        nn.init.zeros_(self.score.weight)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        scores = self.score(torch.tanh(self.hidden(states))).masked_fill(~mask[..., None], -1e4)
        return (scores.softmax(1) * states).sum(1)  # type: ignore[no-any-return]


class Heads(nn.Module):
    def __init__(self, width: int, value_width: int) -> None:
        super().__init__()
        self.value_pool = _Pool(width)
        self.value = nn.Linear(width, value_width)
        self.label_pool = _Pool(width)
        self.labels = nn.Sequential(nn.Linear(2 * width, 128), nn.GELU(), nn.Linear(128, sum(HEADS.values())))

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each text's value vector, of length one, and the logits of all its labels side by side."""
        value = nn.functional.normalize(self.value(self.value_pool(states, mask)), dim=-1)
        return value, self.labels(torch.cat([self.label_pool(states, mask), states[:, 0]], -1))
