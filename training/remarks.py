"""Training the model that reads a user's sentence with its turn, on `training/turns` and `training/remarks`."""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from neonsoul.core.markup import plain
from neonsoul.engines.local.remarks.labels import FRAMED, MARKS, TAGS, VAGUE, InContext, in_note, in_turn
from neonsoul.engines.local.remarks.network import RemarkHead
from neonsoul.engines.local.rows import batches
from neonsoul.engines.models import REMARKS
from training.adapters import AdaptedEncoder, fit
from training.claims import claim_blocks
from training.encoders import SEED

_HERE = Path(__file__).parent
_EPOCHS, _TURNS_A_BATCH = 3, 28
_TAGGED = re.compile(rf"\[(x|once|play|{'|'.join(TAGS)})([*!<]*)\]")
_TAG_OF = {"x": "none", "once": FRAMED, "play": FRAMED}
_UNKNOWN = -9.0
LASTING = "lasting"  # in place of a tag, for a sentence whose kind was not labelled
_SINCERE = TAGS[: TAGS.index(FRAMED)]


class Sentence(NamedTuple):
    tag: str
    marks: str | None  # None if they were not labelled, and with `?` if only the scope was
    text: str
    valence: float = _UNKNOWN

    def labels(self) -> list[float]:
        known = self.marks is not None and self.tag in (*_SINCERE[1:], LASTING)
        unknown = "!<" if "?" in (self.marks or "") else ""
        marks = (float(sign in (self.marks or "")) if known and sign not in unknown else _UNKNOWN for sign in "*!<")
        return [_UNKNOWN if self.tag == LASTING else TAGS.index(self.tag), *marks, self.valence]


class Turn(NamedTuple):
    agent: str
    sentences: list[Sentence]
    place: str = ""  # where it stands, if it is a line of a note

    @property
    def texts(self) -> list[str]:
        return [text for text in (self.agent, self.place, *(one.text for one in self.sentences)) if text]


def _marked_turns(path: Path) -> Iterator[Turn]:
    for block in path.read_text(encoding="utf-8").split("\n\n"):
        agent = place = ""
        for line in block.strip().splitlines():
            if line.startswith("A: "):
                agent = line[3:]
            elif line.startswith("N: "):
                place = line[3:].rpartition("/")[2]
            elif parts := _TAGGED.split(line)[1:]:
                tagged = zip(parts[::3], parts[1::3], map(plain, parts[2::3]), strict=True)
                yield Turn(agent, [Sentence(_TAG_OF.get(tag, tag), marks, text) for tag, marks, text in tagged], place)
                agent = ""


def _single_sentences(path: Path) -> Iterator[Turn]:
    for tag, valence, text in (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()):
        yield Turn("", [Sentence(tag, None, text, int(valence) / 2)])


def _claims(path: Path) -> Iterator[Turn]:
    for _, wordings in claim_blocks(path):
        for text in (text for sign, texts in wordings.items() if sign != "+" for text in texts):
            yield Turn("", [Sentence(LASTING, None, text)])


def _in_context(turns: list[Turn], rng: random.Random) -> Iterator[tuple[InContext, Sentence]]:
    """Real turns have more around a sentence than the examples do, so harmless ones of the batch are put there."""
    sincere = [
        turn for turn in turns if not turn.place and all(one.tag in (*_SINCERE, LASTING) for one in turn.sentences)
    ]
    agents = [turn.agent for turn in sincere if turn.agent]
    others = [one.text for turn in sincere for one in turn.sentences if "<" not in (one.marks or "")]

    def some() -> list[str]:
        return rng.sample(others, min(rng.choice((0, 0, 0, 1, 1, 2)), len(others)))

    for turn in turns:
        before, agent = some(), turn.agent or (rng.choice(agents) if agents and rng.random() < 0.6 else "")
        texts = [*before, *(one.text for one in turn.sentences), *some()]
        for number, one in enumerate(turn.sentences, len(before)):
            yield in_note(one.text, turn.place) if turn.place else in_turn(texts, number, agent), one


def _loss(scores: Tensor, labels: Tensor) -> Tensor:
    tags, marks, valence = torch.split(scores, [len(TAGS), len(MARKS), 1], 1)
    known = labels[:, 1:] != _UNKNOWN
    mark_loss = binary_cross_entropy_with_logits(marks, labels[:, 1:-1].clamp(min=0), reduction="none") * known[:, :-1]
    valence_loss = (valence[:, 0] - labels[:, -1]) ** 2 * known[:, -1]
    tagged = labels[:, 0] != _UNKNOWN
    tag_loss = cross_entropy(tags[tagged], labels[tagged, 0].long(), label_smoothing=0.02, reduction="sum")
    tag_loss -= 0.5 * tags[~tagged].log_softmax(1)[:, 1 : len(_SINCERE)].logsumexp(1).sum()
    return tag_loss / len(labels) + mark_loss.sum(1).mean() + 4 * valence_loss.mean()


def train_remarks(further: Sequence[Turn] = ()) -> None:
    """With `further` turns, go on from the saved model with those and a share of the rest."""
    torch.manual_seed(SEED)
    rng, encoder = random.Random(SEED), AdaptedEncoder(REMARKS, trained_layers=7, rank=12)
    head, states = RemarkHead(encoder.width), dict[str, Tensor]()
    marked = [list(_marked_turns(path)) for path in sorted(_HERE.glob("turns/*.txt"))]
    single = [list(_single_sentences(path)) for path in sorted(_HERE.glob("remarks/*.tsv"))]
    claims = [list(_claims(path)) for path in sorted(_HERE.glob("claims/*.txt"))]
    claims = [rng.sample(turns, len(turns) // 4) for turns in claims]
    for turns in (*marked, *single, *claims, *filter(None, [further])):
        texts = [text for turn in turns for text in turn.texts]
        states |= zip(texts, encoder.frozen_states(texts), strict=True)
    every = []
    for epoch in range(1 if further else _EPOCHS):
        turns = [turn for turns in marked for turn in turns]
        turns += 2 * [turn for turn in turns if any(one.tag == VAGUE for one in turn.sentences)]  # they are few
        turns += [turn for turns in single for turn in rng.sample(turns, len(turns) // 2)]
        turns += [turn for turns in claims for turn in turns[epoch::_EPOCHS]]
        if further:
            turns = [*rng.sample(turns, len(turns) // 3), *further]
        every += list(batches(rng.sample(turns, len(turns)), _TURNS_A_BATCH))

    def loss_of(turns: list[Turn]) -> Tensor:
        row_of = {text: n for n, text in enumerate(dict.fromkeys(text for turn in turns for text in turn.texts))}
        read, sentences = zip(*_in_context(turns, rng), strict=True)
        scores = head(*encoder([states[text] for text in row_of]), row_of, read)
        return _loss(scores, torch.tensor([one.labels() for one in sentences]))

    fit(REMARKS, encoder, head, every, loss_of, resume=bool(further))
