"""A value model: a base encoder with trained adapters, and heads on its token states. Training shares the heads."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from neonsoul.engines.local.embedder import DEPTH, Encoder, padded
from neonsoul.engines.local.rows import Floats, batches
from neonsoul.engines.local.values.reader import LABELS
from neonsoul.engines.models import TrainedModel

_BATCH = 32


class Pool(nn.Module):
    """A weighted mean that learns which tokens carry the lesson. It starts as the plain mean."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, 64)
        self.score = nn.Linear(64, 1, bias=False)
        nn.init.zeros_(self.score.weight)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        scores = self.score(torch.tanh(self.hidden(states))).masked_fill(~mask[..., None], -1e4)
        return (scores.softmax(1) * states).sum(1)  # type: ignore[no-any-return]


class ValueHeads(nn.Module):
    def __init__(self, width: int, value_width: int) -> None:
        super().__init__()
        self.value_pool = Pool(width)
        self.value = nn.Linear(width, value_width)
        self.label_pool = Pool(width)
        self.labels = nn.Sequential(nn.Linear(2 * width, 128), nn.GELU(), nn.Linear(128, sum(LABELS.values())))

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each text's value vector, of length one, and the logits of all its labels side by side."""
        value = nn.functional.normalize(self.value(self.value_pool(states, mask)), dim=-1)
        return value, self.labels(torch.cat([self.label_pool(states, mask), states[:, 0]], -1))


class ValueNetwork:
    def __init__(self, model: TrainedModel, folder: Path) -> None:
        saved = {name: tensor.float() for name, tensor in load_file(model.weights).items()}
        self._encoder = Encoder(model.base, folder)
        self._encoder.add_adapters(saved)
        self._heads = ValueHeads(self._encoder.width, len(saved["heads/value.weight"]))
        self._heads.load_state_dict({n.removeprefix("heads/"): t for n, t in saved.items() if n.startswith("heads/")})

    @torch.no_grad()
    def read(self, texts: Sequence[str]) -> Iterator[dict[str, Floats]]:
        """Batches of texts, with a row for each: the probabilities of its labels, then its value vector."""
        for batch in batches(sorted(texts, key=lambda text: (len(text), text)), _BATCH):
            states = dict(self._encoder.token_states(batch, [DEPTH]))
            vectors, logits = self._heads(*padded([states[text].tokens[:, 0] for text in batch]))
            chances = [label.softmax(1) for label in logits.split(list(LABELS.values()), 1)]
            yield dict(zip(batch, torch.cat([*chances, vectors], 1).numpy(), strict=True))


load_network = cache(ValueNetwork)
