"""The two remark models: a base encoder with trained adapters, and a head on its states. Training shares the heads.

Each text is encoded once and alone. The heads then put a sentence beside its neighbours, or beside another claim.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from neonsoul.core.progress import Progress
from neonsoul.engines.local.embedder import DEPTH, Encoder, padded
from neonsoul.engines.local.remarks.labels import MARKS, RELATIONS, TAGS, InContext, Role
from neonsoul.engines.local.rows import Floats, batches
from neonsoul.engines.local.values.network import Pool
from neonsoul.engines.models import CLAIMS, REMARKS, TrainedModel, model_folder

_BATCH = 384
_NEAREST = 8  # earlier claims that a new one is compared with
_HIDDEN = 160
_SHARPNESS = 12  # of the match between two claims' tokens


def _layer(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Dropout(0.1), nn.Linear(inputs, _HIDDEN), nn.GELU())


class RemarkHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.pool, self.norm = Pool(width), nn.LayerNorm(width)
        self.own, self.other = _layer(width), _layer(width)
        self.roles = nn.Embedding(len(Role), _HIDDEN)
        self.beside = _layer(3 * _HIDDEN)
        self.output = nn.Sequential(_layer(2 * _HIDDEN), nn.Linear(_HIDDEN, len(TAGS) + len(MARKS) + 1))

    def forward(self, states: Tensor, mask: Tensor, row_of: Mapping[str, int], read: Sequence[InContext]) -> Tensor:
        vectors = self.norm(self.pool(states, mask))
        own = self.own(vectors[[row_of[one.text] for one in read]])
        around = [[(Role.ITSELF, 0), *((role, row_of[text]) for role, text in one.around)] for one in read]
        roles, rows = pad_sequence(list(map(torch.tensor, around)), batch_first=True).unbind(-1)
        others = self.other(vectors)[rows] * (roles != Role.ITSELF)[..., None]
        beside = self.beside(torch.cat([others, self.roles(roles), own[:, None].expand_as(others)], -1))
        return self.output(torch.cat([own, beside.amax(1)], -1))  # type: ignore[no-any-return]


class ClaimHead(nn.Module):
    """It matches each token of one claim with the other's, so that one changed value stands out."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _HIDDEN))
        self.compare, self.whole = _layer(3 * _HIDDEN + 1), _layer(2 * width + 1)
        self.output = nn.Sequential(_layer(5 * _HIDDEN), nn.Linear(_HIDDEN, len(RELATIONS)))

    def forward(self, states: Tensor, mask: Tensor, pairs: Tensor) -> Tensor:
        """`pairs` has the rows of an earlier and a later claim."""
        narrow, units, means = self.narrow(states), nn.functional.normalize(states, dim=-1), mean_vectors(states, mask)
        earlier, later = pairs.unbind(1)
        cosines, sides = units[earlier] @ units[later].mT, []
        for own, other, matches in ((earlier, later, cosines), (later, earlier, cosines.mT)):
            matches = matches.masked_fill(~mask[other][:, None], -2)
            tokens, matched = narrow[own], (_SHARPNESS * matches).softmax(-1) @ narrow[other]
            features = [tokens, tokens - matched, tokens * matched, 4 * matches.amax(-1, keepdim=True) - 2]
            compared = self.compare(torch.cat(features, -1)) * mask[own][..., None]
            sides += [compared.amax(1), compared.sum(1) / mask[own].sum(1, keepdim=True)]
        product, apart = means[earlier] * means[later], (means[earlier] - means[later]).abs()
        whole = self.whole(torch.cat([100 * product, 10 * apart, 4 * product.sum(1, keepdim=True)], -1))
        return self.output(torch.cat([*sides, whole], -1))  # type: ignore[no-any-return]


def mean_vectors(states: Tensor, mask: Tensor) -> Tensor:
    return nn.functional.normalize((states * mask[..., None]).sum(1), dim=-1)


@cache
def _load(model: TrainedModel, folder: Path) -> tuple[Encoder, nn.Module]:
    saved = {name: tensor.float() for name, tensor in load_file(model.weights).items()}
    encoder = Encoder(model.base, folder)
    encoder.add_adapters(saved)
    head = RemarkHead(encoder.width) if model is REMARKS else ClaimHead(encoder.width)
    head.load_state_dict({n.removeprefix("head/"): t for n, t in saved.items() if n.startswith("head/")})
    return encoder, head.eval().requires_grad_(False)


def _states(encoder: Encoder, texts: Sequence[str]) -> dict[str, Tensor]:
    return {text: states.tokens[:, 0] for text, states in encoder.token_states(texts, [DEPTH])}


def read_remarks(sentences: Sequence[InContext], progress: Progress) -> list[Floats]:
    """For each: the probabilities of its tags and of its marks, and then its valence."""
    encoder, head = _load(REMARKS, model_folder(REMARKS.base, progress))
    rows: list[Floats] = []
    for batch in batches(sentences, _BATCH):
        states = _states(encoder, [text for one in batch for text in (one.text, *(text for _, text in one.around))])
        scores = head(*padded(list(states.values())), {text: row for row, text in enumerate(states)}, batch)
        tags, marks, valence = scores.split([len(TAGS), len(MARKS), 1], 1)
        rows.extend(torch.cat([tags.softmax(1), marks.sigmoid(), valence.clamp(-1, 1)], 1).numpy())
        if len(sentences) > _BATCH:
            progress("Reading conversations", len(rows), len(sentences))
    return rows


def compare_claims(
    texts: Sequence[str], rivals: Mapping[int, Sequence[int]], progress: Progress
) -> dict[tuple[int, int], Floats]:
    """The probabilities of `RELATIONS` between each new claim and the nearest of its rivals, by their indices."""
    encoder, head = _load(CLAIMS, model_folder(CLAIMS.base, progress))
    states, chances = _states(encoder, texts), dict[tuple[int, int], Floats]()
    means = nn.functional.normalize(torch.stack([states[text].mean(0) for text in texts]), dim=-1)
    for later, earlier in rivals.items():
        nearest = [earlier[n] for n in (means[list(earlier)] @ means[later]).argsort(descending=True)[:_NEAREST]]
        pairs = torch.tensor([(row, len(nearest)) for row in range(len(nearest))])
        scores = head(*padded([states[texts[index]] for index in (*nearest, later)]), pairs)
        chances |= {(index, later): row for index, row in zip(nearest, scores.softmax(1).numpy(), strict=True)}
    return chances
