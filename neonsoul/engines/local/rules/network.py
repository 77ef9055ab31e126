"""The rule model: small heads on the token states of the frozen multilingual encoder. Training shares the heads."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from neonsoul.engines.local.embedder import TokenStates, padded, shared_encoder
from neonsoul.engines.local.rows import Floats, batches
from neonsoul.engines.local.rules.inputs import CONTEXTS, FACTS, FLAGS, RuleInput, RuleKind, RuleRelation
from neonsoul.engines.models import RULES

PASSAGE_DEPTHS, PAIR_DEPTHS = (3, 6), (6, 12)  # where in the encoder the heads take their states
_WIDTH, _INNER, _POOLS = 384, 128, 4
_PASSAGE_HEADS = 2  # they err on different passages, and are averaged
_BATCH = 64


class PassageHead(nn.Module):
    """Whose rule a passage is, if anyone's, and which of its clauses state it."""

    def __init__(self, depths: int) -> None:
        super().__init__()
        self.token = nn.Sequential(nn.Dropout(0.15), nn.Linear(depths * _WIDTH, _INNER), nn.GELU())
        self.neighbours = nn.Conv1d(_INNER, _INNER, 3, padding=1)
        self.attention = nn.Linear(_INNER, _POOLS)
        self.context = nn.Sequential(nn.Dropout(0.25), nn.Linear(depths * _WIDTH, _INNER // 2), nn.GELU())
        self.facts = nn.Linear(FACTS, _INNER // 2)
        self.joined = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(3 * _INNER + (CONTEXTS + 1) * _INNER // 2, _INNER), nn.GELU()
        )
        self.labels = nn.Linear(_INNER, len(RuleKind) + len(FLAGS))
        self.clause = nn.Sequential(nn.Linear(3 * _INNER + 2, _INNER // 2), nn.GELU(), nn.Linear(_INNER // 2, 1))

    def forward(self, entries: Sequence[RuleInput], states: Mapping[str, TokenStates]) -> tuple[Tensor, Tensor]:
        """The logits of each passage's kinds and flags, and those of its clauses, padded."""
        tokens, mask = _normalised([states[one.text].tokens for one in entries])
        x = self.token(tokens.flatten(2)) * mask[..., None]
        x = x + functional.gelu(self.neighbours(x.transpose(1, 2))).transpose(1, 2)
        weights = self.attention(x).masked_fill(~mask[..., None], -1e4).softmax(1)
        attended = (weights[..., None] * x.unflatten(2, (_POOLS, -1))).sum(1).flatten(1)
        mean = (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        most = x.masked_fill(~mask[..., None], -1e4).amax(1)
        around = torch.stack([torch.stack([states[text].tokens.mean(0) for text in one.context]) for one in entries])
        context = self.context(functional.layer_norm(around.float(), (_WIDTH,)).flatten(2)).flatten(1)
        facts = self.facts(torch.tensor([one.facts for one in entries]).float())
        whole = self.joined(torch.cat([attended, mean, most, context, facts], 1))
        spans = [_tokens_of_clauses(one, states[one.text]) for one in entries]
        return self.labels(whole), self._clauses(x, whole, spans)

    def _clauses(self, x: Tensor, whole: Tensor, spans: list[list[range]]) -> Tensor:
        most = max(map(len, spans))
        shares, ends = torch.zeros(len(x), most, x.shape[1]), torch.zeros(len(x), most, 2)
        for row, clauses in enumerate(spans):
            ends[row, 0, 0] = ends[row, len(clauses) - 1, 1] = 1
            for column, span in enumerate(clauses):
                shares[row, column, span.start : span.stop] = 1 / max(len(span), 1)
        each = shares @ x
        before = functional.pad(each, (0, 0, 1, 0))[:, :-1]
        logits: Tensor = self.clause(torch.cat([each, before, whole[:, None].expand_as(each), ends], 2))[..., 0]
        return logits


def _tokens_of_clauses(entry: RuleInput, states: TokenStates) -> list[range]:
    ends = states.ends[:-1]  # without the token that closes the text
    stops = [max(bisect_left(ends, end + 1), 1) for end in accumulate(map(len, entry.clauses))]
    return [range(start, stop) for start, stop in zip([1, *stops], stops, strict=False)]


class PairHead(nn.Module):
    """How a later rule bears on an earlier one. Each token is set beside its best matches in the other rule."""

    def __init__(self, depths: int) -> None:
        super().__init__()
        self.token = nn.Sequential(nn.Dropout(0.1), nn.Linear(depths * _WIDTH, _INNER // 2))
        self.compare = nn.Sequential(nn.Linear(2 * _INNER + depths, _INNER), nn.GELU())
        self.labels = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(4 * _INNER + 3 * depths, _INNER // 2),
            nn.GELU(),
            nn.Linear(_INNER // 2, len(RuleRelation)),
        )

    def forward(self, pairs: Sequence[tuple[str, str]], states: Mapping[str, TokenStates]) -> Tensor:
        (a, a_mask), (b, b_mask) = (_normalised([states[pair[side]].tokens for pair in pairs]) for side in (0, 1))
        cosines = torch.einsum("bilw,bjlw->bijl", a, b) / _WIDTH
        cosines = cosines.masked_fill(~(a_mask[:, :, None] & b_mask[:, None])[..., None], -1)
        x, y = self.token(a.flatten(2)), self.token(b.flatten(2))
        a_mean = functional.normalize((a * a_mask[..., None, None]).sum(1), dim=-1)
        b_mean = functional.normalize((b * b_mask[..., None, None]).sum(1), dim=-1)
        sides = self._side(x, y, cosines, a_mask), self._side(y, x, cosines.transpose(1, 2), b_mask)
        logits: Tensor = self.labels(torch.cat([*sides, 8 * ((a_mean * b_mean).sum(-1) - 0.6)], 1))
        return logits

    def _side(self, own: Tensor, other: Tensor, cosines: Tensor, mask: Tensor) -> Tensor:
        matched, best = (15 * cosines.mean(-1)).softmax(2) @ other, 8 * (cosines.amax(2) - 0.6) * mask[..., None]
        each = self.compare(torch.cat([own, matched, own - matched, own * matched, best], 2)) * mask[..., None]
        count = mask.sum(1, keepdim=True)
        return torch.cat([each.sum(1) / count, each.amax(1), best.sum(1) / count], 1)


class RuleHeads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.passages = nn.ModuleList(PassageHead(len(PASSAGE_DEPTHS)) for _ in range(_PASSAGE_HEADS))
        self.pair = PairHead(len(PAIR_DEPTHS))


class RuleNetwork:
    def __init__(self, folder: Path) -> None:
        self._folder, self._heads = folder, RuleHeads().eval().requires_grad_(False)
        self._heads.load_state_dict(load_file(RULES.weights))
        self._rule_states: dict[str, TokenStates] = {}

    def read(self, entries: Sequence[RuleInput]) -> Iterator[dict[RuleInput, Floats]]:
        """In batches, for each passage: the probabilities of its kinds, of its flags, and of keeping each clause."""
        around = half_states(self._folder, [text for one in entries for text in one.context], PASSAGE_DEPTHS)
        for batch in batches(sorted(entries, key=lambda one: (len(one.text), one)), _BATCH):
            states = around | half_states(self._folder, [one.text for one in batch], PASSAGE_DEPTHS)
            each = [head(batch, states) for head in self._heads.passages]
            labels, clauses = (torch.stack(logits).mean(0) for logits in zip(*each, strict=True))
            kinds, flags = labels[:, : len(RuleKind)], labels[:, len(RuleKind) :]
            rows = torch.cat([kinds.softmax(1), flags.sigmoid(), clauses.sigmoid()], 1)
            yield {one: row[: labels.shape[1] + len(one.clauses)].numpy() for one, row in zip(batch, rows, strict=True)}

    def vectors(self, texts: Sequence[str]) -> Iterator[dict[str, Floats]]:
        """The encoder's own sentence vectors, of length one."""
        states = self._states(texts)
        yield {text: functional.normalize(states[text].tokens[:, -1].float().mean(0), dim=0).numpy() for text in texts}

    def relate(self, pairs: Sequence[tuple[str, str]]) -> Iterator[dict[tuple[str, str], Floats]]:
        """In batches, the probability of each relation. A pair is read both ways round."""
        states = self._states([text for pair in pairs for text in pair])
        for batch in batches(pairs, _BATCH):
            logits = self._heads.pair(batch, states) + self._heads.pair([(b, a) for a, b in batch], states)
            yield dict(zip(batch, (logits / 2).softmax(1).numpy(), strict=True))

    def _states(self, texts: Sequence[str]) -> dict[str, TokenStates]:
        self._rule_states |= half_states(self._folder, [t for t in texts if t not in self._rule_states], PAIR_DEPTHS)
        return self._rule_states


load_network = cache(RuleNetwork)


def half_states(folder: Path, texts: Sequence[str], depths: Sequence[int]) -> dict[str, TokenStates]:
    """Each text's states in half precision, which is how training keeps them."""
    encoder = shared_encoder(RULES.base, folder, max(depths))
    return {text: TokenStates(tokens.half(), ends) for text, (tokens, ends) in encoder.token_states(texts, depths)}


def _normalised(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The rows padded, with a token's states at one scale for every depth, and their mask."""
    tokens, mask = padded(rows)
    return functional.layer_norm(tokens, (_WIDTH,)), mask
