"""What the encoders are trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from neonsoul.engines.local.values.reader import LABELS

_TEMPERATURE = 0.08
_DUPLICATES_AT = 0.8  # two values with centres this close were written twice, and are not pushed apart
IGNORED = -100


class ValueLoss:
    """Supervised contrast within the batch, and against a running centre of every other value in the same scope."""

    def __init__(self, scopes: list[int], width: int, anchors: Tensor | None) -> None:
        self._scopes = torch.tensor(scopes)
        self._fixed = anchors is not None
        self._centres = torch.zeros(len(scopes), width) if anchors is None else anchors

    def __call__(self, vectors: Tensor, values: Tensor) -> Tensor:
        centres = functional.normalize(self._centres, dim=-1)
        own = functional.one_hot(values, len(centres)).bool()
        duplicates = (centres[values] @ centres.T > _DUPLICATES_AT) & ~own
        itself = torch.eye(len(values), dtype=torch.bool)
        same = (values[:, None] == values[None]) & ~itself
        scores = (vectors @ vectors.T / _TEMPERATURE).masked_fill(itself | duplicates[:, values], -1e4).log_softmax(1)
        loss = -((scores * same).sum(1) / same.sum(1).clamp(min=1)).mean()

        seen = centres.any(1)
        rivals = seen[None] & ~duplicates & (self._scopes[values][:, None] == self._scopes[None])
        if (ready := seen[values]).any():
            logits = (vectors @ centres.T / _TEMPERATURE).masked_fill(~rivals, -1e4)
            loss = loss + 0.5 * functional.cross_entropy(logits[ready], values[ready])
        if not self._fixed:
            present = own.any(0)
            means = functional.normalize(own.float().T @ vectors.detach(), dim=-1)
            self._centres[present] = 0.6 * self._centres[present] + means[present]
        return loss


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    losses = [
        functional.cross_entropy(label, wanted, label_smoothing=0.03)
        for label, wanted in zip(logits.split(list(LABELS.values()), 1), labels.T, strict=True)  # type: ignore[no-untyped-call]
        if (wanted != IGNORED).any()
    ]
    return torch.stack(losses).sum()
