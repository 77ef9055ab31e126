"""Training the rule reader: its screen, and its heads on the frozen multilingual encoder."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors.numpy import save_file as save_arrays
from safetensors.torch import save_file
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from neonsoul.core.progress import silent
from neonsoul.engines.local.hub import model_folder
from neonsoul.engines.local.parts import RULES
from neonsoul.engines.local.rules import screen
from neonsoul.engines.local.rules.heads import PAIR_LEVELS, PASSAGE_LEVELS, Heads, PassageHead
from neonsoul.engines.local.rules.labels import Kind, Relation
from neonsoul.engines.local.rules.states import States, states_of
from neonsoul.engines.local.transformer import Transformer
from training.corpus import Corpus
from training.marked_notes import marked_passages
from training.rule_examples import Example, Pair, corpus_examples, note_examples, note_pairs, written_pairs
from training.rule_heads import fit_pairs, fit_passages

_EPOCHS = 4


def train_rules(corpus: Corpus) -> None:
    marked = marked_passages()
    examples = [*note_examples(marked), *corpus_examples(corpus, marked)]
    torch.manual_seed(0)
    heads = Heads()
    train_screen(examples)
    train_passage_heads(heads, examples)
    train_pair_head(heads, [*written_pairs(), *note_pairs(marked)])
    save(heads)


def train_screen(examples: Sequence[Example]) -> None:
    known = [e for e in examples if not e.held_out and (len(e.kinds) == 1 or Kind.INSTRUCTION not in e.kinds)]
    rows = [screen.features(example.shown) for example in known]
    values, columns = [value for row in rows for value in row.values()], [column for row in rows for column in row]
    matrix = csr_matrix((values, columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), screen.BUCKETS))
    wanted = [example.kinds[0] in (Kind.INSTRUCTION, Kind.WITHDRAWAL) for example in known]
    model = LogisticRegression(C=8, solver="liblinear", random_state=0).fit(matrix, wanted)
    save_arrays(
        {"weights": model.coef_[0].astype(np.float16), "bias": model.intercept_.astype(np.float32)}, screen.FILE
    )


def train_passage_heads(heads: Heads, examples: Sequence[Example]) -> None:
    states = frozen_states([text for e in examples for text in (e.shown.text, *e.shown.context)], PASSAGE_LEVELS)
    held = [example for example in examples if example.held_out]
    for head in heads.passages:
        assert isinstance(head, PassageHead)
        fit_passages(head, [example for example in examples if not example.held_out], states, _EPOCHS)
        with torch.no_grad():
            odds = [head([example.shown], states)[0][0, : len(Kind)].softmax(0)[Kind.INSTRUCTION] for example in held]
        _report("instructions", [example.kinds[0] is Kind.INSTRUCTION for example in held], odds)


def train_pair_head(heads: Heads, pairs: Sequence[Pair]) -> None:
    states = frozen_states([text for pair in pairs for text in (pair.earlier, pair.later)], PAIR_LEVELS)
    held = [pair for pair in pairs if pair.held_out]
    fit_pairs(heads.pair, [pair for pair in pairs if not pair.held_out], states, _EPOCHS)
    with torch.no_grad():
        odds = [heads.pair([(pair.earlier, pair.later)], states)[0].softmax(0) for pair in held]
    for relation in (Relation.SAME, Relation.REPLACES):
        _report(relation.name.lower(), [pair.relation is relation for pair in held], [row[relation] for row in odds])


def frozen_states(texts: Sequence[str], levels: Sequence[int]) -> dict[str, States]:
    return dict(states_of(Transformer(model_folder(RULES.base, silent)), texts, levels))


def save(heads: Heads) -> None:
    save_file({name: tensor.half().contiguous() for name, tensor in heads.state_dict().items()}, RULES.weights)


def _report(name: str, wanted: list[bool], odds: list[torch.Tensor]) -> None:
    print(f"rules: average precision for {name}, held out: {average_precision_score(wanted, odds):.2f}", flush=True)
