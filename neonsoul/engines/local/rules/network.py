"""The rule reader's heads, loaded over the hub's encoder."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from neonsoul.engines.local.encoder import base_model
from neonsoul.engines.local.parts import RULES
from neonsoul.engines.local.rules.heads import PAIR_LEVELS, PASSAGE_LEVELS, Heads
from neonsoul.engines.local.rules.labels import Kind
from neonsoul.engines.local.rules.showing import Shown
from neonsoul.engines.local.rules.states import States, states_of

Row = NDArray[np.float32]
_BATCH = 64


class Network:
    def __init__(self, folder: Path) -> None:
        self._model, self._heads = base_model(RULES, folder), Heads().eval()
        self._heads.load_state_dict(load_file(RULES.weights))
        self._statements: dict[str, States] = {}

    @torch.no_grad()
    def read(self, shown: Sequence[Shown]) -> Iterator[dict[Shown, Row]]:
        """In batches, for each passage: the probabilities of its kinds, of its flags, and of keeping each clause."""
        around = dict(states_of(self._model, [text for one in shown for text in one.context], PASSAGE_LEVELS))
        ordered = sorted(shown, key=lambda one: (len(one.text), one))
        for batch in (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)):
            states = around | dict(states_of(self._model, [one.text for one in batch], PASSAGE_LEVELS))
            each = [head(batch, states) for head in self._heads.passages]
            labels, clauses = (torch.stack(logits).mean(0) for logits in zip(*each, strict=True))
            rows = torch.cat(
                [labels[:, : len(Kind)].softmax(1), labels[:, len(Kind) :].sigmoid(), clauses.sigmoid()], 1
            )
            yield {one: row[: labels.shape[1] + len(one.clauses)].numpy() for one, row in zip(batch, rows, strict=True)}

    @torch.no_grad()
    def vectors(self, texts: Sequence[str]) -> Iterator[dict[str, Row]]:
        """The encoder's own sentence vectors, of length one."""
        states = self._states(texts)
        yield {
            text: torch.nn.functional.normalize(states[text].tokens[:, -1].float().mean(0), dim=0).numpy()
            for text in texts
        }

    @torch.no_grad()
    def relate(self, pairs: Sequence[tuple[str, str]]) -> Iterator[dict[tuple[str, str], Row]]:
        """In batches, the probability of each relation. A pair is read both ways round."""
        states = self._states([text for pair in pairs for text in pair])
        for batch in (pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH)):
            logits = self._heads.pair(batch, states) + self._heads.pair([(b, a) for a, b in batch], states)
            yield dict(zip(batch, (logits / 2).softmax(1).numpy(), strict=True))

    def _states(self, texts: Sequence[str]) -> dict[str, States]:
        self._statements |= states_of(self._model, [t for t in texts if t not in self._statements], PAIR_LEVELS)
        return self._statements


@cache
def load_network(folder: Path) -> Network:
    return Network(folder)
