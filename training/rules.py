"""Training the rule reader: its screen, and its heads on the frozen multilingual encoder."""

from collections.abc import Sequence

import torch
from safetensors.torch import save_file
from sklearn.metrics import average_precision_score

from neonsoul.core.progress import silent
from neonsoul.engines.local.embedder import TokenStates
from neonsoul.engines.local.rules.inputs import RuleKind, RuleRelation
from neonsoul.engines.local.rules.network import PAIR_DEPTHS, PASSAGE_DEPTHS, PassageHead, RuleHeads, half_states
from neonsoul.engines.models import RULES, model_folder
from training.corpus import Corpus
from training.marked_notes import marked_passages
from training.rule_examples import Example, Pair, corpus_examples, note_examples, note_pairs, written_pairs
from training.rule_heads import fit_pairs, fit_passages
from training.screen import train_rule_screen

_EPOCHS = 4


def train_rules(corpus: Corpus) -> None:
    marked = marked_passages()
    examples = [*note_examples(marked), *corpus_examples(corpus, marked)]
    torch.manual_seed(0)
    heads = RuleHeads()
    train_rule_screen(examples)
    train_passage_heads(heads, examples)
    train_pair_head(heads, [*written_pairs(), *note_pairs(marked)])
    save(heads)


def train_passage_heads(heads: RuleHeads, examples: Sequence[Example]) -> None:
    states = frozen_states([text for e in examples for text in (e.entry.text, *e.entry.context)], PASSAGE_DEPTHS)
    held = [example for example in examples if example.held_out]
    for head in heads.passages:
        assert isinstance(head, PassageHead)
        fit_passages(head, [example for example in examples if not example.held_out], states, _EPOCHS)
        with torch.no_grad():
            odds = [
                head([example.entry], states)[0][0, : len(RuleKind)].softmax(0)[RuleKind.INSTRUCTION]
                for example in held
            ]
        _report("instructions", [example.kinds[0] is RuleKind.INSTRUCTION for example in held], odds)


def train_pair_head(heads: RuleHeads, pairs: Sequence[Pair]) -> None:
    states = frozen_states([text for pair in pairs for text in (pair.earlier, pair.later)], PAIR_DEPTHS)
    held = [pair for pair in pairs if pair.held_out]
    fit_pairs(heads.pair, [pair for pair in pairs if not pair.held_out], states, _EPOCHS)
    with torch.no_grad():
        odds = [heads.pair([(pair.earlier, pair.later)], states)[0].softmax(0) for pair in held]
    for relation in (RuleRelation.SAME, RuleRelation.REPLACES):
        _report(relation.name.lower(), [pair.relation is relation for pair in held], [row[relation] for row in odds])


def frozen_states(texts: Sequence[str], depths: Sequence[int]) -> dict[str, TokenStates]:
    return half_states(model_folder(RULES.base, silent), texts, depths)


def save(heads: RuleHeads) -> None:
    save_file({name: tensor.half().contiguous() for name, tensor in heads.state_dict().items()}, RULES.weights)


def _report(name: str, wanted: list[bool], odds: list[torch.Tensor]) -> None:
    print(f"rules: average precision for {name}, held out: {average_precision_score(wanted, odds):.2f}", flush=True)
