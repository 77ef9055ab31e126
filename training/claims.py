"""Training the model that compares two claims, on `training/claims` and `training/pairs`."""

import random
from collections.abc import Iterator, Sequence
from itertools import permutations, product
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from neonsoul.engines.local.remarks.labels import RELATIONS
from neonsoul.engines.local.remarks.network import ClaimHead, mean_vectors
from neonsoul.engines.local.rows import batches
from neonsoul.engines.models import CLAIMS
from training.adapters import AdaptedEncoder, fit
from training.encoders import SEED

_HERE = Path(__file__).parent
_EPOCHS, _BLOCKS_A_BATCH = 3, 7
_A_BLOCK = {"both": 9, "same": 8, "replaces": 9}  # pairs that a batch draws, at most
_APART = 40  # the most alike pairs of claims from different blocks of a batch, which can both hold
Pair = tuple[str, str]
Block = tuple[str, dict[str, list[str]]]  # `one`, `many` or `open`, and the wordings by their sign
_SIGNS_OF_RULES = {"#": "a", "=": "a", "!": "-a", "-": "+"}


def claim_blocks(path: Path) -> Iterator[Block]:
    for text in ("\n" + path.read_text(encoding="utf-8")).split("\n# ")[1:]:
        title, *lines = text.splitlines()
        wordings: dict[str, list[str]] = {}
        for sign, _, said in (line.partition(": ") for line in lines if ": " in line):
            wordings.setdefault(sign, []).extend(one.strip() for one in said.split(" | "))
        yield title.partition(":")[0], wordings


def _rule_blocks(path: Path) -> Iterator[Block]:
    for text in ("\n" + path.read_text(encoding="utf-8")).split("\n#")[1:]:
        wordings: dict[str, list[str]] = {}
        for line in (line for line in f"#{text}".splitlines() if line[:1] in _SIGNS_OF_RULES):
            wordings.setdefault(_SIGNS_OF_RULES[line[0]], []).append(line[1:].strip())
        yield "rule", wordings


def _relation(kind: str, earlier: str, later: str) -> str | None:
    """Between two lines of a block, by their signs. None where the block does not say."""
    signs = (earlier, later)
    if "+" in signs:
        return None if earlier == later else "both"
    if earlier == later and kind == "rule" and later == "-a":
        return None
    values = [sign.rpartition(">")[2].strip("+-") for sign in signs]
    denied = [sign.startswith("-") for sign in signs]
    if any(denied):
        if values[0] != values[1]:
            return "both" if kind == "many" or not any(">" in sign for sign in signs) else None
        if all(denied):
            return "same"
        return None if kind == "open" and denied[0] else "replaces"
    if values[0] == values[1]:
        return "both" if earlier.endswith("+") != later.endswith("+") else "same"
    return "replaces" if kind == "one" or any(">" in sign for sign in signs) else "both"


def _pairs(block: Block) -> dict[str, list[Pair]]:
    kind, wordings = block
    pairs: dict[str, list[Pair]] = {name: [] for name in RELATIONS}
    for earlier, later in product(wordings, repeat=2):
        if relation := _relation(kind, earlier, later):
            lines = wordings[earlier], wordings[later]
            pairs[relation] += permutations(lines[0], 2) if earlier == later else product(*lines)
    return pairs


def _batch(blocks: list[Block], rng: random.Random) -> tuple[list[tuple[Pair, str]], dict[str, int]]:
    """Labelled pairs, and the block of each wording that is about the block's own matter."""
    labelled = [
        (pair, relation)
        for block in blocks
        for relation, pairs in _pairs(block).items()
        for pair in rng.sample(pairs, min(_A_BLOCK[relation], len(pairs)))
    ]
    drawn = {text for pair, _ in labelled for text in pair}
    own = ((n, texts) for n, (_, wordings) in enumerate(blocks) for sign, texts in wordings.items() if sign != "+")
    matter = {text: number for number, texts in own for text in texts if text in drawn}
    return labelled, matter


def train_claims(further: Sequence[list[Block]] = ()) -> None:
    """With `further` lists of blocks, go on from the saved model with those and a share of the rest."""
    torch.manual_seed(SEED)
    rng, encoder = random.Random(SEED), AdaptedEncoder(CLAIMS, trained_layers=6, rank=12)
    head, states = ClaimHead(encoder.width), dict[str, Tensor]()
    claims = [list(claim_blocks(path)) for path in sorted(_HERE.glob("claims/*.txt"))]
    rules = [list(_rule_blocks(path)) for path in sorted(_HERE.glob("pairs/*.txt"))]
    for blocks in (*claims, *rules, *further):
        texts = [text for _, wordings in blocks for texts in wordings.values() for text in texts]
        states |= zip(texts, encoder.frozen_states(texts), strict=True)
    every = []
    for _ in range(1 if further else _EPOCHS):
        epoch = [
            _batch(some, rng)
            for blocks in (*claims, *rng.sample(rules, len(rules) // 5))
            for some in batches(
                _rotated(blocks, rng), _BLOCKS_A_BATCH
            )  # neighbours are alike, but no two are one matter
            if len(some) > 1
        ]
        if further:
            epoch = rng.sample(epoch, len(epoch) // 3)
            epoch += [_batch(some, rng) for blocks in further for some in batches(blocks, _BLOCKS_A_BATCH) if some[1:]]
        every += rng.sample(epoch, len(epoch))

    def loss_of(batch: tuple[list[tuple[Pair, str]], dict[str, int]]) -> Tensor:
        labelled, matter = batch
        row_of = {text: n for n, text in enumerate(dict.fromkeys(text for pair, _ in labelled for text in pair))}
        final, mask = encoder([states[text] for text in row_of])
        rows, matters = torch.tensor([row_of[text] for text in matter]), torch.tensor(list(matter.values()))
        vectors = mean_vectors(final, mask)[rows]
        cosines, one_matter = vectors @ vectors.T, matters[:, None] == matters
        alike = (cosines.detach() + 0.15 * torch.rand(cosines.shape)).masked_fill(one_matter, -2).flatten()
        hardest = alike.topk(min(_APART, int((~one_matter).sum()))).indices
        apart = rows[torch.stack(torch.unravel_index(hardest, cosines.shape), 1)]
        pairs = torch.cat([torch.tensor([[row_of[text] for text in pair] for pair, _ in labelled]), apart])
        relations = [*(relation for _, relation in labelled), *["both"] * len(apart)]
        loss = cross_entropy(
            head(final, mask, pairs), torch.tensor(list(map(RELATIONS.index, relations))), label_smoothing=0.02
        )
        return loss + 0.2 * _nearness_loss(cosines, one_matter)

    fit(CLAIMS, encoder, head, every, loss_of, resume=bool(further))


def _rotated(blocks: list[Block], rng: random.Random) -> list[Block]:
    start = rng.randrange(max(len(blocks), 1))
    return blocks[start:] + blocks[:start]


def _nearness_loss(cosines: Tensor, one_matter: Tensor) -> Tensor:
    """Claims on one matter must stay close, since a new claim is compared only with its nearest."""
    itself = torch.eye(len(cosines), dtype=torch.bool)
    return -(10 * cosines).masked_fill(itself, -1e4).log_softmax(1)[one_matter & ~itself].mean()
