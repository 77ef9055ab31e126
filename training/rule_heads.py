"""Training the rule reader's two heads on the frozen encoder's states."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from neonsoul.engines.local.embedder import TokenStates
from neonsoul.engines.local.rules.inputs import RuleKind
from neonsoul.engines.local.rules.network import PairHead, PassageHead
from training.rule_examples import Example, Pair

T = TypeVar("T")
_BATCH = 64
_CONTEXT_HIDDEN = 0.12  # so that the text alone has to tell something too


def fit_passages(
    head: PassageHead, examples: Sequence[Example], states: Mapping[str, TokenStates], epochs: int
) -> None:
    rng = random.Random(0)

    def loss(batch: list[Example]) -> Tensor:
        entries = [e.entry._replace(context=tuple(_now_and_then(text, rng) for text in e.entry.context)) for e in batch]
        labels, clauses = head(entries, states)
        allowed = torch.tensor([[kind in example.kinds for kind in RuleKind] for example in batch])
        odds = labels[:, : len(RuleKind)].log_softmax(1)
        total: Tensor = -0.97 * odds.masked_fill(~allowed, -1e4).logsumexp(1).mean() - 0.03 * odds.mean()
        flags = [(labels[row, len(RuleKind) :], e.flags) for row, e in enumerate(batch) if e.flags]
        kept = [(clauses[row, : len(e.kept)], e.kept) for row, e in enumerate(batch) if len(e.kept) > 1]
        for known, weight in ((flags, 1.0), (kept, 0.4)):
            if known:
                wanted = torch.tensor([value for _, values in known for value in values]).float()
                total += weight * functional.binary_cross_entropy_with_logits(torch.cat([x for x, _ in known]), wanted)
        return total

    _fit(head, examples, lambda example: len(states[example.entry.text].tokens), loss, epochs)


def fit_pairs(head: PairHead, pairs: Sequence[Pair], states: Mapping[str, TokenStates], epochs: int) -> None:
    rng = random.Random(0)

    def loss(batch: list[Pair]) -> Tensor:
        texts = [(p.earlier, p.later) if rng.random() < 0.6 else (p.later, p.earlier) for p in batch]
        return functional.cross_entropy(head(texts, states), torch.tensor([p.relation for p in batch]))

    _fit(head, pairs, lambda pair: max(len(states[text].tokens) for text in (pair.earlier, pair.later)), loss, epochs)


def _now_and_then(text: str, rng: random.Random) -> str:
    return "" if rng.random() < _CONTEXT_HIDDEN else text


def _fit(
    head: nn.Module, rows: Sequence[T], length: Callable[[T], int], loss: Callable[[list[T]], Tensor], epochs: int
) -> None:
    """A batch holds rows of about one length, so that little is spent on padding."""
    rng, batches = random.Random(torch.initial_seed()), []
    for _ in range(epochs):
        ordered = sorted(rows, key=lambda row: length(row) * rng.uniform(0.7, 1.3))
        epoch = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
        batches += rng.sample(epoch, len(epoch))
    optimizer = torch.optim.AdamW(head.parameters(), lr=1.5e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 50, 1.02 - n / len(batches)))
    head.train()
    for batch in batches:
        loss(batch).backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(head.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    head.eval()
