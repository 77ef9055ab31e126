"""Train the local engine's models: `python -m training [STEP...]`, by default all steps in order."""

import sys
from collections.abc import Callable

import torch
from safetensors.torch import load_file

from neonsoul.engines.local.lexicon import COMMON_WORDS, VERBS
from neonsoul.engines.local.values.reader import CATALOGUE
from training.catalogue import build_catalogue
from training.claims import train_claims
from training.common import finish_claims, finish_remarks
from training.corpus import read_corpus
from training.encoders import train
from training.plans import PLANS
from training.redaction import train_secrets
from training.remarks import train_remarks
from training.rules import train_rules
from training.screen import train_value_screen

corpus = read_corpus()


def write_words() -> None:
    for path, words in ((COMMON_WORDS, corpus.lexicon()), (VERBS, corpus.verbs())):
        path.write_text("\n".join(sorted(words)) + "\n", encoding="utf-8")


STEPS: dict[str, Callable[[], None]] = {
    "words": write_words,
    "screen": lambda: train_value_screen(corpus),
    "values": lambda: train(PLANS["values"], corpus),
    "reader": lambda: train(PLANS["reader"], corpus),
    "catalogue": lambda: build_catalogue(corpus),
    "multilingual": lambda: train(PLANS["multilingual"], corpus, load_file(CATALOGUE)["centres"].float()),
    "rules": lambda: train_rules(corpus),
    "remarks": train_remarks,
    "claims": train_claims,
    "common-remarks": finish_remarks,
    "common-claims": finish_claims,
    "secrets": train_secrets,
}

if unknown := set(sys.argv[1:]) - set(STEPS):
    sys.exit(f"no such step: {', '.join(sorted(unknown))}; the steps are {', '.join(STEPS)}")
torch.set_num_threads(2)  # the order of a sum depends on it
torch.set_flush_denormal(True)
for name in sys.argv[1:] or STEPS:
    STEPS[name]()
