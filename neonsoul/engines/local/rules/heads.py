"""The small networks that sit on the encoder's token states. Training and synthesis share them."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from neonsoul.engines.local.rules.labels import FLAGS, Kind, Relation
from neonsoul.engines.local.rules.showing import CONTEXTS, FACTS, Shown
from neonsoul.engines.local.rules.states import States

WIDTH = 384
PASSAGE_LEVELS = (3, 6)  # numbers of layers after which a head sees the states
PAIR_LEVELS = (6, 12)
_PASSAGE_HEADS = 2  # they err on different passages, and are averaged
_INNER = 128
_POOLS = 4


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The rows side by side, with each level of a token at one scale, and their mask."""
    mask = pad_sequence([torch.ones(len(row), dtype=torch.bool) for row in rows], batch_first=True)
    return functional.layer_norm(pad_sequence(list(rows), batch_first=True).float(), (WIDTH,)), mask


class PassageHead(nn.Module):
    """Whose rule a passage is, if anyone's, and which of its clauses state it."""

    def __init__(self, levels: int) -> None:
        super().__init__()
        self.token = nn.Sequential(nn.Dropout(0.15), nn.Linear(levels * WIDTH, _INNER), nn.GELU())
        self.neighbours = nn.Conv1d(_INNER, _INNER, 3, padding=1)
        self.attention = nn.Linear(_INNER, _POOLS)
        self.context = nn.Sequential(nn.Dropout(0.25), nn.Linear(levels * WIDTH, _INNER // 2), nn.GELU())
        self.facts = nn.Linear(FACTS, _INNER // 2)
        self.joined = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(3 * _INNER + (CONTEXTS + 1) * _INNER // 2, _INNER), nn.GELU()
        )
        self.labels = nn.Linear(_INNER, len(Kind) + len(FLAGS))
        self.clause = nn.Sequential(nn.Linear(3 * _INNER + 2, _INNER // 2), nn.GELU(), nn.Linear(_INNER // 2, 1))

    def forward(self, shown: Sequence[Shown], states: Mapping[str, States]) -> tuple[Tensor, Tensor]:
        """The logits of each passage's kinds and flags, and those of its clauses, padded."""
        tokens, mask = padded([states[one.text].tokens for one in shown])
        x = self.token(tokens.flatten(2)) * mask[..., None]
        x = x + functional.gelu(self.neighbours(x.transpose(1, 2))).transpose(1, 2)
        weights = self.attention(x).masked_fill(~mask[..., None], -1e4).softmax(1)
        attended = (weights[..., None] * x.unflatten(2, (_POOLS, -1))).sum(1).flatten(1)
        mean = (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        most = x.masked_fill(~mask[..., None], -1e4).amax(1)
        around = torch.stack([torch.stack([states[text].tokens.mean(0) for text in one.context]) for one in shown])
        context = self.context(functional.layer_norm(around.float(), (WIDTH,)).flatten(2)).flatten(1)
        facts = self.facts(torch.tensor([one.facts for one in shown]).float())
        whole = self.joined(torch.cat([attended, mean, most, context, facts], 1))
        return self.labels(whole), self._clauses(x, whole, [_tokens_of_clauses(one, states[one.text]) for one in shown])

    def _clauses(self, x: Tensor, whole: Tensor, spans: list[list[range]]) -> Tensor:
        shares, ends = (
            torch.zeros(len(x), max(map(len, spans)), x.shape[1]),
            torch.zeros(len(x), max(map(len, spans)), 2),
        )
        for row, clauses in enumerate(spans):
            ends[row, 0, 0] = ends[row, len(clauses) - 1, 1] = 1
            for column, span in enumerate(clauses):
                shares[row, column, span.start : span.stop] = 1 / max(len(span), 1)
        each = shares @ x
        before = functional.pad(each, (0, 0, 1, 0))[:, :-1]
        logits: Tensor = self.clause(torch.cat([each, before, whole[:, None].expand_as(each), ends], 2))[..., 0]
        return logits


def _tokens_of_clauses(shown: Shown, states: States) -> list[range]:
    ends = states.ends[:-1]  # without the token that closes the text
    stops = [max(bisect_left(ends, end + 1), 1) for end in accumulate(map(len, shown.clauses))]
    return [range(start, stop) for start, stop in zip([1, *stops], stops, strict=False)]


class PairHead(nn.Module):
    """How a later rule bears on an earlier one. Each token is set beside its best matches in the other rule."""

    def __init__(self, levels: int) -> None:
        super().__init__()
        self.token = nn.Sequential(nn.Dropout(0.1), nn.Linear(levels * WIDTH, _INNER // 2))
        self.compare = nn.Sequential(nn.Linear(2 * _INNER + levels, _INNER), nn.GELU())
        self.labels = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(4 * _INNER + 3 * levels, _INNER // 2),
            nn.GELU(),
            nn.Linear(_INNER // 2, len(Relation)),
        )

    def forward(self, pairs: Sequence[tuple[str, str]], states: Mapping[str, States]) -> Tensor:
        (a, a_mask), (b, b_mask) = (padded([states[pair[side]].tokens for pair in pairs]) for side in (0, 1))
        cosines = torch.einsum("bilw,bjlw->bijl", a, b) / WIDTH
        cosines = cosines.masked_fill(~(a_mask[:, :, None] & b_mask[:, None])[..., None], -1)
        x, y = self.token(a.flatten(2)), self.token(b.flatten(2))
        means = [
            functional.normalize((side * mask[..., None, None]).sum(1), dim=-1)
            for side, mask in ((a, a_mask), (b, b_mask))
        ]
        sides = self._side(x, y, cosines, a_mask), self._side(y, x, cosines.transpose(1, 2), b_mask)
        logits: Tensor = self.labels(torch.cat([*sides, 8 * ((means[0] * means[1]).sum(-1) - 0.6)], 1))
        return logits

    def _side(self, own: Tensor, other: Tensor, cosines: Tensor, mask: Tensor) -> Tensor:
        matched, best = (15 * cosines.mean(-1)).softmax(2) @ other, 8 * (cosines.amax(2) - 0.6) * mask[..., None]
        each = self.compare(torch.cat([own, matched, own - matched, own * matched, best], 2)) * mask[..., None]
        count = mask.sum(1, keepdim=True)
        return torch.cat([each.sum(1) / count, each.amax(1), best.sum(1) / count], 1)


class Heads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.passages = nn.ModuleList(PassageHead(len(PASSAGE_LEVELS)) for _ in range(_PASSAGE_HEADS))
        self.pair = PairHead(len(PAIR_LEVELS))
