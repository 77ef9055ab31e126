"""Training one encoder's adapters and heads."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from safetensors.torch import save_file
from torch import Tensor

from neonsoul.core.text import is_cjk
from neonsoul.core.vocabulary import Provenance, Stance
from neonsoul.engines.local.lexicon import masked
from neonsoul.engines.local.values.network import ValueHeads
from neonsoul.engines.local.values.reader import KINDS
from neonsoul.engines.models import MULTILINGUAL
from training.adapters import AdaptedEncoder
from training.corpus import PREFIXES, Corpus, Line
from training.losses import IGNORED, ValueLoss, label_loss
from training.plans import Plan
from training.tuning import labelled_passages

SEED = 7
_VALUES_A_BATCH, _LINES_A_VALUE = 16, 4
_TOKENS_KEPT = 0.92


class Model(torch.nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        torch.manual_seed(SEED)
        self.plan = plan
        self.encoder = AdaptedEncoder(plan.model, plan.layers, plan.rank)
        self.heads = ValueHeads(self.encoder.width, plan.value_width)

    def forward(self, states: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        return self.heads(*self.encoder(states))  # type: ignore[no-any-return]

    def states_of(self, lines: Sequence[Line]) -> list[Tensor]:
        """File by file, so that a change to one file recomputes only that one."""
        files = ([masked(line.text) for line in same] for _, same in groupby(lines, lambda line: line.file))
        return [states for texts in files for states in self.encoder.frozen_states(texts)]

    @torch.no_grad()
    def vectors(self, states: Sequence[Tensor]) -> Tensor:
        return torch.cat([self(states[start : start + 64])[0] for start in range(0, len(states), 64)])

    def save(self) -> None:
        tensors = self.encoder.exported() | {f"heads/{name}": t for name, t in self.heads.state_dict().items()}
        save_file({name: tensor.half().contiguous() for name, tensor in tensors.items()}, self.plan.model.weights)


def train(plan: Plan, corpus: Corpus, anchors: Tensor | None = None) -> None:
    """With `anchors`, a vector for each of the corpus's values, learn to land in their space."""
    model, rng = Model(plan), random.Random(SEED)
    lines = list(filter(plan.takes, corpus.lines))
    states = model.states_of(lines)
    numbers = {name: number for number, name in enumerate(corpus.values)}
    diaries = list(dict.fromkeys(value.diary for value in corpus.values.values()))
    value_loss = ValueLoss([diaries.index(v.diary) for v in corpus.values.values()], plan.value_width, anchors)
    labels = torch.tensor([_labels(line) for line in lines])
    _start_projection(model, lines, states, numbers, anchors, rng)
    batches = [batch for _ in range(plan.epochs) for batch in _epoch(lines, rng)]
    optimizer = torch.optim.AdamW(model.parameters(), lr=plan.rate, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 20, 1.02 - n / len(batches)))
    check, started = _NeighbourCheck(model), time.monotonic()
    for step, (valued, noise) in enumerate(batches, 1):
        vectors, logits = model([_thinned(states[index]) for index in valued + noise])
        loss = value_loss(vectors[: len(valued)], torch.tensor([numbers[lines[index].value or ""] for index in valued]))
        if plan.labels:
            loss = 0.5 * loss + label_loss(logits, labels[valued + noise])
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 100 == 0 or step == len(batches):
            figures = f"loss {loss.item():.2f}, neighbour {check():.3f}, {time.monotonic() - started:.0f} s"
            print(f"{plan.model.name}: step {step} of {len(batches)}, {figures}", flush=True)
    model.save()


def _labels(line: Line) -> list[int]:
    kind, provenance, stance = PREFIXES[line.prefix]
    return [
        KINDS.index(kind),
        list(Provenance).index(Provenance(provenance)) if provenance else IGNORED,
        list(Stance).index(Stance(stance)) if stance else IGNORED,
        int(line.prefix == "a"),
    ]


def _epoch(lines: Sequence[Line], rng: random.Random) -> list[tuple[list[int], list[int]]]:
    """Batches of value lines from one scope (the catalogue or one diary), each with its share of the negatives."""
    by_value: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)
    for index in rng.sample(range(len(lines)), len(lines)):
        by_value[lines[index].diary if lines[index].value else None, lines[index].value].append(index)
    noise = by_value.pop((None, None), [])
    handfuls: dict[str | None, list[tuple[float, list[int]]]] = defaultdict(list)
    for (diary, _), indices in by_value.items():
        count = max(1, round(len(indices) / _LINES_A_VALUE))
        handfuls[diary] += [((n + rng.random()) / count, indices[n::count]) for n in range(count)]
    valued = [batch for scope in handfuls.values() for batch in _batches([handful for _, handful in sorted(scope)])]
    rng.shuffle(valued)
    return [(batch, noise[number :: len(valued)]) for number, batch in enumerate(valued)]


def _batches(handfuls: list[list[int]]) -> Iterator[list[int]]:
    for start in range(0, len(handfuls), _VALUES_A_BATCH):
        yield [index for handful in handfuls[start : start + _VALUES_A_BATCH] for index in handful]


def _thinned(states: Tensor) -> Tensor:
    kept = torch.rand(len(states)) < _TOKENS_KEPT
    kept[0] = kept[-1] = True
    return states[kept]


@torch.no_grad()
def _start_projection(
    model: Model,
    lines: Sequence[Line],
    states: Sequence[Tensor],
    numbers: dict[str, int],
    anchors: Tensor | None,
    rng: random.Random,
) -> None:
    """Start from the base model's principal components, or from its least-squares fit to the anchors."""
    sample = rng.sample([index for index, line in enumerate(lines) if line.value], 768 if anchors is None else 4096)
    batches = ([states[index] for index in sample[start : start + 64]] for start in range(0, len(sample), 64))
    pooled = torch.cat([model.heads.value_pool(*model.encoder(batch)) for batch in batches])
    centred = pooled - pooled.mean(0)
    if anchors is None:
        weight = torch.linalg.svd(centred, full_matrices=False)[2][: model.plan.value_width]
    else:
        gram = centred.T @ centred
        ridge = gram + 0.3 * gram.diagonal().mean() * torch.eye(len(gram))
        weight = torch.linalg.solve(ridge, centred.T @ anchors[[numbers[lines[i].value or ""] for i in sample]]).T
    weight = 3 * weight / weight.norm(dim=1).mean()
    model.heads.value.weight.copy_(weight)
    model.heads.value.bias.copy_(-weight @ pooled.mean(0))


class _NeighbourCheck:
    """How often an evidence line's nearest line in its tuning workspace has its theme."""

    def __init__(self, model: Model) -> None:
        chinese = model.plan.model is MULTILINGUAL
        rows = [r for r in labelled_passages() if r.theme not in (None, "other") and is_cjk(r.passage.text) == chinese]
        self._model = model
        self._states = model.encoder.frozen_states([masked(row.passage.text) for row in rows])
        self._apart = torch.tensor([[a is b or a.workspace != b.workspace for a in rows] for b in rows])
        self._themes = [row.theme for row in rows]

    def __call__(self) -> float:
        vectors = self._model.vectors(self._states)
        nearest = (vectors @ vectors.T).masked_fill(self._apart, -2).argmax(1).tolist()
        return sum(self._themes[a] == self._themes[b] for a, b in enumerate(nearest)) / len(nearest)
